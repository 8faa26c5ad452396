//! A linear model typed as a sum of terms: a squared or logistic loss after a matrix, plus l1, l2
//! and sign terms on x. It goes to the solvers of the ready-made models.

use fenchel_core::{Certificate, Error, Result, SampleLoss, Solution, Solver, Status, Step, Watch};
use fenchel_functions::{ElasticNetPenalty, LogisticLoss, SquaredLoss, SumOfLosses};
use fenchel_kernels::{Columns, Design, Matrix, MatrixError, Real, array, memory};

use super::family::Family;
use super::linear::{LinearSolver, Start};
use super::linear_terms::{LinearData, LinearTerms};
use super::penalty::{Arrangement, Layout, Norms, Regularizer, Shape};
use crate::Settings;
use crate::iteration::Candidate;
use crate::parts::{Chain, Part, Structure};

pub struct Typed<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    fit: Part<'p, T>,
    matrix: Matrix<'p>,
    /// The loss with weights, its `shares`, that sum to one; and their sum before.
    loss: Box<dyn SampleLoss>,
    shares: Vec<f64>,
    total: f64,
    penalty: ElasticNetPenalty,
    weights: Option<Vec<f64>>,
}

impl<'p, T: Real> Typed<'p, T> {
    pub fn recognize(structure: &'p Structure<'p, T>) -> Option<Self> {
        let LinearTerms { data, mut penalty, weights } = LinearTerms::of(structure)?;
        let LinearData { matrix, is_squared, targets, weights: mut shares } = data?;
        let fit = structure.split(Part::is_composed).0[0];
        let total =
            Some(array::sum([&shares], |[weight]| weight)).filter(|total| total.is_normal())?;
        array::scale(&mut shares, 1.0 / total);
        (penalty.l1, penalty.l2) = (penalty.l1 / total, penalty.l2 / total);
        let loss: Box<dyn SampleLoss> = match is_squared {
            true => Box::new(SumOfLosses::new(SquaredLoss, targets, shares.clone()).ok()?),
            false => Box::new(SumOfLosses::new(LogisticLoss, targets, shares.clone()).ok()?),
        };
        Some(Self { structure, fit, matrix, loss, shares, total, penalty, weights })
    }

    /// Whether anything but the loss shapes the solution.
    pub fn is_penalized(&self) -> bool {
        self.penalty != ElasticNetPenalty::default()
    }

    /// `None` if the data turn out to be beyond these solvers.
    pub fn solve(self, settings: &Settings<T>, watch: &Watch) -> Result<Option<Solution<T>>> {
        let (structure, rows) = (self.structure, self.fit.length);
        let mut slopes = vec![0.0; rows];
        let at_zero = self.total * self.loss.slopes(0, &vec![0.0; rows], &mut slopes);
        // A form says nothing of added constants, and the linear solvers take the loss to have none.
        let excess = self.fit.function.value(&memory::zeros(rows))? - at_zero;
        if !(excess.abs() <= 64.0 * T::EPSILON * at_zero
            && (1e-200..1e200).contains(&(at_zero / self.total)))
        {
            return Ok(None);
        }
        let ElasticNetPenalty { l1, l2, positive } = self.penalty;
        let is_ridge = !self.loss.is_quadratic() && l1 == 0.0 && !positive;
        let (shape, stop) = ((rows, structure.dimension), || watch.is_cancelled());
        let matrix = match self.matrix.is_sparse()
            && Family::prefers_rows(shape, settings.method, is_ridge)
        {
            true => self.matrix.by_rows(&stop)?,
            false => self.matrix.by_columns(&stop)?,
        };
        let (design, gradient) = match Design::new(matrix, false, &self.shares, &slopes) {
            Ok((design, gradient)) if design.faint().is_empty() => (design, gradient),
            Ok(_) | Err(MatrixError::OutOfRange(_)) => return Ok(None),
            Err(error) => {
                return Err(Error::invalid(
                    "objective",
                    format!("{} {error}", structure.label(self.fit)),
                ));
            }
        };
        let layout =
            Layout::new(structure.dimension, Arrangement::Apart, self.weights.as_deref(), None)?;
        let penalty =
            Regularizer::new(&layout, Shape::Norms(Norms { l1, group: 0.0, l2, positive }), 1)?;
        let is_allowed = |(j, x): (usize, &T)| match x.to_f64() {
            x if design.norms()[j] == 0.0 || (positive && x < 0.0) => 0.0,
            x => x,
        };
        let warm = structure.start.filter(|start| array::max_norm(start) > 0.0);
        let x: Vec<f64> = warm.map_or_else(
            || vec![0.0; gradient.len()],
            |x| x.iter().enumerate().map(is_allowed).collect(),
        );
        let start = Start { x: &x, gradient: warm.is_none().then_some(&gradient) };
        let family = Family::new((&design, &self.matrix), &*self.loss, &penalty);
        let solver = family.solver(settings.method, start, 1, watch.control.seed)?;
        let mut solver = Rescaled { solver, total: self.total, rounds: settings.round_to_single };
        let mut solution = settings.drive(&mut solver, watch)?;
        self.complete(design.columns(), &mut solution, settings.stores_single(), watch)?;
        Ok(Some(solution))
    }

    /// Adds the dual variables, and charges the gap with any rounding of x.
    fn complete(
        &self,
        columns: Columns,
        solution: &mut Solution<T>,
        is_rounded: bool,
        watch: &Watch,
    ) -> Result<()> {
        let structure = self.structure;
        let mut candidate = Candidate::new(structure, false);
        // The columns are known to be finite and skip the zeros of x, which saves two passes.
        let (mut image, mut pulled) = (vec![0.0; self.fit.length], vec![0.0; structure.dimension]);
        columns.multiply_wide(&array::converted(&solution.x), 1, &mut image);
        let fit = Part { operator: None, ..self.fit };
        let slopes = candidate.offer_gradient(fit, &array::converted(&image))?;
        columns.correlate_wide(&array::converted(slopes), 1, &mut pulled);
        let mut rest: Vec<T> = array::converted(&pulled);
        array::scale(&mut rest, -1.0);
        if let Ok(mut penalties) =
            Chain::of(&structure.split(|part| !part.is_composed()).0, rest.len())
        {
            penalties.offer(&solution.x, &rest, &mut candidate)?;
        }
        solution.dual = candidate.duals;
        if let Some(gap) = solution.gap.as_mut().filter(|_| is_rounded) {
            let objective = structure.problem.value(&solution.x)?;
            // An exact fit is left with the squared rounding errors of x.
            let negligible = 1e-12 * self.fit.function.value(&memory::zeros(self.fit.length))?;
            let rise = (objective - solution.objective).max(0.0);
            let allowed = (watch.control.tol * objective).max(2.0 * *gap).max(negligible);
            (*gap, solution.objective) = (*gap + rise, objective);
            if solution.status == Status::Converged && *gap > allowed {
                solution.status = Status::Stalled;
            }
        }
        Ok(())
    }
}

/// A linear model's solver, in the caller's units and precision.
struct Rescaled<'a> {
    solver: Box<dyn LinearSolver<'a> + 'a>,
    total: f64,
    rounds: bool,
}

impl<T: Real> Solver<T> for Rescaled<'_> {
    fn name(&self) -> &'static str {
        self.solver.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        self.solver.step(watch)
    }

    fn certificate(&self) -> Certificate {
        let Certificate { objective, gap, floor, residual, .. } = self.solver.certificate();
        // Half the tolerance is kept for the rounding of x.
        let margin = if self.rounds || T::EPSILON > f64::EPSILON { 2.0 } else { 1.0 };
        let scaled = Certificate::from_gap(
            self.total * objective,
            margin * self.total * gap,
            margin * self.total * floor,
        );
        // Until a proof is tried, the residual alone shows the progress.
        Certificate { residual: scaled.residual.min(margin * residual), ..scaled }
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.solver.conclude(status, watch)
    }

    fn point(&self) -> Vec<T> {
        let x = self.solver.point();
        if self.rounds {
            array::converted(&array::converted::<f64, f32>(&x))
        } else {
            array::converted(&x)
        }
    }
}
