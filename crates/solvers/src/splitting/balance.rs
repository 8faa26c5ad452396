//! Steps that tune themselves.
//!
//! A splitting method's error bound is Σ‖zⱼ − zⱼ*‖²/γⱼ + γⱼ‖uⱼ − uⱼ*‖², which is least at
//! γⱼ = ‖zⱼ − zⱼ*‖/‖uⱼ − uⱼ*‖. The distances moved since the last change stand in for those still
//! to go (Applegate et al., 2021). Both sides scale with the problem, so the rule has no units.

/// Steps change at most this many times, after which the method's own guarantee applies.
const MOST_CHANGES: usize = 200;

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
    share: f64,
    damping: f64,
    limit: f64,
    threshold: f64,
    bias: f64,
}

impl Balance {
    pub fn new(blocks: usize, is_common: bool) -> Self {
        let movements = vec![Movement::default(); blocks];
        use super::knob;
        Self {
            movements,
            factors: vec![1.0; blocks],
            is_common,
            rounds: 0,
            share: knob("SHARE", 0.05),
            damping: knob("POW", 0.5),
            limit: knob("LIMIT", 100.0),
            threshold: knob("THR", 1.5),
            bias: knob("BIAS", 1.0),
        }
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
        if self.rounds > MOST_CHANGES || !(primal + dual).is_normal() {
            return false;
        }
        // A block that counts for little follows the others, so an idle one cannot run away.
        let own_share = if self.is_common { 0.0 } else { 1.0 };
        let power = if self.rounds <= 2 { 1.0 } else { self.damping };
        for (factor, own) in self.factors.iter_mut().zip(energies()) {
            let ratio =
                (own_share * own.0 + self.share * primal) / (own_share * own.1 + self.share * dual);
            *factor = (self.bias * ratio.sqrt()).clamp(1.0 / self.limit, self.limit).powf(power);
        }
        let is_sound = self
            .factors
            .iter()
            .zip(steps)
            .all(|(factor, step)| (factor * step).powi(2).is_normal());
        is_sound && self.factors.iter().any(|factor| factor.ln().abs() > self.threshold.ln())
    }
}
