use fenchel_core::{Form, Result};
use fenchel_kernels::{Real, array};

use super::{ConvexSet, Set, checked_radius, set_function};
use crate::accuracy::{euclidean, slack};

/// The set ‖x‖₂ ≤ radius.
#[derive(Clone, Copy, Debug)]
pub struct L2Ball {
    radius: f64,
}

set_function!(convex L2Ball);

impl L2Ball {
    /// The radius must be finite and at least zero.
    pub fn new(radius: f64) -> Result<Self> {
        Ok(Self { radius: checked_radius(radius)? })
    }
}

impl<T: Real> Set<T> for L2Ball {
    const IS_BOUNDED: bool = true;

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::Radial)
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(euclidean(x) <= self.radius * (1.0 + slack::<T>()))
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        let norm = euclidean(x);
        if norm > self.radius * (1.0 + slack::<T>()) {
            array::scale(x, self.radius / norm);
        }
        Ok(())
    }
}

impl<T: Real> ConvexSet<T> for L2Ball {
    fn support(&self, u: &[T]) -> f64 {
        self.radius * euclidean(u)
    }
}
