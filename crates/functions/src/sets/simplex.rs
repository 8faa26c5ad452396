use fenchel_core::{Form, Result};
use fenchel_kernels::{Real, array};

use super::water_level::Survey;
use super::{ConvexSet, Set, checked_radius, require_entries, set_function};
use crate::accuracy::slack;

/// The set x ≥ 0, Σxᵢ = radius, which is one by default.
#[derive(Clone, Copy, Debug)]
pub struct Simplex {
    radius: f64,
}

set_function!(convex Simplex);

impl Simplex {
    /// The radius must be finite and at least zero.
    pub fn new(radius: f64) -> Result<Self> {
        Ok(Self { radius: checked_radius(radius)? })
    }

    fn is_radius<T: Real>(&self, sum: f64) -> bool {
        (sum - self.radius).abs() <= slack::<T>() * self.radius
    }
}

impl Default for Simplex {
    fn default() -> Self {
        Self { radius: 1.0 }
    }
}

/// How far the least entry lies below zero.
fn shortfall<T: Real>(x: &[T]) -> f64 {
    array::largest([x], |[x]| -x)
}

impl<T: Real> Set<T> for Simplex {
    const IS_BOUNDED: bool = true;

    fn accept(&self, length: usize) -> Result<()> {
        require_entries(length)
    }

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::Simplex { radius: self.radius })
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        let sum = array::sum([x], |[x]| x);
        Ok(self.is_radius::<T>(sum) && shortfall(x) <= slack::<T>() * self.radius)
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        let survey = Survey::of_values(x);
        if !self.is_radius::<T>(survey.sum) || shortfall(x) > 0.0 {
            survey.keep_peaks(x, self.radius);
        }
        Ok(())
    }
}

impl<T: Real> ConvexSet<T> for Simplex {
    fn support(&self, u: &[T]) -> f64 {
        self.radius * Survey::of_values(u).top
    }
}
