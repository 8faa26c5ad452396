//! The terms of a least-squares objective.

use std::sync::Arc;

use fenchel_core::{Basis, Error, Operator, Result, Spectrum};
use fenchel_kernels::{Real, Values, array};

/// The weights W ≥ 0 of a block's rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Rows<T> {
    /// All are one.
    Uniform,
    /// These.
    Fixed(Vec<T>),
    /// They start at one, and change through [`System::weights_mut`](crate::System::weights_mut).
    Varying,
}

/// A term of a [`System`](crate::System).
#[derive(Clone)]
pub enum Block<'p, T: Real> {
    /// ½‖Lx − t‖²_W. `None` is the identity.
    Rows(Option<&'p dyn Operator<T>>, Rows<T>),
    /// ½xᵀPx for a symmetric, positive semidefinite P. It has no target.
    Hessian(&'p dyn Operator<T>),
    /// [`Self::Rows`] with an operator that the system keeps alive.
    SharedRows(Arc<dyn Operator<T> + 'p>, Rows<T>),
    /// [`Self::Hessian`] with an operator that the system keeps alive.
    SharedHessian(Arc<dyn Operator<T> + 'p>),
}

#[derive(Clone)]
pub(crate) enum Handle<'p, T: Real> {
    Borrowed(&'p dyn Operator<T>),
    Shared(Arc<dyn Operator<T> + 'p>),
}

impl<T: Real> Handle<'_, T> {
    pub fn get(&self) -> &dyn Operator<T> {
        match self {
            Self::Borrowed(operator) => *operator,
            Self::Shared(operator) => &**operator,
        }
    }
}

/// A block with its present scale and weights.
pub(crate) struct Part<'p, T: Real> {
    pub operator: Option<Handle<'p, T>>,
    /// L is the adjoint of `operator`.
    pub is_adjoint: bool,
    pub is_hessian: bool,
    pub is_varying: bool,
    pub rows: usize,
    pub weights: Option<Vec<T>>,
    /// The weights have changed since the last factorization.
    pub is_stale: bool,
    pub scale: f64,
}

impl<'p, T: Real> Part<'p, T> {
    pub fn new(block: Block<'p, T>, dimension: usize) -> Result<Self> {
        let is_hessian = matches!(block, Block::Hessian(_) | Block::SharedHessian(_));
        let (operator, weights) = match block {
            Block::Rows(operator, weights) => (operator.map(Handle::Borrowed), weights),
            Block::Hessian(operator) => (Some(Handle::Borrowed(operator)), Rows::Uniform),
            Block::SharedRows(operator, weights) => (Some(Handle::Shared(operator)), weights),
            Block::SharedHessian(operator) => (Some(Handle::Shared(operator)), Rows::Uniform),
        };
        let (rows, columns) = operator.as_ref().map_or((dimension, dimension), |l| l.get().shape());
        if columns != dimension || (is_hessian && rows != dimension) {
            let reason = format!("a {rows} × {columns} operator does not fit {dimension} unknowns");
            return Err(Error::invalid("blocks", reason));
        }
        let is_varying = weights == Rows::Varying;
        let weights = match weights {
            Rows::Uniform => None,
            Rows::Varying => Some(vec![T::from_f64(1.0); rows]),
            Rows::Fixed(weights) => {
                let is_usable = |weight: &T| (0.0..f64::INFINITY).contains(&weight.to_f64());
                if weights.len() != rows || !weights.iter().all(is_usable) {
                    let reason = format!("{rows} rows need as many finite weights of at least 0");
                    return Err(Error::invalid("blocks", reason));
                }
                Some(weights)
            }
        };
        let (is_adjoint, is_stale, scale) = (false, true, 1.0);
        Ok(Self { operator, is_adjoint, is_hessian, is_varying, rows, weights, is_stale, scale })
    }

    /// ½‖Aᵀy − t‖²
    pub fn adjoint(operator: Arc<dyn Operator<T> + 'p>) -> Result<Self> {
        let rows = operator.shape().1;
        Ok(Self {
            is_adjoint: true,
            rows,
            ..Self::new(Block::SharedRows(operator, Rows::Uniform), rows)?
        })
    }

    pub fn operator(&self) -> Option<&dyn Operator<T>> {
        self.operator.as_ref().map(Handle::get)
    }

    /// The cost of one product.
    pub fn work(&self) -> usize {
        self.operator().map_or(0, Operator::work).saturating_add(2 * self.rows)
    }

    /// out ← Lx
    pub fn forward(&self, x: &[T], out: &mut [T]) -> Result<()> {
        self.product(self.is_adjoint, x, out)
    }

    /// out ← Lᵀu
    pub fn backward(&self, u: &[T], out: &mut [T]) -> Result<()> {
        self.product(!self.is_adjoint, u, out)
    }

    fn product(&self, is_adjoint: bool, x: &[T], out: &mut [T]) -> Result<()> {
        match self.operator() {
            Some(operator) if is_adjoint => operator.apply_adjoint(x, out),
            Some(operator) => operator.apply(x, out),
            None => {
                array::copy(out, x);
                Ok(())
            }
        }
    }

    /// The eigenvalues of LᵀL or of P, whatever the weights.
    pub fn spectrum(&self) -> Option<Spectrum> {
        let uniform =
            |value| Spectrum { basis: Basis::Standard, eigenvalues: Values::Uniform(value) };
        match self.operator() {
            None => Some(uniform(1.0)),
            Some(operator) if self.is_adjoint => operator.frame_bound().map(uniform),
            Some(operator) if self.is_hessian => {
                let Spectrum { basis, eigenvalues } = operator.spectrum()?;
                Some(Spectrum { basis, eigenvalues: eigenvalues.map(f64::sqrt) })
            }
            Some(operator) => operator.spectrum(),
        }
    }

    pub fn mean_weight(&self) -> f64 {
        self.weights.as_ref().map_or(1.0, |w| array::sum([w], |[w]| w) / w.len().max(1) as f64)
    }
}
