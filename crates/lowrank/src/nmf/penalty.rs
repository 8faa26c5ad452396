//! The elastic net on a factor.

use crate::tall::Tall;

/// A stronger penalty sets the factor to zero just the same, and would overflow.
const STRONGEST: f64 = 1e100;
const BALANCING_ROUNDS: usize = 12;

/// `l1`·Σw + ½`l2`·Σw²
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Penalty {
    pub l1: f64,
    pub l2: f64,
}

impl Penalty {
    /// For a factor in units of 2^`power`, and a loss in units of 2^`loss_power`.
    pub fn new(strength: f64, l1_ratio: f64, power: f64, loss_power: f64) -> Self {
        let scaled = |share: f64, degree: f64| {
            let exponent = (strength.min(f64::MAX) * share).log2() + degree * power - loss_power;
            exponent.exp2().min(STRONGEST)
        };
        Self { l1: scaled(l1_ratio, 1.0), l2: scaled(1.0 - l1_ratio, 2.0) }
    }

    pub fn ridge(l2: f64) -> Self {
        Self { l1: 0.0, l2: l2.min(STRONGEST) }
    }

    pub fn is_zero(self) -> bool {
        self == Self::default()
    }

    #[inline(always)]
    pub fn at(self, entry: f64) -> f64 {
        entry * (self.l1 + 0.5 * self.l2 * entry)
    }

    #[inline(always)]
    pub fn slope(self, entry: f64) -> f64 {
        self.l1 + self.l2 * entry
    }

    /// The linear and the quadratic term of each component.
    pub fn terms(self, factor: &Tall) -> Vec<[f64; 2]> {
        if self.is_zero() {
            return Vec::new();
        }
        let sums = factor.column_sums().into_iter().zip(factor.column_squares(|_| 1.0));
        let terms = sums.map(|(sum, squares)| [self.l1 * sum, 0.5 * self.l2 * squares]);
        terms.take(factor.columns()).collect()
    }
}

/// The s that minimizes a₁s + a₂s² + b₁/s + b₂/s², which is a component's penalty once it is
/// multiplied by s in W and divided by s in H. The terms are changed to match.
pub fn balance(a: &mut [f64; 2], b: &mut [f64; 2]) -> f64 {
    let mut scale = 1.0;
    for _ in 0..BALANCING_ROUNDS {
        // The ratio falls by at most the fourth power of the step, so this never overshoots.
        let step = ((b[0] + 2.0 * b[1]) / (a[0] + 2.0 * a[1])).sqrt().sqrt();
        if !step.is_normal() {
            break;
        }
        (*a, *b) = ([a[0] * step, a[1] * step * step], [b[0] / step, b[1] / (step * step)]);
        scale *= step;
    }
    scale
}
