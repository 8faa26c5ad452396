//! Consensus ADMM (Boyd et al., 2011, section 7.1), with one all-reduce an iteration:
//!
//! xᵢ = prox_{localᵢ/ρ}(z − uᵢ),  z⁺ = prox_{shared/mρ}(mean of xᵢ + uᵢ),  uᵢ⁺ = uᵢ + xᵢ − z⁺

use fenchel_core::{Result, Step};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::{Metric, Part};

use super::{Penalty, Resolvent};
use crate::agent::{Agent, Protocol};

pub struct ConsensusAdmm<'p> {
    agent: &'p Agent<'p>,
    /// They hold xᵢ and z.
    local: Resolvent<'p>,
    shared: Resolvent<'p>,
    metric: Metric<f64>,
    penalty: Penalty,
    u: Vec<f64>,
    target: Vec<f64>,
    previous: Vec<f64>,
    /// ‖xᵢ − z‖² and ‖z − z⁻‖², which travel with the next iteration's sum.
    squares: [f64; 2],
}

impl<'p> ConsensusAdmm<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64]) -> Result<Self> {
        let is_textbook = agent.options.rho.is_some();
        let is_simple =
            |part: &Part<f64>| part.is_smooth() || part.is_composed() || part.is_separable();
        let evens = !is_textbook && agent.shared.parts.iter().all(is_simple);
        let metric = if evens { agent.census.metric.clone() } else { Metric(None) };
        let mut guess = [0.0; 2];
        if !is_textbook {
            let (scales, holds_terms) = (agent.local.scales()?, !agent.local.parts.is_empty());
            guess = if holds_terms { [-scales.step(1.0).ln(), 1.0] } else { guess };
            agent.team.sum(&mut guess)?;
        }
        // The guess is a mean curvature, which the metric brings down to a typical one.
        let mean = |f: &[f64]| array::sum([f], |[f]| 1.0 / f) / f.len() as f64;
        let guess = (guess[0] / guess[1]).exp() / metric.factors().map_or(1.0, mean);
        let [u, target, previous] = [(); 3].map(|()| agent.local.zeros());
        Ok(Self {
            agent,
            local: Resolvent::new(agent.local, None, &metric, (x, is_textbook))?,
            shared: Resolvent::new(agent.shared, None, &metric, (x, is_textbook))?,
            metric,
            penalty: Penalty::new(agent.options, guess),
            u,
            target,
            previous,
            squares: [0.0; 2],
        })
    }
}

impl Protocol for ConsensusAdmm<'_> {
    fn step(&mut self) -> Result<Step> {
        let Self { agent, local, shared, metric, penalty, u, target, previous, .. } = self;
        let (step, alpha) = (1.0 / penalty.rho, penalty.relaxation);
        previous.copy_from_slice(&shared.x);
        array::assign(target, [previous, u], |[z, u]| z - u);
        local.solve(target, step, &agent.watch)?;
        array::update(u, [&local.x, previous], move |u, [x, z]| u + z + alpha * (x - z));

        target.copy_from_slice(u);
        let [disagreement, movement] = agent.team.sum_with(target, self.squares)?;
        array::scale(target, 1.0 / agent.count());
        shared.solve(target, step / agent.count(), &agent.watch)?;
        let factor = penalty.review(disagreement, movement);
        array::update(u, [&shared.x], move |u, [z]| factor * (u - z));
        self.squares =
            [&local.x, &*previous].map(|other| metric.distance(other, &shared.x).powi(2));
        Ok(Step::Continue)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.shared.x);
        self.local.offer(local).and_then(|()| self.shared.offer(shared))
    }

    fn iterate(&self) -> Option<&[f64]> {
        Some(&self.local.x)
    }
}
