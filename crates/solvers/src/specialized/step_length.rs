//! How far to follow a Newton step, and how much to trust the next.

/// The share of the first-order decrease that a step must deliver (Armijo's rule).
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MOST_HALVINGS: i32 = 80;
/// A quadratic delivers a half. Well above that the loss is flattening, and a longer step pays;
/// well below, a shorter one may.
const FLATTENING_DECREASE: f64 = 0.57;
const STEEPENING_DECREASE: f64 = 0.3;
pub const LONGER: [f64; 4] = [1.5, 2.2, 3.2, 4.5];

/// What is known of a step before its length is chosen.
pub struct Search {
    /// The objective's change over the whole step, and that of its first-order model.
    pub whole: f64,
    pub predicted: f64,
    /// A change that is only rounding.
    pub rounding: f64,
    /// Whether the step may go beyond its end.
    pub may_lengthen: bool,
}

impl Search {
    /// The length, or zero if none will do. Unless it is zero, it is the last that `change_at` was
    /// called with, where no call stands for one.
    pub fn length(&self, mut change_at: impl FnMut(f64) -> f64) -> f64 {
        let (predicted, mut length, mut change) = (self.predicted.min(0.0), 1.0, self.whole);
        let is_sufficient = |length: f64, change: f64| {
            change <= self.rounding + SUFFICIENT_DECREASE * length * predicted
        };
        while !is_sufficient(length, change) {
            length /= 2.0;
            if length < 0.5_f64.powi(MOST_HALVINGS) {
                return 0.0;
            }
            change = change_at(length);
        }
        let others =
            if self.may_lengthen && length == 1.0 && change < FLATTENING_DECREASE * predicted {
                LONGER
            } else if change > STEEPENING_DECREASE * length * predicted + 16.0 * self.rounding {
                [0.6, 0.36, 0.2, 0.1].map(|share| share * length)
            } else {
                return length;
            };
        for other in others {
            let other_change = change_at(other);
            if other_change.is_nan() || other_change >= change {
                change_at(length);
                break;
            }
            (length, change) = (other, other_change);
        }
        length
    }
}

/// How many times over predictions carry the rounding of one product with the data. A step's are
/// mixed from those at its two ends, and one beyond its end magnifies the error at its start.
#[derive(Clone, Copy)]
pub struct Drift(f64);

impl Drift {
    pub const FRESH: Self = Self(1.0);

    /// After a step of this length.
    pub fn after(self, length: f64) -> Self {
        Self((1.0 - length).abs() * self.0 + length.min(1.0))
    }

    pub fn bears_long_step(self) -> bool {
        self.0 < 5.0
    }
}

/// The [damping](fenchel_core::SampleLoss::curvatures) of a patchy loss, in the manner of
/// Levenberg and Marquardt: it falls while whole steps succeed, and rises when they do not.
#[derive(Clone, Copy)]
pub struct Damping(pub f64);

impl Damping {
    /// Near a solution, the rows that curve are mostly those that will.
    pub fn new(is_warm: bool) -> Self {
        Self(if is_warm { 0.03 } else { 0.3 })
    }

    /// Takes in the length of a step.
    pub fn follow(&mut self, length: f64) {
        let factor = if length >= 1.0 { 0.1 } else { 0.5 / length };
        self.0 = (self.0 * factor).clamp(1e-12, 1.0);
    }
}
