use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;

use super::ramp::{self, ScalarRamp, SmoothRamp};
use crate::parameter::signs;
use crate::separable::{Recipe, separable};

separable! {
    /// Σ max(0, 1 − labelsᵢ·xᵢ)
    Hinge, sums Shortfall { label }
}

separable! {
    /// Σ max(0, 1 − labelsᵢ·xᵢ)²
    SquaredHinge, sums SquaredShortfall { label }
}

impl<'a> Hinge<'a> {
    /// For labels of −1 and 1.
    pub fn new(labels: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(signs("labels", labels)?))
    }

    fn of(labels: Values<'a>) -> Self {
        Recipe::<Shortfall>::new(labels).convex().kinked().form(ramp::form::<Shortfall>).into()
    }
}

impl<'a> SquaredHinge<'a> {
    /// For labels of −1 and 1.
    pub fn new(labels: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(signs("labels", labels)?))
    }

    fn of(labels: Values<'a>) -> Self {
        let recipe = Recipe::<SquaredShortfall>::new(labels).convex().smooth();
        recipe.form(ramp::form::<SquaredShortfall>).into()
    }
}

/// The slopes from zero to −label·steepest.
#[inline(always)]
pub(super) fn slopes_against(label: f64, steepest: f64) -> Interval {
    match label > 0.0 {
        true => Interval { low: -steepest, high: 0.0 },
        false => Interval { low: 0.0, high: steepest },
    }
}

impl ScalarRamp for Shortfall {
    #[inline(always)]
    fn slopes(self) -> Interval {
        slopes_against(self.label, 1.0)
    }

    #[inline(always)]
    fn centre(self) -> f64 {
        self.label
    }
}

impl ScalarRamp for SquaredShortfall {
    const COMPLIANCE: f64 = 0.5;

    #[inline(always)]
    fn slopes(self) -> Interval {
        slopes_against(self.label, f64::INFINITY)
    }

    #[inline(always)]
    fn centre(self) -> f64 {
        self.label
    }
}

impl SmoothRamp for SquaredShortfall {}
