use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;

use super::ramp::{self, ScalarRamp, SmoothRamp};
use crate::parameter::finite;
use crate::separable::{Recipe, separable};

separable! {
    /// cᵀx
    Linear, sums Line { slope }
}

impl<'a> Linear<'a> {
    /// With finite coefficients.
    pub fn new(c: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(finite("c", c)?))
    }

    fn of(c: Values<'a>) -> Self {
        Recipe::<Line>::new(c).convex().smooth().form(ramp::form::<Line>).into()
    }
}

impl ScalarRamp for Line {
    #[inline(always)]
    fn slopes(self) -> Interval {
        Interval { low: self.slope, high: self.slope }
    }
}

impl SmoothRamp for Line {}
