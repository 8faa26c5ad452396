//! Rules for a direction of descent (Nocedal and Wright, 2006).

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};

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
            (Self::Lbfgs(history), Some(last)) => return Ok(history.next(at, last, direction)),
            (Self::ConjugateGradient, Some((old, _))) => {
                let turn = at.metric.sum([at.gradient, old], |[g, old], f| g * (g - old) * f);
                let beta = (turn / at.metric.dual_norm(old).powi(2)).max(0.0);
                at.metric.update(direction, [at.gradient; 2], move |d, [g, _], f| beta * d - f * g);
                return Ok(false);
            }
            (rule, None) => {
                if let Self::Lbfgs(history) = rule {
                    history.count = 0;
                }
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

struct Pair<T> {
    step: Vec<T>,
    change: Vec<T>,
    /// 1/(stepᵀchange)
    inverse: f64,
    coefficient: f64,
}

/// The last steps and the changes of the gradient over them, newest first.
pub struct History<T> {
    pairs: Vec<Pair<T>>,
    count: usize,
}

impl<T: Real> History<T> {
    pub fn new(memory: usize, length: usize) -> Self {
        let vector = || memory::zeros(length);
        let pair = |_| Pair { step: vector(), change: vector(), inverse: 0.0, coefficient: 0.0 };
        Self { pairs: (0..memory).map(pair).collect(), count: 0 }
    }

    /// The two-loop recursion.
    fn next(&mut self, at: &Situation<T>, (old, length): (&[T], f64), direction: &mut [T]) -> bool {
        self.pairs.rotate_right(1);
        let newest = &mut self.pairs[0];
        let [bend] = array::sweep(
            [direction, at.gradient, old],
            [&mut newest.step, &mut newest.change],
            move |[d, g, old], [s, y]| {
                (*s, *y) = (length * d, g - old);
                [*s * *y]
            },
        );
        newest.inverse = 1.0 / bend;
        let scale = bend / at.metric.dual_norm(&newest.change).powi(2);
        if !(scale.is_normal() && scale > 0.0) {
            self.count = 0;
            at.metric.multiply(direction, -1.0, at.gradient);
            return false;
        }
        self.count = (self.count + 1).min(self.pairs.len());
        array::assign(direction, [at.gradient], |[g]| -g);
        for pair in &mut self.pairs[..self.count] {
            pair.coefficient = pair.inverse * array::dot(&pair.step, direction);
            array::add(direction, -pair.coefficient, &pair.change);
        }
        at.metric.update(direction, [at.gradient; 2], move |d, _, f| scale * f * d);
        for pair in self.pairs[..self.count].iter().rev() {
            let excess = pair.inverse * array::dot(&pair.change, direction);
            array::add(direction, pair.coefficient - excess, &pair.step);
        }
        true
    }
}
