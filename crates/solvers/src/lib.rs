//! The methods, and the automatic choice among them.

mod choice;
mod method;
mod specialized;

pub use choice::{Start, linear_solver, minimize};
pub use method::Method;
pub use specialized::linear::{LinearModel, LinearSolver};
