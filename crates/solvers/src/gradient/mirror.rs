//! Mirror descent (Beck and Teboulle, 2003): a step against a subgradient, Euclidean and projected,
//! or multiplicative on a simplex. The answer is the average of the iterates.
//!
//! Unless it is fixed, the step is the distance travelled over the root of the sum of the squared
//! subgradients (Ivgi, Hinder and Carmon, 2023), and the average covers the last half of the run.

use fenchel_core::{Error, Form, Result, Step, Watch};
use fenchel_kernels::math::exp;
use fenchel_kernels::{Real, array, memory};

use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::{Chain, Metric, Part, Structure, column_metric};
use crate::{Geometry, MethodOptions};

pub struct MirrorDescent<'p, T: Real> {
    parts: Vec<Part<'p, T>>,
    constraint: Chain<'p, T>,
    /// The simplex's radius, in the entropic geometry.
    simplex: Option<f64>,
    fixed_step: Option<f64>,
    metric: Metric<T>,
    x: Vec<T>,
    start: Vec<T>,
    /// The furthest that x has been from the start, and the sum of the squared subgradients.
    travelled: f64,
    squares: f64,
    count: usize,
    /// The number of iterates in the averages of x and of each term's subgradient.
    averaged: usize,
    average: Vec<T>,
    duals: Vec<Vec<T>>,
    slopes: Vec<Vec<T>>,
    gradient: Vec<T>,
    buffer: Vec<T>,
}

impl<'p, T: Real> MirrorDescent<'p, T> {
    pub fn start(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let (parts, sets) =
            structure.split(|part| part.is_smooth() || part.function.as_subgradient().is_some());
        structure.require(
            &structure.parts,
            |part| part.properties.convex || part.is_smooth(),
            "is not convex",
        )?;
        let mut constraint = Chain::of(&sets, start.len()).map_err(|part| {
            structure
                .refuse(part, "has no subgradient, nor a prox together with the other such terms")
        })?;
        if parts.is_empty() {
            return Err(Refusal::Unfit("no term has a subgradient".into()));
        }
        let radius = match sets.as_slice() {
            [set] if !set.is_composed() => match set.form() {
                Some(Form::Simplex { radius }) if radius > 0.0 => Some(radius),
                _ => None,
            },
            _ => None,
        };
        let simplex = match options.geometry {
            Some(Geometry::Entropy) if radius.is_none() => {
                return Err(Refusal::Unfit(
                    "the entropic geometry needs a simplex as the one constraint".into(),
                ));
            }
            Some(Geometry::Euclidean) => None,
            _ => radius,
        };
        if simplex.is_none() {
            structure.require(
                &parts,
                |part| !part.has_domain(),
                "has a domain that a Euclidean step could leave",
            )?;
        }
        let is_free = options.step.is_none() && constraint.is_separable();
        let metric = if is_free { column_metric(&parts, start.len(), None)? } else { Metric(None) };
        let (mut x, length) = (start.to_vec(), start.len() as f64);
        let travelled = match simplex {
            Some(radius) if array::max_norm(start) == 0.0 => {
                x.fill(T::from_f64(radius / length));
                (2.0 * length.ln()).sqrt()
            }
            Some(_) if start.iter().any(|&entry| entry <= T::default()) => {
                return Err(
                    Error::invalid("x0", "must be positive in the entropic geometry").into()
                );
            }
            Some(radius) => {
                array::scale(&mut x, radius / array::sum([start], |[x]| x));
                (2.0 * length.ln()).sqrt()
            }
            None => {
                constraint.prox(&mut x, f64::MIN_POSITIVE.sqrt(), &Metric(None))?;
                1e-2 * structure.scales()?.point
            }
        };
        let vectors = || parts.iter().map(|part| memory::zeros(part.length)).collect();
        Ok(Box::new(Self {
            constraint,
            simplex,
            fixed_step: options.step,
            metric,
            start: x.clone(),
            travelled,
            squares: 0.0,
            count: 0,
            averaged: 0,
            average: x.clone(),
            duals: vectors(),
            slopes: vectors(),
            gradient: structure.zeros(),
            buffer: memory::zeros(structure.longest()),
            x,
            parts,
        }))
    }
}

impl<T: Real> Iteration<T> for MirrorDescent<'_, T> {
    fn step(&mut self, _: &Watch) -> Result<Step> {
        for (part, slope) in self.parts.iter().zip(&mut self.slopes) {
            part.subgradient(part.image(&self.x, &mut self.buffer)?, slope)?;
        }
        let pairs = self.parts.iter().copied().zip(self.slopes.iter().map(Vec::as_slice));
        Part::sum_adjoints(pairs, &mut self.gradient, &mut self.buffer[..self.x.len()])?;

        if self.fixed_step.is_none() && self.count.is_power_of_two() {
            self.averaged = 0;
        }
        (self.count, self.averaged) = (self.count + 1, self.averaged + 1);
        let share = 1.0 / self.averaged as f64;
        let pairs = self.duals.iter_mut().zip(&self.slopes).chain([(&mut self.average, &self.x)]);
        for (average, latest) in pairs {
            array::update(average, [latest], move |average, [new]| {
                average + share * (new - average)
            });
        }

        let (x, gradient) = (&mut self.x, &self.gradient);
        if let Some(radius) = self.simplex {
            // Only differences between the entries of the gradient matter.
            let least = gradient.iter().fold(f64::INFINITY, |least, g| least.min(g.to_f64()));
            let mean = array::dot(x, gradient) / radius;
            self.squares +=
                array::sum([x, gradient], move |[x, g]| x * (g - mean) * (g - mean)) / radius;
            let longest = 1.0 / (mean - least).max(f64::MIN_POSITIVE);
            let step =
                self.fixed_step.unwrap_or((self.travelled / self.squares.sqrt()).min(longest));
            let [total] = array::sweep([gradient], [x], move |[g], [x]| {
                *x *= exp(step * (least - g));
                [*x]
            });
            array::scale(x, radius / total);
        } else {
            self.squares += self.metric.dual_norm(gradient).powi(2);
            self.travelled = self.travelled.max(self.metric.distance(x, &self.start));
            let step = self.fixed_step.unwrap_or(self.travelled / self.squares.sqrt());
            if step.is_finite() {
                self.metric.update(x, [gradient; 2], move |x, [g, _], f| x - step * f * g);
                self.constraint.prox(x, step, &self.metric)?;
            }
        }
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.average);
        if self.count > 0 {
            for (&part, dual) in self.parts.iter().zip(&self.duals) {
                array::copy(candidate.dual(part), dual);
            }
            let pairs = self.parts.iter().copied().zip(self.duals.iter().map(Vec::as_slice));
            Part::sum_adjoints(pairs, &mut self.gradient, &mut self.buffer[..self.x.len()])?;
            // The constraint takes on what the other terms leave; that is no subgradient yet, so only
            // a conjugate may judge it.
            array::scale(&mut self.gradient, -1.0);
            if self.constraint.parts().all(|part| part.function.as_conjugate().is_some()) {
                self.constraint.offer(&self.average, &self.gradient, candidate)?;
            }
        }
        Ok(())
    }
}
