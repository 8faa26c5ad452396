//! Matrices borrowed from the caller, in the layout that the caller has.

mod blocks;
mod compressed;
mod dense;
mod line;
pub(crate) mod lines;
mod listed;
mod products;
mod round_trip;
mod rows;
mod short;
mod sparse;
mod sparse_wide;
mod storage;

use std::sync::Arc;

pub use blocks::Reading;
pub use compressed::SparseIndex;
pub use line::Line;
pub use products::Products;
pub use round_trip::RoundTrip;
pub(crate) use storage::{Moments, Storage};

use crate::real::Floats;
use crate::{Columns, Interrupted, Real, Sketch, Stop};
use compressed::{Compressed, Pattern};
use dense::Dense;

/// Which entries lie next to each other in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Those of a row: C order, or CSR.
    RowMajor,
    /// Those of a column: Fortran order, or CSC.
    ColumnMajor,
}

impl Order {
    fn other(self) -> Self {
        if self == Self::RowMajor { Self::ColumnMajor } else { Self::RowMajor }
    }
}

/// A matrix that cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MatrixError {
    /// The arrays do not describe a matrix of the stated shape.
    #[error("{0}")]
    Malformed(String),
    /// An entry is NaN or infinite.
    #[error("contains {} at row {row}, column {column} (counted from 0)", if value.is_nan() { "NaN" } else { "infinity" })]
    NotFinite {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        column: usize,
        /// The entry.
        value: f64,
    },
    /// Products of a column's entries would overflow or underflow.
    #[error("column {0} (counted from 0) varies on a scale outside 1e-100 to 1e100; rescale it")]
    OutOfRange(usize),
}

/// A dense or sparse matrix of `f32` or `f64`. Clones share the entries.
#[derive(Clone)]
pub struct Matrix<'a> {
    /// For CSR, the transpose in CSC form.
    pub(crate) storage: Arc<dyn Storage + 'a>,
    rows: usize,
    columns: usize,
    order: Order,
    sparse: bool,
    entry_bytes: usize,
    sketch: Option<Arc<Sketch>>,
}

impl<'a> Matrix<'a> {
    /// Borrows a contiguous dense matrix.
    pub fn dense<T: Real>(
        values: &'a [T],
        rows: usize,
        columns: usize,
        order: Order,
    ) -> Result<Self, MatrixError> {
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(MatrixError::Malformed(format!(
                "has {} entries, not {rows} × {columns}",
                values.len()
            )));
        }
        let storage = dense_storage(T::as_floats(values), rows, columns, order);
        Ok(Self {
            storage,
            rows,
            columns,
            order,
            sparse: false,
            entry_bytes: size_of::<T>(),
            sketch: None,
        })
    }

    /// Borrows a CSR ([`Order::RowMajor`]) or CSC matrix. Indices may be unsorted, and entries
    /// that share an index add up.
    pub fn sparse<T: Real, I: SparseIndex>(
        values: &'a [T],
        indices: &'a [I],
        offsets: &'a [I],
        rows: usize,
        columns: usize,
        order: Order,
    ) -> Result<Self, MatrixError> {
        let (lines, length) = match order {
            Order::RowMajor => (rows, columns),
            Order::ColumnMajor => (columns, rows),
        };
        let storage =
            sparse_storage(T::as_floats(values), I::as_pattern(indices, offsets), lines, length)?;
        Ok(Self {
            storage,
            rows,
            columns,
            order,
            sparse: true,
            entry_bytes: size_of::<T>(),
            sketch: None,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of entries held in memory.
    pub fn stored(&self) -> usize {
        self.storage.stored()
    }

    /// The memory that the entries take, without indices.
    pub fn bytes(&self) -> usize {
        self.stored() * self.entry_bytes
    }

    /// Whether the entries are `f32`.
    pub fn is_single_precision(&self) -> bool {
        self.entry_bytes == size_of::<f32>()
    }

    /// Whether zeros are left out.
    pub fn is_sparse(&self) -> bool {
        self.sparse
    }

    /// Which entries lie next to each other.
    pub fn order(&self) -> Order {
        self.order
    }

    /// Whether it is sparse and stored by rows.
    pub fn is_csr(&self) -> bool {
        self.sparse && self.order == Order::RowMajor
    }

    /// The same matrix in a form that a [`Design`](crate::Design) takes. Only a sparse matrix
    /// that is not CSC with increasing indices is copied.
    pub fn by_columns(&self, stop: Stop) -> Result<Self, Interrupted> {
        Ok(match self.storage.rearranged(self.is_csr(), stop)? {
            Some(storage) => Self { storage, order: Order::ColumnMajor, sketch: None, ..*self },
            None => self.clone(),
        })
    }

    /// The same matrix, with a [`Sketch`] that its clones share.
    pub fn sketched(self, stop: Stop) -> Result<Self, Interrupted> {
        Ok(Self { sketch: Some(Arc::new(Sketch::new(&self, stop)?)), ..self })
    }

    /// Its sketch, if it has one.
    pub fn sketch(&self) -> Option<&Sketch> {
        self.sketch.as_deref()
    }

    /// The transpose, which shares the entries.
    pub fn transpose(&self) -> Self {
        let storage = self.storage.flipped().unwrap_or_else(|| Arc::clone(&self.storage));
        let (rows, columns, order) = (self.columns, self.rows, self.order.other());
        Self { storage, rows, columns, order, sketch: None, ..*self }
    }

    /// The transpose, readable by columns: a view if the matrix is dense, and otherwise a copy.
    pub(crate) fn transposed(&self, stop: Stop) -> Result<Matrix<'_>, Interrupted> {
        self.transpose().by_columns(stop)
    }

    /// XW, or the place of an entry that is not finite. Both are row-major, with `width` columns.
    pub fn multiply(&self, w: &[f64], width: usize) -> Result<Vec<f64>, MatrixError> {
        assert_eq!(w.len(), self.columns * width);
        let mut product = vec![0.0; self.rows * width];
        if width > 1 || self.is_csr() {
            let products = Products::new(self.clone());
            products.multiply_with(false, Reading::Signed, width, w, &mut product);
        } else {
            // Those products would skip a column whose factor is zero, with any fault in it.
            let (all, centres) = (Vec::from_iter(0..self.columns), vec![0.0; self.columns]);
            Columns::new(self, &all, &centres).multiply_all(w, &mut product);
        }
        if product.iter().any(|value| !value.is_finite()) {
            self.check_finite()?;
        }
        Ok(product)
    }

    pub(crate) fn check_finite(&self) -> Result<(), MatrixError> {
        match self.storage.first_not_finite() {
            Some((column, row, value)) if self.is_csr() => {
                Err(MatrixError::NotFinite { row, column, value })
            }
            Some((row, column, value)) => Err(MatrixError::NotFinite { row, column, value }),
            None => Ok(()),
        }
    }
}

// These two are not generic, or every crate that makes a matrix would compile all its loops again.
#[inline(never)]
fn dense_storage<'a>(
    values: Floats<'a>,
    rows: usize,
    columns: usize,
    order: Order,
) -> Arc<dyn Storage + 'a> {
    match values {
        Floats::Single(values) => Arc::new(Dense { values, rows, columns, order }),
        Floats::Double(values) => Arc::new(Dense { values, rows, columns, order }),
    }
}

#[inline(never)]
fn sparse_storage<'a>(
    values: Floats<'a>,
    pattern: Pattern<'a>,
    lines: usize,
    length: usize,
) -> Result<Arc<dyn Storage + 'a>, MatrixError> {
    use {Floats::*, Pattern::*};
    Ok(match (values, pattern) {
        (Single(v), Narrow(i, o)) => Arc::new(Compressed::checked(v, i, o, lines, length)?),
        (Single(v), Wide(i, o)) => Arc::new(Compressed::checked(v, i, o, lines, length)?),
        (Double(v), Narrow(i, o)) => Arc::new(Compressed::checked(v, i, o, lines, length)?),
        (Double(v), Wide(i, o)) => Arc::new(Compressed::checked(v, i, o, lines, length)?),
    })
}

impl std::fmt::Debug for Matrix<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = if self.sparse { "sparse" } else { "dense" };
        write!(formatter, "Matrix({} × {}, {kind}, {:?})", self.rows, self.columns, self.order)
    }
}
