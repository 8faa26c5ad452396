use std::sync::Arc;

use fenchel_kernels::{Real, Values, array};

use crate::{CoordinatePenalty, Form, Operator, Result, RowLoss, SampleLoss};

/// A function of a vector. What a solver can do with it, it learns by asking for capabilities.
///
/// Only [`dimension`](Self::dimension) and [`value`](Self::value) are required. Callers pass
/// slices of a length that the function [accepts](Self::check_length).
pub trait Function<T: Real>: Send + Sync {
    /// What messages call it.
    fn name(&self) -> String {
        "Function".into()
    }

    /// The length of its argument, if that is fixed.
    fn dimension(&self) -> Option<usize>;

    /// Refuses a length that it cannot take although its [`dimension`](Self::dimension) is free.
    fn check_length(&self, _length: usize) -> Result<()> {
        Ok(())
    }

    /// f(x), which is infinite outside the domain. A point within rounding of the domain is in it.
    fn value(&self, x: &[T]) -> Result<f64>;

    /// What is known about it. By default nothing, not even that it is convex.
    fn properties(&self) -> Properties {
        Properties::default()
    }

    /// Its formula on `length` entries, if specialized methods know the kind.
    fn form(&self, _length: usize) -> Option<Form<'_, T>> {
        None
    }

    /// Its gradient, if it has one throughout the interior of its domain.
    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        None
    }

    /// A subgradient, if it is convex and finite but not smooth.
    fn as_subgradient(&self) -> Option<&dyn Subgradient<T>> {
        None
    }

    /// Its proximal map, if that is cheap.
    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        None
    }

    /// Its convex conjugate, if it is convex and that is known.
    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        None
    }

    /// The set where it is finite, unless that is everywhere.
    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        None
    }

    /// Its terms, if it is a sum of smooth losses of one entry each.
    fn as_sample_loss(&self) -> Option<&dyn SampleLoss> {
        None
    }

    /// Its terms, if it is a sum over rows that each have a gradient or a subgradient.
    fn as_row_loss(&self) -> Option<&dyn RowLoss> {
        None
    }

    /// Its terms, if it is a sum of smooth functions of all of x.
    fn as_finite_sum(&self) -> Option<&dyn FiniteSum> {
        None
    }

    /// Its terms, if it is a sum of penalties on one entry each.
    fn as_coordinate_penalty(&self) -> Option<&dyn CoordinatePenalty> {
        None
    }

    /// x ↦ factor·f(x − shift) for a positive factor, if that is as cheap to evaluate as f itself.
    fn absorb<'s>(
        &self,
        _factor: f64,
        _shift: &Arc<Values<'s>>,
    ) -> Option<Arc<dyn Function<T> + 's>>
    where
        Self: 's,
    {
        None
    }
}

/// Facts about a function. `false` and zero mean "not known".
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Properties {
    /// It is convex.
    pub convex: bool,
    /// f − μ‖·‖²/2 is convex for this μ.
    pub strong_convexity: f64,
    /// It is zero on its [`Domain`] and infinite elsewhere.
    pub indicator: bool,
    /// Its infimum is finite: zero lies in the domain of its conjugate.
    pub bounded_below: bool,
    /// It grows in every direction, as a norm, a strongly convex function or the indicator of a
    /// bounded set does: zero lies inside the domain of its conjugate.
    pub coercive: bool,
    /// Its value is unknown, as that of a denoiser is: [`Function::value`] returns NaN.
    pub opaque: bool,
}

/// A differentiable function.
pub trait Smooth<T: Real> {
    /// Writes ∇f(x) and returns f(x). Where f(x) is infinite the gradient is unspecified.
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64>;

    /// The same for a caller that needs no value: a finite f(x) may be returned as zero. Worth
    /// overriding where the value costs more than the gradient.
    fn gradient_alone(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        self.gradient(x, gradient)
    }

    /// A Lipschitz constant of the gradient, if one is known.
    fn lipschitz(&self) -> Option<f64>;

    /// Its Hessian, if that is constant and the domain is everything.
    fn hessian(&self) -> Option<Hessian<'_, T>> {
        None
    }

    /// Its second derivatives, if it is a sum over the entries.
    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        None
    }

    /// Quadratics that lie above it, if it knows tighter ones than its Lipschitz constant gives.
    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        None
    }
}

/// Σᵢ fᵢ(x), with gradients that can be had one term at a time.
pub trait FiniteSum: Sync {
    /// The number of terms.
    fn count(&self) -> usize;

    /// Writes ∇fᵢ(x).
    fn gradient_of(&self, i: usize, x: &[f64], gradient: &mut [f64]) -> Result<()>;

    /// fᵢ(x), or NaN if that is unknown.
    fn value_of(&self, _i: usize, _x: &[f64]) -> Result<f64> {
        Ok(f64::NAN)
    }

    /// A Lipschitz constant of ∇fᵢ. Without one, steps come from probes of each term after each pass.
    fn lipschitz_of(&self, _i: usize) -> Option<f64> {
        None
    }

    /// What is known about the sum. It must not be `opaque` if [`Self::value_of`] is given.
    fn properties(&self) -> Properties {
        Properties { opaque: true, ..Properties::default() }
    }
}

/// The Hessian of a convex quadratic function.
#[derive(Clone)]
pub enum Hessian<'f, T: Real> {
    /// These entries, which are all zero for a linear function.
    Diagonal(Values<'f>),
    /// This factor times a symmetric operator.
    Operator(f64, &'f dyn Operator<T>),
}

/// Σᵢ fᵢ(xᵢ), with second derivatives almost everywhere.
pub trait Curvature<T: Real> {
    /// Writes fᵢ″(xᵢ).
    fn curvatures(&self, x: &[T], curvatures: &mut [T]) -> Result<()>;
}

/// A smooth function with tight quadratic majorants.
pub trait HalfQuadratic<T: Real> {
    /// Writes w ≥ 0 with f(y) ≤ f(x) + ∇f(x)ᵀ(y − x) + ½Σ wᵢ(yᵢ − xᵢ)² for all y.
    fn weights(&self, x: &[T], weights: &mut [T]) -> Result<()>;
}

/// A convex function that is finite everywhere.
pub trait Subgradient<T: Real> {
    /// Writes an element of ∂f(x) and returns f(x).
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64>;
}

/// A function with a cheap proximal map.
pub trait Prox<T: Real> {
    /// v ← argminₓ f(x) + ‖x − v‖²/(2·step)
    fn prox(&self, v: &mut [T], step: f64) -> Result<()>;

    /// The map with a step for each entry, if the function is a sum over the entries.
    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        None
    }

    /// A label for each of `length` entries, if the function is a sum over the groups that share one.
    fn groups(&self, _length: usize) -> Option<Vec<usize>> {
        None
    }
}

/// Σᵢ fᵢ(xᵢ), with cheap proximal maps.
pub trait SeparableProx<T: Real> {
    /// vᵢ ← argminₜ fᵢ(t) + (t − vᵢ)²/(2·step·factorsᵢ)
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()>;
}

/// A closed set: the closure of the points where a function is finite.
pub trait Domain<T: Real> {
    /// x ← the nearest point of the set
    fn project(&self, x: &mut [T]) -> Result<()>;
}

/// A convex function with a known conjugate. Duality gaps are made of these.
pub trait Conjugate<T: Real>: Function<T> {
    /// f*(u) = supₓ uᵀx − f(x). A point within rounding of the domain of f* is in it.
    fn conjugate(&self, u: &[T]) -> Result<f64>;

    /// f(x) + f*(u) − uᵀx, for x in the domain of f and u in that of f*. Worth overriding where
    /// that knowledge saves work, or a form without cancellation exists.
    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        Ok(self.value(x)? + self.conjugate(u)? - array::dot(u, x))
    }

    /// u ← the nearest point in the closure of the domain of f*. The default leaves it, which is
    /// always sound, but gives no gap if u is outside.
    fn project_dual(&self, _u: &mut [T]) -> Result<()> {
        Ok(())
    }

    /// Whether f(tx) = t·f(x) for t > 0, as for a norm. Then f* is an indicator, and
    /// [`project_dual`](Self::project_dual) must be exact, for it is the prox of f*.
    fn is_homogeneous(&self) -> bool {
        false
    }

    /// How far u must shrink to enter the domain of f*: at most one if it is there, else the
    /// least t with u/t there, or infinity. For a norm it is the dual norm.
    fn gauge(&self, u: &[T]) -> Result<f64> {
        Ok(if self.conjugate(u)?.is_finite() { 0.0 } else { f64::INFINITY })
    }
}
