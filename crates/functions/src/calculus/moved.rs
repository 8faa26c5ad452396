//! x ↦ factor·f(stretch·x − shift)

use std::sync::Arc;

use fenchel_core::{
    Conjugate, Curvature, Domain, FiniteSum, Form, Function, HalfQuadratic, Hessian, Properties,
    Prox, Result, RowLoss, SeparableProx, Smooth, Subgradient,
};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::form::Motion;
use super::map::Map;
use super::{SharedFunction, inherit, offered, project};
use crate::rounding::forgiving;
use crate::tiles;

struct Moved<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    factor: f64,
    stretch: f64,
    shift: Arc<Values<'a>>,
    scratch: Scratch<Vec<T>>,
    rows: Scratch<Vec<f64>>,
}

pub(super) fn new<'a, T: Real>(
    inner: SharedFunction<'a, T>,
    factor: f64,
    stretch: f64,
    shift: Values<'a>,
) -> SharedFunction<'a, T> {
    let shift = Arc::new(shift);
    let absorbed = if stretch == 1.0 { inner.absorb(factor, &shift) } else { None };
    absorbed.unwrap_or_else(|| {
        Arc::new(Moved {
            inner,
            factor,
            stretch,
            shift,
            scratch: Scratch::new(),
            rows: Scratch::new(),
        })
    })
}

impl<T: Real> Moved<'_, T> {
    fn primal_map(&self) -> Map<'_> {
        Map { stretch: self.stretch, shift: &self.shift }
    }

    fn dual_map(&self) -> Map<'_> {
        Map { stretch: 1.0 / (self.factor * self.stretch), shift: &Values::Uniform(0.0) }
    }

    /// What second derivatives and steps are multiplied by.
    fn bend(&self) -> f64 {
        self.factor * self.stretch * self.stretch
    }

    /// The slopes at the entries `z`, from `first` on, given those of f at its argument there.
    fn pull_back<R>(
        &self,
        first: usize,
        z: &[f64],
        slopes: &mut [f64],
        inner: impl FnOnce(&[f64], &mut [f64]) -> R,
    ) -> R {
        let outcome = self.rows.with_short(z.len(), |y| {
            for (i, (y, z)) in (first..).zip(y.iter_mut().zip(z)) {
                *y = self.stretch * z - self.shift.at(i);
            }
            inner(y, slopes)
        });
        slopes.iter_mut().for_each(|slope| *slope *= self.factor * self.stretch);
        outcome
    }

    /// factor·`evaluate`(the argument of f), which rounding may have left just outside its domain.
    fn evaluate(&self, x: &[T], mut evaluate: impl FnMut(&[T]) -> Result<f64>) -> Result<f64> {
        let size = || self.stretch.abs() * array::norm(x);
        let value =
            self.primal_map().read(x, &self.scratch, |y| match self.primal_map().is_identity() {
                true => evaluate(y),
                false => {
                    let size = || size() + array::norm(y);
                    forgiving(y, &self.scratch, size, |y| project(&self.inner, y), evaluate)
                }
            });
        Ok(self.factor * value?)
    }
}

fn scale<T: Real>(out: &mut [T], factor: f64) {
    if factor != 1.0 {
        array::scale(out, factor);
    }
}

impl<T: Real> Function<T> for Moved<'_, T> {
    inherit! {
        as_smooth: Smooth,
        as_subgradient: Subgradient,
        as_prox: Prox,
        as_conjugate: Conjugate,
        as_domain: Domain
    }

    fn name(&self) -> String {
        self.inner.name()
    }

    fn dimension(&self) -> Option<usize> {
        self.inner.dimension().or(self.shift.length())
    }

    fn check_length(&self, length: usize) -> Result<()> {
        self.inner.check_length(length)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.evaluate(x, |y| self.inner.value(y))
    }

    fn properties(&self) -> Properties {
        let properties = self.inner.properties();
        Properties { strong_convexity: self.bend() * properties.strong_convexity, ..properties }
    }

    fn form(&self, length: usize) -> Option<Form<'_, T>> {
        let motion = Motion { factor: self.factor, stretch: self.stretch, shift: &self.shift };
        motion.of(self.inner.form(length)?, length)
    }

    fn as_row_loss(&self) -> Option<&dyn RowLoss> {
        self.inner.as_row_loss().and(Some(self))
    }

    fn as_finite_sum(&self) -> Option<&dyn FiniteSum> {
        self.inner.as_finite_sum().and(Some(self))
    }
}

impl<T: Real> RowLoss for Moved<'_, T> {
    fn outputs(&self) -> usize {
        self.inner.as_row_loss().map_or(1, RowLoss::outputs)
    }

    fn slopes_at(&self, row: usize, z: &[f64], slopes: &mut [f64]) {
        if let Some(inner) = self.inner.as_row_loss() {
            self.pull_back(row * z.len(), z, slopes, |y, slopes| inner.slopes_at(row, y, slopes));
        }
    }

    fn curvature_bound_at(&self, row: usize) -> Option<f64> {
        Some(self.bend() * self.inner.as_row_loss()?.curvature_bound_at(row)?)
    }
}

impl<T: Real> FiniteSum for Moved<'_, T> {
    fn count(&self) -> usize {
        self.inner.as_finite_sum().map_or(0, FiniteSum::count)
    }

    fn gradient_of(&self, i: usize, x: &[f64], gradient: &mut [f64]) -> Result<()> {
        let inner = offered(self.inner.as_finite_sum())?;
        self.pull_back(0, x, gradient, |y, gradient| inner.gradient_of(i, y, gradient))
    }

    fn lipschitz_of(&self, i: usize) -> Option<f64> {
        Some(self.bend() * self.inner.as_finite_sum()?.lipschitz_of(i)?)
    }
}

impl<T: Real> Smooth<T> for Moved<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        let inner = offered(self.inner.as_smooth())?;
        let value = self.evaluate(x, |y| inner.gradient(y, gradient))?;
        scale(gradient, self.factor * self.stretch);
        Ok(value)
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.bend() * self.inner.as_smooth()?.lipschitz()?)
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        Some(match self.inner.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) => {
                Hessian::Diagonal(entries.map(|entry| self.bend() * entry))
            }
            Hessian::Operator(factor, operator) => {
                Hessian::Operator(self.bend() * factor, operator)
            }
        })
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        self.inner.as_smooth()?.as_curvature().and(Some(self))
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        self.inner.as_smooth()?.as_half_quadratic().and(Some(self))
    }
}

impl<T: Real> Curvature<T> for Moved<'_, T> {
    fn curvatures(&self, x: &[T], curvatures: &mut [T]) -> Result<()> {
        let inner = offered(self.inner.as_smooth().and_then(Smooth::as_curvature))?;
        self.primal_map().read(x, &self.scratch, |y| inner.curvatures(y, curvatures))?;
        scale(curvatures, self.bend());
        Ok(())
    }
}

impl<T: Real> HalfQuadratic<T> for Moved<'_, T> {
    fn weights(&self, x: &[T], weights: &mut [T]) -> Result<()> {
        let inner = offered(self.inner.as_smooth().and_then(Smooth::as_half_quadratic))?;
        self.primal_map().read(x, &self.scratch, |y| inner.weights(y, weights))?;
        scale(weights, self.bend());
        Ok(())
    }
}

impl<T: Real> Subgradient<T> for Moved<'_, T> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        let inner = offered(self.inner.as_subgradient())?;
        let value = self.evaluate(x, |y| inner.subgradient(y, subgradient))?;
        scale(subgradient, self.factor * self.stretch);
        Ok(value)
    }
}

impl<T: Real> Prox<T> for Moved<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        let inner = offered(self.inner.as_prox())?;
        self.primal_map().edit(v, &self.scratch, |y| inner.prox(y, self.bend() * step))
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        self.inner.as_prox()?.as_separable().and(Some(self))
    }

    fn groups(&self, length: usize) -> Option<Vec<usize>> {
        self.inner.as_prox()?.groups(length)
    }
}

impl<T: Real> SeparableProx<T> for Moved<'_, T> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        let inner = offered(self.inner.as_prox().and_then(Prox::as_separable))?;
        self.primal_map()
            .edit(v, &self.scratch, |y| inner.prox_each(y, self.bend() * step, factors))
    }
}

impl<T: Real> Domain<T> for Moved<'_, T> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        self.primal_map().edit(x, &self.scratch, |y| project(&self.inner, y))
    }
}

impl<T: Real> Conjugate<T> for Moved<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        let inner = offered(self.inner.as_conjugate())?;
        let offset = tiles::sum(u, [&self.shift], |u, [shift]| u * shift) / self.stretch;
        Ok(self.factor * self.dual_map().read(u, &self.scratch, |w| inner.conjugate(w))? + offset)
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        let inner = offered(self.inner.as_conjugate())?;
        self.dual_map().read(u, &self.scratch, |w| self.evaluate(x, |y| inner.young_gap(y, w)))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        let inner = offered(self.inner.as_conjugate())?;
        self.dual_map().edit(u, &self.scratch, |w| inner.project_dual(w))
    }

    fn is_homogeneous(&self) -> bool {
        matches!(*self.shift, Values::Uniform(0.0))
            && self.inner.as_conjugate().is_some_and(Conjugate::is_homogeneous)
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        let inner = offered(self.inner.as_conjugate())?;
        self.dual_map().read(u, &self.scratch, |w| inner.gauge(w))
    }
}
