use std::sync::OnceLock;

use fenchel_core::{Entries, Error, Operator, Result, Stored};
use fenchel_kernels::{Matrix, MatrixError, Products, Reading, Real};

use crate::products::{magnitudes, products};
use crate::{shape, triplets};

/// x ↦ Ax for a borrowed dense or sparse matrix. It takes vectors of either precision.
#[derive(Clone)]
pub struct MatrixOperator<'a> {
    products: Products<'a>,
    width: usize,
    check: OnceLock<Result<(), MatrixError>>,
}

impl<'a> MatrixOperator<'a> {
    /// Reads the matrix once, to refuse an entry that is not finite.
    pub fn new(matrix: Matrix<'a>) -> Result<Self> {
        let operator = Self::deferred(matrix);
        operator.check_finite()?;
        Ok(operator)
    }

    /// Reads nothing: the first product refuses an entry that is not finite. This saves a pass for
    /// a method that takes the [`entries`](Operator::entries) and checks them as it goes.
    pub fn deferred(matrix: Matrix<'a>) -> Self {
        Self { products: Products::new(matrix), width: 1, check: OnceLock::new() }
    }

    /// X ↦ AX for a row-major X with `width` columns.
    pub fn on_columns(self, width: usize) -> Result<Self> {
        let side = self.matrix().rows().max(self.matrix().columns());
        shape::size("width", &[side.max(1), width])?;
        Ok(Self { width, ..self })
    }

    /// A
    pub fn matrix(&self) -> &Matrix<'a> {
        self.products.matrix()
    }

    /// Refuses an entry that is not finite. Only the first call reads the matrix.
    pub fn check_finite(&self) -> Result<()> {
        // Not `get_or_init`: a thread that waits for others in it could start a task that needs it.
        let check = self.check.get().unwrap_or_else(|| {
            let check = self.products.check_finite();
            self.check.get_or_init(|| check)
        });
        check.as_ref().copied().map_err(|error| Error::invalid("matrix", error.to_string()))
    }

    fn product<T: Real>(
        &self,
        adjoint: bool,
        reading: Reading,
        x: &[T],
        out: &mut [T],
    ) -> Result<()> {
        self.check_finite()?;
        self.products.multiply_with(adjoint, reading, self.width, x, out);
        Ok(())
    }
}

impl<T: Real> Operator<T> for MatrixOperator<'_> {
    products!(and magnitudes);

    fn name(&self) -> String {
        format!("a {} × {} matrix", self.matrix().rows(), self.matrix().columns())
    }

    fn shape(&self) -> (usize, usize) {
        (self.matrix().rows() * self.width, self.matrix().columns() * self.width)
    }

    fn check(&self) -> Result<()> {
        self.check_finite()
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        // Several columns share each read of a dense matrix.
        let shared = if self.matrix().is_sparse() { 2 } else { 4 };
        self.products.work() * self.width.div_ceil(shared)
    }

    fn as_stored(&self) -> Option<Stored<'_>> {
        Some(Stored { factor: 1.0, matrix: self.matrix().clone(), width: self.width })
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let (matrix, width) = (self.matrix(), self.width);
        if width == 1 {
            return Some(Entries::Matrix(1.0, matrix.clone()));
        }
        let allowance = triplets::allowance(Operator::<T>::shape(self));
        (matrix.stored().saturating_mul(width) <= allowance).then(|| {
            let mut entries = Vec::new();
            matrix.visit_entries(|i, j, value| {
                entries.extend((0..width).map(|k| (i * width + k, j * width + k, value)))
            });
            Entries::Triplets(entries)
        })
    }
}

magnitudes!(MatrixOperator<'_>);
