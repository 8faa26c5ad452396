use fenchel_core::{Entries, Magnitudes, Operator, OperatorForm, Result, Spectrum, Stored};
use fenchel_kernels::{Reading, Real};

use super::SharedOperator;
use crate::products::{magnitudes, product, products};
use crate::{spectra, triplets};

/// Lᵀ
#[derive(Clone)]
pub struct Adjoint<'a, T: Real> {
    inner: SharedOperator<'a, T>,
}

impl<'a, T: Real> Adjoint<'a, T> {
    /// The adjoint of `inner`.
    pub fn new(inner: SharedOperator<'a, T>) -> Self {
        Self { inner }
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        product(&*self.inner, !adjoint, reading, x, out)
    }
}

impl<T: Real> Operator<T> for Adjoint<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("Adjoint({})", self.inner.name())
    }

    fn shape(&self) -> (usize, usize) {
        let (outputs, inputs) = self.inner.shape();
        (inputs, outputs)
    }

    fn is_trusted(&self) -> bool {
        self.inner.is_trusted()
    }

    fn work(&self) -> usize {
        self.inner.work()
    }

    fn norm_bound(&self) -> Option<f64> {
        self.inner.norm_bound()
    }

    fn frame_bound(&self) -> Option<f64> {
        spectra::level(&self.inner.spectrum()?).filter(|&level| level > 0.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        spectra::diagonalizing(&*self.inner)
            .or_else(|| self.inner.frame_bound().map(spectra::uniform))
    }

    fn is_diagonalized(&self) -> bool {
        self.inner.is_diagonalized()
    }

    fn as_stored(&self) -> Option<Stored<'_>> {
        self.inner.as_stored().map(|inner| Stored { matrix: inner.matrix.transpose(), ..inner })
    }

    fn entries(&self) -> Option<Entries<'_>> {
        Some(match self.inner.entries()? {
            Entries::Matrix(factor, matrix) => Entries::Matrix(factor, matrix.transpose()),
            Entries::Triplets(entries) => Entries::Triplets(triplets::transposed(entries)),
        })
    }

    fn form(&self) -> Option<OperatorForm> {
        self.inner.form().filter(|form| *form == OperatorForm::Identity)
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        self.inner.as_magnitudes().and(Some(self))
    }
}

magnitudes!(Adjoint<'_, T>);
