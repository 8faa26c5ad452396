//! When Halpern's iteration takes its current point as a new anchor.

/// The residual's fall that is enough, and that which will do once it rises again.
const SUFFICIENT: f64 = 0.2;
const NECESSARY: f64 = 0.8;
/// The longest share of the whole run that one round may take.
const LONGEST_SHARE: f64 = 0.36;
/// The residual is measured every so many sweeps.
const PERIOD: usize = 4;

/// The rule for restarts, by the fall of the fixed-point residual.
#[derive(Clone, Copy)]
pub struct Restarts {
    /// A fixed length for all rounds.
    period: Option<usize>,
    /// Sweeps in this round, and in all.
    round: usize,
    total: usize,
    /// The residual at the start of the round, and the latest.
    first: f64,
    latest: f64,
}

impl Restarts {
    /// Rounds of a fixed `period`, or adaptive ones.
    pub fn new(period: Option<usize>) -> Self {
        Self { period, round: 0, total: 0, first: 0.0, latest: 0.0 }
    }

    /// The anchor's share in the next point.
    pub fn pull(&self) -> f64 {
        1.0 / (self.round + 1) as f64
    }

    /// Takes in a sweep, and says whether to restart.
    pub fn observe(&mut self, residual: impl FnOnce() -> f64) -> bool {
        (self.round, self.total) = (self.round + 1, self.total + 1);
        let is_due = match self.period {
            Some(period) => self.round >= period,
            None if self.round == 1 => {
                self.first = residual();
                self.latest = self.first;
                false
            }
            None if self.round.is_multiple_of(PERIOD) => {
                let before = std::mem::replace(&mut self.latest, residual());
                let enough = if self.latest > before { NECESSARY } else { SUFFICIENT };
                self.latest <= enough * self.first
                    || self.round as f64 >= LONGEST_SHARE * self.total as f64
            }
            None => false,
        };
        self.round *= usize::from(!is_due);
        is_due
    }
}
