//! Sweeps over the parts of a [`Subproblem`], with extrapolation between them.
//!
//! A fixed order allows Anderson's method, but crawls where all columns share a strong component. A
//! fresh random order does not, and takes momentum. It takes over once a stretch
//! of sweeps has been slow. A whole function is one part, whose steps are those of FISTA.

use fenchel_core::{Result, Watch};
use rand::seq::SliceRandom;

use super::extrapolation::Extrapolation;
use super::subproblem::{Part, Subproblem};
use crate::specialized::linear::Rng;
use crate::splitting::Anderson;

const MEMORY: usize = 8;
/// Sweeps in a stretch, and the fall of the movement's logarithm over one that is not slow.
const STRETCH: usize = 12;
const BRISK_DECAY: f64 = 2.0;
/// A shuffled sweep that leaves less than this share of the movement needs no momentum.
const BRISK_RATE: f64 = 0.25;
/// The sweeps, and the work, that one call may take whatever the other; and its visits to the face.
const MOST_SWEEPS: usize = 300;
const MOST_WORK: usize = 1 << 28;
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

    /// The movement that the working set needs, and that at which to leave a subproblem whose
    /// `first` sweep moved this much, in products of this `precision`.
    fn targets(&mut self, first: f64, precision: f64) -> (f64, f64) {
        let needed = self.movement.get_or_insert(self.reduction * first).max(self.noise);
        let trusted =
            self.objective.map_or(1e-14, |objective| (first / objective).clamp(1e-8, 0.01));
        (needed, needed.max(first * trusted.max(1e3 * precision * precision)))
    }
}

/// The order of the sweeps, which one subproblem leaves to the next.
pub struct Order {
    pub is_shuffled: bool,

    pub rng: Rng,
}

/// How a solve went.
pub struct Effort {
    pub sweeps: usize,
    /// Whether its first sweep already met the goal of the working set.
    pub started_within: bool,
}

impl Subproblem<'_, '_> {
    /// One step on each of `parts`. Returns the movement.
    fn sweep(&mut self, parts: &[Part], state: &mut [f64], watch: &Watch) -> Result<f64> {
        let (batches, mut movement) = (1 + self.coupling.sweep_work() / POLL_WORK, 0.0);
        let (variables, image) = state.split_at_mut(self.start.len());
        self.coupling.form.load(image, self.unit);
        for batch in parts
            .chunks(parts.len().div_ceil(batches).max(1))
            .take_while(|_| batches == 1 || !watch.should_stop())
        {
            for &part in batch {
                movement += self.step(part, variables)?;
            }
        }
        self.coupling.form.store(image);
        Ok(movement)
    }

    /// For states of this `length`.
    fn extrapolation(&self, is_shuffled: bool, length: usize) -> Extrapolation {
        if is_shuffled || self.is_whole() {
            return Extrapolation::momentum(is_shuffled);
        }
        let affordable =
            (self.coupling.sweep_work() / 4).min(self.family.spare_bytes / 32) / length;
        Extrapolation::Anderson(Box::new(Anderson::new(affordable.clamp(3, MEMORY), length)))
    }

    /// The state that meets the `goal`, or is as far as one call goes.
    pub fn solve(
        &mut self,
        goal: &mut Goal,
        order: &mut Order,
        watch: &Watch,
    ) -> Result<(Vec<f64>, Effort)> {
        let (mut state, mut parts, is_paged) =
            (self.start.clone(), self.parts.clone(), self.coupling.form.is_paged());
        state.resize(state.len() + self.coupling.form.image_length(), 0.0);
        let (may_shuffle, most) = (
            !is_paged && !self.is_whole(),
            MOST_SWEEPS.max(MOST_WORK / (self.coupling.sweep_work() + 2000)),
        );
        if !is_paged {
            parts.sort_unstable();
        }
        let (mut effort, mut extrapolation) =
            (Effort { sweeps: 0, started_within: false }, None::<Extrapolation>);
        let ((mut value, _), mut target, mut has_jumped) = (self.value(&state)?, 0.0, false);
        // The least movement at the start of this stretch and now; the sweeps since the last face.
        let (mut marked, mut least, mut faces, mut credit) =
            (f64::INFINITY, f64::INFINITY, 0, 0_usize);
        loop {
            let is_shuffled = may_shuffle && order.is_shuffled;
            if is_shuffled {
                parts.shuffle(&mut order.rng);
            }
            let movement = self.sweep(&parts, &mut state, watch)?;
            if effort.sweeps == 0 {
                let targets = goal.targets(movement, self.coupling.form.precision());
                (effort.started_within, target, marked) =
                    (movement <= targets.0, targets.1, movement);
            }
            (effort.sweeps, credit) = (effort.sweeps + 1, credit + 1);
            let (reached, rounding) = self.value(&state)?;
            let has_risen = reached.is_nan() || reached > value + rounding;
            let is_over = watch.should_stop() || effort.sweeps >= most || faces > MOST_FACES;
            // A sweep that was cut short has not mended all that a jump may have broken.
            if let Some(last) =
                extrapolation.as_mut().filter(|_| has_jumped && (has_risen || is_over))
            {
                last.undo(&mut state);
                has_jumped = false;
            } else {
                self.caution *= if has_risen { 2.0 } else { 1.0 };
                if movement.is_nan() || movement <= target || is_over || self.caution > 1e3 {
                    return Ok((state, effort));
                }
                let is_brisk =
                    is_shuffled && extrapolation.is_none() && movement < BRISK_RATE * least;
                (value, least) = (reached, least.min(movement));
                if credit.is_multiple_of(STRETCH) {
                    let decay = (std::mem::replace(&mut marked, least) / least).ln();
                    if self.is_face_worthwhile(
                        &state,
                        credit,
                        (STRETCH as f64 * (least / target).ln() / decay) as usize,
                    ) {
                        self.solve_face(&mut state, watch)?;
                        (value, extrapolation, faces, credit) =
                            (self.value(&state)?.0, None, faces + 1, 0);
                    } else if may_shuffle && !is_shuffled && decay < BRISK_DECAY {
                        (order.is_shuffled, extrapolation) = (true, None);
                    }
                }
                let length = state.len();
                has_jumped = !is_brisk
                    && (extrapolation.get_or_insert_with(|| {
                        self.extrapolation(may_shuffle && order.is_shuffled, length)
                    }))
                    .advance(&mut state, self.start.len());
            }
            if is_over {
                return Ok((state, effort));
            }
        }
    }
}
