//! `minimize` from Rust. The Python tests compare far more problems with cvxpy.

mod memory;
mod own_terms;
mod precision;
mod problems;
