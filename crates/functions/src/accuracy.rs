//! What keeps functions of whole vectors right at any scale.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

/// Each round gains nearly all the digits of an `f32`, so these cross the whole range of either type.
pub(crate) const MOST_ROUNDS: usize = 48;

/// The relative error that counts as rounding: that of storing entries, and of long sums in `f64`.
pub(crate) fn slack<T: Real>() -> f64 {
    4.0 * T::EPSILON + 1024.0 * f64::EPSILON
}

/// A norm of `x` that is made of squares, which must neither overflow nor vanish.
/// `norm(unit)` is that of unit·x.
pub(crate) fn rescaled<T: Real>(x: &[T], norm: impl Fn(f64) -> f64) -> f64 {
    let plain = norm(1.0);
    if (1e-140..1e140).contains(&plain) {
        return plain;
    }
    let size = array::max_norm(x);
    if size.is_normal() { size * norm(1.0 / size) } else { plain }
}

/// ‖x‖₂
pub(crate) fn euclidean<T: Real>(x: &[T]) -> f64 {
    rescaled(x, |unit| match unit {
        1.0 => array::norm(x),
        _ => array::sum([x], move |[x]| (unit * x) * (unit * x)).sqrt(),
    })
}

/// ‖x‖₁
pub(crate) fn absolute_sum<T: Real>(x: &[T]) -> f64 {
    array::sum([x], |[x]| x.abs())
}

/// Projects until the result is not much smaller than what it came from. The error of a projection
/// is relative to its input, so after one from far away the point is still outside.
pub(crate) fn settle<T: Real>(
    x: &mut [T],
    mut project: impl FnMut(&mut [T]) -> Result<()>,
) -> Result<()> {
    let mut size = array::max_norm(x);
    for _ in 0..MOST_ROUNDS {
        project(x)?;
        let before = std::mem::replace(&mut size, array::max_norm(x));
        if size.is_nan() || size == 0.0 || 16.0 * size >= before {
            break;
        }
    }
    Ok(())
}
