//! Which solver runs, judged by the work that each would do.

use fenchel_core::{Bend, Error, Operator, Result, Solution, Watch};
use fenchel_kernels::threads;

use super::{
    Covariance, Iterate, LinearModel, LinearSolver, SampledNewton, WorkingSet, gram_bytes,
    sample_size,
};
use crate::{Method, Settings};

/// Beyond this many columns a dense Hessian and its factor pass 4 GB.
const MOST_NEWTON_COLUMNS: usize = 16_384;

/// Across agents, the Gram matrix of this many columns is always worth its price, and that of more if
/// it takes at most this many passes.
const FEW_COLUMNS: usize = 256;
const PASSES_FOR_ROUNDS: usize = 24;
/// Under a loss with straight stretches, inexact steps crawl. This much work is then worth an exact one.
const PATCHY_WORK: usize = 1 << 28;
const MOST_PATCHY_COLUMNS: usize = 2048;

/// Where a solver begins.
#[derive(Clone, Copy, Debug)]
pub struct Start<'s> {
    /// The point.
    pub x: &'s [f64],
    /// The loss's gradient there, without the intercept's entry, if it is already known.
    pub gradient: Option<&'s [f64]>,
}

/// Solves a model that was assembled on a [`Design`](fenchel_kernels::Design).
pub fn minimize_linear(
    model: LinearModel,
    settings: &Settings<f64>,
    watch: &Watch,
) -> Result<Solution<f64>> {
    threads::install(settings.control.threads, model.design.columns().work(), || {
        let zeros = vec![0.0; model.design.shape().1];
        let start = Start { x: settings.start.unwrap_or(&zeros), gradient: None };
        let mut solver = linear_solver(model, settings.method, start, 1, settings.control.seed)?;
        settings.drive(&mut *solver, watch)
    })
}

/// The solver for `model`, and for the `fits` − 1 other penalties that will follow it.
pub fn linear_solver<'a>(
    model: LinearModel<'a>,
    method: Method,
    start: Start,
    fits: usize,
    seed: u64,
) -> Result<Box<dyn LinearSolver<'a> + 'a>> {
    let columns = model.design.columns();
    let (rows, count) = (columns.matrix().rows(), columns.count());
    method.check_linear()?;
    if method == Method::Newton && count > MOST_NEWTON_COLUMNS {
        let reason = format!(
            "newton takes at most {MOST_NEWTON_COLUMNS} columns, not {count}; use auto or cd"
        );
        return Err(Error::invalid("method", reason));
    }

    // Without kinks every column is in the solution, and a working set has nothing to save.
    let affordable_passes = if model.has_kink(count - 1) { 5 } else { 16 };
    let suits = |sampled: usize, passes: usize| match method {
        Method::Auto => {
            rows > count
                && gram_bytes(count, count) <= model.spare_bytes
                && columns.gram_work(sampled, 0) <= passes * columns.work()
        }
        _ => method == Method::Newton,
    };
    let sampled = sample_size(&model);
    let gram_pays =
        sampled == rows || columns.gram_work(rows, 0) <= (3 + 2 * fits) * columns.work();

    let iterate = Iterate::new(model, start.x, start.gradient);
    Ok(if model.loss.is_quadratic() && gram_pays && suits(rows, affordable_passes + 2 * fits) {
        Box::new(Covariance::new(iterate, seed))
    } else if suits(sampled, affordable_passes) {
        Box::new(SampledNewton::new(iterate, seed))
    } else {
        Box::new(WorkingSet::new(iterate, fits, seed))
    })
}

/// The solver for a `model` with peers, if it has so few columns that its Gram matrix pays.
pub fn gram_solver<'a>(
    model: LinearModel<'a>,
    start: Start,
    fits: usize,
    seed: u64,
) -> Option<Box<dyn LinearSolver<'a> + 'a>> {
    let (columns, is_quadratic) = (model.design.columns(), model.loss.is_quadratic());
    let (rows, count) = (model.peers.extent(columns.matrix()).rows, columns.count());
    let is_patchy = model.loss.bend() == Bend::Patchy
        && count <= MOST_PATCHY_COLUMNS
        && !model.has_kink(count - 1);
    let pays = || {
        let own = columns.matrix().rows();
        let drawn = if is_quadratic { own } else { (own * sample_size(&model)).div_ceil(rows) };
        let [price, work] = model.peers.mean([columns.gram_work(drawn, 0), columns.work()]);
        price <= (PASSES_FOR_ROUNDS + if is_quadratic { 2 * fits } else { 0 }) * work
            || is_patchy && price <= PATCHY_WORK
    };
    (count <= FEW_COLUMNS
        || (rows > count || is_patchy) && gram_bytes(count, count) <= model.spare_bytes && pays())
    .then(|| {
        let iterate = Iterate::new(model, start.x, start.gradient);
        match is_quadratic {
            true => Box::new(Covariance::new(iterate, seed)) as Box<dyn LinearSolver>,
            false => Box::new(SampledNewton::new(iterate, seed)),
        }
    })
}
