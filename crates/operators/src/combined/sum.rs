use fenchel_core::{Entries, Magnitudes, Operator, Result, Spectrum};
use fenchel_kernels::{Reading, Real, Scratch, array};

use super::{SharedOperator, check_shapes, magnitudes_of, names};
use crate::products::{magnitudes, product, products};
use crate::{spectra, triplets};

/// x ↦ Σ Lₖx
#[derive(Clone)]
pub struct Sum<'a, T: Real> {
    terms: Vec<SharedOperator<'a, T>>,
    images: Scratch<Vec<T>>,
}

impl<'a, T: Real> Sum<'a, T> {
    /// The sum of `terms`, which must have one shape.
    pub fn new(terms: impl Into<Vec<SharedOperator<'a, T>>>) -> Result<Self> {
        let terms = terms.into();
        check_shapes(&terms, |one, other| one == other)?;
        Ok(Self { terms, images: Scratch::new() })
    }

    /// A spectrum in a basis that diagonalizes every term. It is uniform if theirs all are.
    fn shared_spectrum(&self) -> Option<Spectrum> {
        self.terms.iter().try_fold(spectra::uniform(1.0), |shared, term| {
            spectra::combine(&shared, &spectra::diagonalizing(&**term)?, |any, _| any)
        })
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        product(&*self.terms[0], adjoint, reading, x, out)?;
        self.images.with_slice(self.shape().0.max(self.shape().1), |image| {
            let image = &mut image[..out.len()];
            self.terms[1..].iter().try_for_each(|term| {
                product(&**term, adjoint, reading, x, image).map(|()| array::add(out, 1.0, image))
            })
        })
    }
}

impl<T: Real> Operator<T> for Sum<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("({})", names(&self.terms, " + "))
    }

    fn shape(&self) -> (usize, usize) {
        self.terms[0].shape()
    }

    fn is_trusted(&self) -> bool {
        self.terms.iter().all(|term| term.is_trusted())
    }

    fn work(&self) -> usize {
        self.terms.iter().map(|term| term.work() + self.shape().0).sum()
    }

    fn norm_bound(&self) -> Option<f64> {
        self.spectrum().as_ref().map(spectra::norm::<T>)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        // The terms' own spectra have lost the signs and phases that a sum depends on.
        let shared = self.shared_spectrum()?;
        let is_uniform = spectra::level(&shared).is_some();
        let mut outcome = Ok(());
        let measured =
            spectra::measure(shared.basis, self.shape().1, |x, out| outcome = self.apply(x, out));
        outcome.ok()?;
        Some(if is_uniform { spectra::uniform(measured.eigenvalues.at(0)) } else { measured })
    }

    fn is_diagonalized(&self) -> bool {
        self.shared_spectrum().is_some()
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let lists: Option<Vec<_>> =
            self.terms.iter().map(|term| triplets::listed(&**term)).collect();
        Some(Entries::Triplets(lists?.concat()))
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        magnitudes_of(self, &self.terms)
    }
}

magnitudes!(Sum<'_, T>);
