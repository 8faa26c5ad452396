//! Systems whose blocks are all diagonal in one basis.

use fenchel_core::{Basis, Spectrum};
use fenchel_kernels::{Real, Values, array, memory};

use crate::direct::invert;
use crate::objective::Objective;
use crate::{Cost, Route};

pub(crate) struct Spectral<T: Real> {
    /// Each block's eigenvalues, unless it has none in this basis.
    spectra: Vec<Option<Values<'static>>>,
    inverses: Vec<T>,
    is_singular: bool,
}

impl<T: Real> Spectral<T> {
    /// If it may be `partial`, it leaves out the blocks that do not share the first transform.
    pub fn plan(objective: &Objective<T>, partial: bool) -> Option<(Self, Cost)> {
        let mut spectra = Vec::new();
        for part in &objective.parts {
            let spectrum = part.spectrum().filter(|spectrum| spectrum.basis == Basis::Standard);
            if spectrum.is_none() && !partial {
                return None;
            }
            spectra.push(spectrum.map(|Spectrum { eigenvalues, .. }| eigenvalues));
        }
        let size = objective.dimension;
        let cost = Cost { setup: 0, factor: 4 * size * spectra.len(), solve: 2 * size };
        Some((Self { spectra, inverses: Vec::new(), is_singular: false }, cost))
    }

    pub fn route(&self) -> Route {
        Route::Diagonal
    }

    /// Whether no factorization could be faster.
    pub fn is_unrivalled(&self) -> bool {
        true
    }

    pub fn is_singular(&self) -> bool {
        self.is_singular
    }

    /// Inverts the sum of `shift` and the blocks' eigenvalues, each times its mean weight.
    pub fn factor(&mut self, objective: &Objective<T>, shift: f64) {
        if self.inverses.is_empty() {
            self.inverses = memory::zeros(objective.dimension);
        }
        self.inverses.fill(T::from_f64(shift));
        for (part, eigenvalues) in objective.parts.iter().zip(&self.spectra) {
            let Some(eigenvalues) = eigenvalues else { continue };
            let scale = part.scale * part.mean_weight();
            for (i, sum) in self.inverses.iter_mut().enumerate() {
                *sum = T::from_f64(sum.to_f64() + scale * eigenvalues.at(i));
            }
        }
        self.is_singular = invert(&mut self.inverses, 0.0);
    }

    /// b ← M⁺b
    pub fn solve(&mut self, b: &mut [T]) {
        array::update(b, [&self.inverses], |b, [inverse]| b * inverse);
    }
}
