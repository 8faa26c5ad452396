//! The Moreau envelope x ↦ min over p of f(p) + ‖x − p‖²/2γ.

use std::sync::Arc;

use fenchel_core::{
    Conjugate, Error, Form, Function, Hessian, Properties, Prox, Result, SeparableProx, Smooth,
};
use fenchel_kernels::{Real, Scratch, array};

use super::{SharedFunction, form, offered};

struct Envelope<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    gamma: f64,
    scratch: Scratch<Vec<T>>,
}

pub(super) fn new<'a, T: Real>(
    inner: SharedFunction<'a, T>,
    gamma: f64,
) -> Result<SharedFunction<'a, T>> {
    if inner.as_prox().is_none() {
        let reason = format!("{} has no prox, which its Moreau envelope needs", inner.name());
        return Err(Error::invalid("function", reason));
    }
    Ok(Arc::new(Envelope { inner, gamma, scratch: Scratch::new() }))
}

impl<T: Real> Envelope<'_, T> {
    /// Writes the point p that attains the minimum.
    fn attain(&self, x: &[T], p: &mut [T]) -> Result<()> {
        array::copy(p, x);
        offered(self.inner.as_prox())?.prox(p, self.gamma)
    }

    /// The envelope at x, given that point.
    fn minimum(&self, x: &[T], p: &[T]) -> Result<f64> {
        let height = if self.inner.properties().indicator { 0.0 } else { self.inner.value(p)? };
        Ok(height + array::distance(x, p).powi(2) / (2.0 * self.gamma))
    }

    /// Writes the gradient as the projection of x/γ on the dual ball, which by Moreau's identity it
    /// is if f is a norm. Says whether it has.
    fn project(&self, x: &[T], gradient: &mut [T]) -> Result<bool> {
        let Some(norm) = self.inner.as_conjugate().filter(|inner| inner.is_homogeneous()) else {
            return Ok(false);
        };
        let inverse = 1.0 / self.gamma;
        let [zero] = array::sweep([x], [&mut *gradient], move |[x], [out]| {
            *out = inverse * x;
            [0.0 * T::from_f64(*out).to_f64()]
        });
        if zero == 0.0 { norm.project_dual(gradient).map(|()| true) } else { Ok(false) }
    }

    /// What becomes of a curvature of f.
    fn soften(&self, curvature: f64) -> f64 {
        curvature / (1.0 + self.gamma * curvature)
    }
}

impl<T: Real> Function<T> for Envelope<'_, T> {
    fn name(&self) -> String {
        format!("the Moreau envelope of {}", self.inner.name())
    }

    fn dimension(&self) -> Option<usize> {
        self.inner.dimension()
    }

    fn check_length(&self, length: usize) -> Result<()> {
        self.inner.check_length(length)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.scratch.with_slice(x.len(), |p| {
            self.attain(x, p)?;
            self.minimum(x, p)
        })
    }

    fn properties(&self) -> Properties {
        let inner = self.inner.properties();
        Properties {
            strong_convexity: self.soften(inner.strong_convexity),
            indicator: false,
            ..inner
        }
    }

    fn form(&self, length: usize) -> Option<Form<'_, T>> {
        form::of_envelope(self.inner.form(length)?, self.gamma)
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<T>> {
        self.inner.properties().convex.then_some(self)
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        self.inner.as_conjugate().and(Some(self))
    }
}

impl<T: Real> Smooth<T> for Envelope<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        if self.project(x, gradient)? {
            return self.value(x);
        }
        self.attain(x, gradient)?;
        let (value, inverse) = (self.minimum(x, gradient)?, 1.0 / self.gamma);
        array::update(gradient, [x], move |p, [x]| inverse * (x - p));
        // Far from the origin the difference loses digits, which must not cost it dual feasibility.
        self.inner.as_conjugate().map_or(Ok(()), |inner| inner.project_dual(gradient))?;
        Ok(value)
    }

    fn gradient_alone(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        if self.project(x, gradient)? { Ok(0.0) } else { self.gradient(x, gradient) }
    }

    fn lipschitz(&self) -> Option<f64> {
        let inner = self.inner.as_smooth().filter(|_| self.inner.as_domain().is_none());
        Some(inner.and_then(Smooth::lipschitz).map_or(1.0 / self.gamma, |bound| self.soften(bound)))
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        match self.inner.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) => Some(Hessian::Diagonal(entries.map(|h| self.soften(h)))),
            Hessian::Operator(..) => None,
        }
    }
}

impl<T: Real> Prox<T> for Envelope<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.scratch.with_slice(v.len(), |p| {
            let total = self.gamma + step;
            array::copy(p, v);
            offered(self.inner.as_prox())?.prox(p, total)?;
            let (kept, taken) = (self.gamma / total, step / total);
            array::update(v, [p], move |v, [p]| kept * v + taken * p);
            Ok(())
        })
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        self.inner.as_prox()?.as_separable().and(Some(self))
    }
}

impl<T: Real> SeparableProx<T> for Envelope<'_, T> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        let inner = offered(self.inner.as_prox().and_then(Prox::as_separable))?;
        self.scratch.with_slice(2 * v.len(), |space| {
            let ((p, totals), gamma) = (space.split_at_mut(v.len()), self.gamma);
            array::copy(p, v);
            array::assign(totals, [factors], move |[factor]| gamma + step * factor);
            inner.prox_each(p, 1.0, totals)?;
            array::update(v, [p, factors], move |v, [p, factor]| {
                (gamma * v + step * factor * p) / (gamma + step * factor)
            });
            Ok(())
        })
    }
}

impl<T: Real> Conjugate<T> for Envelope<'_, T> {
    fn conjugate(&self, u: &[T]) -> Result<f64> {
        Ok(offered(self.inner.as_conjugate())?.conjugate(u)? + 0.5 * self.gamma * array::dot(u, u))
    }

    fn young_gap(&self, x: &[T], u: &[T]) -> Result<f64> {
        self.scratch.with_slice(x.len(), |p| {
            self.attain(x, p)?;
            let gamma = self.gamma;
            let squares = array::sum([x, p, u], move |[x, p, u]| (x - p - gamma * u).powi(2));
            Ok(offered(self.inner.as_conjugate())?.young_gap(p, u)? + 0.5 * squares / gamma)
        })
    }

    fn project_dual(&self, u: &mut [T]) -> Result<()> {
        offered(self.inner.as_conjugate())?.project_dual(u)
    }

    fn gauge(&self, u: &[T]) -> Result<f64> {
        offered(self.inner.as_conjugate())?.gauge(u)
    }
}
