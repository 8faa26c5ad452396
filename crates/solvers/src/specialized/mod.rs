//! Solvers and shortcuts for problems of one structure.

pub mod interior;
pub mod linear;
pub mod restore;
pub mod typed;
pub mod variation;
