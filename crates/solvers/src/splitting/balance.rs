//! Steps that tune themselves.
//!
//! A splitting method's error bound is Σ‖zⱼ − zⱼ*‖²/γⱼ + γⱼ‖uⱼ − uⱼ*‖², which is least at
//! γⱼ = ‖zⱼ − zⱼ*‖/‖uⱼ − uⱼ*‖. The distances moved since the last change stand in for those still
//! to go (Applegate et al., 2021). Both sides scale with the problem, so the rule has no units.

/// Steps change at most this many times, after which the method's own guarantee applies.
const MOST_CHANGES: usize = 200;
/// Steps grow for this many rounds in which no constraint binds. One may yet, and need them back.
const MOST_IDLE: usize = 3;
const LONGEST_CHANGE: f64 = 100.0;
/// The power of the suggested factor that is applied, once the first guess is corrected.
const TRUST: f64 = 0.75;
/// The share of all blocks' movement that is counted as each one's own.
const SHARE: f64 = 0.05;

/// How far a block's primal and dual variables have moved.
#[derive(Clone, Copy, Default)]
pub struct Movement {
    pub primal: f64,
    pub dual: f64,
}

pub struct Balance {
    /// Written by the method before each [`Self::judge`].
    pub movements: Vec<Movement>,
    /// The factor on each step.
    pub factors: Vec<f64>,
    /// Whether the steps keep their ratios.
    is_common: bool,
    rounds: usize,
    idle_rounds: usize,
    /// The least factor that is worth a change.
    threshold: f64,
}

impl Balance {
    pub fn new(blocks: usize, is_common: bool) -> Self {
        let (movements, factors) = (vec![Movement::default(); blocks], vec![1.0; blocks]);
        Self { movements, factors, is_common, rounds: 0, idle_rounds: 0, threshold: 1.5 }
    }

    /// For steps whose change costs a factorization worth this many sweeps.
    pub fn costing(self, sweeps: usize) -> Self {
        Self { threshold: (1.5 + 0.1 * sweeps as f64).min(4.0), ..self }
    }

    /// Sets the factors for these `steps`, and says whether they are worth applying.
    pub fn judge(&mut self, steps: &[f64]) -> bool {
        self.rounds += 1;
        let energies = || {
            let pairs = self.movements.iter().zip(steps);
            pairs.map(|(moved, step)| (moved.primal.powi(2) / step, moved.dual.powi(2) * step))
        };
        let (primal, dual) =
            energies().fold((0.0, 0.0), |total, own| (total.0 + own.0, total.1 + own.1));
        self.idle_rounds = if dual == 0.0 { self.idle_rounds + 1 } else { 0 };
        if self.rounds > MOST_CHANGES
            || self.idle_rounds > MOST_IDLE
            || !(primal + dual).is_normal()
        {
            return false;
        }
        // A block that counts for little follows the others, so an idle one cannot run away.
        let own_share = if self.is_common { 0.0 } else { 1.0 };
        let power = if self.rounds <= 2 { 1.0 } else { TRUST };
        for (factor, own) in self.factors.iter_mut().zip(energies()) {
            let ratio = (own_share * own.0 + SHARE * primal) / (own_share * own.1 + SHARE * dual);
            *factor = ratio.sqrt().clamp(1.0 / LONGEST_CHANGE, LONGEST_CHANGE).powf(power);
        }
        let is_sound = self
            .factors
            .iter()
            .zip(steps)
            .all(|(factor, step)| (factor * step).powi(2).is_normal());
        is_sound && self.factors.iter().any(|factor| factor.ln().abs() > self.threshold.ln())
    }
}
