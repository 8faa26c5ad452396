use faer::{MatMut, MatRef};

use crate::matrix::lines::combine;
use crate::memory::grow;

/// A column-major square matrix that grows and shrinks in place.
#[derive(Clone, Debug, Default)]
pub struct Square {
    values: Vec<f64>,
    size: usize,
    stride: usize,
}

impl Square {
    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Column `j`.
    #[inline]
    pub fn column(&self, j: usize) -> &[f64] {
        &self.values[j * self.stride..][..self.size]
    }

    /// Column `j`, to write.
    #[inline]
    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.values[j * self.stride..][..self.size]
    }

    /// out ← out + Aw
    pub fn add_product(&self, w: &[f64], out: &mut [f64]) {
        let (columns, w): (Vec<usize>, Vec<f64>) =
            w.iter().copied().enumerate().filter(|&(_, w)| w != 0.0).unzip();
        combine(|k| self.column(columns[k]), (), &w, out);
    }

    /// out ← out + Σₖ wₖ·(column `first` + k)
    #[inline]
    pub fn add_columns(&self, first: usize, w: &[f64], out: &mut [f64]) {
        combine(|k| self.column(first + k), (), w, out);
    }

    /// Changes the size, keeping the leading block. New entries are unspecified.
    pub fn resize(&mut self, size: usize) {
        if size > self.stride {
            // Slack makes moves rare; an odd count of cache lines keeps columns out of one cache set.
            let slack = if self.size == 0 { 0 } else { size / 8 };
            let stride = ((size + slack).div_ceil(8) | 1) * 8;
            grow(&mut self.values, stride * size);
            for j in (1..self.size).rev() {
                self.values.copy_within(j * self.stride..j * self.stride + self.size, j * stride);
            }
            self.stride = stride;
        }
        grow(&mut self.values, self.stride * size);
        self.size = size;
    }

    /// Keeps the rows and columns at the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        self.retain_rows_from(kept, |_| 0);
    }

    /// As [`Self::retain`], but moves the lower triangle only.
    pub(crate) fn retain_lower(&mut self, kept: &[usize]) {
        self.retain_rows_from(kept, |column| column);
    }

    fn retain_rows_from(&mut self, kept: &[usize], first_row: impl Fn(usize) -> usize) {
        let mut runs = Vec::new();
        let mut row = 0;
        for run in kept.chunk_by(|a, b| a + 1 == *b) {
            runs.push((row..row + run.len(), run[0] - row));
            row += run.len();
        }
        for (column, &source) in kept.iter().enumerate() {
            for (rows, shift) in &runs {
                let start = rows.start.max(first_row(column));
                if start < rows.end && (source != column || *shift != 0) {
                    let from = source * self.stride + shift;
                    self.values
                        .copy_within(from + start..from + rows.end, column * self.stride + start);
                }
            }
        }
        self.size = kept.len();
    }

    pub(crate) fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice_with_stride(&self.values, self.size, self.size, self.stride)
    }

    pub(crate) fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_with_stride_mut(
            &mut self.values,
            self.size,
            self.size,
            self.stride,
        )
    }
}
