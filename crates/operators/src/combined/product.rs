use fenchel_core::{Entries, Magnitudes, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, Scratch};

use super::{SharedOperator, mismatch};
use crate::products::{magnitudes, product, products};
use crate::{spectra, triplets};

/// x ↦ A(Bx)
#[derive(Clone)]
pub struct Product<'a, T: Real> {
    outer: SharedOperator<'a, T>,
    inner: SharedOperator<'a, T>,
    between: Scratch<Vec<T>>,
}

impl<'a, T: Real> Product<'a, T> {
    /// `outer` after `inner`.
    pub fn new(outer: SharedOperator<'a, T>, inner: SharedOperator<'a, T>) -> Result<Self> {
        if outer.shape().1 != inner.shape().0 {
            return Err(mismatch(&outer, &inner));
        }
        Ok(Self { outer, inner, between: Scratch::new() })
    }

    /// One factor, if the other is the identity.
    fn alone(&self) -> Option<&dyn Operator<T>> {
        let pairs = [(&self.outer, &self.inner), (&self.inner, &self.outer)];
        let pair = pairs.into_iter().find(|(one, _)| one.form() == Some(OperatorForm::Identity));
        pair.map(|(_, other)| &**other as &dyn Operator<T>)
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        let (first, second) =
            if adjoint { (&self.outer, &self.inner) } else { (&self.inner, &self.outer) };
        self.between.with_slice(self.inner.shape().0, |between| {
            product(&**first, adjoint, reading, x, between)?;
            product(&**second, adjoint, reading, between, out)
        })
    }
}

impl<T: Real> Operator<T> for Product<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("{} @ {}", self.outer.name(), self.inner.name())
    }

    fn shape(&self) -> (usize, usize) {
        (self.outer.shape().0, self.inner.shape().1)
    }

    fn is_trusted(&self) -> bool {
        self.outer.is_trusted() && self.inner.is_trusted()
    }

    fn work(&self) -> usize {
        self.outer.work() + self.inner.work()
    }

    fn norm_bound(&self) -> Option<f64> {
        let through_frame = || Some(self.inner.frame_bound()?.sqrt() * self.outer.norm_bound()?);
        let through_isometry =
            || Some(spectra::level(&self.outer.spectrum()?)?.sqrt() * self.inner.norm_bound()?);
        through_frame()
            .or_else(through_isometry)
            .or_else(|| self.spectrum().as_ref().map(spectra::norm::<T>))
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(self.outer.frame_bound()? * self.inner.frame_bound()?)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        // BᵀAᵀAB = AᵀA·BᵀB once AᵀA commutes with B.
        let outer = self.outer.spectrum()?;
        let commutes = spectra::level(&outer).is_some() || self.inner.is_diagonalized();
        spectra::combine(&commutes.then(|| self.inner.spectrum())??, &outer, |b, a| a * b)
    }

    fn is_diagonalized(&self) -> bool {
        self.outer.is_diagonalized() && self.inner.is_diagonalized() && self.spectrum().is_some()
    }

    fn entries(&self) -> Option<Entries<'_>> {
        if let Some(factor) = self.alone() {
            return factor.entries();
        }
        let (outer, inner) = (triplets::listed(&*self.outer)?, triplets::listed(&*self.inner)?);
        triplets::product(outer, inner, self.shape(), self.inner.shape().0).map(Entries::Triplets)
    }

    fn form(&self) -> Option<OperatorForm> {
        self.alone()?.form()
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        self.outer.as_magnitudes().and(self.inner.as_magnitudes()).and(Some(self))
    }
}

magnitudes!(Product<'_, T>);
