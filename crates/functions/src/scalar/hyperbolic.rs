use fenchel_core::{Form, Interval, Result};
use fenchel_kernels::Values;
use fenchel_kernels::math::{exp, ln};

use super::special::{halley_step, larger, smaller};
use super::{ConvexScalar, HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::parameter::positive;
use crate::separable::{Parameters, Recipe, separable};

separable! {
    /// Σ √(xᵢ² + δ²)
    Hyperbolic, sums Hyperbola { delta }
}

impl<'a> Hyperbolic<'a> {
    /// With a positive δ.
    pub fn new(delta: impl Into<Values<'a>>) -> Result<Self> {
        Ok(Self::of(positive("delta", delta)?))
    }

    fn of(delta: Values<'a>) -> Self {
        Recipe::<Hyperbola>::new(delta).convex().half_quadratic().form(form).into()
    }
}

fn form<'f>(Parameters([delta, _]): &'f Parameters) -> Form<'f, f64> {
    Form::Hyperbolic { weight: 1.0, delta: delta.borrowed() }
}

impl Hyperbola {
    /// The root of t + step·φ′(t) = v for v ≥ 0, to within a factor of two.
    #[inline(always)]
    fn rough_prox(self, v: f64, step: f64) -> f64 {
        // Far out, 1 − φ′ is δ²/2t², which at v = step puts the root at this knee.
        let knee = self.delta * exp(ln(0.5 * step / self.delta) / 3.0);
        let by_slope_alone = self.delta * v / larger((step - v) * (step + v), 0.0).sqrt();
        let least = larger(v - step, v * (self.delta / (self.delta + step)));
        smaller(larger(least, smaller(knee, by_slope_alone)), v)
    }

    /// A step of Halley's method towards that root.
    #[inline(always)]
    fn refine(self, t: f64, v: f64, step: f64) -> f64 {
        let inverse = self.weight(t);
        let (slope, rest) = (t * inverse, (self.delta * inverse) * (self.delta * inverse));
        // Where the slope is near one, its distance from one keeps the digits.
        let residual = match t < self.delta {
            true => t - v + step * slope,
            false => t - (v - step) - step * rest / (1.0 + slope),
        };
        let bend = step * rest * inverse;
        t - halley_step(residual, 1.0 + bend, -3.0 * bend * slope * inverse)
    }
}

impl Scalar for Hyperbola {
    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        (t * t + self.delta * self.delta).sqrt()
    }

    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let size = v.abs();
        let t = self.refine(self.rough_prox(size, step), size, step);
        self.refine(self.refine(t, size, step), size, step).copysign(v)
    }
}

impl ConvexScalar for Hyperbola {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        Interval { low: -1.0, high: 1.0 }
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        -self.delta * ((1.0 - u) * (1.0 + u)).sqrt()
    }

    /// From the distance between (t, δ) and the vector of its length in the direction of u.
    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        let length = self.value(t);
        let (along, across) =
            (t - length * u, self.delta - length * ((1.0 - u) * (1.0 + u)).sqrt());
        0.5 * (along * along + across * across) / length
    }
}

impl SlopedScalar for Hyperbola {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        t / self.value(t)
    }
}

impl SmoothScalar for Hyperbola {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        let inverse = self.weight(t);
        (self.delta * inverse) * (self.delta * inverse) * inverse
    }

    fn curvature_range(self) -> Interval {
        Interval { low: 0.0, high: 1.0 / self.delta }
    }
}

impl HalfQuadraticScalar for Hyperbola {
    #[inline(always)]
    fn weight(self, t: f64) -> f64 {
        1.0 / self.value(t)
    }
}
