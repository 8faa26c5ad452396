//! Products with a whole matrix or its transpose, cut into tasks without allocating.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::blocks::Block;
use super::{Matrix, MatrixError, Order, Reading, Storage};
use crate::{Real, Scratch, array, threads, vector};

/// The entries of the smallest task.
const TASK_ENTRIES: usize = 1 << 15;
/// Sums are cut into parts until there are this many tasks.
const ENOUGH_TASKS: usize = 32;
/// Outputs that stay in cache while dense lines are added to them.
const TILE: usize = 4096;
/// Dense lines that share each pass over the vector.
const FEWEST_LINES: usize = 32;
/// A vector is sparse when at most one entry in this many is not zero.
const SPARSE_FROM: usize = 24;
/// With fewer parts than this, a large sparse sum is better read from a transposed copy.
const FEWEST_PARTS: usize = 4;

/// A matrix, ready for repeated products with vectors of either precision. Sums are in `f64`.
///
/// A large sparse matrix with short lines is copied, transposed, by the first product across them.
#[derive(Clone)]
pub struct Products<'a> {
    matrix: Matrix<'a>,
    transposed: OnceLock<Option<Arc<dyn Storage>>>,
    buffers: Scratch<Vec<f64>>,
    support: Scratch<Vec<usize>>,
}

impl<'a> Products<'a> {
    /// Reads no entry.
    pub fn new(matrix: Matrix<'a>) -> Self {
        let (buffers, support) = (Scratch::new(), Scratch::new());
        Self { matrix, transposed: OnceLock::new(), buffers, support }
    }

    /// The matrix A.
    pub fn matrix(&self) -> &Matrix<'a> {
        &self.matrix
    }

    /// The cost of one product, in dense entries.
    pub fn work(&self) -> usize {
        let matrix = &self.matrix;
        (if matrix.sparse { 4 } else { 1 }) * matrix.stored() + matrix.rows + matrix.columns
    }

    /// Refuses an entry that is not finite, at the cost of one product.
    pub fn check_finite(&self) -> Result<(), MatrixError> {
        let transposed = self.matrix.order == Order::ColumnMajor;
        let (lines, length) = self.sides(transposed);
        let (ones, mut sums) = (vec![1.0; length], vec![0.0; lines]);
        threads::install(None, self.work(), || {
            self.in_doubles(transposed, Reading::Signed, 1, &ones, &mut sums)
        });
        if vector::sum(&sums).is_finite() { Ok(()) } else { self.matrix.check_finite() }
    }

    /// out ← Ax
    pub fn multiply<T: Real>(&self, x: &[T], out: &mut [T]) {
        self.multiply_with(false, Reading::Signed, 1, x, out);
    }

    /// out ← Aᵀu
    pub fn multiply_transposed<T: Real>(&self, u: &[T], out: &mut [T]) {
        self.multiply_with(true, Reading::Signed, 1, u, out);
    }

    /// out ← MX or MᵀX, where M is a `reading` of A, and X is row-major with `width` columns.
    pub fn multiply_with<T: Real>(
        &self,
        transposed: bool,
        reading: Reading,
        width: usize,
        x: &[T],
        out: &mut [T],
    ) {
        if let (Some(x), Some(out)) = (T::as_doubles(x), T::as_doubles_mut(out)) {
            return self.in_doubles(transposed, reading, width, x, out);
        }
        self.buffers.with_slice(x.len() + out.len(), |buffer| {
            let (wide, sums) = buffer.split_at_mut(x.len());
            wide.iter_mut().zip(x).for_each(|(wide, x)| *wide = x.to_f64());
            self.in_doubles(transposed, reading, width, wide, sums);
            out.iter_mut().zip(sums).for_each(|(out, sum)| *out = T::from_f64(*sum));
        });
    }

    fn sides(&self, transposed: bool) -> (usize, usize) {
        let Matrix { rows, columns, .. } = self.matrix;
        if transposed { (columns, rows) } else { (rows, columns) }
    }

    fn transposed_copy(&self) -> Option<&dyn Storage> {
        if self.transposed.get().is_none() {
            // Made outside the lock: a thread that waits for others may start a task that needs it.
            let copy = self.matrix.storage.rearranged(true, &|| false).ok().flatten();
            self.transposed.get_or_init(|| copy);
        }
        self.transposed.get()?.as_deref()
    }

    fn in_doubles(
        &self,
        transposed: bool,
        reading: Reading,
        width: usize,
        x: &[f64],
        out: &mut [f64],
    ) {
        let (outputs, inputs) = self.sides(transposed);
        assert_eq!((out.len(), x.len()), (outputs * width, inputs * width));
        if out.is_empty() || x.is_empty() {
            return out.fill(0.0);
        }
        let Matrix { sparse, order, .. } = self.matrix;
        let (storage, dots) = (&*self.matrix.storage, transposed == (order == Order::ColumnMajor));
        let job = Job { storage, dots, sparse, reading, width, x, inputs, support: None };
        let tasks = (self.work() * width / TASK_ENTRIES).min(ENOUGH_TASKS);
        let nonzeros = || x.iter().enumerate().filter(|(_, x)| **x != 0.0).map(|(j, _)| j);
        let is_sparse = || width == 1 && nonzeros().nth(inputs / SPARSE_FROM).is_none();
        let most_parts = match (sparse, dots) {
            (true, true) => 1,
            // Each part has an output of its own to clear and to add.
            (true, false) => storage.stored() / (4 * outputs),
            (false, _) => (tasks / outputs.div_ceil(job.tile())).min(inputs / 64),
        };
        let is_narrow = sparse && !dots && tasks == ENOUGH_TASKS && most_parts < FEWEST_PARTS;
        // The copy adds up entries that share a place, which would change their sizes.
        if is_narrow
            && reading == Reading::Signed
            && let Some(copy) = self.transposed_copy().filter(|_| !is_sparse())
        {
            return Job { storage: copy, dots: true, ..job }.rows(0..inputs, 0, out);
        }
        if !sparse && dots && outputs >= FEWEST_LINES && inputs >= SPARSE_FROM {
            // Taken before it is needed, so that no later call has to allocate.
            let create = || Vec::with_capacity(inputs / SPARSE_FROM);
            let is_done = self.support.with(create, |support| {
                is_sparse() && {
                    support.clear();
                    support.extend(nonzeros());
                    Job { support: Some(support), ..job }.rows(0..inputs, 0, out);
                    true
                }
            });
            if is_done {
                return;
            }
        }
        match most_parts.min(tasks).checked_ilog2() {
            None | Some(0) => job.rows(0..inputs, 0, out),
            Some(depth) => self.buffers.with_slice(((1 << depth) - 1) * out.len(), |spare| {
                job.parts(0..inputs, out, spare)
            }),
        }
    }
}

impl Matrix<'_> {
    /// Calls `visit(row, column, value)` on the entries held, in the order of memory.
    pub fn visit_entries(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.storage.visit_entries(&mut |line, place, value| match self.order {
            Order::RowMajor => visit(line, place, value),
            Order::ColumnMajor => visit(place, line, value),
        });
    }
}

/// One product. If it takes `dots` there is an output for each line, and else an input.
#[derive(Clone, Copy)]
struct Job<'j> {
    storage: &'j dyn Storage,
    dots: bool,
    sparse: bool,
    reading: Reading,
    width: usize,
    x: &'j [f64],
    inputs: usize,
    support: Option<&'j [usize]>,
}

impl Job<'_> {
    /// The most outputs in a task on a dense matrix.
    fn tile(&self) -> usize {
        match (self.dots, self.width) {
            (true, 1) => (4 * TASK_ENTRIES / self.inputs).clamp(FEWEST_LINES, TILE),
            (false, 1) => TILE,
            _ => (4 * TASK_ENTRIES / self.inputs).clamp(256, TILE),
        }
    }

    fn stored_in(&self, lines: &Range<usize>) -> usize {
        self.storage.stored_before(lines.end) - self.storage.stored_before(lines.start)
    }

    /// Halves the sum over `inputs` while `spare` has room for the second half's output.
    fn parts(&self, inputs: Range<usize>, out: &mut [f64], spare: &mut [f64]) {
        let Some((other, spare)) = spare.split_at_mut_checked(out.len()) else {
            return self.rows(inputs, 0, out);
        };
        let (first, second) = spare.split_at_mut(spare.len() / 2);
        let mut middle = inputs.start + (inputs.len() / 2) / 8 * 8;
        if self.sparse {
            let half = self.stored_in(&inputs) / 2;
            let Range { start: mut low, end: mut high } = inputs;
            while low < high {
                middle = low.midpoint(high);
                let is_early = self.stored_in(&(inputs.start..middle)) < half;
                (low, high) = if is_early { (middle + 1, high) } else { (low, middle) };
            }
        }
        threads::join(
            usize::MAX,
            || self.parts(inputs.start..middle, out, first),
            || self.parts(middle..inputs.end, other, second),
        );
        array::add(out, 1.0, other);
    }

    /// The sums over `inputs` for the outputs from `first` on.
    fn rows(&self, inputs: Range<usize>, first: usize, out: &mut [f64]) {
        let (width, count) = (self.width, out.len() / self.width);
        let outputs = first..first + count;
        let (work, is_large) = if self.sparse {
            let work = if self.dots { 4 * width * (self.stored_in(&outputs) + count) } else { 0 };
            (work, count > 1 && work > 2 * TASK_ENTRIES)
        } else {
            let work = out.len() * self.support.map_or(inputs.len(), |support| 8 * support.len());
            let is_shared = self.dots && width == 1 && work > 2 * TASK_ENTRIES;
            (work, count > self.tile() || (is_shared && count >= 2 * FEWEST_LINES))
        };
        if is_large {
            let half = if count < 16 { count / 2 } else { count / 16 * 8 };
            let (head, tail) = out.split_at_mut(half * width);
            threads::join(
                work,
                || self.rows(inputs.clone(), first, head),
                || self.rows(inputs.clone(), first + half, tail),
            );
            return;
        }
        out.fill(0.0);
        let x = &self.x[inputs.start * width..inputs.end * width];
        let (lines, span) = if self.dots { (outputs, inputs) } else { (inputs, outputs) };
        let block = Block { lines, span, reading: self.reading };
        match (width, self.dots) {
            (1, true) => self.storage.dot_lines(&block, x, self.support, out),
            (1, false) => self.storage.combine_lines(&block, x, out),
            _ => self.storage.multiply_many(&block, self.dots, width, x, out),
        }
    }
}
