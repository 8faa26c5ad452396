//! Which solver takes a model of the family.

use fenchel_core::{Bend, Control, Error, Result, Watch, drive};

use super::Family;
use super::blocks::BlockDescent;
use super::dual::DualAscent;
use super::multipliers::Multipliers;
use super::passes::InPasses;
use super::ridge::TruncatedNewton;
use crate::Method;
use crate::specialized::linear::{LinearModel, LinearSolver, Start, gram_solver, linear_solver};
use crate::specialized::penalty::{Norms, Regularizer, Shape};

/// The sweeps that dual ascent takes on an easy problem.
const FEWEST_DUAL_SWEEPS: usize = 20;

/// Newton's method is taken whenever it costs less than this, since it ends on the exact solution.
const TRIFLING_WORK: usize = 1 << 21;

type Chosen<'a> = Result<Box<dyn LinearSolver<'a> + 'a>>;

impl<'a> Family<'a> {
    /// Whether `method` does better on a sparse matrix of this `shape` in rows than in columns, if all its models
    /// have a loss that is not quadratic and only a ridge, as `is_ridge` says.
    pub fn prefers_rows(shape: (usize, usize), method: Method, is_ridge: bool) -> bool {
        match method {
            // On fewer rows or columns, Newton's equations may be worth solving directly.
            Method::Auto => is_ridge && shape.0.min(shape.1) >= 2000,
            _ => method != Method::Newton && !method.reads_columns(),
        }
    }

    /// The solver for this model, and for the `fits` − 1 other penalties that will follow it.
    pub fn solver(self, method: Method, start: Start, fits: usize, seed: u64) -> Chosen<'a> {
        method.check_linear()?;
        let ascends = match method {
            Method::Auto if self.peers.exist() => false,
            _ if self.peers.exist() => {
                return Err(Error::invalid(
                    "solver",
                    format!("must be auto across ranks, not {}", method.name()),
                ));
            }
            Method::Auto => {
                (FEWEST_DUAL_SWEEPS * self.dual_sweep_work()).max(TRIFLING_WORK)
                    < self.newton_work()
            }
            _ => method == Method::Cd,
        };
        if ascends && self.has_simple_dual() {
            return Ok(Box::new(DualAscent::new(self, start.x, method == Method::Auto, seed)?));
        }
        self.primal_solver(method, start, fits, seed)
    }

    /// The same, but never one that works on the dual.
    pub(super) fn primal_solver(
        self,
        method: Method,
        start: Start,
        fits: usize,
        seed: u64,
    ) -> Chosen<'a> {
        let Self { design, loss, spare_bytes, peers, .. } = self;
        if loss.bend() == Bend::Kinked {
            return Ok(Box::new(Multipliers::new(self, method, start.x, None)?));
        }
        if method.works_in_passes() {
            return Ok(Box::new(InPasses::new(self, method, start.x, seed)?));
        }
        let budget = (method == Method::Auto).then(|| self.secant_budget()).flatten();
        let is_plain =
            self.outputs() == 1 && self.has_gap() && !self.extent().is_csr && budget.is_none();
        if let Some(penalty) = self.penalty.entrywise().filter(|_| is_plain) {
            let model = LinearModel { design, loss, penalty, spare_bytes, peers };
            if !peers.exist() {
                return linear_solver(model, method, start, fits, seed);
            }
            if let Some(solver) = gram_solver(model, start, fits, seed) {
                return Ok(solver);
            }
        }
        Ok(match self.penalty.ridge().filter(|_| method != Method::Cd) {
            Some(_) => Box::new(TruncatedNewton::new(self, start.x, budget)?),
            None => Box::new(BlockDescent::new(self, start.x, fits, seed)?),
        })
    }

    /// The least factor on the penalty at which all penalized coefficients are zero, or infinity.
    /// `null` is a start without any, whose gradient is given only if its intercepts are the best.
    pub fn threshold(self, null: Start, watch: &Watch) -> Result<f64> {
        let layout = self.penalty.layout;
        let has_free = (0..layout.blocks()).any(|block| layout.weight(block) == 0.0);
        let mut pull = match null.gradient.filter(|_| !has_free) {
            Some(products) => self.by_position(products),
            None => self.whole_gradient(&self.slopes_without_penalized(null, watch)?),
        };
        for (position, row) in pull.chunks_mut(self.outputs()).enumerate() {
            row.iter_mut().for_each(|entry| *entry *= -f64::from(self.size(position) > 0.0));
        }
        self.penalty.threshold(&pull)
    }

    /// The dual variables of the best model that uses only the free features.
    fn slopes_without_penalized(self, null: Start, watch: &Watch) -> Result<Vec<f64>> {
        let only_free =
            |j: usize| if self.penalty.layout.weight_of(j) > 0.0 { f64::INFINITY } else { 0.0 };
        let (layout, positive) =
            (self.penalty.layout.with_weights(only_free), self.penalty.is_positive());
        let free = Regularizer::new(
            &layout,
            Shape::Norms(Norms { l1: 1.0, positive, ..Norms::default() }),
            self.outputs(),
        )?;
        let (model, mut watch) = (Family { penalty: &free, ..self }, *watch);
        watch.control =
            Control { tol: 1e-14, max_iter: None, callback: None, trace: false, ..watch.control };
        if self.loss.bend() == Bend::Kinked {
            let mut solver = Multipliers::new(model, Method::Auto, null.x, None)?;
            watch.control.tol = 1e-10;
            return drive(&mut solver, &watch).map(|_| solver.into_slopes());
        }
        let solution = drive(&mut *model.primal_solver(Method::Cd, null, 1, 0)?, &watch)?;
        Ok(model.point_at(&solution.x)?.slopes)
    }
}
