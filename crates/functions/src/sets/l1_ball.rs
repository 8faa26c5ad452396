use fenchel_core::{Form, Result};
use fenchel_kernels::{Real, array};

use super::water_level::Survey;
use super::{ConvexSet, Set, checked_radius, set_function};
use crate::accuracy::{absolute_sum, slack};

/// The set ‖x‖₁ ≤ radius, which is one by default.
#[derive(Clone, Copy, Debug)]
pub struct L1Ball {
    radius: f64,
}

set_function!(convex L1Ball);

impl L1Ball {
    /// The radius must be finite and at least zero.
    pub fn new(radius: f64) -> Result<Self> {
        Ok(Self { radius: checked_radius(radius)? })
    }
}

impl Default for L1Ball {
    fn default() -> Self {
        Self { radius: 1.0 }
    }
}

impl<T: Real> Set<T> for L1Ball {
    const IS_BOUNDED: bool = true;

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::L1Ball { radius: self.radius, centre: 0.0.into() })
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(absolute_sum(x) <= self.radius * (1.0 + slack::<T>()))
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        let survey = Survey::of_sizes(x);
        if survey.sum > self.radius * (1.0 + slack::<T>()) {
            survey.keep_peaks(x, self.radius);
        }
        Ok(())
    }
}

impl<T: Real> ConvexSet<T> for L1Ball {
    fn support(&self, u: &[T]) -> f64 {
        self.radius * array::max_norm(u)
    }
}
