//! The catalogue of functions.
//!
//! A scalar function is written once, as a [`ScalarLoss`] or a [`ScalarPenalty`]. [`SumOfLosses`]
//! and [`SumOfPenalties`] make a function of a vector from it, with every capability that solvers
//! ask for.

mod accuracy;
mod calculus;
pub mod conformance;
mod loss;
mod multinomial;
mod norms;
mod parameter;
mod penalty;
mod pieces;
mod quadratic;
mod rounding;
mod scalar;
mod separable;
mod sets;
mod spectral;
mod summed;
mod tiles;

pub use calculus::{Calculus, SeparableSum, SharedFunction};
pub use loss::{
    KinkedLoss, LogisticLoss, MarginLoss, OffsetLoss, PoissonLoss, RampLoss, ResidualLoss,
    ScalarLoss, SoftmaxLoss, SquaredLoss, SumOfLosses,
};
pub use multinomial::Multinomial;
pub use norms::{GroupL2, L2, LInf, SortedL1, TotalVariation};
pub use penalty::{ConcavePenalty, ElasticNetPenalty, ScalarPenalty, SumOfPenalties};
pub use quadratic::{LeastSquares, Quadratic};
pub use scalar::{
    Bounds, Cauchy, Entropy, Hinge, Huber, Hyperbolic, L0, L1, Linear, LogBarrier, Logistic, Mcp,
    NonNegative, Poisson, Quantile, Scad, SquaredHinge, SquaredL2, Welsch,
};
pub use sets::{Affine, HalfSpace, L1Ball, L2Ball, SecondOrderCone, Simplex, SparsityAtMost};
pub use spectral::{LogDet, Nuclear, PsdCone, RankAtMost};
pub use summed::Summed;
