//! The tuple `fenchel._run.Request`, as the library's settings.

use fenchel::{Control, Result, Settings};
use numpy::PyReadonlyArrayDyn;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Onlookers;
use crate::call::{interruptible, time_limit, to_python};
use crate::terms::{Float, Load};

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

        let onlookers = Onlookers::new(self.observer.as_ref(), self.monitor.as_ref());
        load.calls_python |= onlookers.exist();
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
            onlookers.watch(cancel, |cancel, observer, monitor| {
                let control = Control { cancel: Some(cancel), ..control };
                solve(&Settings {
                    method,
                    options,
                    start,
                    control,
                    observer,
                    monitor,
                    keeper: None,
                    round_to_single,
                })
            })
        })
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
