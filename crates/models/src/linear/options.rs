use std::path::Path;

use fenchel_core::{Communicator, Control};
use fenchel_solvers::Method;

use super::{Coefficients, Fit};

/// What the linear models share, besides their loss and penalty.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether there is an intercept. On by default.
    pub fit_intercept: bool,
    /// Penalize each coefficient as if its column had unit variance. Coefficients are still
    /// reported in the data's own units.
    pub standardize: bool,
    /// Allow no negative coefficient.
    pub positive: bool,
    /// A factor on each coefficient's penalty: 0 frees it, and infinity leaves its column out.
    /// Under a penalty that couples features it multiplies the coefficient, and under one on groups
    /// there may be one for each group instead.
    pub penalty_weights: Option<&'a [f64]>,
    /// A point to start from, for each output. It is ignored if it is worse than having no features.
    pub start: Option<&'a [Coefficients]>,
    /// The solver.
    pub method: Method,
    /// The tolerance, limits, threads and observers. The time limit covers a whole path or
    /// cross-validation.
    pub control: Control<'a>,
    /// Called after each fit of a path or a fold, from any thread.
    pub on_fit: Option<&'a (dyn Fn(&Fit) + Sync)>,
    /// The agents that hold the other rows. All make the same call, with the same columns, and get
    /// the fit of all rows together, or the same error. A [fold](super::Fold) names an agent's own rows.
    pub comm: Option<&'a dyn Communicator>,
    /// A file to save the progress in, and to continue from if it exists. Only rank 0 uses it.
    pub checkpoint: Option<&'a Path>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            fit_intercept: true,
            standardize: false,
            positive: false,
            penalty_weights: None,
            start: None,
            method: Method::Auto,
            control: Control::default(),
            on_fit: None,
            comm: None,
            checkpoint: None,
        }
    }
}
