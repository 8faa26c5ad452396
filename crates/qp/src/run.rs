//! One solve, as the driver sees it: the plan's methods in turn, and the best point of them all.

use fenchel_core::{Certificate, Pace, Result, Status, Step, Watch};

use crate::array;
use crate::judge::{Errors, Tolerance};
use crate::kkt::Kkt;
use crate::phases::{Admm, Interior, Newton, Phase, PrimalDual, Scene, Side};
use crate::plan::{Plan, Stage};
use crate::program::{Point, Program};
use crate::rays;

/// The steps of a first-order method between two searches for a ray.
const SEARCH_PERIOD: usize = 25;
const LAST_DIGITS: f64 = 1e-10;

/// The points of a run, which keep their memory from one to the next.
pub struct Points {
    pub now: Point,
    best: Point,
    /// Where the last search for a ray was.
    searched: Point,
}

impl Points {
    pub fn new(now: Point) -> Self {
        Self { best: now.clone(), searched: now.clone(), now }
    }
}

pub struct Run<'a> {
    program: &'a Program,
    kkt: Option<&'a mut Kkt>,
    points: &'a mut Points,
    tolerance: Tolerance,
    plan: Plan,
    /// The last solve's active rows, for the first Newton steps.
    sides: Option<Vec<Side>>,
    /// The method at work, the stages begun, and its steps.
    phase: Option<Box<dyn Phase>>,
    begun: usize,
    steps: usize,
    name: &'static str,
    pub errors: Errors,
    best: Errors,
    /// The certificate that there is no optimum, for the scaled problem.
    pub ray: Option<Vec<f64>>,
}

impl<'a> Run<'a> {
    pub fn new(
        (program, kkt, points): (&'a Program, Option<&'a mut Kkt>, &'a mut Points),
        tolerance: Tolerance,
        plan: Plan,
        sides: Option<Vec<Side>>,
    ) -> Self {
        let errors = Errors::at(&points.now, program, &tolerance);
        points.best.assign(&points.now);
        let (name, best, phase, ray) = (plan.stages[0].name(), errors, None, None);
        Self {
            program,
            kkt,
            points,
            tolerance,
            plan,
            sides,
            phase,
            begun: 0,
            steps: 0,
            name,
            errors,
            best,
            ray,
        }
    }

    /// Hands over until a method is willing to go on, and says whether one is.
    fn find_phase(&mut self) -> bool {
        loop {
            let (now, level) = (&self.points.now, self.tolerance.level);
            let phase = self.phase.as_mut();
            if phase.is_some_and(|phase| phase.goes_on(self.program, now, &self.errors, level)) {
                return true;
            }
            self.phase = None;
            let Some(&stage) = self.plan.stages.get(self.begun) else {
                return false;
            };
            self.return_to_best();
            let (program, now, ratio) = (self.program, &self.points.now, self.plan.ratio);
            self.phase = Some(match stage {
                Stage::Newton => {
                    let sides = self.sides.take();
                    let sides = sides.unwrap_or_else(|| Side::guess(program, now).collect());
                    Box::new(Newton::new(program, sides))
                }
                Stage::Admm(budget) => Box::new(Admm::new(program, now, ratio, budget)),
                Stage::Interior { is_warm } => Box::new(Interior::new(
                    program,
                    is_warm && now.y.iter().any(|&y| y != 0.0),
                    ratio,
                )),
                Stage::PrimalDual(budget) => Box::new(PrimalDual::new(program, now, budget)),
            });
            (self.begun, self.steps, self.sides) = (self.begun + 1, 0, None);
        }
    }

    fn return_to_best(&mut self) {
        if self.best.worst() < self.errors.worst() || !self.errors.objective.is_finite() {
            self.points.now.assign(&self.points.best);
            self.errors = self.best;
        }
    }

    fn search_for_ray(&mut self, watch: &Watch) -> Option<Status> {
        let (Points { now, searched, .. }, program) = (&*self.points, self.program);
        let [primal, dual, _] = self.errors.relative.map(|error| error > self.tolerance.level);
        let stop = || watch.should_stop();
        let infeasibility = || rays::infeasibility(program, now, searched, &stop);
        let descent = || rays::descent(program, now, searched, &stop);
        let (status, ray) = (primal.then(infeasibility).flatten().map(|y| (Status::Infeasible, y)))
            .or_else(|| dual.then(descent).flatten().map(|d| (Status::Unbounded, d)))?;
        self.ray = Some(ray);
        Some(status)
    }
}

impl fenchel_core::Solver<f64> for Run<'_> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let (true, Some(phase)) = (self.find_phase(), &mut self.phase) else {
            return Ok(Step::Finish(Status::Stalled));
        };
        let stage = self.plan.stages[self.begun - 1];
        let period =
            if matches!(stage, Stage::Newton | Stage::Interior { .. }) { 1 } else { SEARCH_PERIOD };
        let Points { now, best, searched } = &mut *self.points;
        if self.steps.is_multiple_of(period) {
            searched.assign(now);
        }
        let (program, kkt) = (self.program, self.kkt.as_deref_mut());
        if phase.step(Scene { program, point: now, kkt, stop: &|| watch.should_stop() }).is_err() {
            return Ok(Step::Continue);
        }
        self.steps += 1;
        self.errors = assess(now, program, &self.tolerance);
        if self.errors.worst() < self.best.worst() {
            best.assign(now);
            (self.best, self.name) = (self.errors, stage.name());
        }
        let status =
            self.steps.is_multiple_of(period).then(|| self.search_for_ray(watch)).flatten();
        status.inspect(|_| self.name = stage.name());
        Ok(status.map_or(Step::Continue, Step::Finish))
    }

    fn certificate(&self) -> Certificate {
        self.errors.certificate()
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        if !watch.control.runs_to_limit() || !self.errors.objective.is_finite() {
            self.return_to_best();
        }
        Ok(status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    /// A method that leaves the finite numbers hands over, and the best point is kept.
    fn has_diverged(&self) -> bool {
        false
    }

    fn point(&self) -> Vec<f64> {
        self.program.variables_of(&self.points.now.x)
    }
}

/// Where x is large, the rounding of the dual residual alone can keep the gap open. A change in the
/// last digits of y then closes it.
fn assess(point: &mut Point, program: &Program, tolerance: &Tolerance) -> Errors {
    let errors = Errors::at(point, program, tolerance);
    let misses = errors.relative.map(|error| error > tolerance.level);
    match errors.stretch.filter(|stretch| stretch.abs() <= LAST_DIGITS) {
        Some(stretch) if misses == [false, false, true] => {
            array::update(&mut point.y, [], move |y, []| y + stretch * y);
            program.multiply_transposed(&point.y, &mut point.aty);
            Errors::at(point, program, tolerance)
        }
        _ => errors,
    }
}
