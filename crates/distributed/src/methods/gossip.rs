//! Gradient steps between rounds of gossip: x⁺ = prox_γg(Wx − γy), where y is
//!
//! - ∇h(x) in decentralized gradient descent (Nedić and Ozdaglar, 2009);
//! - a tracker of the mean gradient, y⁺ = Wy + ∇h(x⁺) − ∇h(x) (Nedić, Olshevsky and Shi, 2017);
//! - ∇h(x) + c in EXTRA, with c⁺ = c + (x − Wx)/2γ (Shi, Ling, Wu and Yin, 2015).

use fenchel_core::{Error, Reduction, Result, Step};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;

use super::mixer::{Mixer, check_fixed};
use super::stepper::{Stepper, Steps};
use crate::agent::{Agent, Protocol};
use crate::{Graph, Method};

pub struct Gossip<'p> {
    agent: &'p Agent<'p>,
    f: Stepper<'p>,
    mixer: Mixer<'p>,
    steps: Steps,
    x: Vec<f64>,
    /// x, and then the tracker if there is one.
    message: Vec<f64>,
    gradient: Vec<f64>,
    /// y − ∇h(x)
    correction: Vec<f64>,
}

/// The graph of a method that gossips.
pub fn graph_of<'p>(agent: &Agent<'p>) -> Result<&'p Graph> {
    let reason = || format!("{} needs one, such as a ring of the agents", agent.method);
    agent.graph.ok_or_else(|| Error::invalid("graph", reason()))
}

/// γL, for a mixing with this `least` eigenvalue and spectral `gap`. The first bound keeps the method
/// stable. Beyond the second, agents would disagree for longer than the step saves.
fn reach(method: Method, (least, gap): (f64, f64)) -> f64 {
    match method {
        Method::Dgd => (0.5 * (1.0 + least)).min(gap),
        Method::GradientTracking => (0.4 * (1.0 + least).powi(2)).min(3.0 * gap),
        _ => (0.2 * (5.0 + 3.0 * least)).min(2.0 * gap.sqrt()),
    }
}

impl<'p> Gossip<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64], boldness: f64) -> Result<Self> {
        let (graph, chebyshev) = (graph_of(agent)?, agent.options.chebyshev == Some(true));
        if chebyshev || agent.method == Method::Extra {
            check_fixed(graph, if chebyshev { "chebyshev" } else { "extra" })?;
        }
        let (mut f, mixer) =
            (Stepper::new(agent, x)?, Mixer::for_methods(agent.team, graph, chebyshev));
        let reach = agent.options.step.unwrap_or_else(|| reach(agent.method, mixer.spectrum()));
        let steps = f.steps(x, boldness * reach, Reduction::Max)?;
        let message = x.repeat(if agent.method == Method::GradientTracking { 2 } else { 1 });
        let [gradient, correction] = [(); 2].map(|()| agent.own.zeros());
        Ok(Self { agent, f, mixer, steps, x: x.to_vec(), message, gradient, correction })
    }
}

impl Protocol for Gossip<'_> {
    fn step(&mut self) -> Result<Step> {
        let Self { agent, f, x, message, gradient, correction, .. } = self;
        let (step, length) = (self.steps.advance(), x.len());
        agent.trouble.attempt(&agent.watch, || f.h.gradient(x, gradient));
        message[..length].copy_from_slice(x);
        if agent.method == Method::GradientTracking {
            array::assign(&mut message[length..], [gradient, correction], |[g, c]| g + c);
        }
        self.mixer.mix(message)?;

        let (mixed, tracker) = message.split_at_mut(length);
        // EXTRA's correction needs x − Wx, which x holds until the new point replaces it.
        array::add(x, -1.0, mixed);
        f.metric.update(mixed, [gradient, correction], move |x, [g, c], f| x - step * f * (g + c));
        match agent.method {
            Method::GradientTracking => {
                array::assign(correction, [tracker, gradient], |[y, g]| y - g)
            }
            Method::Extra => {
                f.metric.update(correction, [x, x], move |c, [d, _], f| c + d / (2.0 * step * f))
            }
            _ => {}
        }
        x.copy_from_slice(mixed);
        agent.trouble.attempt(&agent.watch, || f.prox(x, step));
        Ok(Step::Continue)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.x);
        self.f.offer(&self.x, local)
    }
}
