//! Cross-validation. A fold is the whole matrix with no weight on its held-out rows, so nothing
//! is copied.

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::memory::zeros;
use fenchel_kernels::threads;
use fenchel_kernels::vector::{gather, sum};
use fenchel_solvers::LinearModel;

use super::path::{follow, objectives, work};
use super::{Dataset, Estimator, Fit, Fold, Loss, Objective, Options};

/// Held-out predictions in memory at once, for each fold at work.
const PREDICTIONS_AT_ONCE: usize = 1 << 20;

/// How a fit is judged on held-out rows. Lower is better.
#[derive(Clone, Copy)]
pub enum Scoring<'a> {
    /// The weighted mean of twice the loss: for [`Loss::Squared`], the mean squared error.
    Deviance,
    /// The weighted share of labels predicted wrongly.
    Misclassification,
    /// The caller's own error, given the fold's number and a fit on its training rows.
    Custom(&'a (dyn Fn(usize, &Fit) -> Result<f64> + Sync)),
}

/// Which candidate to fit on all rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The one with the least mean error.
    Best,
    /// The most penalized one, at the best's `l1_ratio`, whose mean error is within one standard
    /// error of the least.
    OneStandardError,
}

/// The folds, and how to choose by them.
#[derive(Clone, Copy)]
pub struct Validation<'a> {
    /// The folds.
    pub folds: &'a [Fold],
    /// The error.
    pub scoring: Scoring<'a>,
    /// The choice.
    pub rule: Rule,
}

/// What [`cross_validate`] found.
#[derive(Clone, Debug)]
pub struct CrossValidation {
    /// The error of each candidate on each fold. It is NaN, and left out of the means, where the
    /// held-out rows have no weight.
    pub errors: Vec<Vec<f64>>,
    /// Each candidate's mean error.
    pub mean: Vec<f64>,
    /// The standard error of that mean.
    pub standard_error: Vec<f64>,
    /// The candidate that [`Rule::Best`] chooses.
    pub best: usize,
    /// The candidate that [`Rule::OneStandardError`] chooses.
    pub one_standard_error: usize,
    /// The candidate chosen.
    pub selected: usize,
    /// Its fit on all rows.
    pub fit: Fit,
    /// For each fold, the fit of each candidate.
    pub fold_fits: Vec<Vec<Fit>>,
    /// The chosen candidate's Xw + b on each row, from the folds that held it out; NaN if none did.
    pub predictions: Vec<f64>,
}

/// Fits every candidate on every fold, in parallel, and then the chosen one on all rows.
/// Consecutive candidates with the same `l1_ratio` form a [`path`](super::path).
pub fn cross_validate<E: Estimator>(
    candidates: &[E],
    data: &Dataset,
    validation: &Validation,
    options: &Options,
) -> Result<CrossValidation> {
    let (objectives, watch) = (objectives(candidates)?, options.control.start()?);
    let folds = validation.folds;
    let work = work(data, 16 * objectives.len() * folds.len());
    threads::install(options.control.threads, work, || {
        let data = data.prepared(&objectives, &watch)?;
        check(&objectives, &data, folds, options)?;
        let paths: Vec<&[Objective]> =
            objectives.chunk_by(|a, b| a.l1_ratio == b.l1_ratio).collect();
        let tasks: Vec<_> =
            (0..folds.len()).flat_map(|fold| paths.iter().map(move |path| (fold, *path))).collect();
        let outcomes =
            threads::map_in_lanes(&tasks, LinearModel::lanes(&data.x), |&(fold, path)| {
                let fits = fit_fold(path, &data, fold, &folds[fold], options, &watch)?;
                let errors = held_out_errors(&fits, path[0].loss, &data, fold, validation, &watch)?;
                Ok::<_, Error>((fold, fits, errors))
            });
        let (mut fold_fits, mut errors) =
            (vec![Vec::new(); folds.len()], vec![Vec::new(); objectives.len()]);
        for outcome in outcomes {
            let (fold, fits, path_errors) = outcome?;
            errors[fold_fits[fold].len()..]
                .iter_mut()
                .zip(path_errors)
                .for_each(|(errors, error)| errors.push(error));
            fold_fits[fold].extend(fits);
        }

        let (mean, standard_error): (Vec<f64>, Vec<f64>) =
            errors.iter().map(|errors| mean_and_standard_error(errors)).unzip();
        let best = (0..mean.len())
            .filter(|&k| !mean[k].is_nan())
            .min_by(|&a, &b| mean[a].total_cmp(&mean[b]));
        let best = best.ok_or_else(|| {
            Error::invalid("cv", "no fold gave a score; do the held-out rows have weight?")
        })?;
        let as_good = |&k: &usize| {
            objectives[k].l1_ratio == objectives[best].l1_ratio
                && mean[k] <= mean[best] + standard_error[best]
        };
        let one_standard_error = (0..mean.len())
            .filter(as_good)
            .max_by(|&a, &b| fold_fits[0][a].alpha.total_cmp(&fold_fits[0][b].alpha))
            .unwrap_or(best);
        let selected = if validation.rule == Rule::Best { best } else { one_standard_error };

        let refit = Options { start: Some(&fold_fits[0][selected].coefficients), ..*options };
        let fit = follow(&objectives[selected..=selected], &data, &refit, false, &watch)?.remove(0);
        let predictions =
            out_of_fold(&data, folds, fold_fits.iter().map(|fits| &fits[selected]), &watch)?;
        Ok(CrossValidation {
            errors,
            mean,
            standard_error,
            best,
            one_standard_error,
            selected,
            fit,
            fold_fits,
            predictions,
        })
    })
}

/// Finds what is wrong with the input as a whole, so that no fold is blamed for it.
fn check(
    objectives: &[Objective],
    data: &Dataset,
    folds: &[Fold],
    options: &Options,
) -> Result<()> {
    let (shares, total) = data.shares()?;
    objectives[0].loss.null_model(data.y, &shares, options.fit_intercept)?;
    objectives.iter().try_for_each(|objective| objective.alpha(total).map(drop))?;
    if folds.is_empty() {
        return Err(Error::invalid("cv", "has no folds"));
    }
    for (number, Fold { train, test }) in folds.iter().enumerate() {
        if let Some(row) = train.iter().chain(test).find(|&&row| row >= shares.len()) {
            return Err(Error::invalid(
                "cv",
                format!("fold {number} names row {row}, but X has {} rows", shares.len()),
            ));
        }
    }
    Ok(())
}

fn fit_fold(
    path: &[Objective],
    data: &Dataset,
    number: usize,
    fold: &Fold,
    options: &Options,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    watch.check()?;
    let mut weights = zeros::<f64>(data.y.len());
    fold.train.iter().for_each(|&row| weights[row] += data.weight(row));
    follow(
        path,
        &Dataset { x: data.x.clone(), y: data.y, weights: Some(&weights) },
        options,
        true,
        watch,
    )
    .map_err(|error| match error {
        Error::Invalid { argument, reason } if argument == "y" || argument == "sample_weight" => {
            Error::invalid(
                "cv",
                format!("in the training rows of fold {number}, {argument}: {reason}"),
            )
        }
        error => error,
    })
}

fn held_out_errors(
    fits: &[Fit],
    loss: Loss,
    data: &Dataset,
    fold: usize,
    validation: &Validation,
    watch: &Watch,
) -> Result<Vec<f64>> {
    let rows = &validation.folds[fold].test;
    let (y, weights): (_, Vec<f64>) =
        (gather(data.y, rows), rows.iter().map(|&row| data.weight(row)).collect());
    let total = sum(&weights);
    if total == 0.0 {
        return Ok(vec![f64::NAN; fits.len()]);
    }
    if let Scoring::Custom(custom) = validation.scoring {
        return fits.iter().map(|fit| custom(fold, fit)).collect();
    }
    let summed = loss.summed(y.clone(), weights.clone())?;
    let error = |z: &[f64]| match validation.scoring {
        Scoring::Misclassification => Ok::<_, Error>(
            (0..z.len()).filter(|&i| (z[i] > 0.0) != (y[i] > 0.0)).map(|i| weights[i]).sum::<f64>()
                / total,
        ),
        _ => Ok(2.0 * summed.value(z)? / total),
    };
    let mut errors = Vec::with_capacity(fits.len());
    for batch in fits.chunks((PREDICTIONS_AT_ONCE / rows.len()).max(1)) {
        watch.check()?;
        for z in predict(batch, data, rows).chunks(rows.len()) {
            errors.push(error(z)?);
        }
    }
    Ok(errors)
}

/// Each fit's predictions on `rows`, one fit after another.
fn predict(fits: &[Fit], data: &Dataset, rows: &[usize]) -> Vec<f64> {
    let models: Vec<_> = fits
        .iter()
        .map(|fit| (&fit.coefficients.indices[..], &fit.coefficients.values[..]))
        .collect();
    let mut predictions = data.x.multiply_rows(rows, &models);
    for (fit, predictions) in fits.iter().zip(predictions.chunks_mut(rows.len().max(1))) {
        predictions.iter_mut().for_each(|z| *z += fit.coefficients.intercept);
    }
    predictions
}

fn out_of_fold<'f>(
    data: &Dataset,
    folds: &[Fold],
    fits: impl Iterator<Item = &'f Fit>,
    watch: &Watch,
) -> Result<Vec<f64>> {
    let (mut totals, mut counts) = (vec![0.0; data.y.len()], vec![0.0; data.y.len()]);
    for (fold, fit) in folds.iter().zip(fits) {
        watch.check()?;
        for (&row, z) in fold.test.iter().zip(predict(std::slice::from_ref(fit), data, &fold.test))
        {
            (totals[row], counts[row]) = (totals[row] + z, counts[row] + 1.0);
        }
    }
    Ok(totals.iter().zip(counts).map(|(total, count)| total / count).collect())
}

fn mean_and_standard_error(errors: &[f64]) -> (f64, f64) {
    let errors: Vec<f64> = errors.iter().copied().filter(|error| !error.is_nan()).collect();
    let count = errors.len() as f64;
    let mean = sum(&errors) / count;
    let deviation = errors.iter().fold(0.0, |norm: f64, error| norm.hypot(error - mean));
    (mean, deviation / (count * (count - 1.0).max(1.0)).sqrt())
}
