//! The options of `fenchel fit`.

use std::path::PathBuf;
use std::time::Duration;

use fenchel::Control;
use fenchel::linear::{Loss, Method, Options};

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::names::one_of;
use crate::numbers::{Parsed, non_negative, seconds};

/// Each fold keeps its own list of all the rows.
const MOST_FOLDS: i64 = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// The table's column to predict, by name or position
    #[arg(long, value_name = "COLUMN", help_heading = "Model")]
    pub target: Option<String>,
    /// The loss and the penalty
    #[arg(long, value_enum, default_value_t, help_heading = "Model")]
    pub model: Model,
    /// The penalty's strength beside the mean loss [default: chosen by cross-validation]
    #[arg(long, value_parser = non_negative, help_heading = "Model")]
    pub alpha: Option<f64>,
    /// The l1 share of the penalty [default: 0.5 for elastic-net, 1 for logistic]
    #[arg(long, value_name = "RATIO", value_parser = share, help_heading = "Model")]
    l1_ratio: Option<f64>,
    /// Penalize coefficients in the data's own units, not as if each feature had unit variance
    #[arg(long, help_heading = "Model")]
    pub no_standardize: bool,
    /// Fit no intercept
    #[arg(long, help_heading = "Model")]
    no_intercept: bool,
    /// Allow no negative coefficient
    #[arg(long, help_heading = "Model")]
    positive: bool,
    /// The table's column that says how many times each row counts
    #[arg(long, value_name = "COLUMN", help_heading = "Model")]
    pub weights: Option<String>,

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
    /// The duality gap to reach, relative to the objective [default: 1e-6]
    #[arg(long, value_parser = non_negative, help_heading = "Solver")]
    tol: Option<f64>,
    /// The most iterations of any one fit
    #[arg(long, value_name = "N", help_heading = "Solver")]
    max_iter: Option<usize>,
    /// The most time for all the fits together
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Solver")]
    pub time_limit: Option<Duration>,

    #[command(flatten)]
    pub input: Input,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Model {
    #[default]
    Lasso,
    ElasticNet,
    Ridge,
    Logistic,
}

impl Model {
    pub fn loss(self) -> Loss<'static> {
        if self == Self::Logistic { Loss::Logistic } else { Loss::Squared }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Lasso => "Lasso",
            Self::ElasticNet => "Elastic net",
            Self::Ridge => "Ridge regression",
            Self::Logistic => "Logistic regression",
        }
    }

    /// What cross-validation measures.
    pub fn error_name(self) -> &'static str {
        if self == Self::Logistic { "mean deviance" } else { "mean squared error" }
    }
}

impl Args {
    pub fn l1_ratio(&self) -> Result<f64> {
        match (self.model, self.l1_ratio) {
            (Model::ElasticNet | Model::Logistic, Some(ratio)) => Ok(ratio),
            (Model::Lasso | Model::Logistic, None | Some(1.0)) => Ok(1.0),
            (Model::ElasticNet, None) => Ok(0.5),
            (Model::Ridge, None | Some(0.0)) => Ok(0.0),
            _ => Err(Failure::Usage(
                "--l1-ratio needs --model elastic-net or --model logistic".into(),
            )),
        }
    }

    pub fn options(&self) -> Options<'static> {
        let defaults = Control::default();
        Options {
            fit_intercept: !self.no_intercept,
            standardize: !self.no_standardize,
            positive: self.positive,
            method: self.method,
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

fn svg_path(text: &str) -> Parsed<PathBuf> {
    let path = PathBuf::from(text);
    match path.extension() {
        Some(extension) if !extension.eq_ignore_ascii_case("svg") => {
            Err("the plot is an SVG file, so its name must end in .svg")
        }
        _ => Ok(path),
    }
}
