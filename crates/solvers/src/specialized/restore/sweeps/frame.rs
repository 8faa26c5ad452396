//! Between the image's own units and those of the sweeps, in which it is about one in size.

use fenchel_kernels::Real;

use crate::specialized::restore::levels::Levels;
use crate::specialized::restore::{Fidelity, Restoration};

#[derive(Clone, Copy)]
pub struct Frame<'p> {
    pub problem: &'p Restoration<'p>,
    pub levels: Levels,
    /// What zero stands for.
    pub origin: f64,
    unit: f64,
    /// Clipping x to the range of y raises no term, so this box holds a solution.
    pub limits: (f64, f64),
}

impl<'p> Frame<'p> {
    pub fn new(problem: &'p Restoration<'p>, levels: Levels) -> Self {
        // No flat region lies just here, where its pixels would decay into slow subnormal numbers.
        let origin = levels.mean + 0.382 * levels.spread;
        let origin = if problem.fidelity == Fidelity::Poisson { 0.0 } else { origin };
        let inside = |end: f64| end.within(problem.bounds.0, problem.bounds.1);
        let limits = (inside(levels.range.0), inside(levels.range.1));
        Self { problem, levels, origin, unit: levels.spread, limits }
    }

    /// λ, in the sweeps' units.
    pub fn weight(&self) -> f64 {
        match self.problem.fidelity {
            Fidelity::Gaussian => self.problem.weight / self.unit,
            _ => self.problem.weight,
        }
    }

    #[inline(always)]
    pub fn inward<W: Real>(&self, x: f64) -> W {
        W::from_f64((x - self.origin) * self.unit.recip())
    }

    /// Writes the pixels that the result will hold, for a row `x` of the image's `entries`.
    #[inline(always)]
    pub fn outward<W: Real>(&self, x: &[W], entries: (usize, usize), out: &mut [f64]) {
        let Self { origin, unit, levels, limits: (low, high), .. } = *self;
        let pixel = |x: &W| (origin + unit * x.to_f64()).within(low, high);
        if self.problem.fidelity == Fidelity::Exact {
            self.problem.read_along(entries, out);
            for (y, x) in out.iter_mut().zip(x) {
                *y = levels.stored(if y.is_nan() { pixel(x) } else { *y });
            }
        } else {
            out.iter_mut().zip(x).for_each(|(out, x)| *out = levels.stored(pixel(x)));
        }
    }
}
