use fenchel_core::Result;
use fenchel_kernels::Values;

use super::special::{larger, smaller};
use super::{Scalar, SlopedScalar};
use crate::parameter::{common_length, nonnegative, positive};
use crate::separable::{Recipe, separable};

separable! {
    /// The minimax concave penalty (Zhang, 2010): the sum of α|t| − t²/2γ where |t| ≤ γα, and of
    /// γα²/2 beyond.
    Mcp, sums Concave { alpha, gamma }
}

impl<'a> Mcp<'a> {
    /// With α ≥ 0 and γ > 0.
    pub fn new(alpha: impl Into<Values<'a>>, gamma: impl Into<Values<'a>>) -> Result<Self> {
        Self::of(nonnegative("alpha", alpha)?, positive("gamma", gamma)?)
    }

    fn of(alpha: Values<'a>, gamma: Values<'a>) -> Result<Self> {
        common_length("gamma", &gamma, alpha.length())?;
        Ok(Recipe::<Concave>::with_pair(alpha, gamma).into())
    }
}

impl Scalar for Concave {
    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        let size = smaller(t.abs(), self.gamma * self.alpha);
        size * (self.alpha - 0.5 * size / self.gamma)
    }

    /// A firm threshold, which turns hard once the step makes the problem concave.
    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let Self { alpha, gamma } = self;
        let firm = larger(v.abs() - step * alpha, 0.0) * (gamma / (gamma - step));
        let hard = if v.abs() <= alpha * (gamma * step).sqrt() { 0.0 } else { v.abs() };
        (if step < gamma { smaller(firm, v.abs()) } else { hard }).copysign(v)
    }
}

impl SlopedScalar for Concave {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        larger(self.alpha - t.abs() / self.gamma, 0.0).copysign(t)
    }
}

/// One term of [`Mcp`].
pub(crate) fn minimax_concave(alpha: f64, gamma: f64) -> impl SlopedScalar {
    Concave { alpha, gamma }
}
