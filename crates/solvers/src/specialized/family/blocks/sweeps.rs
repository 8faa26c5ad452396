//! Sweeps over the parts of a [`Subproblem`], with extrapolation between them.
//!
//! A fixed order allows Anderson's method, but crawls where all columns share a strong component. A
//! fresh random order does not. Stretches of sweeps try both, and the faster goes on. A whole
//! function is one part, whose proximal gradient steps take momentum instead.

use fenchel_core::{Result, Watch};
use fenchel_kernels::array;
use rand::seq::SliceRandom;

use super::subproblem::{Part, Subproblem};
use crate::specialized::linear::Rng;
use crate::splitting::Anderson;

const MEMORY: usize = 8;
/// Sweeps in a stretch, and the fall of the movement's logarithm over one that needs no rival.
const STRETCH: usize = 12;
const BRISK_DECAY: f64 = 2.5;
/// The sweeps, and the work, that one call may take whatever the other.
const MOST_SWEEPS: usize = 300;
const MOST_WORK: usize = 1 << 28;
/// The visits to the face in one call.
const MOST_FACES: usize = 6;
const POLL_WORK: usize = 1 << 24;

/// How far to solve the subproblems of one working set.
pub struct Goal {
    /// The factor on the first movement of the first, and the movement that it makes.
    reduction: f64,
    movement: Option<f64>,
    /// Movement that is only rounding.
    pub noise: f64,
    /// The objective, if the model is not exact. It is solved no better than it describes the loss.
    pub objective: Option<f64>,
}

impl Goal {
    pub fn new(reduction: f64) -> Self {
        Self { reduction, movement: None, noise: 0.0, objective: None }
    }
}

/// How a solve went.
pub struct Effort {
    pub sweeps: usize,
    /// Whether its first sweep already met the goal of the working set.
    pub started_within: bool,
}

/// What happens between sweeps.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Anderson,
    Shuffle,
    Momentum,
}

/// Nesterov's momentum, restarted when it points uphill (O'Donoghue, Candès 2015).
#[derive(Default)]
struct Momentum {
    /// The last result of a sweep, and the variables that the next started from.
    previous: Vec<f64>,
    input: Vec<f64>,
    count: f64,
}

impl Momentum {
    fn advance(&mut self, state: &mut [f64], variables: usize) -> bool {
        let is_uphill = |previous: &[f64]| {
            array::sum(
                [&self.input[..], &state[..variables], &previous[..variables]],
                |[y, x, before]| (y - x) * (x - before),
            ) > 0.0
        };
        if self.count == 0.0 || is_uphill(&self.previous) {
            self.count = 0.0;
            state.clone_into(&mut self.previous);
        }
        let share = self.count / (self.count + 3.0);
        for (now, before) in state.iter_mut().zip(&mut self.previous) {
            (*now, *before) = (*now + share * (*now - *before), *now);
        }
        state[..variables].clone_into(&mut self.input);
        self.count += 1.0;
        share > 0.0
    }
}

impl Subproblem<'_, '_> {
    /// One step on each of `parts`. Returns the movement.
    fn sweep(&mut self, parts: &[Part], state: &mut [f64], watch: &Watch) -> Result<f64> {
        let (batches, mut movement) = (1 + self.coupling.sweep_work() / POLL_WORK, 0.0);
        let (variables, image) = state.split_at_mut(self.start.len());
        self.coupling.form.load(image, self.unit);
        for batch in parts.chunks(parts.len().div_ceil(batches).max(1)) {
            for &part in batch {
                movement += self.step(part, variables)?;
            }
            watch.check()?;
        }
        self.coupling.form.store(image);
        Ok(movement)
    }

    /// The state that meets the `goal`, or is as far as one call goes.
    pub fn solve(
        &mut self,
        goal: &mut Goal,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Result<(Vec<f64>, Effort)> {
        let (work, variables, is_paged) =
            (self.coupling.sweep_work(), self.start.len(), self.coupling.form.is_paged());
        let (length, mut parts) =
            (variables + self.coupling.form.image_length(), self.parts.clone());
        let mut pattern = match parts.last() {
            Some(Part::Whole { .. }) => Pattern::Momentum,
            _ if self.family.design.matrix().is_sparse() => Pattern::Shuffle,
            _ => Pattern::Anderson,
        };
        if !is_paged {
            parts.sort_unstable();
        }
        let memory =
            (work / (4 * length)).min(self.family.spare_bytes / (32 * length)).clamp(3, MEMORY);
        let (mut anderson, mut momentum, mut state) =
            (None, Momentum::default(), self.start.clone());
        state.resize(length, 0.0);

        let ((mut value, _), mut faces, mut credit) = (self.value(&state)?, 0, 0);
        let (mut effort, mut target, mut has_jumped) =
            (Effort { sweeps: 0, started_within: false }, 0.0, false);
        // The least movement at the start of this stretch and now, and the rival pattern's decay.
        let (mut marked, mut least, mut rival) = (f64::INFINITY, f64::INFINITY, f64::INFINITY);
        loop {
            if pattern == Pattern::Shuffle {
                parts.shuffle(rng);
            }
            let movement = self.sweep(&parts, &mut state, watch)?;
            if effort.sweeps == 0 {
                let wanted = goal.movement.get_or_insert(goal.reduction * movement).max(goal.noise);
                let trusted = goal
                    .objective
                    .map_or(0.0, |objective| (movement / objective).clamp(1e-8, 0.01));
                let trusted = trusted.max(1e3 * self.coupling.form.precision().powi(2)).max(1e-14);
                (target, marked, effort.started_within) =
                    (wanted.max(trusted * movement), movement, movement <= wanted);
            }
            effort.sweeps += 1;
            let (reached, rounding) = self.value(&state)?;
            let has_risen = reached.is_nan() || reached > value + rounding;
            if has_risen && has_jumped {
                // Back to where the last sweep ended.
                match &mut anderson {
                    Some(anderson) if pattern == Pattern::Anderson => {
                        _ = Anderson::undo(anderson, &mut state)
                    }
                    _ => state.copy_from_slice(&momentum.previous),
                }
                (momentum.count, has_jumped) = (0.0, false);
                continue;
            }
            if has_risen {
                self.caution *= 2.0;
            }
            (value, least) = (reached, least.min(movement));
            let is_spent =
                effort.sweeps >= MOST_SWEEPS.max(MOST_WORK / (work + 2000)) || faces > MOST_FACES;
            if movement.is_nan()
                || movement <= target
                || is_spent
                || self.caution > 1e3
                || watch.should_stop()
            {
                return Ok((state, effort));
            }
            if effort.sweeps.is_multiple_of(STRETCH) && pattern != Pattern::Momentum && !is_paged {
                let decay = (std::mem::replace(&mut marked, least) / least).ln();
                // Sweeps are rent, and the face is bought once they have cost, or look set to cost, as much.
                let ahead = (STRETCH as f64 * (least / target).ln() / decay) as usize;
                credit += STRETCH;
                if self.face_price(&state).is_some_and(|price| {
                    price <= credit + ahead.min(4 * credit) / 2 && price <= ahead
                }) {
                    self.solve_face(&mut state, watch)?;
                    (value, anderson, has_jumped, faces, credit) =
                        (self.value(&state)?.0, None, false, faces + 1, 0);
                    continue;
                }
                if decay < BRISK_DECAY.min(0.7 * rival) {
                    pattern = if pattern == Pattern::Shuffle {
                        Pattern::Anderson
                    } else {
                        Pattern::Shuffle
                    };
                    (rival, anderson) = (decay, None);
                }
            }
            has_jumped = match pattern {
                Pattern::Shuffle => false,
                Pattern::Momentum => momentum.advance(&mut state, variables),
                Pattern::Anderson => {
                    let anderson = anderson.get_or_insert_with(|| Anderson::new(memory, length));
                    std::mem::swap(&mut anderson.state, &mut state);
                    anderson.advance();
                    std::mem::swap(&mut anderson.state, &mut state);
                    anderson.has_jumped()
                }
            };
        }
    }
}
