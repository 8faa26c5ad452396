use fenchel_core::{Form, Interval, Result};
use fenchel_kernels::Values;
use fenchel_kernels::math::ln;

use super::special::{HALF_LINE, divergence};
use super::{ConvexScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::parameter::nonnegative;
use crate::separable::{Parameters, Recipe, separable};

separable! {
    /// Σ xᵢ − countsᵢ·ln xᵢ on x ≥ 0. An entry without counts may be zero.
    Poisson, sums LogLinear { count, rate }
}

separable! {
    /// −Σ ln xᵢ
    LogBarrier
}

impl<'a> Poisson<'a> {
    /// For counts that are finite and at least zero. They need not be whole.
    pub fn new(counts: impl Into<Values<'a>>) -> Result<Self> {
        Ok(recipe(nonnegative("counts", counts)?, 1.0).into())
    }
}

impl LogBarrier<'_> {
    /// The barrier, in any number of entries.
    pub fn new() -> Self {
        recipe(1.0.into(), 0.0).into()
    }
}

impl Default for LogBarrier<'_> {
    fn default() -> Self {
        Self::new()
    }
}

fn recipe(counts: Values<'_>, rate: f64) -> Recipe<'_, LogLinear> {
    Recipe::with_pair(counts, rate.into()).convex().smooth().form(form)
}

fn form<'f>(Parameters([counts, rates]): &'f Parameters) -> Form<'f, f64> {
    Form::LogLinear { counts: counts.borrowed(), slopes: rates.borrowed() }
}

impl LogLinear {
    /// count·ln t, which is zero without counts.
    #[inline(always)]
    fn logarithm(self, t: f64) -> f64 {
        let logarithm = if t > 0.0 { ln(t) } else { f64::NEG_INFINITY };
        if self.count > 0.0 { self.count * logarithm } else { 0.0 }
    }
}

impl Scalar for LogLinear {
    const COSTLY: bool = true;
    const RESTRICTED: bool = true;

    #[inline(always)]
    fn domain(self) -> Interval {
        HALF_LINE
    }

    #[inline(always)]
    fn value(self, t: f64) -> f64 {
        self.rate * t - self.logarithm(t)
    }

    /// The larger root of t² − (v − step·rate)·t − step·count.
    #[inline(always)]
    fn prox(self, v: f64, step: f64) -> f64 {
        let half = 0.5 * (v - step * self.rate);
        let outer = half.abs() + (half * half + step * self.count).sqrt();
        if half < 0.0 { step * self.count / outer } else { outer }
    }
}

impl ConvexScalar for LogLinear {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        Interval { high: self.rate, ..Interval::ALL }
    }

    #[inline(always)]
    fn conjugate(self, u: f64) -> f64 {
        -self.count - self.logarithm((self.rate - u) / self.count)
    }

    #[inline(always)]
    fn young_gap(self, t: f64, u: f64) -> f64 {
        divergence(self.count, t * (self.rate - u))
    }
}

impl SlopedScalar for LogLinear {
    #[inline(always)]
    fn slope(self, t: f64) -> f64 {
        self.rate - if self.count > 0.0 { self.count / t } else { 0.0 }
    }
}

impl SmoothScalar for LogLinear {
    #[inline(always)]
    fn curvature(self, t: f64) -> f64 {
        if self.count > 0.0 { self.count / (t * t) } else { 0.0 }
    }

    fn curvature_range(self) -> Interval {
        HALF_LINE
    }
}
