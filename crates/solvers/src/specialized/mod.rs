//! Fast paths for problems of a known structure.

pub mod linear;
