//! Rules for a direction of descent (Nocedal and Wright, 2006).

use fenchel_core::{Result, Watch};
use fenchel_kernels::Real;

use super::history::History;
use crate::majorize::QuadraticModel;
use crate::parts::{Metric, Point};

/// What a rule sees.
pub struct Situation<'s, T> {
    pub point: &'s Point<T>,
    pub gradient: &'s [T],
    /// The gradient before the last step, and that step's length along its direction.
    pub last: Option<(&'s [T], f64)>,
    pub metric: &'s Metric<T>,
}

pub enum Direction<'p, T: Real> {
    Lbfgs(History<T>),
    /// Polak and Ribière's conjugate gradients, restarted where their factor is negative.
    ConjugateGradient,
    Newton(Box<QuadraticModel<'p, T>>),
}

impl<T: Real> Direction<'_, T> {
    /// Replaces the last `direction` by the next. Says whether a step of one along it is apt.
    pub fn next(&mut self, at: &Situation<T>, direction: &mut [T], watch: &Watch) -> Result<bool> {
        match (self, at.last) {
            (Self::Newton(model), _) => model.minimize(at.point, at.gradient, direction, watch)?,
            (Self::Lbfgs(history), last) => {
                let ease = |v: &mut [T]| at.metric.update(v, [at.gradient; 2], |v, _, f| f * v);
                return Ok(history.next((at.gradient, last), direction, ease));
            }
            (Self::ConjugateGradient, Some((old, _))) => {
                let turn = at.metric.sum([at.gradient, old], |[g, old], f| g * (g - old) * f);
                let beta = (turn / at.metric.dual_norm(old).powi(2)).max(0.0);
                at.metric.update(direction, [at.gradient; 2], move |d, [g, _], f| beta * d - f * g);
                return Ok(false);
            }
            (Self::ConjugateGradient, None) => {
                at.metric.multiply(direction, -1.0, at.gradient);
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// How flat the line search must make the slope.
    pub fn flatness(&self) -> f64 {
        if matches!(self, Self::ConjugateGradient) { 0.05 } else { 0.5 }
    }
}
