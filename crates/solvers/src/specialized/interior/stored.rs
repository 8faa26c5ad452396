//! Operators as stored matrices, which multiply in `f64` whatever their entries' precision.

use fenchel_core::{Entries, Operator, Result};
use fenchel_kernels::{Matrix, Products, Reading, Real, array};

pub type Triplets = Vec<(usize, usize, f64)>;

/// The most entries that are listed one by one, unless the operator does so itself.
const MOST_LISTED: usize = 1 << 24;

/// A factor times a matrix.
#[derive(Clone)]
pub struct Stored<'p> {
    factor: f64,
    products: Products<'p>,
}

impl<'p> Stored<'p> {
    pub fn listed(rows: usize, columns: usize, entries: &Triplets) -> Result<Self> {
        Ok(Self {
            factor: 1.0,
            products: Products::new(Matrix::from_triplets(rows, columns, entries)?),
        })
    }

    /// The entries of an operator, if it shows them, or products reveal them within `budget`.
    pub fn of<T: Real>(operator: &'p dyn Operator<T>, budget: usize) -> Result<Option<Self>> {
        let (rows, columns) = operator.shape();
        let entries = match operator.entries() {
            Some(Entries::Matrix(factor, matrix)) => {
                return Ok(Some(Self { factor, products: Products::new(matrix) }));
            }
            Some(Entries::Triplets(entries)) => entries,
            None if rows.saturating_mul(columns) > MOST_LISTED / 4
                || columns.saturating_mul(operator.work() + 32 * rows) > budget / 8 =>
            {
                return Ok(None);
            }
            None => {
                let (mut unit, mut column, mut entries) =
                    (vec![T::default(); columns], vec![T::default(); rows], Vec::new());
                for j in 0..columns {
                    unit[j] = T::from_f64(1.0);
                    operator.apply(&unit, &mut column)?;
                    unit[j] = T::default();
                    let column = column.iter().enumerate().map(|(i, value)| (i, j, value.to_f64()));
                    entries.extend(column.filter(|entry| entry.2 != 0.0));
                }
                entries
            }
        };
        Self::listed(rows, columns, &entries).map(Some)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { factor: factor * self.factor, ..self }
    }

    pub fn rows(&self) -> usize {
        self.products.matrix().rows()
    }

    pub fn visit(&self, mut visit: impl FnMut(usize, usize, f64)) {
        self.products.matrix().visit_entries(|i, j, value| visit(i, j, self.factor * value));
    }

    /// Its entries, unless they are too many to list.
    pub fn triplets(&self) -> Option<Triplets> {
        let stored = self.products.matrix().stored();
        (stored <= MOST_LISTED).then(|| {
            let mut entries = Vec::with_capacity(stored);
            self.visit(|i, j, value| entries.push((i, j, value)));
            entries
        })
    }

    /// The entries of self·`right`, unless they are too many to list.
    pub fn times(&self, right: &Self) -> Option<Triplets> {
        let (inner, columns) = right.shape();
        if self.rows() == 1 {
            let (mut own, mut row) = (vec![0.0; inner], vec![0.0; columns]);
            self.multiply(true, Reading::Signed, &[1.0], &mut own);
            right.multiply(true, Reading::Signed, &own, &mut row);
            return Some(row.into_iter().enumerate().map(|(j, value)| (0, j, value)).collect());
        }
        let mut by_column = vec![Vec::new(); inner];
        self.triplets()?.into_iter().for_each(|(i, k, value)| by_column[k].push((i, value)));
        let right = right.triplets()?;
        let count: usize = right.iter().map(|&(k, ..)| by_column[k].len()).sum();
        let terms = right
            .iter()
            .flat_map(|&(k, j, b)| by_column[k].iter().map(move |&(i, a)| (i, j, a * b)));
        (count <= MOST_LISTED).then(|| terms.collect())
    }

    /// out ← Mx or Mᵀx, where M is a `reading` of the entries.
    pub fn multiply(&self, transposed: bool, reading: Reading, x: &[f64], out: &mut [f64]) {
        self.products.multiply_with(transposed, reading, 1, x, out);
        if self.factor != 1.0 {
            array::scale(out, reading.of(self.factor));
        }
    }
}

impl Operator<f64> for Stored<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows(), self.products.matrix().columns())
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.multiply(false, Reading::Signed, x, out);
        Ok(())
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        self.multiply(true, Reading::Signed, u, out);
        Ok(())
    }

    fn work(&self) -> usize {
        self.products.work()
    }

    fn entries(&self) -> Option<Entries<'_>> {
        Some(Entries::Matrix(self.factor, self.products.matrix().clone()))
    }
}
