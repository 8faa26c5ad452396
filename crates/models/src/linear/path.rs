use fenchel_core::{Error, Result, Solution, Watch, drive};
use fenchel_kernels::threads;
use fenchel_solvers::{LinearModel, Start, linear_solver};

use super::rounding::Rounding;
use super::setting::Setting;
use super::{Dataset, Estimator, Fit, Objective, Options};

/// Fits each of `candidates`, which share a loss, starting from the one before. Strongest penalty
/// first is fastest.
pub fn path<E: Estimator>(candidates: &[E], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    let (objectives, watch) = (objectives(candidates)?, options.control.start()?);
    threads::install(options.control.threads, work(data, objectives.len()), || {
        follow(&objectives, &data.prepared(&objectives, &watch)?, options, false, &watch)
    })
}

/// A measure of `fits` fits, in matrix entries.
pub(super) fn work(data: &Dataset, fits: usize) -> usize {
    data.x.stored().saturating_mul(fits)
}

/// The candidates' objectives: at least one, all of one loss.
pub(super) fn objectives<E: Estimator>(candidates: &[E]) -> Result<Vec<Objective>> {
    let objectives: Vec<Objective> = candidates.iter().map(E::objective).collect();
    match objectives.first() {
        None => Err(Error::invalid("alphas", "needs at least one value")),
        Some(first) if objectives.iter().any(|other| other.loss != first.loss) => {
            Err(Error::invalid("candidates", "must share one loss"))
        }
        Some(_) => Ok(objectives),
    }
}

/// [`path`] on prepared data, with the clock running. A fold runs beside others.
pub(super) fn follow(
    objectives: &[Objective],
    data: &Dataset,
    options: &Options,
    is_fold: bool,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    watch.check()?;
    let setting = Setting::new(objectives[0].loss, data, options)?;
    watch.check()?;
    let problems = setting.problems(objectives, options.penalty_weights)?;
    let warm = options.start.map(|start| setting.point(start)).transpose()?;
    let start = match &warm {
        Some(x) if problems[0].value(x)? < problems[0].value(&setting.null_point)? => {
            Start { x, gradient: None }
        }
        _ => Start { x: &setting.null_point, gradient: Some(&setting.null_gradient) },
    };
    let model = LinearModel::recognize(&problems[0])?;
    let model = if is_fold { model.sharing_memory() } else { model };
    let mut solver =
        linear_solver(model, options.method, start, problems.len(), watch.control.seed)?;

    let mut fits = Vec::with_capacity(problems.len());
    for (objective, problem) in objectives.iter().zip(&problems) {
        if !fits.is_empty() {
            solver.retarget(LinearModel::recognize(problem)?.penalty);
        }
        let mut solver =
            Rounding { solver: &mut *solver, setting: &setting, tol: watch.control.tol };
        let Solution { status, iterations, method, trace, .. } = drive(&mut solver, watch)?;
        let (coefficients, certificate) = solver.result();
        let (alpha, factor) =
            (objective.alpha(setting.total_weight)?, objective.report_factor(setting.total_weight));
        let (objective, gap) = (factor * certificate.objective, factor * certificate.gap);
        let message = status.describe(objective, Some(gap));
        let fit =
            Fit { coefficients, alpha, objective, gap, status, iterations, method, message, trace };
        options.on_fit.inspect(|on_fit| on_fit(&fit));
        fits.push(fit);
    }
    Ok(fits)
}
