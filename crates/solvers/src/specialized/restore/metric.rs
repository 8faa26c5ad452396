//! a·HᵀH + b·AᵀA + c·I, or a majorant of it that a fast transform diagonalizes.

use fenchel_core::{Operator, Result, Spectrum};
use fenchel_kernels::transform::{Filter, Kind};
use fenchel_kernels::{Real, array};
use fenchel_operators::{Boundary, Convolution, Gradient};

use super::{Restoration, View};

pub struct Metric<W: Real> {
    /// HᵀH and AᵀA on a channel, where they are not the identity.
    terms: [Option<Filter<W>>; 2],
    /// The inverse: a filter if a term is, or else this factor.
    inverse: Option<Filter<W>>,
    factor: f64,
    pixels: usize,
    /// Whether the first term is HᵀH itself.
    pub is_exact: bool,
    /// The first term times this lies above HᵀH.
    pub headroom: f64,
}

fn filter<W: Real>(
    problem: &Restoration,
    spectrum: &Spectrum,
    like: Option<&Filter<W>>,
) -> Filter<W> {
    let kind = if problem.periodic { Kind::Fourier } else { Kind::Cosine };
    let gain = |i| spectrum.eigenvalues.at(i);
    match like.cloned() {
        Some(mut filter) => {
            filter.set_gains(gain);
            filter
        }
        None => Filter::new(kind, &problem.shape, gain),
    }
}

/// DᵀD, if the penalty is on differences.
fn laplacian<W: Real>(
    problem: &Restoration,
    like: Option<&Filter<W>>,
) -> Result<Option<Filter<W>>> {
    let Some(spacing) = problem.spacing() else {
        return Ok(None);
    };
    let gradient = Gradient::new(&problem.shape, Boundary::wrapping(problem.periodic))?;
    let spectrum = Operator::<f64>::spectrum(&gradient.with_spacing(spacing)?);
    Ok(spectrum.map(|spectrum| filter(problem, &spectrum, like)))
}

impl<W: Real> Metric<W> {
    pub fn new(problem: &Restoration) -> Result<Self> {
        let (blur, is_exact, images) = match &problem.view {
            View::Direct => (None, true, 1),
            View::Kept(_) => (None, false, 1),
            View::Blurred { psf, psf_shape } => {
                let boundary = Boundary::wrapping(problem.periodic);
                let blur = Convolution::new(psf, psf_shape, &problem.shape, boundary)?;
                let (spectrum, images) = blur.mirrored_spectrum();
                (Some(filter(problem, &spectrum, None)), blur.is_diagonalized(), images)
            }
        };
        let laplacian = laplacian(problem, blur.as_ref())?;
        let inverse = blur.as_ref().or(laplacian.as_ref()).cloned();
        let (terms, pixels, headroom) = ([blur, laplacian], problem.pixels(), images as f64);
        Ok(Self { terms, inverse, factor: 1.0, pixels, is_exact, headroom })
    }

    /// AᵀA alone.
    pub fn of_analysis(problem: &Restoration) -> Result<Self> {
        let mut metric = Self::new(&Restoration { view: View::Direct, ..problem.borrowed() })?;
        metric.set([0.0, 1.0], 0.0);
        metric.terms = [None, None];
        Ok(metric)
    }

    /// Sets a and b, and c.
    pub fn set(&mut self, weights: [f64; 2], mut shift: f64) {
        let (mut filters, mut count) = ([None; 2], 0);
        for (weight, term) in weights.into_iter().zip(&self.terms) {
            match term {
                Some(filter) => (filters[count], count) = (Some((weight, filter)), count + 1),
                None => shift += weight,
            }
        }
        match (&mut self.inverse, filters) {
            (Some(inverse), [Some(first), Some(second)]) => {
                inverse.invert_sum(shift, &[first, second])
            }
            (Some(inverse), [Some(only), None]) => inverse.invert_sum(shift, &[only]),
            _ => self.factor = shift.recip(),
        }
    }

    /// out ← the pseudo-inverse times `r`
    pub fn solve(&self, r: &[W], out: &mut [W]) {
        let Some(inverse) = &self.inverse else {
            let factor = W::from_f64(self.factor);
            return array::pass([r], [out], move |[r], [out]| *out = factor * r);
        };
        for (r, out) in r.chunks(self.pixels).zip(out.chunks_mut(self.pixels)) {
            inverse.apply_with(false, Some(r), out);
        }
    }
}
