//! A splitting method with its steps balanced at ever longer intervals, and Anderson's acceleration
//! between them.

use fenchel_core::{Result, Step, Watch};
use fenchel_kernels::Real;

use super::Anderson;
use crate::MethodOptions;
use crate::iteration::{Candidate, Iteration};
use crate::parts::Structure;

/// A fixed-point iteration on a state.
pub trait Splitting<T: Real> {
    /// Applies the iteration once.
    fn sweep(&mut self, watch: &Watch) -> Result<()>;

    /// As [`Iteration::offer`], after a sweep or before the first.
    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()>;

    /// Adapts the steps to the last sweeps. Says whether they changed.
    fn rebalance(&mut self) -> Result<bool>;

    /// The length of the state.
    fn length(&self) -> usize;

    /// Writes the state, in coordinates where the Euclidean norm is the method's own.
    fn save(&mut self, state: &mut [T]);

    /// Takes on a state in those coordinates.
    fn load(&mut self, state: &[T]);
}

pub struct Tuned<'p, T> {
    method: Box<dyn Splitting<T> + 'p>,
    anderson: Option<Anderson<T>>,
    /// Anderson's method accelerates this many sweeps as one map, so that it costs less than they do.
    stride: usize,
    count: usize,
    /// The sweep before which steps are balanced next, and that before which Anderson's method acts.
    next_balance: usize,
    next_jump: usize,
}

/// Anderson's memory and stride, for sweeps of this `work` on a state of this `length`.
fn affordable(work: usize, length: usize) -> (usize, usize) {
    match work / length.max(1) {
        400.. => (15, 1),
        150.. => (10, 1),
        _ if length <= 2048 => (10, 1),
        _ => (4, 5),
    }
}

impl<'p, T: Real> Tuned<'p, T> {
    pub fn boxed(
        method: impl Splitting<T> + 'p,
        options: &MethodOptions,
        structure: &Structure<T>,
    ) -> Box<dyn Iteration<T> + 'p> {
        let (is_tuned, length) = (!options.is_textbook(), method.length());
        let (memory, stride) =
            options.memory.map_or(affordable(structure.work(), length), |memory| (memory, 1));
        // Extrapolation is drawn to saddles as well as to minima.
        let is_safe =
            structure.parts.iter().all(|part| part.properties.convex || !part.is_smooth());
        let accelerates =
            options.acceleration.unwrap_or((is_tuned && is_safe) || options.memory.is_some());
        Box::new(Self {
            anderson: accelerates.then(|| Anderson::new(memory, length)),
            method: Box::new(method),
            stride,
            count: 0,
            next_balance: if is_tuned { 3 } else { usize::MAX },
            next_jump: 1,
        })
    }
}

impl<T: Real> Iteration<T> for Tuned<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        if self.count == self.next_balance {
            self.next_balance = self.count + self.count / 3 + 3;
            if self.method.rebalance()? {
                self.anderson.iter_mut().for_each(Anderson::reset);
                self.next_jump = self.count + 1;
            }
        }
        if let Some(anderson) = self.anderson.as_mut().filter(|_| self.count == self.next_jump) {
            self.next_jump += self.stride;
            self.method.save(&mut anderson.state);
            if anderson.advance() {
                self.method.load(&anderson.state);
            }
        }
        self.method.sweep(watch)?;
        self.count += 1;
        Ok(Step::Continue)
    }

    fn hint(&self) -> Option<f64> {
        self.anderson.as_ref()?.size
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        self.method.offer(candidate)
    }
}
