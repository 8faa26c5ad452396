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

/// Which rows of W a prox must take together.
#[derive(PartialEq)]
pub enum Coupling {
    None,
    /// Those with the same label. Rows beyond the labels stand alone.
    Groups(Vec<usize>),
    All,
}

/// `prox(W, steps, rows)`, with a step for each entry. If `rows` are given, they are whole groups,
/// and no others count.
pub type AnyProx<'a> = Box<dyn FnMut(&mut [f64], &[f64], Option<&[usize]>) -> Result<()> + 'a>;

/// An elastic net, whose prox can be taken entry by entry and late, or else any prox.
pub struct Penalty<'a> {
    pub net: Net,
    pub other: Option<AnyProx<'a>>,
    pub coupling: Coupling,
    /// The steps on the rows that one call of the prox takes must be in proportion to these. A row
    /// with zero, or with none, is free.
    pub ties: Vec<f64>,
    pub is_convex: bool,
}

impl Penalty<'_> {
    pub fn net(net: Net) -> Self {
        Self { net, other: None, coupling: Coupling::None, ties: Vec::new(), is_convex: true }
    }

    /// Takes the prox of a penalty that is no net.
    pub fn prox_other(&mut self, v: &mut [f64], steps: &[f64]) -> Result<()> {
        self.other.as_mut().map_or(Ok(()), |prox| prox(v, steps, None))
    }

    /// Each row that is tied, with its tie.
    pub fn tied(&self) -> impl Iterator<Item = (usize, f64)> {
        self.ties.iter().copied().enumerate().filter(|&(_, tie)| tie > 0.0)
    }
}
