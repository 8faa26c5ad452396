//! The catalogue of functions.
//!
//! A scalar function is written once, as a [`ScalarLoss`] or a [`ScalarPenalty`]. [`SumOfLosses`]
//! and [`SumOfPenalties`] make a function of a vector from it, with every capability that solvers
//! ask for.

mod loss;
mod penalty;

pub use loss::{LogisticLoss, ScalarLoss, SquaredLoss, SumOfLosses};
pub use penalty::{ElasticNetPenalty, ScalarPenalty, SumOfPenalties};
