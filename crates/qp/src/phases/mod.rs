//! The methods. Each takes over the point that the one before has left.

mod admm;
mod interior;
mod newton;
mod primal_dual;

use fenchel_kernels::{Interrupted, Stop};

pub use admm::Admm;
pub use interior::Interior;
pub use newton::{Newton, Side};
pub use primal_dual::PrimalDual;

use crate::judge::Errors;
use crate::kkt::Kkt;
use crate::program::{Point, Program};

/// What a step works on.
pub struct Scene<'a> {
    pub program: &'a Program,
    /// The step leaves it with its products up to date, or untouched if it is interrupted.
    pub point: &'a mut Point,
    pub kkt: Option<&'a mut Kkt>,
    pub stop: Stop<'a>,
}

/// A method, at work on one problem.
pub trait Phase {
    /// Whether it should go on from a `point` with these `errors`, which must fall to `level`.
    fn goes_on(&mut self, program: &Program, point: &Point, errors: &Errors, level: f64) -> bool;

    fn step(&mut self, scene: Scene) -> Result<(), Interrupted>;
}

const PLANNED: &str = "a method that factors is only planned where there is a system";

/// Ends a first-order method once its rate shows that it will not finish within its budget.
struct Forecast {
    budget: Option<usize>,
    steps: usize,
    /// The least error so far, and at the last review.
    best: f64,
    reviewed: f64,
}

impl Forecast {
    fn new(budget: Option<usize>) -> Self {
        Self { budget, steps: 0, best: f64::INFINITY, reviewed: f64::INFINITY }
    }

    fn is_hopeful(&mut self, errors: &Errors, level: f64) -> bool {
        let Some(budget) = self.budget else {
            return true;
        };
        (self.steps, self.best) = (self.steps + 1, self.best.min(errors.worst()));
        let period = (budget / 8).max(10);
        if !self.steps.is_multiple_of(period) {
            return true;
        }
        let fall = (std::mem::replace(&mut self.reviewed, self.best) / self.best).ln();
        let needed = (self.best / level.max(f64::EPSILON)).ln() / fall * period as f64;
        self.steps < budget && needed < budget as f64
    }
}
