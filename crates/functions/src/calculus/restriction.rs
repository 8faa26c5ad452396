//! 0·f: the indicator of the domain of f.

use std::sync::Arc;

use fenchel_core::{Domain, Function, Properties, Prox, Result};
use fenchel_kernels::{Real, Scratch, Values, array};

use super::{Calculus, SharedFunction, project};
use crate::rounding::{is_within, rounding};
use crate::{Bounds, Linear};

struct Restriction<'a, T: Real> {
    inner: SharedFunction<'a, T>,
    scratch: Scratch<Vec<T>>,
}

pub(super) fn new<'a, T: Real>(inner: SharedFunction<'a, T>) -> Result<SharedFunction<'a, T>> {
    let Some(domain) = inner.as_domain() else {
        let zeros = inner.dimension().map_or(0.0.into(), |length| Values::from(vec![0f32; length]));
        return Ok(Linear::new(zeros)?.shared());
    };
    if inner.properties().convex && inner.as_prox().and_then(Prox::as_separable).is_some() {
        // The domain is a box, and its corners are the points nearest to infinity.
        let corner = |beyond: f64| -> Result<Values> {
            let mut point = vec![T::from_f64(beyond); inner.dimension().unwrap_or(1)];
            domain.project(&mut point)?;
            Ok(if inner.dimension().is_some() { point.into() } else { point[0].to_f64().into() })
        };
        if let Ok(bounds) = Bounds::new(corner(f64::NEG_INFINITY)?, corner(f64::INFINITY)?) {
            return Ok(bounds.shared());
        }
    }
    Ok(Arc::new(Restriction { inner, scratch: Scratch::new() }))
}

impl<T: Real> Function<T> for Restriction<'_, T> {
    fn name(&self) -> String {
        format!("the domain of {}", self.inner.name())
    }

    fn dimension(&self) -> Option<usize> {
        self.inner.dimension()
    }

    fn check_length(&self, length: usize) -> Result<()> {
        self.inner.check_length(length)
    }

    fn value(&self, x: &[T]) -> Result<f64> {
        self.scratch.with_slice(x.len(), |nearest| {
            array::copy(nearest, x);
            project(&self.inner, nearest)?;
            let slack = rounding::<T>() * (x.len() as f64).sqrt() * array::norm(x);
            Ok(if is_within(nearest, x, slack) { 0.0 } else { f64::INFINITY })
        })
    }

    fn properties(&self) -> Properties {
        let convex = self.inner.properties().convex;
        Properties { convex, indicator: true, bounded_below: true, ..Properties::default() }
    }

    fn as_prox(&self) -> Option<&dyn Prox<T>> {
        Some(self)
    }

    fn as_domain(&self) -> Option<&dyn Domain<T>> {
        self.inner.as_domain()
    }
}

impl<T: Real> Prox<T> for Restriction<'_, T> {
    fn prox(&self, v: &mut [T], _: f64) -> Result<()> {
        project(&self.inner, v)
    }
}
