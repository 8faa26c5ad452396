//! Sparse matrices that own their entries.

use std::sync::Arc;

use super::{Compressed, Matrix, MatrixError, Order};

impl Matrix<'static> {
    /// The CSR matrix with these (row, column, value). Entries that share a place add up.
    pub fn from_triplets(
        rows: usize,
        columns: usize,
        entries: &[(usize, usize, f64)],
    ) -> Result<Self, MatrixError> {
        let is_inside = entries.iter().all(|&(i, j, _)| i < rows && j < columns);
        if !is_inside || entries.len().max(rows).max(columns) > i32::MAX as usize {
            return Err(MatrixError::Malformed(format!(
                "has entries that do not fit {rows} × {columns}"
            )));
        }
        let mut offsets = vec![0i32; rows + 1];
        entries.iter().for_each(|&(i, ..)| offsets[i + 1] += 1);
        (0..rows).for_each(|i| offsets[i + 1] += offsets[i]);
        let (mut values, mut indices, mut next) =
            (vec![0.0; entries.len()], vec![0; entries.len()], offsets.clone());
        for &(i, j, value) in entries {
            (values[next[i] as usize], indices[next[i] as usize]) = (value, j as i32);
            next[i] += 1;
        }
        let increasing =
            Compressed::checked(&values, &indices, &offsets, rows, columns)?.increasing;
        let (values, indices, offsets) = (values.into(), indices.into(), offsets.into());
        let storage = Arc::new(Compressed::<f64, i32> {
            values,
            indices,
            offsets,
            length: columns,
            increasing,
        });
        Ok(Self {
            storage,
            rows,
            columns,
            order: Order::RowMajor,
            sparse: true,
            entry_bytes: size_of::<f64>(),
            sketch: None,
        })
    }
}
