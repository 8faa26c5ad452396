//! The entry points of `fenchel.linear_model`.

use fenchel::Error;
use fenchel::linear::{self, Coefficients, Estimator, Fold, Loss, Rule, Scoring, Validation};
use fenchel::threads::SERIAL_BELOW;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::AnyMatrix;
use crate::call::{Place, to_python};
use crate::request::{Dataset, Objective, Options, choose};
use crate::results::{CrossValidation, Fit};

type Rows<'py> = PyReadonlyArray1<'py, usize>;

#[pyfunction]
pub fn fit(py: Python<'_>, objective: Objective, data: Dataset, options: Options) -> PyResult<Fit> {
    let (objective, data) = (objective.parse()?, data.view()?);
    let place = if data.x.stored() < SERIAL_BELOW { Place::Caller } else { options.pool() };
    options.run(py, place, |options| objective.fit_with(&data, options)).map(Fit)
}

#[pyfunction]
pub fn path(
    py: Python<'_>,
    candidates: Vec<Objective>,
    data: Dataset,
    options: Options,
) -> PyResult<Vec<Fit>> {
    let (candidates, data) = (parse_all(&candidates)?, data.view()?);
    let fits =
        options.run(py, options.pool(), |options| linear::path(&candidates, &data, options))?;
    Ok(fits.into_iter().map(Fit).collect())
}

#[pyfunction]
pub fn alpha_grid<'py>(
    py: Python<'py>,
    l1_ratio: f64,
    count: usize,
    eps: f64,
    data: Dataset,
    options: Options,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let data = data.view()?;
    let alphas = options.run(py, options.pool(), |options| {
        linear::alpha_grid(Loss::Squared, l1_ratio, count, eps, &data, options)
    })?;
    Ok(alphas.into_pyarray(py))
}

/// `scoring` names an error, or is a function from a fold's number and a fit to its error.
#[pyfunction]
pub fn cross_validate(
    candidates: Vec<Objective>,
    data: Dataset,
    options: Options,
    folds: Vec<(Rows, Rows)>,
    scoring: &Bound<'_, PyAny>,
    rule: &Bound<'_, PyAny>,
) -> PyResult<CrossValidation> {
    let py = scoring.py();
    let (candidates, data) = (parse_all(&candidates)?, data.view()?);
    let folds = folds.iter().map(|(train, test)| Fold {
        train: train.as_array().to_vec(),
        test: test.as_array().to_vec(),
    });
    let folds: Vec<_> = folds.collect();

    let scorer = scoring.as_unbound();
    let custom = |fold: usize, fit: &linear::Fit| {
        Python::attach(|py| scorer.call1(py, (fold, Fit(fit.clone())))?.extract::<f64>(py))
            .map_err(|exception| Error::Callback(Box::new(exception)))
    };
    let errors =
        [("deviance", Scoring::Deviance), ("misclassification", Scoring::Misclassification)];
    let rules = [("best", Rule::Best), ("one-standard-error", Rule::OneStandardError)];
    let validation = Validation {
        folds: &folds,
        scoring: if scoring.is_callable() {
            Scoring::Custom(&custom)
        } else {
            choose("scoring", &scoring.str()?.to_cow()?, errors)?
        },
        rule: choose("rule", &rule.str()?.to_cow()?, rules)?,
    };
    let result = options.run(py, options.pool(), |options| {
        linear::cross_validate(&candidates, &data, &validation, options)
    })?;
    CrossValidation::new(py, result)
}

#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    x: AnyMatrix,
    coefficients: PyReadonlyArray1<f64>,
    intercept: f64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let x = x.view()?;
    let model = Coefficients::from_dense(coefficients.as_slice()?, intercept);
    Ok(py.detach(|| model.predict(&x)).map_err(to_python)?.into_pyarray(py))
}

/// A row for each score: the probabilities of the first class and of the second.
#[pyfunction]
pub fn probabilities<'py>(scores: PyReadonlyArray1<'py, f64>) -> Bound<'py, PyArray2<f64>> {
    let values = scores.as_array();
    let probability = |(row, class): (usize, usize)| {
        Loss::Logistic.mean(if class == 0 { -values[row] } else { values[row] })
    };
    Array2::from_shape_fn((values.len(), 2), probability).into_pyarray(scores.py())
}

fn parse_all(candidates: &[Objective]) -> PyResult<Vec<linear::Objective>> {
    candidates.iter().map(Objective::parse).collect()
}
