use fenchel_core::{Error, Result, Solution};
use fenchel_solvers::{Kept, LinearSolver, Regularizer, Start};

use super::classes::Present;
use super::dataset::Prepared;
use super::job::{Job, all_together};
use super::rounding::Rounding;
use super::setting::Setting;
use super::{Coefficients, Dataset, Estimator, Fit, Objective, Options};

/// Fits each of `candidates`, which share a loss and a kind of penalty, starting from the one
/// before. Strongest penalty first is fastest.
pub fn path<E: Estimator>(candidates: &[E], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    path_of(&Vec::from_iter(candidates.iter().map(E::objective)), data, options)
}

fn path_of(objectives: &[Objective], data: &Dataset, options: &Options) -> Result<Vec<Fit>> {
    all_together(options, |team| {
        check_candidates(objectives)?;
        if objectives.iter().any(|other| !other.penalty.is_like(objectives[0].penalty)) {
            return Err(Error::invalid("candidates", "must share one kind of penalty"));
        }
        Job::run(team, (objectives, data, options), 0, |data, job| {
            let fits = follow(objectives, data, options, job)?;
            job.confirm(&fits[fits.len() - 1]).map(|()| fits)
        })
    })
}

/// There must be at least one, and all of one loss.
pub(super) fn check_candidates(objectives: &[Objective]) -> Result<()> {
    let is_apart = |first: &Objective, other: &Objective| other.loss != first.loss;
    match objectives.first() {
        None => Err(Error::invalid("alphas", "needs at least one value")),
        // A loss whose parameter is NaN equals none, and is refused for that later.
        Some(first)
            if !is_apart(first, first) && objectives.iter().any(|other| is_apart(first, other)) =>
        {
            Err(Error::invalid("candidates", "must share one loss"))
        }
        Some(_) => Ok(()),
    }
}

/// [`path`] on prepared data.
pub(super) fn follow(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    job: &Job,
) -> Result<Vec<Fit>> {
    let fits = if data.apart(&objectives[0]) > 1 {
        follow_apart(objectives, data, options, job)?
    } else if let Some(present) =
        Present::find(objectives[0].loss, &data.data, options.fit_intercept, job.peers)
    {
        let objectives: Vec<_> = objectives
            .iter()
            .map(|&own| Objective { loss: present.loss(own.loss), ..own })
            .collect();
        let (start, labels) =
            (options.start.and_then(|start| present.select(start)), present.labels(data.data.y));
        let quiet = Options { start: start.as_deref(), on_fit: None, ..*options };
        let mut fits =
            follow_jointly(&objectives, &data.with(&labels, data.data.weights), &quiet, job)?;
        fits.iter_mut().for_each(|fit| present.complete(fit));
        fits
    } else {
        return follow_jointly(objectives, data, options, job);
    };
    options.on_fit.inspect(|on_fit| fits.iter().for_each(on_fit));
    Ok(fits)
}

/// One class against the rest.
fn follow_apart(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    job: &Job,
) -> Result<Vec<Fit>> {
    let apart = data.apart(&objectives[0]);
    options.start.map_or(Ok(()), |start| Coefficients::check_count(start, apart))?;
    let paths = job.map(&Vec::from_iter(0..apart), &data.data.x, |&k| {
        let options =
            Options { start: options.start.map(|start| &start[k..=k]), on_fit: None, ..*options };
        let job = job.within(&format!("class {k}, "), 0);
        data.with_target((k, apart), |data| follow_jointly(objectives, data, &options, &job))
    });
    let mut paths = paths?.into_iter();
    let mut fits = paths.next().unwrap_or_default();
    paths.for_each(|path| fits.iter_mut().zip(path).for_each(|(fit, other)| fit.join(other)));
    Ok(fits)
}

fn follow_jointly(
    objectives: &[Objective],
    data: &Prepared,
    options: &Options,
    job: &Job,
) -> Result<Vec<Fit>> {
    job.watch.check()?;
    follow_in(&Setting::new(&objectives[0], data, options, job.peers)?, objectives, options, job)
}

/// [`path`] in its setting.
pub(super) fn follow_in(
    setting: &Setting,
    objectives: &[Objective],
    options: &Options,
    job: &Job,
) -> Result<Vec<Fit>> {
    let control = job.watch.control;
    job.watch.check()?;
    let penalties: Vec<Regularizer> =
        objectives.iter().map(|objective| setting.penalty(objective)).collect::<Result<_>>()?;
    let family = |k: usize| {
        if job.is_shared {
            setting.family(&penalties[k]).sharing_memory()
        } else {
            setting.family(&penalties[k])
        }
    };
    let solver_from = |k: usize, start: Start| {
        family(k).solver(options.method, start, penalties.len() - k, control.seed)
    };
    let first_solver = |k: usize, start: Option<&[Coefficients]>| match start
        .map(|start| setting.point(start))
        .transpose()?
    {
        Some(x) if family(k).objective(&x)? < family(k).objective(setting.null().x)? => {
            solver_from(k, Start { x: &x, gradient: None })
        }
        _ => solver_from(k, setting.null()),
    };

    let (mut fits, mut last) = (Vec::<Fit>::new(), None::<Box<dyn LinearSolver>>);
    for (k, objective) in objectives.iter().enumerate() {
        let (alpha, entry) = (objective.alpha(setting.total_weight)?, job.entry(k));
        let saved = entry.as_ref().and_then(|entry| {
            entry.read((setting.design.matrix().columns(), setting.outputs()), alpha, control.tol)
        });
        // A fit on its own is proven again, which costs little.
        if let Some((_, Some(fit))) = saved.as_ref().filter(|_| objectives.len() > 1) {
            options.on_fit.inspect(|on_fit| on_fit(fit));
            fits.push(fit.clone());
            last = None;
            continue;
        }
        let mut solver = match (saved, last.take(), fits.last()) {
            (Some((start, _)), ..) => first_solver(k, Some(&start))?,
            (_, Some(mut solver), _) => match solver.retarget(&penalties[k]) {
                true => solver,
                false => solver_from(k, Start { x: &solver.point(), gradient: None })?,
            },
            (.., Some(before)) => {
                first_solver(k, Some(&Vec::from_iter(before.outputs().cloned())))?
            }
            _ => first_solver(k, options.start)?,
        };
        let mut rounding =
            Rounding::new(&mut *solver, (setting, family(k)), objective, control.tol)?;
        let keeper = entry
            .as_ref()
            .map(|entry| |x: &dyn Fn() -> Vec<f64>| entry.offer(|| setting.coefficients(&x())));
        let Solution { status, iterations, method, trace, .. } =
            job.drive(&mut Kept(&mut rounding, keeper.as_ref().map(|keeper| keeper as _)))?;
        let (outputs, certificate) = rounding.into_result()?;
        job.watch.check()?;
        let factor = objective.report_factor(setting.total_weight);
        let figures =
            (factor * certificate.objective, factor * certificate.gap, certificate.residual);
        let fit = Fit { trace, ..Fit::new(outputs, alpha, figures, (status, iterations, method)) };
        entry.map(|entry| entry.finish(&fit, control.tol)).transpose()?;
        options.on_fit.inspect(|on_fit| on_fit(&fit));
        fits.push(fit);
        last = Some(solver);
    }
    Ok(fits)
}
