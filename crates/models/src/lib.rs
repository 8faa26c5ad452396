//! Ready-made models. Each checks its input, builds a problem and calls a solver.

pub mod imaging;
pub mod learned;
pub mod linear;
