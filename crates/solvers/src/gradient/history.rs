//! The direction of L-BFGS, by the two-loop recursion (Liu, Nocedal 1989).

use fenchel_kernels::{Real, array, memory};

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

    /// Replaces the last `direction` by the next, and says whether any step has shaped it. `last` is
    /// the gradient before that step and its length. `ease` multiplies by a guess at the inverse Hessian.
    pub fn next(
        &mut self,
        (gradient, last): (&[T], Option<(&[T], f64)>),
        direction: &mut [T],
        ease: impl Fn(&mut [T]),
    ) -> bool {
        let scale = last.map(|(old, length)| {
            self.pairs.rotate_right(1);
            let newest = &mut self.pairs[0];
            let [bend] = array::sweep(
                [direction, gradient, old],
                [&mut newest.step, &mut newest.change],
                move |[d, g, old], [s, y]| {
                    (*s, *y) = (length * d, g - old);
                    [*s * *y]
                },
            );
            newest.inverse = 1.0 / bend;
            array::copy(direction, &newest.change);
            ease(direction);
            bend / array::dot(&newest.change, direction)
        });
        let scale = scale.filter(|scale| scale.is_normal() && *scale > 0.0);
        self.count = scale.map_or(0, |_| (self.count + 1).min(self.pairs.len()));

        array::assign(direction, [gradient], |[g]| -g);
        for pair in &mut self.pairs[..self.count] {
            pair.coefficient = pair.inverse * array::dot(&pair.step, direction);
            array::add(direction, -pair.coefficient, &pair.change);
        }
        ease(direction);
        array::scale(direction, scale.unwrap_or(1.0));
        for pair in self.pairs[..self.count].iter().rev() {
            let excess = pair.inverse * array::dot(&pair.change, direction);
            array::add(direction, pair.coefficient - excess, &pair.step);
        }
        scale.is_some()
    }
}
