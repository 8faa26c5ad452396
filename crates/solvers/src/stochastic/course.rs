//! How the step shrinks over a run, and the average of the points on the way.

use fenchel_kernels::array;

use crate::passes::Setup;
use crate::{Method, Schedule};

/// A self-tuned average weighs the point of step t by t to this power (Shamir and Zhang, 2013).
const RECENCY: f64 = 3.0;

pub struct Course {
    schedule: Schedule,
    /// The share of its first value that the step's inverse grows by in a step.
    rate: f64,
    /// The steps so far.
    pub time: usize,
    /// The average, the steps that it covers, and the power of their weights.
    average: Option<(Vec<f64>, usize, f64)>,
}

impl Course {
    /// For passes of so many steps, the first of which are `steps` on each row of W.
    pub fn new(setup: &Setup, steps: &[f64], steps_per_pass: usize) -> Self {
        let (options, method) = (setup.options, setup.method);
        let is_tuned = options.step.is_none();
        let fades = is_tuned && (method.is_noisy() || options.noise.is_some());
        let own = if fades && method != Method::Adagrad {
            Schedule::InverseSqrt
        } else {
            Schedule::Constant
        };
        let schedule = options.schedule.unwrap_or(own);
        let modulus =
            |j| options.strong_convexity.unwrap_or(setup.penalty.net.l2.at(j * setup.sum.outputs));
        let contraction =
            steps.iter().enumerate().map(|(j, step)| step * modulus(j)).reduce(f64::min);
        let rate = match contraction {
            Some(rate) if schedule == Schedule::Inverse && rate > 0.0 => rate,
            _ => 1.0 / steps_per_pass as f64,
        };
        let power = if is_tuned { RECENCY } else { 0.0 };
        let average = options.average.unwrap_or(fades).then(|| (setup.start.to_vec(), 0, power));
        Self { schedule, rate, time: setup.passes * steps_per_pass, average }
    }

    /// Whether one step is like the next, and only the last point counts.
    pub fn is_steady(&self) -> bool {
        self.schedule == Schedule::Constant && self.average.is_none()
    }

    /// The present step over the first.
    pub fn scale(&self) -> f64 {
        let growth = 1.0 + self.rate * self.time as f64;
        match self.schedule {
            Schedule::Constant => 1.0,
            Schedule::Inverse => 1.0 / growth,
            Schedule::InverseSqrt => 1.0 / growth.sqrt(),
        }
    }

    /// Takes in the point `x` that so many more `steps` have led to.
    pub fn note(&mut self, x: &[f64], steps: usize) {
        self.time += steps;
        if let Some((average, covered, power)) = &mut self.average {
            let before = std::mem::replace(covered, *covered + steps);
            let share = 1.0 - (before as f64 / *covered as f64).powf(*power + 1.0);
            array::update(average, [x], move |average, [x]| average + share * (x - average));
        }
    }

    /// The answer, if `x` is the last point.
    pub fn answer<'a>(&'a self, x: &'a [f64]) -> &'a [f64] {
        self.average.as_ref().map_or(x, |(average, ..)| average)
    }
}
