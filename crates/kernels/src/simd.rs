//! Run-time choice of the instruction set.

#[doc(hidden)]
pub use fearless_simd as backend;
use fearless_simd::{f64x8, prelude::*};

use crate::Real;

/// Compiles an expression once for each instruction set and runs the best that the CPU has.
///
/// Only code inlined into the expression benefits, so mark what it calls `#[inline(always)]`.
/// A plain loop, which names no token, is compiled just for AVX2 and for the baseline: there are
/// hundreds of them, and they wait for memory rather than for wider registers. One that does
/// not says so, with `widest if` and a constant.
#[macro_export]
macro_rules! vectorized {
    (_ => $body:expr) => {
        $crate::simd::widened(
            #[inline(always)]
            || $body,
        )
    };
    (widest if $is_costly:expr => $body:expr) => {
        if const { $is_costly } {
            $crate::vectorized!(_simd => $body)
        } else {
            $crate::vectorized!(_ => $body)
        }
    };
    ($simd:pat => $body:expr) => {
        $crate::simd::backend::dispatch!($crate::simd::backend::Level::new(), $simd => $body)
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn widened<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return avx2.vectorize(body);
    }
    body()
}

/// Fixed rather than native, so that sums are grouped alike on every CPU.
pub(crate) const WIDTH: usize = 8;

pub(crate) type Lanes<S> = f64x8<S>;

#[inline(always)]
pub(crate) fn load<S: Simd, T: Real>(simd: S, values: &[T; WIDTH]) -> Lanes<S> {
    let mut wide = [0.0; WIDTH];
    for (wide, value) in wide.iter_mut().zip(values) {
        *wide = value.to_f64();
    }
    Lanes::load_array(simd, wide)
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// Asks for `values[index]` to be on its way to the cache. An index past the end is harmless.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    let address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    #[expect(unsafe_code)]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// The first `count` whole chunks. The known length lets loops drop their bounds checks.
#[inline(always)]
pub(crate) fn chunks<T>(values: &[T], count: usize) -> &[[T; WIDTH]] {
    &values.as_chunks().0[..count]
}
