use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;

use super::ramp::{self, ScalarRamp};
use crate::parameter::nonnegative;
use crate::separable::{Recipe, separable};

separable! {
    /// Σ weightsᵢ·|xᵢ|
    L1, sums Absolute { weight }
}

impl<'a> L1<'a> {
    /// ‖x‖₁
    pub fn new() -> Self {
        Self::of(1.0.into())
    }

    /// With weights that are finite and at least zero.
    pub fn weighted(weights: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(nonnegative("weights", weights)?))
    }

    fn of(weights: Values<'a>) -> Self {
        Recipe::<Absolute>::new(weights)
            .convex()
            .homogeneous()
            .kinked()
            .form(ramp::form::<Absolute>)
            .into()
    }
}

impl Default for L1<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl ScalarRamp for Absolute {
    #[inline(always)]
    fn slopes(self) -> Interval {
        Interval { low: -self.weight, high: self.weight }
    }
}
