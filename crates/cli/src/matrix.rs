//! The arrays that a reader returned, in a form that the library can borrow.

use fenchel::{Matrix, MatrixError, Order};
use fenchel_io::Sparse;

pub struct OwnedMatrix {
    values: Vec<f64>,
    rows: usize,
    columns: usize,
    pattern: Pattern,
}

enum Pattern {
    Dense,
    Narrow { indices: Vec<i32>, offsets: Vec<i32> },
    Wide { indices: Vec<i64>, offsets: Vec<i64> },
}

impl OwnedMatrix {
    pub fn dense(values: Vec<f64>, rows: usize, columns: usize) -> Self {
        Self { values, rows, columns, pattern: Pattern::Dense }
    }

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
        Self { values, rows, columns, pattern }
    }

    pub fn view(&self) -> Result<Matrix<'_>, MatrixError> {
        let (values, rows, columns, order) =
            (&self.values, self.rows, self.columns, Order::RowMajor);
        match &self.pattern {
            Pattern::Dense => Matrix::dense(values, rows, columns, order),
            Pattern::Narrow { indices, offsets } => {
                Matrix::sparse(values, indices, offsets, rows, columns, order)
            }
            Pattern::Wide { indices, offsets } => {
                Matrix::sparse(values, indices, offsets, rows, columns, order)
            }
        }
    }
}
