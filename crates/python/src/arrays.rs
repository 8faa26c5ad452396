//! NumPy's and SciPy's matrices, borrowed without a copy.

use fenchel::{Matrix, Order, Real, SparseIndex};
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::call::to_python;

/// A matrix in any of the layouts that the library reads in place.
#[derive(FromPyObject)]
pub enum AnyMatrix<'py> {
    Dense64(PyReadonlyArray2<'py, f64>),
    Dense32(PyReadonlyArray2<'py, f32>),
    Sparse64(Compressed<'py, f64, i32>),
    Sparse32(Compressed<'py, f32, i32>),
    LargeSparse64(Compressed<'py, f64, i64>),
    LargeSparse32(Compressed<'py, f32, i64>),
}

impl AnyMatrix<'_> {
    pub fn view(&self) -> PyResult<Matrix<'_>> {
        match self {
            Self::Dense64(array) => dense(array),
            Self::Dense32(array) => dense(array),
            Self::Sparse64(parts) => parts.view(),
            Self::Sparse32(parts) => parts.view(),
            Self::LargeSparse64(parts) => parts.view(),
            Self::LargeSparse32(parts) => parts.view(),
        }
    }
}

#[derive(FromPyObject)]
pub struct Compressed<'py, T: Element, I: Element> {
    values: PyReadonlyArray1<'py, T>,
    indices: PyReadonlyArray1<'py, I>,
    offsets: PyReadonlyArray1<'py, I>,
    shape: (usize, usize),
    by_rows: bool,
}

impl<T: Element + Real, I: Element + SparseIndex> Compressed<'_, T, I> {
    fn view(&self) -> PyResult<Matrix<'_>> {
        let (rows, columns) = self.shape;
        let values = self.values.as_slice()?;
        let (indices, offsets) = (self.indices.as_slice()?, self.offsets.as_slice()?);
        Matrix::sparse(values, indices, offsets, rows, columns, order(self.by_rows))
            .map_err(|error| to_python(error.into()))
    }
}

fn dense<'a, T: Element + Real>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Matrix<'a>> {
    let (rows, columns) = (array.shape()[0], array.shape()[1]);
    let order = order(!array.is_fortran_contiguous());
    Matrix::dense(array.as_slice()?, rows, columns, order).map_err(|error| to_python(error.into()))
}

fn order(by_rows: bool) -> Order {
    if by_rows { Order::RowMajor } else { Order::ColumnMajor }
}

pub fn optional<'a>(array: &'a Option<PyReadonlyArray1<'_, f64>>) -> PyResult<Option<&'a [f64]>> {
    Ok(array.as_ref().map(|array| array.as_slice()).transpose()?)
}
