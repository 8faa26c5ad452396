//! The library's results, as Python objects.

use fenchel::linear;
use numpy::{IntoPyArray, PyArray1, ToPyArray};
use pyo3::prelude::*;

/// The features of an output's nonzero coefficients, those coefficients, and its intercept.
pub type Output<'py> = (Bound<'py, PyArray1<usize>>, Bound<'py, PyArray1<f64>>, f64);

/// One fitted linear model.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Fit(pub linear::Fit);

#[pymethods]
impl Fit {
    #[getter]
    fn outputs<'py>(&self, py: Python<'py>) -> Vec<Output<'py>> {
        self.0
            .outputs()
            .map(|own| (own.indices.to_pyarray(py), own.values.to_pyarray(py), own.intercept))
            .collect()
    }

    #[getter]
    fn objective(&self) -> f64 {
        self.0.objective
    }

    #[getter]
    fn gap(&self) -> Option<f64> {
        self.0.proven_gap()
    }

    #[getter]
    fn residual(&self) -> f64 {
        self.0.residual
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
