//! Systems whose blocks are all diagonal in one basis.

use fenchel_core::{Basis, Spectrum};
use fenchel_kernels::transform::{self, Filter, Kind};
use fenchel_kernels::{Real, Values, array, memory};

use crate::direct::{invert, pivot_tolerance};
use crate::objective::Objective;
use crate::{Cost, Route};

pub(crate) struct Spectral<T: Real> {
    basis: Basis,
    /// Each block's eigenvalues, unless it has none in this basis.
    spectra: Vec<Option<Values<'static>>>,
    inverses: Vec<T>,
    filter: Option<Filter<T>>,
    is_singular: bool,
}

impl<T: Real> Spectral<T> {
    /// If it may be `partial`, it takes the first transform that a block has, and leaves out the
    /// blocks that do not share it.
    pub fn plan(objective: &Objective<T>, partial: bool) -> Option<(Self, Cost)> {
        let mut all = Vec::new();
        for part in &objective.parts {
            let spectrum = part.spectrum();
            if spectrum.is_none() && !partial {
                return None;
            }
            all.push(spectrum);
        }
        let mut bases = all.iter().flatten().map(|spectrum| &spectrum.basis);
        let basis =
            bases.find(|&basis| *basis != Basis::Standard).cloned().unwrap_or(Basis::Standard);
        let fitting = |Spectrum { basis: own, eigenvalues }| match own == basis {
            true => Some(eigenvalues),
            false => eigenvalues.common().map(Values::Uniform),
        };
        let spectra: Vec<_> = all.into_iter().map(|spectrum| spectrum.and_then(fitting)).collect();
        let is_usable =
            if partial { basis != Basis::Standard } else { spectra.iter().all(Option::is_some) };

        let size = objective.dimension;
        let solve = 2 * if basis == Basis::Standard { size } else { transform::work(size) };
        let cost = Cost { setup: solve, factor: 4 * size * (1 + spectra.len()), solve };
        is_usable.then_some((
            Self { basis, spectra, inverses: Vec::new(), filter: None, is_singular: false },
            cost,
        ))
    }

    fn transform(&self) -> Option<(Kind, &[usize])> {
        match &self.basis {
            Basis::Standard => None,
            Basis::Fourier(shape) => Some((Kind::Fourier, shape)),
            Basis::Cosine(shape) => Some((Kind::Cosine, shape)),
        }
    }

    pub fn route(&self) -> Route {
        if self.basis == Basis::Standard { Route::Diagonal } else { Route::Transform }
    }

    /// Whether no factorization could be faster, as a banded one can along a single axis.
    pub fn is_unrivalled(&self) -> bool {
        self.transform().is_none_or(|(_, shape)| shape.iter().filter(|&&side| side > 1).count() > 1)
    }

    pub fn is_singular(&self) -> bool {
        self.is_singular
    }

    pub fn covers(&self, block: usize) -> bool {
        self.spectra[block].is_some()
    }

    /// Inverts the sum of `shift` and the blocks' eigenvalues, each times its mean weight. Returns
    /// the condition number.
    pub fn factor(&mut self, objective: &Objective<T>, shift: f64) -> f64 {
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
        // A transform spreads the rounding of large components over the small ones.
        let largest = array::max_norm(&self.inverses);
        let floor = self.transform().map_or(0.0, |_| pivot_tolerance(T::EPSILON) * largest);
        self.is_singular = invert(&mut self.inverses, floor);
        let gain = |i: usize| self.inverses[i].to_f64();
        match &mut self.filter {
            Some(filter) => filter.set_gains(gain),
            None => {
                self.filter = self.transform().map(|(kind, shape)| Filter::new(kind, shape, gain))
            }
        }
        largest * array::max_norm(&self.inverses)
    }

    /// b ← M⁺b
    pub fn solve(&self, b: &mut [T]) {
        match &self.filter {
            Some(filter) => filter.apply(b),
            None => array::update(b, [&self.inverses], |b, [inverse]| b * inverse),
        }
    }
}
