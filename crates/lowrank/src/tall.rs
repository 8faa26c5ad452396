//! Matrices with few columns: factors, and the small square matrices that act on them.

use std::ops::{Index, IndexMut, Range};

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fenchel_kernels::vector::{axpy, pieces};
use fenchel_kernels::{memory, threads, vectorized};
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Rows are padded with zeros to a multiple of this, so that no loop over one has a remainder.
pub const LANES: usize = 8;
const TASK_ROWS: usize = 1024;
/// Bands of rows, each with a partial product of its own.
const MOST_BANDS: usize = 32;

/// A row-major matrix with padded rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Tall {
    columns: usize,
    stride: usize,
    entries: Vec<f64>,
}

impl Tall {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.max(1).next_multiple_of(LANES);
        Self { columns, stride, entries: memory::zeros(rows * stride) }
    }

    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f64,
    ) -> Self {
        let mut tall = Self::zeros(rows, columns);
        for (i, row) in tall.entries.chunks_mut(tall.stride).enumerate() {
            row[..columns].iter_mut().enumerate().for_each(|(k, out)| *out = entry(i, k));
        }
        tall
    }

    pub fn identity(order: usize) -> Self {
        Self::from_fn(order, order, |i, k| f64::from(i == k))
    }

    /// Uniform entries with mean zero and variance one.
    pub fn random(rows: usize, columns: usize, rng: &mut Xoshiro256PlusPlus) -> Self {
        Self::from_fn(rows, columns, |_, _| 3f64.sqrt() * rng.random_range(-1.0..1.0))
    }

    pub fn rows(&self) -> usize {
        self.entries.len() / self.stride
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The length of a padded row.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// A row with its padding.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.entries[i * self.stride..][..self.stride]
    }

    /// All rows with their padding.
    #[inline(always)]
    pub fn padded(&self) -> &[f64] {
        &self.entries
    }

    /// The same, to change. The padding must stay zero.
    pub fn padded_mut(&mut self) -> &mut [f64] {
        &mut self.entries
    }

    pub fn column(&self, k: usize) -> impl Iterator<Item = f64> {
        self.entries.iter().skip(k).step_by(self.stride).copied()
    }

    /// A copy of some columns.
    pub fn part(&self, columns: Range<usize>) -> Self {
        Self::from_fn(self.rows(), columns.len(), |i, k| self[(i, columns.start + k)])
    }

    /// Each row i times `weights[i]`.
    pub fn weighted(&self, weights: &[f64]) -> Self {
        Self::from_fn(self.rows(), self.columns, |i, k| weights[i] * self[(i, k)])
    }

    /// The columns of this, and then those of `other`.
    pub fn beside(&self, other: &Self) -> Self {
        Self::from_fn(self.rows(), self.columns + other.columns, |i, k| {
            k.checked_sub(self.columns).map_or_else(|| self[(i, k)], |k| other[(i, k)])
        })
    }

    /// Each column k, of as many as there are factors, times `factors[k]`.
    pub fn scaled(&self, factors: &[f64]) -> Self {
        Self::from_fn(self.rows(), factors.len(), |i, k| self[(i, k)] * factors[k])
    }

    /// The sum of each column, padded as a row is.
    pub fn column_sums(&self) -> Vec<f64> {
        fenchel_kernels::vector::column_sums(&self.entries, self.stride)
    }

    /// Σᵢ weight(i)·Aᵢₖ² for each k, padded as a row is.
    pub fn column_squares(&self, weight: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.stride];
        vectorized!(_ => for (i, row) in self.entries.chunks(self.stride).enumerate() {
            let weight = weight(i);
            sums.iter_mut().zip(row).for_each(|(sum, a)| *sum += weight * a * a);
        });
        sums
    }

    /// AB, for a small B.
    pub fn times(&self, small: &Self) -> Self {
        let mut out = Self::zeros(self.rows(), small.columns);
        out.add_product(self, small);
        out
    }

    /// Adds AB, for a small B.
    pub fn add_product(&mut self, tall: &Self, small: &Self) {
        let (stride, cost) = (self.stride, tall.columns.div_ceil(LANES));
        threads::for_rows(&mut self.entries, (stride, TASK_ROWS), cost, &|first, out| {
            let rows = out.len() / stride;
            let out = MatMut::from_row_major_slice_mut(out, rows, stride);
            let left = tall.view().submatrix(first, 0, rows, tall.columns);
            matmul(out, Accum::Add, left, small.view(), 1.0, Par::Seq);
        });
    }

    /// AᵀB
    pub fn cross(&self, other: &Self) -> Self {
        let bands = pieces(0..self.rows(), self.rows().div_ceil(MOST_BANDS).max(TASK_ROWS));
        let mut parts = threads::map(bands, self.entries.len() * other.stride / LANES, |band| {
            let mut part = Self::zeros(self.columns, other.columns);
            let out =
                MatMut::from_row_major_slice_mut(&mut part.entries, self.columns, part.stride);
            let left = self.view().submatrix(band.start, 0, band.len(), self.columns).transpose();
            let right = other.view().subrows(band.start, band.len());
            matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
            part
        });
        let mut sum = parts.pop().unwrap_or_else(|| Self::zeros(self.columns, other.columns));
        parts.iter().for_each(|part| axpy(1.0, &part.entries, &mut sum.entries));
        sum
    }

    /// AᵀA
    pub fn gram(&self) -> Self {
        self.cross(self)
    }

    /// With the padding as further columns.
    pub fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.entries, self.rows(), self.stride)
    }
}

impl Index<(usize, usize)> for Tall {
    type Output = f64;

    #[inline(always)]
    fn index(&self, (i, k): (usize, usize)) -> &f64 {
        &self.entries[i * self.stride + k]
    }
}

impl IndexMut<(usize, usize)> for Tall {
    #[inline(always)]
    fn index_mut(&mut self, (i, k): (usize, usize)) -> &mut f64 {
        &mut self.entries[i * self.stride + k]
    }
}
