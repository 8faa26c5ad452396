//! Dense storage in either order.

use std::ops::Range;
use std::sync::Arc;

use super::lines::{
    PerEntry, PerLine, add_then_dot, column_dot, column_moments, combine, dots, row_moments,
};
use super::{Moments, Order, Storage};
use crate::simd::prefetch;
use crate::{Real, vectorized};

const ENTRIES_AHEAD: usize = 128;

pub(super) struct Dense<'a, T> {
    pub values: &'a [T],
    pub rows: usize,
    pub columns: usize,
    pub order: Order,
}

/// How a block of the matrix lies in memory.
enum Access {
    Columns,
    /// In rows, over these consecutive columns.
    Rows(Range<usize>),
    /// In rows, with gaps between the columns.
    Scattered,
}

impl<T: Real> Dense<'_, T> {
    #[inline(always)]
    fn column(&self, j: usize, rows: &Range<usize>) -> &[T] {
        &self.values[j * self.rows..][rows.clone()]
    }

    #[inline(always)]
    fn row(&self, i: usize, columns: &Range<usize>) -> &[T] {
        &self.values[i * self.columns..][columns.clone()]
    }

    fn whole_column(&self, j: usize) -> &[T] {
        assert_eq!(self.order, Order::ColumnMajor, "single columns are read in column-major order");
        self.column(j, &(0..self.rows))
    }

    fn access(&self, columns: &[usize]) -> Access {
        let first = columns.first().copied().unwrap_or(0);
        let span = first..first + columns.len();
        match self.order {
            Order::ColumnMajor => Access::Columns,
            Order::RowMajor
                if columns.iter().zip(span.clone()).fold(true, |run, (&j, k)| run & (j == k)) =>
            {
                Access::Rows(span)
            }
            Order::RowMajor => Access::Scattered,
        }
    }

    /// The centred entries of row `i` of a row-major matrix.
    fn scattered(&self, i: usize, columns: &[usize], centres: &[f64]) -> impl Iterator<Item = f64> {
        let row = self.row(i, &(0..self.columns));
        // The hardware cannot foresee these reads, so each announces one a few rows further down.
        let ahead = (1 + ENTRIES_AHEAD / columns.len().max(1)) * self.columns;
        columns.iter().zip(centres).map(move |(&j, centre)| {
            prefetch(row, ahead + j);
            row[j].to_f64() - centre
        })
    }
}

impl<T: Real> Storage for Dense<'_, T> {
    fn as_dense(&self) -> Option<crate::Values<'_>> {
        Some(self.values.into())
    }

    fn stored(&self) -> usize {
        self.values.len()
    }

    fn stored_in(&self, columns: &[usize]) -> usize {
        self.rows * columns.len()
    }

    fn multiply(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        w: &[f64],
        out: &mut [f64],
    ) {
        match self.access(columns) {
            Access::Columns => {
                combine(|k| self.column(columns[k], &rows), PerLine(centres), w, out)
            }
            Access::Rows(span) => {
                dots(|k| self.row(rows.start + k, &span), PerEntry(centres), w, out)
            }
            Access::Scattered => {
                for (i, out) in rows.zip(out) {
                    *out +=
                        self.scattered(i, columns, centres).zip(w).map(|(x, w)| x * w).sum::<f64>();
                }
            }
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
        match self.access(columns) {
            Access::Columns => dots(|k| self.column(columns[k], &rows), PerLine(centres), u, out),
            Access::Rows(span) => {
                combine(|k| self.row(rows.start + k, &span), PerEntry(centres), u, out)
            }
            Access::Scattered => {
                for (i, u) in rows.zip(u) {
                    self.scattered(i, columns, centres)
                        .zip(&mut *out)
                        .for_each(|(x, out)| *out += x * u);
                }
            }
        }
    }

    fn dot_column(&self, column: usize, centre: f64, u: &[f64]) -> f64 {
        column_dot((self.whole_column(column), centre), u)
    }

    fn add_then_dot(&self, columns: [usize; 2], centres: [f64; 2], a: f64, u: &mut [f64]) -> f64 {
        let [moved, read] = [0, 1].map(|k| (self.whole_column(columns[k]), centres[k]));
        add_then_dot(moved, a, read, u)
    }

    fn weighted_sums(&self, columns: &[usize], centres: &[f64], d: &[f64], out: &mut [[f64; 2]]) {
        if self.order == Order::ColumnMajor {
            for ((&j, &centre), out) in columns.iter().zip(centres).zip(out) {
                let moments = column_moments(self.whole_column(j), centre, d, d);
                *out = [moments.first, moments.second];
            }
        } else {
            out.fill([0.0; 2]);
            for (i, d) in d.iter().enumerate() {
                self.scattered(i, columns, centres)
                    .zip(&mut *out)
                    .for_each(|(x, out)| *out = [out[0] + d * x, out[1] + d * x * x]);
            }
        }
    }

    fn add_weighted(&self, column: usize, centre: f64, a: f64, d: &[f64], out: &mut [f64]) {
        let column = self.whole_column(column);
        vectorized!(_ => {
            for ((out, x), d) in out.iter_mut().zip(column).zip(d) {
                *out += a * d * (x.to_f64() - centre);
            }
        });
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
        if self.order == Order::RowMajor {
            return row_moments(
                |k| self.row(rows.start + k, &columns),
                self.row(pivot_row, &columns),
                weights,
                probe,
                out,
            );
        }
        for (j, out) in columns.zip(out) {
            let pivot = self.values[j * self.rows + pivot_row].to_f64();
            *out = column_moments(self.column(j, &rows), pivot, weights, probe);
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
        let rows = runs.iter().flat_map(Range::clone).zip(factors);
        match self.access(columns) {
            Access::Columns => vectorized!(_ => {
                for (k, ((&j, centre), out)) in columns.iter().zip(centres).zip(out.chunks_exact_mut(factors.len())).enumerate() {
                    let (mut done, ahead) = (0, columns.get(k + 2).unwrap_or(&j) * self.rows);
                    for run in runs {
                        // Short runs end before the hardware has learnt to follow them.
                        run.clone().take(512).step_by(8).for_each(|i| prefetch(self.values, ahead + i));
                        for ((out, factor), x) in out[done..].iter_mut().zip(&factors[done..]).zip(self.column(j, run)) {
                            *out = factor * (x.to_f64() - centre);
                        }
                        done += run.len();
                    }
                }
            }),
            Access::Rows(span) => vectorized!(_ => {
                for ((i, factor), out) in rows.zip(out.chunks_exact_mut(columns.len())) {
                    let row = self.row(i, &span);
                    (0..row.len()).step_by(8).for_each(|j| prefetch(row, 2 * self.columns + j));
                    for ((out, centre), x) in out.iter_mut().zip(centres).zip(row) {
                        *out = factor * (x.to_f64() - centre);
                    }
                }
            }),
            Access::Scattered => {
                for ((i, factor), out) in rows.zip(out.chunks_exact_mut(columns.len())) {
                    self.scattered(i, columns, centres)
                        .zip(out)
                        .for_each(|(x, out)| *out = factor * x);
                }
            }
        }
    }

    fn flipped<'s>(&self) -> Option<Arc<dyn Storage + 's>>
    where
        Self: 's,
    {
        Some(Arc::new(Dense {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            order: self.order.other(),
        }))
    }

    fn first_not_finite(&self) -> Option<(usize, usize, f64)> {
        let place = self.values.iter().position(|value| !value.to_f64().is_finite())?;
        let value = self.values[place].to_f64();
        Some(match self.order {
            Order::RowMajor => (place / self.columns, place % self.columns, value),
            Order::ColumnMajor => (place % self.rows, place / self.rows, value),
        })
    }
}
