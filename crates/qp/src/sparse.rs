//! A matrix by rows, whose unbroken runs are read at the speed of a dense one.

use fenchel_kernels::vector::{axpy, dot};
use fenchel_kernels::{Interrupted, Line, Matrix, Stop, threads};

use crate::array::{self, larger};
use crate::full;

/// Below this length a plain loop beats a call to a vectorized one.
const SHORT: usize = 16;
/// A large dense matrix may be mostly zeros.
const MOST_RESERVED: usize = 1 << 24;

/// Each row's indices increase, and no zero is held.
#[derive(Clone, PartialEq)]
pub struct Sparse {
    pub offsets: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl Sparse {
    pub fn zeros(rows: usize) -> Self {
        Self { offsets: vec![0; rows + 1], indices: Vec::new(), values: Vec::new() }
    }

    pub fn from_rows(rows: impl Iterator<Item: IntoIterator<Item = (usize, f64)>>) -> Self {
        let mut matrix = Self::zeros(0);
        rows.for_each(|row| matrix.push_row(row));
        matrix
    }

    /// A copy, in which entries that share a place have been added up.
    pub fn of(matrix: &Matrix, stop: Stop) -> Result<Self, Interrupted> {
        let (matrix, mut copy, mut line) = (matrix.by_rows(stop)?, Self::zeros(0), Line::default());
        let expected = matrix.stored().min(MOST_RESERVED);
        copy.indices.reserve(expected);
        copy.values.reserve(expected);
        for row in 0..matrix.rows() {
            matrix.read_row(row, 0..matrix.columns(), &mut line);
            if line.is_sparse || line.values.contains(&0.0) {
                copy.push_row(line.entries());
                continue;
            }
            copy.indices.extend(0..line.values.len() as u32);
            copy.values.extend_from_slice(&line.values);
            copy.offsets.push(copy.values.len());
        }
        Ok(copy)
    }

    /// Whether a square matrix equals its transpose to the bit.
    pub fn is_symmetric(&self) -> bool {
        // Going down the rows, each row's entries are met as mirror images in their own order.
        let mut next = self.offsets.clone();
        (0..self.rows()).all(|i| {
            let mut from_diagonal = next[i]..self.offsets[i + 1];
            from_diagonal.all(|k| {
                let j = self.indices[k] as usize;
                let mirror = next[j];
                next[j] += 1;
                (j >= i && mirror < self.offsets[j + 1])
                    && (self.indices[mirror] as usize, self.values[mirror]) == (i, self.values[k])
            })
        })
    }

    /// Appends a row of increasing indices.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        for (column, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
            self.indices.push(column as u32);
            self.values.push(value);
        }
        self.offsets.push(self.indices.len());
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.offsets[row]..self.offsets[row + 1];
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The part of a square matrix's row that lies before the diagonal, and the diagonal entry.
    pub fn split_row(&self, row: usize) -> ((&[u32], &[f64]), f64) {
        let (indices, values) = self.row(row);
        let before = indices.partition_point(|&column| (column as usize) < row);
        let diagonal =
            if indices.get(before) == Some(&(row as u32)) { values[before] } else { 0.0 };
        ((&indices[..before], &values[..before]), diagonal)
    }

    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let (indices, values) = self.row(row);
        indices.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u32], &[f64])> {
        (0..self.rows()).map(|row| self.row(row))
    }

    /// Writes `factor` times a row, from column `start` on, with its zeros.
    pub fn spread_row(&self, row: usize, start: usize, factor: f64, out: &mut [f64]) {
        let (indices, values) = self.row(row);
        if values.len() == start + out.len() {
            return out.iter_mut().zip(&values[start..]).for_each(|(out, a)| *out = factor * a);
        }
        out.fill(0.0);
        let entries = self.entries(row).skip(indices.partition_point(|&j| (j as usize) < start));
        entries.for_each(|(j, value)| out[j - start] = factor * value);
    }

    /// Keeps the rows that pass a `test` of their number of entries.
    pub fn retain_rows(&mut self, test: impl Fn(usize) -> bool) {
        let (mut rows, mut start, mut kept) = (0, 0, 0);
        for row in 0..self.rows() {
            let span = std::mem::replace(&mut start, self.offsets[row + 1])..start;
            if test(span.len()) {
                if span.start > kept {
                    self.indices.copy_within(span.clone(), kept);
                    self.values.copy_within(span.clone(), kept);
                }
                (rows, kept) = (rows + 1, kept + span.len());
                self.offsets[rows] = kept;
            }
        }
        self.offsets.truncate(rows + 1);
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }

    /// Multiplies each entry by a factor for its row and one for its column.
    pub fn scale(&mut self, rows: &[f64], columns: &[f64]) {
        for (span, factor) in self.offsets.windows(2).zip(rows) {
            let (indices, values) =
                (&self.indices[span[0]..span[1]], &mut self.values[span[0]..span[1]]);
            let scale = |(value, column): (&mut f64, &f64)| *value = *value * factor * column;
            match run(indices) {
                Some(start) => values.iter_mut().zip(&columns[start..]).for_each(scale),
                None => values
                    .iter_mut()
                    .zip(indices.iter().map(|&j| &columns[j as usize]))
                    .for_each(scale),
            }
        }
    }

    /// The largest |aⱼ|·`scales[j]` of a row.
    pub fn largest_in_row(&self, row: usize, scales: &[f64]) -> f64 {
        let (indices, values) = self.row(row);
        match run(indices) {
            Some(start) => {
                array::largest([values, &scales[start..][..values.len()]], |[a, s]| a.abs() * s)
            }
            None => self.entries(row).map(|(j, a)| a.abs() * scales[j]).fold(0.0, larger),
        }
    }

    /// Raises each of `norms` to the size of a row's entry times `scale`.
    pub fn raise_to_row(&self, row: usize, scale: f64, norms: &mut [f64]) {
        let (indices, values) = self.row(row);
        let raise = |norm: &mut f64, a: f64| *norm = larger(*norm, a.abs() * scale);
        match run(indices) {
            Some(start) => {
                norms[start..].iter_mut().zip(values).for_each(|(norm, &a)| raise(norm, a))
            }
            None => self.entries(row).for_each(|(j, a)| raise(&mut norms[j], a)),
        }
    }

    /// Whether it has no zeros, and is wide enough for that to pay.
    fn is_full(&self, columns: usize) -> bool {
        columns >= 8 && self.values.len() == self.rows() * columns
    }

    /// out ← Mx
    pub fn multiply(&self, x: &[f64], out: &mut [f64]) {
        let cost = self.values.len() / out.len().max(1) + 1;
        let most = (threads::JOIN_FROM / cost).next_multiple_of(4);
        threads::for_rows(out, (1, most), cost, &|first, out| {
            let values = &self.values[self.offsets[first]..self.offsets[first + out.len()]];
            let done = if self.is_full(x.len()) { full::multiply(values, x, out) } else { 0 };
            for (span, out) in self.offsets[first + done..].windows(2).zip(&mut out[done..]) {
                if span[0] == span[1] {
                    *out = 0.0;
                    continue;
                }
                let (indices, values) =
                    (&self.indices[span[0]..span[1]], &self.values[span[0]..span[1]]);
                *out = match run(indices) {
                    Some(start) => dot(values, &x[start..start + values.len()]),
                    None => indices.iter().zip(values).map(|(&j, a)| a * x[j as usize]).sum(),
                };
            }
        });
    }

    /// out ← out + Mᵀy
    pub fn add_transposed(&self, y: &[f64], out: &mut [f64]) {
        let done =
            if self.is_full(out.len()) { full::add_transposed(&self.values, y, out) } else { 0 };
        for (row, &y) in y.iter().enumerate().skip(done) {
            let (indices, values) = self.row(row);
            match run(indices) {
                Some(start) => axpy(y, values, &mut out[start..start + values.len()]),
                None => indices.iter().zip(values).for_each(|(&j, a)| out[j as usize] += a * y),
            }
        }
    }
}

/// The first index of a long row that has no holes.
#[inline(always)]
fn run(indices: &[u32]) -> Option<usize> {
    let length = indices.len();
    (length >= SHORT && (indices[length - 1] - indices[0]) as usize == length - 1)
        .then(|| indices[0] as usize)
}
