//! x⁺ = prox_γg(x − γΣᵢQ(∇hᵢ(x))), where a gradient may come from a batch, and Q may round each entry
//! at random to one of a few levels (Alistarh et al., 2017).
//!
//! All agents round to the same levels, so that their small integers, packed side by side, add up in
//! an ordinary all-reduce. With a step of its own choosing the method rounds only the change in each
//! gradient, and the noise then fades at the optimum (Mishchenko et al., 2019).

use fenchel_core::{Communicator, Reduction, Result, Step};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::Part;
use rand::RngExt;

use super::stepper::{Stepper, Steps};
use crate::agent::{Agent, Protocol, Rng};
use crate::{Method, Team};

const LEVELS: usize = 4;

struct Quantizer {
    levels: f64,
    /// The base in which a sum over all agents is one digit, and the digits that a word holds exactly.
    base: u64,
    digits: usize,
    words: Vec<f64>,
    rng: Rng,
}

impl Quantizer {
    fn new(agent: &Agent) -> Self {
        let levels = agent.options.levels.unwrap_or(LEVELS);
        let base = (2 * levels * agent.team.size() + 1) as u64;
        let digits = (1_u64 << f64::MANTISSA_DIGITS).ilog(base) as usize;
        let words = vec![0.0; agent.own.dimension.div_ceil(digits)];
        Self { levels: levels as f64, base, digits, words, rng: agent.own_rng(1) }
    }

    /// Rounds `own`, and writes the sum over agents of what they have rounded theirs to.
    fn sum(&mut self, team: &Team, own: &mut [f64], total: &mut [f64]) -> Result<()> {
        let largest = array::max_norm(own);
        let mut largest = [if largest.is_nan() { f64::INFINITY } else { largest }];
        team.all_reduce(&mut largest, Reduction::Max)?;
        let (levels, unit) = (self.levels, (largest[0] / self.levels).max(f64::MIN_POSITIVE));
        for (word, entries) in self.words.iter_mut().zip(own.chunks_mut(self.digits)) {
            *word = entries.iter_mut().rev().fold(0, |word, entry| {
                let level =
                    (*entry / unit + self.rng.random::<f64>()).floor().clamp(-levels, levels);
                *entry = level * unit;
                word * self.base + (level + levels) as u64
            }) as f64;
        }
        team.sum(&mut self.words)?;
        let offset = levels * team.size() as f64;
        for (&word, entries) in self.words.iter().zip(total.chunks_mut(self.digits)) {
            entries.iter_mut().fold(word as u64, |word, entry| {
                *entry = unit * ((word % self.base) as f64 - offset);
                word / self.base
            });
        }
        Ok(())
    }
}

pub struct Descent<'p> {
    agent: &'p Agent<'p>,
    f: Stepper<'p>,
    steps: Steps,
    quantizer: Option<Quantizer>,
    /// The share of each message that joins the estimates, which the next is the difference from.
    rate: f64,
    x: Vec<f64>,
    /// Gradients and estimates are in the coordinates that the metric evens out.
    gradient: Vec<f64>,
    total: Vec<f64>,
    estimate: Vec<f64>,
    total_estimate: Vec<f64>,
}

impl<'p> Descent<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64], boldness: f64) -> Result<Self> {
        let is_penalty = |part: &&Part<f64>| !(part.is_smooth() || part.properties.indicator);
        if let Some(&part) =
            agent.shared.parts.iter().find(is_penalty).filter(|_| agent.method == Method::Gd)
        {
            return Err(agent.unfit(&format!("shared {} is not smooth", agent.shared.label(part))));
        }
        let mut f = Stepper::new(agent, x)?;
        let quantizer = agent.options.compression.map(|_| Quantizer::new(agent));
        let fidelity = quantizer.as_ref().map_or(1.0, |q| q.levels / (q.levels + 1.0));
        let learns = quantizer.is_some() && agent.options.step.is_none();
        let [gradient, total, estimate, total_estimate] = [(); 4].map(|()| agent.own.zeros());
        Ok(Self {
            agent,
            steps: f.steps(x, boldness * fidelity, Reduction::Sum)?,
            f,
            quantizer,
            rate: if learns { fidelity } else { 0.0 },
            x: x.to_vec(),
            gradient,
            total,
            estimate,
            total_estimate,
        })
    }
}

impl Protocol for Descent<'_> {
    fn step(&mut self) -> Result<Step> {
        let Self { agent, f, x, gradient, total, estimate, total_estimate, .. } = self;
        let step = self.steps.advance();
        f.h.gradient(x, total)?;
        f.metric.colour(gradient, total, 1.0);
        array::add(gradient, -1.0, estimate);
        match &mut self.quantizer {
            Some(quantizer) => quantizer.sum(agent.team, gradient, total)?,
            None => {
                total.copy_from_slice(gradient);
                agent.team.sum(total)?;
            }
        }
        f.metric
            .update(x, [total, total_estimate], move |x, [a, b], f| x - step * f.sqrt() * (a + b));
        array::add(estimate, self.rate, gradient);
        array::add(total_estimate, self.rate, total);
        // Each agent holds its share of the shared terms.
        f.prox(x, step * agent.count()).map(|()| Step::Continue)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.x);
        self.f.offer(&self.x, local)
    }
}
