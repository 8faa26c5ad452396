//! Linear models: minimize f(Xw + b) + g(w), with f a sum over samples and g a sum over columns.
//!
//! All three solvers take proximal Newton steps: they minimize g plus a quadratic model of f, and
//! search along the result. They differ in which columns and rows the model covers.
//!
//! Choices between methods weigh *work*, counted in dense entries read from memory, and never
//! the clock.

mod choice;
mod conjugate_gradient;
mod covariance;
mod data_model;
mod face_newton;
mod gap;
mod gram_model;
mod iterate;
mod line_search;
mod members;
mod quadratic_model;
mod sampled_newton;
mod screening;
mod subproblem;
mod twins;
mod woodbury;
mod working_set;

pub use choice::{Start, gram_solver, linear_solver, minimize_linear};
pub use covariance::Covariance;
pub use face_newton::factor_work;
use fenchel_core::{CoordinatePenalty, Error, Problem, Result, SampleLoss, Solver};
use fenchel_kernels::{Design, Matrix};
pub use gram_model::gram_bytes;
pub use iterate::Iterate;
pub use sampled_newton::{SampledNewton, sample_size};
pub use woodbury::{RowGram, Woodbury};
pub use working_set::WorkingSet;

use super::peers::Peers;
use super::penalty::Regularizer;

/// A matrix of this size keeps all threads busy with this many solves at once.
const LARGE_BYTES: usize = 128 << 20;
const LARGE_LANES: usize = 2;

pub(super) type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The parts of a [`Problem`] that is a linear model.
#[derive(Clone, Copy)]
pub struct LinearModel<'a> {
    /// X, with the intercept.
    pub design: &'a Design<'a>,
    /// f
    pub loss: &'a dyn SampleLoss,
    /// g
    pub penalty: &'a dyn CoordinatePenalty,
    /// The memory that caches may take.
    pub(crate) spare_bytes: usize,
    /// The agents with the other rows. Only the solvers that work on a Gram matrix take any.
    pub(crate) peers: Peers<'a>,
}

impl<'a> LinearModel<'a> {
    /// The loss's weights must be those that the design was measured under.
    pub fn new(
        design: &'a Design<'a>,
        loss: &'a dyn SampleLoss,
        penalty: &'a dyn CoordinatePenalty,
    ) -> Self {
        Self {
            design,
            loss,
            penalty,
            spare_bytes: spare_bytes(design.matrix(), false),
            peers: Peers::default(),
        }
    }

    /// Finds the parts by the capabilities of the problem's terms.
    pub fn recognize(problem: &'a Problem<f64>) -> Result<Self> {
        let terms = problem.terms();
        let fit = terms.iter().find_map(|term| {
            Some((term.function.as_sample_loss()?, term.operator.as_ref()?.as_design()?))
        });
        let penalty = terms
            .iter()
            .filter(|term| term.operator.is_none())
            .find_map(|term| term.function.as_coordinate_penalty());
        match (fit, penalty, terms.len()) {
            (Some((loss, design)), Some(penalty), 2)
                if penalty.penalized() == design.matrix().columns() && penalty.penalized() > 0 =>
            {
                Ok(Self::new(design, loss, penalty))
            }
            _ => Err(Error::invalid(
                "objective",
                "must be a smooth loss of a design matrix plus a separable penalty on its columns",
            )),
        }
    }

    /// Whether column `j`'s penalty can hold it at zero.
    pub(crate) fn has_kink(&self, j: usize) -> bool {
        self.penalty.piece_at(j, 0.0).is_none()
    }

    /// How many models may be solved at once on `matrix`, each [sharing memory](crate::Family::sharing_memory).
    pub fn lanes(matrix: &Matrix) -> usize {
        if matrix.bytes() >= LARGE_BYTES { LARGE_LANES } else { usize::MAX }
    }
}

/// A solver that can go on from where it stands, with all it has cached, under a new penalty.
pub trait LinearSolver<'a>: Solver<f64> {
    /// Replaces the penalty by one of the same layout, unless it cannot solve under that one. Says
    /// whether it did.
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool;
}

/// The memory that caches may take: with the sketch, well under half of a large matrix. That is
/// divided among the solves that share it.
pub(super) fn spare_bytes(matrix: &Matrix, is_shared: bool) -> usize {
    if matrix.bytes() < LARGE_BYTES {
        return LARGE_BYTES / 2;
    }
    let sketch = if matrix.sketch().is_some() { matrix.stored() } else { 0 };
    let spare = matrix.bytes() / 8 * 3 - sketch;
    if is_shared { (spare / (LARGE_LANES + 1)).max(16 << 20) } else { spare }
}
