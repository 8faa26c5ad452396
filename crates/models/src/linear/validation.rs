//! Cross-validation. A fold is the whole matrix with no weight on its held-out rows, so nothing
//! is copied.

use fenchel_core::{Error, Result};
use fenchel_kernels::memory::zeros;
use fenchel_kernels::vector::sum;

use super::dataset::Prepared;
use super::job::{Job, together};
use super::null::NullModel;
use super::path::{check_candidates, follow};
use super::scoring::out_of_fold;
use super::{Dataset, Estimator, Fit, Fold, Objective, Options, Scoring};

/// Which candidate to fit on all rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// The one with the least mean error.
    Best,
    /// The most penalized one, under the best's penalty, whose mean error is within one standard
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
    /// The chosen candidate's predictions Xw + b + o, row by row, from the folds that held the row
    /// out; NaN if none did. Among agents, these are of the own rows.
    pub predictions: Vec<f64>,
}

/// Fits every candidate on every fold, in parallel, and then the chosen one on all rows.
/// Consecutive candidates with the same penalty form a [`path`](super::path).
pub fn cross_validate<E: Estimator>(
    candidates: &[E],
    data: &Dataset,
    validation: &Validation,
    options: &Options,
) -> Result<CrossValidation> {
    validate(&Vec::from_iter(candidates.iter().map(E::objective)), data, validation, options)
}

fn validate(
    objectives: &[Objective],
    data: &Dataset,
    validation: &Validation,
    options: &Options,
) -> Result<CrossValidation> {
    let (mut result, traffic) = together(options, |team| {
        check_candidates(objectives)?;
        Job::run(team, (objectives, data, options), validation.folds.len(), |prepared, job| {
            check(objectives, prepared, (validation.folds, data.x.rows()), options, job)?;
            search(objectives, prepared, validation, options, job)
        })
    })?;
    // An agent without rows has been given one to stand in.
    result.predictions.truncate(data.x.rows() * result.fit.outputs().count());
    result
        .fold_fits
        .iter_mut()
        .flatten()
        .chain([&mut result.fit])
        .for_each(|fit| fit.traffic = traffic);
    Ok(result)
}

fn search(
    objectives: &[Objective],
    prepared: &Prepared,
    validation: &Validation,
    options: &Options,
    job: &Job,
) -> Result<CrossValidation> {
    let (data, folds, mut paths) = (&prepared.data, validation.folds, Vec::new());
    objectives.chunk_by(|a, b| a.penalty == b.penalty).fold(0, |first, path| {
        paths.push((first, path));
        first + path.len()
    });
    let tasks: Vec<_> =
        (0..folds.len()).flat_map(|fold| paths.iter().map(move |path| (fold, *path))).collect();
    let outcomes = job.map(&tasks, &data.x, |&(fold, (first, path))| {
        job.watch.check()?;
        let name =
            job.archive.map(|archive| archive.name_of_fold(&folds[fold].train)).transpose()?;
        let fits = fit_fold(
            path,
            prepared,
            (fold, &folds[fold]),
            options,
            &job.within(&name.unwrap_or_default(), first),
        )?;
        let errors =
            validation.scoring.errors(&fits, path[0].loss, data, (fold, &folds[fold].test), job)?;
        Ok((fold, fits, errors))
    })?;
    let (mut fold_fits, mut errors) =
        (vec![Vec::new(); folds.len()], vec![Vec::new(); objectives.len()]);
    for (fold, fits, path_errors) in outcomes {
        errors[fold_fits[fold].len()..]
            .iter_mut()
            .zip(path_errors)
            .for_each(|(errors, error)| errors.push(error));
        fold_fits[fold].extend(fits);
    }

    let (mean, standard_error): (Vec<f64>, Vec<f64>) =
        errors.iter().map(|errors| mean_and_standard_error(errors)).unzip();
    let best =
        (0..mean.len()).filter(|&k| !mean[k].is_nan()).min_by(|&a, &b| mean[a].total_cmp(&mean[b]));
    let best = best.ok_or_else(|| {
        Error::invalid("cv", "no fold gave a score; do the held-out rows have weight?")
    })?;
    let as_good = |&k: &usize| {
        objectives[k].penalty == objectives[best].penalty
            && mean[k] <= mean[best] + standard_error[best]
    };
    let one_standard_error = (0..mean.len())
        .filter(as_good)
        .max_by(|&a, &b| fold_fits[0][a].alpha.total_cmp(&fold_fits[0][b].alpha))
        .unwrap_or(best);
    let selected = if validation.rule == Rule::Best { best } else { one_standard_error };

    let chosen: Vec<&Fit> = fold_fits.iter().map(|fits| &fits[selected]).collect();
    let start: Vec<_> = chosen[0].outputs().cloned().collect();
    let refit = Options { start: Some(&start), ..*options };
    // A checkpoint keeps it where a path of the same candidates would.
    let mut last = job.within("", selected);
    last.is_shared = job.is_shared;
    let fit = follow(&objectives[selected..=selected], prepared, &refit, &last)?.remove(0);
    job.confirm(&fit)?;
    let predictions = out_of_fold(data, folds, &chosen, &job.watch)?;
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
}

/// Finds what is wrong with the input as a whole, so that no fold is blamed for it.
fn check(
    objectives: &[Objective],
    data: &Prepared,
    (folds, rows): (&[Fold], usize),
    options: &Options,
    job: &Job,
) -> Result<()> {
    let apart = data.apart(&objectives[0]);
    for k in 0..apart {
        data.with_target((k, apart), |Prepared { data, .. }| {
            let total =
                NullModel::new(objectives[0].loss, data, options.fit_intercept, job.peers)?.1.total;
            objectives.iter().try_for_each(|objective| objective.alpha(total).map(drop))
        })?;
    }
    if folds.is_empty() {
        return Err(Error::invalid("cv", "has no folds"));
    }
    for (number, Fold { train, test }) in folds.iter().enumerate() {
        if let Some(row) = train.iter().chain(test).find(|&&row| row >= rows) {
            return Err(Error::invalid(
                "cv",
                format!("fold {number} names row {row}, but X has {rows} rows"),
            ));
        }
    }
    Ok(())
}

fn fit_fold(
    path: &[Objective],
    prepared: &Prepared,
    (number, fold): (usize, &Fold),
    options: &Options,
    job: &Job,
) -> Result<Vec<Fit>> {
    let (data, width) = (&prepared.data, prepared.data.weights_of(0).len());
    let mut weights = zeros::<f64>(data.x.rows() * width);
    for &row in &fold.train {
        weights[row * width..]
            .iter_mut()
            .zip(data.weights_of(row))
            .for_each(|(own, weight)| *own += weight);
    }
    follow(path, &prepared.with(data.y, Some(&weights)), options, job).map_err(
        |error| match error {
            Error::Invalid { argument, reason }
                if argument == "y" || argument == "sample_weight" =>
            {
                Error::invalid(
                    "cv",
                    format!("in the training rows of fold {number}, {argument}: {reason}"),
                )
            }
            error => error,
        },
    )
}

fn mean_and_standard_error(errors: &[f64]) -> (f64, f64) {
    let errors: Vec<f64> = errors.iter().copied().filter(|error| !error.is_nan()).collect();
    let count = errors.len() as f64;
    let mean = sum(&errors) / count;
    let deviation = errors.iter().fold(0.0, |norm: f64, error| norm.hypot(error - mean));
    (mean, deviation / (count * (count - 1.0).max(1.0)).sqrt())
}
