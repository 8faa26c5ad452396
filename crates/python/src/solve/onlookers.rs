//! Python's callback and progress bar, as the library's observer and monitor.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use fenchel::{Error, Monitor, Observer, Progress, Result};
use numpy::IntoPyArray;
use pyo3::prelude::*;

use crate::relay::on_caller;
use crate::terms::{Callable, Float};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

type Cancel<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Onlookers {
    callback: Option<Callable>,
    bar: Option<Bar>,
}

impl Onlookers {
    pub fn new(observer: Option<&Bound<'_, PyAny>>, monitor: Option<&Bound<'_, PyAny>>) -> Self {
        Self { callback: observer.map(Callable::new), bar: monitor.map(Bar::new) }
    }

    pub fn exist(&self) -> bool {
        self.callback.is_some() || self.bar.is_some()
    }

    /// Runs `work` before them. A failure of the bar cancels it, and is then the result.
    pub fn watch<T: Float, R>(
        &self,
        cancel: Cancel,
        work: impl FnOnce(Cancel, Option<Observer<T>>, Option<Monitor>) -> Result<R>,
    ) -> Result<R> {
        let failure = OnceLock::new();
        let observer =
            self.callback.as_ref().map(|code| move |now: &Progress, x: &[T]| observe(code, now, x));
        let monitor = self.bar.as_ref().map(|bar| |now: &Progress| bar.show(now, &failure));
        let result = work(
            &|| cancel() || failure.get().is_some(),
            observer.as_ref().map(|observer| observer as _),
            monitor.as_ref().map(|monitor| monitor as _),
        );
        failure.into_inner().map_or(result, Err)
    }
}

fn observe<T: Float>(code: &Callable, now: &Progress, x: &[T]) -> Result<ControlFlow<()>> {
    let Progress { iteration, objective, gap, residual, infeasibility, .. } = *now;
    let (code, x) = (Arc::clone(&code.0), x.to_vec());
    let stops = on_caller(move |py| {
        let state = (x.into_pyarray(py), iteration, objective, gap, residual, infeasibility);
        code.bind(py).call1(state)?.is_truthy()
    })?;
    Ok(if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
}

/// The progress bar, which is redrawn only now and then.
struct Bar {
    draw: Callable,
    due: Mutex<Duration>,
}

impl Bar {
    fn new(draw: &Bound<'_, PyAny>) -> Self {
        Self { draw: Callable::new(draw), due: Mutex::default() }
    }

    /// Ctrl-C may strike while it is drawn, which is a `failure`.
    fn show(&self, now: &Progress, failure: &OnceLock<Error>) {
        let mut due = self.due.lock().unwrap_or_else(PoisonError::into_inner);
        if now.elapsed >= *due {
            *due = now.elapsed + REDRAW_EVERY;
            let seconds = now.elapsed.as_secs_f64();
            let state = (now.iteration, now.objective, now.gap, now.residual, seconds);
            let draw = Arc::clone(&self.draw.0);
            if let Err(error) = on_caller(move |py| draw.call1(py, state).map(drop)) {
                failure.get_or_init(|| error);
            }
        }
    }
}
