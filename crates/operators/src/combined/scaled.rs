use fenchel_core::{Entries, Error, Magnitudes, Operator, OperatorForm, Result, Spectrum, Stored};
use fenchel_kernels::{Reading, Real, array};

use super::SharedOperator;
use crate::products::{magnitudes, product, products};

/// c·L
#[derive(Clone)]
pub struct Scaled<'a, T: Real> {
    factor: f64,
    inner: SharedOperator<'a, T>,
}

impl<'a, T: Real> Scaled<'a, T> {
    /// `factor` times `inner`. The factor may have either sign.
    pub fn new(factor: f64, inner: SharedOperator<'a, T>) -> Result<Self> {
        if !T::from_f64(factor).to_f64().is_finite() {
            return Err(Error::invalid("factor", format!("must be finite, not {factor:e}")));
        }
        Ok(Self { factor, inner })
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        product(&*self.inner, adjoint, reading, x, out)?;
        array::scale(out, reading.of(self.factor));
        Ok(())
    }
}

impl<T: Real> Operator<T> for Scaled<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("{:?} * {}", self.factor, self.inner.name())
    }

    fn shape(&self) -> (usize, usize) {
        self.inner.shape()
    }

    fn is_trusted(&self) -> bool {
        self.inner.is_trusted()
    }

    fn work(&self) -> usize {
        self.inner.work() + self.shape().0
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(self.factor.abs() * self.inner.norm_bound()?)
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(self.factor.powi(2) * self.inner.frame_bound()?).filter(|&bound| bound > 0.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let Spectrum { basis, eigenvalues } = self.inner.spectrum()?;
        Some(Spectrum { basis, eigenvalues: eigenvalues.map(|value| self.factor.powi(2) * value) })
    }

    fn is_diagonalized(&self) -> bool {
        self.inner.is_diagonalized()
    }

    fn as_stored(&self) -> Option<Stored<'_>> {
        self.inner.as_stored().map(|inner| Stored { factor: self.factor * inner.factor, ..inner })
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let mut entries = self.inner.entries()?;
        match &mut entries {
            Entries::Matrix(factor, _) => *factor *= self.factor,
            Entries::Triplets(list) => list.iter_mut().for_each(|entry| entry.2 *= self.factor),
        }
        Some(entries)
    }

    fn form(&self) -> Option<OperatorForm> {
        self.inner.form().filter(|_| self.factor == 1.0)
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        self.inner.as_magnitudes().and(Some(self))
    }
}

magnitudes!(Scaled<'_, T>);
