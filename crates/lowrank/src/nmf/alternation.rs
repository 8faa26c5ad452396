//! Updates of W and H in turn, each pushed on along its last move (Ang and Gillis, 2019).
//!
//! An iteration that would raise the objective is done again without the push. The residual is
//! estimated from the updates themselves, and measured before the run may end.

use std::ops::RangeInclusive;

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::{threads, vectorized};

use super::blocks::{Blocks, Job, Outcome, Update};
use super::data::Data;
use super::penalty::{Penalty, balance};
use super::{H, Method, W};
use crate::tall::Tall;

/// The error of a loss relative to the size of the data, in `f64` and in `f32`.
const ROUNDING: f64 = 4e-15;
const SINGLE_ROUNDING: f64 = 1e-9;
/// Multiplicative updates are slow once they gain less than this share of the objective.
const SLOW: f64 = 1e-2;
/// And they have stalled once they gain this share of what the tolerance allows to remain.
const STALLED: f64 = 1e-2;
/// A ridge that follows the loss is lowered once it can fall to this share.
const RIDGE_STEP: f64 = 0.8;
const TASK_ENTRIES: usize = 1 << 15;

/// What is known of a point, in the units of the scaled data.
#[derive(Clone, Copy, Default)]
struct Standing {
    loss: f64,
    objective: f64,
    residual: f64,
}

/// The weight of the push, which grows while it helps, up to a cap near its last failure.
struct Momentum {
    weight: f64,
    cap: f64,
}

impl Momentum {
    fn grow(&mut self) {
        self.weight = self.cap.min(1.05 * self.weight);
        self.cap = (1.01 * self.cap).min(1.0);
    }

    fn shrink(&mut self) {
        (self.cap, self.weight) = (self.weight, self.weight / 1.3);
    }
}

pub struct Alternation<'a> {
    data: &'a Data<'a>,
    blocks: Box<dyn Blocks + 'a>,
    penalties: [Penalty; 2],
    moving: RangeInclusive<usize>,
    method: Method,
    best: [Tall; 2],
    standing: Standing,
    /// Where the next iteration starts.
    ahead: [Tall; 2],
    /// The last updates, before their push.
    behind: [Tall; 2],
    /// Whether `ahead` is `best`, and the next iteration is to be plain.
    is_at_rest: bool,
    momentum: Momentum,
    /// How far the last audit found the estimate of the residual too low.
    optimism: f64,
    /// The ridge on each factor for each unit of loss, if the penalties follow the loss.
    ridge_rates: Option<[f64; 2]>,
}

impl<'a> Alternation<'a> {
    pub fn new(
        data: &'a Data<'a>,
        blocks: Box<dyn Blocks + 'a>,
        start: [Tall; 2],
        penalties: [Penalty; 2],
        moving: RangeInclusive<usize>,
        method: Method,
        watch: &Watch,
    ) -> Self {
        let mut solver = Self {
            data,
            blocks,
            penalties,
            moving,
            method,
            ahead: start.clone(),
            behind: start.clone(),
            best: start,
            standing: Standing::default(),
            is_at_rest: true,
            momentum: Momentum { weight: 0.5, cap: 1.0 },
            optimism: 1.0,
            ridge_rates: None,
        };
        solver.measure(Update::Estimate, watch);
        solver.audit_if_near(watch);
        solver
    }

    /// Replaces the penalties by ridges of `rates` times the loss. They only ever fall, so the
    /// objective does too. The first come from a trial iteration, since those of a poor start
    /// would wipe out the weak components.
    pub fn follow_loss(&mut self, rates: [f64; 2], watch: &Watch) {
        let tried = self.attempt(Update::Minimize, watch).map_or(f64::MAX, |found| found.loss);
        let loss = self.standing.loss.min(tried).max(0.0);
        self.rest();
        self.penalties = rates.map(|rate| Penalty::ridge(rate * loss));
        self.ridge_rates = Some(rates);
        self.measure(Update::Estimate, watch);
        self.audit_if_near(watch);
    }

    fn lower_ridge(&mut self) {
        let Some(rates) = self.ridge_rates else { return };
        let Standing { loss, objective, .. } = self.standing;
        let lower = rates.map(|rate| Penalty::ridge(rate * loss.max(0.0)));
        let share = lower[W].l2 / self.penalties[W].l2;
        if share < RIDGE_STEP {
            self.penalties = lower;
            self.standing.objective = loss + share * (objective - loss);
        }
    }

    /// The best factors, their loss, and the penalty on W.
    pub fn into_parts(self) -> ([Tall; 2], f64, Penalty) {
        (self.best, self.standing.loss, self.penalties[W])
    }

    fn job(&self, side: usize, update: Update) -> Job {
        Job { side, update, penalty: self.penalties[side], is_last: side == *self.moving.end() }
    }

    fn standing_of(&self, outcomes: [Outcome; 2], terms: &[Vec<[f64; 2]>; 2]) -> Standing {
        let loss = outcomes[*self.moving.end()].loss;
        Standing {
            loss,
            objective: loss + terms.iter().flatten().flatten().sum::<f64>(),
            residual: ((outcomes[W].slack + outcomes[H].slack) / self.data.size).sqrt(),
        }
    }

    fn measure(&mut self, update: Update, watch: &Watch) {
        let mut outcomes = [Outcome::default(); 2];
        for side in self.moving.clone() {
            let job = self.job(side, update);
            let (own, other) = own_and_other(&mut self.best, side);
            outcomes[side] = self.blocks.run(job, own, other, watch);
        }
        let terms = [W, H].map(|side| self.penalties[side].terms(&self.best[side]));
        self.standing = self.standing_of(outcomes, &terms);
    }

    fn audit_if_near(&mut self, watch: &Watch) {
        if self.standing.residual <= watch.control.tol {
            let estimate = self.standing.residual.max(f64::MIN_POSITIVE);
            self.measure(Update::Audit, watch);
            self.optimism = (self.optimism * self.standing.residual / estimate).clamp(1.0, 4.0);
        }
    }

    /// One iteration from `ahead`, unless the watch ends it.
    fn attempt(&mut self, update: Update, watch: &Watch) -> Option<Standing> {
        let mut outcomes = [Outcome::default(); 2];
        for side in self.moving.clone() {
            let job = self.job(side, update);
            let (own, other) = own_and_other(&mut self.ahead, side);
            outcomes[side] = self.blocks.run(job, own, other, watch);
            if watch.should_stop() {
                return None;
            }
            if update == Update::Minimize && !job.is_last {
                self.push(side);
            }
        }
        let mut terms = [W, H].map(|side| self.penalties[side].terms(&self.ahead[side]));
        if update == Update::Minimize && !self.penalties.iter().any(|penalty| penalty.is_zero()) {
            self.balance(&mut terms);
        }
        let standing = self.standing_of(outcomes, &terms);
        Some(Standing { residual: self.optimism * standing.residual, ..standing })
    }

    /// Splits each component's scale between W and H as the penalties prefer. Updates of one factor
    /// at a time would take very long to.
    fn balance(&mut self, [of_w, of_h]: &mut [Vec<[f64; 2]>; 2]) {
        let scales: Vec<f64> = of_w.iter_mut().zip(of_h).map(|(a, b)| balance(a, b)).collect();
        let inverses: Vec<f64> = scales.iter().map(|scale| scale.recip()).collect();
        for [w, h] in [&mut self.ahead, &mut self.behind] {
            (*w, *h) = (w.scaled(&scales), h.scaled(&inverses));
        }
    }

    fn push(&mut self, side: usize) {
        let weight = if self.is_at_rest { 0.0 } else { self.momentum.weight };
        let (share, entries) = (self.blocks.least_share(), self.ahead[side].padded().len());
        let ahead = self.ahead[side].padded_mut().chunks_mut(TASK_ENTRIES);
        let tasks = ahead.zip(self.behind[side].padded_mut().chunks_mut(TASK_ENTRIES));
        threads::map(tasks, 2 * entries, |(ahead, behind)| {
            vectorized!(_ => for (now, before) in ahead.iter_mut().zip(behind) {
                (*now, *before) = ((*now + weight * (*now - *before)).max(share * *now), *now);
            });
        });
    }

    fn accept(&mut self, standing: Standing) {
        self.standing = standing;
        for side in self.moving.clone() {
            self.best[side].padded_mut().copy_from_slice(self.ahead[side].padded());
        }
    }

    fn rest(&mut self) {
        for side in self.moving.clone() {
            self.ahead[side].padded_mut().copy_from_slice(self.best[side].padded());
            self.behind[side].padded_mut().copy_from_slice(self.best[side].padded());
        }
        self.is_at_rest = true;
    }

    fn is_progress(&self, found: Standing) -> bool {
        let gain = (self.standing.objective - found.objective) / self.data.size;
        if self.blocks.is_rounded() {
            return gain > SINGLE_ROUNDING;
        }
        // A plain iteration cannot lose. Where rounding hides a gain, the residual still shows it.
        (self.is_at_rest && found.objective.is_finite())
            || gain > ROUNDING
            || (gain > -ROUNDING && found.residual < self.standing.residual)
    }

    fn accelerated_step(&mut self, watch: &Watch) -> Step {
        while let Some(found) = self.attempt(Update::Minimize, watch) {
            if self.is_progress(found) {
                self.accept(found);
                self.is_at_rest = false;
                self.push(*self.moving.end());
                self.momentum.grow();
                break;
            }
            match (self.is_at_rest, self.blocks.is_rounded()) {
                (false, _) => self.momentum.shrink(),
                (true, true) => self.blocks.sharpen(),
                (true, false) => return Step::Finish(Status::Stalled),
            }
            self.rest();
        }
        Step::Continue
    }

    fn multiplicative_step(&mut self, watch: &Watch) -> Step {
        let Some(found) = self.attempt(Update::Multiply, watch) else {
            return Step::Continue;
        };
        if !found.objective.is_finite() {
            return Step::Finish(Status::Stalled);
        }
        let gain = self.standing.objective - found.objective;
        self.accept(found);
        if self.method == Method::MultiplicativeFirst && gain <= SLOW * found.objective.abs() {
            self.method = Method::Auto;
            self.rest();
        } else if gain <= STALLED * watch.control.tol.powi(2) * self.data.size {
            return Step::Finish(Status::Stalled);
        }
        Step::Continue
    }
}

fn own_and_other([w, h]: &mut [Tall; 2], side: usize) -> (&mut Tall, &Tall) {
    if side == W { (w, h) } else { (h, w) }
}

impl Solver<f64> for Alternation<'_> {
    fn name(&self) -> &'static str {
        if self.method == Method::Auto { self.blocks.name() } else { "multiplicative" }
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = match self.method {
            Method::Auto => self.accelerated_step(watch),
            _ => self.multiplicative_step(watch),
        };
        self.lower_ridge();
        self.audit_if_near(watch);
        Ok(if self.standing.residual < ROUNDING { Step::Finish(Status::Stalled) } else { step })
    }

    fn certificate(&self) -> Certificate {
        let objective = self.data.unscaled_loss(self.standing.objective);
        Certificate::from_residual(objective, self.standing.residual)
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.measure(Update::Audit, watch);
        Ok(status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn has_diverged(&self) -> bool {
        !self.standing.objective.is_finite()
    }

    /// The factors leave by [`Self::into_parts`], without a copy.
    fn point(&self) -> Vec<f64> {
        Vec::new()
    }
}
