use fenchel_kernels::math::{exp, ln, ln_1p};

use super::ScalarLoss;

/// ln(1 + exp(−yz)), for y = ±1.
#[derive(Clone, Copy, Debug, Default)]
pub struct LogisticLoss;

impl ScalarLoss for LogisticLoss {
    const QUADRATIC: bool = false;
    const ATTAINS_ZERO: bool = false;
    const CURVATURE_BOUND: Option<f64> = Some(0.25);

    #[inline(always)]
    fn value(self, z: f64, y: f64) -> f64 {
        let wrong_by = if y * z < 0.0 { z.abs() } else { 0.0 };
        wrong_by + ln_1p(exp(-z.abs()))
    }

    #[inline(always)]
    fn slope(self, z: f64, y: f64) -> f64 {
        let odds = exp(-z.abs());
        -y * (if y * z < 0.0 { 1.0 } else { odds }) / (1.0 + odds)
    }

    #[inline(always)]
    fn curvature(self, z: f64, _: f64) -> f64 {
        let odds = exp(-z.abs());
        odds / ((1.0 + odds) * (1.0 + odds))
    }

    /// The negative entropy of the probability −yu.
    #[inline(always)]
    fn conjugate(self, u: f64, y: f64) -> f64 {
        let wrong = -y * u;
        let rarer = if wrong < 0.5 { wrong } else { 1.0 - wrong };
        let entropy = rarer * ln(rarer) + (1.0 - rarer) * ln_1p(-rarer);
        if rarer >= 0.0 { entropy } else { f64::INFINITY }
    }
}
