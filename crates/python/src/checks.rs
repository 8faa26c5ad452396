//! The entry points of `fenchel.analysis` and `fenchel.conformance`.

use fenchel::{Result, analysis, functions, operators};
use numpy::PyReadonlyArrayDyn;
use pyo3::exceptions::PyAssertionError;
use pyo3::prelude::*;

use crate::call::{interruptible, raised_as, to_python};
use crate::terms::{Function, Operator};

#[pyfunction]
pub fn operator_norm(py: Python<'_>, operator: &Operator) -> PyResult<f64> {
    measure(py, operator, &|operator| fenchel::operator_norm(operator))
}

#[pyfunction]
pub fn amdahl(serial: f64, cores: f64) -> PyResult<f64> {
    analysis::amdahl(serial, cores).map_err(to_python)
}

#[pyfunction]
pub fn coordinate_damping(p: usize, tau: usize, omega: f64) -> PyResult<f64> {
    analysis::coordinate_damping(p, tau, omega).map_err(to_python)
}

#[pyfunction]
pub fn delay_step_limit(delay: f64) -> PyResult<f64> {
    analysis::delay_step_limit(delay).map_err(to_python)
}

#[pyfunction]
pub fn check_adjoint(py: Python<'_>, operator: &Operator, seed: u64) -> PyResult<f64> {
    measure(py, operator, &|operator| operators::conformance::check_adjoint(operator, seed))
}

#[pyfunction]
pub fn check_operator(py: Python<'_>, operator: &Operator, seed: u64) -> PyResult<()> {
    measure(py, operator, &|operator| {
        operators::conformance::check_operator(operator, seed)
            .map_err(raised_as::<PyAssertionError>)
    })
}

#[pyfunction]
pub fn check_gradient(function: &Function, x: PyReadonlyArrayDyn<f64>, seed: u64) -> PyResult<f64> {
    let (typed, entries) = (function.typed::<f64>()?, x.as_slice()?);
    interruptible(x.py(), function.0.load.place(entries.len(), None), |_| {
        functions::conformance::check_gradient(&*typed, entries, seed)
    })
}

#[pyfunction]
pub fn check_function(
    py: Python<'_>,
    function: &Function,
    length: usize,
    seed: u64,
    tolerance: f64,
) -> PyResult<()> {
    let typed = function.typed::<f64>()?;
    interruptible(py, function.0.load.place(length, None), |_| {
        functions::conformance::check_function_within(&*typed, length, seed, tolerance)
            .map_err(raised_as::<PyAssertionError>)
    })
}

type Measure<'a, R> = &'a (dyn Fn(&dyn fenchel::Operator<f64>) -> Result<R> + Sync);

fn measure<R: Send>(py: Python<'_>, operator: &Operator, measure: Measure<R>) -> PyResult<R> {
    let typed = operator.typed::<f64>()?;
    interruptible(py, operator.0.load.place(0, None), |_| measure(&*typed))
}
