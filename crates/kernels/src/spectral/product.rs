//! Matrix products, halved by their shapes alone so that any number of threads gives the same bits.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};

use crate::threads;

/// A product is halved while it takes more multiplications than this, and has a long side.
const TASK: usize = 1 << 21;
const SHORT_SIDE: usize = 96;

fn is_one_task(out: &MatMut<f64>, inner: usize) -> bool {
    out.nrows() * out.ncols() * inner <= TASK || out.nrows().max(out.ncols()) <= SHORT_SIDE
}

fn half(side: usize) -> usize {
    (side / 2).next_multiple_of(12)
}

/// out ← ab
pub(super) fn multiply(out: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>) {
    if is_one_task(&out, a.ncols()) {
        matmul(out, Accum::Replace, a, b, 1.0, Par::Seq);
    } else if out.nrows() > out.ncols() {
        let middle = half(a.nrows());
        let ((top, bottom), (first, second)) =
            (out.split_at_row_mut(middle), a.split_at_row(middle));
        threads::join(TASK, || multiply(top, first, b), || multiply(bottom, second, b));
    } else {
        let middle = half(b.ncols());
        let ((left, right), (first, second)) =
            (out.split_at_col_mut(middle), b.split_at_col(middle));
        threads::join(TASK, || multiply(left, a, first), || multiply(right, a, second));
    }
}

/// The lower triangle of out ← aaᵀ
pub(super) fn square(out: MatMut<f64>, a: MatRef<f64>) {
    if is_one_task(&out, a.ncols()) {
        let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let b = a.transpose();
        return triangular::matmul(out, lower, Accum::Replace, a, full, b, full, 1.0, Par::Seq);
    }
    let middle = half(a.nrows());
    let ((first, _, between, last), (top, bottom)) =
        (out.split_at_mut(middle, middle), a.split_at_row(middle));
    threads::join(
        TASK,
        || multiply(between, bottom, top.transpose()),
        || threads::join(TASK, || square(first, top), || square(last, bottom)),
    );
}
