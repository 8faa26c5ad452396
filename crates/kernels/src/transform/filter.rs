use rustfft::num_complex::Complex;

use super::{Kind, Transform};
use crate::Real;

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
