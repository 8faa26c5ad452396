//! A separable sum as a loss that is read one entry at a time.

use fenchel_core::RowLoss;

use super::Separable;
use crate::scalar::{SlopedScalar, SmoothScalar};

/// Writes the slopes of the entries from a first one on.
pub(super) type Slopes = fn(&Separable, usize, &[f64], &mut [f64]);

pub(super) fn slopes<S: SlopedScalar>(sum: &Separable, first: usize, z: &[f64], out: &mut [f64]) {
    for (i, (z, out)) in (first..).zip(z.iter().zip(out)) {
        let (phi, t) = (S::from(sum.sum.parameters.at(i)), z - sum.shift.at(i));
        *out = sum.factor * phi.slope(if S::RESTRICTED { phi.domain().clamp(t) } else { t });
    }
}

pub(super) fn curvature_bound<S: SmoothScalar>(parameters: [f64; 2]) -> f64 {
    S::from(parameters).curvature_range().high
}

impl RowLoss for Separable<'_> {
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        self.slopes_from(row, z, slopes);
    }

    fn slopes_from(&self, first: usize, z: &[f64], slopes: &mut [f64]) {
        if let Some(write) = self.sum.slopes {
            write(self, first, z, slopes);
        }
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        let bound = self.sum.curvature_bound?(self.sum.parameters.at(row));
        bound.is_finite().then_some(self.factor * bound)
    }

    fn announce(&self, row: usize) {
        self.sum.parameters.0[0].prefetch(row);
        self.shift.prefetch(row);
    }
}
