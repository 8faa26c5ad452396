//! The library's results, as Python objects.

use fenchel::linear;
use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;

/// One fitted linear model. `indices` and `values` are its nonzero coefficients.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Fit(pub linear::Fit);

#[pymethods]
impl Fit {
    #[getter]
    fn indices<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<usize>> {
        self.0.coefficients.indices.to_pyarray(py)
    }

    #[getter]
    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.coefficients.values.to_pyarray(py)
    }

    #[getter]
    fn intercept(&self) -> f64 {
        self.0.coefficients.intercept
    }

    #[getter]
    fn gap(&self) -> f64 {
        self.0.gap
    }

    #[getter]
    fn iterations(&self) -> usize {
        self.0.iterations
    }

    #[getter]
    fn status(&self) -> &str {
        self.0.status.as_str()
    }

    #[getter]
    fn method(&self) -> &str {
        self.0.method
    }

    #[getter]
    fn message(&self) -> &str {
        &self.0.message
    }
}

/// `errors` is indexed by candidate and then fold, `fold_fits` by fold and then candidate.
#[pyclass(frozen, get_all, module = "fenchel._native")]
pub struct CrossValidation {
    errors: Vec<Vec<f64>>,
    selected: usize,
    fit: Py<Fit>,
    fold_fits: Vec<Vec<Py<Fit>>>,
    predictions: Py<PyArray1<f64>>,
}

impl CrossValidation {
    pub fn new(py: Python<'_>, result: linear::CrossValidation) -> PyResult<Self> {
        let wrap = |fit| Py::new(py, Fit(fit));
        let folds = result.fold_fits.into_iter();
        Ok(Self {
            errors: result.errors,
            selected: result.selected,
            fit: wrap(result.fit)?,
            fold_fits: folds
                .map(|fits| fits.into_iter().map(wrap).collect())
                .collect::<PyResult<_>>()?,
            predictions: result.predictions.into_pyarray(py).unbind(),
        })
    }
}
