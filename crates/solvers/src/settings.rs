use fenchel_core::{
    Control, Error, Monitor, Observer, Result, Solution, Solver, Watch, drive_observed,
};
use fenchel_kernels::Real;

use crate::{Keeper, Kept, Method, MethodOptions};

/// How to solve a problem. The default chooses a method and its steps, and starts from zero.
#[derive(Clone, Default)]
pub struct Settings<'a, T> {
    /// The method.
    pub method: Method,
    /// Its options.
    pub options: MethodOptions,
    /// The starting point.
    pub start: Option<&'a [T]>,
    /// The tolerance, limits, threads, seed, trace and cancellation.
    pub control: Control<'a>,
    /// Sees every iterate, each of which is then certified.
    pub observer: Option<Observer<'a, T>>,
    /// Sees the latest certificate after every iteration, as a progress bar would.
    pub monitor: Option<Monitor<'a>>,
    /// May take the point after any iteration, as a checkpoint does. It costs a run nothing else.
    pub keeper: Option<Keeper<'a, T>>,
    /// Round each point to `f32` before it is certified, for a caller who will store it so.
    pub round_to_single: bool,
}

impl<T: Real> Settings<'_, T> {
    /// Runs `solver` before its onlookers.
    pub(crate) fn drive(&self, solver: &mut dyn Solver<T>, watch: &Watch) -> Result<Solution<T>> {
        drive_observed(&mut Kept(solver, self.keeper), watch, self.observer, self.monitor)
    }

    /// Refuses a start that is not `dimension` finite numbers.
    pub(crate) fn check_start(&self, dimension: usize) -> Result<()> {
        let Some(start) = self.start else {
            return Ok(());
        };
        if start.len() != dimension {
            let reason = format!("has {} entries, but x has {dimension}", start.len());
            return Err(Error::invalid("x0", reason));
        }
        match start.iter().position(|entry| !entry.to_f64().is_finite()) {
            Some(i) => Err(Error::invalid("x0", format!("entry {i} is {:?}", start[i]))),
            None => Ok(()),
        }
    }

    /// Whether the result will be held in `f32`.
    pub(crate) fn stores_single(&self) -> bool {
        self.round_to_single || T::EPSILON > f64::EPSILON
    }

    /// Whether someone looks at the certificate of every iteration.
    pub(crate) fn is_observed(&self) -> bool {
        self.control.trace || self.control.callback.is_some() || self.observer.is_some()
    }
}
