use std::sync::Arc;

use fenchel_core::{Operator, Result};
use fenchel_kernels::{Real, Scratch, memory};
use fenchel_systems::{Block, Route, Rows, System, Usage};

const USAGE: Usage = Usage { factorizations: 4, solves: 400 };
/// A direct solve is refined unless its relative error is known to be below this.
const ACCURACY: f64 = 1e-12;

/// Minimizes a convex quadratic block + shift·‖x − v‖²/2 − cᵀx, and keeps the factors for the next
/// call with that shift.
pub(super) struct Minimizer<'a, T: Real> {
    dimension: usize,
    block: Block<'a, T>,
    /// What a block of rows is fitted to; empty for a Hessian.
    pub target: Vec<T>,
    /// About the norm of AᵀA for a block of rows, whose residual restores the digits that squaring
    /// lost. Zero for a Hessian, where refining would only add rounding.
    curvature: f64,
    states: Scratch<Option<State<'a, T>>>,
}

struct State<'a, T: Real> {
    system: System<'a, T>,
    shift: Option<f64>,
    targets: [Vec<T>; 2],
}

impl<'a, T: Real> Minimizer<'a, T> {
    /// For ½‖Ax − target‖².
    pub fn of_rows(a: &Arc<dyn Operator<T> + 'a>, target: Vec<T>, curvature: f64) -> Self {
        let block = Block::SharedRows(Arc::clone(a), Rows::Uniform);
        Self { dimension: a.shape().1, block, target, curvature, states: Scratch::new() }
    }

    /// For ½xᵀPx.
    pub fn of_hessian(p: &Arc<dyn Operator<T> + 'a>) -> Self {
        Self { block: Block::SharedHessian(Arc::clone(p)), ..Self::of_rows(p, Vec::new(), 0.0) }
    }

    /// Takes a route without conjugate gradients, if one is found within the work `budget`.
    pub fn plan_directly(&self, usage: Usage, budget: usize) -> Result<bool> {
        let system = System::direct(self.dimension, self.blocks(), usage, budget)?;
        self.states.with(
            || None,
            |state| {
                *state = system.map(|system| self.start(system));
                Ok(state.is_some())
            },
        )
    }

    /// Whether factors show that the minimizer is unique.
    pub fn is_regular(&self, shift: f64) -> Result<bool> {
        self.factored(shift, |State { system, .. }| {
            Ok(system.route() != Route::Iterative && !system.is_singular())
        })
    }

    /// v ← the minimizer, with the `linear` term c
    pub fn solve(&self, shift: f64, linear: Option<&[T]>, v: &mut [T]) -> Result<()> {
        self.factored(shift, |State { system, targets, .. }| {
            let is_rough = T::EPSILON * self.curvature > ACCURACY * shift;
            let is_iterative = system.route() == Route::Iterative;
            system.set_reduction(if is_rough || is_iterative { 0.0 } else { 1.0 });
            targets[1].copy_from_slice(v);
            system.solve(linear, targets, v, &|| false)
        })
    }

    /// The prox of the block − cᵀx.
    pub fn prox(&self, step: f64, linear: Option<&[T]>, v: &mut [T]) -> Result<()> {
        if step >= f64::MIN_POSITIVE { self.solve(1.0 / step, linear, v) } else { Ok(()) }
    }

    fn blocks(&self) -> Vec<Block<'a, T>> {
        vec![self.block.clone(), Block::Rows(None, Rows::Uniform)]
    }

    fn start(&self, system: System<'a, T>) -> State<'a, T> {
        State { system, shift: None, targets: [self.target.clone(), memory::zeros(self.dimension)] }
    }

    fn factored<R>(
        &self,
        shift: f64,
        action: impl FnOnce(&mut State<T>) -> Result<R>,
    ) -> Result<R> {
        self.states.with(
            || None,
            |state| {
                let state = match state {
                    Some(state) => state,
                    None => {
                        state.insert(self.start(System::new(self.dimension, self.blocks(), USAGE)?))
                    }
                };
                if state.shift.take() != Some(shift) {
                    state.system.factor(&[1.0, shift], &|| false)?;
                }
                state.shift = Some(shift);
                action(state)
            },
        )
    }
}
