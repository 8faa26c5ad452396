//! Quadratic programs, for Fenchel.
