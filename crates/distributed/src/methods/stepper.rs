//! fᵢ = hᵢ + gᵢ, for methods that step on the gradient of hᵢ and take the prox of gᵢ.

use fenchel_core::{Communicator, Error, Reduction, Result};
use fenchel_solvers::Schedule;
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::{Chain, Metric};

use super::landscape::{Landscape, has_slope};
use crate::Method;
use crate::agent::Agent;

/// The iterations over which a step of the method's own choosing begins to shrink.
const PATIENCE: f64 = 100.0;

pub struct Stepper<'p> {
    agent: &'p Agent<'p>,
    pub h: Landscape<'p>,
    g: Chain<'p, f64>,
    pub metric: Metric<f64>,
    /// The last prox's output and the subgradient there, if gᵢ has local terms.
    witness: Option<[Vec<f64>; 2]>,
    has_stepped: bool,
}

impl<'p> Stepper<'p> {
    /// Refuses a start `x` at which hᵢ has no gradient.
    pub fn new(agent: &'p Agent<'p>, x: &[f64]) -> Result<Self> {
        let (own, options, method) = (agent.own, agent.options, agent.method);
        let takes_kinks = matches!(method, Method::Dgd | Method::Fedavg | Method::Sgd);
        // The others have the right fixed points only if all agents take the same prox.
        let takes_local_prox = matches!(
            method,
            Method::Dgd | Method::Fedavg | Method::Extra | Method::AsyncPrimalDual
        );
        let (mut sloped, rough) = own.split(|part| part.is_smooth());
        let (mut g, mut has_local_prox) = (Chain::new(own.dimension), false);
        for &part in rough.iter().rev() {
            let is_local = part.index < agent.local.parts.len();
            if (takes_local_prox || !is_local) && g.add(part) {
                has_local_prox |= is_local;
            } else if takes_kinks && has_slope(part) {
                sloped.push(part);
            } else if is_local && !takes_local_prox {
                let why = "is not smooth; a penalty or a constraint belongs in shared";
                return Err(agent.unfit(&format!("local {} {why}", own.label(part))));
            } else {
                let name = part.function.name();
                return Err(
                    agent.unfit(&format!("{name} is not smooth, and has no prox with the rest"))
                );
            }
        }
        for &part in sloped.iter().filter(|part| part.has_domain()) {
            if part.function.value(part.image(x, &mut vec![0.0; part.length])?)?.is_infinite() {
                let reason = format!("{} is not finite there; start where it is", own.label(part));
                return Err(Error::invalid("x0", reason));
            }
        }
        let is_tuned = options.step.or(options.rho).is_none();
        let has_metric = is_tuned && agent.census.is_separable;
        let batch = options.batch_size.or((method == Method::Sgd).then_some(1));
        Ok(Self {
            agent,
            h: Landscape::new(agent, sloped, batch)?,
            g,
            metric: if has_metric { agent.census.metric.clone() } else { Metric(None) },
            witness: has_local_prox.then(|| [own.zeros(), own.zeros()]),
            has_stepped: false,
        })
    }

    /// The caller's steps, or else `reach`/L, where L joins the agents' curvatures by `reduction`.
    pub fn steps(&mut self, x: &[f64], reach: f64, reduction: Reduction) -> Result<Steps> {
        let Agent { team, options, method, .. } = *self.agent;
        if let Some(first) = options.step {
            let schedule = options.schedule.unwrap_or(Schedule::Constant);
            return Ok(Steps { first, schedule, unit: 1.0, count: 0 });
        }
        let mut facts = [self.h.curvature(x, &self.metric)?, f64::from(!self.h.is_smooth())];
        team.all_reduce(&mut facts, reduction)?;
        let is_noisy = options.batch_size.is_some() || method == Method::Sgd || facts[1] > 0.0;
        let schedule = if is_noisy { Schedule::InverseSqrt } else { Schedule::Constant };
        let first = reach / if facts[0] > 0.0 { facts[0] } else { 1.0 };
        Ok(Steps {
            first,
            schedule: options.schedule.unwrap_or(schedule),
            unit: PATIENCE,
            count: 0,
        })
    }

    /// v ← the prox of gᵢ at v
    pub fn prox(&mut self, v: &mut [f64], step: f64) -> Result<()> {
        let Some([point, subgradient]) = &mut self.witness else {
            return self.g.prox(v, step, &self.metric);
        };
        point.copy_from_slice(v);
        self.g.prox(point, step, &self.metric)?;
        self.metric.subgradient(subgradient, v, point, step);
        v.copy_from_slice(point);
        self.has_stepped = true;
        Ok(())
    }

    /// Offers the subgradients of the local terms at x.
    pub fn offer(&mut self, x: &[f64], local: &mut Candidate<f64>) -> Result<()> {
        self.h.offer(x, local)?;
        match self.witness.as_ref().filter(|_| self.has_stepped) {
            Some([point, subgradient]) => self.g.offer(point, subgradient, local),
            None => Ok(()),
        }
    }
}

/// A sequence of steps.
pub struct Steps {
    first: f64,
    schedule: Schedule,
    unit: f64,
    count: usize,
}

impl Steps {
    pub fn advance(&mut self) -> f64 {
        let time = 1.0 + self.count as f64 / self.unit;
        self.count += 1;
        match self.schedule {
            Schedule::Constant => self.first,
            Schedule::Inverse => self.first / time,
            Schedule::InverseSqrt => self.first / time.sqrt(),
        }
    }
}
