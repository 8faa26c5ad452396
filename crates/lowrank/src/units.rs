//! The scale that the solvers divide the data by.

/// A power of four near a positive number: dividing by it, or by its root, rounds nothing.
pub fn power_of_four(size: f64) -> f64 {
    4f64.powi((0.5 * size.log2()).round() as i32)
}
