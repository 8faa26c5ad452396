//! Aᵀu for a u that is made from Ax row by row, in one reading of A and without allocating.

use super::blocks::Block;
use super::{Matrix, Order, Reading};
use crate::vector::pieces;
use crate::{Real, Scratch, array, threads};

/// A smaller matrix is still in cache for the second product.
const FEWEST_ENTRIES: usize = 1 << 17;
/// Shorter rows have loops of their own.
const FEWEST_COLUMNS: usize = 32;
/// The rows of the smallest task, whose partial product is then small beside them.
const TASK_ROWS: usize = 128;
const MOST_TASKS: usize = 32;
/// Entries that stay in the first-level cache between the two products.
const CACHED_ENTRIES: usize = 3 << 10;

/// Takes the first row and some entries of z = Ax, and writes those of u.
type RowMap<'m> = &'m (dyn Fn(usize, &[f64], &mut [f64]) + Sync);

/// A large dense matrix that is stored by rows.
pub struct RoundTrip<'a> {
    matrix: Matrix<'a>,
    buffers: Scratch<Vec<f64>>,
}

impl<'a> RoundTrip<'a> {
    /// For vectors of precision `T`, unless two products would be as fast.
    pub fn new<T: Real>(matrix: Matrix<'a>) -> Option<Self> {
        let suits = T::as_doubles(&[]).is_some()
            && (matrix.sparse, matrix.order) == (false, Order::RowMajor)
            && matrix.stored() >= FEWEST_ENTRIES
            && matrix.columns >= FEWEST_COLUMNS
            && matrix.rows >= 2 * TASK_ROWS;
        suits.then(|| Self { matrix, buffers: Scratch::new() })
    }

    /// z ← Ax, u ← `map`(z) and out ← Aᵀu, in the precision that it was made for.
    pub fn run<T: Real>(&self, x: &[T], map: RowMap, outputs: [&mut [T]; 3]) {
        let (Some(x), [Some(z), Some(u), Some(out)]) =
            (T::as_doubles(x), outputs.map(T::as_doubles_mut))
        else {
            unreachable!("it is made only for f64");
        };
        let tasks = 1 << (z.len() / TASK_ROWS).min(MOST_TASKS).ilog2();
        self.buffers
            .with_slice((tasks - 1) * out.len(), |spare| self.halve(0, x, map, [z, u, out, spare]));
    }

    /// Halves the rows from `first` on, while `spare` has room for the second half's sum.
    fn halve(&self, first: usize, x: &[f64], map: RowMap, [z, u, out, spare]: [&mut [f64]; 4]) {
        if let Some((other, spare)) = spare.split_at_mut_checked(out.len()) {
            let (half, spare) = (z.len() / 8 * 4, spare.split_at_mut(spare.len() / 2));
            let (z, u) = (z.split_at_mut(half), u.split_at_mut(half));
            threads::join(
                usize::MAX,
                || self.halve(first, x, map, [z.0, u.0, out, spare.0]),
                || self.halve(first + half, x, map, [z.1, u.1, other, spare.1]),
            );
            return array::add(out, 1.0, other);
        }
        let (storage, count) =
            (&self.matrix.storage, (CACHED_ENTRIES / x.len()).max(1).next_multiple_of(4));
        z.fill(0.0);
        out.fill(0.0);
        for ((lines, z), u) in
            pieces(first..first + z.len(), count).zip(z.chunks_mut(count)).zip(u.chunks_mut(count))
        {
            let block = Block { lines, span: 0..x.len(), reading: Reading::Signed };
            storage.dot_lines(&block, x, None, z);
            map(block.lines.start, z, u);
            storage.combine_lines(&block, u, out);
        }
    }
}
