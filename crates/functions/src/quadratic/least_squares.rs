use std::sync::{Arc, OnceLock};

use fenchel_core::{
    Conjugate, Error, Function, Hessian, Operator, Properties, Prox, Result, Smooth, operator_norm,
};
use fenchel_kernels::{Real, Scratch, Values, array, memory};
use fenchel_systems::{Block, Rows};

use super::minimizer::Minimizer;
use super::normal::Normal;
use super::{RowSpace, noise, remembered, target_for};
use crate::accuracy::euclidean;

/// ½‖Ax − b‖² as one function, for direct calls and for the calculus.
///
/// In a problem, the term [`SquaredL2`](crate::SquaredL2) after A shows solvers more structure.
pub struct LeastSquares<'a, T: Real> {
    normal: Normal<'a, T>,
    target: Vec<T>,
    /// Aᵀb
    pull: Vec<T>,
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
        let (mut image, mut pull) = (memory::zeros(rows), memory::zeros(columns));
        a.apply(&noise(columns, 0), &mut image)?;
        a.apply_adjoint(&target, &mut pull)?;
        let curvature = euclidean(&image).powi(2);
        if !curvature.is_finite() {
            return Err(Error::invalid("A", "has an entry that is too large, or not a number"));
        }
        let block = Block::SharedRows(Arc::clone(&a), Rows::Uniform);
        Ok(Self {
            resolvent: Minimizer::new(columns, block.clone(), curvature),
            inverse: Minimizer::new(columns, block, curvature),
            rows: RowSpace::new(Arc::clone(&a)),
            normal: Normal { factor: a, images: Scratch::new() },
            lipschitz: OnceLock::new(),
            space: Scratch::new(),
            target,
            pull,
        })
    }

    /// The value, after `action` on Ax − b.
    fn with_residual(&self, x: &[T], action: impl FnOnce(&[T]) -> Result<()>) -> Result<f64> {
        self.normal.images.with_slice(self.target.len(), |residual| {
            self.normal.factor.apply(x, residual)?;
            array::add(residual, -1.0, &self.target);
            action(residual)?;
            Ok(0.5 * array::dot(residual, residual))
        })
    }

    /// Whether the rows are known to span everything.
    fn has_full_rank(&self) -> Result<bool> {
        Ok(self.target.len() >= self.pull.len() && self.inverse.is_regular(0.0)?)
    }
}

impl<T: Real> Function<T> for LeastSquares<'_, T> {
    fn name(&self) -> String {
        "LeastSquares".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.pull.len())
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
        self.resolvent.prox(step, &self.pull, v)
    }
}

/// The conjugate is finite on the span of the rows.
impl<T: Real> Conjugate<T> for LeastSquares<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        if self.gauge(u)? > 0.0 {
            return Ok(f64::INFINITY);
        }
        self.space.with_slice(2 * u.len(), |space| {
            let (linear, x) = space.split_at_mut(u.len());
            array::assign(linear, [u, &self.pull], |[u, pull]| u + pull);
            x.fill(T::default());
            self.inverse.solve(0.0, linear, x, true)?;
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
