//! Least squares for several targets, each a model of its own.

use fenchel_core::{Certificate, Error, Result, Status};
use fenchel_kernels::memory;
use fenchel_kernels::vector::shift_rows;
use fenchel_solvers::Method;

use super::dataset::Prepared;
use super::job::{Job, all_together};
use super::path::{follow, follow_in};
use super::setting::Setting;
use super::{Coefficients, Dataset, Estimator, Fit, Loss, Objective, Options, Penalty};

/// Fits each column of y under the lasso, elastic net or ridge at its position in `models`.
///
/// The fits run side by side, and ridges of one strength share their factor and their passes.
pub fn fit_each<E: Estimator>(models: &[E], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    each_of(&Vec::from_iter(models.iter().map(E::objective)), data, options)
}

fn each_of(objectives: &[Objective], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    let targets = objectives.len();
    all_together(options, |team| {
        let joint: Vec<Objective> = objectives.iter().map(of_all_targets).collect::<Result<_>>()?;
        if targets == 0 || data.y.len() != data.x.rows() * targets {
            let (entries, rows) = (data.y.len(), data.x.rows());
            return Err(Error::invalid(
                "y",
                format!("has {entries} entries for {rows} rows and {targets} models"),
            ));
        }
        options.start.map_or(Ok(()), |start| Coefficients::check_count(start, targets))?;
        Job::run(team, (&joint, data, options), 0, |data, job| {
            let is_one_ridge =
                joint.iter().all(|own| *own == joint[0]) && joint[0].penalty.ridge_share() == 1.0;
            let is_plain =
                options.method == Method::Auto && !options.positive && options.control.tol > 0.0;
            let shared = (targets > 1 && is_one_ridge && is_plain)
                .then(|| ridges(joint[0], data, options, job))
                .transpose()?;
            let fits = job.map(&Vec::from_iter(0..targets), &data.data.x, |&k| {
                fit_target(
                    k,
                    objectives,
                    shared.as_ref().map(|fits| &fits[k]),
                    (data, options, job),
                )
            })?;
            job.confirm(&fits[targets - 1]).map(|()| fits)
        })
    })
}

/// Target `k` on its own, unless its `part` of a joint fit has converged. It goes on from that part.
fn fit_target(
    k: usize,
    objectives: &[Objective],
    part: Option<&Fit>,
    (data, options, job): (&Prepared, &Options, &Job),
) -> Result<Fit> {
    let (start, spent) = match part {
        Some(fit) if fit.status == Status::Converged => {
            options.on_fit.inspect(|on_fit| on_fit(fit));
            return Ok(fit.clone());
        }
        Some(fit) => (Some(std::slice::from_ref(&fit.coefficients)), fit.iterations),
        None => (options.start.map(|start| &start[k..=k]), 0),
    };
    let options = Options { start, ..*options };
    let job = job.within(&format!("target {k}, "), 0).with_control(|control| {
        control.max_iter = control.max_iter.map(|most| most.saturating_sub(spent))
    });
    let alone = |data: &Prepared| follow(&objectives[k..=k], data, &options, &job);
    let fit = data.with_target((k, objectives.len()), alone)?.remove(0);
    Ok(Fit { iterations: spent + fit.iterations, ..fit })
}

/// The model that takes all targets at once. Under a ridge it is the sum of theirs.
fn of_all_targets<'a>(objective: &Objective<'a>) -> Result<Objective<'a>> {
    match (objective.loss, objective.penalty) {
        (Loss::Squared, Penalty::ElasticNet { l1_ratio }) => {
            Ok(Objective { penalty: Penalty::MultiTask { l1_ratio }, ..*objective })
        }
        _ => Err(Error::invalid("models", "must be least squares under an elastic net")),
    }
}

/// Each target's part of the `joint` fit. The gap of the sum bounds that of each, and a target whose
/// objective is too small for that bound has not converged.
fn ridges(joint: Objective, data: &Prepared, options: &Options, job: &Job) -> Result<Vec<Fit>> {
    let (setting, tol) = (Setting::new(&joint, data, options, job.peers)?, options.control.tol);
    let finer = job.clone().with_control(|control| control.tol /= (4 * setting.outputs()) as f64);
    let fit =
        follow_in(&setting, &[joint], &Options { on_fit: None, ..*options }, &finer)?.remove(0);
    let outputs = Vec::from_iter(fit.outputs().cloned());
    let losses = losses(&setting, &data.data, &outputs)?;
    let part = |(output, loss): (Coefficients, f64)| {
        let square = |(j, w): (usize, f64)| {
            setting.layout.weight_of(j) * (setting.layout.unit_of(j) * w).powi(2)
        };
        let objective = loss + 0.5 * fit.alpha * output.nonzeros().map(square).sum::<f64>();
        let own = Certificate::from_gap(
            joint.report_factor(setting.total_weight) * objective,
            fit.gap,
            0.0,
        );
        let status = if own.meets(tol) { Status::Converged } else { Status::Stalled };
        Fit::new(
            vec![output],
            fit.alpha,
            (own.objective, own.gap, own.residual),
            (status, fit.iterations, fit.method),
        )
    };
    Ok(outputs.into_iter().zip(losses).map(part).collect())
}

/// Half the mean squared error of each output.
fn losses(setting: &Setting, data: &Dataset, outputs: &[Coefficients]) -> Result<Vec<f64>> {
    let (width, mut x) = (outputs.len(), setting.point(outputs)?);
    let (mut intercepts, mut z) =
        (x.split_off(data.x.columns() * width), memory::zeros(data.y.len()));
    intercepts.resize(width, 0.0);
    setting.design.columns().multiply_wide(&x, width, &mut z);
    shift_rows(&mut z, &intercepts);
    let (mut losses, shares) = (vec![0.0; width], data.shares_of(setting.total_weight));
    for (row, (z, y)) in z.chunks(width).zip(data.y.chunks(width)).enumerate() {
        let offset = data.offsets.map_or(0.0, |offsets| offsets[row]);
        for (((loss, z), y), shift) in losses.iter_mut().zip(z).zip(y).zip(&setting.target_shifts) {
            *loss += 0.5 * shares[row] * (z + offset - (y - shift)).powi(2);
        }
    }
    setting.peers.sum(&mut [&mut losses]);
    Ok(losses)
}
