//! The penalty of a linear model: a [`Shape`] on each block of a [`Layout`].
//!
//! Its argument v has a row for each position and a column for each output, and so has a
//! gradient g, which is by v.

mod layout;
mod norms;
mod proof;

use std::ops::Range;

use fenchel_core::{CoordinatePenalty, Error, Function, Result, SeparableProx};
use fenchel_functions::{ConcavePenalty, ElasticNetPenalty, SumOfPenalties};
pub use layout::{Arrangement, Layout};
pub use norms::Norms;

/// The formula of a penalty.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    /// These norms of each block.
    Norms(Norms),
    /// This on each entry, which may have to be positive.
    Concave(ConcavePenalty, bool),
    /// A function with a prox, of all penalized entries together.
    Whole {
        /// The function.
        function: &'a dyn Function<f64>,
        /// A positive factor on it.
        factor: f64,
        /// Whether it grows with the size of each entry, whatever the sign.
        is_absolute: bool,
        /// Whether negative entries are forbidden, which only an absolute one can add.
        positive: bool,
    },
}

/// A penalty on the coefficients of some number of outputs.
pub struct Regularizer<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) shape: Shape<'a>,
    pub(crate) outputs: usize,
    /// The entries that a [whole](Shape::Whole) function takes.
    coupled: usize,
    entrywise: Option<SumOfPenalties<'a, ElasticNetPenalty>>,
}

impl<'a> Regularizer<'a> {
    /// `shape` on `layout`, which must be [arranged](Arrangement::Whole) for a whole one.
    pub fn new(layout: &'a Layout, shape: Shape<'a>, outputs: usize) -> Result<Self> {
        let (mut coupled, mut entrywise) = (0, None);
        match shape {
            Shape::Whole { function, .. } => {
                coupled = outputs * layout.penalized();
                let refuse =
                    |why: String| Error::invalid("penalty", format!("{} {why}", function.name()));
                if let Some(length) = function.dimension().filter(|&length| length != coupled) {
                    return Err(refuse(format!(
                        "takes {length} entries, but {coupled} are penalized"
                    )));
                }
                function
                    .check_length(coupled)
                    .map_err(|error| refuse(format!("cannot take {coupled} entries: {error}")))?;
                function.as_prox().ok_or_else(|| refuse("has no prox".into()))?;
            }
            Shape::Norms(norms) if norms.group == 0.0 => {
                entrywise = layout.sum_of(norms.entrywise())
            }
            _ => {}
        }
        Ok(Self { layout, shape, outputs, coupled, entrywise })
    }

    /// Its terms by feature, in the coefficients' own units, if it is an elastic net.
    pub(crate) fn entrywise(&self) -> Option<&dyn CoordinatePenalty> {
        self.entrywise.as_ref().map(|sum| sum as &dyn CoordinatePenalty)
    }

    /// Whether it is convex.
    pub fn is_convex(&self) -> bool {
        match self.shape {
            Shape::Norms(_) => true,
            Shape::Concave(..) => false,
            Shape::Whole { function, .. } => function.properties().convex,
        }
    }

    pub(crate) fn is_positive(&self) -> bool {
        match self.shape {
            Shape::Norms(Norms { positive, .. })
            | Shape::Concave(_, positive)
            | Shape::Whole { positive, .. } => positive,
        }
    }

    /// Whether it has the same kinds of terms as `other`.
    pub(crate) fn is_alike(&self, other: &Self) -> bool {
        match (self.shape, other.shape) {
            (Shape::Norms(own), Shape::Norms(other)) => {
                (own.l1 > 0.0, own.group > 0.0) == (other.l1 > 0.0, other.group > 0.0)
            }
            (own, other) => std::mem::discriminant(&own) == std::mem::discriminant(&other),
        }
    }

    /// The weight of ‖v‖²/2, if that is all there is.
    pub(crate) fn ridge(&self) -> Option<f64> {
        match self.shape {
            Shape::Norms(Norms { l1: 0.0, group: 0.0, l2, positive: false }) => Some(l2),
            _ => None,
        }
    }

    /// The entries of a block.
    #[inline]
    pub(crate) fn entries(&self, block: usize) -> Range<usize> {
        let positions = self.layout.positions(block);
        positions.start * self.outputs..positions.end * self.outputs
    }

    /// The blocks that are not left out.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = usize> {
        (0..self.layout.blocks()).filter(|&block| self.layout.weight(block).is_finite())
    }

    /// The leading entries that a whole function takes; none for the other shapes.
    pub(crate) fn coupled(&self) -> usize {
        self.coupled
    }

    /// The penalty of a block, unless it is concave or part of a whole.
    #[inline]
    pub(crate) fn norms(&self, block: usize) -> Option<Norms> {
        match (self.shape, self.layout.weight(block)) {
            (Shape::Norms(norms), weight) => Some(norms.times(weight)),
            (_, 0.0) => Some(Norms { positive: self.is_positive(), ..Norms::default() }),
            _ => None,
        }
    }

    /// The penalty of a block that is not part of a whole, and zero for one that is.
    #[inline]
    pub(crate) fn block_value(&self, block: usize, v: &[f64]) -> f64 {
        match (self.norms(block), self.shape) {
            (Some(norms), _) => norms.value(v),
            (_, Shape::Concave(concave, _)) => {
                self.layout.weight(block) * v.iter().map(|&t| concave.value(t)).sum::<f64>()
            }
            _ => 0.0,
        }
    }

    /// The whole function at its [entries](Self::coupled) `v`, which lie in its domain.
    pub(crate) fn whole_value(&self, v: &[f64]) -> Result<f64> {
        match self.shape {
            Shape::Whole { function, factor, .. } if !function.properties().indicator => {
                Ok(factor * function.value(v)?)
            }
            _ => Ok(0.0),
        }
    }

    pub(crate) fn value(&self, v: &[f64]) -> Result<f64> {
        let apart = self
            .blocks()
            .map(|block| (block, &v[self.entries(block)]))
            .filter(|(_, v)| v.iter().any(|&t| t != 0.0));
        Ok(apart.map(|(block, v)| self.block_value(block, v)).sum::<f64>()
            + self.whole_value(&v[..self.coupled])?)
    }

    /// c ← argminᵥ ½Σ Lₖvₖ² − cᵀv + g(v), for the `curvatures` L, on a block that is not part of a
    /// whole. Where g is a sum over the entries, they may be any of the block's.
    #[inline]
    pub(crate) fn minimize(&self, block: usize, curvatures: &[f64], c: &mut [f64]) {
        match (self.norms(block), self.shape) {
            (Some(norms), _) => norms.minimize(curvatures, c),
            (_, Shape::Concave(concave, positive)) => {
                for (c, &curvature) in c.iter_mut().zip(curvatures) {
                    let is_held = curvature <= 0.0 || (positive && *c < 0.0);
                    *c = if is_held {
                        0.0
                    } else {
                        concave.prox(*c / curvature, self.layout.weight(block) / curvature)
                    };
                }
            }
            _ => unreachable!("a whole function has a prox of its own"),
        }
    }

    /// The prox of the whole function, on its [entries](Self::coupled).
    pub(crate) fn whole_prox(&self, v: &mut [f64], step: f64) -> Result<()> {
        let Shape::Whole { function, factor, positive, .. } = self.shape else {
            return Ok(());
        };
        if positive {
            v.iter_mut().for_each(|t| *t = t.max(0.0));
        }
        function.as_prox().map_or(Ok(()), |prox| prox.prox(v, factor * step))
    }

    /// That function's prox and factor, if it is a sum over the entries.
    pub(crate) fn separable_prox(&self) -> Option<(&dyn SeparableProx<f64>, f64)> {
        let Shape::Whole { function, factor, positive: false, .. } = self.shape else {
            return None;
        };
        Some((function.as_prox()?.as_separable()?, factor))
    }

    /// A number that it never falls below, or minus infinity.
    pub(crate) fn least(&self) -> f64 {
        match self.shape {
            Shape::Whole { function, factor, .. } => {
                let at_zero = function
                    .as_conjugate()
                    .and_then(|dual| dual.conjugate(&vec![0.0; self.coupled]).ok());
                at_zero.map_or(f64::NEG_INFINITY, |conjugate| -factor * conjugate)
            }
            _ => 0.0,
        }
    }

    /// Moves v into the domain.
    pub(crate) fn project(&self, v: &mut [f64]) -> Result<()> {
        for block in
            (0..self.layout.blocks()).filter(|&block| self.layout.weight(block).is_infinite())
        {
            v[self.entries(block)].fill(0.0);
        }
        if self.is_positive() {
            v.iter_mut().for_each(|t| *t = t.max(0.0));
        }
        match self.shape {
            Shape::Whole { function, .. } => {
                function.as_domain().map_or(Ok(()), |domain| domain.project(&mut v[..self.coupled]))
            }
            _ => Ok(()),
        }
    }

    /// What holds a block at zero, unless it is part of a whole.
    #[inline]
    fn kink(&self, block: usize) -> Option<Norms> {
        self.norms(block).or(match self.shape {
            Shape::Concave(concave, positive) => Some(
                Norms { l1: concave.alpha, positive, ..Norms::default() }
                    .times(self.layout.weight(block)),
            ),
            _ => None,
        })
    }

    /// For each entry of a block at `v`, norms that lie above the penalty and have its slope there. No
    /// block stands for the intercepts.
    pub(crate) fn tangent(&self, block: Option<usize>, v: &[f64]) -> impl Fn(usize) -> Norms {
        let (kink, weight) =
            block.map_or((None, 0.0), |block| (self.kink(block), self.layout.weight(block)));
        move |k| match self.shape {
            Shape::Concave(concave, _) if weight > 0.0 => {
                Norms { l1: weight * concave.slope(v[k].abs()), ..kink.unwrap_or_default() }
            }
            _ => kink.unwrap_or_default(),
        }
    }

    /// Under a concave penalty of one output, the layout and the shape of the weighted l1 norm that is
    /// [tangent](Self::tangent) to it at `v`.
    pub(crate) fn linearized(&self, v: &[f64]) -> Option<(Layout, Shape<'static>)> {
        let (Shape::Concave(_, positive), 1) = (self.shape, self.outputs) else {
            return None;
        };
        let weight = |j: usize| {
            Some(self.layout.weight(j))
                .filter(|weight| weight.is_infinite())
                .unwrap_or_else(|| self.tangent(Some(j), &v[j..])(0).l1)
        };
        Some((
            self.layout.with_weights(weight),
            Shape::Norms(Norms { l1: 1.0, positive, ..Norms::default() }),
        ))
    }

    /// How far the pull `u` = −g is beyond what holds a block at zero; negative if it is held.
    #[inline]
    pub(crate) fn excess(&self, block: usize, u: &[f64]) -> f64 {
        self.kink(block).map_or(f64::INFINITY, |kink| kink.excess(u))
    }

    /// Whether `reach` times the pull `u` would move a block from zero.
    #[inline]
    pub(crate) fn is_beyond(&self, block: usize, u: &[f64], reach: f64) -> bool {
        self.kink(block).is_some_and(|kink| kink.times(reach.recip()).excess(u) > 0.0)
    }

    /// The least factor on the penalty that holds all penalized entries at zero against the pull
    /// `u`; infinite if none does.
    pub(crate) fn threshold(&self, u: &[f64]) -> Result<f64> {
        if let Shape::Whole { .. } = self.shape {
            return self.whole_gauge(&u[..self.coupled]);
        }
        let penalized = self.blocks().filter(|&block| self.layout.weight(block) > 0.0);
        Ok(penalized
            .filter_map(|block| Some(self.kink(block)?.gauge(&u[self.entries(block)])))
            .fold(0.0, f64::max))
    }
}
