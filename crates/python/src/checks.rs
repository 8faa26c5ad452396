//! The entry points of `fenchel.analysis` and `fenchel.conformance`.

use fenchel::analysis::Classification;
use fenchel::{Control, Result, analysis, functions, operators};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyAssertionError;
use pyo3::prelude::*;

use crate::call::{Place, interruptible, raised_as, to_python};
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

#[pyfunction]
pub fn incoherence(
    matrix: PyReadonlyArrayDyn<f64>,
    columns: usize,
    rank: Option<usize>,
    precision: f64,
) -> PyResult<f64> {
    let entries = matrix.as_slice()?;
    interruptible(matrix.py(), Place::of(entries.len(), false, None), |_| {
        analysis::incoherence(entries, columns, rank, precision)
    })
}

#[pyfunction]
pub fn incoherence_of_factors(
    left: PyReadonlyArrayDyn<f64>,
    right: PyReadonlyArrayDyn<f64>,
    width: usize,
    precision: f64,
) -> PyResult<f64> {
    let factors = [left.as_slice()?, right.as_slice()?];
    interruptible(left.py(), Place::of(factors[0].len() + factors[1].len(), false, None), |_| {
        analysis::incoherence_of_factors(factors, width, precision)
    })
}

/// The fields of `fenchel.analysis.Classification`.
type Verdict<'py> = (&'static str, f64, f64, Option<Bound<'py, PyArray1<f64>>>);

fn classify<'py>(
    py: Python<'py>,
    place: Place,
    control: Control,
    judge: &(dyn Fn(Control) -> Result<Classification> + Sync),
) -> PyResult<Verdict<'py>> {
    let Classification { kind, curvatures: [least, greatest], direction } =
        interruptible(py, place, |cancel| {
            judge(Control { threads: place.threads(), cancel: Some(cancel), ..control })
        })?;
    Ok((kind.as_str(), least, greatest, direction.map(|entries| entries.into_pyarray(py))))
}

#[pyfunction]
pub fn classify_hessian<'py>(
    py: Python<'py>,
    hessian: &Operator,
    seed: u64,
) -> PyResult<Verdict<'py>> {
    let (typed, control) = (hessian.typed::<f64>()?, Control { seed, ..Control::default() });
    classify(py, hessian.0.load.place(0, None), control, &|control| {
        analysis::classify_hessian(&*typed, control)
    })
}

#[pyfunction]
pub fn classify_stationary_point<'py>(
    function: &Function,
    x: PyReadonlyArrayDyn<'py, f64>,
    tol: f64,
    seed: u64,
) -> PyResult<Verdict<'py>> {
    let (typed, entries) = (function.typed::<f64>()?, x.as_slice()?);
    let place = function.0.load.place(entries.len(), None);
    classify(x.py(), place, Control { tol, seed, ..Control::default() }, &|control| {
        analysis::classify_stationary_point(&*typed, entries, control)
    })
}

type Measure<'a, R> = &'a (dyn Fn(&dyn fenchel::Operator<f64>) -> Result<R> + Sync);

fn measure<R: Send>(py: Python<'_>, operator: &Operator, measure: Measure<R>) -> PyResult<R> {
    let typed = operator.typed::<f64>()?;
    interruptible(py, operator.0.load.place(0, None), |_| measure(&*typed))
}
