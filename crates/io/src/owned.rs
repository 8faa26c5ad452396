//! The arrays that a reader returned, in a form that the library can borrow.

use fenchel_kernels::{Matrix, MatrixError, Order};

use crate::{Array, Entries, Sparse};

/// The storage behind a [`Matrix`].
pub struct OwnedMatrix(Storage);

enum Storage {
    Rows { values: Vec<f64>, rows: usize, columns: usize, pattern: Pattern },
    Array(Array),
}

enum Pattern {
    Dense,
    Narrow { indices: Vec<i32>, offsets: Vec<i32> },
    Wide { indices: Vec<i64>, offsets: Vec<i64> },
}

impl OwnedMatrix {
    /// From its values, row after row.
    pub fn dense(values: Vec<f64>, rows: usize, columns: usize) -> Self {
        Self(Storage::Rows { values, rows, columns, pattern: Pattern::Dense })
    }

    /// From compressed rows.
    pub fn sparse(matrix: Sparse) -> Self {
        let rows = matrix.rows();
        let Sparse { values, indices, offsets, columns } = matrix;
        let pattern = match i32::try_from(values.len().max(rows)) {
            Ok(_) => {
                Pattern::Narrow { indices, offsets: offsets.iter().map(|&at| at as i32).collect() }
            }
            Err(_) => Pattern::Wide {
                indices: indices.into_iter().map(i64::from).collect(),
                offsets: offsets.iter().map(|&at| at as i64).collect(),
            },
        };
        Self(Storage::Rows { values, rows, columns, pattern })
    }

    /// From a NumPy array, which stays mapped.
    pub fn array(array: Array) -> Self {
        Self(Storage::Array(array))
    }

    /// The matrix, for a fit or a prediction.
    pub fn view(&self) -> Result<Matrix<'_>, MatrixError> {
        match self.0 {
            Storage::Array(ref array @ Array { rows, columns, order, .. }) => match array.entries()
            {
                Entries::F32(values) => Matrix::dense(values, rows, columns, order),
                Entries::F64(values) => Matrix::dense(values, rows, columns, order),
            },
            Storage::Rows { ref values, rows, columns, ref pattern } => match pattern {
                Pattern::Dense => Matrix::dense(values, rows, columns, Order::RowMajor),
                Pattern::Narrow { indices, offsets } => {
                    Matrix::sparse(values, indices, offsets, rows, columns, Order::RowMajor)
                }
                Pattern::Wide { indices, offsets } => {
                    Matrix::sparse(values, indices, offsets, rows, columns, Order::RowMajor)
                }
            },
        }
    }
}
