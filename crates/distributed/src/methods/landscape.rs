//! The gradient of a sum of terms, exact or from a few rows, and its curvature.

use std::sync::PoisonError;

use fenchel_core::{Result, largest_eigenvalue_within};
use fenchel_kernels::{Line, Order, Scratch, array};
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::{Metric, Part, SmoothSum};
use fenchel_solvers::passes::{Failure, RowSum, row_sum};
use rand::RngExt;

use crate::agent::{Agent, Rng};

/// A subgradient step moves x by about this share of the size that the data suggest.
const KINKED_STRIDE: f64 = 0.1;
/// A curvature that was only measured at the start counts for this much more.
const CAUTION: f64 = 2.0;
const PROBES: usize = 12;

/// Whether a term has a gradient or a subgradient.
pub fn has_slope(part: Part<f64>) -> bool {
    part.is_smooth() || part.function.as_subgradient().is_some()
}

/// A sum of terms that each have a slope.
pub struct Slopes<'p> {
    pub parts: Vec<Part<'p, f64>>,
    space: Scratch<Vec<f64>>,
}

impl<'p> Slopes<'p> {
    pub fn new(parts: Vec<Part<'p, f64>>) -> Self {
        Self { parts, space: Scratch::new() }
    }

    /// Writes a subgradient of the sum at x, and returns its value.
    pub fn evaluate(&self, x: &[f64], out: &mut [f64]) -> Result<f64> {
        out.fill(0.0);
        let values = self.parts.iter().map(|part| {
            self.space.with_slice(x.len() + 2 * part.length, |space| {
                let (pulled, space) = space.split_at_mut(x.len());
                let (image, slope) = space.split_at_mut(part.length);
                let image = part.image(x, image)?;
                let value = match (part.function.as_smooth(), part.function.as_subgradient()) {
                    (Some(smooth), _) => smooth.gradient(image, slope)?,
                    (_, convex) => convex.map_or(Ok(f64::NAN), |f| f.subgradient(image, slope))?,
                };
                array::add(out, 1.0, part.pulled_back(slope, pulled)?);
                Ok(value)
            })
        });
        values.sum()
    }

    /// Offers the subgradients at x of the terms with kinks.
    pub fn offer(&self, x: &[f64], candidate: &mut Candidate<f64>) -> Result<()> {
        self.parts.iter().filter(|part| !part.is_smooth()).try_for_each(|&part| {
            self.space.with_slice(part.length, |image| {
                let image = part.image(x, image)?;
                part.subgradient(image, candidate.dual_at(part, image))
            })
        })
    }
}

/// The term whose rows are drawn.
struct Batch<'p> {
    rows: RowSum<'p>,
    size: usize,
    failure: Failure,
    rng: Rng,
    line: Line,
    scores: [Vec<f64>; 2],
}

impl Batch<'_> {
    /// Adds the gradients of rows drawn at random, times the rows that each stands for.
    fn add(&mut self, x: &[f64], out: &mut [f64]) -> Result<()> {
        let ([scores, slopes], rows) = (&mut self.scores, self.rows.rows());
        for _ in 0..self.size {
            let row = self.rng.random_range(0..rows);
            self.rows.read_row(row, &mut self.line);
            scores.fill(0.0);
            self.line.add_product(x, scores);
            self.rows.loss.slopes_at(row, scores, slopes);
            slopes.iter_mut().for_each(|slope| *slope *= rows as f64 / self.size as f64);
            self.line.add_outer(slopes, out);
        }
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    /// What drawing adds to the curvature that a step must respect (Gower et al., 2019), or NaN.
    fn curvature(&mut self, metric: &Metric<f64>) -> f64 {
        let (rows, width) = (self.rows.rows(), self.rows.outputs);
        let factor = |j: usize| metric.factors().map_or(1.0, |factors| factors[j * width]);
        let each = (0..rows).map(|row| {
            self.rows.read_row(row, &mut self.line);
            let square: f64 = self.line.entries().map(|(j, a)| factor(j) * a * a).sum();
            Some(square * self.rows.loss.curvature_bound_at(row)?)
        });
        let most = each.reduce(|a, b| Some(a?.max(b?))).flatten();
        most.map_or(f64::NAN, |most| most * rows as f64 / self.size as f64)
    }
}

/// The terms of fᵢ that an agent steps on.
pub struct Landscape<'p> {
    agent: &'p Agent<'p>,
    all: Slopes<'p>,
    /// With a batch, the other terms.
    drawn: Option<(Batch<'p>, Slopes<'p>)>,
}

impl<'p> Landscape<'p> {
    pub fn new(
        agent: &'p Agent<'p>,
        parts: Vec<Part<'p, f64>>,
        batch: Option<usize>,
    ) -> Result<Self> {
        let (failure, mut drawn) = (Failure::default(), None);
        if let Some(size) = batch.filter(|_| !agent.local.parts.is_empty()) {
            let local = parts.iter().filter(|part| part.index < agent.local.parts.len());
            let read = |&part| Some((part, row_sum(part, fenchel_solvers::Method::Sgd, &failure)?));
            let (loss, mut rows) = (local.filter_map(read).max_by_key(|(_, rows)| rows.rows()))
                .ok_or_else(|| {
                    agent.unfit("a batch needs a local loss over rows, or a FiniteSum")
                })?;
            if size < rows.rows() {
                rows.arrange(Order::RowMajor, &agent.watch)?;
                let (line, scores) = (rows.line(), [(); 2].map(|()| vec![0.0; rows.outputs]));
                let batch = Batch { rows, size, failure, rng: agent.own_rng(0), line, scores };
                let rest = parts.iter().copied().filter(|part| part.index != loss.index).collect();
                drawn = Some((batch, Slopes::new(rest)));
            }
        }
        Ok(Self { agent, all: Slopes::new(parts), drawn })
    }

    pub fn is_smooth(&self) -> bool {
        self.all.parts.iter().all(|part| part.is_smooth())
    }

    pub fn offer(&mut self, x: &[f64], candidate: &mut Candidate<f64>) -> Result<()> {
        self.all.offer(x, candidate)
    }

    /// Writes the gradient at x, or an unbiased estimate.
    pub fn gradient(&mut self, x: &[f64], out: &mut [f64]) -> Result<()> {
        match &mut self.drawn {
            Some((batch, rest)) => rest.evaluate(x, out).and_then(|_| batch.add(x, out)),
            None => self.all.evaluate(x, out).map(drop),
        }
    }

    /// Lᵢ in `metric`: the terms' own bound, or else what can be measured near x.
    pub fn curvature(&mut self, x: &[f64], metric: &Metric<f64>) -> Result<f64> {
        let is_bounded = |part: &Part<f64>| part.hessian().is_some() || part.lipschitz().is_some();
        let whole = match self.all.parts.iter().all(is_bounded) {
            true => {
                let mut sum = SmoothSum::new(self.all.parts.clone(), x.len());
                sum.top_curvature(metric, &Part::lipschitz)?.upper
            }
            false => CAUTION * self.measure(x, metric)?,
        };
        let drawn = self.drawn.as_mut().map_or(0.0, |(batch, _)| batch.curvature(metric));
        let curvature = whole + if drawn.is_nan() { whole } else { drawn };
        Ok(if curvature.is_finite() { curvature } else { 0.0 })
    }

    /// The largest eigenvalue of the Hessian at x, by differences of gradients.
    fn measure(&mut self, x: &[f64], metric: &Metric<f64>) -> Result<f64> {
        let [mut here, mut there, mut nearby] = [(); 3].map(|()| vec![0.0; x.len()]);
        self.all.evaluate(x, &mut here)?;
        let size = metric.norm(x).max(self.agent.own.scales()?.point);
        if !self.is_smooth() {
            return Ok(metric.dual_norm(&here) / (KINKED_STRIDE * size));
        }
        let change = f64::EPSILON.cbrt() * size;
        let top = largest_eigenvalue_within(x.len(), PROBES, |v, out| {
            metric.colour(&mut nearby, v, change * change);
            array::add(&mut nearby, 1.0, x);
            self.all.evaluate(&nearby, &mut there)?;
            array::update(&mut there, [&here], move |there, [here]| (there - here) / change);
            metric.colour(out, &there, 1.0);
            Ok(())
        });
        Ok(top?.lower.abs())
    }
}
