use fenchel_core::Interval;
use fenchel_kernels::math::{exp, ln};

use super::special::{HALF_LINE, divergence, halley_step, rough_omega};
use super::{ConvexScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::separable::{Recipe, separable};

/// Beyond this size, an exponent gives no normal number.
const WIDEST_EXPONENT: f64 = 708.0;

separable! {
    /// Σ xᵢ·ln xᵢ on x ≥ 0, with 0·ln 0 = 0.
    Entropy, sums Information {}
}

impl Entropy<'_> {
    /// The negative entropy, in any number of entries.
    pub fn new() -> Self {
        Recipe::<Information>::new(0.0.into()).convex().smooth().into()
    }
}

impl Default for Entropy<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// A step of Halley's method on eᶻ + step·(z + 1) = v.
#[inline(always)]
fn refine(z: f64, v: f64, step: f64) -> f64 {
    let t = exp(z);
    z - halley_step(t - v + step * (z + 1.0), t + step, t)
}

impl Scalar for Information {
    const COSTLY: bool = true;
    const RESTRICTED: bool = true;

    #[inline(always)]
    fn domain(self) -> Interval {
        HALF_LINE
    }

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        t * ln(t)
    }

    /// Solves eᶻ + step·(z + 1) = v for z = ln t.
    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        // t/step is Wright's omega function at this level. The guess is within ⅓ of z.
        let reach = v - step * (1.0 + ln(step));
        let level = reach / step;
        let guess = if level > 1.0 { ln(reach) } else { v / step - 1.0 - rough_omega(level) };
        // The last step is taken on t, which holds more digits than its logarithm.
        let z = refine(refine(guess, v, step), v, step);
        let t = exp(z);
        let refined = t - t * ((t - v + step * (z + 1.0)) / (t + step));
        if guess < -WIDEST_EXPONENT { 0.0 } else { refined }
    }
}

impl ConvexScalar for Information {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        Interval::ALL
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        if u - 1.0 > WIDEST_EXPONENT { f64::INFINITY } else { exp(u - 1.0) }
    }

    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        let (partner, lead) = (self.conjugate(u), self.slope(t) - u);
        if lead.abs() < 1.0 { divergence(t, partner) } else { t * (lead - 1.0) + partner }
    }
}

impl SlopedScalar for Information {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        1.0 + ln(t)
    }
}

impl SmoothScalar for Information {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        1.0 / t
    }

    fn curvature_range(self) -> Interval {
        HALF_LINE
    }
}
