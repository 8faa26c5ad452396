//! One step's search for a plan: which method runs, and on which bounds.
//!
//! The active-set method starts, and the interior-point method takes over if it gets stuck. Once
//! either proves the state bounds out of reach they soften, and the same happens again.

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch, drive};

use crate::Plan;
use crate::active::{ActiveSet, Columns};
use crate::interior::InteriorPoint;
use crate::plan::unproven;
use crate::problem::{Point, Problem};
use crate::proof::{Judge, States};
use crate::refutation::Shortfall;

/// A gap bounds only the square of the input's error, so the interior-point method goes on to this
/// share of the tolerance, or until this many iterations in a row have gained little. Penalties
/// swamp the rest of the cost, so with them it goes further.
const SHARPER: [f64; 2] = [1e-5, 1e-10];
const MOST_IDLE: usize = 3;
/// A violation below this may be rounding alone.
const ROUNDING: f64 = 1e-9;

/// By default a violation costs this many times the cheapest move of its state by as much, and at
/// least this many times the target's pull.
const SOFT_PRICE: f64 = 1e6;
const OVER_PULL: f64 = 1e3;

/// What a method's move came to.
pub enum Outcome {
    /// The point is not worth judging yet.
    Moved,
    /// The point may be the best so far, and more moves will improve it.
    Approached,
    /// The method holds the point for the answer.
    Solved,
    /// The point's multipliers prove the state bounds out of reach.
    Refuted(Shortfall),
    /// The method can do no more.
    Stuck,
}

pub struct Search {
    pub problem: Problem,
    pub soft_weights: Vec<f64>,
    has_own_soft_weights: bool,
    pub point: Point,
    pub best: Plan,
    trial: Plan,
    judge: Judge,
    columns: Columns,
    /// For the hard problem and for the softened, each of which resembles its own last one.
    sets: [ActiveSet; 2],
    interior: InteriorPoint,
    is_interior: bool,
    is_soft: bool,
    is_refuted: bool,
    /// Whether `best` belongs to the problem as it stands, and whether the driver may see it.
    has_best: bool,
    is_offered: bool,
    idle: usize,
}

impl Search {
    pub fn new(problem: Problem, soft_weights: Option<Vec<f64>>) -> Self {
        let (layout, bounds) = (problem.layout, &problem.bounds);
        let bounded = (0..layout.signals).filter(|&i| bounds.is_bounded(i)).count();
        let soft = if bounds.has_state_bounds() { bounded } else { 0 };
        let most = [bounded.min(layout.inputs), soft].map(|each| each * layout.horizon);
        let mut point = Point::new(layout);
        let columns = Columns::new(&problem, &mut point.sweep);
        let mut search = Self {
            problem,
            has_own_soft_weights: soft_weights.is_some(),
            soft_weights: soft_weights.unwrap_or_else(|| vec![0.0; layout.states]),
            point,
            best: Plan::new(layout),
            trial: Plan::new(layout),
            judge: Judge::new(layout),
            columns,
            sets: most.map(|most| ActiveSet::new(layout, most)),
            interior: InteriorPoint::new(layout),
            is_interior: false,
            is_soft: false,
            is_refuted: false,
            has_best: false,
            is_offered: false,
            idle: 0,
        };
        search.set_soft_weights(0.0);
        search
    }

    fn set_soft_weights(&mut self, pull: f64) {
        if !self.has_own_soft_weights {
            let price = SOFT_PRICE.max(OVER_PULL * pull);
            let weights = self.soft_weights.iter_mut().zip(&self.problem.system.units.unit);
            weights.for_each(|(weight, unit)| *weight = price / (unit * unit));
        }
    }

    /// Must follow any change to the model.
    pub fn forget_model(&mut self) {
        self.set_soft_weights(0.0);
        self.columns.clear();
        self.sets.iter_mut().for_each(ActiveSet::forget_factor);
    }

    pub fn forget_guesses(&mut self) {
        self.sets.iter_mut().for_each(ActiveSet::forget);
    }

    /// Plans from the problem's start, and leaves the result in `best`.
    pub fn run(&mut self, watch: &Watch) -> Result<()> {
        self.problem.pose(watch.control.tol);
        self.sets[0].shift(self.problem.layout);
        match std::mem::take(&mut self.is_soft) {
            true => self.sets[1].shift(self.problem.layout),
            false => self.sets[1].forget(),
        }
        (self.is_interior, self.is_refuted) = (false, false);
        let outcome = self.restart(watch);
        self.follow(outcome, watch);
        let solution = drive::<f64>(self, watch)?;
        self.leave_interior();
        self.best.iterations = solution.iterations;
        self.best.softened = self.is_soft;
        self.best.status = match solution.status {
            Status::Converged if self.is_refuted => Status::Infeasible,
            Status::Converged if self.is_soft => Status::Stalled,
            status => status,
        };
        Ok(())
    }

    /// Starts the current method on the problem as it now stands.
    fn restart(&mut self, watch: &Watch) -> Outcome {
        (self.has_best, self.is_offered, self.idle) = (false, false, 0);
        let Self { problem, columns, point, .. } = self;
        match self.is_interior {
            true => self.interior.start(problem, point),
            false => self.sets[usize::from(self.is_soft)].start(problem, columns, point, watch),
        }
    }

    /// Turns the interior-point method's bounds into the next step's guess.
    fn leave_interior(&mut self) {
        if std::mem::take(&mut self.is_interior) {
            let set = &mut self.sets[usize::from(self.is_soft)];
            set.forget_factor();
            self.interior.guess(&self.problem, &mut set.sides);
        }
    }

    fn soften(&mut self, watch: &Watch) -> Outcome {
        self.leave_interior();
        self.is_soft = true;
        self.set_soft_weights(self.problem.pull());
        self.problem.bounds.soften(&self.soft_weights);
        self.restart(watch)
    }

    fn follow(&mut self, mut outcome: Outcome, watch: &Watch) -> Step {
        let tol = self.problem.tol;
        loop {
            outcome = match outcome {
                Outcome::Moved => return Step::Continue,
                Outcome::Solved => {
                    self.keep_if_better(States::Kept);
                    self.is_offered = true;
                    return Step::Continue;
                }
                Outcome::Approached => {
                    let before = self.has_best.then(|| error(&self.best.certificate));
                    self.keep_if_better(States::Kept);
                    let certificate = &self.best.certificate;
                    let is_idle = before.is_some_and(|before| error(certificate) > 0.5 * before);
                    self.idle = if is_idle { self.idle + 1 } else { 0 };
                    let sharp = SHARPER[usize::from(self.is_soft)] * tol;
                    self.is_offered = certificate.meets(sharp) || self.idle >= MOST_IDLE;
                    return Step::Continue;
                }
                Outcome::Refuted(Shortfall::Slight) if !self.is_soft => {
                    let Problem { bounds, allowance, .. } = &mut self.problem;
                    bounds.widen(Some(&self.point.multipliers), allowance);
                    self.restart(watch)
                }
                Outcome::Refuted(Shortfall::Clear) if !self.is_soft => {
                    self.is_refuted = true;
                    self.soften(watch)
                }
                _ if !self.is_interior => {
                    self.is_interior = true;
                    self.interior.start(&self.problem, &mut self.point)
                }
                _ => match self.last_resort(watch) {
                    Some(outcome) => outcome,
                    None if self.best.certificate.meets(tol) => return Step::Continue,
                    None => return Step::Finish(Status::Stalled),
                },
            }
        }
    }

    /// Both methods are stuck. Poses an easier problem, if one is called for and there is one.
    fn last_resort(&mut self, watch: &Watch) -> Option<Outcome> {
        self.keep_if_better(States::Kept);
        self.is_offered = true;
        let is_outside = !self.is_soft && self.best.infeasibility > self.problem.tol;
        if is_outside && self.problem.refine(&self.judge.extent) {
            self.leave_interior();
            return Some(self.restart(watch));
        }
        let Problem { bounds, allowance, tol, .. } = &mut self.problem;
        if self.best.certificate.meets(*tol) || self.is_soft || !bounds.has_state_bounds() {
            return None;
        }
        // On the very edge of feasibility the multipliers have no bound, and a little room gives one.
        if *tol >= ROUNDING && bounds.widen(None, allowance) {
            self.leave_interior();
            return Some(self.restart(watch));
        }
        (self.best.infeasibility > tol.max(ROUNDING)).then(|| self.soften(watch))
    }

    fn keep_if_better(&mut self, states: States) {
        self.judge.judge(&self.problem, &mut self.point, states, &mut self.trial);
        self.trial.method = self.name();
        if !self.has_best || error(&self.trial.certificate) <= error(&self.best.certificate) {
            std::mem::swap(&mut self.best, &mut self.trial);
        }
        self.has_best = true;
    }
}

/// The least tolerance that a certificate meets. Large ones count alike, since they prove nothing.
fn error(certificate: &Certificate) -> f64 {
    let Certificate { objective, gap, floor, infeasibility, .. } = *certificate;
    let gap = if gap <= floor { 0.0 } else { gap / objective };
    if (gap + infeasibility).is_nan() { f64::INFINITY } else { gap.max(infeasibility).min(0.5) }
}

impl Solver<f64> for Search {
    fn name(&self) -> &'static str {
        if self.is_interior { "interior-point" } else { "active-set" }
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let Self { problem, columns, point, .. } = self;
        let outcome = match self.is_interior {
            true => self.interior.step(problem, point),
            false => self.sets[usize::from(self.is_soft)].step(problem, columns, point, watch),
        };
        Ok(self.follow(outcome, watch))
    }

    fn certificate(&self) -> Certificate {
        if self.is_offered { self.best.certificate } else { unproven() }
    }

    fn conclude(&mut self, status: Status, _watch: &Watch) -> Result<Status> {
        self.keep_if_better(States::Simulated);
        self.is_offered = true;
        Ok(if self.best.objective.is_finite() { status } else { Status::Diverged })
    }

    /// Only the last iterations have a certificate, and the methods limit their own.
    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn has_diverged(&self) -> bool {
        !self.problem.extent.energy.is_finite()
    }

    /// The plan stays in `best`, since a copy would allocate.
    fn point(&self) -> Vec<f64> {
        Vec::new()
    }
}
