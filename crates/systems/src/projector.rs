use std::sync::Arc;

use fenchel_core::{Operator, Result};
use fenchel_kernels::{Real, Scratch, Stop, Values, array, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::block::Part;
use crate::{Route, System, Usage};

const USAGE: Usage = Usage { factorizations: 1, solves: 1000 };
const MOST_ROUNDS: usize = 8;
/// Conjugate gradients reach this in each round, and start the next from a true residual.
const ROUND_REDUCTION: f64 = 1e-9;

/// Projects onto Ax = b, by x ← x − Aᵀ(AAᵀ)⁺(Ax − b). Rows may be redundant and of any sizes.
///
/// If no point satisfies the equations, the result does not either: check its residual.
#[derive(Clone)]
pub struct Projector<'a, T: Real> {
    operator: Arc<dyn Operator<T> + 'a>,
    /// Calls that overlap each factor for themselves, so none waits for another.
    states: Scratch<Option<State<'a, T>>>,
}

struct State<'a, T: Real> {
    system: System<'a, T>,
    /// The share of a step that was measured to be error.
    error: f64,
    residual: Vec<T>,
    multipliers: Vec<T>,
    step: Vec<T>,
}

impl<'a, T: Real> Projector<'a, T> {
    /// Does no work yet.
    pub fn new(operator: Arc<dyn Operator<T> + 'a>) -> Self {
        Self { operator, states: Scratch::new() }
    }

    /// Factors now, with a way to stop, rather than in the first projection.
    pub fn prepare(&self, stop: Stop) -> Result<Route> {
        self.with_state(stop, |state| Ok(state.system.route()))
    }

    /// x ← the nearest point with Ax = `target`
    pub fn project(&self, target: &Values, x: &mut [T]) -> Result<()> {
        self.with_state(&|| false, |state| {
            let mut last = f64::INFINITY;
            for _ in 0..MOST_ROUNDS {
                let moved = state.round(&*self.operator, target, x, &|| false)?;
                if state.error * moved <= 16.0 * T::EPSILON * array::norm(x) || moved > 0.5 * last {
                    break;
                }
                last = moved;
            }
            Ok(())
        })
    }

    fn with_state<R>(
        &self,
        stop: Stop,
        action: impl FnOnce(&mut State<T>) -> Result<R>,
    ) -> Result<R> {
        self.states.with(
            || None,
            |state| match state {
                Some(state) => action(state),
                None => action(state.insert(State::new(&self.operator, stop)?)),
            },
        )
    }
}

impl<'a, T: Real> State<'a, T> {
    fn new(operator: &Arc<dyn Operator<T> + 'a>, stop: Stop) -> Result<Self> {
        let (rows, columns) = operator.shape();
        let mut system =
            System::plan(rows, vec![Part::adjoint(Arc::clone(operator))?], USAGE, None);
        system.factor(&[1.0], stop)?;
        system.set_reduction(ROUND_REDUCTION.max(8.0 * T::EPSILON));
        let [residual, multipliers, step] = [rows, rows, columns].map(memory::zeros);
        let mut state = Self { system, error: 0.0, residual, multipliers, step };

        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        let mut x: Vec<T> =
            (0..columns).map(|_| T::from_f64(rng.random_range(-1.0..1.0))).collect();
        let first = state.round(&**operator, &Values::Uniform(0.0), &mut x, stop)?;
        let second = state.round(&**operator, &Values::Uniform(0.0), &mut x, stop)?;
        state.error = (second / first).max(T::EPSILON);
        Ok(state)
    }

    /// Projects once, and returns the distance moved.
    fn round(
        &mut self,
        operator: &dyn Operator<T>,
        target: &Values,
        x: &mut [T],
        stop: Stop,
    ) -> Result<f64> {
        operator.apply(x, &mut self.residual)?;
        for (i, residual) in self.residual.iter_mut().enumerate() {
            *residual = T::from_f64(residual.to_f64() - target.at(i));
        }
        self.multipliers.fill(T::default());
        self.system.solve(Some(&self.residual), &[], &mut self.multipliers, stop)?;
        operator.apply_adjoint(&self.multipliers, &mut self.step)?;
        array::add(x, -1.0, &self.step);
        Ok(array::norm(&self.step))
    }
}
