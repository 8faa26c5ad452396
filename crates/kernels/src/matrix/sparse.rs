//! Loops over compressed columns.

use std::ops::Range;
use std::sync::Arc;

use super::sparse_wide::SparseLines;
use super::{Compressed, Moments, SparseIndex, Storage};
use crate::{Interrupted, Real, Stop};

impl<T: Real, I: SparseIndex> Compressed<'_, T, I> {
    /// Calls `visit(row − rows.start, entry − centre)` wherever that entry may be nonzero.
    #[inline(always)]
    pub(super) fn visit(
        &self,
        column: usize,
        rows: &Range<usize>,
        centre: f64,
        mut visit: impl FnMut(usize, f64),
    ) {
        let (indices, values) = self.part(column, rows);
        let entries =
            indices.iter().zip(values).map(|(i, x)| (i.position() - rows.start, x.to_f64()));
        if centre == 0.0 {
            return entries.for_each(|(i, x)| visit(i, x));
        }
        let mut next = 0;
        for (i, x) in entries {
            (next..i).for_each(|zero| visit(zero, -centre));
            visit(i, x - centre);
            next = i + 1;
        }
        (next..rows.len()).for_each(|zero| visit(zero, -centre));
    }

    #[inline(always)]
    pub(super) fn dot(&self, column: usize, rows: &Range<usize>, centre: f64, u: &[f64]) -> f64 {
        // Four sums, so that an addition need not wait for the one before.
        let mut sums = [0.0; 4];
        if centre == 0.0 && rows.start == 0 {
            let (indices, values) = self.part(column, rows);
            let ((indices, last_indices), (values, last_values)) =
                (indices.as_chunks::<4>(), values.as_chunks::<4>());
            for (i, x) in indices.iter().zip(values) {
                for k in 0..4 {
                    sums[k] += x[k].to_f64() * u[i[k].position()];
                }
            }
            for (i, x) in last_indices.iter().zip(last_values) {
                sums[0] += x.to_f64() * u[i.position()];
            }
        } else {
            self.visit(column, rows, centre, |i, x| sums[0] += x * u[i]);
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }
}

impl<T: Real, I: SparseIndex> Storage for Compressed<'_, T, I> {
    fn stored(&self) -> usize {
        self.values.len()
    }

    fn as_sparse(&self) -> Option<&dyn SparseLines> {
        Some(self)
    }

    fn stored_in(&self, columns: &[usize]) -> usize {
        columns.iter().map(|&j| self.offsets[j + 1].position() - self.offsets[j].position()).sum()
    }

    fn multiply(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        w: &[f64],
        out: &mut [f64],
    ) {
        for ((&j, &centre), &w) in columns.iter().zip(centres).zip(w) {
            self.visit(j, &rows, centre, |i, x| out[i] += w * x);
        }
    }

    fn correlate(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        u: &[f64],
        out: &mut [f64],
    ) {
        for ((&j, &centre), out) in columns.iter().zip(centres).zip(out) {
            *out += self.dot(j, &rows, centre, u);
        }
    }

    fn weighted_sums(&self, columns: &[usize], centres: &[f64], d: &[f64], out: &mut [[f64; 2]]) {
        for ((&j, &centre), out) in columns.iter().zip(centres).zip(out) {
            let mut sums = [0.0; 2];
            self.visit(j, &(0..self.length), centre, |i, x| {
                sums = [sums[0] + d[i] * x, sums[1] + d[i] * x * x]
            });
            *out = sums;
        }
    }

    fn add_weighted(&self, column: usize, centre: f64, a: f64, d: &[f64], out: &mut [f64]) {
        let d = &d[..out.len()];
        self.visit(column, &(0..self.length), centre, |i, x| out[i] += a * d[i] * x);
    }

    fn moments(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        pivot_row: usize,
        weights: &[f64],
        probe: &[f64],
        out: &mut [Moments],
    ) {
        let about = |j: usize, pivot: f64| {
            let mut moments = Moments::default();
            self.visit(j, &rows, pivot, |i, x| moments.add(x, weights[i], probe[i]));
            Moments { pivot, ..moments }
        };
        for (j, out) in columns.zip(out) {
            *out = about(j, 0.0);
            if out.wants_centring() {
                let pivot = self.part(j, &(pivot_row..pivot_row + 1)).1.first();
                *out = about(j, pivot.map_or(out.first, |pivot| pivot.to_f64()));
            }
        }
    }

    fn pack(
        &self,
        runs: &[Range<usize>],
        columns: &[usize],
        centres: &[f64],
        factors: &[f64],
        out: &mut [f64],
    ) {
        out.fill(0.0);
        for ((&j, &centre), out) in
            columns.iter().zip(centres).zip(out.chunks_exact_mut(factors.len()))
        {
            let mut done = 0;
            for run in runs {
                self.visit(j, run, centre, |i, x| out[done + i] = factors[done + i] * x);
                done += run.len();
            }
        }
    }

    fn first_not_finite(&self) -> Option<(usize, usize, f64)> {
        let place = self.values.iter().position(|value| !value.to_f64().is_finite())?;
        let column = self.offsets.partition_point(|offset| offset.position() <= place) - 1;
        Some((self.indices[place].position(), column, self.values[place].to_f64()))
    }

    fn rearranged(
        &self,
        transpose: bool,
        stop: Stop,
    ) -> Result<Option<Arc<dyn Storage>>, Interrupted> {
        Ok(match (transpose, self.increasing) {
            (true, _) => Some(Arc::new(self.transposed(stop)?)),
            (false, false) => Some(Arc::new(self.transposed(stop)?.transposed(stop)?)),
            (false, true) => None,
        })
    }
}
