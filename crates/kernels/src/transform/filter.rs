use rustfft::num_complex::Complex;

use super::{Kind, Transform};
use crate::{Real, threads, vectorized};

/// The map Uᵀ diag(gains) U, for an orthonormal [`Transform`] U.
#[derive(Clone)]
pub struct Filter<T: Real> {
    transform: Transform<T>,
    gains: Vec<Complex<T>>,
}

impl<T: Real> Filter<T> {
    /// `gain(i)` belongs to entry i of the transform's row-major output. Fourier gains must be the
    /// same at opposite frequencies, as the eigenvalues of a real symmetric map are.
    pub fn new(kind: Kind, shape: &[usize], gain: impl Fn(usize) -> f64 + Sync) -> Self {
        let mut filter = Self { transform: Transform::new(kind, shape), gains: Vec::new() };
        filter.set_gains(gain);
        filter
    }

    /// The periodic convolution that turns an impulse in the first entry into `response`.
    pub fn convolving(shape: &[usize], response: &[T]) -> Self {
        let transform = Transform::new(Kind::Fourier, shape);
        assert_eq!(response.len(), transform.size);
        Self { gains: transform.engine.response_gains(response), transform }
    }

    /// Replaces the gains, without planning or allocating again.
    pub fn set_gains(&mut self, gain: impl Fn(usize) -> f64 + Sync) {
        self.transform.engine.arrange_gains(&gain, &mut self.gains);
    }

    /// Becomes the pseudo-inverse of `shift`·I + Σ weight·filter, for real filters of its own kind
    /// and shape that have no negative gain.
    pub fn invert_sum(&mut self, shift: f64, terms: &[(f64, &Self)]) {
        let is_fourier = self.transform.kind == Kind::Fourier;
        // Fourier gains carry the transform's normalization.
        let unit = if is_fourier { self.transform.size as f64 } else { 1.0 };
        let (zero, shift) = (T::default(), T::from_f64(shift));
        let numerators = [unit.recip(), f64::from(!is_fourier)].map(T::from_f64);
        threads::for_rows(&mut self.gains, (1, 4096), 8, &|first, gains| {
            vectorized!(_ => {
                gains.fill(Complex::new(shift, shift));
                for (weight, filter) in terms {
                    let weight = T::from_f64(weight * unit);
                    for (sum, gain) in gains.iter_mut().zip(&filter.gains[first..]) {
                        (sum.re, sum.im) = (sum.re + weight * gain.re, sum.im + weight * gain.im);
                    }
                }
                let invert = |top: T, sum: T| if sum > zero { top / sum } else { zero };
                for sum in gains {
                    (sum.re, sum.im) = (invert(numerators[0], sum.re), invert(numerators[1], sum.im));
                }
            });
        });
    }

    /// The cost of one application, in dense entries.
    pub fn work(&self) -> usize {
        2 * self.transform.work()
    }

    /// x ← Uᵀ diag(gains) Ux
    pub fn apply(&self, x: &mut [T]) {
        self.apply_with(false, None, x);
    }

    /// out ← the filter, or its `adjoint`, applied to `source`, or without one to `out` itself.
    pub fn apply_with(&self, adjoint: bool, source: Option<&[T]>, out: &mut [T]) {
        let size = self.transform.size;
        assert_eq!((source.map_or(size, <[T]>::len), out.len()), (size, size));
        let conjugate = adjoint && self.transform.kind == Kind::Fourier;
        self.transform.engine.filter(&self.gains, conjugate, source, out);
    }
}
