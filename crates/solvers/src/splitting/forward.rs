//! The gradient of the smooth terms, for the methods that need its Lipschitz constant. Where none
//! is known, the gradients seen so far give one.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Metric, Part, Point, Slopes, SmoothSum, Structure};

/// The estimate stays this far above the curvature seen.
const MARGIN: f64 = 1.5;

pub struct Forward<'p, T: Real> {
    pub sum: SmoothSum<'p, T>,
    /// At the last point evaluated.
    pub gradient: Vec<T>,
    pub lipschitz: f64,
    point: Point<T>,
    slopes: Slopes<T>,
    /// If the constant is estimated: the gradient before the last, and the greatest curvature seen lately.
    estimate: Option<(Vec<T>, f64)>,
}

impl<'p, T: Real> Forward<'p, T> {
    /// The constant is left at zero unless `is_measured`.
    pub fn new(
        parts: Vec<Part<'p, T>>,
        structure: &Structure<T>,
        (start, metric): (&[T], &Metric<T>),
        is_measured: bool,
    ) -> Result<Self> {
        let mut sum = SmoothSum::new(parts, start.len());
        let known =
            if is_measured && !sum.parts.is_empty() { sum.lipschitz(metric)? } else { Some(0.0) };
        let (point, slopes, gradient) = (sum.origin(), sum.slopes(), structure.zeros());
        let mut forward =
            Self { sum, gradient, lipschitz: known.unwrap_or(0.0), point, slopes, estimate: None };
        if known.is_none() {
            forward.evaluate(start, metric)?;
            forward.estimate = Some((structure.zeros(), 0.0));
            // A short step down the gradient shows a first curvature.
            let reach = metric.norm(start).max(structure.scales()?.point);
            let step = T::EPSILON.cbrt() * reach / metric.dual_norm(&forward.gradient);
            let mut nearby = structure.zeros();
            metric.advance(
                &mut nearby,
                start,
                if step.is_finite() { -step } else { 0.0 },
                &forward.gradient,
            );
            forward.evaluate(&nearby, metric)?;
        }
        Ok(forward)
    }

    pub fn is_empty(&self) -> bool {
        self.sum.parts.is_empty()
    }

    /// Updates the gradient, and raises the constant if it proves too low.
    pub fn evaluate(&mut self, x: &[T], metric: &Metric<T>) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let moved = self.estimate.as_mut().map(|(old, _)| {
            std::mem::swap(old, &mut self.gradient);
            metric.distance(x, &self.point.x)
        });
        array::copy(&mut self.point.x, x);
        self.sum.map(&mut self.point)?;
        self.sum.evaluate(&self.point, &mut self.slopes)?;
        self.sum.pull_back(&self.slopes, &mut self.gradient)?;
        if let Some(((old, seen), moved)) = self.estimate.as_mut().zip(moved)
            && moved > 1e3 * T::EPSILON * metric.norm(x)
        {
            *seen = seen.max(metric.dual_distance(&self.gradient, old) / moved);
            if *seen > self.lipschitz {
                self.lipschitz = MARGIN * *seen;
            }
        }
        Ok(())
    }

    /// Lets an estimate fall to what has been seen since the last call.
    pub fn relax(&mut self) {
        if let Some((_, seen)) = &mut self.estimate {
            self.lipschitz =
                (MARGIN * std::mem::take(seen)).clamp(0.25 * self.lipschitz, self.lipschitz);
        }
    }
}
