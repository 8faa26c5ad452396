use std::sync::Arc;

use fenchel_core::{Operator, Result};
use fenchel_kernels::{Real, Scratch, array, memory};
use fenchel_systems::{Block, Route, Rows, System, Usage};

use super::noise;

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
    shortcut: Option<Shortcut<T>>,
}

/// Where the factor of AᵀA + shift·I proves accurate, a prox needs no product with A at all.
struct Shortcut<T> {
    /// Az and z for a random z, which is then the minimizer.
    trial: [Vec<T>; 2],
    /// Aᵀ·target
    pull: Vec<T>,
    /// None for the rows, and v.
    targets: [Vec<T>; 2],
    is_accurate: bool,
}

impl<T: Real> Shortcut<T> {
    fn new(a: &dyn Operator<T>, target: &[T]) -> Result<Self> {
        let z = noise(a.shape().1, 1);
        let (mut image, mut pull) = (memory::zeros(target.len()), memory::zeros(z.len()));
        a.apply(&z, &mut image)?;
        a.apply_adjoint(target, &mut pull)?;
        Ok(Self { targets: [Vec::new(), z.clone()], trial: [image, z], pull, is_accurate: false })
    }

    /// The entries of z have variance one, so its error is about the Frobenius norm of the solve's.
    fn test(&mut self, system: &mut System<T>) -> Result<bool> {
        system.set_reduction(1.0);
        system.solve(None, &self.trial, &mut self.targets[1], &|| false)?;
        Ok(array::distance(&self.targets[1], &self.trial[1]) <= 0.25 * ACCURACY)
    }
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
        self.factored(shift, |State { system, targets, shortcut, .. }| {
            if let (None, Some(Shortcut { pull, targets, is_accurate: true, .. })) =
                (linear, shortcut)
            {
                system.set_reduction(1.0);
                targets[1].copy_from_slice(v);
                return system.solve(Some(pull), targets, v, &|| false);
            }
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
        let targets = [self.target.clone(), memory::zeros(self.dimension)];
        State { system, shift: None, targets, shortcut: None }
    }

    fn factor(&self, State { system, shortcut, .. }: &mut State<T>, shift: f64) -> Result<()> {
        system.factor(&[1.0, shift], &|| false)?;
        // Woodbury's identity would pass the test whatever its accuracy.
        let is_normal = matches!(system.route(), Route::Dense | Route::Sparse);
        let is_open = is_normal && shift > 0.0 && T::EPSILON < ACCURACY && !system.is_singular();
        if let (true, None, Block::SharedRows(a, _)) = (is_open, &shortcut, &self.block) {
            *shortcut = Some(Shortcut::new(&**a, &self.target)?);
        }
        if let Some(shortcut) = shortcut {
            shortcut.is_accurate = is_open && shortcut.test(system)?;
        }
        Ok(())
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
                    self.factor(state, shift)?;
                }
                state.shift = Some(shift);
                action(state)
            },
        )
    }
}
