//! The entry points of `fenchel.linear_model`.

use fenchel::Error;
use fenchel::linear::{self, Estimator, Fold, Rule, Scoring, Validation};
use fenchel::threads::SERIAL_BELOW;
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::AnyMatrix;
use crate::call::{Place, to_python};
use crate::objective::{Loss, Objective, Penalty};
use crate::request::{Dataset, Options, choose};
use crate::results::{CrossValidation, Fit};

type Rows<'py> = PyReadonlyArray1<'py, usize>;

#[pyfunction]
pub fn fit(py: Python<'_>, objective: Objective, data: Dataset, options: Options) -> PyResult<Fit> {
    let (pool, objective, data) =
        (options.pool(objective.penalty.calls_python()), objective.view()?, data.view()?);
    let place = if objective.work(&data) < SERIAL_BELOW { Place::Caller } else { pool };
    options.run(py, place, |options| objective.fit_with(&data, options)).map(Fit)
}

#[pyfunction]
pub fn fit_each(
    py: Python<'_>,
    models: Vec<Objective>,
    data: Dataset,
    options: Options,
) -> PyResult<Vec<Fit>> {
    let (pool, models, data) = (pool_for(&models, &options), view_all(&models)?, data.view()?);
    let fits = options.run(py, pool, |options| linear::fit_each(&models, &data, options))?;
    Ok(fits.into_iter().map(Fit).collect())
}

#[pyfunction]
pub fn path(
    py: Python<'_>,
    candidates: Vec<Objective>,
    data: Dataset,
    options: Options,
) -> PyResult<Vec<Fit>> {
    let (pool, candidates, data) =
        (pool_for(&candidates, &options), view_all(&candidates)?, data.view()?);
    let fits = options.run(py, pool, |options| linear::path(&candidates, &data, options))?;
    Ok(fits.into_iter().map(Fit).collect())
}

#[pyfunction]
pub fn alpha_grid<'py>(
    py: Python<'py>,
    loss: Loss,
    penalty: Penalty,
    count: usize,
    eps: f64,
    data: Dataset,
    options: Options,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (pool, loss, penalty, data) =
        (options.pool(penalty.calls_python()), loss.view()?, penalty.view()?, data.view()?);
    let alphas = options
        .run(py, pool, |options| linear::alpha_grid(loss, penalty, count, eps, &data, options))?;
    Ok(alphas.into_pyarray(py))
}

#[pyfunction]
pub fn default_grid<'py>(
    py: Python<'py>,
    loss: Loss,
    penalty: Penalty,
    data: Dataset,
    options: Options,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (pool, loss, penalty, data) =
        (options.pool(penalty.calls_python()), loss.view()?, penalty.view()?, data.view()?);
    Ok(options
        .run(py, pool, |options| linear::default_grid(loss, penalty, &data, options))?
        .into_pyarray(py))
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
    let (pool, candidates, data) =
        (pool_for(&candidates, &options), view_all(&candidates)?, data.view()?);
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
    let result = options.run(py, pool, |options| {
        linear::cross_validate(&candidates, &data, &validation, options)
    })?;
    CrossValidation::new(py, result)
}

#[pyfunction]
pub fn predict<'py>(
    py: Python<'py>,
    x: AnyMatrix,
    coefficients: PyReadonlyArray1<f64>,
    intercepts: Vec<f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (x, coefficients) = (x.view()?, coefficients.as_slice()?);
    Ok(py
        .detach(|| linear::predict(&x, coefficients, &intercepts))
        .map_err(to_python)?
        .into_pyarray(py))
}

/// The expected targets, or the probabilities, for a row of scores each.
#[pyfunction]
pub fn means<'py>(
    loss: Loss,
    scores: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (loss, (rows, width)) = (loss.view()?, scores.as_array().dim());
    let mut means: Vec<f64> = scores.as_array().iter().copied().collect();
    means.chunks_mut(width.max(1)).for_each(|row| loss.means(row));
    means.into_pyarray(scores.py()).reshape([rows, width])
}

fn view_all<'a>(candidates: &'a [Objective]) -> PyResult<Vec<linear::Objective<'a>>> {
    candidates.iter().map(Objective::view).collect()
}

fn pool_for(candidates: &[Objective], options: &Options) -> Place {
    options.pool(candidates.iter().any(|candidate| candidate.penalty.calls_python()))
}
