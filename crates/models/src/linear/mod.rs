//! Penalized linear models: one fit, a path of fits, or cross-validation.
//!
//! With weights s that sum to one, every model minimizes
//!
//! Σᵢ sᵢ ℓ(xᵢᵀw + b, yᵢ) + α Σⱼ ωⱼ (ρ|σⱼwⱼ| + (1 − ρ)(σⱼwⱼ)²/2),
//!
//! where ρ is `l1_ratio`, ω the penalty weights, and σ the columns' standard deviations if
//! `standardize` is set, else one. The intercept b is never penalized.

mod dataset;
mod estimator;
mod fit;
mod folds;
mod grid;
mod loss;
mod options;
mod path;
mod rounding;
mod setting;
mod validation;

pub use dataset::Dataset;
pub use estimator::{ElasticNet, Estimator, Lasso, LogisticRegression, Objective, Ridge, Strength};
pub use fenchel_solvers::Method;
pub use fit::{Coefficients, Fit};
pub use folds::Fold;
pub use grid::{alpha_grid, default_grid};
pub use loss::Loss;
pub use options::Options;
pub use path::path;
pub use validation::{CrossValidation, Rule, Scoring, Validation, cross_validate};
