use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::*;
use faer::{Accum, Par};

use super::{Triangular, probe};
use crate::vector::{axpy, dot, pieces};
use crate::{Interrupted, Square, Stop, threads};

/// Columns factored between two polls, and the most rows in one task.
const PANEL: usize = 48;
const TASK_ROWS: usize = 192;
const PROBES: usize = 4;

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
            self.subtract_known(panel.start, panel.len());
            panel.clone().for_each(|j| self.eliminate(j, panel.end, tolerance));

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

    /// Eliminates unknown `j` from the rows and columns before `end`.
    fn eliminate(&mut self, j: usize, end: usize, tolerance: f64) {
        let (own, later) = self.probes.as_chunks_mut::<PROBES>().0[j..].split_at_mut(1);
        let spread = own[0].iter().map(|g| g * g).sum::<f64>() / PROBES as f64;
        let column = &mut self.lower.column_mut(j)[j..end];
        let is_kept = column[0] > tolerance * spread.max(self.diagonal[j].abs());
        self.is_singular |= !is_kept;
        column[0] = if is_kept { column[0].sqrt() } else { f64::INFINITY };

        let (inverse, mut below) = (1.0 / column[0], [0.0; PANEL]);
        own[0] = own[0].map(|g| g * inverse);
        for ((entry, copy), probes) in column[1..].iter_mut().zip(&mut below).zip(later) {
            *entry *= inverse;
            *copy = *entry;
            probes.iter_mut().zip(own[0]).for_each(|(g, own)| *g -= *entry * own);
        }
        for (offset, k) in (j + 1..end).enumerate() {
            let entries = self.lower.column_mut(k)[k..end].iter_mut();
            entries.zip(&below[offset..]).for_each(|(entry, l)| *entry -= l * below[offset]);
        }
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
        for j in 0..b.len() {
            let column = self.lower.column(j);
            b[j] /= column[j];
            axpy(-b[j], &column[j + 1..], &mut b[j + 1..]);
        }
    }

    fn backward(&mut self, b: &mut [f64]) {
        for j in (0..b.len()).rev() {
            let column = self.lower.column(j);
            b[j] = (b[j] - dot(&column[j + 1..], &b[j + 1..])) / column[j];
        }
    }

    fn is_singular(&self) -> bool {
        self.is_singular
    }
}
