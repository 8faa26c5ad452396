//! The tuple `fenchel._run.Request`, as the library's settings.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use fenchel::{Control, Error, Progress, Result, Settings};
use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::{interruptible, time_limit, to_python};
use crate::relay::on_caller;
use crate::terms::{Callable, Float, Load};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

#[derive(FromPyObject)]
pub struct Request<'py> {
    method: PyBackedStr,
    options: Bound<'py, PyDict>,
    start: Option<Bound<'py, PyAny>>,
    pub single: bool,
    round_to_single: bool,
    tol: f64,
    max_iter: Option<usize>,
    time_limit: Option<f64>,
    threads: Option<usize>,
    seed: u64,
    trace: bool,
    observer: Option<Bound<'py, PyAny>>,
    monitor: Option<Bound<'py, PyAny>>,
}

impl<'py> Request<'py> {
    pub fn py(&self) -> Python<'py> {
        self.options.py()
    }

    /// Runs `solve` with these settings, without the GIL and until Ctrl-C.
    pub fn run<T: Float, R: Send>(
        &self,
        mut load: Load,
        length: usize,
        solve: &(dyn Fn(&Settings<T>) -> Result<R> + Sync),
    ) -> PyResult<R> {
        let method = self.method.parse().map_err(to_python)?;
        let options = read_options(&self.options)?;
        let start =
            self.start.as_ref().map(|x0| x0.extract::<PyReadonlyArrayDyn<T>>()).transpose()?;
        let start = start.as_ref().map(|x0| x0.as_slice()).transpose()?;

        let callback = self.observer.as_ref().map(Callable::new);
        let observer = callback.map(|code| move |now: &Progress, x: &[T]| observe(&code, now, x));
        let bar = self.monitor.as_ref().map(Bar::new);
        load.calls_python |= observer.is_some() || bar.is_some();
        let place = load.place(length.max(start.map_or(0, <[T]>::len)), self.threads);

        let control = Control {
            tol: self.tol,
            max_iter: self.max_iter,
            time_limit: time_limit(self.time_limit)?,
            threads: place.threads(),
            seed: self.seed,
            trace: self.trace,
            ..Control::default()
        };
        let round_to_single = self.round_to_single;
        interruptible(self.py(), place, move |cancel| {
            let monitor = bar.as_ref().map(|bar| |now: &Progress| bar.show(now));
            let cancel = || cancel() || bar.as_ref().is_some_and(|bar| bar.failure.get().is_some());
            let result = solve(&Settings {
                method,
                options,
                start,
                control: Control { cancel: Some(&cancel), ..control },
                observer: observer.as_ref().map(|observer| observer as _),
                monitor: monitor.as_ref().map(|monitor| monitor as _),
                keeper: None,
                round_to_single,
            });
            bar.and_then(|bar| bar.failure.into_inner()).map_or(result, Err)
        })
    }
}

pub fn observe<T: Float>(code: &Callable, now: &Progress, x: &[T]) -> Result<ControlFlow<()>> {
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
    /// Ctrl-C may strike while it is drawn.
    failure: OnceLock<Error>,
}

impl Bar {
    fn new(draw: &Bound<'_, PyAny>) -> Self {
        Self { draw: Callable::new(draw), due: Mutex::default(), failure: OnceLock::new() }
    }

    fn show(&self, now: &Progress) {
        let mut due = self.due.lock().unwrap_or_else(PoisonError::into_inner);
        if now.elapsed >= *due {
            *due = now.elapsed + REDRAW_EVERY;
            let seconds = now.elapsed.as_secs_f64();
            let state = (now.iteration, now.objective, now.gap, now.residual, seconds);
            let draw = Arc::clone(&self.draw.0);
            if let Err(error) = on_caller(move |py| draw.call1(py, state).map(drop)) {
                self.failure.get_or_init(|| error);
            }
        }
    }
}

/// Reads the options one more at a time, so that an error can name the one at fault.
pub fn read_options<O: Default + DeserializeOwned>(given: &Bound<'_, PyDict>) -> PyResult<O> {
    let (mut known, mut options) = (serde_json::Map::new(), O::default());
    for (name, value) in given {
        known.insert(name.extract()?, json(&value)?);
        options = serde_json::from_value(Value::Object(known.clone()))
            .map_err(|error| PyValueError::new_err(format!("options: {name}: {error}")))?;
    }
    Ok(options)
}

fn json(value: &Bound<'_, PyAny>) -> PyResult<Value> {
    Ok(if value.is_none() {
        Value::Null
    } else if let Ok(flag) = value.cast::<PyBool>() {
        flag.is_true().into()
    } else if value.is_instance_of::<PyInt>() {
        value.extract::<i64>()?.into()
    } else if let Ok(number) = value.cast::<PyFloat>() {
        number.value().into()
    } else if let Ok(list) = value.cast::<PyList>() {
        list.iter().map(|entry| json(&entry)).collect::<PyResult<_>>()?
    } else {
        value.extract::<String>()?.into()
    })
}
