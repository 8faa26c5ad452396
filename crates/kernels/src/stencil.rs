//! Weighted sums of shifted copies of an array, in the array's own precision.

use crate::{Real, vectorized};

/// outᵢ ← Σ weight·source[offset + i], over the `taps` (offset, weight) in order.
pub fn apply<T: Real>(source: &[T], taps: &[(usize, T)], out: &mut [T]) {
    vectorized!(_ => match out.len() {
        0..8 => in_blocks::<T, 1>(source, taps, out),
        8..64 => in_blocks::<T, 8>(source, taps, out),
        _ if size_of::<T>() == 4 => in_blocks::<T, 64>(source, taps, out),
        _ => in_blocks::<T, 32>(source, taps, out),
    });
}

/// The sums of a block stay in registers. The last block overlaps the one before.
#[inline(always)]
fn in_blocks<T: Real, const N: usize>(source: &[T], taps: &[(usize, T)], out: &mut [T]) {
    for start in (0..out.len()).step_by(N) {
        let start = start.min(out.len() - N);
        let mut sums = [T::default(); N];
        for &(offset, weight) in taps {
            let entries = &source[start + offset..][..N];
            for k in 0..N {
                sums[k] = sums[k] + weight * entries[k];
            }
        }
        out[start..][..N].copy_from_slice(&sums);
    }
}
