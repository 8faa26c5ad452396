//! The cheapest way to apply a convolution and its adjoint.

use fenchel_core::Basis;
use fenchel_kernels::transform::{self, Filter, Kind};
use fenchel_kernels::{Real, Scratch};

use super::kernel::Kernel;
use super::padded::{Padded, periodic_filter, transform_work};
use crate::window::Window;
use crate::{Boundary, spectra};

pub enum Plan<T: Real> {
    /// In the basis that diagonalizes it.
    Diagonal(Filter<T>),
    /// The adjoint is the flipped kernel with the same boundary.
    Flipping([Padded<T>; 2]),
    /// The adjoint spreads into the padding, which is then folded back.
    Folding([Padded<T>; 2], Window, Scratch<Vec<T>>),
}

/// The basis that diagonalizes a convolution, if there is one.
pub fn basis(kernel: &Kernel, shape: &[usize], boundary: Boundary) -> Option<Basis> {
    match boundary {
        Boundary::Periodic => Some(Basis::Fourier(shape.into())),
        Boundary::Reflect => kernel.is_symmetric().then(|| Basis::Cosine(shape.into())),
        Boundary::Zero => None,
    }
}

impl<T: Real> Plan<T> {
    pub fn new(kernel: &Kernel, shape: &[usize], boundary: Boundary) -> Self {
        let (size, basis) = (shape.iter().product(), basis(kernel, shape, boundary));
        let forward = Padded::new(kernel, shape, shape, boundary);
        let is_awkward = shape.iter().any(|&length| transform::fast_length(length) != length);
        let is_slower =
            forward.work() > (if is_awkward { 3 } else { 1 }) * transform_work::<T>(size);
        match basis {
            Some(Basis::Fourier(_)) if is_slower => {
                Self::Diagonal(periodic_filter(kernel, shape, &kernel.origin))
            }
            Some(basis) if is_slower => {
                let gains = spectra::gains::<T>(&basis, size, |x, out| forward.apply(x, out));
                Self::Diagonal(Filter::new(Kind::Cosine, shape, |i| gains[i].to_f64()))
            }
            None if boundary == Boundary::Reflect => {
                let padded: Vec<usize> =
                    shape.iter().zip(&kernel.shape).map(|(n, k)| n + k - 1).collect();
                let mut spread = kernel.flipped();
                spread
                    .origin
                    .iter_mut()
                    .zip(&kernel.origin)
                    .for_each(|(origin, shift)| *origin += shift);
                let backward = Padded::new(&spread, shape, &padded, Boundary::Zero);
                let window = Window::new(shape, &padded, &kernel.origin, boundary);
                Self::Folding([forward, backward], window, Scratch::new())
            }
            _ => Self::Flipping([forward, Padded::new(&kernel.flipped(), shape, shape, boundary)]),
        }
    }

    pub fn work(&self) -> usize {
        match self {
            Self::Diagonal(filter) => filter.work(),
            Self::Flipping(both) | Self::Folding(both, ..) => both[0].work(),
        }
    }

    pub fn apply(&self, adjoint: bool, x: &[T], out: &mut [T]) {
        match self {
            Self::Diagonal(filter) => filter.apply_with(adjoint, Some(x), out),
            Self::Folding([_, backward], window, buffers) if adjoint => {
                buffers.with_slice(window.size(), |padded| {
                    backward.apply(x, padded);
                    window.fold(padded, out);
                });
            }
            Self::Flipping(both) | Self::Folding(both, ..) => {
                both[usize::from(adjoint)].apply(x, out)
            }
        }
    }
}
