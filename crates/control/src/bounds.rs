//! The box on the signals, and the two ways in which its state bounds yield.

use fenchel_core::{Error, Result};

use crate::design::for_each;
use crate::model::Layout;
use crate::{Design, Signal};

pub struct Bounds {
    layout: Layout,
    /// The caller's bounds on each signal.
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// For each row, how far its bounds have been moved out, within the tolerance.
    pub widening: Vec<f64>,
    /// For each signal, the violation that a unit multiplier buys: zero while its bounds are hard.
    pub give: Vec<f64>,
    has_yielded: bool,
}

impl Bounds {
    pub fn new(design: &Design, layout: Layout) -> Result<Self> {
        let mut low = vec![f64::NEG_INFINITY; layout.width];
        let mut high = vec![f64::INFINITY; layout.width];
        for (name, signal, range) in [
            ("x_bounds", Signal::State, design.x_bounds),
            ("u_bounds", Signal::Input, design.u_bounds),
            ("du_bounds", Signal::Change, design.du_bounds),
        ] {
            let (Some((lows, highs)), place) = (range, layout.of(signal)) else { continue };
            low[place.clone()].copy_from_slice(&for_each(name, lows, place.len())?);
            high[place.clone()].copy_from_slice(&for_each(name, highs, place.len())?);
            for (i, (&low, &high)) in low[place.clone()].iter().zip(&high[place]).enumerate() {
                let fault = match low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY {
                    false => "hold no number",
                    true if signal == Signal::Change && (low > 0.0 || high < 0.0) => "must allow 0",
                    true => continue,
                };
                return Err(Error::invalid(name, format!("({low}, {high}) at entry {i} {fault}")));
            }
        }
        let (widening, give) = (vec![0.0; layout.rows()], vec![0.0; layout.width]);
        Ok(Self { layout, low, high, widening, give, has_yielded: false })
    }

    pub fn is_bounded(&self, signal: usize) -> bool {
        self.low[signal].is_finite() || self.high[signal].is_finite()
    }

    #[inline(always)]
    pub fn is_soft(&self) -> bool {
        self.give[0] > 0.0
    }

    pub fn has_state_bounds(&self) -> bool {
        (0..self.layout.states).any(|signal| self.is_bounded(signal))
    }

    /// The upper bound of a row of this `signal` if `side` is positive, and otherwise the lower.
    #[inline(always)]
    pub fn at(&self, row: usize, signal: usize, side: f64) -> f64 {
        match side > 0.0 {
            true => self.high[signal] + self.widening[row],
            false => self.low[signal] - self.widening[row],
        }
    }

    /// The values that input `j` can take after the value `previous`. It may be empty.
    #[inline(always)]
    pub fn reach(&self, j: usize, previous: f64) -> (f64, f64) {
        let input = self.layout.states + j;
        let (low, high, change) = (self.low[input], self.high[input], input + self.layout.inputs);
        match change < self.layout.signals {
            true => (low.max(previous + self.low[change]), high.min(previous + self.high[change])),
            false => (low, high),
        }
    }

    /// Makes every bound as the caller gave it.
    pub fn restore(&mut self) {
        if std::mem::take(&mut self.has_yielded) {
            self.widening.fill(0.0);
            self.give.fill(0.0);
        }
    }

    /// Moves out state bounds by each signal's `allowance`. At first a `ray` picks which, since a plan
    /// would use any room that it got. Returns whether any moved.
    pub fn widen(&mut self, ray: Option<&[f64]>, allowance: &[f64]) -> bool {
        let (ray, mut has_moved) = (ray.filter(|_| !self.has_yielded), false);
        for k in 0..self.layout.horizon {
            let rows = self.layout.stage(k).zip(&allowance[..self.layout.states]);
            for (row, &allowance) in rows.filter(|&(row, _)| ray.is_none_or(|ray| ray[row] != 0.0))
            {
                has_moved |= std::mem::replace(&mut self.widening[row], allowance) < allowance;
            }
        }
        self.has_yielded = true;
        has_moved
    }

    /// Replaces the state bounds by penalties with these `weights`.
    pub fn soften(&mut self, weights: &[f64]) {
        self.restore();
        self.give.iter_mut().zip(weights).for_each(|(give, weight)| *give = 1.0 / weight);
        self.has_yielded = true;
    }
}
