use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use super::{ConvexSet, Set, require_entries, set_function};
use crate::accuracy::{euclidean, slack};

/// The set `x[0]` ≥ ‖`x[1..]`‖₂.
#[derive(Clone, Copy, Debug, Default)]
pub struct SecondOrderCone;

set_function!(convex SecondOrderCone);

/// The cone opens upward, and its polar is its mirror image.
const UP: f64 = 1.0;
const DOWN: f64 = -1.0;

fn height_and_radius<T: Real>(x: &[T], direction: f64) -> (f64, f64) {
    x.split_first()
        .map_or((0.0, 0.0), |(first, rest)| (direction * first.to_f64(), euclidean(rest)))
}

fn is_inside<T: Real>((height, radius): (f64, f64)) -> bool {
    radius <= height * (1.0 + slack::<T>()) && height.is_finite()
}

fn project<T: Real>(x: &mut [T], direction: f64) {
    let (height, radius) = height_and_radius(x, direction);
    if radius <= -height {
        x.fill(T::default());
    } else if !is_inside::<T>((height, radius)) {
        let meeting = 0.5 * height + 0.5 * radius;
        x[0] = T::from_f64(direction * meeting);
        array::scale(&mut x[1..], meeting / radius);
    }
}

impl<T: Real> Set<T> for SecondOrderCone {
    fn accept(&self, length: usize) -> Result<()> {
        require_entries(length)
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(is_inside::<T>(height_and_radius(x, UP)))
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        project(x, UP);
        Ok(())
    }
}

impl<T: Real> ConvexSet<T> for SecondOrderCone {
    fn support(&self, _u: &[T]) -> f64 {
        0.0
    }

    fn barrier_contains(&self, u: &[T]) -> Result<bool> {
        Ok(is_inside::<T>(height_and_radius(u, DOWN)))
    }

    fn enter_barrier(&self, u: &mut [T]) -> Result<()> {
        project(u, DOWN);
        Ok(())
    }
}
