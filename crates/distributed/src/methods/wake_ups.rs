//! The asynchronous primal-dual method of Bianchi, Hachem and Iutzeler (2016). An agent i that wakes
//! updates its side of each edge's multiplier, and its point, from what it last heard:
//!
//! λᵢⱼ⁺ = (λᵢⱼ − λⱼᵢ)/2 + ρ(xᵢ − xⱼ)/2,  xᵢ⁺ = prox_γg(xᵢ − γ∇h(xᵢ) − γΣⱼ(ρ(xᵢ − xⱼ) − λⱼᵢ))
//!
//! It sends xᵢ⁺ alone, since a neighbour can work out λᵢⱼ⁺. Wake-ups are drawn from the seed, so each
//! agent knows which neighbours to wait for, and waits for no others.

use fenchel_core::{Communicator, Result, Step};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;
use rand::RngExt;

use super::gossip::graph_of;
use super::mixer::check_fixed;
use super::stepper::Stepper;
use crate::agent::{Agent, Protocol, Rng};

const PARTICIPATION: f64 = 0.5;

struct Edge {
    rank: usize,
    clock: Rng,
    is_awake: bool,
    /// xⱼ, λᵢⱼ and λⱼᵢ
    x: Vec<f64>,
    outward: Vec<f64>,
    inward: Vec<f64>,
}

pub struct WakeUps<'p> {
    agent: &'p Agent<'p>,
    f: Stepper<'p>,
    neighbours: &'p [usize],
    edges: Vec<Edge>,
    clock: Rng,
    step: f64,
    rho: f64,
    x: Vec<f64>,
    force: Vec<f64>,
    /// The neighbours that are awake, and their messages.
    awake: Vec<usize>,
    theirs: Vec<f64>,
    has_met: bool,
}

impl<'p> WakeUps<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64], boldness: f64) -> Result<Self> {
        let (graph, options, rank) = (graph_of(agent)?, agent.options, agent.team.rank());
        check_fixed(graph, agent.method.name())?;
        let (mut f, neighbours) = (Stepper::new(agent, x)?, graph.neighbours(rank, 0));
        let degree = neighbours.len() as f64;
        let is_fixed = options.step.and(options.rho).is_some();
        let curvature = if is_fixed { 0.0 } else { f.h.curvature(x, &f.metric)? / boldness };
        let rho = match (options.rho, options.step) {
            (Some(rho), _) => rho,
            (_, Some(step)) => 0.5 / step,
            _ => {
                let [curvatures, degrees] = agent.team.sum_with(&mut [], [curvature, degree])?;
                let rho = curvatures / degrees / (4.0 * (1.0 - graph.contraction()).sqrt());
                if rho.is_normal() { rho } else { 1.0 }
            }
        };
        // It converges if 1/γ > ρ·degree + L/2.
        let step = match options.step {
            Some(step) => step / degree.max(1.0),
            None => 1.0 / (1.01 * rho * degree.max(0.01) + 0.6 * curvature),
        };
        let edge = |&rank: &usize| {
            let [x, outward, inward] = [(); 3].map(|()| agent.own.zeros());
            Edge { rank, clock: agent.common_rng(rank), is_awake: false, x, outward, inward }
        };
        Ok(Self {
            agent,
            f,
            neighbours,
            edges: neighbours.iter().map(edge).collect(),
            clock: agent.common_rng(rank),
            step,
            rho,
            x: x.to_vec(),
            force: agent.own.zeros(),
            awake: Vec::with_capacity(neighbours.len()),
            theirs: vec![0.0; neighbours.len() * x.len()],
            has_met: false,
        })
    }

    /// Sends x if this agent `is_awake`, and hears from the neighbours that are.
    fn talk(&mut self, is_awake: bool) -> Result<()> {
        self.awake.clear();
        self.awake.extend(self.edges.iter().filter(|edge| edge.is_awake).map(|edge| edge.rank));
        let to = if is_awake { self.neighbours } else { &[] };
        let theirs = &mut self.theirs[..self.awake.len() * self.x.len()];
        self.agent.team.exchange(&self.x, to, &self.awake, theirs)?;
        let edges = self.edges.iter_mut().filter(|edge| edge.is_awake);
        edges.zip(theirs.chunks(self.x.len())).for_each(|(edge, x)| edge.x.copy_from_slice(x));
        Ok(())
    }
}

impl Protocol for WakeUps<'_> {
    fn step(&mut self) -> Result<Step> {
        if !std::mem::replace(&mut self.has_met, true) {
            self.edges.iter_mut().for_each(|edge| edge.is_awake = true);
            self.talk(true)?;
        }
        let Self { agent, f, edges, x, force, .. } = self;
        let (step, rho) = (self.step, self.rho);
        let chance = agent.options.participation.unwrap_or(PARTICIPATION);
        let is_awake = self.clock.random_bool(chance);
        // Multipliers are kept times the metric, in which form their updates need none.
        force.fill(0.0);
        if is_awake {
            agent.trouble.attempt(&agent.watch, || f.h.gradient(x, force));
            f.metric.update(force, [x, x], |g, _, f| f * g);
        }
        for edge in edges {
            edge.is_awake = edge.clock.random_bool(chance);
            let (moves, they_move) = (is_awake, edge.is_awake);
            let written = [&mut force[..], &mut edge.outward, &mut edge.inward];
            array::sweep([x, &edge.x], written, move |[x, y], [force, outward, inward]| {
                let (strain, mean) = (rho * (x - y), 0.5 * (*outward - *inward));
                *force += strain - *inward;
                *outward = if moves { mean + 0.5 * strain } else { *outward };
                *inward = if they_move { -mean - 0.5 * strain } else { *inward };
                []
            });
        }
        if is_awake {
            array::add(x, -step, force);
            agent.trouble.attempt(&agent.watch, || f.prox(x, step));
        }
        self.talk(is_awake).map(|()| Step::Continue)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.x);
        self.f.offer(&self.x, local)
    }
}
