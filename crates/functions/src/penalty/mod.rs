mod concave;
mod elastic_net;
mod sum;

pub use concave::ConcavePenalty;

pub use elastic_net::ElasticNetPenalty;
use fenchel_core::{Interval, Piece};
pub use sum::SumOfPenalties;

/// A convex, piecewise quadratic penalty g(t) that is least at g(0) = 0.
pub trait ScalarPenalty: Copy + Send + Sync {
    /// t ↦ weight·g(unit·t). A weight of zero keeps only g's domain, and an infinite one allows
    /// only t = 0.
    fn rescaled(self, weight: f64, unit: f64) -> Self;

    /// g(t)
    fn value(self, t: f64) -> f64;

    /// argminₜ g(t) + (t − v)²/(2·step)
    fn prox(self, v: f64, step: f64) -> f64;

    /// g*(u)
    fn conjugate(self, u: f64) -> f64;

    /// Where g* is finite.
    fn conjugate_domain(self) -> Interval;

    /// ∂g(t)
    fn subgradients(self, t: f64) -> Interval;

    /// The quadratic piece of g around t, or `None` at a kink.
    fn piece(self, t: f64) -> Option<Piece>;
}
