use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;

use super::ramp::{self, ScalarRamp};
use crate::parameter::checked;
use crate::separable::{Recipe, separable};

separable! {
    /// Σ max(q·xᵢ, (q − 1)·xᵢ), the pinball loss of the residuals x = observed − predicted.
    Quantile, sums Pinball { quantile }
}

impl<'a> Quantile<'a> {
    /// For a quantile q from 0 to 1.
    pub fn new(quantile: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(checked("quantile", quantile, "from 0 to 1", |q| (0.0..=1.0).contains(&q))?))
    }

    fn of(quantile: Values<'a>) -> Self {
        Recipe::<Pinball>::new(quantile)
            .convex()
            .homogeneous()
            .kinked()
            .form(ramp::form::<Pinball>)
            .into()
    }
}

impl ScalarRamp for Pinball {
    #[inline(always)]
    fn slopes(self) -> Interval {
        Interval { low: self.quantile - 1.0, high: self.quantile }
    }
}
