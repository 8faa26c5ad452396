//! The methods, each written once from one agent's side, and the automatic choice among them.

mod consensus_admm;
mod gossip;
mod landscape;
mod linear;
mod local_steps;
mod mixer;
mod penalty;
mod pooled;
mod quantized;
mod quasi_newton;
mod resolvent;
mod stepper;
mod wake_ups;

use fenchel_core::{Error, Result};
use fenchel_solvers::iteration::Refusal;
use fenchel_solvers::parts::{Chain, Structure};

pub use self::linear::LinearModel;
pub use self::mixer::{Holder, Mixer, check_fixed};
pub use self::penalty::Penalty;
pub use self::pooled::Pooled;
pub use self::resolvent::Resolvent;
use crate::agent::{Agent, Protocol};
use crate::census::Census;
use crate::{Method, Settings};

/// The method that runs, and why. It is the same on all agents.
pub fn choose(
    settings: &Settings,
    census: &Census,
    shared: &Structure<f64>,
) -> (Method, &'static str) {
    let (_, rough) = shared.split(|part| part.is_smooth());
    let has_prox = Chain::of(&rough, shared.dimension).is_ok();
    match settings.method {
        Method::Auto if settings.options.compression.is_some() => {
            (Method::Ista, "compressed gradients allow no line search")
        }
        Method::Auto if !census.is_smooth => {
            (Method::ConsensusAdmm, "some local term is not smooth")
        }
        Method::Auto if rough.is_empty() => (Method::Lbfgs, "every term is smooth"),
        Method::Auto if !has_prox => (Method::ConsensusAdmm, "the shared terms have no cheap prox"),
        Method::Auto if census.is_opaque || !rough.iter().all(|part| part.properties.convex) => {
            (Method::Fista, "the local terms are smooth, and the shared ones have a prox")
        }
        Method::Auto => {
            (Method::ProximalLbfgs, "the local terms are smooth, and the shared ones have a prox")
        }
        method => (method, "it was asked for"),
    }
}

/// The agent's method at the point `x`. Steps that it [guesses](guesses_steps) are multiplied by
/// `boldness`.
pub fn start<'p>(agent: &'p Agent<'p>, x: &[f64], boldness: f64) -> Result<Box<dyn Protocol + 'p>> {
    Ok(match agent.method {
        _ if is_inexact(agent) => Box::new(quantized::Descent::new(agent, x, boldness)?),
        Method::Newton => {
            return Err(agent.unfit("it takes a squared or a logistic loss of each agent's matrix, with l1, l2 and sign terms"));
        }
        Method::ProximalLbfgs => Box::new(quasi_newton::QuasiNewton::new(agent, x)?),
        Method::ConsensusAdmm => Box::new(consensus_admm::ConsensusAdmm::new(agent, x)?),
        Method::Dgd | Method::GradientTracking | Method::Extra => {
            Box::new(gossip::Gossip::new(agent, x, boldness)?)
        }
        Method::AsyncPrimalDual => Box::new(wake_ups::WakeUps::new(agent, x, boldness)?),
        Method::Fedavg | Method::Scaffold | Method::Proxskip => {
            Box::new(local_steps::LocalSteps::new(agent, x, boldness)?)
        }
        _ => Box::new(pooled::AllReduced::new(agent, x)?),
    })
}

/// The error of a method of one machine that does not start.
fn explain(refusal: Refusal, unfit: impl FnOnce(String) -> Error) -> Error {
    match refusal {
        Refusal::Unfit(why) => unfit(why),
        Refusal::Failed(error) => error,
    }
}

fn is_inexact(agent: &Agent) -> bool {
    agent.method == Method::Sgd || agent.options.compression.is_some()
}

/// Whether the method's steps rest on an estimate of the curvature, with no search to correct them.
pub fn guesses_steps(agent: &Agent) -> bool {
    let works_locally =
        matches!(agent.method, Method::Fedavg | Method::Scaffold | Method::Proxskip);
    agent.options.step.is_none() && (agent.method.gossips() || works_locally || is_inexact(agent))
}
