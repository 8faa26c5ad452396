//! The linear operators of Fenchel.
