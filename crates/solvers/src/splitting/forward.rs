//! The gradient of the smooth terms, for the methods that need its Lipschitz constant.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Anchored, Metric, Part, Point, Slopes, SmoothSum, Structure};

/// An estimate stays this far above the curvature seen.
const MARGIN: f64 = 1.2;
/// Steps of the power iteration behind the first estimate.
const PROBES: usize = 4;

/// Where the constant comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The terms' own constants.
    Known,
    /// For a quadratic, the greatest curvature between successive points, which costs no product.
    Secants,
    /// With no constant at all, a test of each step.
    Trials,
}

pub struct Forward<'p, T: Real> {
    pub sum: SmoothSum<'p, T>,
    /// At the last point evaluated.
    pub gradient: Vec<T>,
    pub lipschitz: f64,
    source: Source,
    anchored: Option<Anchored<'p, T>>,
    point: Point<T>,
    slopes: Slopes<T>,
    /// Unless the constant is known: the last point evaluated, and another gradient.
    last: Vec<T>,
    other: Vec<T>,
    /// The greatest curvature that trials have met lately.
    seen: f64,
}

impl<'p, T: Real> Forward<'p, T> {
    /// For a caller who fixes the steps. The constant is zero.
    pub fn plain(parts: Vec<Part<'p, T>>, structure: &Structure<T>) -> Self {
        let sum = SmoothSum::new(parts, structure.dimension);
        let (point, slopes, [gradient, last, other]) =
            (sum.origin(), sum.slopes(), [(); 3].map(|()| structure.zeros()));
        Self {
            sum,
            gradient,
            lipschitz: 0.0,
            source: Source::Known,
            anchored: None,
            point,
            slopes,
            last,
            other,
            seen: 0.0,
        }
    }

    pub fn tuned(
        parts: Vec<Part<'p, T>>,
        structure: &Structure<T>,
        start: &[T],
        metric: &Metric<T>,
    ) -> Result<Self> {
        let mut forward = Self::plain(parts, structure);
        let parts = &forward.sum.parts;
        forward.anchored = Anchored::new(parts, start.len());
        let is_quadratic = parts.iter().all(|part| part.is_quadratic());
        if let Some(known) = forward.sum.lipschitz(metric) {
            return Ok(Self { lipschitz: known, ..forward });
        } else if !is_quadratic
            && parts.iter().all(|part| part.is_quadratic() || part.lipschitz().is_some())
        {
            let lipschitz = forward.sum.top_curvature(metric, &Part::lipschitz)?.upper;
            return Ok(Self { lipschitz, ..forward });
        }
        forward.source = Source::Trials;
        forward.evaluate(start, metric)?;
        let (mut direction, mut nearby) = (forward.gradient.clone(), structure.zeros());
        let length = T::EPSILON.cbrt() * metric.norm(start).max(structure.scales()?.point);
        for _ in 0..PROBES {
            let step = length / metric.dual_norm(&direction);
            metric.advance(
                &mut nearby,
                start,
                if step.is_finite() { -step } else { 0.0 },
                &direction,
            );
            forward.gradient_aside(&nearby)?;
            forward.lipschitz = forward.lipschitz.max(MARGIN * forward.curvature(&nearby, metric));
            array::assign(&mut direction, [&forward.gradient, &forward.other], |[g, other]| {
                g - other
            });
        }
        Ok(Self { source: if is_quadratic { Source::Secants } else { Source::Trials }, ..forward })
    }

    pub fn is_empty(&self) -> bool {
        self.sum.parts.is_empty()
    }

    /// Whether steps are tested one by one, which leaves no room for longer ones.
    pub fn is_tested(&self) -> bool {
        self.source == Source::Trials
    }

    /// other ← ∇h(x)
    fn gradient_aside(&mut self, x: &[T]) -> Result<()> {
        match &mut self.anchored {
            Some(anchored) => anchored.gradient(x, &mut self.other),
            None => {
                if self.sum.gradient(x, &mut self.point, &mut self.slopes, &mut self.other)?
                    == f64::INFINITY
                {
                    self.other.fill(T::from_f64(f64::NAN));
                }
                Ok(())
            }
        }
    }

    /// The constant that the way from the last point to `x` calls for, given the other gradient there.
    fn curvature(&self, x: &[T], metric: &Metric<T>) -> f64 {
        let moved = metric.distance(x, &self.last);
        if moved <= 1e3 * T::EPSILON * metric.norm(x) {
            return 0.0;
        }
        // Convergence needs ‖Δg‖² ≤ L·ΔgᵀΔx, which a convex function's own constant meets.
        let turned = metric.dual_distance(&self.gradient, &self.other);
        let pairs = [&self.other, &self.gradient, x, &self.last];
        let along = array::sum(pairs, |[g, old_g, x, old_x]| (g - old_g) * (x - old_x));
        turned / (along / turned).max(0.25 * moved)
    }

    /// Updates the gradient, and raises an estimate that proves too low.
    pub fn evaluate(&mut self, x: &[T], metric: &Metric<T>) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        self.gradient_aside(x)?;
        if self.source == Source::Secants {
            let curvature = self.curvature(x, metric);
            self.lipschitz =
                if curvature > self.lipschitz { MARGIN * curvature } else { self.lipschitz };
        }
        std::mem::swap(&mut self.gradient, &mut self.other);
        if self.source != Source::Known {
            array::copy(&mut self.last, x);
        }
        Ok(())
    }

    /// Whether the constant holds on the step from the last point to `x`. If not, it is raised.
    pub fn admits(&mut self, x: &[T], metric: &Metric<T>) -> Result<bool> {
        if !self.is_tested() || !array::max_norm(x).is_finite() {
            return Ok(true);
        }
        self.gradient_aside(x)?;
        let curvature = self.curvature(x, metric);
        if curvature <= self.lipschitz || self.lipschitz == f64::INFINITY {
            self.seen = self.seen.max(curvature);
            return Ok(true);
        }
        // A step that went far astray overstates the curvature near its start.
        let most = if self.lipschitz > 0.0 { 4.0 * self.lipschitz } else { f64::MAX.sqrt() };
        self.lipschitz = (MARGIN * curvature).min(most);
        Ok(false)
    }

    /// Lets a tested constant fall to what has been seen since the last call.
    pub fn relax(&mut self) {
        if self.is_tested() {
            self.lipschitz = (MARGIN * std::mem::take(&mut self.seen))
                .clamp(0.01 * self.lipschitz, self.lipschitz);
        }
    }
}
