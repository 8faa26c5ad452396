//! The weighted least-squares solves of Fenchel.
