//! How far to overshoot in an alternation of two blocks.
//!
//! Any factor under 2 lowers the objective. If plain alternation converges at the rate ρ, the best
//! is 2/(1 + √(1 − ρ)), and the rate is then that less one (Young, 1954; for low rank, Oseledets,
//! Rakhuba and Uschmajew, 2023). ρ is inferred from the rate that is seen.

/// The sweeps between two estimates of the rate.
const WINDOW: usize = 2;
const MOST: f64 = 1.95;
/// Far from the solution the rate misleads, so the factor rises by at most this share of its room.
const MOST_RISE: f64 = 0.3;

#[derive(Clone, Copy)]
pub struct Relaxation {
    pub factor: f64,
    /// The length of the gradient when this window began.
    opening: Option<f64>,
    sweeps: usize,
}

impl Default for Relaxation {
    fn default() -> Self {
        Self { factor: 1.0, opening: None, sweeps: 0 }
    }
}

impl Relaxation {
    /// The same factor, with no memory of the gradients.
    pub fn resumed(self) -> Self {
        Self { factor: self.factor, ..Self::default() }
    }

    /// Takes the length of the gradient before a sweep.
    pub fn observe(&mut self, gradient: f64) {
        self.sweeps += 1;
        if !self.sweeps.is_multiple_of(WINDOW) {
            return;
        }
        let Some(opening) = self.opening.replace(gradient) else { return };
        let (rate, excess) = ((gradient / opening).powf(1.0 / WINDOW as f64), self.factor - 1.0);
        if rate <= excess.powf(0.75) {
            // Too large a factor sets the rate by itself, and so looks just like the best one.
            self.factor = (2.0 - 1.3 * (1.0 - excess)).max(1.0);
        } else if rate.is_finite() {
            let plain = ((rate + excess).powi(2) / (rate * self.factor.powi(2))).min(1.0);
            let best = 2.0 / (1.0 + (1.0 - plain).sqrt());
            self.factor = best.min(self.factor + MOST_RISE * (MOST - self.factor));
        }
    }
}
