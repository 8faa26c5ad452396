use fenchel_core::{Error, Result, Solution, Watch, drive};
use fenchel_kernels::threads;
use fenchel_solvers::{LinearModel, Regularizer, Start};

use super::classes::Present;
use super::dataset::Prepared;
use super::rounding::Rounding;
use super::setting::Setting;
use super::{Dataset, Estimator, Fit, Objective, Options};

/// Fits each of `candidates`, which share a loss and a kind of penalty, starting from the one
/// before. Strongest penalty first is fastest.
pub fn path<E: Estimator>(candidates: &[E], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    let (objectives, watch) = (objectives(candidates)?, options.control.start()?);
    if objectives.iter().any(|other| !other.penalty.is_like(objectives[0].penalty)) {
        return Err(Error::invalid("candidates", "must share one kind of penalty"));
    }
    threads::install(options.control.threads, work(data, &objectives), || {
        follow(&objectives, &data.prepared(&objectives, options, &watch)?, options, false, &watch)
    })
}

/// A measure of fitting all `objectives`, in matrix entries.
pub(super) fn work(data: &Dataset, objectives: &[Objective]) -> usize {
    objectives[0].work(data).saturating_mul(objectives.len())
}

/// The candidates' objectives: at least one, all of one loss.
pub(super) fn objectives<E: Estimator>(candidates: &[E]) -> Result<Vec<Objective<'_>>> {
    let objectives: Vec<Objective> = candidates.iter().map(E::objective).collect();
    let is_apart = |first: &Objective, other: &Objective| other.loss != first.loss;
    match objectives.first() {
        None => Err(Error::invalid("alphas", "needs at least one value")),
        // A loss whose parameter is NaN equals none, and is refused for that later.
        Some(first)
            if !is_apart(first, first) && objectives.iter().any(|other| is_apart(first, other)) =>
        {
            Err(Error::invalid("candidates", "must share one loss"))
        }
        Some(_) => Ok(objectives),
    }
}

/// [`path`] on prepared data, with the clock running. A fold runs beside others.
pub(super) fn follow(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    is_fold: bool,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    let fits = if data.apart(&objectives[0]) > 1 {
        follow_apart(objectives, data, options, is_fold, watch)?
    } else if let Some(present) =
        Present::find(objectives[0].loss, &data.data, options.fit_intercept)
    {
        let objectives: Vec<_> = objectives
            .iter()
            .map(|&own| Objective { loss: present.loss(own.loss), ..own })
            .collect();
        let (start, labels) =
            (options.start.and_then(|start| present.select(start)), present.labels(data.data.y));
        let quiet = Options { start: start.as_deref(), on_fit: None, ..*options };
        let mut fits = follow_jointly(
            &objectives,
            &data.with(&labels, data.data.weights),
            &quiet,
            is_fold,
            watch,
        )?;
        fits.iter_mut().for_each(|fit| present.complete(fit));
        fits
    } else {
        return follow_jointly(objectives, data, options, is_fold, watch);
    };
    options.on_fit.inspect(|on_fit| fits.iter().for_each(on_fit));
    Ok(fits)
}

/// One class against the rest.
fn follow_apart(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    is_fold: bool,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    let apart = data.apart(&objectives[0]);
    if let Some(start) = options.start.filter(|start| start.len() != apart) {
        return Err(Error::invalid(
            "start",
            format!("has {} outputs, but the model has {apart}", start.len()),
        ));
    }
    let lanes = if is_fold { 1 } else { LinearModel::lanes(&data.data.x) };
    let paths = threads::map_in_lanes(&Vec::from_iter(0..apart), lanes, |&k| {
        let options =
            Options { start: options.start.map(|start| &start[k..=k]), on_fit: None, ..*options };
        data.with_target((k, apart), |data| follow_jointly(objectives, data, &options, true, watch))
    });
    let mut paths = paths.into_iter().collect::<Result<Vec<_>>>()?.into_iter();
    let mut fits = paths.next().unwrap_or_default();
    paths.for_each(|path| fits.iter_mut().zip(path).for_each(|(fit, other)| fit.join(other)));
    Ok(fits)
}

fn follow_jointly(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    is_shared: bool,
    watch: &Watch,
) -> Result<Vec<Fit>> {
    watch.check()?;
    let setting = Setting::new(&objectives[0], data, options)?;
    watch.check()?;
    let penalties: Vec<Regularizer> =
        objectives.iter().map(|objective| setting.penalty(objective)).collect::<Result<_>>()?;
    let family = |k: usize| {
        if is_shared {
            setting.family(&penalties[k]).sharing_memory()
        } else {
            setting.family(&penalties[k])
        }
    };
    let solver_from = |k: usize, start: Start| {
        family(k).solver(options.method, start, penalties.len() - k, watch.control.seed)
    };
    let mut solver = match options.start.map(|start| setting.point(start)).transpose()? {
        Some(x) if family(0).objective(&x)? < family(0).objective(setting.null().x)? => {
            solver_from(0, Start { x: &x, gradient: None })?
        }
        _ => solver_from(0, setting.null())?,
    };

    let mut fits = Vec::with_capacity(objectives.len());
    for (k, objective) in objectives.iter().enumerate() {
        if k > 0 && !solver.retarget(&penalties[k]) {
            solver = solver_from(k, Start { x: &solver.point(), gradient: None })?;
        }
        let mut solver =
            Rounding::new(&mut *solver, (&setting, family(k)), objective, watch.control.tol)?;
        let Solution { status, iterations, method, trace, .. } = drive(&mut solver, watch)?;
        let (mut further, certificate) = solver.into_result()?;
        let factor = objective.report_factor(setting.total_weight);
        let mut fit = Fit {
            coefficients: further.remove(0),
            further,
            alpha: objective.alpha(setting.total_weight)?,
            objective: factor * certificate.objective,
            gap: factor * certificate.gap,
            residual: certificate.residual,
            status,
            iterations,
            method,
            message: String::new(),
            trace,
            traffic: Default::default(),
        };
        fit.message = fit.describe();
        options.on_fit.inspect(|on_fit| on_fit(&fit));
        fits.push(fit);
    }
    Ok(fits)
}
