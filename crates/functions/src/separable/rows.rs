//! A separable sum as a loss that is read one entry at a time.

use fenchel_core::RowLoss;

use super::Separable;
use crate::scalar::{SlopedScalar, SmoothScalar};
use crate::tiles;

/// The slope of one entry, and those of the entries from a first one on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slopes {
    one: fn(&Separable, usize, f64) -> f64,
    many: fn(&Separable, usize, &[f64], &mut [f64]),
}

impl Slopes {
    pub(super) fn of<S: SlopedScalar>() -> Self {
        let one = |sum: &Separable, i, z| {
            slope::<S>(sum.factor, sum.sum.parameters.at(i), z - sum.shift.at(i))
        };
        Self { one, many: many::<S> }
    }
}

#[inline(always)]
fn slope<S: SlopedScalar>(factor: f64, parameters: [f64; 2], t: f64) -> f64 {
    let phi = S::from(parameters);
    factor * phi.slope(if S::RESTRICTED { phi.domain().clamp(t) } else { t })
}

fn many<S: SlopedScalar>(sum: &Separable, first: usize, z: &[f64], out: &mut [f64]) {
    let ([a, b], factor) = (&sum.sum.parameters.0, sum.factor);
    let columns = [&*sum.shift, a, b].map(|values| values.part(first..first + z.len()));
    out.copy_from_slice(z);
    tiles::update(
        out,
        columns.each_ref(),
        #[inline(always)]
        move |z, [shift, a, b]| slope::<S>(factor, [a, b], z - shift),
    );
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
