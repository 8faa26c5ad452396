use fenchel_kernels::vector::sum;
use fenchel_kernels::{Design, Real};

use crate::Result;

/// A linear map.
pub trait Operator<T: Real>: Send + Sync {
    /// The lengths of its output and of its input.
    fn shape(&self) -> (usize, usize);

    /// out ← Lx
    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()>;

    /// out ← Lᵀu
    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()>;

    /// Its columns, if it is a stored matrix.
    fn as_design(&self) -> Option<&Design<'_>> {
        None
    }
}

impl Operator<f64> for Design<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.matrix().rows(), self.matrix().columns() + usize::from(self.has_intercept()))
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        let (w, intercept) = x.split_at(self.matrix().columns());
        self.columns().multiply(w, out);
        if let [intercept] = intercept {
            out.iter_mut().for_each(|z| *z += intercept);
        }
        Ok(())
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        let (products, intercept) = out.split_at_mut(self.matrix().columns());
        self.columns().correlate(u, products);
        intercept.fill(sum(u));
        Ok(())
    }

    fn as_design(&self) -> Option<&Design<'_>> {
        Some(self)
    }
}
