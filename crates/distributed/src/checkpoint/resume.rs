//! A run on one machine that saves itself.

use std::path::Path;

use fenchel_core::{Problem, Result, Solution, Status};
use fenchel_kernels::array;
use fenchel_solvers::{Precision, Settings, minimize_with};

use super::{Checkpoint, Identity};
use crate::Alone;

const NAME: &str = "x";

/// [`minimize_with`], saving its point in the file at `path` now and then. If that file exists, the
/// run starts from its point, and so in place of any other start.
pub fn minimize_with_checkpoint<T: Precision>(
    problem: &Problem<T>,
    settings: &Settings<T>,
    path: &Path,
) -> Result<Solution<T>> {
    let checkpoint = Checkpoint::open(path, &Identity::of(problem)?, &Alone)?;
    let saved: Option<Vec<T>> =
        checkpoint.point(NAME, problem.dimension()).map(|x| array::converted(&x));
    let keeper = |x: &dyn Fn() -> Vec<T>| match checkpoint.is_due() {
        true => checkpoint.keep(NAME, &array::converted(&x())),
        false => Ok(()),
    };
    let start = saved.as_deref().or(settings.start);
    let solution =
        minimize_with(problem, &Settings { start, keeper: Some(&keeper), ..settings.clone() })?;
    if !matches!(solution.status, Status::Diverged | Status::Unbounded) {
        checkpoint.keep(NAME, &array::converted(&solution.x))?;
    }
    checkpoint.write().map(|()| solution)
}
