//! What every part of Fenchel shares: a [`Problem`] is a sum of [`Function`]s composed with
//! [`Operator`]s, a [`Solver`] improves a point one step at a time, and [`drive`] decides when to
//! stop.

mod control;
mod driver;
mod error;
mod function;
mod operator;
mod problem;
mod separable;
mod solution;

pub use control::{Callback, Control, Progress, Watch};
pub use driver::{Certificate, Solver, Step, drive};
pub use error::{Error, Result};
pub use function::{Conjugate, Function, Prox, Smooth};
pub use operator::Operator;
pub use problem::{Problem, Term};
pub use separable::{CoordinatePenalty, Interval, Piece, SampleLoss};
pub use solution::{Solution, Status};
