use std::sync::{Arc, OnceLock};

use fenchel_core::{
    Conjugate, Error, Function, Hessian, Operator, Properties, Prox, Result, Smooth, Term,
    operator_norm,
};
use fenchel_kernels::{Real, Scratch, Values, array, memory};

use super::minimizer::Minimizer;
use super::normal::Normal;
use super::{RowSpace, noise, remembered, target_for};
use crate::SquaredL2;
use crate::accuracy::euclidean;

/// ½‖Ax − b‖² as one function, for direct calls and for the calculus.
pub struct LeastSquares<'a, T: Real> {
    normal: Normal<'a, T>,
    lipschitz: OnceLock<Option<f64>>,
    resolvent: Minimizer<'a, T>,
    inverse: Minimizer<'a, T>,
    rows: RowSpace<'a, T>,
    space: Scratch<Vec<T>>,
}

impl<'a, T: Real> LeastSquares<'a, T> {
    /// It factors nothing until the first prox.
    pub fn new<'b>(a: Arc<dyn Operator<T> + 'a>, b: impl Into<Values<'b>>) -> Result<Self> {
        let (rows, columns) = a.shape();
        let target = target_for("b", b.into(), rows)?;
        let mut image = memory::zeros(rows);
        a.apply(&noise(columns, 0), &mut image)?;
        let curvature = euclidean(&image).powi(2);
        if !curvature.is_finite() {
            return Err(Error::invalid("A", "has an entry that is too large, or not a number"));
        }
        Ok(Self {
            resolvent: Minimizer::of_rows(&a, target.clone(), curvature),
            inverse: Minimizer::of_rows(&a, target, curvature),
            rows: RowSpace::new(Arc::clone(&a)),
            normal: Normal { factor: a, images: Scratch::new() },
            lipschitz: OnceLock::new(),
            space: Scratch::new(),
        })
    }

    /// As a term of a problem: [`SquaredL2`] after A, which shows solvers the structure.
    pub fn term(self) -> Term<'a, T> {
        let fit = SquaredL2::new(self.resolvent.target).expect("b has been checked");
        Term::composed(Arc::new(fit), self.normal.factor)
    }

    /// The value, after `action` on Ax − b.
    fn with_residual(&self, x: &[T], action: impl FnOnce(&[T]) -> Result<()>) -> Result<f64> {
        self.normal.images.with_slice(self.resolvent.target.len(), |residual| {
            self.normal.factor.apply(x, residual)?;
            array::add(residual, -1.0, &self.resolvent.target);
            action(residual)?;
            Ok(0.5 * array::dot(residual, residual))
        })
    }

    /// Whether the rows are known to span everything.
    fn has_full_rank(&self) -> Result<bool> {
        Ok(self.resolvent.target.len() >= self.normal.shape().0 && self.inverse.is_regular(0.0)?)
    }
}

impl<T: Real> Function<T> for LeastSquares<'_, T> {
    fn name(&self) -> String {
        "LeastSquares".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.normal.shape().0)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.with_residual(x, |_| Ok(()))
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, bounded_below: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        Some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }
}

impl<T: Real> Smooth<T> for LeastSquares<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        self.with_residual(x, |residual| self.normal.factor.apply_adjoint(residual, gradient))
    }

    fn lipschitz(&self) -> Option<f64> {
        remembered(&self.lipschitz, || Some(operator_norm(&*self.normal.factor).ok()?.powi(2)))
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        Some(Hessian::Operator(1.0, &self.normal))
    }
}

impl<T: Real> Prox<T> for LeastSquares<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.resolvent.prox(step, None, v)
    }
}

/// The conjugate is finite on the span of the rows.
impl<T: Real> Conjugate<T> for LeastSquares<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        if self.gauge(u)? > 0.0 {
            return Ok(f64::INFINITY);
        }
        self.space.with_slice(u.len(), |x| {
            x.fill(T::default());
            self.inverse.solve(0.0, Some(u), x)?;
            Ok(array::dot(u, x) - self.value(x)?)
        })
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        if self.has_full_rank()? { Ok(()) } else { self.rows.enter(u) }
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        Ok(if self.has_full_rank()? || self.rows.contains(u)? { 0.0 } else { f64::INFINITY })
    }
}
