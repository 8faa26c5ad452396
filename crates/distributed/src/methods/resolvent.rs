//! argminₓ f(x) + ‖Cx − t‖²/(2·step), for any sum of terms f that one agent holds.

use fenchel_core::{Control, Error, Problem, Result, Status, Step, Term, Watch};
use fenchel_functions::{Calculus, SquaredL2};
use fenchel_kernels::{Values, array, threads};
use fenchel_operators::SharedOperator;
use fenchel_solvers::gradient::Descent;
use fenchel_solvers::iteration::{Candidate, Iteration};
use fenchel_solvers::parts::{Chain, Metric, Proximable, Structure, Subproblem};
use fenchel_solvers::{MethodOptions, Settings, minimize_with};

use super::explain;

/// The relative gap of a solve that stands in for a closed form.
const TIGHT: f64 = 1e-14;
const MOST_ITERATIONS: usize = 1000;
/// What a smooth solve leaves of its first gradient: for the textbook, and where the next iteration
/// may finish the job.
const REDUCTIONS: [f64; 2] = [1e-10, 1e-3];

enum Route<'p> {
    /// With the subgradient of f that the last prox revealed.
    Prox(Box<Proximable<'p, f64>>, Vec<f64>),
    Solve(Box<Subproblem<'p, f64>>),
    /// With the dual variables of the last solve.
    Nested(Vec<Vec<f64>>),
}

pub struct Resolvent<'p> {
    /// The solution, and the start of the next solve.
    pub x: Vec<f64>,
    f: &'p Structure<'p, f64>,
    coupling: Option<&'p SharedOperator<'p, f64>>,
    metric: Metric<f64>,
    is_textbook: bool,
    route: Route<'p>,
    has_solved: bool,
}

impl<'p> Resolvent<'p> {
    /// C is the `coupling` or else the identity, and the distance is in `metric`.
    pub fn new(
        f: &'p Structure<'p, f64>,
        coupling: Option<&'p SharedOperator<'p, f64>>,
        metric: &Metric<f64>,
        (start, is_textbook): (&[f64], bool),
    ) -> Result<Self> {
        let (mut sums, others) = Proximable::gather(&f.parts, f.dimension, 1);
        let sum =
            sums.pop().unwrap_or_else(|| Proximable::chain(Chain::new(f.dimension), f.dimension));
        let has_prox =
            sums.is_empty() && others.is_empty() && (metric.is_uniform() || sum.takes_metric());
        let route = match coupling {
            None if has_prox => {
                let mut sum = Box::new(sum);
                sum.metric = metric.clone();
                Route::Prox(sum, f.zeros())
            }
            _ if f.parts.iter().all(|part| part.is_quadratic()) => {
                let couplings = [(coupling.map(|operator| &**operator as _), metric)];
                Route::Solve(Subproblem::quadratic(&f.parts, &couplings, f.dimension)?.into())
            }
            _ => Route::Nested(Vec::new()),
        };
        let (x, metric) = (start.to_vec(), metric.clone());
        Ok(Self { x, f, coupling, metric, is_textbook, route, has_solved: false })
    }

    pub fn solve(&mut self, target: &[f64], step: f64, watch: &Watch) -> Result<()> {
        // A diverging method finds out at its next check.
        if !array::max_norm(target).is_finite() {
            self.x.fill(f64::NAN);
            return Ok(());
        }
        self.has_solved = true;
        match &mut self.route {
            Route::Prox(sum, subgradient) => {
                self.x.copy_from_slice(target);
                sum.prox(&mut self.x, step, watch)?;
                self.metric.subgradient(subgradient, target, &self.x, step);
            }
            Route::Solve(subproblem) => {
                subproblem.targets[0].copy_from_slice(target);
                subproblem.solve(&[step], watch)?;
                self.x.copy_from_slice(&subproblem.x);
            }
            Route::Nested(_) => self.route = Route::Nested(self.solve_nested(target, step, watch)?),
        }
        Ok(())
    }

    fn solve_nested(&mut self, target: &[f64], step: f64, watch: &Watch) -> Result<Vec<Vec<f64>>> {
        let weights: Values = match self.metric.factors() {
            Some(factors) => factors.iter().map(|f| 1.0 / (f * step)).collect::<Vec<_>>().into(),
            None => (1.0 / step).into(),
        };
        let mut terms: Vec<Term<f64>> = self.f.problem.terms()[..self.f.parts.len()].to_vec();
        let function = SquaredL2::weighted(target.to_vec(), weights)?.shared();
        terms.push(Term { function, operator: self.coupling.cloned() });
        let problem = Problem::with_dimension(terms, self.x.len())?;

        // A gap shows only half the digits of x, so a smooth sum goes by its gradient.
        let structure = Structure::new(&problem, None);
        if structure.parts.iter().all(|part| part.is_smooth() && !part.has_domain()) {
            let mut descent = Descent::lbfgs(&structure, &MethodOptions::default(), &self.x)
                .map_err(|refusal| explain(refusal, |why| Error::invalid("objective", why)))?;
            let goal = REDUCTIONS[usize::from(!self.is_textbook)] * descent.value_and_slope().1;
            for _ in 0..MOST_ITERATIONS {
                if descent.value_and_slope().1 <= goal || descent.step(watch)? != Step::Continue {
                    break;
                }
            }
            let mut candidate = Candidate::new(&structure, true);
            descent.offer(&mut candidate)?;
            self.x = candidate.x;
            return Ok(Vec::new());
        }
        let control = Control {
            tol: TIGHT,
            max_iter: Some(MOST_ITERATIONS),
            threads: Some(threads::available()),
            cancel: watch.control.cancel,
            ..Control::default()
        };
        let is_inside =
            problem.value(&self.x)?.is_finite() || self.f.parts.iter().all(|p| !p.is_smooth());
        let start = is_inside.then_some(&self.x[..]);
        let solution =
            minimize_with(&problem, &Settings { start, control, ..Settings::default() })?;
        if solution.status == Status::Infeasible {
            return Err(Error::invalid("objective", "no point meets one agent's constraints"));
        }
        self.x = solution.x;
        Ok(solution.dual)
    }

    /// Offers the dual variables of f's terms at the last solution.
    pub fn offer(&mut self, candidate: &mut Candidate<f64>) -> Result<()> {
        match &mut self.route {
            _ if !self.has_solved => Ok(()),
            Route::Prox(sum, subgradient) => sum.offer(&self.x, subgradient, candidate),
            Route::Solve(subproblem) => subproblem.offer(candidate),
            Route::Nested(duals) => self.f.parts.iter().zip(duals).try_for_each(|(&part, dual)| {
                let mut image = vec![0.0; part.length];
                part.apply(&self.x, &mut image)?;
                candidate.dual_at(part, &image).copy_from_slice(dual);
                Ok(())
            }),
        }
    }
}
