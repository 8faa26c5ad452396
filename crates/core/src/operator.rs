use std::sync::Arc;

use fenchel_kernels::vector::sum;
use fenchel_kernels::{Design, Matrix, Real, Values};

use crate::Result;

/// A linear map.
///
/// Only [`shape`](Self::shape), [`apply`](Self::apply) and [`apply_adjoint`](Self::apply_adjoint)
/// are required. The rest lets solvers go faster.
pub trait Operator<T: Real>: Send + Sync {
    /// What messages call it.
    fn name(&self) -> String {
        "Operator".into()
    }

    /// The lengths of its output and of its input.
    fn shape(&self) -> (usize, usize);

    /// out ← Lx
    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()>;

    /// out ← Lᵀu
    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()>;

    /// Whether its adjoint is known to be right. If not, it is tested before a solve.
    fn is_trusted(&self) -> bool {
        false
    }

    /// Refuses entries that are not finite, if that was put off when it was made.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The cost of one product, in dense entries read from memory.
    fn work(&self) -> usize {
        32 * (self.shape().0 + self.shape().1)
    }

    /// ‖L‖₂ or a close bound from above, if that is known without iterating.
    fn norm_bound(&self) -> Option<f64> {
        None
    }

    /// ν, if LLᵀ = νI.
    fn frame_bound(&self) -> Option<f64> {
        None
    }

    /// The eigenvalues of LᵀL, if a fast transform diagonalizes it.
    fn spectrum(&self) -> Option<Spectrum> {
        None
    }

    /// Whether the basis of its [`spectrum`](Self::spectrum) diagonalizes L itself, as that of a
    /// convolution does. With uniform eigenvalues, L is then a multiple of the identity.
    fn is_diagonalized(&self) -> bool {
        false
    }

    /// Its entries, if it is a stored matrix or has few in a row.
    fn entries(&self) -> Option<Entries<'_>> {
        None
    }

    /// Its formula, if specialized methods know the kind.
    fn form(&self) -> Option<OperatorForm> {
        None
    }

    /// Products with the sizes of its entries, if those are as cheap as its own.
    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        None
    }

    /// Its matrix, if it is a multiple of one that is stored.
    fn as_stored(&self) -> Option<Stored<'_>> {
        None
    }

    /// Its columns, if it is a stored matrix.
    fn as_design(&self) -> Option<&Design<'_>> {
        None
    }
}

/// LᵀL = Uᵀ diag(eigenvalues) U, for the orthonormal transform U of a [`Basis`].
#[derive(Clone, Debug, PartialEq)]
pub struct Spectrum {
    /// U. With [uniform](Values::Uniform) eigenvalues it is the standard basis, and any would do.
    pub basis: Basis,
    /// One for each entry of x, in the order of the transform's row-major output.
    pub eigenvalues: Values<'static>,
}

/// An orthonormal basis with a fast transform, for row-major arrays of a shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The unit vectors.
    Standard,
    /// The discrete Fourier transform over all axes.
    Fourier(Vec<usize>),
    /// The discrete cosine transform of type II over all axes.
    Cosine(Vec<usize>),
}

/// The entries of an operator.
#[derive(Clone, Debug)]
pub enum Entries<'o> {
    /// This factor times a stored matrix.
    Matrix(f64, Matrix<'o>),
    /// (row, column, value) in any order; those that share a place add up.
    Triplets(Vec<(usize, usize, f64)>),
}

/// X ↦ factor·AX, for a row-major X.
#[derive(Clone, Debug)]
pub struct Stored<'o> {
    /// Finite.
    pub factor: f64,
    /// A
    pub matrix: Matrix<'o>,
    /// The columns of X.
    pub width: usize,
}

/// What an operator is.
#[derive(Clone, Debug, PartialEq)]
pub enum OperatorForm {
    /// x itself.
    Identity,
    /// Forward differences along each axis of a row-major array, stacked on a new first axis.
    Differences {
        /// The shape of x.
        shape: Vec<usize>,
        /// Whether the last difference wraps around. If not, it is zero.
        periodic: bool,
        /// What the differences of each axis are divided by.
        spacing: Vec<f64>,
    },
    /// Keeps the entries that are true here, and zeroes the rest.
    Mask(Arc<[bool]>),
    /// A convolution that keeps the shape.
    Convolution {
        /// The kernel, whose centre is entry ⌊length/2⌋ of each axis.
        psf: Arc<[f64]>,
        /// Its shape.
        psf_shape: Vec<usize>,
        /// The shape of x.
        shape: Vec<usize>,
        /// Whether x wraps around. If not, it is reflected.
        periodic: bool,
    },
    /// The orthonormal cosine transform over all axes of an array of this shape.
    Cosine(Vec<usize>),
    /// An orthonormal wavelet transform over all axes.
    Wavelet {
        /// The shape of x.
        shape: Vec<usize>,
        /// The wavelet's name.
        kind: &'static str,
        /// The number of levels.
        levels: usize,
    },
    /// An operator of this form, on each of so many consecutive channels.
    PerChannel(usize, Box<OperatorForm>),
}

impl OperatorForm {
    /// The number of channels, and what acts on each.
    pub fn by_channel(self) -> (usize, Self) {
        match self {
            Self::PerChannel(count, inner) => {
                let (within, form) = inner.by_channel();
                (count * within, form)
            }
            form => (1, form),
        }
    }
}

/// The power that the size of each entry is raised to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    /// |Lᵢⱼ|, or a bound on it from above.
    First,
    /// Lᵢⱼ², or an estimate of it.
    Second,
}

/// Products with the matrix M of an operator's entries in size, from which diagonal metrics come.
pub trait Magnitudes<T: Real> {
    /// out ← Mx
    fn apply_magnitudes(&self, power: Power, x: &[T], out: &mut [T]) -> Result<()>;

    /// out ← Mᵀu
    fn apply_magnitudes_adjoint(&self, power: Power, u: &[T], out: &mut [T]) -> Result<()>;
}

impl Operator<f64> for Design<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.matrix().rows(), self.matrix().columns() + usize::from(self.has_intercept()))
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        let (w, intercept) = x.split_at(self.matrix().columns());
        self.columns().multiply(w, out);
        if let [intercept] = intercept {
            out.iter_mut().for_each(|z| *z += intercept);
        }
        Ok(())
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        let (products, intercept) = out.split_at_mut(self.matrix().columns());
        self.columns().correlate(u, products);
        intercept.fill(sum(u));
        Ok(())
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn as_design(&self) -> Option<&Design<'_>> {
        Some(self)
    }
}
