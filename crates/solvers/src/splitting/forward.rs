//! The gradient of the smooth terms, for the methods that need its Lipschitz constant. Where that
//! is not known at once, the gradients seen so far give one.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Anchored, Metric, Part, Point, Slopes, SmoothSum, Structure};

/// The estimate stays this far above the curvature seen.
const MARGIN: f64 = 1.2;
/// Steps of the power iteration behind the first estimate.
const PROBES: usize = 4;

/// The last point and gradient, and the greatest curvature seen lately.
struct Estimate<T> {
    x: Vec<T>,
    gradient: Vec<T>,
    seen: f64,
}

pub struct Forward<'p, T: Real> {
    pub sum: SmoothSum<'p, T>,
    /// At the last point evaluated.
    pub gradient: Vec<T>,
    pub lipschitz: f64,
    anchored: Option<Anchored<'p, T>>,
    point: Point<T>,
    slopes: Slopes<T>,
    estimate: Option<Estimate<T>>,
}

impl<'p, T: Real> Forward<'p, T> {
    /// For a caller who fixes the steps. The constant is zero.
    pub fn plain(parts: Vec<Part<'p, T>>, structure: &Structure<T>) -> Self {
        let sum = SmoothSum::new(parts, structure.dimension);
        let (point, slopes, gradient) = (sum.origin(), sum.slopes(), structure.zeros());
        Self { sum, gradient, lipschitz: 0.0, anchored: None, point, slopes, estimate: None }
    }

    pub fn tuned(
        parts: Vec<Part<'p, T>>,
        structure: &Structure<T>,
        start: &[T],
        metric: &Metric<T>,
    ) -> Result<Self> {
        let mut forward = Self::plain(parts, structure);
        forward.anchored = Anchored::new(&forward.sum.parts, start.len());
        if let Some(known) = forward.sum.lipschitz(metric) {
            return Ok(Self { lipschitz: known, ..forward });
        }
        forward.evaluate(start, metric)?;
        let (first, mut direction) = (forward.gradient.clone(), forward.gradient.clone());
        forward.estimate = Some(Estimate { x: start.to_vec(), gradient: first.clone(), seen: 0.0 });
        let length = T::EPSILON.cbrt() * metric.norm(start).max(structure.scales()?.point);
        let mut nearby = structure.zeros();
        for _ in 0..PROBES {
            let step = length / metric.dual_norm(&direction);
            metric.advance(
                &mut nearby,
                start,
                if step.is_finite() { -step } else { 0.0 },
                &direction,
            );
            forward.evaluate(&nearby, metric)?;
            array::assign(&mut direction, [&first, &forward.gradient], |[first, g]| first - g);
        }
        Ok(forward)
    }

    pub fn is_empty(&self) -> bool {
        self.sum.parts.is_empty()
    }

    /// Updates the gradient, and raises the constant if it proves too low.
    pub fn evaluate(&mut self, x: &[T], metric: &Metric<T>) -> Result<()> {
        match &mut self.anchored {
            _ if self.sum.parts.is_empty() => {}
            Some(anchored) => anchored.gradient(x, &mut self.gradient)?,
            None => {
                _ = self.sum.gradient(x, &mut self.point, &mut self.slopes, &mut self.gradient)?
            }
        }
        if let Some(last) = &mut self.estimate {
            let moved = metric.distance(x, &last.x);
            if moved > 1e3 * T::EPSILON * metric.norm(x) {
                // Convergence needs ‖Δg‖² ≤ L·ΔgᵀΔx, which a convex function's own constant meets.
                let turned = metric.dual_distance(&self.gradient, &last.gradient);
                let pairs = [&self.gradient, &last.gradient, x, &last.x];
                let along = array::sum(pairs, |[g, old_g, x, old_x]| (g - old_g) * (x - old_x));
                last.seen = last.seen.max(turned / (along / turned).max(0.25 * moved));
            }
            if last.seen > self.lipschitz {
                self.lipschitz = MARGIN * last.seen;
            }
            array::copy(&mut last.x, x);
            array::copy(&mut last.gradient, &self.gradient);
        }
        Ok(())
    }

    /// Lets an estimate fall to what has been seen since the last call.
    pub fn relax(&mut self) {
        if let Some(Estimate { seen, .. }) = &mut self.estimate {
            let recent = MARGIN * std::mem::take(seen);
            if recent < 0.7 * self.lipschitz {
                self.lipschitz = recent.max(0.25 * self.lipschitz);
            }
        }
    }
}
