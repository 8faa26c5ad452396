//! Keeps steps where the curves' quadratic models hold: by halving them, and by Levenberg's added
//! curvature.

use fenchel_core::Result;

use super::curve::Curve;

const MOST_HALVINGS: usize = 60;

pub struct Damping {
    /// A factor on the squared slopes.
    pub added_curvature: f64,
    /// The models' error in the last step. The gap that the barrier leaves must not fall far below
    /// it, or the iterates jam against the bounds.
    pub misfit: f64,
}

impl Damping {
    /// At first a curve is as stiff as a ramp with its slope, under this `barrier`.
    pub fn new(barrier: f64) -> Self {
        Self { added_curvature: 1.0 / barrier, misfit: 0.0 }
    }

    /// Moves the arguments towards their `goals` by the longest half of `step` that Armijo's rule
    /// allows, with errors as large as the barrier's `gap` let pass. Values round to `epsilon`.
    pub fn advance(
        &mut self,
        curves: &mut [Curve],
        goals: &[f64],
        mut step: f64,
        gap: f64,
        epsilon: f64,
    ) -> Result<f64> {
        for halvings in 0..MOST_HALVINGS {
            let (mut misfit, mut rounding, mut allowed, mut withheld) = (0.0, 0.0, gap, 0.0);
            for curve in &mut *curves {
                let [own, curvature, damping] =
                    curve.misfit(&goals[curve.span.clone()], step, self.added_curvature)?;
                (misfit, allowed) = (misfit + own, allowed + curvature + damping);
                withheld += damping;
                rounding += 16.0 * epsilon * curve.value.abs();
            }
            if misfit <= 0.4 * step * allowed + rounding {
                self.misfit = misfit.abs().max(withheld) - rounding;
                self.added_curvature *=
                    if halvings == 0 { 0.05f64.powf(step) } else { 2f64.powi(halvings as i32) };
                curves.iter_mut().try_for_each(|curve| curve.accept(epsilon))?;
                return Ok(step);
            }
            step *= 0.5;
        }
        Ok(0.0)
    }
}
