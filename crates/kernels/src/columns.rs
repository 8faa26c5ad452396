//! Products with some centred columns of a matrix, cut into tasks for the threads.

use std::ops::Range;

use faer::MatMut;

use crate::vector::{axpy, gather, pieces, split};
use crate::{Matrix, Order, threads};

/// Entries in one task: enough to dwarf the cost of handing it to a thread.
const TASK_ENTRIES: usize = 1 << 17;
/// Rows whose vectors stay in cache while the columns stream past.
const BAND_ROWS: usize = 4096;
/// Entries that stay in cache between the two products of a round trip.
const CACHED_ENTRIES: usize = 48 << 10;

/// The columns `indices` of a matrix, each less its entry in `centres`.
#[derive(Clone, Copy)]
pub struct Columns<'a> {
    pub(crate) matrix: &'a Matrix<'a>,
    pub(crate) indices: &'a [usize],
    pub(crate) centres: &'a [f64],
}

impl<'a> Columns<'a> {
    /// The matrix must be dense or come from [`Matrix::by_columns`]. For the
    /// [wide products](Self::multiply_wide) without centres, it may come from [`Matrix::by_rows`].
    pub fn new(matrix: &'a Matrix<'a>, indices: &'a [usize], centres: &'a [f64]) -> Self {
        assert_eq!(indices.len(), centres.len());
        Self { matrix, indices, centres }
    }

    /// The matrix that the columns belong to.
    pub fn matrix(self) -> &'a Matrix<'a> {
        self.matrix
    }

    /// The number of columns.
    pub fn count(self) -> usize {
        self.indices.len()
    }

    /// The number of entries held in memory.
    pub fn stored(self) -> usize {
        // The rows of a CSR matrix are read whole.
        let is_whole = self.matrix.is_csr() || self.count() == self.matrix.columns();
        if is_whole { self.matrix.stored() } else { self.matrix.storage.stored_in(self.indices) }
    }

    /// The columns at the positions `range`.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { indices: &self.indices[range.clone()], centres: &self.centres[range], ..self }
    }

    /// Calls `action` with the columns at `positions`.
    pub fn with_subset<R>(self, positions: &[usize], action: impl FnOnce(Columns) -> R) -> R {
        action(Columns::new(
            self.matrix,
            &gather(self.indices, positions),
            &gather(self.centres, positions),
        ))
    }

    /// Calls `action` without the columns where `w` is zero, if that saves time.
    pub(crate) fn with_support<R>(self, w: &[f64], action: impl FnOnce(Columns, &[f64]) -> R) -> R {
        let support: Vec<usize> = (0..w.len()).filter(|&k| w[k] != 0.0).collect();
        let rows_are_cheap = self.matrix.order() == Order::RowMajor && 8 * support.len() > w.len();
        if support.len() == w.len() || rows_are_cheap {
            return action(self, w);
        }
        self.with_subset(&support, |columns| action(columns, &gather(w, &support)))
    }

    /// Calls `action` with all columns if these are scattered over rows that are read faster whole.
    /// It gets `w` with zeros between, and its output is gathered into `out`.
    fn with_whole_rows<O: Copy + Default, R>(
        self,
        w: &[f64],
        out: &mut [O],
        action: impl FnOnce(Columns, &[f64], &mut [O]) -> R,
    ) -> R {
        let width = self.matrix.columns();
        let by_rows = self.matrix.order() == Order::RowMajor && !self.matrix.is_sparse();
        if !by_rows || 8 * self.count() < width || self.indices.iter().copied().eq(0..width) {
            return action(self, w, out);
        }
        let spread = |values: &[f64]| {
            let mut whole = vec![0.0; width];
            self.indices.iter().zip(values).for_each(|(&j, &value)| whole[j] = value);
            whole
        };
        let (all, mut whole): (Vec<usize>, _) = ((0..width).collect(), vec![O::default(); width]);
        let result =
            action(Columns::new(self.matrix, &all, &spread(self.centres)), &spread(w), &mut whole);
        out.iter_mut().zip(self.indices).for_each(|(out, &j)| *out = whole[j]);
        result
    }

    /// Bands of rows, and groups of columns, that cut the `rows` rows into tasks.
    pub(crate) fn tasks(self, rows: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
        let stored = self.stored();
        let (band, group) = match (self.matrix.is_sparse(), self.matrix.order()) {
            (true, _) => (rows, self.count().div_ceil(1 + 2 * stored / TASK_ENTRIES)),
            (false, Order::ColumnMajor) => {
                (BAND_ROWS, (TASK_ENTRIES / rows.clamp(1, BAND_ROWS)).next_multiple_of(4))
            }
            (false, Order::RowMajor) => {
                ((TASK_ENTRIES / self.count().max(1)).clamp(256, BAND_ROWS), 2048)
            }
        };
        (pieces(0..rows, band.max(1)).collect(), pieces(0..self.count(), group.max(1)).collect())
    }

    /// At most `count` groups of consecutive columns, with about as many entries each.
    pub(crate) fn balanced_groups(self, count: usize) -> Vec<Range<usize>> {
        let (share, mut groups) = (self.stored().div_ceil(count), Vec::new());
        let (mut start, mut entries) = (0, 0);
        for piece in pieces(0..self.count(), 4) {
            entries += self.slice(piece.clone()).stored();
            if entries >= share || piece.end == self.count() {
                groups.push(start..piece.end);
                (start, entries) = (piece.end, 0);
            }
        }
        groups
    }

    /// The work of one product, in dense entries.
    pub fn work(self) -> usize {
        if self.matrix.is_sparse() { 4 * self.stored() + 16 * self.count() } else { self.stored() }
    }

    /// out ← Xw
    pub fn multiply(self, w: &[f64], out: &mut [f64]) {
        self.with_support(w, |support, w| {
            support.with_whole_rows(w, &mut [(); 0], |columns, w, _| columns.multiply_all(w, out))
        });
    }

    pub(crate) fn multiply_all(self, w: &[f64], out: &mut [f64]) {
        let (rows, work) = (out.len(), self.work());
        out.fill(0.0);
        if self.matrix.order() == Order::RowMajor || (!self.matrix.is_sparse() && rows > BAND_ROWS)
        {
            let band = match self.matrix.order() {
                Order::RowMajor => (TASK_ENTRIES / self.count().max(1)).max(1).next_multiple_of(4),
                Order::ColumnMajor => BAND_ROWS / 2,
            };
            let tasks = pieces(0..rows, band).zip(out.chunks_mut(band));
            threads::map(tasks, work, |(rows, out)| self.add_rows(rows, w, out));
            return;
        }
        // Groups of columns each fill a vector of their own, as long as those stay small beside the data.
        let groups = (work / threads::SERIAL_BELOW.max(64 * rows)).next_power_of_two().min(16);
        if groups == 1 {
            return self.add_rows(0..rows, w, out);
        }
        let parts = threads::map(self.balanced_groups(groups), work, |group| {
            let mut part = vec![0.0; rows];
            self.slice(group.clone()).add_rows(0..rows, &w[group], &mut part);
            part
        });
        parts.iter().for_each(|part| axpy(1.0, part, out));
    }

    /// out ← out + Xw on some consecutive rows, serially.
    pub fn add_rows(self, rows: Range<usize>, w: &[f64], out: &mut [f64]) {
        self.matrix.storage.multiply(rows, self.indices, self.centres, w, out);
    }

    /// out ← Xᵀu
    pub fn correlate(self, u: &[f64], out: &mut [f64]) {
        self.with_whole_rows(&[], out, |columns, _, out| columns.correlate_in_tasks(u, out));
    }

    fn correlate_in_tasks(self, u: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        let (bands, groups) = self.tasks(u.len());
        let work = self.work();
        let add_band = |rows: Range<usize>, out: &mut [f64]| {
            let tasks = groups.iter().zip(split(out, groups.iter().map(Range::len)));
            threads::map(tasks, work, |(group, out)| {
                let Columns { indices, centres, .. } = self.slice(group.clone());
                self.matrix.storage.correlate(
                    rows.clone(),
                    indices,
                    centres,
                    &u[rows.clone()],
                    out,
                );
            });
        };
        if let [rows] = &bands[..] {
            return add_band(rows.clone(), out);
        }
        let parts = threads::map(bands, work, |rows| {
            let mut part = vec![0.0; self.count()];
            add_band(rows, &mut part);
            part
        });
        parts.iter().for_each(|part| axpy(1.0, part, out));
    }

    /// z ← Xw, then `map(first row, z, u)` on pieces of the rows, then out ← Xᵀu. Returns the sum
    /// of what `map` returns. Where the layout allows, the matrix is read from memory once.
    pub fn round_trip(
        self,
        w: &[f64],
        z: &mut [f64],
        map: impl Fn(usize, &mut [f64], &mut [f64]) -> f64 + Sync,
        u: &mut [f64],
        out: &mut [f64],
    ) -> f64 {
        self.with_whole_rows(w, out, |columns, w, out| {
            columns.round_trip_in_blocks(w, z, map, u, out)
        })
    }

    fn round_trip_in_blocks(
        self,
        w: &[f64],
        z: &mut [f64],
        map: impl Fn(usize, &mut [f64], &mut [f64]) -> f64 + Sync,
        u: &mut [f64],
        out: &mut [f64],
    ) -> f64 {
        let cached = CACHED_ENTRIES / self.count().max(1);
        let block = match self.matrix.order() {
            Order::RowMajor => cached.clamp(4, 1024).next_multiple_of(4),
            Order::ColumnMajor => 1024,
        };
        let too_wide = self.matrix.order() == Order::ColumnMajor
            && (self.count() > 1024 || z.len() < 4 * block);
        if self.matrix.is_sparse() || too_wide {
            self.multiply(w, z);
            let value = map(0, z, u);
            self.correlate(u, out);
            return value;
        }
        let band = block * (z.len() / (64 * block)).max(64usize.div_ceil(block));
        let tasks = pieces(0..z.len(), band).zip(z.chunks_mut(band)).zip(u.chunks_mut(band));
        let parts = self.with_support(w, |support, w| {
            threads::map(tasks, 2 * self.work(), |((rows, z), u)| {
                let (mut value, mut part) = (0.0, vec![0.0; self.count()]);
                for ((rows, z), u) in
                    pieces(rows, block).zip(z.chunks_mut(block)).zip(u.chunks_mut(block))
                {
                    z.fill(0.0);
                    support.add_rows(rows.clone(), w, z);
                    value += map(rows.start, z, u);
                    self.matrix.storage.correlate(rows, self.indices, self.centres, u, &mut part);
                }
                (value, part)
            })
        });
        out.fill(0.0);
        parts.iter().for_each(|(_, part)| axpy(1.0, part, out));
        parts.iter().map(|(value, _)| value).sum()
    }

    /// out ← [Σ dᵢxᵢ, Σ dᵢxᵢ²] for each column x
    pub fn weighted_sums(self, d: &[f64], out: &mut [[f64; 2]]) {
        let shares = if self.matrix.order() == Order::RowMajor { 1 } else { 8 };
        let size = self.count().div_ceil(shares * threads::available()).max(16);
        let tasks =
            self.indices.chunks(size).zip(self.centres.chunks(size)).zip(out.chunks_mut(size));
        threads::map(tasks, self.work(), |((indices, centres), out)| {
            self.matrix.storage.weighted_sums(indices, centres, d, out)
        });
    }

    /// xₖᵀu for the column at position `k`. The matrix must be column-major.
    #[inline]
    pub fn dot(self, k: usize, u: &[f64]) -> f64 {
        self.matrix.storage.dot_column(self.indices[k], self.centres[k], u)
    }

    /// The same after u ← u + a·xⱼ, for a `step` (j, a) that was put off so that the two share a
    /// pass: the next column then arrives from memory while the last is added.
    #[inline]
    pub fn dot_after(self, step: Option<(usize, f64)>, k: usize, u: &mut [f64]) -> f64 {
        let Some((j, a)) = step else { return self.dot(k, u) };
        let (columns, centres) = ([j, k].map(|k| self.indices[k]), [j, k].map(|k| self.centres[k]));
        self.matrix.storage.add_then_dot(columns, centres, a, u)
    }

    /// out ← out + a·Dxₖ for the column at position `k`; `None` is the identity. The matrix must
    /// be column-major.
    #[inline]
    pub fn add_column(self, k: usize, a: f64, d: Option<&[f64]>, out: &mut [f64]) {
        match d {
            Some(d) => {
                self.matrix.storage.add_weighted(self.indices[k], self.centres[k], a, d, out)
            }
            None => self.slice(k..k + 1).add_rows(0..out.len(), &[a], out),
        }
    }

    /// The rows in `runs`, each times its factor, as a dense block in `buffer`.
    pub(crate) fn pack<'b>(
        self,
        runs: &[Range<usize>],
        factors: &[f64],
        buffer: &'b mut Vec<f64>,
    ) -> MatMut<'b, f64> {
        let (rows, count) = (factors.len(), self.count());
        buffer.resize(rows * count, 0.0);
        self.matrix.storage.pack(runs, self.indices, self.centres, factors, buffer);
        match self.matrix.order() {
            Order::RowMajor => {
                MatMut::from_column_major_slice_mut(buffer, count, rows).transpose_mut()
            }
            Order::ColumnMajor => MatMut::from_column_major_slice_mut(buffer, rows, count),
        }
    }
}
