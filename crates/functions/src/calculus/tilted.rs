//! x ↦ f(x) + slopeᵀx + weight·‖x − centre‖²/2, where either the slope or the weight is zero.

use std::sync::Arc;

use fenchel_core::{
    Conjugate, Curvature, Domain, Form, Function, HalfQuadratic, Hessian, Properties, Prox, Result,
    SeparableProx, Smooth, Subgradient,
};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::{Calculus, SharedFunction, form, inherit, offered};
use crate::tiles::{self, view};
use crate::{Linear, SquaredL2};

mod dual;

struct Tilted<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    /// What is added to it, as a function.
    added: SharedFunction<'a, T>,
    slope: Values<'a>,
    weight: f64,
    centre: Values<'a>,
    properties: Properties,
    scratch: Scratch<Vec<T>>,
}

pub(super) fn new<'a, T: Real>(
    inner: SharedFunction<'a, T>,
    slope: Values<'a>,
    weight: f64,
    centre: Values<'a>,
) -> Result<SharedFunction<'a, T>> {
    let added = match weight {
        0.0 => Linear::new(slope.clone())?.shared(),
        _ => SquaredL2::weighted(centre.clone(), weight)?.shared(),
    };
    let properties = properties(&inner, &slope, weight)?;
    Ok(Arc::new(Tilted {
        inner,
        added,
        slope,
        weight,
        centre,
        properties,
        scratch: Scratch::new(),
    }))
}

fn properties<T: Real>(inner: &dyn Function<T>, slope: &Values, weight: f64) -> Result<Properties> {
    let own = inner.properties();
    let strong_convexity = if own.convex { own.strong_convexity + weight } else { 0.0 };
    // f + slopeᵀx has the infimum −f*(−slope).
    let withstands = |share: f64| match (inner.as_conjugate(), inner.dimension().or(slope.length()))
    {
        (Some(inner), Some(length)) => {
            inner.conjugate(&slope.map(|slope| -share * slope).to_vec(length)).map(f64::is_finite)
        }
        _ => Ok(false),
    };
    let coercive = strong_convexity > 0.0
        || (weight > 0.0 && own.bounded_below)
        || (own.coercive && (own.indicator || withstands(1.001)?));
    let bounded_below = coercive || withstands(1.0)?;
    Ok(Properties { strong_convexity, indicator: false, bounded_below, coercive, ..own })
}

impl<T: Real> Tilted<'_, T> {
    /// Adds the gradient of the added term, and returns its value.
    fn add_gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        let (weight, inputs) = (self.weight, [&view(x), &self.slope, &self.centre]);
        tiles::update(gradient, inputs, move |sum, [x, slope, centre]| {
            sum + slope + weight * (x - centre)
        });
        self.added.value(x)
    }

    fn add_curvature(&self, curvatures: &mut [T]) {
        let weight = self.weight;
        array::update(curvatures, [], move |curvature, []| curvature + weight);
    }

    /// v ← the prox of the added term, after which that of f follows with a shorter step.
    fn pull(&self, v: &mut [T], step: f64, factors: &Values) {
        let weight = self.weight;
        tiles::update(
            v,
            [factors, &self.slope, &self.centre],
            move |v, [factor, slope, centre]| {
                (v + step * factor * (weight * centre - slope)) / (1.0 + step * factor * weight)
            },
        );
    }
}

impl<T: Real> Function<T> for Tilted<'_, T> {
    inherit!(as_smooth: Smooth, as_subgradient: Subgradient, as_prox: Prox);

    fn name(&self) -> String {
        format!("{} + {}", self.inner.name(), self.added.name())
    }

    fn dimension(&self) -> Option<usize> {
        self.inner.dimension().or(self.slope.length()).or(self.centre.length())
    }

    fn check_length(&self, length: usize) -> Result<()> {
        self.inner.check_length(length)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        Ok(self.inner.value(x)? + self.added.value(x)?)
    }

    fn properties(&self) -> Properties {
        self.properties
    }

    fn form(&self, length: usize) -> Option<Form<'_, T>> {
        form::of_sum(self.inner.form(length)?, self.added.form(length)?)
    }

    fn as_conjugate(&self) -> Option<&dyn Conjugate<T>> {
        let is_known = match self.weight {
            0.0 => self.inner.as_conjugate().is_some(),
            _ => self.properties.convex && self.inner.as_prox().is_some(),
        };
        is_known.then_some(self)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.inner.as_domain()
    }
}

impl<T: Real> Smooth<T> for Tilted<'_, T> {
    fn gradient(&self, x: &[T], gradient: &mut [T]) -> Result<f64> {
        Ok(offered(self.inner.as_smooth())?.gradient(x, gradient)?
            + self.add_gradient(x, gradient)?)
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(self.inner.as_smooth()?.lipschitz()? + self.weight)
    }

    fn hessian(&self) -> Option<Hessian<'_, T>> {
        match self.inner.as_smooth()?.hessian()? {
            Hessian::Diagonal(entries) => Some(Hessian::Diagonal(entries.map(|h| h + self.weight))),
            hessian => (self.weight == 0.0).then_some(hessian),
        }
    }

    fn as_curvature(&self) -> Option<&dyn Curvature<T>> {
        self.inner.as_smooth()?.as_curvature().and(Some(self))
    }

    fn as_half_quadratic(&self) -> Option<&dyn HalfQuadratic<T>> {
        self.inner.as_smooth()?.as_half_quadratic().and(Some(self))
    }
}

impl<T: Real> Curvature<T> for Tilted<'_, T> {
    fn curvatures(&self, x: &[T], curvatures: &mut [T]) -> Result<()> {
        offered(self.inner.as_smooth().and_then(Smooth::as_curvature))?
            .curvatures(x, curvatures)?;
        self.add_curvature(curvatures);
        Ok(())
    }
}

impl<T: Real> HalfQuadratic<T> for Tilted<'_, T> {
    fn weights(&self, x: &[T], weights: &mut [T]) -> Result<()> {
        offered(self.inner.as_smooth().and_then(Smooth::as_half_quadratic))?.weights(x, weights)?;
        self.add_curvature(weights);
        Ok(())
    }
}

impl<T: Real> Subgradient<T> for Tilted<'_, T> {
    fn subgradient(&self, x: &[T], subgradient: &mut [T]) -> Result<f64> {
        let value = offered(self.inner.as_subgradient())?.subgradient(x, subgradient)?;
        Ok(value + self.add_gradient(x, subgradient)?)
    }
}

impl<T: Real> Prox<T> for Tilted<'_, T> {
    fn prox(&self, v: &mut [T], step: f64) -> Result<()> {
        self.pull(v, step, &Values::Uniform(1.0));
        offered(self.inner.as_prox())?.prox(v, step / (1.0 + step * self.weight))
    }

    fn as_separable(&self) -> Option<&dyn SeparableProx<T>> {
        self.inner.as_prox()?.as_separable().and(Some(self))
    }
}

impl<T: Real> SeparableProx<T> for Tilted<'_, T> {
    fn prox_each(&self, v: &mut [T], step: f64, factors: &[T]) -> Result<()> {
        let inner = offered(self.inner.as_prox().and_then(Prox::as_separable))?;
        self.pull(v, step, &view(factors));
        self.scratch.with_slice(v.len(), |shorter| {
            let stiffness = step * self.weight;
            array::assign(shorter, [factors], move |[factor]| factor / (1.0 + stiffness * factor));
            inner.prox_each(v, step, shorter)
        })
    }
}
