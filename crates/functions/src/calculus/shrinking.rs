//! The gauge of a convex set that only tells which points are in it.

use fenchel_core::Result;
use fenchel_kernels::{Real, Scratch, array};

/// t − 1 is sought between 2 to the power of plus and minus this.
const WIDEST_EXPONENT: f64 = 64.0;
/// Enough to find t − 1 within a percent.
const BISECTIONS: usize = 14;

/// Zero if u is where `measure` is finite; else a t with u/t there, close to the least, or infinity.
pub(super) fn gauge<T: Real>(
    u: &[T],
    scratch: &Scratch<Vec<T>>,
    measure: impl Fn(&[T]) -> Result<f64>,
) -> Result<f64> {
    if measure(u)?.is_finite() {
        return Ok(0.0);
    }
    scratch.with_slice(u.len(), |shrunk| {
        let mut is_enough = |exponent: f64| {
            array::copy(shrunk, u);
            array::scale(shrunk, 1.0 / (1.0 + exponent.exp2()));
            measure(shrunk).map(f64::is_finite)
        };
        let (mut low, mut high) = (-WIDEST_EXPONENT, WIDEST_EXPONENT);
        if !is_enough(high)? {
            return Ok(f64::INFINITY);
        }
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (low + high);
            *(if is_enough(middle)? { &mut high } else { &mut low }) = middle;
        }
        Ok(1.0 + high.exp2())
    })
}
