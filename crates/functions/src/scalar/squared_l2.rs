use fenchel_core::{Form, Interval, Ramp, Result};
use fenchel_kernels::Values;

use super::{ConvexScalar, HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::parameter::{common_length, finite, nonnegative};
use crate::separable::{Parameters, Recipe, separable};
use crate::{ScalarLoss, SquaredLoss};

separable! {
    /// ½Σ weightsᵢ·(xᵢ − cᵢ)²
    SquaredL2, sums Parabola { weight }
}

impl<'a> SquaredL2<'a> {
    /// ½‖x − c‖²
    pub fn new(c: impl Into<Values<'a>>) -> Result<Self> {
        Self::weighted(c, 1.0)
    }

    /// With weights that are finite and at least zero.
    pub fn weighted(c: impl Into<Values<'a>>, weights: impl Into<Values<'a>>) -> Result<Self> {
        let (c, weights) = (finite("c", c)?, nonnegative("weights", weights)?);
        common_length("weights", &weights, c.length())?;
        Ok(Self::of(c, weights))
    }

    fn of(c: Values<'a>, weights: Values<'a>) -> Self {
        Recipe::<Parabola>::new(weights).convex().half_quadratic().form(form).centred(c).into()
    }
}

fn form<'f>(parameters: &'f Parameters) -> Form<'f, f64> {
    Form::Ramps(vec![Ramp {
        low: parameters.map(|parabola: Parabola| parabola.dual_domain().low),
        high: parameters.map(|parabola: Parabola| parabola.dual_domain().high),
        centre: 0.0.into(),
        compliance: parameters.map(Parabola::compliance),
    }])
}

impl Parabola {
    /// The inverse of the weight, or zero if there is none.
    #[inline(always)]
    fn compliance(self) -> f64 {
        if self.weight > 0.0 { 1.0 / self.weight } else { 0.0 }
    }
}

impl Scalar for Parabola {
    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        self.weight * SquaredLoss.value(t, 0.0)
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        v * (1.0 / (1.0 + step * self.weight))
    }
}

impl ConvexScalar for Parabola {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        if self.weight > 0.0 { Interval::ALL } else { Interval { low: 0.0, high: 0.0 } }
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        self.compliance() * SquaredLoss.conjugate(u, 0.0)
    }

    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        self.compliance() * SquaredLoss.young_gap(self.slope(t), u, 0.0)
    }
}

impl SlopedScalar for Parabola {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        self.weight * t
    }
}

impl SmoothScalar for Parabola {
    #[inline(always)]
    fn curvature(self, _: f64) -> f64 {
        self.weight
    }

    fn curvature_range(self) -> Interval {
        Interval { low: self.weight, high: self.weight }
    }
}

impl HalfQuadraticScalar for Parabola {
    #[inline(always)]
    fn weight(self, _: f64) -> f64 {
        self.weight
    }
}
