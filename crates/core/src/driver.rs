//! The one loop that runs every solver.

use crate::{Error, Progress, Result, Solution, Status, Watch};

/// Iterations in a row that may lower neither the objective nor the gap before a run has stalled.
const PATIENCE: usize = 6;

/// What a solver can prove about its current point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// The objective.
    pub objective: f64,
    /// An upper bound on the objective's excess over the optimum.
    pub gap: f64,
    /// A gap that cannot be told from zero at the problem's own scale.
    pub floor: f64,
}

impl Certificate {
    /// The largest gap that meets the relative tolerance `tol`.
    pub fn target(&self, tol: f64) -> f64 {
        (tol * self.objective.abs()).max(self.floor)
    }

    /// Whether the gap meets the relative tolerance `tol`.
    pub fn meets(&self, tol: f64) -> bool {
        self.objective.is_finite() && self.gap <= self.target(tol)
    }
}

/// How a step went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Another step can follow.
    Continue,
    /// The solver found that there is no optimum to go on to.
    Finish(Status),
}

/// A state, and a step that improves it.
pub trait Solver<T> {
    /// The method's name.
    fn name(&self) -> &'static str;

    /// One iteration. A long one polls `watch` and returns early at a sound point.
    fn step(&mut self, watch: &Watch) -> Result<Step>;

    /// What holds at the current point.
    fn certificate(&self) -> Certificate;

    /// Looks for a tighter certificate at the same point, at a cost not worth paying every step.
    fn tighten(&mut self) {}

    /// The best point so far.
    fn point(&self) -> Vec<T>;
}

/// Steps `solver` until its certificate meets the tolerance or something else ends the run.
pub fn drive<T>(solver: &mut dyn Solver<T>, watch: &Watch) -> Result<Solution<T>> {
    let control = &watch.control;
    let runs_to_limit = control.tol == 0.0 && control.max_iter.is_some();
    let (mut trace, mut record, mut iteration) = (Vec::new(), Record::default(), 0);
    let mut step = Step::Continue;
    let mut status = loop {
        if watch.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let certificate = solver.certificate();
        let progress = Progress {
            iteration,
            objective: certificate.objective,
            gap: Some(certificate.gap),
            elapsed: watch.elapsed(),
        };
        if control.trace {
            trace.push(progress);
        }
        let stopped = match control.callback {
            Some(callback) if iteration > 0 => callback(&progress)?.is_break(),
            _ => false,
        };
        match step {
            Step::Finish(status) if !runs_to_limit => break status,
            _ if !certificate.objective.is_finite() => break Status::Diverged,
            _ if !runs_to_limit && certificate.meets(control.tol) => break Status::Converged,
            _ if stopped => break Status::Stopped,
            _ if control.max_iter == Some(iteration) => break Status::MaxIter,
            _ if watch.is_out_of_time() => break Status::TimeLimit,
            _ if !runs_to_limit && record.has_stalled(certificate) => break Status::Stalled,
            _ => step = solver.step(watch)?,
        }
        iteration += 1;
    };
    if matches!(status, Status::MaxIter | Status::Stopped | Status::Stalled | Status::TimeLimit) {
        solver.tighten();
        if !runs_to_limit && solver.certificate().meets(control.tol) {
            status = Status::Converged;
        }
    }
    let Certificate { objective, gap, .. } = solver.certificate();
    Ok(Solution {
        x: solver.point(),
        objective,
        gap: Some(gap),
        status,
        iterations: iteration,
        method: solver.name(),
        trace,
    })
}

/// The lowest objective and gap seen, and the iterations since either fell.
#[derive(Default)]
struct Record {
    lowest: Option<(f64, f64)>,
    idle: usize,
}

impl Record {
    fn has_stalled(&mut self, now: Certificate) -> bool {
        let (objective, gap) = self.lowest.unwrap_or((f64::INFINITY, f64::INFINITY));
        let improved = now.objective < objective - 4.0 * f64::EPSILON * now.objective.abs()
            || now.gap < 0.99 * gap;
        self.idle = if improved { 0 } else { self.idle + 1 };
        self.lowest = Some((objective.min(now.objective), gap.min(now.gap)));
        self.idle >= PATIENCE
    }
}
