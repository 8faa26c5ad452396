use std::sync::{Arc, OnceLock};

use fenchel_core::{
    Conjugate, Function, Hessian, Operator, Properties, Prox, Result, Smooth, operator_norm,
};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::convexity::{extreme, least_eigenvalue, symmetric_size};
use super::minimizer::Minimizer;
use super::{remembered, target_for};

/// ½xᵀPx + qᵀx for a symmetric P.
///
/// It has a prox if P is positive semidefinite, and a conjugate if P is found to be definite.
pub struct Quadratic<'a, T: Real> {
    operator: Arc<dyn Operator<T> + 'a>,
    /// −q
    pull: Vec<T>,
    /// A bound on the least eigenvalue of P, unless that is negative.
    convexity: Option<f64>,
    lipschitz: OnceLock<Option<f64>>,
    resolvent: Minimizer<'a, T>,
    inverse: Minimizer<'a, T>,
    space: Scratch<Vec<T>>,
}

impl<'a, T: Real> Quadratic<'a, T> {
    /// Refuses a P that is not symmetric, and finds out whether it is definite.
    pub fn new<'q>(p: Arc<dyn Operator<T> + 'a>, q: impl Into<Values<'q>>) -> Result<Self> {
        let (size, n) = (symmetric_size(&*p)?, p.shape().0);
        let mut pull = target_for("q", q.into(), n)?;
        array::scale(&mut pull, -1.0);
        let minimizer = || Minimizer::of_hessian(&p);
        let (resolvent, mut inverse) = (minimizer(), minimizer());
        let convexity = least_eigenvalue(&*p, &inverse, size)?;
        if convexity.is_none_or(|least| least == 0.0) {
            // Its factors are of no further use.
            inverse = minimizer();
        }
        let (lipschitz, space) = (OnceLock::new(), Scratch::new());
        Ok(Self { operator: p, pull, convexity, lipschitz, resolvent, inverse, space })
    }

    fn norm(&self) -> Result<f64> {
        let operator = &*self.operator;
        match self.convexity.is_some() && operator.norm_bound().is_none() {
            true => Ok(extreme(operator, |x, out| operator.apply(x, out))?.upper),
            false => operator_norm(operator),
        }
    }

    /// ½rᵀP⁻¹r for the r that `residual` writes.
    fn energy(&self, residual: impl FnOnce(&mut [T]) -> Result<()>) -> Result<f64> {
        self.space.with_slice(2 * self.pull.len(), |space| {
            let (r, x) = space.split_at_mut(self.pull.len());
            residual(r)?;
            x.fill(T::default());
            self.inverse.solve(0.0, Some(r), x)?;
            Ok(0.5 * array::dot(r, x))
        })
    }
}

impl<T: Real> Function<T> for Quadratic<'_, T> {
    fn name(&self) -> String {
        "Quadratic".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.pull.len())
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.space.with_slice(x.len(), |gradient| self.gradient(x, gradient))
    }

    fn properties(&self) -> Properties {
        let (convex, strong_convexity) = (self.convexity.is_some(), self.convexity.unwrap_or(0.0));
        let coercive = strong_convexity > 0.0;
        let bounded_below = coercive || convex && array::max_norm(&self.pull) == 0.0;
        Properties {
            convex,
            strong_convexity,
            indicator: false,
            bounded_below,
            coercive,
            opaque: false,
        }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        self.convexity.map(|_| self as _)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        self.convexity.filter(|&least| least > 0.0).map(|_| self as _)
    }
}

impl<T: Real> Smooth<T> for Quadratic<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        self.operator.apply(x, gradient)?;
        let [value] = array::sweep([x, &self.pull], [gradient], |[x, pull], [slope]| {
            let value = x * (0.5 * *slope - pull);
            *slope -= pull;
            [value]
        });
        Ok(value)
    }

    fn lipschitz(&self) -> Option<f64> {
        remembered(&self.lipschitz, || self.norm().ok())
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        self.convexity.map(|_| Hessian::Operator(1.0, &*self.operator))
    }
}

impl<T: Real> Prox<T> for Quadratic<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.resolvent.prox(step, Some(&self.pull), v)
    }
}

impl<T: Real> Conjugate<T> for Quadratic<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        self.energy(|r| {
            array::assign(r, [u, &self.pull], |[u, pull]| u + pull);
            Ok(())
        })
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        self.energy(|r| self.gradient(x, r).map(|_| array::add(r, -1.0, u)))
    }

    fn gauge(&self, _u: &[T]) -> Result<f64> {
        Ok(0.0)
    }
}
