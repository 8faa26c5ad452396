//! Reading a matrix one row at a time, for methods that visit rows or columns in their own order.

use std::ops::Range;

use super::lines::{PerEntry, combine, dots};
use super::{Compressed, Dense, Matrix, Order, SparseIndex};
use crate::memory::{prefetch, prefetch_all};
use crate::vector::{axpy, dot};
use crate::{Interrupted, Real, Stop};

/// A copy of one row in `f64`, so that the loops over it are compiled once for all matrices.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// Where the values lie, if it is sparse.
    pub places: Vec<usize>,
    /// The entries that are held.
    pub values: Vec<f64>,
    /// Whether zeros are left out.
    pub is_sparse: bool,
}

impl Line {
    /// An empty line with room for `length` entries.
    pub fn with_room(length: usize) -> Self {
        let (places, values) = (Vec::with_capacity(length), Vec::with_capacity(length));
        Self { places, values, is_sparse: false }
    }

    /// The place and the value of each entry that is held.
    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        let place = |k| if self.is_sparse { self.places[k] } else { k };
        self.values.iter().enumerate().map(move |(k, &value)| (place(k), value))
    }

    /// Appends an entry, which in a dense line must be the next.
    #[inline]
    pub fn push(&mut self, place: usize, value: f64) {
        self.values.push(value);
        if self.is_sparse {
            self.places.push(place);
        }
    }

    /// Makes it a dense line of `length`. Its places must increase.
    pub fn fill_in(&mut self, length: usize) {
        if std::mem::take(&mut self.is_sparse) {
            self.values.resize(length, 0.0);
            for (k, &place) in self.places.iter().enumerate().rev() {
                self.values[place] = std::mem::take(&mut self.values[k]);
            }
        }
    }

    /// Squares each entry.
    pub fn square(&mut self) {
        self.values.iter_mut().for_each(|value| *value *= *value);
    }

    /// Σ aⱼ·`entry`(j) over this sparse line a.
    #[inline(always)]
    pub fn dot_by(&self, entry: impl Fn(usize) -> f64) -> f64 {
        // Four sums, so that an addition need not wait for the one before.
        let (places, values) = (self.places.as_chunks::<4>(), self.values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (j, a) in places.0.iter().zip(values.0) {
            (0..4).for_each(|k| sums[k] += a[k] * entry(j[k]));
        }
        let rest: f64 = places.1.iter().zip(values.1).map(|(&j, a)| a * entry(j)).sum();
        (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
    }

    /// out ← out + aᵀX, for this line a and a row-major X as wide as `out`.
    #[inline]
    pub fn add_product(&self, x: &[f64], out: &mut [f64]) {
        match out {
            [out] if self.is_sparse => *out += self.dot_by(|j| x[j]),
            [out] => *out += dot(&self.values, x),
            _ => {
                for (j, a) in self.entries() {
                    let row = &x[j * out.len()..][..out.len()];
                    out.iter_mut().zip(row).for_each(|(out, x)| *out += a * x);
                }
            }
        }
    }

    /// X ← X + a·uᵀ, for this line a and a row-major X as wide as `u`.
    #[inline]
    pub fn add_outer(&self, u: &[f64], x: &mut [f64]) {
        match *u {
            [0.0] => {}
            [u] if self.is_sparse => {
                self.places.iter().zip(&self.values).for_each(|(&j, a)| x[j] += a * u);
            }
            [u] => axpy(u, &self.values, x),
            _ => {
                for (j, a) in self.entries() {
                    let row = &mut x[j * u.len()..][..u.len()];
                    row.iter_mut().zip(u).for_each(|(x, u)| *x += a * u);
                }
            }
        }
    }
}

/// The rows of one layout and element type. Those of a sparse matrix are its lines.
pub(crate) trait ReadRows {
    fn read_row(&self, row: usize, span: Range<usize>, line: &mut Line);

    fn announce_rows(&self, soon: usize, later: usize);

    /// Adds the centred `rows` times `x` to `out`, or if `transposed` their combination by `x`.
    fn listed(
        &self,
        _rows: &[usize],
        _centres: &[f64],
        _transposed: bool,
        _x: &[f64],
        _out: &mut [f64],
    ) {
        unreachable!("listed rows are read only from a dense matrix");
    }
}

impl<T: Real> ReadRows for Dense<'_, T> {
    fn read_row(&self, row: usize, span: Range<usize>, line: &mut Line) {
        line.is_sparse = false;
        line.values.clear();
        if self.order == Order::RowMajor {
            let entries = &self.values[row * self.columns..][span];
            line.values.extend(entries.iter().map(|entry| entry.to_f64()));
        } else {
            line.values.extend(span.map(|j| self.values[j * self.rows + row].to_f64()));
        }
    }

    fn listed(
        &self,
        rows: &[usize],
        centres: &[f64],
        transposed: bool,
        x: &[f64],
        out: &mut [f64],
    ) {
        assert_eq!(self.order, Order::RowMajor, "listed rows are read in place");
        let row = |k: usize| &self.values[rows[k] * self.columns..][..self.columns];
        match transposed {
            false => dots(row, PerEntry(centres), x, out),
            true => combine(row, PerEntry(centres), x, out),
        }
    }

    fn announce_rows(&self, soon: usize, _: usize) {
        if self.order == Order::RowMajor {
            prefetch_all(&self.values[soon * self.columns..][..self.columns]);
        }
    }
}

impl<T: Real, I: SparseIndex> ReadRows for Compressed<'_, T, I> {
    fn read_row(&self, row: usize, span: Range<usize>, line: &mut Line) {
        let (places, values) = self.part(row, &span);
        line.is_sparse = true;
        line.places.clear();
        line.places.extend(places.iter().map(|place| place.position() - span.start));
        line.values.clear();
        line.values.extend(values.iter().map(|value| value.to_f64()));
    }

    fn announce_rows(&self, soon: usize, later: usize) {
        let (places, values) = self.line(soon);
        prefetch_all(places);
        prefetch_all(values);
        prefetch(&self.offsets, later);
    }
}

impl Matrix<'_> {
    /// The same matrix in a form that [`Self::read_row`] takes. Only a sparse matrix that is not
    /// CSR with increasing indices is copied.
    pub fn by_rows(&self, stop: Stop) -> Result<Self, Interrupted> {
        Ok(self.transpose().by_columns(stop)?.transpose())
    }

    /// Copies the entries `span` of a row, with places counted from the start of the span.
    #[inline]
    pub fn read_row(&self, row: usize, span: Range<usize>, line: &mut Line) {
        debug_assert!(!self.is_sparse() || self.is_csr());
        self.storage.read_row(row, span, line);
    }

    /// outₖ ← outₖ + (aᵢ − `centres`)ᵀw for i = `rows[k]`, in a dense row-major matrix.
    pub fn multiply_listed(&self, rows: &[usize], centres: &[f64], w: &[f64], out: &mut [f64]) {
        self.storage.listed(rows, centres, false, w, out);
    }

    /// out ← out + Σₖ uₖ(aᵢ − `centres`) for the same rows.
    pub fn combine_listed(&self, rows: &[usize], centres: &[f64], u: &[f64], out: &mut [f64]) {
        self.storage.listed(rows, centres, true, u, out);
    }

    /// Sends row `soon` on its way to the cache, and what it takes to find row `later`.
    #[inline]
    pub fn announce_rows(&self, soon: usize, later: usize) {
        self.storage.announce_rows(soon, later);
    }
}
