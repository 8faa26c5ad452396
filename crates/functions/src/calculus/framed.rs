//! x ↦ f(Lx) for an operator with LLᵀ = νI.

use std::sync::Arc;

use fenchel_core::{
    Conjugate, Domain, Error, Function, Hessian, Operator, Properties, Prox, Result, Smooth,
    Subgradient,
};
use fenchel_kernels::{Real, Scratch, array};

use super::{SharedFunction, inherit, offered, project};
use crate::rounding::{forgiving, rounding};

/// A pair of products rounds about this many times as much as an operation on one entry.
const PRODUCT_ERROR: f64 = 8.0;

struct Framed<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    operator: Arc<dyn Operator<T> + 'a>,
    /// ν
    bound: f64,
    scratch: Scratch<Vec<T>>,
}

pub(super) fn new<'a, T: Real>(
    inner: SharedFunction<'a, T>,
    operator: Arc<dyn Operator<T> + 'a>,
) -> Result<SharedFunction<'a, T>> {
    let (outputs, name) = (operator.shape().0, operator.name());
    let Some(bound) = operator.frame_bound().filter(|&bound| bound > 0.0 && bound.is_finite())
    else {
        return Err(Error::invalid(
            "operator",
            format!("{name} is not known to have LLᵀ = νI with ν > 0"),
        ));
    };
    if let Some(needs) = inner.dimension().filter(|&needs| needs != outputs) {
        let reason = format!("{name} gives {outputs} entries, but {} takes {needs}", inner.name());
        return Err(Error::invalid("operator", reason));
    }
    inner.check_length(outputs)?;
    Ok(Arc::new(Framed { inner, operator, bound, scratch: Scratch::new() }))
}

/// Something that is done with a point in the range of L.
type Action<'f, T, R> = &'f mut dyn FnMut(&mut [T]) -> Result<R>;

impl<T: Real> Framed<'_, T> {
    /// Whether L has no null space.
    fn is_square(&self) -> bool {
        self.operator.shape().0 == self.operator.shape().1
    }

    fn with_image<R>(&self, x: &[T], action: Action<T, R>) -> Result<R> {
        self.scratch.with_slice(self.operator.shape().0, |y| {
            self.operator.apply(x, y)?;
            action(y)
        })
    }

    /// `evaluate`(Lx), which rounding may have left just outside the domain of f.
    fn evaluate(&self, x: &[T], evaluate: &mut dyn FnMut(&[T]) -> Result<f64>) -> Result<f64> {
        let size = || PRODUCT_ERROR * self.bound.sqrt() * array::norm(x);
        self.with_image(x, &mut |y| {
            forgiving(y, &self.scratch, size, |y| project(&self.inner, y), &mut *evaluate)
        })
    }

    /// `evaluate`(f, w) for the w with Lᵀw = u, or infinity if there is none.
    fn evaluate_dual(
        &self,
        u: &[T],
        evaluate: impl Fn(&dyn Conjugate<T>, &[T]) -> Result<f64>,
    ) -> Result<f64> {
        let inner = offered(self.inner.as_conjugate())?;
        self.with_image(u, &mut |w| {
            array::scale(w, 1.0 / self.bound);
            if !self.is_square() {
                let missed = self.scratch.with_slice(u.len(), |back| {
                    self.operator.apply_adjoint(w, back).map(|()| array::distance(back, u))
                })?;
                if missed > PRODUCT_ERROR * rounding::<T>() * array::norm(u) {
                    return Ok(f64::INFINITY);
                }
            }
            let size = || PRODUCT_ERROR * array::norm(w);
            forgiving(w, &self.scratch, size, |w| inner.project_dual(w), |w| evaluate(inner, w))
        })
    }

    /// Writes Lᵀ of the slopes that `slopes` finds at Lx, and returns the value.
    fn chain(
        &self,
        x: &[T],
        out: &mut [T],
        slopes: impl Fn(&[T], &mut [T]) -> Result<f64>,
    ) -> Result<f64> {
        self.scratch.with_slice(self.operator.shape().0, |w| {
            let value = self.evaluate(x, &mut |y| slopes(y, w))?;
            self.operator.apply_adjoint(w, out).map(|()| value)
        })
    }

    /// Lets `action` change Lx, and leaves the part of x in the null space as it is.
    fn edit(&self, x: &mut [T], action: Action<T, ()>) -> Result<()> {
        let outputs = self.operator.shape().0;
        self.scratch.with_slice(2 * outputs + x.len(), |space| {
            let (y, space) = space.split_at_mut(outputs);
            let (before, change) = space.split_at_mut(outputs);
            self.operator.apply(x, y)?;
            if self.is_square() {
                action(y)?;
                array::scale(y, 1.0 / self.bound);
                return self.operator.apply_adjoint(y, x);
            }
            array::copy(before, y);
            action(y)?;
            array::add(y, -1.0, before);
            self.operator.apply_adjoint(y, change)?;
            array::add(x, 1.0 / self.bound, change);
            Ok(())
        })
    }

    /// The same for an `action` that ends in the domain. A long move leaves an error that is large
    /// beside its result, so a projection follows it.
    fn edit_into_domain(&self, x: &mut [T], action: Action<T, ()>) -> Result<()> {
        if self.is_square() || self.inner.as_domain().is_none() {
            return self.edit(x, action);
        }
        let size = array::norm(x);
        self.edit(x, action)?;
        match size > PRODUCT_ERROR * array::norm(x) {
            true => self.edit(x, &mut |y| project(&self.inner, y)),
            false => Ok(()),
        }
    }
}

impl<T: Real> Function<T> for Framed<'_, T> {
    inherit! {
        as_smooth: Smooth,
        as_subgradient: Subgradient,
        as_prox: Prox,
        as_conjugate: Conjugate,
        as_domain: Domain
    }

    fn name(&self) -> String {
        format!("{} @ {}", self.inner.name(), self.operator.name())
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.operator.shape().1)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.evaluate(x, &mut |y| self.inner.value(y))
    }

    fn properties(&self) -> Properties {
        let inner = self.inner.properties();
        match self.is_square() {
            true => Properties { strong_convexity: self.bound * inner.strong_convexity, ..inner },
            false => Properties { strong_convexity: 0.0, coercive: false, ..inner },
        }
    }
}

impl<T: Real> Smooth<T> for Framed<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        let inner = offered(self.inner.as_smooth())?;
        self.chain(x, gradient, |y, slopes| inner.gradient(y, slopes))
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.bound * self.inner.as_smooth()?.lipschitz()?)
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        match self.inner.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) if self.is_square() => {
                Some(Hessian::Diagonal((self.bound * entries.common()?).into()))
            }
            _ => None,
        }
    }
}

impl<T: Real> Subgradient<T> for Framed<'_, T> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        let inner = offered(self.inner.as_subgradient())?;
        self.chain(x, subgradient, |y, slopes| inner.subgradient(y, slopes))
    }
}

impl<T: Real> Prox<T> for Framed<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        let inner = offered(self.inner.as_prox())?;
        self.edit_into_domain(v, &mut |y| inner.prox(y, self.bound * step))
    }
}

impl<T: Real> Domain<T> for Framed<'_, T> {
    fn project(&self, x: &mut [T]) -> Result<()> {
        self.edit_into_domain(x, &mut |y| project(&self.inner, y))
    }
}

impl<T: Real> Conjugate<T> for Framed<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        self.evaluate_dual(u, |inner, w| inner.conjugate(w))
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        self.evaluate(x, &mut |y| self.evaluate_dual(u, |inner, w| inner.young_gap(y, w)))
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        self.scratch.with_slice(self.operator.shape().0, |w| {
            self.operator.apply(u, w)?;
            array::scale(w, 1.0 / self.bound);
            offered(self.inner.as_conjugate())?.project_dual(w)?;
            self.operator.apply_adjoint(w, u)
        })
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        self.evaluate_dual(u, |inner, w| inner.gauge(w))
    }
}
