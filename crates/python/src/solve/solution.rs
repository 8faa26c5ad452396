//! The end of a run, as a Python object.

use fenchel::Progress;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::terms::Float;

/// Its arrays are flat. `trace` has a row for each entry, with the fields of `fenchel.Trace`.
#[pyclass(frozen, get_all, module = "fenchel._native")]
pub struct Solution {
    x: Py<PyAny>,
    objective: f64,
    gap: Option<f64>,
    residual: f64,
    infeasibility: f64,
    dual: Vec<Py<PyAny>>,
    status: &'static str,
    iterations: usize,
    method: &'static str,
    reason: String,
    message: String,
    trace: Py<PyArray2<f64>>,
}

impl Solution {
    pub fn new<T: Float>(py: Python<'_>, solution: fenchel::Solution<T>) -> Self {
        let array = |entries: Vec<T>| entries.into_pyarray(py).into_any().unbind();
        let (method, reason) = (solution.method, &solution.reason);
        let why = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
        Self {
            message: format!("{}. Method: {method}{why}.", solution.message()),
            x: array(solution.x),
            objective: solution.objective,
            gap: solution.gap,
            residual: solution.residual,
            infeasibility: solution.infeasibility,
            dual: solution.dual.into_iter().map(array).collect(),
            status: solution.status.as_str(),
            iterations: solution.iterations,
            method,
            reason: solution.reason,
            trace: trace_array(py, &solution.trace).unbind(),
        }
    }
}

pub fn trace_array<'py>(py: Python<'py>, trace: &[Progress]) -> Bound<'py, PyArray2<f64>> {
    Array2::from(trace.iter().map(row).collect::<Vec<_>>()).into_pyarray(py)
}

fn row(progress: &Progress) -> [f64; 6] {
    let Progress { iteration, objective, gap, residual, infeasibility, elapsed } = *progress;
    let gap = gap.unwrap_or(f64::NAN);
    [iteration as f64, objective, gap, residual, infeasibility, elapsed.as_secs_f64()]
}
