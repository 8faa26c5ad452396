//! Products of chosen rows with many sparse vectors at once.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par};

use super::Matrix;
use crate::Columns;

/// Rows packed for one matrix product.
const PANEL_ROWS: usize = 128;

impl Matrix<'_> {
    /// The entries `rows` of Xw, for each w given by its increasing indices and its values, one w
    /// after another. The matrix must be dense or come from [`Self::by_columns`] or [`Self::by_rows`].
    pub fn multiply_rows(&self, rows: &[usize], vectors: &[(&[usize], &[f64])]) -> Vec<f64> {
        if self.is_sparse() {
            let mut product = vec![0.0; self.rows()];
            let products = vectors.iter().flat_map(|&(indices, values)| {
                Columns::new(self, indices, &vec![0.0; indices.len()]).multiply_wide(
                    values,
                    1,
                    &mut product,
                );
                crate::vector::gather(&product, rows)
            });
            return products.collect();
        }
        let mut products = vec![0.0; rows.len() * vectors.len()];
        let mut used: Vec<usize> =
            vectors.iter().flat_map(|(indices, _)| indices.iter().copied()).collect();
        used.sort();
        used.dedup();
        if used.is_empty() {
            return products;
        }
        let mut factors = Mat::zeros(used.len(), vectors.len());
        for (k, (indices, values)) in vectors.iter().enumerate() {
            indices.iter().zip(*values).for_each(|(j, &value)| {
                factors[(used.partition_point(|used| used < j), k)] = value
            });
        }
        let (centres, mut buffer) = (vec![0.0; used.len()], Vec::new());
        let mut out = MatMut::from_column_major_slice_mut(&mut products, rows.len(), vectors.len());
        for (panel, rows) in rows.chunks(PANEL_ROWS).enumerate() {
            let runs: Vec<Range<usize>> =
                rows.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect();
            let block = Columns::new(self, &used, &centres).pack(
                &runs,
                &[1.0; PANEL_ROWS][..rows.len()],
                &mut buffer,
            );
            matmul(
                out.as_mut().subrows_mut(panel * PANEL_ROWS, rows.len()),
                Accum::Replace,
                block,
                &factors,
                1.0,
                Par::Seq,
            );
        }
        products
    }
}
