//! The catalogue of functions.
//!
//! A scalar function is written once, as a [`ScalarLoss`] or a [`ScalarPenalty`]. [`SumOfLosses`]
//! and [`SumOfPenalties`] make a function of a vector from it, with every capability that solvers
//! ask for.

mod accuracy;
mod loss;
mod multinomial;
mod norms;
mod penalty;
mod pieces;
mod sets;
mod spectral;

pub use loss::{LogisticLoss, ScalarLoss, SquaredLoss, SumOfLosses};
pub use multinomial::Multinomial;
pub use norms::{GroupL2, L2, LInf, SortedL1, TotalVariation};
pub use penalty::{ElasticNetPenalty, ScalarPenalty, SumOfPenalties};
pub use sets::{HalfSpace, L1Ball, L2Ball, SecondOrderCone, Simplex, SparsityAtMost};
pub use spectral::{LogDet, Nuclear, PsdCone, RankAtMost};
