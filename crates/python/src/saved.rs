//! Model files, for `fenchel.linear_model._saved`. All but the predictors crosses as JSON.

use std::path::PathBuf;

use fenchel::io::{self, LinearModel, Nonzeros, Predictor, Schema};
use fenchel::linear::{Particulars, SavedModel};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, ToPyArray};

use pyo3::prelude::*;

use crate::arrays::{AnyMatrix, optional};
use crate::call::to_python;
use crate::files::{refusal, unwritten};
use crate::objective::Objective;
use crate::results::{Fit, Output};

type Given<'py> = (PyReadonlyArray1<'py, usize>, PyReadonlyArray1<'py, f64>, f64);

/// A linear model as its file holds it.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Model(SavedModel);

#[pymethods]
impl Model {
    #[new]
    fn new(fields: &str, predictors: Vec<Given>) -> PyResult<Self> {
        let mut contents: LinearModel = serde_json::from_str(fields).map_err(refusal)?;
        for (indices, values, intercept) in predictors {
            let (indices, values) = (indices.as_array().to_vec(), values.as_array().to_vec());
            let coefficients = Nonzeros { indices, values };
            contents.predictors.push(Predictor { coefficients, intercept });
        }
        contents.try_into().map(Self).map_err(to_python)
    }

    /// The fields of a fit's file, with no names in them.
    #[staticmethod]
    fn describe(objective: Objective, fit: &Fit, standardize: bool) -> PyResult<String> {
        let features = Schema::Indexed { count: fit.0.coefficients.features, index_base: 1 };
        let known = Particulars { features: Some(features), standardize, ..Default::default() };
        fields(SavedModel::describe(&objective.view()?, &fit.0, known))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| SavedModel::load(path)).map(Self).map_err(refusal)
    }

    /// The columns of a table that the features come from.
    fn columns(&self) -> Vec<String> {
        self.0.contents().columns().unwrap_or_default()
    }

    /// The model for these levels of its categories, and notes on those that it never saw.
    fn with_levels(&self, found: Vec<Vec<String>>) -> PyResult<(Self, Vec<String>)> {
        let (contents, notes) = self.0.contents().with_levels(&found);
        Ok((Self(contents.try_into().map_err(to_python)?), notes))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(unwritten)
    }

    fn fields(&self) -> PyResult<String> {
        fields(self.0.contents().clone())
    }

    fn predictors<'py>(&self, py: Python<'py>) -> Vec<Output<'py>> {
        let output = |Predictor { coefficients: w, intercept }: &Predictor| {
            (w.indices.to_pyarray(py), w.values.to_pyarray(py), *intercept)
        };
        self.0.contents().predictors.iter().map(output).collect()
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        x: AnyMatrix,
        offsets: Option<PyReadonlyArray1<f64>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (x, offsets) = (x.view()?, optional(&offsets)?);
        Ok(py.detach(|| self.0.scores(&x, offsets)).map_err(to_python)?.into_pyarray(py))
    }
}

#[pyfunction]
pub fn find_columns(columns: Vec<String>, wanted: Vec<String>) -> PyResult<Vec<usize>> {
    io::find_columns(&columns, &wanted).map_err(refusal)
}

/// Whether each text stands for a missing value in a file.
#[pyfunction]
pub fn are_missing(texts: Vec<String>) -> Vec<bool> {
    texts.iter().map(|text| io::is_missing(text.trim().as_bytes())).collect()
}

fn fields(contents: LinearModel) -> PyResult<String> {
    serde_json::to_string(&LinearModel { predictors: Vec::new(), ..contents }).map_err(refusal)
}
