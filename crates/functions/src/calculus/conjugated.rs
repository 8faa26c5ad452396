//! The convex conjugate f* as a function of its own.

use std::sync::Arc;

use fenchel_core::{
    Conjugate, Domain, Error, Form, Function, Hessian, Properties, Prox, Result, SeparableProx,
    Smooth,
};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::{SharedFunction, form, offered, project, shrinking};
use crate::tiles::{self, kept, view};

struct Conjugated<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    scratch: Scratch<Vec<T>>,
}

pub(super) fn new<'a, T: Real>(inner: SharedFunction<'a, T>) -> Result<SharedFunction<'a, T>> {
    if inner.as_conjugate().is_none() {
        let lack = if inner.properties().convex {
            "has no known conjugate"
        } else {
            "is not known to be convex"
        };
        return Err(Error::invalid("function", format!("{} {lack}", inner.name())));
    }
    Ok(Arc::new(Conjugated { inner, scratch: Scratch::new() }))
}

impl<T: Real> Conjugated<'_, T> {
    fn inner(&self) -> Result<&dyn Conjugate<T>> {
        offered(self.inner.as_conjugate())
    }

    /// The Lipschitz constant of ∇f, if f is finite everywhere.
    fn inner_lipschitz(&self) -> Option<f64> {
        self.inner.as_smooth().filter(|_| self.inner.as_domain().is_none())?.lipschitz()
    }

    /// The prox by Moreau's identity, from that of f at the inverse steps.
    fn decompose(
        &self,
        v: &mut [T],
        step: f64,
        factors: &Values,
        inner_prox: impl FnOnce(&mut [T]) -> Result<()>,
    ) -> Result<()> {
        if self.inner()?.is_homogeneous() {
            return self.project(v);
        }
        self.scratch.with_slice(2 * v.len(), |space| {
            let (x, slopes) = space.split_at_mut(v.len());
            tiles::update(v, [factors], move |v, [factor]| v / (step * factor));
            array::copy(x, v);
            inner_prox(x)?;
            tiles::update(v, [&view(x), factors], move |y, [x, factor]| step * factor * (y - x));
            // That difference cancels at long steps, where the gradient of f does not.
            if let Some(bound) = self.inner_lipschitz() {
                offered(self.inner.as_smooth())?.gradient(x, slopes)?;
                tiles::update(v, [&view(slopes), factors], move |u, [slope, factor]| {
                    if step * factor > bound { slope } else { kept(u) }
                });
            }
            self.project(v)
        })
    }
}

impl<T: Real> Function<T> for Conjugated<'_, T> {
    fn name(&self) -> String {
        format!("the conjugate of {}", self.inner.name())
    }

    fn dimension(&self) -> Option<usize> {
        self.inner.dimension()
    }

    fn check_length(&self, length: usize) -> Result<()> {
        self.inner.check_length(length)
    }

    fn value(&self, u: &[T]) -> Result<f64> {
        self.inner()?.conjugate(u)
    }

    fn properties(&self) -> Properties {
        let is_finite = self.inner.as_domain().is_none();
        let lipschitz = self.inner_lipschitz().filter(|&lipschitz| lipschitz > 0.0);
        Properties {
            convex: true,
            strong_convexity: lipschitz.map_or(0.0, f64::recip),
            indicator: false,
            bounded_below: is_finite,
            coercive: is_finite,
            opaque: false,
        }
    }

    fn form(&self, length: usize) -> Option<Form<'_, T>> {
        form::of_conjugate(self.inner.form(length)?)
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.inner
            .as_prox()
            .filter(|_| self.inner.properties().strong_convexity > 0.0)
            .and(Some(self))
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        self.inner.as_prox().and(Some(self))
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        Some(self)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        let inner = self.inner.properties();
        let is_finite = inner.strong_convexity > 0.0 || (inner.indicator && inner.coercive);
        (!is_finite).then_some(self)
    }
}

impl<T: Real> Smooth<T> for Conjugated<'_, T> {
    /// The minimizer of f(x) − uᵀx: a proximal step from zero, so long that its anchor is rounding.
    fn gradient(&self, u: &[T], gradient: &mut [T]) -> Result<f64> {
        let step = 16.0 / (T::EPSILON * self.inner.properties().strong_convexity);
        array::assign(gradient, [u], move |[u]| step * u);
        offered(self.inner.as_prox())?.prox(gradient, step)?;
        self.value(u)
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(1.0 / self.inner.properties().strong_convexity)
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        match self.inner.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) => Some(Hessian::Diagonal(entries.map(f64::recip))),
            Hessian::Operator(..) => None,
        }
    }
}

impl<T: Real> Prox<T> for Conjugated<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        let inner = offered(self.inner.as_prox())?;
        self.decompose(v, step, &Values::Uniform(1.0), |x| inner.prox(x, 1.0 / step))
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        self.inner.as_prox()?.as_separable().and(Some(self))
    }
}

impl<T: Real> SeparableProx<T> for Conjugated<'_, T> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        let inner = offered(self.inner.as_prox().and_then(Prox::as_separable))?;
        self.scratch.with_slice(v.len(), |inverses| {
            array::assign(inverses, [factors], |[factor]| 1.0 / factor);
            self.decompose(v, step, &view(factors), |x| inner.prox_each(x, 1.0 / step, inverses))
        })
    }
}

impl<T: Real> Domain<T> for Conjugated<'_, T> {
    fn project(&self, u: &mut [T]) -> Result<()> {
        self.inner()?.project_dual(u)
    }
}

impl<T: Real> Conjugate<T> for Conjugated<'_, T> {
    fn conjugate(&self, x: &[T]) -> Result<f64> {
        self.inner.value(x)
    }

    fn young_gap(&self, u: &[T], x: &[T]) -> Result<f64> {
        self.inner()?.young_gap(x, u)
    }

    fn project_dual(&self, x: &mut [T]) -> Result<()> {
        project(&self.inner, x)
    }

    fn gauge(&self, x: &[T]) -> Result<f64> {
        match self.inner.as_domain() {
            Some(_) => shrinking::gauge(x, &self.scratch, |x| self.inner.value(x)),
            None => Ok(0.0),
        }
    }
}
