use fenchel_core::Result;
use fenchel_kernels::Values;

use super::special::{larger, smaller};
use super::{Scalar, SlopedScalar};
use crate::parameter::{checked, common_length, nonnegative};
use crate::separable::{Recipe, separable};

separable! {
    /// The smoothly clipped absolute deviation (Fan and Li, 2001): its slope in |t| is α up to α,
    /// and falls linearly to zero at γα.
    Scad, sums Clipped { alpha, gamma }
}

impl<'a> Scad<'a> {
    /// With α ≥ 0 and γ > 1.
    pub fn new(alpha: impl Into<Values<'a>>, gamma: impl Into<Values<'a>>) -> Result<Self> {
        let gamma = checked("gamma", gamma, "finite and above 1", |g| g > 1.0 && g.is_finite())?;
        Self::of(nonnegative("alpha", alpha)?, gamma)
    }

    fn of(alpha: Values<'a>, gamma: Values<'a>) -> Result<Self> {
        common_length("gamma", &gamma, alpha.length())?;
        Ok(Recipe::<Clipped>::with_pair(alpha, gamma).into())
    }
}

impl Scalar for Clipped {
    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        let size = smaller(t.abs(), self.gamma * self.alpha);
        let bent = larger(size - self.alpha, 0.0);
        self.alpha * size - bent * bent * (0.5 / (self.gamma - 1.0))
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let (Self { alpha, gamma }, size) = (self, v.abs());
        let soft = larger(size - step * alpha, 0.0);
        let stretched = alpha + (soft - alpha) * ((gamma - 1.0) / (gamma - 1.0 - step));
        let unique = smaller(larger(soft, stretched), size);

        // A longer step makes the middle piece concave, and one of the outer pieces wins.
        let (near, far) = (smaller(soft, alpha), larger(size, gamma * alpha));
        let saving = 2.0 * step * (self.value(far) - self.value(near));
        let outer = if (far - near) * (2.0 * size - near - far) <= saving { near } else { far };
        (if step < gamma - 1.0 { unique } else { outer }).copysign(v)
    }
}

impl SlopedScalar for Clipped {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        let falling = (self.gamma * self.alpha - t.abs()) / (self.gamma - 1.0);
        smaller(larger(falling, 0.0), self.alpha).copysign(t)
    }
}

/// One term of [`Scad`].
pub(crate) fn clipped_deviation(alpha: f64, gamma: f64) -> impl SlopedScalar {
    Clipped { alpha, gamma }
}
