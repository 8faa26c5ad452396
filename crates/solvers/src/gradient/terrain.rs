//! What a proximal gradient method asks of its smooth part h, and three ways to answer.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Anchored, Point, Slopes, SmoothSum};

/// h along the iterates. Each iteration sets out from a y, and arrives at one or more trial x.
pub trait Terrain<T: Real> {
    /// Writes ∇h(y) for y = x + β(x − x⁻), unless h is infinite there. Then x becomes x⁻.
    fn set_out(&mut self, beta: f64, gradient: &mut [T]) -> Result<bool>;

    /// Takes on a new x.
    fn arrive(&mut self, x: &[T]) -> Result<()>;

    /// Twice the excess of h(x) over its tangent at y, whose `gradient` this is. A tuned step needs it.
    fn bend(&mut self, _y: &[T], _gradient: &[T]) -> Result<f64> {
        Ok(f64::NAN)
    }

    /// h(x), which some rules for restarts need.
    fn value(&mut self) -> Result<f64> {
        Ok(f64::NAN)
    }
}

/// Any h. The images of y are combined from those of x and x⁻, so an iteration applies each
/// operator once each way.
pub struct General<'p, T: Real> {
    h: SmoothSum<'p, T>,
    x: Point<T>,
    previous: Point<T>,
    y: Point<T>,
    slopes: [Slopes<T>; 2],
    at_y: f64,
    at_x: Option<f64>,
}

impl<'p, T: Real> General<'p, T> {
    pub fn new(h: SmoothSum<'p, T>, x: Point<T>) -> Self {
        let (previous, y, slopes) = (x.clone(), h.origin(), [h.slopes(), h.slopes()]);
        Self { h, x, previous, y, slopes, at_y: f64::NAN, at_x: None }
    }
}

impl<T: Real> Terrain<T> for General<'_, T> {
    fn set_out(&mut self, beta: f64, gradient: &mut [T]) -> Result<bool> {
        self.y.combine([&self.x, &self.previous], move |_, [x, old]| x + beta * (x - old));
        self.at_y = self.h.evaluate(&self.y, &mut self.slopes[0])?;
        if self.at_y == f64::INFINITY && beta != 0.0 {
            return Ok(false);
        }
        std::mem::swap(&mut self.x, &mut self.previous);
        self.h.pull_back(&self.slopes[0], gradient).map(|()| true)
    }

    fn arrive(&mut self, x: &[T]) -> Result<()> {
        array::copy(&mut self.x.x, x);
        self.at_x = None;
        self.h.map(&mut self.x)
    }

    fn bend(&mut self, y: &[T], gradient: &[T]) -> Result<f64> {
        let fall = array::sum([gradient, &self.x.x, y], |[g, x, y]| g * (x - y));
        if fall.abs() > T::EPSILON.sqrt() * self.at_y.abs() {
            return Ok(2.0 * (self.value()? - self.at_y - fall));
        }
        // The values agree to rounding, but the slopes still differ.
        let (x, y, [at_start, at_end]) = (&self.x, &self.y, &mut self.slopes);
        let at_x = *self.at_x.insert(self.h.evaluate(x, at_end)?);
        let turns = at_start.iter().zip(at_end).enumerate().map(|(j, (u, v))| {
            array::sum([u, v, y.image(j), x.image(j)], |[u, v, y, x]| (v - u) * (x - y))
        });
        Ok(if at_x.is_infinite() { at_x } else { turns.sum() })
    }

    fn value(&mut self) -> Result<f64> {
        Ok(*self.at_x.insert(self.at_x.map_or_else(|| self.h.value(&self.x), Ok)?))
    }
}

/// Any h under a fixed step, which asks for nothing but the gradient at y.
pub struct Gradients<'p, T: Real> {
    h: SmoothSum<'p, T>,
    /// x, x⁻ and y
    iterates: [Vec<T>; 3],
    point: Point<T>,
    slopes: Slopes<T>,
}

impl<'p, T: Real> Gradients<'p, T> {
    pub fn new(h: SmoothSum<'p, T>, point: Point<T>) -> Self {
        Self { iterates: [(); 3].map(|()| point.x.clone()), slopes: h.slopes(), point, h }
    }
}

impl<T: Real> Terrain<T> for Gradients<'_, T> {
    fn set_out(&mut self, beta: f64, gradient: &mut [T]) -> Result<bool> {
        let [x, previous, y] = &mut self.iterates;
        array::assign(y, [x, previous], move |[x, old]| x + beta * (x - old));
        let at_y = self.h.gradient(y, &mut self.point, &mut self.slopes, gradient)?;
        if at_y == f64::INFINITY && beta != 0.0 {
            return Ok(false);
        }
        std::mem::swap(x, previous);
        Ok(true)
    }

    fn arrive(&mut self, x: &[T]) -> Result<()> {
        array::copy(&mut self.iterates[0], x);
        Ok(())
    }
}

/// A quadratic h, whose gradient at y is combined from those at x and x⁻.
pub struct Quadratic<'p, T: Real> {
    h: Anchored<'p, T>,
    x: Vec<T>,
    at_x: Vec<T>,
    at_previous: Vec<T>,
}

impl<'p, T: Real> Quadratic<'p, T> {
    pub fn new(mut h: Anchored<'p, T>, x: &[T]) -> Result<Self> {
        let mut at_x = vec![T::default(); x.len()];
        h.gradient(x, &mut at_x)?;
        Ok(Self { h, x: x.to_vec(), at_previous: at_x.clone(), at_x })
    }
}

impl<T: Real> Terrain<T> for Quadratic<'_, T> {
    fn set_out(&mut self, beta: f64, gradient: &mut [T]) -> Result<bool> {
        array::assign(gradient, [&self.at_x, &self.at_previous], move |[g, old]| {
            g + beta * (g - old)
        });
        std::mem::swap(&mut self.at_x, &mut self.at_previous);
        Ok(true)
    }

    fn arrive(&mut self, x: &[T]) -> Result<()> {
        array::copy(&mut self.x, x);
        self.h.gradient(x, &mut self.at_x)
    }

    fn bend(&mut self, y: &[T], gradient: &[T]) -> Result<f64> {
        Ok(array::sum([&self.at_x, gradient, &self.x, y], |[new, old, x, y]| (new - old) * (x - y)))
    }
}
