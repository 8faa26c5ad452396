//! Federated methods. In an iteration, each agent of a random cohort takes K steps from x,
//!
//! y ← prox_γg(y − γ(∇h(y) − cᵢ + c)),
//!
//! and x becomes the mean of their y. FedAvg (McMahan et al., 2017) has no cᵢ. In SCAFFOLD
//! (Karimireddy et al., 2020) cᵢ is the mean gradient along the agent's last steps, and c the mean of
//! all cᵢ. ProxSkip (Mishchenko et al., 2022) averages after each step with a chance p, takes its prox
//! only then, and adds p(x − y)/γ to cᵢ; its cohorts are those of Condat et al. (2023).

use fenchel_core::{Communicator, Reduction, Result, Step};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;
use rand::RngExt;

use super::stepper::{Stepper, Steps};
use crate::Method;
use crate::agent::{Agent, Protocol, Rng};

const LOCAL_STEPS: usize = 10;

pub struct LocalSteps<'p> {
    agent: &'p Agent<'p>,
    f: Stepper<'p>,
    steps: Steps,
    local_steps: usize,
    cohort: usize,
    /// The same on all agents.
    rng: Rng,
    x: Vec<f64>,
    y: Vec<f64>,
    gradient: Vec<f64>,
    /// cᵢ, and the mean of all.
    control: Vec<f64>,
    mean_control: Vec<f64>,
    /// y, and then SCAFFOLD's change of cᵢ.
    message: Vec<f64>,
}

impl<'p> LocalSteps<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64], boldness: f64) -> Result<Self> {
        let (options, is_scaffold) = (agent.options, agent.method == Method::Scaffold);
        let fewest = if agent.method == Method::Proxskip { 2 } else { 1 };
        let cohort = (options.participation.unwrap_or(1.0) * agent.count()).round() as usize;
        let cohort = cohort.max(fewest).min(agent.team.size());
        // Control variates that are rounds old must not carry a cohort far.
        let reach = if is_scaffold { cohort as f64 / agent.count() } else { 1.0 };
        let mut f = Stepper::new(agent, x)?;
        let [y, gradient, control, mean_control] = [(); 4].map(|()| agent.own.zeros());
        Ok(Self {
            agent,
            steps: f.steps(x, boldness * reach, Reduction::Max)?,
            f,
            local_steps: options.local_steps.unwrap_or(LOCAL_STEPS),
            cohort,
            rng: agent.common_rng(0),
            x: x.to_vec(),
            y,
            gradient,
            control,
            mean_control,
            message: x.repeat(1 + usize::from(is_scaffold)),
        })
    }

    /// Draws the cohort, and says whether this agent is in it.
    fn is_drawn(&mut self) -> bool {
        let (agents, rank) = (self.agent.team.size(), self.agent.team.rank());
        self.cohort == agents
            || rand::seq::index::sample(&mut self.rng, agents, self.cohort)
                .iter()
                .any(|i| i == rank)
    }

    /// Takes `count` steps from x, and fills in the message.
    fn work(&mut self, count: usize, step: f64) -> Result<()> {
        let Self { agent, f, y, gradient, control, mean_control, .. } = self;
        let (point, change) = self.message.split_at_mut(y.len());
        y.copy_from_slice(&self.x);
        for _ in 0..count {
            agent.watch.check()?;
            f.h.gradient(y, gradient)?;
            array::add(gradient, -1.0, control);
            if agent.method == Method::Scaffold {
                array::add(change, 1.0 / count as f64, gradient);
                array::add(gradient, 1.0, mean_control);
            }
            f.metric.update(y, [gradient, gradient], move |y, [g, _], f| y - step * f * g);
            if agent.method != Method::Proxskip {
                f.prox(y, step)?;
            }
        }
        point.copy_from_slice(y);
        if agent.method == Method::Scaffold {
            array::add(control, 1.0, change);
        }
        Ok(())
    }

    /// ProxSkip's prox of the mean, with a step of γ/p, and its update of the control variates.
    fn settle(&mut self, step: f64, is_drawn: bool) -> Result<()> {
        let Self { f, x, y, control, mean_control, message: mean, .. } = self;
        let (agents, cohort) = (self.agent.count(), self.cohort as f64);
        f.metric.advance(x, mean, -step, mean_control);
        f.prox(x, step)?;
        let damping =
            if cohort < agents { agents * (cohort - 1.0) / (cohort * (agents - 1.0)) } else { 1.0 };
        let learn = |control: &mut [f64], y: &[f64], rate: f64| {
            f.metric.update(control, [x, y], move |c, [x, y], f| c + rate * (x - y) / f);
        };
        learn(mean_control, mean, damping / step * cohort / agents);
        learn(control, y, if is_drawn { damping / step } else { 0.0 });
        Ok(())
    }
}

impl Protocol for LocalSteps<'_> {
    fn step(&mut self) -> Result<Step> {
        let (step, is_drawn, mut count) = (self.steps.advance(), self.is_drawn(), self.local_steps);
        if self.agent.method == Method::Proxskip {
            let chance = 1.0 / self.local_steps as f64;
            count = 1 + (0..).take_while(|_| !self.rng.random_bool(chance)).count();
        }
        self.message.fill(0.0);
        if is_drawn {
            self.work(count, step)?;
        }
        self.agent.team.sum(&mut self.message)?;
        let (mean, change) = self.message.split_at_mut(self.x.len());
        array::scale(mean, 1.0 / self.cohort as f64);
        self.x.copy_from_slice(mean);
        match self.agent.method {
            Method::Scaffold => {
                array::add(&mut self.mean_control, 1.0 / self.agent.count(), change)
            }
            Method::Proxskip => self.settle(step * self.local_steps as f64, is_drawn)?,
            _ => {}
        }
        Ok(Step::Continue)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.x);
        self.f.offer(&self.x, local)
    }
}
