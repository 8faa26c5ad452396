//! Solvers and shortcuts for problems of one structure.

mod conjugate_steps;
pub mod family;
pub mod interior;
pub mod linear;
pub mod linear_terms;
pub mod peers;
pub mod penalty;
pub mod restore;
mod step_length;
pub mod typed;
pub mod variation;
