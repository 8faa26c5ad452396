use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::{factor, update};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::prelude::*;
use faer::{Accum, Col, Par};

use crate::vector::{axpy, dot, pieces};
use crate::{Square, Stop, threads};

/// Rows appended between two polls, and rows in one thread's triangular solve.
const BLOCK: usize = 192;
const ROWS_PER_TASK: usize = 48;

/// Why rows could not be appended. The factor keeps a leading part of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FactorError {
    /// The matrix is not positive definite to working precision.
    Indefinite,
    /// The caller asked to stop.
    Interrupted,
}

/// The factor L of A = LLᵀ, kept current while rows and columns of A come and go.
#[derive(Clone, Debug, Default)]
pub struct Cholesky {
    lower: Square,
}

impl Cholesky {
    /// The order of A.
    pub fn size(&self) -> usize {
        self.lower.size()
    }

    /// Keeps the leading `size` rows and columns of A.
    pub fn truncate(&mut self, size: usize) {
        self.lower.resize(size.min(self.size()));
    }

    /// Grows A to `size`. `row(i, entries)` writes A's row `i` up to and including the diagonal.
    pub fn extend(
        &mut self,
        size: usize,
        row: impl Fn(usize, &mut [f64]) + Sync,
        stop: Stop,
    ) -> Result<(), FactorError> {
        let known = self.size();
        self.lower.resize(size);
        for rows in pieces(known..size, BLOCK) {
            let outcome = match stop() {
                true => Err(FactorError::Interrupted),
                false => self.factor_rows(rows.start, rows.end, &row),
            };
            outcome.inspect_err(|_| self.truncate(rows.start))?;
        }
        Ok(())
    }

    fn factor_rows(
        &mut self,
        start: usize,
        end: usize,
        row: &(impl Fn(usize, &mut [f64]) + Sync),
    ) -> Result<(), FactorError> {
        let count = end - start;
        let mut rows = vec![0.0; end * count];
        let leading = self.lower.view().submatrix(0, 0, start, start);
        let tasks = rows.chunks_mut(end * ROWS_PER_TASK).enumerate();
        threads::map(tasks, start * start * count / 16, |(task, rows)| {
            for (offset, entries) in rows.chunks_mut(end).enumerate() {
                let i = start + task * ROWS_PER_TASK + offset;
                row(i, &mut entries[..=i]);
            }
            let count = rows.len() / end;
            let transposed = MatMut::from_column_major_slice_mut(rows, end, count);
            solve_lower_triangular_in_place(leading, transposed.subrows_mut(0, start), Par::Seq);
        });
        let rows = MatRef::from_row_major_slice(&rows, count, end);
        let mut target = self.lower.view_mut().submatrix_mut(start, 0, count, end);
        target.copy_from(rows);

        let (solved, mut corner) = (rows.subcols(0, start), target.subcols_mut(start, count));
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        matmul(
            corner.rb_mut(),
            lower,
            Accum::Add,
            solved,
            full,
            solved.transpose(),
            full,
            -1.0,
            Par::Seq,
        );
        let mut scratch =
            MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(count, Par::Seq, default()));
        factor::cholesky_in_place(
            corner,
            default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            default(),
        )
        .map(|_| ())
        .map_err(|_| FactorError::Indefinite)
    }

    /// Deletes the rows and columns of A at the increasing positions `removed`.
    pub fn remove(&mut self, removed: &[usize]) -> Result<(), FactorError> {
        let Some(&first) = removed.first() else {
            return Ok(());
        };
        let kept: Vec<usize> =
            (0..self.size()).filter(|i| removed.binary_search(i).is_err()).collect();
        // The deleted columns of L come back as a low-rank update of what follows them.
        let trailing = kept.len() - first;
        let mut columns = Mat::from_fn(trailing, removed.len(), |i, r| {
            let (i, j) = (kept[first + i], removed[r]);
            if i > j { self.lower.column(j)[i] } else { 0.0 }
        });
        self.lower.retain_lower(&kept);
        let block = self.lower.view_mut().submatrix_mut(first, first, trailing, trailing);
        let mut signs = Col::<f64>::ones(removed.len());
        update::rank_r_update_clobber(block, columns.as_mut(), signs.as_diagonal_mut()).map_err(
            |_| {
                self.truncate(first);
                FactorError::Indefinite
            },
        )
    }

    /// b ← A⁻¹b
    pub fn solve(&self, b: &mut [f64]) {
        for j in 0..self.size() {
            let column = self.lower.column(j);
            b[j] /= column[j];
            axpy(-b[j], &column[j + 1..], &mut b[j + 1..]);
        }
        for j in (0..self.size()).rev() {
            let column = self.lower.column(j);
            b[j] = (b[j] - dot(&column[j + 1..], &b[j + 1..])) / column[j];
        }
    }
}
