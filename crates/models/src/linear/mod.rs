//! Penalized linear models: one fit, a path of fits, or cross-validation.
//!
//! With weights s that sum to one and offsets o, every model minimizes
//!
//! Σᵢ sᵢ ℓ(xᵢᵀw + b + oᵢ, yᵢ) + α R(σ∘w)
//!
//! for a [`Loss`] ℓ and a [`Penalty`] R. σ holds the columns' standard deviations if `standardize`
//! is set, else ones. The intercept b is never penalized. With several outputs, w and b have a
//! column for each.

mod archive;
mod classes;
mod dataset;
mod estimator;
mod fit;
mod folds;
mod grid;
mod job;
mod line_up;
mod loss;
mod null;
mod objective;
mod options;
mod path;
mod penalty;
mod rounding;
mod saved;
mod scoring;
mod setting;
mod shard;
mod signature;
mod spread;
mod targets;
mod validation;

pub use dataset::Dataset;
pub use estimator::{
    ElasticNet, Estimator, GroupLasso, Lasso, LinearSvc, LogisticRegression, MultiTaskLasso,
    PoissonRegressor, QuantileRegressor, Ridge,
};
pub use fenchel_solvers::Method;
pub use fit::{Coefficients, Fit, predict};
pub use folds::Fold;
pub use grid::{alpha_grid, default_grid};
pub use loss::Loss;
pub use objective::{Catalogue, Objective, Strength};
pub use options::Options;
pub use path::path;
pub use penalty::Penalty;
pub use saved::{Particulars, SavedModel};
pub use scoring::Scoring;
pub use spread::deviations;
pub use targets::fit_each;
pub use validation::{CrossValidation, Rule, Validation, cross_validate};
