use faer::Par;
use faer::linalg::cholesky::llt::{factor, inverse};
use faer::linalg::evd::ComputeEigenvectors;
use faer::prelude::*;

use super::eigen::Eigen;
use super::{Stack, product, unit_of};
use crate::Real;

/// Holds one symmetric matrix, which its methods factor or replace.
#[derive(Debug)]
pub struct Symmetric {
    eigen: Eigen,
    /// What the held entries have been multiplied by.
    unit: f64,
    inverse: Mat<f64>,
    stack: Stack,
}

impl Symmetric {
    /// For matrices of `order`, which is at least one.
    pub fn new(order: usize) -> Self {
        Self { eigen: Eigen::new(order), unit: 1.0, inverse: Mat::new(), stack: Stack::default() }
    }

    /// Takes sign·(X + Xᵀ)/2, and returns the Frobenius norms of X and of (X − Xᵀ)/2.
    /// `None` if an entry is not finite.
    pub fn load<T: Real>(&mut self, x: &[T], sign: f64) -> Option<[f64; 2]> {
        self.unit = unit_of(x)?;
        let (n, half) = (self.eigen.values.len(), 0.5 * self.unit);
        let (mut even, mut odd) = (0.0, 0.0);
        for j in 0..n {
            let column = &mut self.eigen.matrix.col_as_slice_mut(j)[j..];
            for (i, entry) in (j..n).zip(column) {
                let (a, b) = (half * x[j * n + i].to_f64(), half * x[i * n + j].to_f64());
                *entry = sign * (a + b);
                even += if i == j { 1.0 } else { 2.0 } * (a + b) * (a + b);
                odd += 2.0 * (a - b) * (a - b);
            }
        }
        Some([even + odd, odd].map(|square| square.sqrt() / self.unit))
    }

    /// Xᵢⱼ ← `merge`(held entry, (Xᵢⱼ − Xⱼᵢ)/2)
    pub fn store<T: Real>(&self, x: &mut [T], merge: impl Fn(f64, f64) -> f64) {
        let (n, scale) = (self.eigen.values.len(), 1.0 / self.unit);
        for j in 0..n {
            for (i, entry) in (j..n).zip(&self.eigen.matrix.col_as_slice(j)[j..]) {
                let skew = 0.5 * x[j * n + i].to_f64() - 0.5 * x[i * n + j].to_f64();
                x[j * n + i] = T::from_f64(merge(scale * entry, skew));
                x[i * n + j] = T::from_f64(merge(scale * entry, -skew));
            }
        }
    }

    /// Replaces A by the Cholesky factor of A + shift·I, and returns the logarithm of that matrix's
    /// determinant. `None` if it is not positive definite.
    pub fn factor(&mut self, shift: f64) -> Option<f64> {
        let (n, matrix) = (self.eigen.values.len(), &mut self.eigen.matrix);
        (0..n).for_each(|i| matrix[(i, i)] += shift * self.unit);
        let stack =
            self.stack.holding(factor::cholesky_in_place_scratch::<f64>(n, Par::Seq, default()));
        factor::cholesky_in_place(matrix.as_mut(), default(), Par::Seq, stack, default()).ok()?;
        Some((0..n).map(|i| (matrix[(i, i)] * matrix[(i, i)] / self.unit).ln()).sum())
    }

    /// Replaces a [factor](Self::factor) by the inverse of the matrix that it came from.
    pub fn invert(&mut self) {
        let n = self.eigen.values.len();
        self.inverse.resize_with(n, n, |_, _| 0.0);
        let stack = self.stack.holding(inverse::inverse_scratch::<f64>(n, Par::Seq));
        inverse::inverse(self.inverse.as_mut(), self.eigen.matrix.as_ref(), Par::Seq, stack);
        std::mem::swap(&mut self.inverse, &mut self.eigen.matrix);
        self.unit = 1.0 / self.unit;
    }

    /// Its eigenvalues in increasing order, to change before [`Self::recompose`].
    pub fn decompose(&mut self) -> Option<&mut [f64]> {
        self.eigen.solve(ComputeEigenvectors::Yes)?;
        self.eigen.values.iter_mut().for_each(|value| *value /= self.unit);
        Some(&mut self.eigen.values)
    }

    /// Holds the matrix with the eigenvalues as they were left, less the negative ones. It is
    /// formed as a square, so rounding cannot make it indefinite beyond its own last digits.
    pub fn recompose(&mut self) {
        let n = self.eigen.values.len();
        let count = self.eigen.values.iter().rev().take_while(|&&value| value > 0.0).count();
        self.eigen.weigh_vectors(n - count);
        let (roots, matrix) = self.eigen.leading_vectors(count);
        product::square(matrix, roots.rb());
        self.unit = 1.0;
    }
}
