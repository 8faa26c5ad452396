//! Which solver runs, judged by the work that each would do.

use fenchel_core::{Control, Error, Problem, Result, Solution, drive};
use fenchel_kernels::threads;

use crate::Method;
use crate::specialized::linear::{
    Covariance, Iterate, LinearModel, LinearSolver, SampledNewton, WorkingSet, gram_bytes,
    sample_size,
};

/// Beyond this many columns a dense Hessian and its factor pass 4 GB.
const MOST_NEWTON_COLUMNS: usize = 16_384;

/// Where a solver begins.
#[derive(Clone, Copy, Debug)]
pub struct Start<'s> {
    /// The point.
    pub x: &'s [f64],
    /// The loss's gradient there, without the intercept's entry, if it is already known.
    pub gradient: Option<&'s [f64]>,
}

/// Minimizes a smooth loss of a [`Design`](fenchel_kernels::Design) plus a separable penalty,
/// from zero.
pub fn minimize(problem: &Problem<f64>, method: Method, control: Control) -> Result<Solution<f64>> {
    let (model, watch) = (LinearModel::recognize(problem)?, control.start()?);
    threads::install(control.threads, model.design.columns().work(), || {
        let start = Start { x: &vec![0.0; problem.dimension()], gradient: None };
        drive(&mut *linear_solver(model, method, start, 1, control.seed)?, &watch)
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
        Method::Cd => false,
        Method::Newton => true,
    };
    let sampled = sample_size(columns);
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
