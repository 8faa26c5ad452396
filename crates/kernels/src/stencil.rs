//! Weighted sums of nearby entries of an array, in the array's own precision.

use crate::{Real, threads, vectorized};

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

/// The most outputs of a [`ShortMap`].
const SHORT: usize = 8;

/// A linear map on each of many lines that are too short to be worth a fast algorithm.
#[derive(Clone, Debug)]
pub struct ShortMap<T> {
    columns: Vec<[T; SHORT]>,
    outputs: usize,
}

impl<T: Real> ShortMap<T> {
    /// Tabulates `map`, if its lines are short.
    pub fn of(inputs: usize, outputs: usize, map: impl Fn(&[T], &mut [T])) -> Option<Self> {
        let column = |j: usize| {
            let [mut unit, mut column] = [[T::default(); SHORT]; 2];
            unit[j] = T::from_f64(1.0);
            map(&unit[..inputs], &mut column[..outputs]);
            column
        };
        (inputs.max(outputs) <= SHORT)
            .then(|| Self { columns: (0..inputs).map(column).collect(), outputs })
    }

    /// Maps the lines of `source`, or without one those of `out`.
    pub fn apply(&self, source: Option<&[T]>, out: &mut [T]) {
        let inputs = self.columns.len();
        threads::for_rows(out, (self.outputs, 2048), 4, &|first, out| {
            vectorized!(_ => for (line, out) in (first..).zip(out.chunks_exact_mut(self.outputs)) {
                let x = source.map_or(&*out, |source| &source[line * inputs..][..inputs]);
                let mut sums = [T::default(); SHORT];
                for (column, &x) in self.columns.iter().zip(x) {
                    (0..SHORT).for_each(|k| sums[k] = sums[k] + x * column[k]);
                }
                // Entry by entry, since a copy of unknown length is a call.
                for (k, sum) in sums.into_iter().enumerate() {
                    if let Some(out) = out.get_mut(k) {
                        *out = sum;
                    }
                }
            });
        });
    }
}
