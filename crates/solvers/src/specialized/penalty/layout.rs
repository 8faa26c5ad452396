//! Which coefficients a penalty takes together, and in what units.

use std::ops::Range;

use fenchel_core::{Error, Result};
use fenchel_functions::{ElasticNetPenalty, SumOfPenalties};

/// How a penalty couples the features.
#[derive(Clone, Copy, Debug)]
pub enum Arrangement<'g> {
    /// Not at all. A feature's weight multiplies its penalty.
    Apart,
    /// Within each feature's group, if it has one; any other feature is free. Weights, one for
    /// each feature or each group, multiply the coefficients.
    Groups(&'g [Option<usize>]),
    /// All with all. Weights multiply the coefficients.
    Whole,
}

/// The features, in an order of *positions* in which each *block* is consecutive.
///
/// A penalty's argument has a row for each position: the feature's coefficients times its unit.
#[derive(Clone, Debug)]
pub struct Layout {
    features: Vec<usize>,
    starts: Vec<usize>,
    /// By feature: 0 frees it, and infinity leaves it out.
    weights: Option<Vec<f64>>,
    units: Option<Vec<f64>>,
}

impl Layout {
    /// For `count` features. The default of each of the `weights` and `units` is one.
    pub fn new(
        count: usize,
        arrangement: Arrangement,
        weights: Option<&[f64]>,
        units: Option<&[f64]>,
    ) -> Result<Self> {
        let groups = match arrangement {
            Arrangement::Groups(groups) if groups.len() != count => {
                return Err(Error::invalid(
                    "groups",
                    format!("describes {} features, but X has {count}", groups.len()),
                ));
            }
            Arrangement::Groups(groups) => Some(groups),
            _ => None,
        };
        let group_count =
            groups.and_then(|groups| groups.iter().flatten().max()).map(|last| last + 1);
        let weights = match (weights, groups) {
            (Some(weights), Some(groups)) if Some(weights.len()) == group_count => {
                Some(groups.iter().map(|group| group.map_or(0.0, |group| weights[group])).collect())
            }
            _ => weights.map(<[f64]>::to_vec),
        };
        SumOfPenalties::new(ElasticNetPenalty::default(), count, weights.as_deref(), units)?;
        let (features, starts) = ((0..count).collect(), (0..=count).collect());
        let mut layout = Self { features, starts, weights, units: units.map(<[f64]>::to_vec) };
        if !matches!(arrangement, Arrangement::Apart) {
            layout.couple(groups);
        }
        Ok(layout)
    }

    /// Moves the weights into the units, and the penalized features to the front, by their groups.
    fn couple(&mut self, groups: Option<&[Option<usize>]>) {
        let count = self.features.len();
        let (weights, units) = (
            self.weights.get_or_insert_with(|| vec![1.0; count]),
            self.units.get_or_insert_with(|| vec![1.0; count]),
        );
        let group = |j: usize| groups.map_or(Some(j), |groups| groups[j]);
        for (j, (weight, unit)) in
            weights.iter_mut().zip(units).enumerate().filter(|(_, (weight, _))| weight.is_finite())
        {
            (*weight, *unit) = if *weight > 0.0 && group(j).is_some() {
                (1.0, *unit * *weight)
            } else {
                (0.0, *unit)
            };
        }
        let key = |j: usize| if weights[j] == 1.0 { (false, group(j)) } else { (true, Some(j)) };
        self.features.sort_by_key(|&j| key(j));
        self.starts.retain(|&at| {
            at == 0 || at == count || key(self.features[at - 1]) != key(self.features[at])
        });
    }

    /// The same layout, with another `weight` for each feature.
    pub(crate) fn with_weights(&self, weight: impl Fn(usize) -> f64) -> Self {
        Self { weights: Some((0..self.features.len()).map(weight).collect()), ..self.clone() }
    }

    /// The feature at each position.
    pub fn features(&self) -> &[usize] {
        &self.features
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.starts.len() - 1
    }

    /// The positions of a block.
    #[inline]
    pub fn positions(&self, block: usize) -> Range<usize> {
        self.starts[block]..self.starts[block + 1]
    }

    /// The factor on a block's penalty.
    #[inline]
    pub fn weight(&self, block: usize) -> f64 {
        self.weight_of(self.features[self.starts[block]])
    }

    /// The factor on the penalty of feature `j`.
    #[inline]
    pub fn weight_of(&self, j: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[j])
    }

    /// The unit of feature `j`.
    #[inline]
    pub fn unit_of(&self, j: usize) -> f64 {
        self.units.as_ref().map_or(1.0, |units| units[j])
    }

    /// The number of features that are neither free nor left out.
    pub fn penalized(&self) -> usize {
        let is_penalized = |weight: &&f64| **weight > 0.0 && weight.is_finite();
        self.weights
            .as_ref()
            .map_or(self.features.len(), |weights| weights.iter().filter(is_penalized).count())
    }

    /// `penalty` on each feature, with its weight and unit.
    pub(super) fn sum_of(
        &self,
        penalty: ElasticNetPenalty,
    ) -> Option<SumOfPenalties<'_, ElasticNetPenalty>> {
        SumOfPenalties::new(
            penalty,
            self.features.len(),
            self.weights.as_deref(),
            self.units.as_deref(),
        )
        .ok()
    }
}
