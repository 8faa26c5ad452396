use fenchel_core::{Form, Interval, Result};
use fenchel_kernels::Values;
use fenchel_kernels::math::{exp, ln};

use super::hinge::slopes_against;
use super::special::{divergence, halley_step, larger, rough_omega, smaller};
use super::{ConvexScalar, HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::parameter::signs;
use crate::separable::{Parameters, Recipe, separable};
use crate::{LogisticLoss, ScalarLoss};

separable! {
    /// Σ ln(1 + exp(−labelsᵢ·xᵢ))
    Logistic, sums Softplus { label }
}

impl<'a> Logistic<'a> {
    /// For labels of −1 and 1.
    pub fn new(labels: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(signs("labels", labels)?))
    }

    fn of(labels: Values<'a>) -> Self {
        Recipe::<Softplus>::new(labels).convex().half_quadratic().form(form).into()
    }
}

fn form<'f>(parameters: &'f Parameters) -> Form<'f, f64> {
    Form::Logistic { labels: parameters.0[0].borrowed(), weights: 1.0.into() }
}

/// The root of z − v − step/(1 + eᶻ), for v ≥ −step/2, where it is at least zero.
#[inline(always)]
fn positive_margin(v: f64, step: f64) -> f64 {
    // With eᶻ in place of 1 + eᶻ, Wright's omega function solves it, and the root moves by less
    // than ln 2. From there, three steps of cubic convergence reach rounding.
    let level = ln(step) - v;
    let guess = if level > 1.0 { ln(step) - ln(level) } else { v + rough_omega(level) };
    refine(refine(refine(larger(guess, 0.0), v, step), v, step), v, step)
}

/// A step of Halley's method towards that root.
#[inline(always)]
fn refine(z: f64, v: f64, step: f64) -> f64 {
    let wrong = -LogisticLoss.slope(z, 1.0);
    let bend = step * wrong * (1.0 - wrong);
    z - halley_step(z - v - step * wrong, 1.0 + bend, bend * (2.0 * wrong - 1.0))
}

impl Scalar for Softplus {
    const COSTLY: bool = true;

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        LogisticLoss.value(t, self.label)
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        // The loss at −z is the loss at z plus z, so a negative margin mirrors a positive one.
        let margin = self.label * v;
        let (sign, margin) =
            if margin < -0.5 * step { (-self.label, -margin - step) } else { (self.label, margin) };
        sign * positive_margin(margin, step)
    }
}

impl ConvexScalar for Softplus {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        slopes_against(self.label, 1.0)
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        LogisticLoss.conjugate(u, self.label)
    }

    /// The divergence between the probabilities that u and t stand for.
    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        let wrong = -self.label * u;
        let (rare, common) =
            if self.label * t < 0.0 { (1.0 - wrong, wrong) } else { (wrong, 1.0 - wrong) };
        // Past this size the odds would underflow, and the gap grows linearly.
        let size = smaller(t.abs(), 600.0);
        let odds = exp(-size);
        let likely = 1.0 / (1.0 + odds);
        divergence(rare, odds * likely) + divergence(common, likely) + rare * (t.abs() - size)
    }
}

impl SlopedScalar for Softplus {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        LogisticLoss.slope(t, self.label)
    }
}

impl SmoothScalar for Softplus {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        LogisticLoss.curvature(t, self.label)
    }

    fn curvature_range(self) -> Interval {
        Interval { low: 0.0, high: self.curvature(0.0) }
    }
}

impl HalfQuadraticScalar for Softplus {
    /// tanh(t/2)/2t (Jaakkola and Jordan, 2000), or its bound ¼ where the quotient would cancel.
    #[inline(always)]
    fn weight(self, t: f64) -> f64 {
        let odds = exp(-t.abs());
        if t.abs() < 1e-3 { 0.25 } else { (1.0 - odds) / ((1.0 + odds) * 2.0 * t.abs()) }
    }
}
