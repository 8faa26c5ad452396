//! The tuples of `fenchel.linear_model._request`, as the library's types.

use std::path::PathBuf;

use fenchel::linear::{self, Coefficients};
use fenchel::{Communicator, Control, Method};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{AnyMatrix, optional};
use crate::call::{Place, interruptible, time_limit};
use crate::cluster::Link;

#[derive(FromPyObject)]
pub struct Dataset<'py> {
    x: AnyMatrix<'py>,
    y: PyReadonlyArray1<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    offsets: Option<PyReadonlyArray1<'py, f64>>,
}

impl Dataset<'_> {
    pub fn view(&self) -> PyResult<linear::Dataset<'_>> {
        Ok(linear::Dataset {
            x: self.x.view()?,
            y: self.y.as_slice()?,
            weights: optional(&self.weights)?,
            offsets: optional(&self.offsets)?,
        })
    }
}

#[derive(FromPyObject)]
pub struct Options<'py> {
    fit_intercept: bool,
    standardize: bool,
    positive: bool,
    penalty_weights: Option<PyReadonlyArray1<'py, f64>>,
    start: Option<Vec<(PyReadonlyArray1<'py, f64>, f64)>>,
    solver: PyBackedStr,
    tol: f64,
    max_iter: Option<usize>,
    time_limit: Option<f64>,
    threads: Option<usize>,
    seed: u64,
    link: Option<Bound<'py, Link>>,
    checkpoint: Option<PathBuf>,
}

impl Options<'_> {
    pub fn pool(&self, calls_python: bool) -> Place {
        let threads = self.threads.or_else(|| self.link.as_ref()?.get().cores());
        match (threads, calls_python) {
            // One core among ranks has no room for a thread that only watches.
            (Some(1), _) if self.link.is_some() => Place::Caller,
            (_, true) => Place::Served(threads),
            (_, false) => Place::Pool(threads),
        }
    }

    /// Runs `work` with these options, without the GIL and until Ctrl-C.
    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        place: Place,
        work: impl FnOnce(&linear::Options) -> fenchel::Result<R> + Send,
    ) -> PyResult<R> {
        let start = self
            .start
            .iter()
            .flatten()
            .map(|(w, intercept)| Ok(Coefficients::from_dense(w.as_slice()?, *intercept)))
            .collect::<PyResult<Vec<_>>>()?;
        let options = linear::Options {
            fit_intercept: self.fit_intercept,
            standardize: self.standardize,
            positive: self.positive,
            penalty_weights: optional(&self.penalty_weights)?,
            start: self.start.is_some().then_some(&start),
            method: self
                .solver
                .parse()
                .ok()
                .filter(|method: &Method| Method::LINEAR_NAMES.contains(&method.name()))
                .ok_or_else(|| unknown("solver", &self.solver, Method::LINEAR_NAMES))?,
            control: Control {
                tol: self.tol,
                max_iter: self.max_iter,
                time_limit: time_limit(self.time_limit)?,
                threads: self.threads,
                seed: self.seed,
                ..Control::default()
            },
            comm: self.link.as_ref().map(|link| link.get() as _),
            checkpoint: self.checkpoint.as_deref(),
            ..linear::Options::default()
        };
        interruptible(py, place, |cancel| {
            let control = Control { cancel: Some(cancel), ..options.control };
            work(&linear::Options { control, ..options })
        })
    }
}

/// The choice called `name`, or an error that lists the names.
pub fn choose<T, const N: usize>(
    argument: &str,
    name: &str,
    choices: [(&str, T); N],
) -> PyResult<T> {
    let names = choices.each_ref().map(|choice| choice.0);
    let found = choices.into_iter().find(|choice| choice.0 == name);
    found.map(|choice| choice.1).ok_or_else(|| unknown(argument, name, &names))
}

fn unknown(argument: &str, name: &str, names: &[&str]) -> PyErr {
    PyValueError::new_err(format!("{argument}: must be one of {}, not {name:?}", names.join(", ")))
}
