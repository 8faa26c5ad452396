use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;

use super::HalfQuadraticScalar;
use super::ramp::{self, ScalarRamp, SmoothRamp};
use super::special::larger;
use crate::parameter::positive;
use crate::separable::{Recipe, separable};

separable! {
    /// The sum of ½t² where |t| ≤ δ, and of δ·(|t| − δ/2) beyond.
    Huber, sums Rounded { delta }
}

impl<'a> Huber<'a> {
    /// With a positive threshold δ.
    pub fn new(delta: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(positive("delta", delta)?))
    }

    fn of(delta: Values<'a>) -> Self {
        Recipe::<Rounded>::new(delta).convex().half_quadratic().form(ramp::form::<Rounded>).into()
    }
}

impl ScalarRamp for Rounded {
    const COMPLIANCE: f64 = 1.0;

    #[inline(always)]
    fn slopes(self) -> Interval {
        Interval { low: -self.delta, high: self.delta }
    }
}

impl SmoothRamp for Rounded {}

impl HalfQuadraticScalar for Rounded {
    #[inline(always)]
    fn weight(self, t: f64) -> f64 {
        self.delta / larger(t.abs(), self.delta)
    }
}
