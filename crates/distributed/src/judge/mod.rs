//! The certificate of the whole problem, at a point that all agents hold.
//!
//! It is the one of a single machine, with sums over terms taken over agents too. No method has a say
//! in it, so a biased one cannot pass.

mod anchor;
mod side;

use fenchel_core::{Certificate, Communicator, Proof, Reduction, Result};
use fenchel_kernels::array;
use fenchel_solvers::certificate::{Effort, HiddenDescent, MOST_CANCELLED, floor, ratio};
use fenchel_solvers::parts::Metric;

pub use self::anchor::{Anchor, Kind};
pub use self::side::{Side, Survey};
use crate::agent::Agent;
use crate::census::Census;

/// Below this share of its own scale, an objective may be falling towards zero without end.
const SUSPICIOUS: f64 = 1e-9;
const FAR: f64 = 1e6;

/// What holds at a point.
#[derive(Clone)]
pub struct Finding {
    pub x: Vec<f64>,
    pub dual: Vec<Vec<f64>>,
    pub certificate: Certificate,
    /// A bound on how far any agent's own point is from x, relative to its size.
    pub disagreement: f64,
    /// Whether there is no minimizer.
    pub is_endless: bool,
}

impl Survey {
    /// The relative error in the optimality conditions, where `side` holds the slack of all terms.
    /// Also the size that changes of the objective are measured by.
    pub fn residual(mut self, side: &mut Side, census: &Census, effort: Effort) -> (f64, f64) {
        if f64::EPSILON.sqrt() * self.tally.pairing > self.value.objective.abs() {
            self.tally.pairing = self.tally.pairing.min(MOST_CANCELLED * census.size_at_zero);
        }
        let conditions = side.residual.weigh(self.tally, &side.candidate.x, census.is_flat, effort);
        let (errors, size) = (&side.residual.errors, self.tally.uncancelled + self.tally.curved);
        let underflows =
            errors.metric.dual_norm(&errors.slack) == 0.0 && array::max_norm(&errors.slack) > 0.0;
        let is_sound = size.is_finite() && !underflows;
        (
            if is_sound { conditions.residual(&self.value) } else { 1.0 },
            conditions.size(&self.value),
        )
    }

    /// The certificate of all terms, with their `excess` over the dual objective if they have a gap.
    pub fn certificate(
        self,
        (residual, excess): (f64, Option<f64>),
        census: &Census,
        effort: Effort,
    ) -> Result<Certificate> {
        let Self { value, tally, noise, .. } = self;
        let mut certificate = Certificate::from_residual(value.objective, residual);
        certificate.infeasibility = value.infeasibility;
        if let Some(excess) = excess {
            let rounding = f64::EPSILON * (8.0 * value.magnitude + 64.0 * excess.abs());
            // An infeasible point may lie below the optimum, by about its shortfall.
            let gap = (excess + rounding).max(value.shortfall) + noise;
            certificate.gap = if excess.is_finite() { gap } else { f64::INFINITY };
            certificate.proof = Proof::Gap;
            let size = (tally.pairing + value.magnitude, f64::EPSILON);
            certificate.floor = floor(certificate, size, effort, &mut || Ok(census.size_at_zero))?;
        }
        Ok(certificate)
    }

    /// Whether the iterates have left the finite numbers.
    pub fn is_lost(self, census: &Census) -> bool {
        let objective = self.value.objective;
        objective == f64::NEG_INFINITY || (objective.is_nan() && !census.is_opaque)
    }
}

pub struct Judge<'p> {
    agent: &'p Agent<'p>,
    pub local: Side<'p>,
    pub shared: Side<'p>,
    /// The kind of term that takes on the slack, if there is a gap.
    anchor: Option<Kind>,
    hidden: Option<HiddenDescent<'p, f64>>,
}

impl<'p> Judge<'p> {
    pub fn new(agent: &'p Agent<'p>) -> Result<Self> {
        let (census, mut anchors, mut anchor) = (agent.census, (None, None), None);
        for kind in Kind::usable(census) {
            let total = census.anchors[kind as usize];
            anchors = match Anchor::find(agent.shared, kind)? {
                Some(shared) => (None, Some(shared.among(shared.share))),
                None if total > 0.0 => {
                    (Anchor::find(agent.local, kind)?.map(|a| a.among(total)), None)
                }
                None => continue,
            };
            anchor = Some(kind);
            break;
        }
        let has_gap = anchor.is_some();
        let metric = || if has_gap { Metric(None) } else { census.metric.clone() };
        Ok(Self {
            agent,
            local: Side::new((agent.local, agent.own), anchors.0, has_gap, metric())?,
            shared: Side::new((agent.shared, agent.whole), anchors.1, has_gap, metric())?,
            anchor,
            hidden: if has_gap { None } else { HiddenDescent::new(agent.whole) },
        })
    }

    /// Judges the shared candidate's point, with the dual variables that both candidates offer.
    /// This agent's own point is at a relative `distance` from it. `None` if it is not a number.
    pub fn certify(&mut self, distance: f64, effort: Effort) -> Result<Option<Finding>> {
        let (Agent { team, census, .. }, tol) = (self.agent, self.agent.watch.control.tol);
        let x = self.shared.candidate.x.clone();
        if !array::norm(&x).is_finite() {
            return Ok(None);
        }
        self.local.candidate.set_point(&x);
        let mut own = [distance * distance; 13];
        own[..12].copy_from_slice(&self.local.survey(tol)?.addends());
        let pull = &mut self.local.residual.errors.slack;
        let [sums @ .., squares] = team.sum_with(pull, own)?;
        let shared = self.shared.survey_under(pull, tol)?;
        let whole = shared.plus(sums);
        if whole.is_lost(census) {
            return Ok(None);
        }

        let (mut residual, size) = whole.residual(&mut self.shared, census, effort);
        let excess = self.anchor.map(|kind| self.excess(kind, whole.excess - shared.excess));
        if let Some(hidden) = self.hidden.as_mut().filter(|_| residual <= tol) {
            residual = residual.max(ratio(hidden.gain(&x)?, size));
        }
        let certificate = whole.certificate((residual, excess.transpose()?), census, effort)?;
        let dual = self.local.duals().chain(self.shared.duals()).collect();
        let is_endless = self.anchor.is_none() && self.only_flattens(&x, certificate.objective)?;
        Ok(Some(Finding {
            x,
            dual,
            certificate,
            disagreement: squares.sqrt().min(1.0),
            is_endless,
        }))
    }

    /// The objective's excess over the dual objective. The local terms' part of it is `unchanged` if
    /// their dual variables are.
    fn excess(&mut self, kind: Kind, unchanged: f64) -> Result<f64> {
        let (team, slack) = (self.agent.team, self.shared.residual.errors.slack.clone());
        let mut gauge = [self.shared.lean(&slack)?.max(self.local.lean(&slack)?)];
        let is_shared = self.shared.anchor.is_some();
        if !is_shared && kind == Kind::Norm {
            team.all_reduce(&mut gauge, Reduction::Max)?;
        }
        // An anchor of another kind can take any slack, and needs more only once that overflows.
        let is_sound = kind == Kind::Norm || gauge == [1.0];
        let gauge = if is_sound { gauge[0] } else { f64::INFINITY };
        let mut local = [unchanged];
        if !(is_shared && gauge == 1.0) {
            local = [if is_sound { self.local.excess(gauge)? } else { f64::INFINITY }];
            team.sum(&mut local)?;
        }
        Ok(local[0] + self.shared.excess(gauge)?)
    }

    /// Whether the `objective` at x is small only because a loss flattens out towards infinity.
    fn only_flattens(&mut self, x: &[f64], objective: f64) -> Result<bool> {
        let Agent { team, census, .. } = self.agent;
        if !(census.may_flatten && (0.0..SUSPICIOUS * census.size_at_zero).contains(&objective)) {
            return Ok(false);
        }
        let mut probe = |multiple: f64| {
            let point: Vec<f64> = x.iter().map(|x| multiple * x).collect();
            let mut sums = <[f64; 2]>::from(self.local.primal.probe(&point)?);
            team.sum(&mut sums)?;
            let (value, infeasibility) = self.shared.primal.probe(&point)?;
            let is_feasible = sums[1] + infeasibility <= self.agent.watch.control.tol;
            Ok::<_, fenchel_core::Error>(if is_feasible { sums[0] + value } else { f64::INFINITY })
        };
        Ok(probe(2.0)? <= 0.5 * objective && probe(FAR)? <= 0.5 * objective)
    }
}
