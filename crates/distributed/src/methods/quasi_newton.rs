//! Distributed proximal L-BFGS (Lee, Lim and Wright, 2018). Each iteration costs one all-reduce, of
//! the local terms' gradient ∇h. Every agent then finds by itself
//!
//! x⁺ = argmin ∇h(x)ᵀd + ½σ·dᵀBd + shared(x + d),
//!
//! where B is the limited-memory BFGS matrix, and σ grows from one until the objective falls.

use std::collections::VecDeque;
use std::sync::Arc;

use fenchel_core::{Function, Properties, Result, Smooth, Status, Step, Term};
use fenchel_kernels::array;
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::{Chain, Metric};
use fenchel_solvers::{Method, MethodOptions};

use super::pooled::{begin, check_slopes, long_memory, rule_of};
use crate::agent::{Agent, Protocol};
use crate::terms::Terms;

const SUFFICIENT_DECREASE: f64 = 1e-4;
const MOST_TRIALS: usize = 40;
/// A model is solved until its steps have shrunk by this factor.
const ACCURACY: f64 = 1e-3;
/// The work that a round is taken to be worth, beside a few gradients.
const ROUND_WORK: f64 = 4e6;

/// B = scale·F⁻¹ + Σ yyᵀ/yᵀs − Σ aaᵀ/aᵀs, where a is the earlier pairs' B times s.
struct Model {
    x: Vec<f64>,
    gradient: Vec<f64>,
    metric: Metric<f64>,
    scale: f64,
    stiffness: f64,
    /// (s, y), oldest first.
    pairs: VecDeque<[Vec<f64>; 2]>,
    /// Each vector of the two sums, with its factor.
    ranks: Vec<(Vec<f64>, f64)>,
}

impl Model {
    /// out ← Bd
    fn bend(&self, d: &[f64], out: &mut [f64]) {
        let scale = self.scale;
        self.metric.update(out, [d, d], move |_, [d, _], f| scale * d / f);
        self.ranks.iter().for_each(|(v, factor)| array::add(out, factor * array::dot(v, d), v));
    }

    /// Learns from a step s over which the gradient changed by y, if h curved upwards there.
    fn learn(&mut self, s: Vec<f64>, y: Vec<f64>, memory: usize) {
        let (bend, change) = (array::dot(&s, &y), self.metric.dual_norm(&y));
        if !(bend > 1e-10 * self.metric.norm(&s) * change && bend.is_normal()) {
            // Where h is flat, only longer steps can show more.
            self.scale *= if change == 0.0 { 0.25 } else { 1.0 };
            return self.unroll();
        }
        self.scale = change / self.metric.norm(&s);
        self.pairs.push_back([s, y]);
        self.pairs.drain(..self.pairs.len().saturating_sub(memory));
        self.unroll();
    }

    fn unroll(&mut self) {
        self.ranks.clear();
        for k in 0..self.pairs.len() {
            let ([s, y], mut a) = (&self.pairs[k], vec![0.0; self.x.len()]);
            self.bend(s, &mut a);
            let old = array::dot(&a, s);
            if old.is_normal() && old > 0.0 {
                self.ranks.extend([(y.clone(), 1.0 / array::dot(y, s)), (a, -1.0 / old)]);
            }
        }
    }
}

/// The model's change from x, as a function of the new point.
struct Change<'m>(&'m Model);

impl Function<f64> for Change<'_> {
    fn dimension(&self) -> Option<usize> {
        Some(self.0.x.len())
    }

    fn value(&self, z: &[f64]) -> Result<f64> {
        self.gradient(z, &mut z.to_vec())
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<f64>> {
        Some(self)
    }
}

impl Smooth<f64> for Change<'_> {
    fn gradient(&self, z: &[f64], out: &mut [f64]) -> Result<f64> {
        let Model { x, gradient, stiffness, .. } = self.0;
        let (d, stiffness): (Vec<_>, _) =
            (z.iter().zip(x).map(|(z, x)| z - x).collect(), *stiffness);
        self.0.bend(&d, out);
        let [change] = array::sweep([gradient, &d], [out], move |[g, d], [out]| {
            *out = g + stiffness * *out;
            [0.5 * (g + *out) * d]
        });
        Ok(change)
    }

    /// A guess, which backtracking corrects.
    fn lipschitz(&self) -> Option<f64> {
        Some(self.0.stiffness * self.0.scale)
    }
}

pub struct QuasiNewton<'p> {
    agent: &'p Agent<'p>,
    model: Model,
    memory: usize,
    /// h(x)
    value: f64,
}

impl<'p> QuasiNewton<'p> {
    pub fn new(agent: &'p Agent<'p>, start: &[f64]) -> Result<Self> {
        check_slopes(agent)?;
        if agent.census.is_opaque {
            return Err(agent.unfit("some term has no value"));
        }
        // A gradient method finds a start in every domain, and refuses shared terms without a prox.
        let mut candidate = Candidate::new(agent.whole, true);
        begin(agent, (Method::Ista, &MethodOptions::default()), agent.whole, start)?
            .offer(&mut candidate)?;
        let (mut x, mut gradient) = (candidate.x, agent.whole.zeros());
        let (_, rough) = agent.shared.split(|part| part.is_smooth());
        if !agent.shared.problem.value(&x)?.is_finite()
            && let Ok(mut chain) = Chain::of(&rough, x.len())
        {
            chain.prox(&mut x, f64::EPSILON * agent.shared.scales()?.step(1.0), &Metric(None))?;
        }
        let value = agent.pooled.gradient(&x, &mut gradient)?;
        let metric =
            if agent.census.is_separable { agent.census.metric.clone() } else { Metric(None) };
        let slope = metric.dual_norm(&gradient);
        let guesses = [slope * (slope / value.abs()), slope / metric.norm(&x), slope];
        let scale = guesses.into_iter().find(|scale| scale.is_normal()).unwrap_or(1.0);
        let (pairs, ranks) = Default::default();
        let memory = agent.options.memory.unwrap_or(long_memory(x.len()));
        let model = Model { x, gradient, metric, scale, stiffness: 1.0, pairs, ranks };
        Ok(Self { agent, model, memory, value })
    }

    /// The model's minimizer, roughly, and the change in h that it predicts there.
    fn propose(&self) -> Result<(Vec<f64>, f64)> {
        let (agent, model) = (self.agent, &self.model);
        let shared = &agent.shared.problem.terms()[..agent.shared.parts.len()];
        let mut terms: Vec<Term<f64>> = shared.to_vec();
        terms.push(Term::new(Arc::new(Change(model))));
        let terms = Terms::new("shared", &terms, model.x.len())?;
        let structure = terms.structure(Some(&model.x));
        let options = MethodOptions { metric: Some(rule_of(&model.metric)), ..Default::default() };
        let mut fista = begin(agent, (Method::Fista, &options), &structure, &model.x)?;
        let work = (4 * (model.ranks.len() + 4) * model.x.len()) as f64;
        let budget = ((ROUND_WORK + 4.0 * agent.census.work) / work).clamp(10.0, 500.0) as usize;
        let mut first = None;
        for _ in 0..budget {
            let has_ended = fista.step(&agent.watch)? != Step::Continue;
            let residual = fista.hint().unwrap_or(0.0);
            if has_ended || residual <= ACCURACY * *first.get_or_insert(residual) {
                break;
            }
        }
        agent.watch.check()?;
        let mut candidate = Candidate::new(&structure, true);
        fista.offer(&mut candidate)?;
        Change(model).value(&candidate.x).map(|change| (candidate.x, change))
    }
}

impl Protocol for QuasiNewton<'_> {
    fn step(&mut self) -> Result<Step> {
        let (shared, mut gradient) = (self.agent.shared.problem, self.agent.whole.zeros());
        let before = shared.value(&self.model.x)?;
        self.model.stiffness = 1.0;
        for _ in 0..MOST_TRIALS {
            let (x, predicted) = self.propose()?;
            if x == self.model.x {
                break;
            }
            let (value, rise) =
                (self.agent.pooled.gradient(&x, &mut gradient)?, shared.value(&x)? - before);
            let noise = 16.0 * f64::EPSILON * (self.value.abs() + before.abs());
            let falls = value - self.value + rise
                <= SUFFICIENT_DECREASE * (predicted + rise).min(0.0) + noise;
            let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect();
            let (s, y) =
                (difference(&x, &self.model.x), difference(&gradient, &self.model.gradient));
            // A step that overshot by far has met a curvature that does not hold near x.
            if value - self.value <= 100.0 * predicted.abs() + noise {
                self.model.learn(s, y, self.memory);
                self.model.stiffness *= 2.0;
            } else {
                self.model.stiffness *= 30.0;
            }
            if falls {
                (self.model.x, self.model.gradient, self.value) = (x, gradient, value);
                return Ok(Step::Continue);
            }
        }
        Ok(Step::Finish(Status::Stalled))
    }

    fn offer(&mut self, _: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.model.x);
        Ok(())
    }
}
