//! The term whose prox follows each step.

use fenchel_core::{Interval, Ramp, Result};
use fenchel_kernels::{Real, Values};

/// How far `v` lies beyond the interval from `low` to `high`. It keeps NaN.
#[inline(always)]
pub fn threshold(v: f64, low: f64, high: f64) -> f64 {
    v - v.within(low, high)
}

/// argminₜ max(low·t, high·t) + l2·t²/2 + (t − v)²/(2·step)
#[inline(always)]
pub fn shrink(v: f64, step: f64, [low, high, l2]: [f64; 3]) -> f64 {
    threshold(v, step * low, step * high) / (1.0 + step * l2)
}

/// Σⱼ max(lowⱼ·xⱼ, highⱼ·xⱼ) + l2ⱼ·xⱼ²/2 within bounds: an elastic net with any weights. An infinite
/// slope forbids a sign.
#[derive(Clone)]
pub struct Net {
    pub low: Values<'static>,
    pub high: Values<'static>,
    pub l2: Values<'static>,
    /// The least and the greatest xⱼ.
    pub bounds: Option<[Values<'static>; 2]>,
}

impl Net {
    pub const ZERO: Self = Self {
        low: Values::Uniform(0.0),
        high: Values::Uniform(0.0),
        l2: Values::Uniform(0.0),
        bounds: None,
    };

    /// The sum of `ramps`, if each is a kink at zero, a parabola or a wall.
    pub fn of_ramps(ramps: &[Ramp], length: usize) -> Option<Self> {
        let open = [0.0, 0.0, 0.0, f64::NEG_INFINITY, f64::INFINITY];
        let mut entries = vec![open; length];
        for ramp in ramps {
            for (j, [low, high, l2, floor, ceiling]) in entries.iter_mut().enumerate() {
                let fields = [&ramp.low, &ramp.high, &ramp.centre, &ramp.compliance];
                match fields.map(|field| field.at(j)) {
                    [least, most, ..] if least == most => {
                        (*low, *high) = (*low + least, *high + most)
                    }
                    [least, most, 0.0, 0.0] => (*low, *high) = (*low + least, *high + most),
                    [f64::NEG_INFINITY, 0.0, wall, 0.0] => *floor = floor.max(wall),
                    [0.0, f64::INFINITY, wall, 0.0] => *ceiling = ceiling.min(wall),
                    [f64::NEG_INFINITY, f64::INFINITY, centre, compliance] if compliance > 0.0 => {
                        let pull = centre / compliance;
                        (*low, *high, *l2) = (*low - pull, *high - pull, *l2 + 1.0 / compliance);
                    }
                    _ => return None,
                }
            }
        }
        let [low, high, l2, floor, ceiling] = std::array::from_fn(|k| {
            let values = Values::from(entries.iter().map(|entry| entry[k]).collect::<Vec<_>>());
            values.common().map_or(values, Values::Uniform)
        });
        let is_bounded = entries.iter().any(|entry| entry[3..] != open[3..]);
        Some(Self { low, high, l2, bounds: is_bounded.then_some([floor, ceiling]) })
    }

    /// What [`shrink`] takes for entry j.
    #[inline(always)]
    pub fn at(&self, j: usize) -> [f64; 3] {
        [self.low.at(j), self.high.at(j), self.l2.at(j)]
    }

    /// The nearest value to `x` within the bounds of entry j.
    #[inline(always)]
    pub fn confine(&self, j: usize, x: f64) -> f64 {
        let Some([floor, ceiling]) = &self.bounds else {
            return x;
        };
        Interval { low: floor.at(j), high: ceiling.at(j) }.clamp(x)
    }

    #[inline(always)]
    pub fn prox_at(&self, j: usize, v: f64, step: f64) -> f64 {
        self.confine(j, shrink(v, step, self.at(j)))
    }
}

/// Which entries a prox ties together, so that they must share a step.
#[derive(Clone, PartialEq)]
pub enum Coupling {
    None,
    /// The rows of W with the same label, of as many rows as there are labels.
    Groups(Vec<usize>),
    /// This many leading rows of W.
    Rows(usize),
}

/// `prox(W, step, factors)`, with a factor on the step for each entry if none are coupled.
pub type AnyProx<'a> = Box<dyn FnMut(&mut [f64], f64, Option<&[f64]>) -> Result<()> + 'a>;

/// An elastic net, whose prox can be taken entry by entry and late, or else any prox.
pub struct Penalty<'a> {
    pub net: Net,
    pub other: Option<AnyProx<'a>>,
    pub coupling: Coupling,
    pub is_convex: bool,
}

impl<'a> Penalty<'a> {
    pub fn net(net: Net) -> Self {
        Self { net, other: None, coupling: Coupling::None, is_convex: true }
    }

    pub fn other(prox: AnyProx<'a>, coupling: Coupling, is_convex: bool) -> Self {
        Self { net: Net::ZERO, other: Some(prox), coupling, is_convex }
    }

    /// The leading rows of W that must share a step if the prox of all is taken at once.
    pub fn coupled_rows(&self) -> usize {
        match &self.coupling {
            Coupling::None => 0,
            Coupling::Groups(labels) => labels.len(),
            Coupling::Rows(count) => *count,
        }
    }

    /// Takes the prox of a penalty that is no net. Coupled entries have the first of the `steps`.
    pub fn prox_other(&mut self, v: &mut [f64], steps: &[f64]) -> Result<()> {
        match &mut self.other {
            None => Ok(()),
            Some(prox) if self.coupling == Coupling::None => prox(v, 1.0, Some(steps)),
            Some(prox) => prox(v, steps[0], None),
        }
    }
}
