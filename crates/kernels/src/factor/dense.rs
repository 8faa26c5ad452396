use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::*;
use faer::{Accum, Par};

use super::{Triangular, probe};
use crate::matrix::lines::{combine, dots};
use crate::vector::{axpy, dot, pieces};
use crate::{Interrupted, Square, Stop, threads, vectorized};

/// Columns factored between two polls, and the most rows in one task.
const PANEL: usize = 48;
const TASK_ROWS: usize = 192;
const PROBES: usize = 4;
/// The rows of a column that stay in registers.
const STRIP: usize = 16;
/// The unknowns that a solve finds one by one, before it takes them to the other rows together.
const SOLVED: usize = 128;

/// The Cholesky factor of a dense matrix.
#[derive(Clone, Debug, Default)]
pub struct DenseFactor {
    /// A dropped pivot is infinite.
    lower: Square,
    diagonal: Vec<f64>,
    probes: Vec<f64>,
    is_singular: bool,
}

impl DenseFactor {
    /// Factors the matrix whose column j, from the diagonal down, `column(j, entries)` writes.
    /// A pivot is dropped if it is within the relative error `tolerance` of the entries.
    pub fn factor(
        &mut self,
        size: usize,
        column: &dyn Fn(usize, &mut [f64]),
        tolerance: f64,
        stop: Stop,
    ) -> Result<(), Interrupted> {
        self.lower.resize(size);
        self.diagonal.clear();
        self.probes.clear();
        self.is_singular = false;
        for panel in pieces(0..size, PANEL) {
            if stop() {
                return Err(Interrupted);
            }
            for j in panel.clone() {
                let entries = &mut self.lower.column_mut(j)[j..];
                column(j, entries);
                self.diagonal.push(entries[0]);
                let root = entries[0].max(0.0).sqrt();
                self.probes.extend((0..PROBES).map(|k| root * probe(PROBES * j + k)));
            }
            if panel.start > 0 {
                self.subtract_known(panel.start, panel.len());
            }
            self.factor_corner(panel.clone(), tolerance);
            if panel.end == size {
                break;
            }

            let columns = self.lower.view_mut().subcols_mut(panel.start, panel.len());
            let (above, below) = columns.split_at_row_mut(panel.end);
            let corner = above.into_const().subrows(panel.start, panel.len());
            in_tasks(below, 0, PANEL, &|_, rows| {
                solve_lower_triangular_in_place(corner, rows.transpose_mut(), Par::Seq)
            });
        }
        Ok(())
    }

    /// Brings `width` columns from `start` on, and their probes, up to date with those before.
    fn subtract_known(&mut self, start: usize, width: usize) {
        let (_, _, known, rest) = self.lower.view_mut().split_at_mut(start, start);
        let (known, panel) = (known.into_const(), rest.subcols_mut(0, width));
        let beside = known.subrows(0, width).transpose();
        in_tasks(panel, 0, start, &|first, rows| {
            let left = known.subrows(first, rows.nrows());
            matmul(rows, Accum::Add, left, beside, -1.0, Par::Seq);
        });
        let probes = MatMut::from_column_major_slice_mut(&mut self.probes, PROBES, start + width);
        let (solved, fresh) = probes.split_at_col_mut(start);
        matmul(fresh, Accum::Add, solved, beside, -1.0, Par::Seq);
    }

    /// Factors the panel's own square, each column from those before it.
    fn factor_corner(&mut self, panel: Range<usize>, tolerance: f64) {
        // Whole strips are updated, and what lands above the diagonal is never read.
        let (width, mut corner) = (panel.len(), [[0.0; PANEL]; PANEL]);
        let probes = &mut self.probes.as_chunks_mut::<PROBES>().0[panel.clone()];
        vectorized!(_ => for (j, at) in panel.clone().enumerate() {
            let (known, [column, ..]) = corner.split_at_mut(j) else { return };
            let stored = &mut self.lower.column_mut(at)[at..panel.end];
            column[j..width].copy_from_slice(stored);
            for s in j / STRIP..width.div_ceil(STRIP) {
                let mut strip = column.as_chunks::<STRIP>().0[s];
                for earlier in &*known {
                    let (factor, entries) = (earlier[j], &earlier.as_chunks::<STRIP>().0[s]);
                    (0..STRIP).for_each(|i| strip[i] -= entries[i] * factor);
                }
                column.as_chunks_mut::<STRIP>().0[s] = strip;
            }
            let mut own = probes[j];
            for (earlier, probe) in known.iter().zip(&*probes) {
                (0..PROBES).for_each(|k| own[k] -= earlier[j] * probe[k]);
            }
            let spread = own.iter().map(|g| g * g).sum::<f64>() / PROBES as f64;
            let is_kept = column[j] > tolerance * spread.max(self.diagonal[at].abs());
            self.is_singular |= !is_kept;
            column[j] = if is_kept { column[j].sqrt() } else { f64::INFINITY };
            let inverse = 1.0 / column[j];
            probes[j] = own.map(|g| g * inverse);
            column[j + 1..width].iter_mut().for_each(|entry| *entry *= inverse);
            stored.copy_from_slice(&column[j..width]);
        });
    }
}

/// Calls `task(first row, rows)` on bands of rows that cost `depth` multiply-adds an entry.
fn in_tasks(
    rows: MatMut<f64>,
    first: usize,
    depth: usize,
    task: &(dyn Fn(usize, MatMut<f64>) + Sync),
) {
    if rows.nrows() <= TASK_ROWS {
        return task(first, rows);
    }
    let (middle, work) = (rows.nrows() / 2 / 12 * 12, rows.nrows() * rows.ncols() * depth / 8);
    let (top, bottom) = rows.split_at_row_mut(middle);
    threads::join(
        work,
        || in_tasks(top, first, depth, task),
        || in_tasks(bottom, first + middle, depth, task),
    );
}

impl Triangular for DenseFactor {
    fn forward(&mut self, b: &mut [f64]) {
        let lower = &self.lower;
        for panel in pieces(0..b.len(), SOLVED) {
            let (b, below) = b.split_at_mut(panel.end);
            let mut steps = [0.0; SOLVED];
            for (j, step) in panel.clone().zip(&mut steps) {
                b[j] /= lower.column(j)[j];
                *step = -b[j];
                axpy(*step, &lower.column(j)[j + 1..panel.end], &mut b[j + 1..]);
            }
            if !below.is_empty() {
                let half = below.len().div_ceil(2).next_multiple_of(SOLVED);
                threads::for_rows(below, (1, half), SOLVED, &|first, b| {
                    combine(|k| &lower.column(panel.start + k)[panel.end + first..], (), &steps, b);
                });
            }
        }
    }

    fn backward(&mut self, b: &mut [f64]) {
        let lower = &self.lower;
        for start in (0..b.len()).step_by(SOLVED).rev() {
            let end = b.len().min(start + SOLVED);
            let ((b, below), mut sums) = (b.split_at_mut(end), [0.0; SOLVED]);
            if !below.is_empty() {
                threads::for_rows(&mut sums, (1, SOLVED / 4), below.len(), &|first, sums| {
                    dots(|k| &lower.column(start + first + k)[end..], (), below, sums);
                });
            }
            for j in (start..end).rev() {
                let known = sums[j - start] + dot(&lower.column(j)[j + 1..end], &b[j + 1..]);
                b[j] = (b[j] - known) / lower.column(j)[j];
            }
        }
    }

    fn is_singular(&self) -> bool {
        self.is_singular
    }
}
