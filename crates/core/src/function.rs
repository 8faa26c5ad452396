use fenchel_kernels::Real;

use crate::{CoordinatePenalty, Result, SampleLoss};

/// A function of a vector. What a solver can do with it, it learns by asking for capabilities.
pub trait Function<T: Real>: Send + Sync {
    /// The length of its argument, if that is fixed.
    fn dimension(&self) -> Option<usize>;

    /// f(x), which is infinite outside the domain.
    fn value(&self, x: &[T]) -> Result<f64>;

    /// Its gradient, if it has one.
    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        None
    }

    /// Its proximal map, if that is cheap.
    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        None
    }

    /// Its convex conjugate, if that is known.
    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        None
    }

    /// Its terms, if it is a sum of smooth losses of one entry each.
    fn as_sample_loss(&self) -> Option<&dyn SampleLoss> {
        None
    }

    /// Its terms, if it is a sum of penalties on one entry each.
    fn as_coordinate_penalty(&self) -> Option<&dyn CoordinatePenalty> {
        None
    }
}

/// A differentiable function.
pub trait Smooth<T: Real> {
    /// Writes ∇f(x) and returns f(x).
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64>;

    /// A Lipschitz constant of the gradient, if one is known.
    fn lipschitz(&self) -> Option<f64>;
}

/// A function with a cheap proximal map.
pub trait Prox<T: Real> {
    /// v ← argminₓ f(x) + ‖x − v‖²/(2·step)
    fn prox(&self, v: &mut [T], step: f64) -> Result<()>;
}

/// A function with a known convex conjugate.
pub trait Conjugate<T: Real> {
    /// f*(u) = supₓ uᵀx − f(x)
    fn conjugate(&self, u: &[T]) -> Result<f64>;
}
