use fenchel_core::{Prox, Result};
use fenchel_kernels::{Real, array};

/// A factor F on the step of each entry, or none. Points are measured by ‖·‖ in F⁻¹, and
/// gradients in F.
#[derive(Clone, Default)]
pub struct Metric<T>(pub Option<Vec<T>>);

impl<T: Real> Metric<T> {
    pub fn factors(&self) -> Option<&[T]> {
        self.0.as_deref()
    }

    pub fn is_uniform(&self) -> bool {
        self.0.is_none()
    }

    /// What a modulus of strong convexity is multiplied by in this metric.
    pub fn least_factor(&self) -> f64 {
        self.factors().map_or(1.0, |factors| array::extremes(factors).0)
    }

    /// F⁻¹
    pub fn inverse(&self) -> Self {
        let inverted =
            |factors: &[T]| factors.iter().map(|f| T::from_f64(1.0 / f.to_f64())).collect();
        Self(self.factors().map(inverted))
    }

    /// out ← `rule`(out, a, b, factor)
    pub fn update(
        &self,
        out: &mut [T],
        [a, b]: [&[T]; 2],
        rule: impl Fn(f64, [f64; 2], f64) -> f64 + Copy + Sync,
    ) {
        match self.factors() {
            Some(f) => array::update(out, [a, b, f], move |out, [a, b, f]| rule(out, [a, b], f)),
            None => array::update(out, [a, b], move |out, [a, b]| rule(out, [a, b], 1.0)),
        }
    }

    /// Σ `term`(a, b, factor)
    pub fn sum(&self, [a, b]: [&[T]; 2], term: impl Fn([f64; 2], f64) -> f64 + Copy + Sync) -> f64 {
        match self.factors() {
            Some(f) => array::sum([a, b, f], move |[a, b, f]| term([a, b], f)),
            None => array::sum([a, b], move |[a, b]| term([a, b], 1.0)),
        }
    }

    /// out ← from + step·F·direction
    pub fn advance(&self, out: &mut [T], from: &[T], step: f64, direction: &[T]) {
        self.update(out, [from, direction], move |_, [from, d], f| from + step * f * d);
    }

    /// out ← factor·F·a
    pub fn multiply(&self, out: &mut [T], factor: f64, a: &[T]) {
        self.update(out, [a, a], move |_, [a, _], f| factor * f * a);
    }

    /// out ← F⁻¹(v − p)/step: the subgradient that a prox from v to p reveals.
    pub fn subgradient(&self, out: &mut [T], v: &[T], p: &[T], step: f64) {
        self.update(out, [v, p], move |_, [v, p], f| (v - p) / (step * f));
    }

    /// The distance between two points.
    pub fn distance(&self, a: &[T], b: &[T]) -> f64 {
        self.sum([a, b], |[a, b], f| (a - b) * (a - b) / f).sqrt()
    }

    /// The distance between two gradients.
    pub fn dual_distance(&self, a: &[T], b: &[T]) -> f64 {
        self.sum([a, b], |[a, b], f| (a - b) * (a - b) * f).sqrt()
    }

    /// The size of a point.
    pub fn norm(&self, a: &[T]) -> f64 {
        self.sum([a, a], |[a, _], f| a * a / f).sqrt()
    }

    /// The size of a gradient.
    pub fn dual_norm(&self, a: &[T]) -> f64 {
        self.sum([a, a], |[a, _], f| a * a * f).sqrt()
    }

    /// out ← (step·F)^(−1/2)·a, whose Euclidean norm is the one that a prox does not expand.
    pub fn whiten(&self, out: &mut [T], a: &[T], step: f64) {
        let unit = 1.0 / step.sqrt();
        self.update(out, [a, a], move |_, [a, _], f| unit * a / f.sqrt());
    }

    /// out ← (step·F)^(1/2)·a
    pub fn colour(&self, out: &mut [T], a: &[T], step: f64) {
        let unit = step.sqrt();
        self.update(out, [a, a], move |_, [a, _], f| unit * a * f.sqrt());
    }
}

/// The prox at `step`, times the `factors` if there are any, in which case it must be separable.
pub fn prox_with<T: Real>(
    prox: &dyn Prox<T>,
    v: &mut [T],
    step: f64,
    factors: Option<&[T]>,
) -> Result<()> {
    match factors.zip(prox.as_separable()) {
        Some((factors, separable)) => separable.prox_each(v, step, factors),
        None => prox.prox(v, step),
    }
}
