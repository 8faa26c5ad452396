//! The system of a dense problem, with dy eliminated: P + ρI + AᵀWA, formed by matrix products.

use faer::linalg::matmul::{matmul, triangular};
use faer::prelude::*;
use faer::{Accum, Par};
use fenchel_kernels::factor::{DenseFactor, Triangular};
use fenchel_kernels::{Interrupted, Stop, threads};

use crate::program::Program;

/// Rows that are packed for one product, and the fewest columns that are worth two threads.
const PACKED: usize = 192;
const TASK_COLUMNS: usize = 160;
/// A weight below this share of the shift adds nothing.
const NEGLIGIBLE: f64 = 1e-20;

#[derive(Default)]
pub struct Condensed {
    /// The lower triangle of AᵀWA.
    gram: Vec<f64>,
    packed: Vec<f64>,
    factor: DenseFactor,
    pulls: Vec<f64>,
}

impl Condensed {
    /// Whether a sparse factor would save little, and this one fits in so many `bytes`.
    pub fn suits(program: &Program, bytes: usize) -> bool {
        let (n, m) = (program.variables() as f64, program.general.rows() as f64);
        let (p, a) = (program.p.values.len() as f64, program.general.values.len() as f64);
        let fills_in = 4.0 * p >= n * n || (2.0 * m >= n && 4.0 * a >= m * n);
        fills_in && (4.0 * a >= m * n || 2.0 * m <= n) && 16.0 * n * n <= bytes as f64
    }

    /// Factors P + diag(`shifts`) + AᵀWA, and says whether rounding has destroyed a pivot.
    pub fn factor(
        &mut self,
        program: &Program,
        shifts: &[f64],
        weights: &[f64],
        stop: Stop,
    ) -> Result<bool, Interrupted> {
        let n = shifts.len();
        self.gram.clear();
        self.gram.resize(n * n, 0.0);
        self.packed.resize(n * PACKED.min(weights.len()), 0.0);
        let least = NEGLIGIBLE * shifts.iter().copied().fold(f64::INFINITY, f64::min);
        let mut rows = weights.iter().enumerate().filter(|&(_, &weight)| weight > least).peekable();
        while rows.peek().is_some() {
            let mut count = 0;
            for (line, (i, weight)) in self.packed.chunks_exact_mut(n).zip(&mut rows) {
                program.general.spread_row(i, 0, weight.sqrt(), line);
                count += 1;
            }
            let packed = MatRef::from_column_major_slice(&self.packed[..n * count], n, count);
            add_square(MatMut::from_column_major_slice_mut(&mut self.gram, n, n), packed);
            if stop() {
                return Err(Interrupted);
            }
        }
        let column = |j: usize, below: &mut [f64]| {
            program.p.spread_row(j, j, 1.0, below);
            below.iter_mut().zip(&self.gram[j * n + j..]).for_each(|(entry, gram)| *entry += gram);
            below[0] += shifts[j];
        };
        self.factor.factor(n, &column, 0.0, stop)?;
        Ok(self.factor.is_singular())
    }

    /// Replaces rx and ry, one after the other in `b`, by dx and dy.
    pub fn solve(&mut self, program: &Program, weights: &[f64], b: &mut [f64]) {
        let (x, y) = b.split_at_mut(program.variables());
        self.pulls.clear();
        self.pulls.extend(y.iter().zip(weights).map(|(ry, weight)| ry * weight));
        program.general.add_transposed(&self.pulls, x);
        self.factor.forward(x);
        self.factor.backward(x);
        program.general.multiply(x, &mut self.pulls);
        y.iter_mut().zip(&self.pulls).zip(weights).for_each(|((y, ax), w)| *y = w * (ax - *y));
    }
}

/// Adds BBᵀ to the lower triangle of `out`.
fn add_square(out: MatMut<f64>, b: MatRef<f64>) {
    if b.nrows() < TASK_COLUMNS {
        let (lower, whole) =
            (triangular::BlockStructure::TriangularLower, triangular::BlockStructure::Rectangular);
        return triangular::matmul(
            out,
            lower,
            Accum::Add,
            b,
            whole,
            b.transpose(),
            whole,
            1.0,
            Par::Seq,
        );
    }
    let middle = b.nrows() / 2 / 12 * 12;
    let ((first, _, corner, last), (top, bottom)) =
        (out.split_at_mut(middle, middle), b.split_at_row(middle));
    threads::join(
        b.nrows() * b.nrows() * b.ncols() / 16,
        || matmul(corner, Accum::Add, bottom, top.transpose(), 1.0, Par::Seq),
        || [(first, top), (last, bottom)].into_iter().for_each(|(out, b)| add_square(out, b)),
    );
}
