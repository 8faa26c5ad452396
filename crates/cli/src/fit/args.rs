//! The options of `fenchel fit`.

use std::path::PathBuf;
use std::time::Duration;

use fenchel::Control;
use fenchel::linear::{Method, Options};

use super::recipe::{LossKind, Model, PenaltyKind};
use crate::input::Input;
use crate::names::one_of;
use crate::numbers::{Parsed, non_negative, positive, seconds};

/// Each fold keeps its own list of all the rows.
const MOST_FOLDS: i64 = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// The column to predict, by name or position, or a .npy file; multi-task-lasso takes several
    #[arg(long, value_name = "COLUMN", help_heading = "Model")]
    pub target: Vec<String>,
    /// The loss and the penalty
    #[arg(long, value_enum, default_value_t, help_heading = "Model")]
    pub model: Model,
    /// The penalty's strength beside the mean loss [default: chosen by cross-validation]
    #[arg(long, value_parser = non_negative, help_heading = "Model")]
    pub alpha: Option<f64>,
    /// Penalize coefficients in the data's own units, not as if each feature had unit variance
    #[arg(long, help_heading = "Model")]
    pub no_standardize: bool,
    /// Fit no intercept
    #[arg(long, help_heading = "Model")]
    no_intercept: bool,
    /// Allow no negative coefficient
    #[arg(long, help_heading = "Model")]
    positive: bool,
    /// The column or .npy file that says how many times each row counts
    #[arg(long, value_name = "COLUMN", help_heading = "Model")]
    pub weights: Option<String>,

    /// The loss of glm; for svc, one of the hinges or crammer-singer [default for svc: squared-hinge]
    #[arg(long, value_enum, help_heading = "Some models")]
    pub loss: Option<LossKind>,
    /// The penalty of glm
    #[arg(long, value_enum, help_heading = "Some models")]
    pub penalty: Option<PenaltyKind>,
    /// The l1 share of the penalty [default: 0.5 for elastic-net; 0 for svc and group-lasso;
    /// else 1]
    #[arg(long, value_name = "RATIO", value_parser = share, help_heading = "Some models")]
    pub l1_ratio: Option<f64>,
    /// The size of each group; or, repeated, the features of one group, as in age,sex or s1:s6
    #[arg(long, value_name = "SIZE|LIST", help_heading = "Some models")]
    pub groups: Vec<String>,
    /// Weigh a classifier's rows so that every class counts equally
    #[arg(long, value_name = "RULE", value_parser = ["balanced"], help_heading = "Some models")]
    pub class_weight: Option<String>,
    /// For poisson: the column or .npy file with the logarithm of each row's exposure
    #[arg(long, value_name = "COLUMN", help_heading = "Some models")]
    pub offset: Option<String>,
    /// The quantile to predict [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = proper_share, help_heading = "Some models")]
    pub quantile: Option<f64>,
    /// The residual at which huber turns linear, in the target's units [default: 1]
    #[arg(long, value_parser = positive, help_heading = "Some models")]
    pub delta: Option<f64>,
    /// The multiple of alpha at which mcp and scad level off [default: 3 and 3.7]
    #[arg(long, value_parser = positive, help_heading = "Some models")]
    pub gamma: Option<f64>,
    /// For sorted-l1: the weights, from the largest coefficient's down; the last repeats
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Some models")]
    #[arg(value_parser = non_negative)]
    pub rank_weights: Vec<f64>,

    /// The number of folds [default: 5]
    #[arg(long, value_name = "K", help_heading = "Cross-validation")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=MOST_FOLDS))]
    pub folds: Option<u16>,
    /// Choose the strongest penalty within one standard error of the best
    #[arg(long, conflicts_with = "alpha", help_heading = "Cross-validation")]
    pub one_se: bool,
    /// Seeds the folds and every other random choice
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Cross-validation")]
    pub seed: u64,

    /// Save the model, for `fenchel predict`
    #[arg(short, long, value_name = "FILE.json", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Draw the coefficients' path and the cross-validation curve
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path, help_heading = "Output")]
    pub plot: Option<PathBuf>,
    /// Save each row's prediction from the fold that held it out
    #[arg(long, value_name = "FILE.csv", help_heading = "Output")]
    pub predictions: Option<PathBuf>,

    /// The algorithm
    #[arg(long, default_value = "auto", help_heading = "Solver")]
    #[arg(value_parser = one_of::<Method>(Method::LINEAR_NAMES))]
    method: Method,
    /// The duality gap to reach, relative to the objective; for mcp and scad, the residual [default: 1e-6]
    #[arg(long, value_parser = non_negative, help_heading = "Solver")]
    tol: Option<f64>,
    /// The most iterations of any one fit
    #[arg(long, value_name = "N", help_heading = "Solver")]
    max_iter: Option<usize>,
    /// The most time for all the fits together
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Solver")]
    pub time_limit: Option<Duration>,
    /// Save the progress here as the fit goes, and continue from there if the file exists
    #[arg(long, value_name = "FILE", help_heading = "Solver")]
    pub checkpoint: Option<PathBuf>,

    /// Give each value of a column a feature of its own, as for text; may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    pub category: Vec<String>,
    /// Hold a column to numbers, though it looks like text, an identifier or a date; may be repeated
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    pub numeric: Vec<String>,
    /// Take a text such as NA for a level or a class, and not for a missing value; may be repeated
    #[arg(long, value_name = "TEXT", help_heading = "Reading")]
    pub not_missing: Vec<String>,
    #[command(flatten)]
    pub input: Input,
}

impl Args {
    pub fn cross_validates(&self) -> bool {
        self.alpha.is_none() || self.folds.is_some() || self.predictions.is_some()
    }

    pub fn options(&self) -> Options<'_> {
        let defaults = Control::default();
        Options {
            fit_intercept: !self.no_intercept,
            standardize: !self.no_standardize,
            positive: self.positive,
            method: self.method,
            checkpoint: self.checkpoint.as_deref(),
            control: Control {
                tol: self.tol.unwrap_or(defaults.tol),
                max_iter: self.max_iter,
                threads: self.input.threads(),
                seed: self.seed,
                ..defaults
            },
            ..Options::default()
        }
    }
}

fn share(text: &str) -> Parsed<f64> {
    non_negative(text).ok().filter(|&share| share <= 1.0).ok_or("expected a number from 0 to 1")
}

fn proper_share(text: &str) -> Parsed<f64> {
    positive(text).ok().filter(|&share| share < 1.0).ok_or("expected a number above 0 and below 1")
}

fn svg_path(text: &str) -> Parsed<PathBuf> {
    let path = PathBuf::from(text);
    match path.extension() {
        Some(extension) if !extension.eq_ignore_ascii_case("svg") => {
            Err("the plot is an SVG file, so its name must end in .svg")
        }
        _ => Ok(path),
    }
}
