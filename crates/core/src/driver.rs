//! The one loop that runs every solver.

use std::ops::ControlFlow;

use crate::stall::Record;
use crate::{Certificate, Pace, Progress, Result, Solution, Status, Watch};

/// How a step went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Another step can follow.
    Continue,
    /// The solver found that there is no optimum to go on to, or no way on.
    Finish(Status),
}

/// A state, and a step that improves it.
pub trait Solver<T> {
    /// The method's name.
    fn name(&self) -> &'static str;

    /// One iteration. A long one polls `watch` and returns early at a sound point.
    fn step(&mut self, watch: &Watch) -> Result<Step>;

    /// What holds at [`Self::point`].
    fn certificate(&self) -> Certificate;

    /// The run ends short, with this status: settle on the best point, and look for a tighter
    /// certificate at a cost not worth paying every step. Returns the status, or a truer one.
    fn conclude(&mut self, status: Status, _watch: &Watch) -> Result<Status> {
        Ok(status)
    }

    /// How its progress comes.
    fn pace(&self) -> Pace {
        Pace::Newton
    }

    /// Whether the iterates have left the finite numbers.
    fn has_diverged(&self) -> bool {
        !self.certificate().objective.is_finite()
    }

    /// The point that was certified last.
    fn point(&self) -> Vec<T>;

    /// [`Self::point`] once the run is over, so that a solver may free its memory on the way.
    fn final_point(&mut self) -> Vec<T> {
        self.point()
    }

    /// The dual variable of each term there, if it keeps them.
    fn dual(&self) -> Vec<Vec<T>> {
        Vec::new()
    }
}

/// Sees each iteration's point, and may end the run with [`Status::Stopped`].
pub type Observer<'a, T> = &'a (dyn Fn(&Progress, &[T]) -> Result<ControlFlow<()>> + Sync);

/// Sees the latest certificate after each iteration, and so costs a run nothing.
pub type Monitor<'a> = &'a (dyn Fn(&Progress) + Sync);

/// Steps `solver` until its certificate meets the tolerance or something else ends the run.
pub fn drive<T>(solver: &mut dyn Solver<T>, watch: &Watch) -> Result<Solution<T>> {
    drive_observed(solver, watch, None, None)
}

/// [`drive`], with onlookers.
pub fn drive_observed<T>(
    solver: &mut dyn Solver<T>,
    watch: &Watch,
    observer: Option<Observer<T>>,
    monitor: Option<Monitor>,
) -> Result<Solution<T>> {
    let control = &watch.control;
    let runs_to_limit = control.runs_to_limit();
    let mut record = Record::new(solver.pace(), control.is_limited());
    let (mut trace, mut step, mut iteration) = (Vec::new(), Step::Continue, 0);
    let mut status = loop {
        watch.check()?;
        let certificate = solver.certificate();
        let progress = Progress::new(iteration, certificate, watch.elapsed());
        if control.trace {
            trace.push(progress);
        }
        monitor.inspect(|monitor| monitor(&progress));
        let mut stopped = false;
        if let Some(callback) = control.callback.filter(|_| iteration > 0) {
            stopped |= callback(&progress)?.is_break();
        }
        if let Some(observer) = observer.filter(|_| iteration > 0) {
            stopped |= observer(&progress, &solver.point())?.is_break();
        }
        match step {
            Step::Finish(status) if !runs_to_limit => break status,
            _ if solver.has_diverged() => break Status::Diverged,
            _ if !runs_to_limit && certificate.meets(control.tol) => break Status::Converged,
            _ if stopped => break Status::Stopped,
            _ if control.max_iter == Some(iteration) => break Status::MaxIter,
            _ if watch.is_out_of_time() => break Status::TimeLimit,
            _ if !runs_to_limit && record.has_stalled(iteration, certificate) => {
                break Status::Stalled;
            }
            _ => step = solver.step(watch)?,
        }
        iteration += 1;
    };
    if status != Status::Converged {
        status = solver.conclude(status, watch)?;
        let has_optimum = !matches!(status, Status::Infeasible | Status::Unbounded);
        if has_optimum && !runs_to_limit && solver.certificate().meets(control.tol) {
            status = Status::Converged;
        }
    }
    let certificate = solver.certificate();
    Ok(Solution {
        dual: solver.dual(),
        x: solver.final_point(),
        objective: certificate.objective,
        gap: certificate.proven_gap(),
        residual: certificate.residual,
        infeasibility: certificate.infeasibility,
        status,
        iterations: iteration,
        method: solver.name(),
        reason: String::new(),
        trace,
    })
}
