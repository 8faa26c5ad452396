//! The one loop that runs every solver.

use crate::{Progress, Result, Solution, Status, Watch};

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

    /// The most iterations that the gap may take to halve. The default suits methods that solve a
    /// model at each step: beyond it they only crawl through rounding errors.
    fn longest_halving(&self) -> usize {
        100
    }

    /// The best point so far.
    fn point(&self) -> Vec<T>;
}

/// Steps `solver` until its certificate meets the tolerance or something else ends the run.
pub fn drive<T>(solver: &mut dyn Solver<T>, watch: &Watch) -> Result<Solution<T>> {
    let control = &watch.control;
    let runs_to_limit = control.tol == 0.0 && control.max_iter.is_some();
    let (mut trace, mut record, mut iteration) = (Vec::new(), Record::NONE, 0);
    let mut step = Step::Continue;
    let mut status = loop {
        watch.check()?;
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
            _ if !runs_to_limit && record.has_stalled(certificate, solver.longest_halving()) => {
                break Status::Stalled;
            }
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

/// The lowest objective and gap seen, and how long ago they fell.
struct Record {
    objective: f64,
    gap: f64,
    idle: usize,
    /// The gap when it last halved, and the iterations since.
    milestone: (f64, usize),
}

impl Record {
    const NONE: Self = Self {
        objective: f64::INFINITY,
        gap: f64::INFINITY,
        idle: 0,
        milestone: (f64::INFINITY, 0),
    };

    fn has_stalled(&mut self, now: Certificate, longest_halving: usize) -> bool {
        let improved = now.objective < self.objective - 4.0 * f64::EPSILON * now.objective.abs()
            || now.gap < 0.99 * self.gap;
        self.idle = if improved { 0 } else { self.idle + 1 };
        (self.objective, self.gap) = (self.objective.min(now.objective), self.gap.min(now.gap));
        let (gap, since) = self.milestone;
        self.milestone = if now.gap <= 0.5 * gap { (now.gap, 0) } else { (gap, since + 1) };
        self.idle >= PATIENCE || self.milestone.1 >= longest_halving
    }
}
