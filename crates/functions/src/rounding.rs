//! Which points count as inside a set that they miss by rounding alone.

use fenchel_core::Result;
use fenchel_kernels::{Real, Scratch, array};

/// The relative error that a few operations in the precision `T` can explain.
pub(crate) fn rounding<T: Real>() -> f64 {
    8.0 * T::EPSILON
}

/// `evaluate`(y). If that is infinite, but `project` moves y no further than the rounding of numbers
/// of the given `size` explains, it is evaluated at the projection instead.
pub(crate) fn forgiving<T: Real>(
    y: &[T],
    scratch: &Scratch<Vec<T>>,
    size: impl FnOnce() -> f64,
    project: impl FnOnce(&mut [T]) -> Result<()>,
    mut evaluate: impl FnMut(&[T]) -> Result<f64>,
) -> Result<f64> {
    let result = evaluate(y)?;
    if result != f64::INFINITY {
        return Ok(result);
    }
    scratch.with_slice(y.len(), |nearest| {
        array::copy(nearest, y);
        project(nearest)?;
        if is_within(nearest, y, rounding::<T>() * size()) { evaluate(nearest) } else { Ok(result) }
    })
}

/// Whether two points lie within `slack` of each other, which an infinite one never does.
pub(crate) fn is_within<T: Real>(a: &[T], b: &[T], slack: f64) -> bool {
    array::distance(a, b) <= slack.min(f64::MAX)
}
