//! A separable sum as a loss that is read one entry at a time.

use fenchel_core::RowLoss;

use super::Separable;
use crate::scalar::{SlopedScalar, SmoothScalar};

/// The slope of one entry, and those of the entries from a first one on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slopes {
    one: fn(&Separable, usize, f64) -> f64,
    many: fn(&Separable, usize, &[f64], &mut [f64]),
}

impl Slopes {
    pub(super) fn of<S: SlopedScalar>() -> Self {
        let many = |sum: &Separable, first, z: &[f64], out: &mut [f64]| {
            (first..).zip(z).zip(out).for_each(|((i, &z), out)| *out = slope::<S>(sum, i, z));
        };
        Self { one: slope::<S>, many }
    }
}

#[inline(always)]
fn slope<S: SlopedScalar>(sum: &Separable, i: usize, z: f64) -> f64 {
    let (phi, t) = (S::from(sum.sum.parameters.at(i)), z - sum.shift.at(i));
    sum.factor * phi.slope(if S::RESTRICTED { phi.domain().clamp(t) } else { t })
}

pub(super) fn curvature_bound<S: SmoothScalar>(parameters: [f64; 2]) -> f64 {
    S::from(parameters).curvature_range().high
}

impl RowLoss for Separable<'_> {
    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        slopes[0] = self.sum.slopes.map_or(0.0, |rule| (rule.one)(self, row, z[0]));
    }

    fn slopes_from(&self, first: usize, z: &[f64], slopes: &mut [f64]) {
        if let Some(rule) = self.sum.slopes {
            (rule.many)(self, first, z, slopes);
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
