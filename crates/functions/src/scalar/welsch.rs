use fenchel_core::{Interval, Result};
use fenchel_kernels::Values;
use fenchel_kernels::math::exp;

use super::{HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar, redescending};
use crate::parameter::positive;
use crate::separable::{Recipe, separable};

separable! {
    /// Σ 1 − exp(−xᵢ²/2δ²), which is not convex.
    Welsch, sums Well { delta }
}

impl<'a> Welsch<'a> {
    /// With a positive δ.
    pub fn new(delta: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(positive("delta", delta)?))
    }

    fn of(delta: Values<'a>) -> Self {
        Recipe::<Well>::new(delta).half_quadratic().into()
    }
}

impl Well {
    /// 1/δ²
    #[inline(always)]
    fn sharpness(self) -> f64 {
        1.0 / (self.delta * self.delta)
    }

    /// t²/2δ²
    #[inline(always)]
    fn exponent(self, t: f64) -> f64 {
        0.5 * t * t * self.sharpness()
    }
}

impl Scalar for Well {
    const COSTLY: bool = true;

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        // Near zero the difference would cancel, and a Padé approximant is exact to rounding.
        let a = self.exponent(t);
        let (even, odd) = (1680.0 + a * a * (180.0 + a * a), a * (840.0 + 20.0 * a * a));
        if a < 0.08 { 2.0 * odd / (even + odd) } else { 1.0 - exp(-a) }
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        redescending::prox(self, 3f64.sqrt() * self.delta, v, step)
    }
}

impl SlopedScalar for Well {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        t * self.weight(t)
    }
}

impl SmoothScalar for Well {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        self.weight(t) * (1.0 - 2.0 * self.exponent(t))
    }

    fn curvature_range(self) -> Interval {
        Interval { low: -2.0 * exp(-1.5) * self.sharpness(), high: self.sharpness() }
    }
}

impl HalfQuadraticScalar for Well {
    #[inline(always)]
    fn weight(self, t: f64) -> f64 {
        exp(-self.exponent(t)) * self.sharpness()
    }
}
