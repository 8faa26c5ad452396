//! The recipe's loss and penalty, laid over the columns of the data.

use fenchel::linear::{Loss, Penalty};

use super::recipe::{LossKind, PenaltyKind, Recipe};
use super::training::Training;
use super::{Args, groups};
use crate::failure::Result;

pub struct Terms {
    pub recipe: Recipe,
    classes: usize,
    groups: Vec<Option<usize>>,
    rank_weights: Vec<f64>,
    pub penalty_weights: Option<Vec<f64>>,
}

impl Terms {
    pub fn new(args: &Args, recipe: Recipe, training: &Training) -> Result<Self> {
        let (mut groups, mut rank_weights) = (Vec::new(), Vec::new());
        match recipe.penalty {
            PenaltyKind::Group => groups = groups::by_column(&args.groups, training)?,
            PenaltyKind::SortedL1 => {
                let each = if training.has_class_numbers() { training.classes.len() } else { 1 };
                let all = training.schema.count() * each;
                let weight = |rank| rank_weight(&args.rank_weights, rank, all);
                rank_weights = (0..training.columns() * each).map(weight).collect();
            }
            _ => {}
        }
        let (classes, penalty_weights) = (training.classes.len(), training.penalty_weights());
        Ok(Self { recipe, classes, groups, rank_weights, penalty_weights })
    }

    pub fn loss(&self) -> Loss<'static> {
        let Recipe { delta, quantile, .. } = self.recipe;
        match self.recipe.loss {
            LossKind::Squared => Loss::Squared,
            LossKind::Logistic if self.classes > 2 => Loss::Multinomial { classes: self.classes },
            LossKind::Logistic => Loss::Logistic,
            LossKind::Hinge => Loss::Hinge,
            LossKind::SquaredHinge => Loss::SquaredHinge,
            LossKind::CrammerSinger => Loss::CrammerSinger { classes: self.classes },
            LossKind::Poisson => Loss::Poisson,
            LossKind::Huber => Loss::Huber { delta },
            LossKind::Quantile => Loss::Quantile { quantile },
        }
    }

    pub fn penalty(&self) -> Penalty<'_> {
        let Recipe { l1_ratio, gamma, .. } = self.recipe;
        match self.recipe.penalty {
            PenaltyKind::L1 | PenaltyKind::L2 | PenaltyKind::ElasticNet => {
                Penalty::ElasticNet { l1_ratio }
            }
            PenaltyKind::Group => Penalty::Groups { groups: &self.groups, l1_ratio },
            PenaltyKind::MultiTask => Penalty::MultiTask { l1_ratio },
            PenaltyKind::Mcp => Penalty::Mcp { gamma },
            PenaltyKind::Scad => Penalty::Scad { gamma },
            PenaltyKind::SortedL1 => Penalty::SortedL1 { weights: &self.rank_weights },
        }
    }
}

/// The weight of a rank, from 0: the last that was `given` repeats. By default it is that of
/// Bellec, Lecué and Tsybakov (2018), scaled to start at 1.
fn rank_weight(given: &[f64], rank: usize, count: usize) -> f64 {
    let weight = |rank: usize| (2.0 * count as f64 / (rank + 1).min(count) as f64).ln().sqrt();
    given.get(rank).or(given.last()).copied().unwrap_or_else(|| weight(rank) / weight(0))
}
