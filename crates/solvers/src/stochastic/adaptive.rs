//! Steps that each entry finds from its own past gradients: AdaGrad (Duchi, Hazan and Singer, 2011),
//! Adam and AdaMax (Kingma and Ba, 2015).
//!
//! On sparse rows an entry's moments and its count of steps move only when a row touches it.

use fenchel_kernels::{array, vectorized};

use super::sheet::{Sheet, Window};
use crate::Method;

/// What is left of the first and of the second moment after a step.
const MEMORY: [f64; 2] = [0.9, 0.999];
/// Added to the size of the gradient, in units of its usual size.
const EPSILON: f64 = 1e-8;

pub struct Adaptive {
    method: Method,
    /// The two moments, the weight that each has gathered, the rate, and ε.
    sheet: Sheet,
    /// Entries, and what their steps must be in proportion to.
    tied: Vec<(usize, f64)>,
    /// The factor on the rates, and the step of SGD that it was one at.
    scale: f64,
    first_step: f64,
}

impl Adaptive {
    /// `rate(j)` is how far entry j moves in its first step, and its gradient's usual size.
    pub fn new(
        method: Method,
        mut sheet: Sheet,
        (tied, first_step): (Vec<(usize, f64)>, f64),
        rate: &dyn Fn(usize) -> [f64; 2],
    ) -> Self {
        sheet.edit_all(&mut |first, [.., rates, epsilons, _, _]| {
            for (j, (own, epsilon)) in (first..).zip(rates.iter_mut().zip(epsilons)) {
                let [rate, size] = rate(j);
                (*own, *epsilon) = (rate, EPSILON * size);
            }
        });
        Self { method, sheet, tied, scale: 1.0, first_step }
    }

    /// Has the rates shrink as the `step` of SGD on the first entry has.
    pub fn follow(&mut self, step: f64) {
        self.scale = step / self.first_step;
    }

    /// Takes in `gradient` at these places, or at all. It becomes the direction, to go with `steps`.
    pub fn adapt(&mut self, places: &[usize], gradient: &mut [f64], steps: &mut [f64]) {
        let (method, scale, sheet) = (self.method, self.scale, &mut self.sheet);
        vectorized!(_ => {
            if sheet.is_sparse() {
                sheet.gather(places);
            }
            let window = sheet.window(gradient.len());
            match method {
                Method::Adagrad => each(window, gradient, steps, scale, adagrad),
                Method::Adam => each(window, gradient, steps, scale, adam),
                _ => each(window, gradient, steps, scale, adamax),
            }
        });
        if sheet.is_sparse() {
            sheet.scatter::<4>(places);
        }
        let least = self.tied.iter().map(|&(j, tie)| steps[j] / tie).fold(f64::INFINITY, f64::min);
        self.tied.iter().for_each(|&(j, tie)| steps[j] = least * tie);
    }
}

/// Adam on its own, for a model that finds its gradients itself.
pub struct Adam {
    rule: Adaptive,
    steps: Vec<f64>,
}

impl Adam {
    /// For `length` entries, where `rate(j)` is the first move of entry j, and its gradient's usual size.
    pub fn new(length: usize, rate: &dyn Fn(usize) -> [f64; 2]) -> Self {
        let rule = Adaptive::new(Method::Adam, Sheet::new(length, false), (Vec::new(), 1.0), rate);
        Self { rule, steps: vec![0.0; length] }
    }

    /// Moves `x` at `scale` times the rates, and uses up the `gradient`.
    pub fn step(&mut self, x: &mut [f64], gradient: &mut [f64], scale: f64) {
        self.rule.follow(scale);
        self.rule.adapt(&[], gradient, &mut self.steps);
        array::update(x, [gradient, &self.steps], |x, [direction, step]| x - step * direction);
    }
}

/// Applies a `rule`, which updates the moments and returns the direction and its size.
#[inline(always)]
fn each(
    window: Window,
    gradient: &mut [f64],
    steps: &mut [f64],
    scale: f64,
    rule: impl Fn(f64, &mut [f64; 4]) -> [f64; 2],
) {
    let [first, second, first_weight, second_weight, rates, epsilons, ..] = window;
    let count = gradient.len();
    let (mut read, mut moments) =
        ([&*rates, epsilons], [first, second, first_weight, second_weight]);
    array::shorten(&mut read, &mut moments, count);
    let steps = &mut steps[..count];
    for k in 0..count {
        let mut own = [moments[0][k], moments[1][k], moments[2][k], moments[3][k]];
        let [direction, size] = rule(gradient[k], &mut own);
        (0..4).for_each(|m| moments[m][k] = own[m]);
        // An entry that has seen no gradient keeps its step, which only its penalty feels.
        let step = if size == 0.0 { steps[k] } else { scale * read[0][k] / (size + read[1][k]) };
        (gradient[k], steps[k]) = (direction, step);
    }
}

/// A moving average of `value`, without the bias of its start at zero.
#[inline(always)]
fn average(value: f64, memory: f64, sum: &mut f64, weight: &mut f64) -> f64 {
    *sum = memory * *sum + (1.0 - memory) * value;
    *weight = memory * *weight + (1.0 - memory);
    *sum / *weight
}

#[inline(always)]
fn adagrad(g: f64, [_, squares, ..]: &mut [f64; 4]) -> [f64; 2] {
    *squares += g * g;
    [g, squares.sqrt()]
}

#[inline(always)]
fn adam(g: f64, [m, v, m_weight, v_weight]: &mut [f64; 4]) -> [f64; 2] {
    [average(g, MEMORY[0], m, m_weight), average(g * g, MEMORY[1], v, v_weight).sqrt()]
}

#[inline(always)]
fn adamax(g: f64, [m, largest, m_weight, _]: &mut [f64; 4]) -> [f64; 2] {
    *largest = if g.abs() > MEMORY[1] * *largest { g.abs() } else { MEMORY[1] * *largest };
    [average(g, MEMORY[0], m, m_weight), *largest]
}
