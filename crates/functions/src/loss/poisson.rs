use fenchel_kernels::math::{exp, exp_excess, ln};

use super::{SLOPE_ROUNDING, ScalarLoss};
use crate::scalar::special::divergence;

/// eᶻ − yz − (y − y ln y): half the Poisson deviance of the mean eᶻ, for y ≥ 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct PoissonLoss;

/// The mean that the slope `u` stands for; negative if there is none.
#[inline(always)]
fn mean(u: f64, y: f64) -> f64 {
    if (u + y).abs() <= SLOPE_ROUNDING * y { 0.0 } else { u + y }
}

impl ScalarLoss for PoissonLoss {
    const QUADRATIC: bool = false;
    const ATTAINS_ZERO: bool = false;
    const CURVATURE_BOUND: Option<f64> = None;

    #[inline(always)]
    fn value(self, z: f64, y: f64) -> f64 {
        if y >= f64::MIN_POSITIVE { y * exp_excess(z - ln(y)) } else { exp(z) }
    }

    #[inline(always)]
    fn slope(self, z: f64, y: f64) -> f64 {
        exp(z) - y
    }

    #[inline(always)]
    fn curvature(self, z: f64, _: f64) -> f64 {
        exp(z)
    }

    #[inline(always)]
    fn conjugate(self, u: f64, y: f64) -> f64 {
        let mean = mean(u, y);
        if mean >= 0.0 { mean * ln(mean) - y * ln(y) - u } else { f64::INFINITY }
    }

    #[inline(always)]
    fn young_gap(self, z: f64, u: f64, y: f64) -> f64 {
        let mean = mean(u, y);
        if mean >= 0.0 { divergence(mean, exp(z)) } else { f64::INFINITY }
    }

    fn attains_zero(self, y: f64) -> bool {
        y > 0.0
    }
}
