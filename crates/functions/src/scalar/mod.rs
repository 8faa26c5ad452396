//! Functions of one number. Each is written once, and summed over an array by
//! [`Separable`](crate::separable::Separable).
//!
//! The methods are inlined into SIMD loops: keep them free of calls and early returns, and take
//! `exp` and `ln` from [`fenchel_kernels::math`].

mod bounds;
mod cauchy;
mod entropy;
mod hinge;
mod huber;
mod hyperbolic;
mod l0;
mod l1;
mod linear;
mod logistic;
mod mcp;
mod poisson;
mod quantile;
pub(crate) mod ramp;
mod redescending;
mod scad;
pub(crate) mod special;
mod squared_l2;
mod welsch;

pub use bounds::{Bounds, NonNegative};
pub use cauchy::Cauchy;
pub use entropy::Entropy;
use fenchel_core::Interval;
pub use hinge::{Hinge, SquaredHinge};
pub use huber::Huber;
pub use hyperbolic::Hyperbolic;
pub use l0::L0;
pub use l1::L1;
pub use linear::Linear;
pub use logistic::Logistic;
pub use mcp::Mcp;
pub(crate) use mcp::minimax_concave;
pub use poisson::{LogBarrier, Poisson};
pub use quantile::Quantile;
pub use scad::Scad;
pub(crate) use scad::clipped_deviation;
pub use squared_l2::SquaredL2;
pub use welsch::Welsch;

/// A function φ(t) of one number, made from the parameters that belong to one entry.
pub(crate) trait Scalar: Copy + From<[f64; 2]> {
    /// Whether φ is infinite outside its [`domain`](Self::domain).
    const RESTRICTED: bool = false;
    /// Whether φ jumps at zero, which an argument within rounding of its shift then counts as.
    const JUMPS: bool = false;
    /// Whether its prox costs less than a shift, and so deserves a loop without one. It must keep NaN.
    const CHEAP: bool = false;
    /// Whether its value takes a logarithm or an exponential, and so gains from the widest registers.
    const COSTLY: bool = false;

    /// The closure of the points where φ is finite.
    #[inline(always)]
    fn domain(self) -> Interval {
        Interval::ALL
    }

    /// φ(t), for t in the domain.
    fn value(self, t: f64) -> f64;

    /// A global minimizer of φ(t) + (t − v)²/(2·step).
    fn prox(self, v: f64, step: f64) -> f64;
}

/// A convex φ.
pub(crate) trait ConvexScalar: Scalar {
    /// The closure of the points where φ* is finite.
    fn dual_domain(self) -> Interval;

    /// φ*(u), for u in the dual domain.
    fn conjugate(self, u: f64) -> f64;

    /// φ(t) + φ*(u) − ut within the two domains, free of cancellation.
    fn young_gap(self, t: f64, u: f64) -> f64;
}

/// A φ with a derivative or a subgradient throughout the interior of its domain.
pub(crate) trait SlopedScalar: Scalar {
    /// φ′(t)
    fn slope(self, t: f64) -> f64;
}

/// A φ with a continuous derivative.
pub(crate) trait SmoothScalar: SlopedScalar {
    /// φ″(t)
    fn curvature(self, t: f64) -> f64;

    /// Bounds on φ″. The upper one also bounds −φ″.
    fn curvature_range(self) -> Interval;
}

/// A φ with tight quadratic majorants.
pub(crate) trait HalfQuadraticScalar: SmoothScalar {
    /// The curvature of a parabola that touches φ at t and lies above it.
    fn weight(self, t: f64) -> f64;
}
