//! ADMM's penalty ρ. It is about right when the disagreement is as large as the consensus point's
//! steps, since ρ is then the curvature that the iterates meet: ‖Δmultipliers‖/‖Δz‖.

use crate::Options;

const RELAXATION: f64 = 1.6;
/// The most that one review changes ρ by, and the least that is worth a new factorization.
const LARGEST_CHANGE: f64 = 10.0;
const LEAST_CHANGE: f64 = 1.4;

pub struct Penalty {
    pub rho: f64,
    pub relaxation: f64,
    is_tuned: bool,
    /// Reviews grow rarer, so that the method converges as it does with a fixed ρ.
    count: usize,
    next_review: usize,
    /// The sums of the two squares since the last review.
    squares: [f64; 2],
}

impl Penalty {
    /// The caller's, or else one that starts from a `guess`.
    pub fn new(options: &Options, guess: f64) -> Self {
        let is_tuned = options.rho.is_none();
        Self {
            rho: options.rho.unwrap_or(if guess.is_normal() { guess } else { 1.0 }),
            relaxation: options.relaxation.unwrap_or(if is_tuned { RELAXATION } else { 1.0 }),
            is_tuned,
            count: 0,
            next_review: 3,
            squares: [0.0; 2],
        }
    }

    /// Takes in an iteration's squared `disagreement` and `movement`, summed over agents. Returns the
    /// factor on multipliers that are kept divided by ρ.
    pub fn review(&mut self, disagreement: f64, movement: f64) -> f64 {
        self.count += 1;
        self.squares = [self.squares[0] + disagreement, self.squares[1] + movement];
        if !self.is_tuned || self.count < self.next_review {
            return 1.0;
        }
        self.next_review = self.count + 3 + self.count / 4;
        let [disagreement, movement] = std::mem::take(&mut self.squares);
        let change =
            (disagreement / movement).powf(0.25).clamp(1.0 / LARGEST_CHANGE, LARGEST_CHANGE);
        if change.max(1.0 / change) >= LEAST_CHANGE && (self.rho * change).is_normal() {
            self.rho *= change;
            return 1.0 / change;
        }
        1.0
    }
}
