//! Loops of compressed columns over several interleaved vectors.

use std::ops::Range;

use super::{Compressed, SparseIndex};
use crate::simd::prefetch;
use crate::{Real, vectorized};

/// What only sparse storage does. The arguments are as in [`Storage`](super::Storage).
pub(crate) trait SparseColumns: Sync {
    /// Z ← Z + XW
    fn multiply_wide(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        w: &[f64],
        width: usize,
        z: &mut [f64],
    );

    /// out ← out + XᵀU
    fn correlate_wide(
        &self,
        columns: &[usize],
        centres: &[f64],
        u: &[f64],
        width: usize,
        out: &mut [f64],
    );

    /// Calls `visit(row, entry)` wherever the centred column may be nonzero.
    fn visit_column(&self, column: usize, centre: f64, visit: &mut dyn FnMut(usize, f64));

    /// Asks for a column to be on its way to the cache.
    fn prefetch_column(&self, column: usize);
}

/// Calls `self.method::<N>(first, …)` on runs of N vectors that fit registers and cover `width`.
macro_rules! in_runs {
    ($width:expr, $this:ident.$method:ident($($argument:expr),*)) => {{
        let mut first = 0;
        while first < $width {
            first += match $width - first {
                8.. => $this.$method::<8>(first, $($argument),*),
                4.. => $this.$method::<4>(first, $($argument),*),
                2.. => $this.$method::<2>(first, $($argument),*),
                _ => $this.$method::<1>(first, $($argument),*),
            };
        }
    }};
}

impl<T: Real, I: SparseIndex> Compressed<'_, T, I> {
    #[inline(always)]
    fn spread<const N: usize>(
        &self,
        first: usize,
        (column, centre): (usize, f64),
        rows: &Range<usize>,
        w: &[f64],
        z: &mut [f64],
    ) -> usize {
        let (width, own): (_, [f64; N]) = (w.len(), std::array::from_fn(|k| w[first + k]));
        self.visit(
            column,
            rows,
            centre,
            #[inline(always)]
            |i, x| {
                z[i * width + first..][..N].iter_mut().zip(own).for_each(|(z, w)| *z += x * w);
            },
        );
        N
    }

    #[inline(always)]
    fn collect<const N: usize>(
        &self,
        first: usize,
        (column, centre): (usize, f64),
        u: &[f64],
        out: &mut [f64],
    ) -> usize {
        let (width, mut sums) = (out.len(), [0.0; N]);
        self.visit(
            column,
            &(0..self.length),
            centre,
            #[inline(always)]
            |i, x| {
                sums.iter_mut()
                    .zip(&u[i * width + first..][..N])
                    .for_each(|(sum, u)| *sum += x * u);
            },
        );
        out[first..].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
        N
    }
}

impl<T: Real, I: SparseIndex> SparseColumns for Compressed<'_, T, I> {
    fn multiply_wide(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        w: &[f64],
        width: usize,
        z: &mut [f64],
    ) {
        vectorized!(_ => for ((&j, &centre), w) in columns.iter().zip(centres).zip(w.chunks_exact(width)) {
            in_runs!(width, self.spread((j, centre), &rows, w, z));
        });
    }

    fn correlate_wide(
        &self,
        columns: &[usize],
        centres: &[f64],
        u: &[f64],
        width: usize,
        out: &mut [f64],
    ) {
        vectorized!(_ => for ((&j, &centre), out) in columns.iter().zip(centres).zip(out.chunks_exact_mut(width)) {
            in_runs!(width, self.collect((j, centre), u, out));
        });
    }

    fn visit_column(&self, column: usize, centre: f64, visit: &mut dyn FnMut(usize, f64)) {
        self.visit(column, &(0..self.length), centre, visit);
    }

    fn prefetch_column(&self, column: usize) {
        let (indices, values) = self.line(column);
        (0..values.len().min(128)).step_by(8).for_each(|k| {
            prefetch(values, k);
            prefetch(indices, k);
        });
    }
}
