use fenchel_core::{Form, Interval, Result};
use fenchel_kernels::Values;
use fenchel_kernels::math::ln_1p;

use super::{HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar, redescending};
use crate::parameter::positive;
use crate::separable::{Parameters, Recipe, separable};

separable! {
    /// Σ ln(1 + xᵢ²/δ²), which is not convex.
    Cauchy, sums Lorentzian { delta }
}

impl<'a> Cauchy<'a> {
    /// With a positive δ.
    pub fn new(delta: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(positive("delta", delta)?))
    }

    fn of(delta: Values<'a>) -> Self {
        Recipe::<Lorentzian>::new(delta).half_quadratic().form(form).into()
    }
}

fn form<'f>(Parameters([delta, _]): &'f Parameters) -> Form<'f, f64> {
    Form::Cauchy { weight: 1.0, delta: delta.borrowed() }
}

impl Scalar for Lorentzian {
    const COSTLY: bool = true;

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        ln_1p((t / self.delta) * (t / self.delta))
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        redescending::prox(self, 3f64.sqrt() * self.delta, v, step)
    }
}

impl SlopedScalar for Lorentzian {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        t * self.weight(t)
    }
}

impl SmoothScalar for Lorentzian {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        self.weight(t) * (1.0 - t * self.slope(t))
    }

    fn curvature_range(self) -> Interval {
        Interval { low: -self.weight(0.0) / 8.0, high: self.weight(0.0) }
    }
}

impl HalfQuadraticScalar for Lorentzian {
    #[inline(always)]
    fn weight(self, t: f64) -> f64 {
        2.0 / (self.delta * self.delta + t * t)
    }
}
