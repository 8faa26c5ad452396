//! The weight of the last step in the next, and the rules that restart it: O'Donoghue and Candès
//! (2015); Alamo, Krupa and Limon (2019).

use std::f64::consts::E;

use crate::{MomentumRule, Restart};

/// How momentum grows.
#[derive(Clone, Copy, PartialEq)]
pub enum Growth {
    None,
    Sequence(MomentumRule),
    /// Constant, for this modulus of strong convexity.
    Constant(f64),
}

pub struct Momentum {
    growth: Growth,
    restart: Restart,
    t: f64,
    /// Steps since the last restart.
    count: usize,
    /// The objective at that restart and after each of those steps, as far as the rule needs it.
    values: Vec<f64>,
    /// For the guaranteed rule: the fewest steps before a restart, and what the last round gained.
    fewest: usize,
    last_gain: f64,
}

impl Momentum {
    pub fn new(growth: Growth, restart: Restart, objective: f64) -> Self {
        let mut values = Vec::with_capacity(if restart == Restart::Guaranteed { 4096 } else { 1 });
        values.push(objective);
        Self { growth, restart, t: 1.0, count: 0, values, fewest: 0, last_gain: f64::INFINITY }
    }

    pub fn is_absent(&self) -> bool {
        self.growth == Growth::None
    }

    pub fn needs_objective(&self) -> bool {
        matches!(self.restart, Restart::Function | Restart::Guaranteed)
    }

    /// β for the coming `step`, which is `ratio` times the last.
    pub fn weight(&mut self, step: f64, ratio: f64) -> f64 {
        let t = self.t;
        match self.growth {
            _ if self.count == 0 => return 0.0,
            Growth::None => return 0.0,
            Growth::Constant(modulus) => {
                let root = (modulus * step).sqrt().min(1.0);
                return (1.0 - root) / (1.0 + root);
            }
            // A longer step earns less momentum (Scheinberg, Goldfarb and Bai, 2014).
            Growth::Sequence(MomentumRule::Nesterov) => {
                self.t = 0.5 * (1.0 + (1.0 + 4.0 * t * t / ratio.max(1.0)).sqrt());
            }
            Growth::Sequence(MomentumRule::ChambolleDossal) => self.t = t + 1.0 / 3.0,
        }
        (t - 1.0) / self.t
    }

    pub fn reset(&mut self) {
        (self.t, self.count) = (1.0, 0);
        self.values.drain(..self.values.len() - 1);
    }

    /// Takes in a step: the objective after it if that is needed, and whether it went `uphill`.
    pub fn observe(&mut self, objective: f64, uphill: bool) {
        self.count += 1;
        let is_due = match self.restart {
            Restart::None => false,
            Restart::Gradient | Restart::Adaptive => uphill,
            Restart::Period(period) => self.count >= period,
            Restart::Function => objective > std::mem::replace(&mut self.values[0], objective),
            Restart::Guaranteed => self.round_is_over(objective),
        };
        if is_due {
            self.reset();
        }
    }

    /// A round ends once its second half gains under 1/e of what its first did. One that gains over
    /// 1/e of the round before was too short, and the next is twice as long.
    fn round_is_over(&mut self, objective: f64) -> bool {
        self.values.push(objective);
        let (first, middle) = (self.values[0], self.values[self.count / 2 + 1]);
        let has_slowed = middle - objective <= (first - middle) / E && objective <= first;
        if self.count < self.fewest.max(3) || !has_slowed {
            return false;
        }
        let gain = first - objective;
        self.fewest = if gain > self.last_gain / E { 2 * self.fewest } else { self.count };
        self.last_gain = gain;
        true
    }
}
