//! Model predictive control, for Fenchel.
