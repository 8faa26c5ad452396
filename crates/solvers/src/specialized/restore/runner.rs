//! One solver made of stages, each of which takes over from the last if that runs long.

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::{Real, array};

use super::Restoration;
use super::levels::Levels;
use super::plan::{Kind, Leg};

/// What a stage has found out about its point.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub objective: f64,
    /// A proven bound on the optimum from below.
    pub lower: f64,
    /// For a problem that is not convex.
    pub residual: Option<f64>,
}

impl Verdict {
    /// For a point from which a step would gain about this `energy`.
    pub fn stationarity(objective: f64, energy: f64) -> Self {
        let residual = (energy / objective.max(f64::MIN_POSITIVE)).sqrt().min(1.0);
        Self { objective, lower: 0.0, residual: Some(residual) }
    }
}

/// What a check is for.
#[derive(Clone, Copy, Debug)]
pub enum Occasion {
    /// Someone is looking: be quick, and change nothing.
    Glance,
    /// The stage asked for it, and the gap to reach is `target`.
    Due {
        target: f64,
        /// The best bound so far.
        lower: f64,
    },
    /// The run is ending short.
    Last,
}

/// A method in one working precision.
pub trait Stage<T> {
    /// How many iterations it likes to run at once.
    fn batch(&self) -> usize {
        1
    }

    fn advance(&mut self, iterations: usize) -> Result<()>;

    fn check(&mut self, occasion: Occasion, watch: &Watch) -> Result<Verdict>;

    /// The iterations until the next check is worth its cost, given the `excess` of the error over
    /// the tolerance, as a factor.
    fn wait(&mut self, excess: f64) -> usize;

    /// The point that was checked last.
    fn point(&self) -> Vec<T>;

    /// The same, with nothing to follow.
    fn final_point(&mut self) -> Vec<T> {
        self.point()
    }

    /// The dual variables of the data term, the penalty and any bounds.
    fn duals(&self) -> Result<Vec<Vec<f64>>>;
}

/// The caller's objective is factor × the restoration's + constant.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub factor: f64,
    pub constant: f64,
}

pub struct Runner<'p, T> {
    problem: &'p Restoration<'p>,
    levels: Levels,
    /// Those of a sum of terms, whose result has dual variables.
    units: Option<Units>,
    is_observed: bool,
    /// The current one comes last.
    legs: Vec<Leg>,
    stage: Option<Box<dyn Stage<T> + 'p>>,
    /// The stage's iterations: those asked for, those yet to run, and those at its next check and its last gain.
    count: usize,
    pending: usize,
    due: usize,
    gained: usize,
    /// The least objective and relative error that counted as a gain.
    records: (f64, f64),
    verdict: Verdict,
    is_current: bool,
}

impl<'p, T: Real> Runner<'p, T> {
    pub fn new(
        problem: &'p Restoration<'p>,
        levels: Levels,
        mut legs: Vec<Leg>,
        (start, units): (Option<&[T]>, Option<Units>),
        is_observed: bool,
        watch: &Watch,
    ) -> Result<Self> {
        legs.reverse();
        // No term is ever negative.
        let verdict = Verdict { objective: f64::INFINITY, lower: 0.0, residual: None };
        let (stage, count, pending, due, is_current) = (None, 0, 0, 0, false);
        let mut runner = Self {
            problem,
            levels,
            units,
            is_observed,
            legs,
            stage,
            count,
            pending,
            due,
            gained: 0,
            records: (f64::INFINITY, f64::INFINITY),
            verdict,
            is_current,
        };
        runner.begin(start, watch)?;
        Ok(runner)
    }

    fn leg(&self) -> Leg {
        self.legs[self.legs.len() - 1]
    }

    fn stage(&mut self) -> &mut (dyn Stage<T> + 'p) {
        self.stage.as_deref_mut().expect("a stage has begun")
    }

    fn begin(&mut self, start: Option<&[T]>, watch: &Watch) -> Result<()> {
        // The last stage's memory goes first.
        self.stage = None;
        self.stage = Some(self.leg().begin(self.problem, self.levels, start)?);
        (self.count, self.gained, self.records) = (0, 0, (f64::INFINITY, f64::INFINITY));
        self.check(Occasion::Glance, watch)?;
        self.due = self.stage().wait(f64::INFINITY);
        Ok(())
    }

    fn catch_up(&mut self) -> Result<()> {
        match std::mem::take(&mut self.pending) {
            0 => Ok(()),
            iterations => self.stage().advance(iterations),
        }
    }

    fn check(&mut self, occasion: Occasion, watch: &Watch) -> Result<()> {
        self.catch_up()?;
        let verdict = self.stage().check(occasion, watch)?;

        self.verdict = Verdict { lower: verdict.lower.max(self.verdict.lower), ..verdict };
        self.is_current = true;
        let Verdict { objective, lower, residual } = self.verdict;
        let error = residual.unwrap_or((objective - lower) / objective);
        if objective < (1.0 - 1e-3 * watch.control.tol) * self.records.0
            || error < 0.9 * self.records.1
        {
            (self.gained, self.records) =
                (self.count, (objective.min(self.records.0), error.min(self.records.1)));
        }
        Ok(())
    }

    /// The gap that meets the tolerance, in the restoration's units.
    fn target(&self, watch: &Watch) -> f64 {
        self.certificate().target(watch.control.tol) / self.units.map_or(1.0, |units| units.factor)
    }

    /// Whether the stage has had its turn, or rounding in single precision blocks the way.
    fn is_spent(&self, watch: &Watch) -> bool {
        let Self { problem, levels, .. } = *self;
        let size = if self.leg().kind == Kind::Sweeps {
            levels.spread
        } else {
            levels.peak() / problem.gain().abs()
        };
        let jitter = 0.25 * f64::from(f32::EPSILON) * size / problem.finest_step();
        let is_blocked =
            problem.weight * jitter * problem.coefficients() as f64 > self.target(watch);
        // Well before the driver would call it a stall.
        let is_stuck = self.count - self.gained > Pace::FirstOrder.patience(self.gained) / 4;
        self.legs.len() > 1
            && !watch.control.runs_to_limit()
            && (self.count >= self.leg().iterations
                || is_stuck
                || (self.leg().is_single && is_blocked))
    }
}

impl<T: Real> Solver<T> for Runner<'_, T> {
    fn name(&self) -> &'static str {
        self.leg().method().name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        if self.is_current && self.is_spent(watch) {
            let start = self.point();
            // A method that ran long would run as long again in double precision.
            let spent = self.leg();
            self.legs.pop();
            if self.count >= spent.iterations
                && self.leg().kind == spent.kind
                && self.legs.len() > 1
            {
                self.legs.pop();
            }
            self.begin(Some(&start), watch)?;
        }
        (self.count, self.pending, self.is_current) = (self.count + 1, self.pending + 1, false);
        if self.count >= self.due {
            let (target, lower) = (self.target(watch), self.verdict.lower);
            self.check(Occasion::Due { target, lower }, watch)?;
            let Verdict { objective, lower, residual } = self.verdict;
            let excess = match residual {
                Some(residual) => residual / watch.control.tol,
                None => (objective - lower) / self.target(watch),
            };
            self.due = self.count + self.stage().wait(excess).max(1);
        } else if self.is_observed {
            self.check(Occasion::Glance, watch)?;
        } else if self.pending >= self.stage().batch() {
            self.catch_up()?;
        }
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        let Units { factor, constant } = self.units.unwrap_or(Units { factor: 1.0, constant: 0.0 });
        let Verdict { objective, lower, residual } = self.verdict;
        let resolution = self.levels.resolution(self.problem);
        let (total, is_exact) = (factor * objective + constant, objective <= resolution);
        match residual {
            Some(residual) => {
                Certificate::from_residual(total, if is_exact { 0.0 } else { residual })
            }
            None => {
                let floor = if is_exact { factor * resolution } else { 0.0 };
                let gap = (objective - lower).max(0.0) + 8.0 * f64::EPSILON * objective.abs();
                Certificate::from_gap(total, factor * gap, floor)
            }
        }
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        let is_hurried = matches!(status, Status::TimeLimit | Status::Stopped);
        self.check(if is_hurried { Occasion::Glance } else { Occasion::Last }, watch)?;
        Ok(status)
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    fn point(&self) -> Vec<T> {
        self.stage.as_ref().map_or_else(Vec::new, |stage| stage.point())
    }

    fn final_point(&mut self) -> Vec<T> {
        self.stage().final_point()
    }

    fn dual(&self) -> Vec<Vec<T>> {
        let (Some(Units { factor, .. }), Some(stage)) = (self.units, &self.stage) else {
            return Vec::new();
        };
        let in_units = |mut dual: Vec<f64>| {
            array::scale(&mut dual, factor);
            array::converted(&dual)
        };
        stage.duals().unwrap_or_default().into_iter().map(in_units).collect()
    }
}
