//! A method, certified: this is what the driver runs.

use fenchel_core::{Certificate, Error, Pace, Proof, Result, Solver, Status, Step, Watch};
use fenchel_kernels::{Real, array};

use super::inquiry::Inquiry;
use super::schedule::Schedule;
use super::{Certifier, Effort};
use crate::choice::Ladder;
use crate::iteration::{Candidate, Iteration, Refusal};
use crate::parts::Structure;
use crate::{MethodOptions, Settings, table};

/// The steps that an inquiry may take once a method has failed.
const LAST_INQUIRY: usize = 1000;
/// A point this many times larger than the data suggest is not trusted without proof.
const ASTRAY: f64 = 1e11;

pub struct Certified<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    iteration: Box<dyn Iteration<T> + 'p>,
    ladder: Ladder,
    /// Iterations of this method.
    count: usize,
    schedule: Schedule,
    is_observed: bool,
    has_diverged: bool,
    /// Whether the time limit struck inside a linear solve, which leaves the method no point to offer.
    is_cut_short: bool,
    certifier: Certifier<'p, T>,
    inquiry: Inquiry<'p, T>,
    candidate: Candidate<T>,
    certificate: Certificate,
    best: (Vec<T>, Certificate),
}

impl<'p, T: Real> Certified<'p, T> {
    /// `iteration` is the `ladder`'s method, at its start.
    pub fn new(
        structure: &'p Structure<'p, T>,
        iteration: Box<dyn Iteration<T> + 'p>,
        ladder: Ladder,
        settings: &Settings<T>,
        watch: &Watch,
    ) -> Result<Self> {
        let nothing = Certificate::from_residual(f64::INFINITY, 1.0);
        let mut solver = Self {
            structure,
            iteration,
            ladder,
            count: 0,
            schedule: Schedule::START,
            is_observed: settings.is_observed(),
            has_diverged: false,
            is_cut_short: false,
            certifier: Certifier::new(structure, settings.round_to_single)?,
            inquiry: Inquiry::new(structure),
            candidate: Candidate::new(structure, watch.control.runs_to_limit()),
            certificate: nothing,
            best: (structure.zeros(), nothing),
        };
        solver.certify(Effort::Routine, watch)?;
        if solver.has_diverged {
            return Err(table::not_finite_at_start(structure, &solver.candidate.x));
        }
        Ok(solver)
    }

    pub fn reason(&self) -> &str {
        self.ladder.reason()
    }

    /// Certifies the method's current point.
    fn certify(&mut self, effort: Effort, watch: &Watch) -> Result<()> {
        self.candidate.offered.fill(false);
        self.iteration.offer(&mut self.candidate)?;
        let certificate = self.certifier.certify(&mut self.candidate, effort, watch)?;
        self.has_diverged = certificate.is_none();
        self.certificate = certificate.unwrap_or(self.best.1);
        // A point that has drifted far along a flat direction owes its objective to rounding.
        let is_astray = self.certifier.lower > f64::NEG_INFINITY
            && self.count > 0
            && !self.passes(watch)
            && array::norm(&self.candidate.x) > ASTRAY * self.structure.scales()?.point;
        if !(self.has_diverged || is_astray)
            && is_better(self.certificate, self.best.1, watch.control.tol)
        {
            array::copy(&mut self.best.0, &self.candidate.x);
            self.best.1 = self.certificate;
        }
        Ok(())
    }

    fn passes(&self, watch: &Watch) -> bool {
        !self.has_diverged && self.certificate.meets(watch.control.tol)
    }

    /// An interior point has no exact zeros and touches no bound. One short prox gives it those, and
    /// is kept if the result still meets the tolerance.
    fn sharpen(&mut self, watch: &Watch) -> Result<()> {
        let Candidate { x, duals, .. } = &mut self.candidate;
        array::copy(&mut self.best.0, x);
        let parts = self.structure.parts.iter();
        for part in
            parts.filter(|part| !part.is_composed() && !part.is_smooth() && part.is_separable())
        {
            let step = 1e-2 * array::max_norm(x) / array::max_norm(&duals[part.index]);
            if let Some(prox) = part.function.as_prox().filter(|_| step.is_normal()) {
                array::add(x, step, &duals[part.index]);
                prox.prox(x, step)?;
            }
        }
        if *x != self.best.0 {
            match self.certifier.certify(&mut self.candidate, Effort::Routine, watch)? {
                Some(sharp) if sharp.meets(watch.control.tol) => self.certificate = sharp,
                _ => array::copy(&mut self.candidate.x, &self.best.0),
            }
        }
        Ok(())
    }

    fn inquire(
        &mut self,
        budget: usize,
        has_failed: bool,
        watch: &Watch,
    ) -> Result<Option<Status>> {
        let latest = if self.has_diverged { &self.best.0 } else { &self.candidate.x };
        let points = ((self.best.0.as_slice(), self.best.1), latest.as_slice());
        self.inquiry.verdict(&mut self.certifier, points, (budget, has_failed), watch)
    }

    fn only_flattens(&mut self, watch: &Watch) -> Result<bool> {
        let point = (self.candidate.x.as_slice(), self.certificate);
        self.inquiry.only_flattens(&mut self.certifier, point, watch.control.tol)
    }

    /// After a certificate that falls short: whether to go on, and with which method.
    fn review(&mut self, step: Step, watch: &Watch) -> Result<Step> {
        let pace = self.iteration.pace();
        let left = self.schedule.note(
            self.count,
            self.certificate,
            self.iteration.hint(),
            watch.control.tol,
        );
        self.schedule.bring_forward(self.ladder.next_review(self.count));
        let is_idle = self.schedule.is_idle(self.count, pace);
        let has_failed = self.has_diverged
            || is_idle
            || matches!(step, Step::Finish(Status::Stalled | Status::Diverged));
        if has_failed && !self.ladder.has_successor() {
            return Ok(step);
        }
        if has_failed || self.schedule.is_inquiry_due(self.count, pace) {
            let budget = if has_failed { LAST_INQUIRY } else { 16 + self.count / 2 };
            if let Some(status) = self.inquire(budget, has_failed, watch)? {
                return Ok(Step::Finish(status));
            }
        }
        let has_moved_on = match has_failed {
            true => self.hand_over("fell short")?,
            false => {
                self.ladder.is_slow(self.structure, self.count, left)?
                    && self.hand_over("was slow")?
            }
        };
        Ok(if has_moved_on { Step::Continue } else { step })
    }

    /// Starts the next method that applies, from the best point. Says whether there was one.
    fn hand_over(&mut self, fault: &str) -> Result<bool> {
        let (fault, mut ladder) =
            (format!("{} {fault}", self.ladder.method()), self.ladder.clone());
        while ladder.advance(Some(&fault)) {
            let options = MethodOptions::default();
            match table::start(ladder.method(), self.structure, &options, &self.best.0, 0) {
                Ok(iteration) => {
                    (self.iteration, self.ladder, self.count) = (iteration, ladder, 0);
                    if std::mem::take(&mut self.has_diverged) {
                        array::copy(&mut self.candidate.x, &self.best.0);
                    }
                    self.schedule = Schedule::START;
                    return Ok(true);
                }
                Err(Refusal::Failed(error @ (Error::Callback(_) | Error::Cancelled))) => {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        self.ladder.exhaust();
        Ok(false)
    }
}

/// Feasible points compare by their objectives, and others by their infeasibility.
pub fn is_better(new: Certificate, old: Certificate, tol: f64) -> bool {
    let [new_excess, old_excess] = [new, old].map(|certificate| certificate.infeasibility.max(tol));
    match new.objective.partial_cmp(&old.objective) {
        _ if new.objective == f64::INFINITY => old.objective == f64::INFINITY,
        _ if new_excess != old_excess => new_excess < old_excess || old.objective == f64::INFINITY,
        Some(order) => order.is_le(),
        None => new.residual <= old.residual,
    }
}

impl<T: Real> Solver<T> for Certified<'_, T> {
    fn name(&self) -> &'static str {
        self.ladder.method().name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = match self.iteration.step(watch) {
            Err(Error::Cancelled) if watch.is_out_of_time() && !watch.is_cancelled() => {
                self.is_cut_short = true;
                return Ok(Step::Continue);
            }
            step => step?,
        };
        let pace = self.iteration.pace();
        self.count += 1;
        let is_due = self.schedule.is_due(self.count, self.iteration.hint())
            || pace != Pace::FirstOrder
            || step != Step::Continue;
        if !(is_due || self.is_observed) {
            return Ok(Step::Continue);
        }
        self.certify(Effort::Routine, watch)?;
        if watch.control.runs_to_limit() {
            self.schedule.put_off(self.count);
            Ok(Step::Continue)
        } else if self.passes(watch) {
            if pace == Pace::Path {
                self.sharpen(watch)?;
            }
            Ok(if self.only_flattens(watch)? {
                Step::Finish(Status::Unbounded)
            } else {
                Step::Continue
            })
        } else if is_due || self.has_diverged {
            self.review(step, watch)
        } else {
            Ok(Step::Continue)
        }
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, mut status: Status, watch: &Watch) -> Result<Status> {
        let effort = if status == Status::Stalled { Effort::Stalled } else { Effort::Last };
        let has_verdict = matches!(status, Status::Infeasible | Status::Unbounded);
        if !(self.has_diverged || has_verdict || self.is_cut_short) {
            self.certify(effort, watch)?;
            if self.passes(watch) && self.only_flattens(watch)? {
                status = Status::Unbounded;
            } else if self.passes(watch) || (watch.control.runs_to_limit() && !self.has_diverged) {
                return Ok(status);
            }
        }
        if self.has_diverged && !has_verdict {
            status = Status::Diverged;
        }
        if matches!(status, Status::Stalled | Status::Diverged) {
            status = self.inquire(LAST_INQUIRY, true, watch)?.unwrap_or(status);
        }
        // The best point is judged with the latest dual variables, or none if those are lost.
        array::copy(&mut self.candidate.x, &self.best.0);
        if self.has_diverged {
            self.candidate.offered.fill(false);
        }
        let again =
            self.certifier.certify(&mut self.candidate, effort, watch)?.unwrap_or(self.best.1);
        self.certificate =
            Certificate { residual: again.residual.min(self.best.1.residual), ..again };
        if matches!(status, Status::Infeasible | Status::Unbounded) {
            self.certificate.proof = Proof::Residual;
        }
        Ok(status)
    }

    fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    fn pace(&self) -> Pace {
        if self.ladder.has_successor() { Pace::FirstOrder } else { self.iteration.pace() }
    }

    fn point(&self) -> Vec<T> {
        if self.has_diverged { self.best.0.clone() } else { self.candidate.x.clone() }
    }

    fn dual(&self) -> Vec<Vec<T>> {
        self.candidate.duals.clone()
    }
}
