//! A method, certified: this is what the driver runs.

use fenchel_core::{Certificate, Form, Pace, Proof, Result, Solver, Status, Step, Watch};
use fenchel_kernels::{Real, array};

use super::schedule::Schedule;
use super::{Certifier, Effort, hopeless};
use crate::iteration::{Candidate, Iteration, Refusal};
use crate::parts::Structure;
use crate::{Method, MethodOptions, Settings, table};

/// The first iteration at which a run is examined for having no solution. Each next is twice as late.
const FIRST_INQUIRY: usize = 32;

/// A method to run, and when to give way to the next.
pub struct Stage {
    pub method: Method,
    pub reason: String,
    /// The iterations that the next stage is worth. It takes over once this one has used them, looks
    /// set to, or stalls.
    pub budget: usize,
}

pub struct Certified<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    iteration: Box<dyn Iteration<T> + 'p>,
    stage: Stage,
    later: std::vec::IntoIter<Stage>,
    /// Iterations of this stage.
    count: usize,
    schedule: Schedule,
    is_observed: bool,
    rounds: bool,
    is_current: bool,
    has_diverged: bool,
    certifier: Certifier<'p, T>,
    candidate: Candidate<T>,
    certificate: Certificate,
    best: (Vec<T>, Certificate),
    /// The iteration, infeasibility and point of the last inquiry.
    inquiry: (usize, f64, Vec<T>),
    buffer: Vec<T>,
}

impl<'p, T: Real> Certified<'p, T> {
    /// `iteration` is the method of `stage`, at its start.
    pub fn new(
        structure: &'p Structure<'p, T>,
        iteration: Box<dyn Iteration<T> + 'p>,
        (stage, later): (Stage, std::vec::IntoIter<Stage>),
        settings: &Settings<T>,
        watch: &Watch,
    ) -> Result<Self> {
        let nothing = Certificate {
            infeasibility: f64::INFINITY,
            ..Certificate::from_residual(f64::INFINITY, 1.0)
        };
        let mut solver = Self {
            structure,
            iteration,
            stage,
            later,
            count: 0,
            schedule: Schedule::START,
            is_observed: settings.is_observed(),
            rounds: settings.round_to_single,
            is_current: false,
            has_diverged: false,
            certifier: Certifier::new(structure)?,
            candidate: Candidate::new(structure, watch.control.runs_to_limit()),
            certificate: nothing,
            best: (structure.zeros(), nothing),
            inquiry: (0, f64::INFINITY, structure.zeros()),
            buffer: structure.zeros(),
        };
        solver.certify(Effort::Routine, watch)?;
        if solver.has_diverged {
            return Err(table::not_finite_at_start(structure, &solver.candidate.x));
        }
        Ok(solver)
    }

    pub fn reason(&self) -> &str {
        &self.stage.reason
    }

    /// Certifies the method's current point.
    fn certify(&mut self, effort: Effort, watch: &Watch) -> Result<()> {
        self.candidate.offered.fill(false);
        self.iteration.offer(&mut self.candidate)?;
        self.is_current = true;
        self.round();
        self.has_diverged = !array::dot(&self.candidate.x, &self.candidate.x).is_finite();
        if self.has_diverged {
            return Ok(());
        }
        self.certificate = self.certifier.certify(&mut self.candidate, effort, watch)?;
        let is_opaque = self.structure.parts.iter().any(|part| part.properties.opaque);
        self.has_diverged = self.certificate.residual.is_nan()
            || (self.certificate.objective.is_nan() && !is_opaque);
        if !self.has_diverged && is_better(self.certificate, self.best.1, watch.control.tol) {
            array::copy(&mut self.best.0, &self.candidate.x);
            self.best.1 = self.certificate;
        }
        Ok(())
    }

    /// An interior point has no exact zeros and touches no bound. One short prox gives it those, and
    /// is kept if the result still meets the tolerance.
    fn sharpen(&mut self, watch: &Watch) -> Result<()> {
        let Candidate { x, duals, .. } = &mut self.candidate;
        array::copy(&mut self.buffer, x);
        let kinked =
            self.structure.parts.iter().filter(|part| !part.is_composed() && !part.is_smooth());
        for (part, prox) in kinked.filter_map(|part| Some((part, part.function.as_prox()?))) {
            let step = 1e-2 * array::max_norm(x) / array::max_norm(&duals[part.index]);
            if step.is_normal() && part.is_separable() {
                array::add(x, step, &duals[part.index]);
                prox.prox(x, step)?;
            }
        }
        if *x != self.buffer {
            self.round();
            let sharp = self.certifier.certify(&mut self.candidate, Effort::Routine, watch)?;
            match sharp.meets(watch.control.tol) {
                true => self.certificate = sharp,
                false => array::copy(&mut self.candidate.x, &self.buffer),
            }
        }
        Ok(())
    }

    fn round(&mut self) {
        if self.rounds {
            array::update(&mut self.candidate.x, [], |x, []| f64::from(x as f32));
        }
    }

    /// Looks for evidence that there is no solution, with at most `budget` steps of its own.
    fn inquire(&mut self, budget: usize, watch: &Watch) -> Result<Option<Status>> {
        let (tol, x) = (watch.control.tol, &self.candidate.x);
        let (primal, infeasibility) = (&mut self.certifier.primal, self.best.1.infeasibility);
        let is_stuck = infeasibility > tol && infeasibility > 0.5 * self.inquiry.1;
        if is_stuck && hopeless::is_infeasible(self.structure, primal, &self.best.0, budget, watch)?
        {
            return Ok(Some(Status::Infeasible));
        }
        let may_fall = self.certifier.lower == f64::NEG_INFINITY && is_known(self.structure);
        if may_fall && hopeless::is_unbounded(primal, x, &mut self.inquiry.2, tol)? {
            return Ok(Some(Status::Unbounded));
        }
        array::copy(&mut self.inquiry.2, x);
        (self.inquiry.0, self.inquiry.1) = (self.count, infeasibility);
        Ok(None)
    }

    /// Whether the point passes only because a loss flattens out towards infinity.
    fn only_flattens(&mut self, tol: f64) -> Result<bool> {
        let Certifier { primal, dual, .. } = &mut self.certifier;
        let is_suspect = self.certificate.proof == Proof::Residual
            || self.certificate.gap >= self.certificate.objective;
        let never_zero = |part: &crate::parts::Part<T>| {
            part.is_smooth()
                && part.properties.convex
                && !part.properties.coercive
                && !matches!(part.form(), Some(Form::Ramps(_)))
        };
        let is_possible = is_known(self.structure) && self.structure.parts.iter().any(never_zero);
        Ok(is_suspect
            && is_possible
            && hopeless::only_flattens(
                primal,
                &self.candidate.x,
                &mut self.buffer,
                dual.at_zero,
                tol,
            )?)
    }

    /// Starts the next stage that applies, from the best point. Says whether there was one.
    fn hand_over(&mut self) -> Result<bool> {
        for stage in self.later.by_ref() {
            match table::start(
                stage.method,
                self.structure,
                &MethodOptions::default(),
                &self.best.0,
                0,
            ) {
                Ok(iteration) => {
                    (self.iteration, self.stage, self.count) = (iteration, stage, 0);
                    (self.schedule, self.inquiry.0, self.has_diverged) =
                        (Schedule::START, 0, false);
                    return Ok(true);
                }
                Err(Refusal::Failed(
                    error @ (fenchel_core::Error::Callback(_) | fenchel_core::Error::Cancelled),
                )) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(false)
    }
}

/// Whether every function is from the catalogue, and so may be evaluated far from the iterates.
fn is_known<T: Real>(structure: &Structure<T>) -> bool {
    structure
        .parts
        .iter()
        .all(|part| part.function.as_conjugate().is_some() || part.hessian().is_some())
}

/// Feasible points compare by their objectives, and others by their infeasibility.
fn is_better(new: Certificate, old: Certificate, tol: f64) -> bool {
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
        self.stage.method.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let (step, tol) = (self.iteration.step(watch)?, watch.control.tol);
        (self.count, self.is_current) = (self.count + 1, false);
        let is_newton = self.iteration.pace() != Pace::FirstOrder;
        let is_due = self.count >= self.schedule.due || is_newton || step != Step::Continue;
        if is_due || self.is_observed {
            self.certify(Effort::Routine, watch)?;
        }
        if watch.control.runs_to_limit() {
            self.schedule.due = self.schedule.due.max(2 * self.count * usize::from(is_due));
            return Ok(Step::Continue);
        }
        if self.is_current && !self.has_diverged && self.certificate.meets(tol) {
            if self.iteration.pace() == Pace::Path {
                self.sharpen(watch)?;
            }
            return Ok(if self.only_flattens(tol)? {
                Step::Finish(Status::Unbounded)
            } else {
                Step::Continue
            });
        }
        if !is_due {
            return Ok(Step::Continue);
        }
        let left = self.schedule.note(self.count, self.certificate, tol);
        let first = if is_newton { FIRST_INQUIRY / 8 } else { FIRST_INQUIRY };
        if !self.has_diverged
            && self.count >= first.max(2 * self.inquiry.0)
            && let Some(status) = self.inquire(self.count.max(FIRST_INQUIRY) / 2, watch)?
        {
            return Ok(Step::Finish(status));
        }
        let budget = self.stage.budget;
        let is_slow =
            self.count >= budget || (self.count >= budget / 4 && left > 2.0 * budget as f64);
        let is_idle = self.schedule.idle(self.count) >= self.iteration.pace().patience(self.count);
        let step = if step == Step::Continue && is_idle && is_newton {
            Step::Finish(Status::Stalled)
        } else {
            step
        };
        let has_failed = matches!(step, Step::Finish(Status::Stalled | Status::Diverged));
        let gives_way = is_slow || self.has_diverged || has_failed;
        Ok(if gives_way && self.hand_over()? { Step::Continue } else { step })
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, mut status: Status, watch: &Watch) -> Result<Status> {
        let effort = if status == Status::Stalled { Effort::Stalled } else { Effort::Last };
        if matches!(status, Status::Infeasible | Status::Unbounded) {
            self.certificate.proof = Proof::Residual;
            return Ok(status);
        }
        if !self.has_diverged {
            self.certify(effort, watch)?;
        }
        if self.has_diverged {
            status = Status::Diverged;
        } else if self.certificate.meets(watch.control.tol)
            && self.only_flattens(watch.control.tol)?
        {
            return Ok(Status::Unbounded);
        } else if watch.control.runs_to_limit() || self.certificate.meets(watch.control.tol) {
            return Ok(status);
        }
        // The best point is judged with the latest dual variables, or none if those are lost.
        array::copy(&mut self.candidate.x, &self.best.0);
        if self.has_diverged {
            self.candidate.offered.fill(false);
        }
        self.certificate = self.certifier.certify(&mut self.candidate, effort, watch)?;
        self.certificate.residual = self.best.1.residual.min(self.certificate.residual);
        if matches!(status, Status::Stalled | Status::Diverged) {
            self.inquiry.1 = 0.0;
            status = self.inquire(1000, watch)?.unwrap_or(status);
        }
        Ok(status)
    }

    fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    fn pace(&self) -> Pace {
        if self.later.len() == 0 { self.iteration.pace() } else { Pace::FirstOrder }
    }

    fn point(&self) -> Vec<T> {
        if self.has_diverged { self.best.0.clone() } else { self.candidate.x.clone() }
    }

    fn dual(&self) -> Vec<Vec<T>> {
        self.candidate.duals.clone()
    }
}
