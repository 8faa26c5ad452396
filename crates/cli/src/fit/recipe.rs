//! What each `--model` means: a loss, a penalty and the numbers that shape them.

use clap::ValueEnum;

use super::Args;
use crate::failure::{Failure, Result};
use crate::names::spelling;

const DELTA: f64 = 1.0;
const QUANTILE: f64 = 0.5;
const MCP_GAMMA: f64 = 3.0;
const SCAD_GAMMA: f64 = 3.7;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Model {
    /// Least squares with an l1 penalty, which selects features
    #[default]
    Lasso,
    /// Least squares with a mix of l1 and l2
    ElasticNet,
    /// Least squares with an l2 penalty
    Ridge,
    /// A classifier with probabilities, of two classes or more
    Logistic,
    /// A support vector classifier
    Svc,
    /// A lasso that selects whole --groups of features
    GroupLasso,
    /// A lasso that selects the same features for several targets
    MultiTaskLasso,
    /// Counts, with a log link
    Poisson,
    /// A --quantile of the target
    Quantile,
    /// A regression that resists outliers
    Huber,
    /// Like the lasso, but it spares large coefficients; not convex
    Mcp,
    /// Like mcp, with another curve
    Scad,
    /// SLOPE: the larger a coefficient's rank, the stronger its penalty
    SortedL1,
    /// Any --loss with any --penalty
    Glm,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LossKind {
    Squared,
    Logistic,
    Hinge,
    SquaredHinge,
    CrammerSinger,
    Poisson,
    Huber,
    Quantile,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PenaltyKind {
    L1,
    L2,
    ElasticNet,
    Group,
    MultiTask,
    Mcp,
    Scad,
    SortedL1,
}

impl LossKind {
    pub fn classifies(self) -> bool {
        self == Self::Logistic || self.is_margin()
    }

    pub fn is_margin(self) -> bool {
        matches!(self, Self::Hinge | Self::SquaredHinge | Self::CrammerSinger)
    }

    /// What cross-validation measures.
    pub fn error_name(self) -> &'static str {
        match self {
            Self::Squared => "mean squared error",
            Self::Logistic | Self::Poisson => "mean deviance",
            Self::Hinge | Self::SquaredHinge | Self::CrammerSinger => "share misclassified",
            Self::Huber | Self::Quantile => "twice the mean loss",
        }
    }
}

/// The model that the options ask for. A number that it has no use for is left at its default.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub model: Model,
    pub loss: LossKind,
    pub penalty: PenaltyKind,
    pub l1_ratio: f64,
    pub delta: f64,
    pub quantile: f64,
    pub gamma: f64,
}

impl Recipe {
    pub fn new(args: &Args) -> Result<Self> {
        let (loss, penalty, l1_ratio) = parts(args)?;
        let gamma = if penalty == PenaltyKind::Scad { SCAD_GAMMA } else { MCP_GAMMA };
        let recipe = Self {
            model: args.model,
            loss,
            penalty,
            l1_ratio: args.l1_ratio.unwrap_or(l1_ratio),
            delta: args.delta.unwrap_or(DELTA),
            quantile: args.quantile.unwrap_or(QUANTILE),
            gamma: args.gamma.unwrap_or(gamma),
        };
        recipe.check(args, l1_ratio)?;
        Ok(recipe)
    }

    /// Refuses an option that would have no effect.
    fn check(&self, args: &Args, default_l1_ratio: f64) -> Result<()> {
        let has = |name| self.parameters().iter().any(|&(known, _)| known == name);
        let is_fixed = matches!(self.penalty, PenaltyKind::L1 | PenaltyKind::L2);
        let is_grouped = self.penalty == PenaltyKind::Group;
        let misuses = [
            (args.penalty.is_some() && self.model != Model::Glm, "--penalty needs --model glm"),
            (
                args.loss.is_some() && !matches!(self.model, Model::Svc | Model::Glm),
                "--loss needs --model svc or --model glm",
            ),
            (
                self.model == Model::Svc && !self.loss.is_margin(),
                "the --loss of --model svc is hinge, squared-hinge or crammer-singer",
            ),
            (
                args.l1_ratio.is_some()
                    && (!has("l1_ratio") || (is_fixed && self.l1_ratio != default_l1_ratio)),
                "--l1-ratio needs a penalty of two parts, like that of --model elastic-net",
            ),
            (args.delta.is_some() && !has("delta"), "--delta needs --model huber or --loss huber"),
            (
                args.quantile.is_some() && !has("quantile"),
                "--quantile needs --model quantile or --loss quantile",
            ),
            (args.gamma.is_some() && !has("gamma"), "--gamma needs the mcp or the scad penalty"),
            (
                !args.groups.is_empty() && !is_grouped,
                "--groups needs --model group-lasso or --penalty group",
            ),
            (
                args.groups.is_empty() && is_grouped,
                "pass --groups with their size, or once for each group, as in --groups age,sex",
            ),
            (
                !args.rank_weights.is_empty() && self.penalty != PenaltyKind::SortedL1,
                "--rank-weights needs the sorted-l1 penalty",
            ),
            (!args.rank_weights.is_sorted_by(|a, b| a >= b), "--rank-weights must not increase"),
            (
                args.class_weight.is_some() && !self.loss.classifies(),
                "--class-weight needs a classifier, such as --model logistic or --model svc",
            ),
            (
                args.offset.is_some() && self.loss != LossKind::Poisson,
                "--offset needs --model poisson or --loss poisson",
            ),
            (
                matches!(self.loss, LossKind::Hinge | LossKind::SquaredHinge)
                    && self.penalty == PenaltyKind::MultiTask,
                "this loss fits each class apart; --penalty multi-task needs --loss crammer-singer",
            ),
        ];
        match misuses.into_iter().find(|&(applies, _)| applies) {
            Some((_, reason)) => Err(Failure::Usage(reason.into())),
            None => self.check_targets(args.target.len()),
        }
    }

    pub fn check_targets(&self, count: usize) -> Result<()> {
        if count > 1 && (self.loss, self.penalty) != (LossKind::Squared, PenaltyKind::MultiTask) {
            let reason = format!("{count} targets need --model multi-task-lasso");
            return Err(Failure::Usage(reason));
        }
        Ok(())
    }

    /// The numbers that shape this loss and this penalty.
    pub fn parameters(&self) -> Vec<(&'static str, f64)> {
        let of_loss = match self.loss {
            LossKind::Huber => Some(("delta", self.delta)),
            LossKind::Quantile => Some(("quantile", self.quantile)),
            _ => None,
        };
        let of_penalty = match self.penalty {
            PenaltyKind::Mcp | PenaltyKind::Scad => Some(("gamma", self.gamma)),
            PenaltyKind::SortedL1 => None,
            _ => Some(("l1_ratio", self.l1_ratio)),
        };
        of_loss.into_iter().chain(of_penalty).collect()
    }

    pub fn title(&self) -> String {
        let title = match self.model {
            Model::Lasso => "Lasso",
            Model::ElasticNet => "Elastic net",
            Model::Ridge => "Ridge regression",
            Model::Logistic => "Logistic regression",
            Model::Svc => "Support vector classifier",
            Model::GroupLasso => "Group lasso",
            Model::MultiTaskLasso => "Multi-task lasso",
            Model::Poisson => "Poisson regression",
            Model::Quantile => "Quantile regression",
            Model::Huber => "Huber regression",
            Model::Mcp => "MCP regression",
            Model::Scad => "SCAD regression",
            Model::SortedL1 => "Sorted-l1 regression",
            Model::Glm => {
                let (loss, penalty) = (spelling(&self.loss), spelling(&self.penalty));
                return format!("Linear model ({loss} loss, {penalty} penalty)");
            }
        };
        title.into()
    }
}

/// The model's loss, its penalty and the default share of l1 in that.
fn parts(args: &Args) -> Result<(LossKind, PenaltyKind, f64)> {
    use {LossKind as L, PenaltyKind as P};
    let alone = |loss, penalty| match penalty {
        P::L1 | P::MultiTask => (loss, penalty, 1.0),
        P::ElasticNet => (loss, penalty, 0.5),
        _ => (loss, penalty, 0.0),
    };
    Ok(match args.model {
        Model::Lasso => alone(L::Squared, P::L1),
        Model::ElasticNet => alone(L::Squared, P::ElasticNet),
        Model::Ridge => alone(L::Squared, P::L2),
        Model::GroupLasso => alone(L::Squared, P::Group),
        Model::MultiTaskLasso => alone(L::Squared, P::MultiTask),
        Model::Mcp => alone(L::Squared, P::Mcp),
        Model::Scad => alone(L::Squared, P::Scad),
        Model::SortedL1 => alone(L::Squared, P::SortedL1),
        Model::Logistic => (L::Logistic, P::ElasticNet, 1.0),
        Model::Poisson => (L::Poisson, P::ElasticNet, 1.0),
        Model::Quantile => (L::Quantile, P::ElasticNet, 1.0),
        Model::Huber => (L::Huber, P::ElasticNet, 1.0),
        Model::Svc => (args.loss.unwrap_or(L::SquaredHinge), P::ElasticNet, 0.0),
        Model::Glm => match (args.loss, args.penalty) {
            (Some(loss), Some(penalty)) => alone(loss, penalty),
            _ => return Err(Failure::Usage("--model glm needs --loss and --penalty".into())),
        },
    })
}
