use std::sync::Arc;

use fenchel_core::{Operator, Result, Spectrum};
use fenchel_kernels::{Real, Scratch};

/// AᵀA
pub(super) struct Normal<'a, T: Real> {
    pub factor: Arc<dyn Operator<T> + 'a>,
    pub images: Scratch<Vec<T>>,
}

impl<T: Real> Operator<T> for Normal<'_, T> {
    fn name(&self) -> String {
        format!("the normal matrix of {}", self.factor.name())
    }

    fn shape(&self) -> (usize, usize) {
        (self.factor.shape().1, self.factor.shape().1)
    }

    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
        self.images.with_slice(self.factor.shape().0, |image| {
            self.factor.apply(x, image)?;
            self.factor.apply_adjoint(image, out)
        })
    }

    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
        self.apply(u, out)
    }

    fn is_trusted(&self) -> bool {
        self.factor.is_trusted()
    }

    fn work(&self) -> usize {
        self.factor.work().saturating_mul(2)
    }

    fn norm_bound(&self) -> Option<f64> {
        self.factor.norm_bound().map(|norm| norm * norm)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let Spectrum { basis, eigenvalues } = self.factor.spectrum()?;
        Some(Spectrum { basis, eigenvalues: eigenvalues.map(|value| value * value) })
    }
}
