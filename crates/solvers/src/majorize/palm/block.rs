//! The proximal gradient step on one block, in the caller's metric or by backtracking.

use std::ops::Range;

use fenchel_core::{Error, Result};
use fenchel_kernels::{array, memory};

use super::Block;
use crate::Objective;
use crate::parts::{Chain, Metric, Structure};

/// After a step the curvature is eased by the first factor, or by the second if the step met under a
/// tenth of it. After a failure it grows by a factor in the range.
const EASING: [f64; 2] = [0.9, 0.5];
const GROWTH: [f64; 2] = [1.5, 10.0];

/// The coupling at a point.
#[derive(Clone)]
pub struct Coupling<'a> {
    pub function: Objective<'a, f64>,
    pub x: Vec<f64>,
    pub value: f64,
    /// A change in value that rounding could make.
    pub noise: f64,
}

pub struct Stepper<'a> {
    pub index: usize,
    pub place: Range<usize>,
    given: &'a Block<'a>,
    chain: Chain<'a, f64>,
    /// The step on each entry is its factor in `metric`, over `curvature`.
    pub curvature: f64,
    metric: Metric<f64>,
    /// Where the last step began, and the coupling's gradient there.
    origin: Vec<f64>,
    pub gradient: Vec<f64>,
    /// The penalty where it ended.
    pub penalty: f64,
    /// A subgradient of the penalty there, and at the last point that was accepted.
    proposed: Vec<f64>,
    pub subgradient: Vec<f64>,
    buffer: Vec<f64>,
}

impl<'a> Stepper<'a> {
    /// For the entries of `x` from `first` on, which it moves into the penalty's domain.
    pub fn new(
        index: usize,
        given: &'a Block<'a>,
        penalty: Option<Structure<'a, f64>>,
        first: usize,
        x: &mut [f64],
    ) -> Result<Self> {
        let (length, place) = (given.length, first..first + given.length);
        let (own, mut chain) = (&mut x[place.clone()], Chain::new(length));
        if let Some(structure) = penalty {
            let refuse = |why: String| Error::invalid(&format!("penalties[{index}]"), why);
            if structure.dimension != length {
                return Err(refuse(format!("takes {} entries, not {length}", structure.dimension)));
            }
            chain = Chain::of(&structure.parts, length).map_err(|part| {
                refuse(format!(
                    "{} has no prox, alone or with the terms before it; a smooth term can go in the coupling",
                    structure.label(part)
                ))
            })?;
            if structure.problem.value(own)? == f64::INFINITY {
                let size = array::max_norm(own);
                let step = f64::EPSILON * if size.is_normal() { size } else { 1.0 };
                chain.prox(own, step, &Metric(None))?;
            }
        }
        let [origin, gradient, proposed, subgradient, buffer] =
            [(); 5].map(|()| memory::zeros(length));
        let mut stepper = Self {
            index,
            place,
            given,
            chain,
            curvature: 1.0,
            metric: Metric(None),
            origin,
            gradient,
            penalty: 0.0,
            proposed,
            subgradient,
            buffer,
        };
        stepper.weigh(x).map(|()| stepper)
    }

    /// Writes the coupling's gradient in this block.
    pub fn gradient_at(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        (self.given.gradient)(x, out)
    }

    pub fn refuse(&self, argument: &str, reason: impl Into<String>) -> Error {
        Error::invalid(&format!("{argument}[{}]", self.index), reason)
    }

    /// Moves this block of the point. Says whether it found a step that its majorant vouches for.
    pub fn step(&mut self, at: &mut Coupling, has_inertia: bool) -> Result<bool> {
        (self.given.gradient)(&at.x, &mut self.gradient)?;
        array::copy(&mut self.origin, &at.x[self.place.clone()]);
        if !array::max_norm(&self.gradient).is_finite() {
            let fault = self.refuse("gradients", "is not finite at a point where the coupling is");
            return if has_inertia { Ok(false) } else { Err(fault) };
        }
        let has_moved = match self.read_metric(&at.x)? {
            true => self.follow_metric(at, has_inertia)?,
            false => self.backtrack(at)?,
        };
        if has_moved { self.weigh(&at.x).map(|()| true) } else { Ok(false) }
    }

    /// The slope of the objective along the move from `before`, as the last step saw it.
    pub fn slope(&self, x: &[f64], before: &[f64]) -> f64 {
        let [x, before] = [x, before].map(|point| &point[self.place.clone()]);
        array::sum([&self.gradient, &self.proposed, x, before], |[g, s, x, b]| (g + s) * (x - b))
    }

    /// Keeps the last step.
    pub fn accept(&mut self) {
        std::mem::swap(&mut self.proposed, &mut self.subgradient);
    }

    /// Steps from the origin. Returns how far the coupling then lies above its tangent, and the
    /// square of the distance in the metric.
    fn attempt(&mut self, at: &mut Coupling, at_origin: f64) -> Result<[f64; 2]> {
        let (own, step) = (&mut at.x[self.place.clone()], 1.0 / self.curvature);
        self.metric.advance(&mut self.buffer, &self.origin, -step, &self.gradient);
        array::copy(own, &self.buffer);
        self.chain.prox(own, step, &self.metric)?;
        self.metric.subgradient(&mut self.proposed, &self.buffer, own, step);
        let tangent = array::sum([own, &self.origin, &self.gradient], |[x, y, g]| g * (x - y));
        let distance = self.metric.distance(own, &self.origin);
        if distance.is_nan() && array::norm(&self.buffer).is_finite() {
            return Err(self.refuse("penalties", "its prox returned NaN"));
        }
        at.value = if distance.is_finite() { (at.function)(&at.x)? } else { f64::NAN };
        Ok([at.value - at_origin - tangent, distance * distance])
    }

    fn backtrack(&mut self, at: &mut Coupling) -> Result<bool> {
        let (at_origin, mut refuted) = (at.value, 0);
        while self.curvature.is_finite() {
            let [excess, square] = self.attempt(at, at_origin)?;
            if square == 0.0 {
                return Ok(true);
            }
            let mut seen = 2.0 * excess / square;
            if excess.abs().max(0.5 * self.curvature * square) <= at.noise {
                // Values cannot tell so short a step from rounding, but gradients can.
                (self.given.gradient)(&at.x, &mut self.buffer)?;
                let terms = [&self.buffer, &self.gradient, &at.x[self.place.clone()], &self.origin];
                seen = array::sum(terms, |[new, old, x, y]| (new - old) * (x - y)) / square;
                if refuted > 3 && seen.abs() < 1e-3 * self.curvature {
                    return Ok(false);
                }
            }
            if seen < self.curvature {
                let easing = EASING[usize::from(seen < 0.1 * self.curvature)];
                self.curvature = (easing * self.curvature).max(f64::MIN_POSITIVE);
                return Ok(true);
            }
            refuted += usize::from(seen.is_finite());
            let [least, most] = GROWTH.map(|factor| factor * self.curvature);
            self.curvature = (1.1 * seen).min(most).max(least);
        }
        self.curvature = f64::MAX;
        Ok(false)
    }

    fn follow_metric(&mut self, at: &mut Coupling, has_inertia: bool) -> Result<bool> {
        let before = at.value + self.chain.value(&self.origin)?;
        let [excess, square] = self.attempt(at, at.value)?;
        // The objective of a convex penalty still falls at up to twice the majorant's step.
        let is_safe = excess <= self.curvature * square + 1e3 * at.noise;
        if has_inertia {
            return Ok(is_safe);
        }
        self.weigh(&at.x)?;
        let rise = at.value + self.penalty - before;
        let falls = rise <= 1e3 * (at.noise + f64::EPSILON * before.abs());
        if falls || (is_safe && before.is_nan()) {
            return Ok(true);
        }
        Err(self.refuse("metrics", "gave a step that raised the objective: it is below the coupling's curvature, or the gradient is wrong"))
    }

    /// Takes the caller's metric at `x`, unless there is none or it is zero.
    fn read_metric(&mut self, x: &[f64]) -> Result<bool> {
        let Some(metric) = self.given.metric else {
            return Ok(false);
        };
        metric(x, &mut self.buffer)?;
        if let Some(j) = self.buffer.iter().position(|entry| !(0.0..f64::INFINITY).contains(entry))
        {
            let reason =
                format!("must be finite and at least 0, but entry {j} is {}", self.buffer[j]);
            return Err(self.refuse("metrics", reason));
        }
        let (least, most) = array::extremes(&self.buffer);
        if least == most {
            self.metric.0 = None;
        } else if self.chain.is_separable() {
            let factors = self.metric.0.get_or_insert_with(|| memory::zeros(self.place.len()));
            array::assign(factors, [&self.buffer], move |[m]| 1.0 / (m / most).max(f64::EPSILON));
        } else {
            let reason = "must be one number, since the block's penalty is no sum over its entries";
            return Err(self.refuse("metrics", reason));
        }
        if most.is_normal() {
            self.curvature = most;
        }
        Ok(most.is_normal())
    }

    fn weigh(&mut self, x: &[f64]) -> Result<()> {
        self.penalty = self.chain.value(&x[self.place.clone()])?;
        match self.penalty {
            f64::INFINITY => {
                Err(self.refuse("penalties", "is infinite at a result of its own prox"))
            }
            _ => Ok(()),
        }
    }
}
