//! A problem that is set up once, and then changed and solved many times.

use fenchel_core::{Control, Error, Monitor, Observer, Result, Status, Watch, drive_observed};
use fenchel_kernels::threads;

use crate::array;
use crate::inquiry::{Inquiry, Verdict};
use crate::judge::{Errors, Tolerance};
use crate::kkt::Kkt;
use crate::phases::Side;
use crate::plan::{Plan, Stage};
use crate::program::{Point, Program};
use crate::run::{Points, Run};
use crate::{INFINITE_BOUND, Method, Options, Problem, Solution, Update, convexity, input, rays};

/// A run that stalls with residuals below this gives no reason to doubt that there is an optimum.
const ROUNDING: f64 = 1e-9;

/// Keeps a problem's analysis, its factor and its last optimum, from which the next solve starts.
pub struct Solver {
    options: Options,
    /// The caller's q, l and u.
    vectors: [Vec<f64>; 3],
    program: Program,
    /// `None` if there is no room for a factor, or no use.
    kkt: Option<Kkt>,
    points: Points,
    /// Whether the point is worth starting from, and the rows that were active there.
    is_warm: bool,
    sides: Option<Vec<Side>>,
}

impl Solver {
    /// Checks, copies and analyzes the problem.
    pub fn new(problem: &Problem) -> Result<Self> {
        Self::with_options(problem, Options::default(), &Control::default().start()?)
    }

    /// The same, under a `watch`. If its time runs out, the solver does without a factorization.
    pub fn with_options(problem: &Problem, options: Options, watch: &Watch) -> Result<Self> {
        let Problem { p, q, a, l, u, constant } = problem;
        if q.is_empty() {
            return Err(Error::invalid("q", "has no entries"));
        }
        if !constant.is_finite() {
            return Err(Error::invalid("constant", format!("must be finite, not {constant}")));
        }
        if let Some(tol) = options.tol_rel.filter(|tol| !(0.0..f64::INFINITY).contains(tol)) {
            let reason = format!("must be finite and at least 0, not {tol}");
            return Err(Error::invalid("tol_rel", reason));
        }
        input::check_costs(q, q.len())?;
        input::check_bounds(l, u, a.rows())?;
        let p = input::symmetric(p, q.len(), watch)?;
        let a = input::matrix("A", a, (a.rows(), q.len()), watch)?;
        convexity::check(&p, options.memory_limit, watch)?;
        let program = Program::new(p, a, *constant);
        let solver = Self::assemble(program, [q, l, u].map(|v| v.to_vec()), options, watch)?;
        let needs_factor = matches!(options.method, Method::Admm | Method::InteriorPoint);
        if needs_factor && solver.kkt.is_none() && !watch.is_out_of_time() {
            let reason = "needs a factorization that is beyond the memory limit; use auto";
            return Err(Error::invalid("method", reason));
        }
        Ok(solver)
    }

    pub(crate) fn assemble(
        mut program: Program,
        vectors: [Vec<f64>; 3],
        options: Options,
        watch: &Watch,
    ) -> Result<Self> {
        program.set_vectors(&vectors);
        let kkt = analyze(&program, None, &options, watch)?;
        let points = Points::new(Point::origin(&program));
        Ok(Self { options, vectors, program, kkt, points, is_warm: false, sides: None })
    }

    /// Replaces some of the data. After an error the solver still holds all that it held before.
    pub fn update(&mut self, update: &Update) -> Result<()> {
        self.update_with(update, &Control::default().start()?)
    }

    /// The same, under a `watch`.
    pub fn update_with(&mut self, update: &Update, watch: &Watch) -> Result<()> {
        let (n, m) = (self.program.variables(), self.program.rows());
        let given = [update.q, update.l, update.u];
        let [q, l, u] = [0, 1, 2].map(|k| given[k].unwrap_or(&self.vectors[k]));
        input::check_costs(q, n)?;
        input::check_bounds(l, u, m)?;
        if update.p.is_some() || update.a.is_some() {
            self.replace_matrices(update, watch)?;
        }
        for (own, given) in self.vectors.iter_mut().zip(given) {
            given.inspect(|given| own.copy_from_slice(given));
        }
        self.program.set_vectors(&self.vectors);
        Ok(())
    }

    fn replace_matrices(&mut self, update: &Update, watch: &Watch) -> Result<()> {
        let (old, n) = (&self.program, self.program.variables());
        let a =
            update.a.as_ref().map(|a| input::matrix("A", a, (old.rows(), n), watch)).transpose()?;
        let p = update.p.as_ref().map(|p| input::symmetric(p, n, watch)).transpose()?;
        p.iter().try_for_each(|p| convexity::check(p, self.options.memory_limit, watch))?;
        let (p, a) = (p.unwrap_or_else(|| old.given_p()), a.unwrap_or_else(|| old.given_a()));
        let new = Program::new(p, a, old.constant);
        self.kkt = analyze(&new, self.kkt.as_ref(), &self.options, watch)?;

        let Point { x, y, .. } = &self.points.now;
        let (mut point, y) = (Point::origin(&new), old.multipliers(y));
        array::assign(
            &mut point.x,
            [x, &old.column_scales, &new.column_scales],
            |[x, old, new]| x * old / new,
        );
        point.y = new.origins.iter().zip(&new.row_scales).map(|(&i, scale)| y[i] / scale).collect();
        point.multiply(&new);
        if let Some(sides) = &mut self.sides {
            let mut original = sides.clone();
            old.origins.iter().zip(&*sides).for_each(|(&i, &side)| original[i] = side);
            *sides = new.origins.iter().map(|&i| original[i]).collect();
        }
        (self.program, self.points) = (new, Points::new(point));
        Ok(())
    }

    /// About the entries that an iteration reads, which tells whether threads are worth waking.
    pub fn work(&self) -> usize {
        self.program.entries() + self.kkt.as_ref().map_or(0, |kkt| kkt.costs(&self.program).0 / 2)
    }

    /// Solves to a tolerance of 1e-6.
    pub fn solve(&mut self) -> Result<Solution> {
        self.solve_with(&Control::default().start()?)
    }

    /// Solves with the tolerance and the limits of a `watch`.
    pub fn solve_with(&mut self, watch: &Watch) -> Result<Solution> {
        self.solve_observed(watch, None, None)
    }

    /// [`Self::solve_with`], with onlookers.
    pub fn solve_observed(
        &mut self,
        watch: &Watch,
        observer: Option<Observer<f64>>,
        monitor: Option<Monitor>,
    ) -> Result<Solution> {
        let tolerance = Tolerance::new(watch.control.tol, self.options.tol_rel);
        let mut watch = *watch;
        watch.control.tol = tolerance.level;
        threads::install(watch.control.threads, self.work(), || {
            let (solution, ray) = self.run(tolerance, &watch, (observer, monitor))?;
            if solution.success() {
                self.check_far_bounds()?;
            }
            if self.is_in_doubt(&solution, tolerance) {
                self.inquire(solution, ray, tolerance, &watch)
            } else {
                Ok(solution)
            }
        })
    }

    /// Whether the run leaves it open that there is an optimum at all.
    fn is_in_doubt(&mut self, solution: &Solution, tolerance: Tolerance) -> bool {
        let is_local = [Stage::Newton, Stage::Interior { is_warm: false }]
            .map(Stage::name)
            .contains(&solution.method);
        let mut may_descend =
            || rays::may_descend(&self.program, &self.points.now, self.kkt.as_mut(), is_local);
        match solution.status {
            Status::Converged => self.options.tol_rel.is_none() && may_descend(),
            Status::Stalled => {
                let is_explained = solution.gap.is_some() && solution.is_beyond_precision;
                let dual = if is_explained { 0.0 } else { solution.residual };
                dual.max(solution.infeasibility) > tolerance.level.max(ROUNDING) || may_descend()
            }
            status => status == Status::Unbounded,
        }
    }

    /// Also returns a ray of descent, if one was found. That does not yet prove anything.
    pub(crate) fn run(
        &mut self,
        tolerance: Tolerance,
        watch: &Watch,
        (observer, monitor): (Option<Observer<f64>>, Option<Monitor>),
    ) -> Result<(Solution, Option<Vec<f64>>)> {
        let Self { program, kkt, points, .. } = self;
        let is_warm = std::mem::take(&mut self.is_warm);
        if !is_warm {
            points.now.parts_mut().into_iter().for_each(|part| part.fill(0.0));
        }
        let plan = Plan::new(self.options.method, program, kkt.as_ref(), is_warm);
        let mut run = Run::new((program, kkt.as_mut(), points), tolerance, plan, self.sides.take());
        let ended = drive_observed(&mut run, watch, observer, monitor)?;
        let Run { errors, ray, .. } = run;
        self.is_warm = ray.is_none() && ended.status != Status::Stalled;
        self.sides = self.is_warm.then(|| Side::guess(program, &points.now).collect());
        let has_gap = errors.relative[1] <= tolerance.level && errors.gap.is_finite();
        let solution = Solution {
            x: ended.x,
            dual: program.multipliers(&points.now.y),
            objective: errors.objective,
            gap: has_gap.then_some(errors.gap),
            residual: ended.residual,
            infeasibility: ended.infeasibility,
            status: ended.status,
            certificate: None,
            iterations: ended.iterations,
            method: ended.method,
            is_beyond_precision: errors.rounding > 0.5 * tolerance.level,
            trace: ended.trace,
        };
        Ok(match ray {
            Some(y) if ended.status == Status::Infeasible => (self.infeasible(solution, &y), None),
            ray => (solution, ray),
        })
    }

    /// A finite bound that was taken for infinite must not turn out to matter.
    fn check_far_bounds(&self) -> Result<()> {
        let ([_, l, u], Program { origins, row_scales, .. }) = (&self.vectors, &self.program);
        for ((ax, scale), &i) in self.points.now.ax.iter().zip(row_scales).zip(origins) {
            let (name, bound) = if *ax > 0.0 { ("u", u[i]) } else { ("l", l[i]) };
            if bound.abs() >= INFINITE_BOUND && ax.abs() > bound.abs() * scale {
                let reason =
                    "counts as no bound, yet the optimum would cross it; rescale the problem";
                return Err(Error::invalid(name, format!("entry {i}, {bound:e}, {reason}")));
            }
        }
        Ok(())
    }

    fn inquire(
        &mut self,
        mut solution: Solution,
        ray: Option<Vec<f64>>,
        tolerance: Tolerance,
        watch: &Watch,
    ) -> Result<Solution> {
        let (program, iterations) = (&self.program, solution.iterations);
        let mut inquiry =
            Inquiry { program, options: self.options, tolerance, watch: *watch, iterations };
        let verdict =
            if solution.success() { inquiry.refute()? } else { Some(inquiry.settle(ray)?) };
        solution.iterations = inquiry.iterations;
        let Some(verdict) = verdict else { return Ok(solution) };
        solution.gap.take_if(|_| solution.status == Status::Converged);
        self.is_warm &= matches!(verdict, Verdict::Open(_));
        self.sides.take_if(|_| !self.is_warm);
        Ok(match verdict {
            Verdict::Open(status @ (Status::MaxIter | Status::TimeLimit)) => {
                Solution { status, ..solution }
            }
            Verdict::Open(_) => Solution { status: Status::Stalled, ..solution },
            Verdict::Infeasible(y) => self.infeasible(solution, &y),
            Verdict::Unbounded(point, ray) => {
                let errors = Errors::at(&point, program, &tolerance);
                Solution {
                    x: program.variables_of(&point.x),
                    dual: point.y,
                    objective: errors.objective,
                    gap: None,
                    residual: errors.certificate().residual,
                    infeasibility: errors.relative[0],
                    status: Status::Unbounded,
                    certificate: Some(normalized(program.variables_of(&ray))),
                    ..solution
                }
            }
        })
    }

    fn infeasible(&self, solution: Solution, y: &[f64]) -> Solution {
        let dual = normalized(self.program.multipliers(y));
        let (status, certificate) = (Status::Infeasible, Some(dual.clone()));
        Solution { dual, gap: None, status, certificate, ..solution }
    }
}

fn normalized(mut ray: Vec<f64>) -> Vec<f64> {
    let size = array::max_norm(&ray);
    ray.iter_mut().for_each(|entry| *entry /= size);
    ray
}

fn analyze(
    program: &Program,
    old: Option<&Kkt>,
    options: &Options,
    watch: &Watch,
) -> Result<Option<Kkt>> {
    if options.method == Method::PrimalDual {
        return Ok(None);
    }
    let kkt = Kkt::new(program, old, options.memory_limit, &|| watch.should_stop());
    watch.check().map(|()| kkt)
}
