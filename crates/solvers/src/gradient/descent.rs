//! Minimizes a smooth sum by searching along directions. The search runs on the images Lⱼx, so an
//! iteration applies each operator once forward and once backward.

use fenchel_core::{Pace, Result, Status, Step, Watch};
use fenchel_kernels::Real;

use super::directions::{Direction, Situation};
use super::history::History;
use super::line_search::{Trial, wolfe};
use crate::MethodOptions;
use crate::iteration::{Candidate, Iteration, Refusal};
use crate::majorize::{QuadraticModel, Weighting};
use crate::parts::{Metric, Part, Point, REFRESH, Slopes, SmoothSum, Structure, column_metric};

const DEFAULT_MEMORY: usize = 8;

pub struct Descent<'p, T: Real> {
    h: SmoothSum<'p, T>,
    rule: Direction<'p, T>,
    metric: Metric<T>,
    x: Point<T>,
    value: f64,
    gradient: Vec<T>,
    old_gradient: Vec<T>,
    direction: Point<T>,
    trial: Point<T>,
    slopes: Slopes<T>,
    /// The last step's length, and the slope that it started from.
    last: Option<(f64, f64)>,
    count: usize,
}

impl<'p, T: Real> Descent<'p, T> {
    pub fn lbfgs(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Result<Self, Refusal> {
        let history = History::new(options.memory.unwrap_or(DEFAULT_MEMORY), start.len());
        Self::new(structure, options, start, Direction::Lbfgs(history))
    }

    pub fn conjugate_gradient(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Result<Self, Refusal> {
        Self::new(structure, options, start, Direction::ConjugateGradient)
    }

    pub fn newton(structure: &Structure<'p, T>, start: &[T]) -> Result<Self, Refusal> {
        let model = QuadraticModel::new(structure, Weighting::Curvature)?;
        let options = MethodOptions { metric: Some(crate::MetricRule::None), ..Default::default() };
        Self::new(structure, &options, start, Direction::Newton(Box::new(model)))
    }

    fn new(
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
        rule: Direction<'p, T>,
    ) -> Result<Self, Refusal> {
        structure.require(&structure.parts, Part::is_smooth, "is not smooth")?;
        let mut h = SmoothSum::new(structure.parts.clone(), start.len());
        let metric = column_metric(&h.parts, start.len(), options.metric.as_ref())?;
        let (x, mut slopes, mut gradient) =
            (h.finite_start(structure, start)?, h.slopes(), structure.zeros());
        let value = h.evaluate(&x, &mut slopes)?;
        h.pull_back(&slopes, &mut gradient)?;
        let (direction, trial, old_gradient) = (h.origin(), h.origin(), structure.zeros());
        Ok(Self {
            h,
            rule,
            metric,
            x,
            value,
            gradient,
            old_gradient,
            direction,
            trial,
            slopes,
            last: None,
            count: 0,
        })
    }

    /// The objective, and the size of its gradient in [`Self::metric`].
    pub fn value_and_slope(&self) -> (f64, f64) {
        (self.value, self.metric.dual_norm(&self.gradient))
    }

    pub fn metric(&self) -> &Metric<T> {
        &self.metric
    }

    /// Picks a direction and searches along it, leaving the point found in `trial`.
    fn search(&mut self, watch: &Watch) -> Result<Option<Trial>> {
        let last = self.last.map(|(length, _)| (self.old_gradient.as_slice(), length));
        let situation =
            Situation { point: &self.x, gradient: &self.gradient, last, metric: &self.metric };
        let is_scaled = self.rule.next(&situation, &mut self.direction.x, watch)?;
        self.h.map(&mut self.direction)?;
        let slope = fenchel_kernels::array::dot(&self.gradient, &self.direction.x);
        if !(slope < 0.0 && slope.is_finite()) {
            return Ok(None);
        }
        let reach = self.metric.norm(&self.x.x) / self.metric.norm(&self.direction.x);
        let guesses = [
            self.last.map_or(0.0, |(length, old)| length * old / slope),
            -self.value.abs() / slope,
            reach,
        ];
        let step = guesses.into_iter().find(|step| !is_scaled && step.is_normal()).unwrap_or(1.0);
        let (origin, noise) =
            (Trial { step: 0.0, value: self.value, slope }, 1e3 * T::EPSILON * self.value.abs());
        let found = wolfe(origin, step, self.rule.flatness(), noise, |step| {
            watch.check()?;
            self.trial.combine([&self.x, &self.direction], move |_, [x, d]| x + step * d);
            let value = self.h.evaluate(&self.trial, &mut self.slopes)?;
            Ok(Trial { step, value, slope: SmoothSum::derivative(&self.slopes, &self.direction) })
        })?;
        self.last = found.map(|found| (found.step, slope));
        Ok(found)
    }
}

impl<T: Real> Iteration<T> for Descent<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let had_history = self.last.is_some();
        let mut found = self.search(watch)?;
        if found.is_none() && had_history {
            self.last = None;
            found = self.search(watch)?;
        }
        let Some(found) = found else {
            return Ok(Step::Finish(Status::Stalled));
        };
        std::mem::swap(&mut self.x, &mut self.trial);
        std::mem::swap(&mut self.gradient, &mut self.old_gradient);
        (self.value, self.count) = (found.value, self.count + 1);
        if self.count.is_multiple_of(REFRESH) {
            self.h.map(&mut self.x)?;
            self.value = self.h.evaluate(&self.x, &mut self.slopes)?;
        }
        self.h.pull_back(&self.slopes, &mut self.gradient)?;
        Ok(Step::Continue)
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        candidate.set_point(&self.x.x);
        Ok(())
    }

    fn pace(&self) -> Pace {
        if matches!(self.rule, Direction::Newton(_)) { Pace::Newton } else { Pace::FirstOrder }
    }
}
