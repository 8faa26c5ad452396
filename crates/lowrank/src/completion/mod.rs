//! Matrix completion.

mod als;
mod biases;
mod choice;
mod dual;
mod entries;
mod factors;
mod gauge;
mod holdout;
mod labels;
mod model;
mod nuclear;
mod observed;
mod packed;
mod pass;
mod recommend;
mod relaxation;
mod ridge;
mod sample;
mod selection;
mod spectral_norm;
mod trial;
mod weight;

use std::str::FromStr;

use fenchel_core::{Control, Error, Progress, Result, Solution, Status};
use fenchel_kernels::threads;
use serde::{Deserialize, Serialize};

use choice::Choice;
pub use labels::Labels;
pub use model::{HeldOut, Model, Summary};
pub use observed::Observed;
pub use recommend::Recommendations;
use sample::Sample;

/// The most numbers in the factors: 16 GiB.
const MOST_NUMBERS: usize = 1 << 31;
const MOST_RANK: usize = 1000;

/// How a matrix is completed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Alternating least squares on ½Σ errors² + ½α(‖U‖² + ‖V‖²). It finds a stationary point.
    #[default]
    Als,
    /// ½Σ errors² + α‖X‖∗ with a duality gap, or, where α = 0, the least ‖X‖∗ with no errors.
    Nuclear,
}

impl Method {
    /// The names that [`str::parse`] takes.
    pub const NAMES: &[&str] = &["als", "nuclear"];

    /// The default tolerance: of the gap where there is one, and else of the gradient, whose square
    /// is what the objective can still gain nearby.
    pub fn default_tol(self) -> f64 {
        match self {
            Self::Als => 1e-3,
            Self::Nuclear => 1e-6,
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into())
            .map_err(|error| Error::invalid("method", error.to_string()))
    }
}

/// The model to fit. A rank or a weight that is left out is chosen on held-out entries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The method.
    pub method: Method,
    /// The number of components. [`Method::Nuclear`] finds its own, up to this.
    pub rank: Option<usize>,
    /// The weight of the penalty, in the units of the entries.
    pub alpha: Option<f64>,
    /// Whether there are a mean and a bias for each row and column. By default only
    /// [`Method::Als`] has them.
    pub biases: Option<bool>,
}

/// A fitted model, and the history of its last solve.
#[derive(Clone, Debug)]
pub struct Completion {
    /// The model, with a summary of the fit.
    pub model: Model,
    /// The starting point and each iteration, if [`Control::trace`] was set.
    pub trace: Vec<Progress>,
}

/// Completes a matrix, with the method's default tolerance.
pub fn complete(observed: &Observed, options: &Options) -> Result<Model> {
    let control = Control { tol: options.method.default_tol(), ..Control::default() };
    Ok(complete_with(observed, options, control)?.model)
}

/// The same, with given limits. `max_iter`, the callback and the trace are for the last solve.
pub fn complete_with(
    observed: &Observed,
    options: &Options,
    control: Control,
) -> Result<Completion> {
    let watch = control.start()?;
    let most_rank = options.check(observed)?;
    threads::install(control.threads, 256 * observed.count(), || {
        let unit = observed.unit;
        let sample = Sample::new(&observed.entries, options.method, options.has_biases());
        let Choice { setting, start, bounds, held_out, is_cut_short } =
            Choice::make(observed, options, &sample, most_rank, &watch)?;

        // The objective is a square of the entries, or with equations their nuclear norm.
        let is_norm = options.method == Method::Nuclear && setting.alpha == 0.0;
        let scale = if is_norm { unit } else { unit * unit };
        let in_units = |progress: &Progress| Progress {
            objective: scale * progress.objective,
            gap: progress.gap.map(|gap| scale * gap),
            ..*progress
        };
        let relay = control
            .callback
            .map(|callback| move |progress: &Progress| callback(&in_units(progress)));
        let mut last = watch;
        last.control.callback = relay.as_ref().map(|relay| relay as _);
        let (factors, solution) = sample.fit(setting, &start, true, &last)?;
        let Solution { objective, gap, residual, infeasibility, status, iterations, .. } = solution;
        let summary = Summary {
            method: options.method,
            alpha: unit * setting.alpha,
            count_power: setting.power,
            bias_weights: sample.bias_weights(setting.alpha, setting.noise),
            held_out,
            repeats: observed.repeats,
            objective: scale * objective,
            gap: gap.map(|gap| scale * gap),
            residual,
            infeasibility,
            status: if is_cut_short { Status::TimeLimit } else { status },
            iterations,
        };
        let width = options
            .rank
            .filter(|_| options.method == Method::Als)
            .map_or(0, |rank| rank.min(most_rank));
        let model = Model::new(observed, &factors, width.max(factors.rank()), bounds, summary);
        Ok(Completion { model, trace: solution.trace.iter().map(in_units).collect() })
    })
}

impl Options {
    fn has_biases(&self) -> bool {
        self.biases.unwrap_or(self.method == Method::Als)
    }

    /// Returns the highest rank that the entries and the limits allow.
    fn check(&self, observed: &Observed) -> Result<usize> {
        if let Some(alpha) =
            self.alpha.filter(|alpha| !(*alpha >= 0.0 && (alpha / observed.unit) < 1e30))
        {
            return Err(Error::invalid(
                "alpha",
                format!("must be from 0 to 1e30 times the entries, not {alpha}"),
            ));
        }
        if self.method == Method::Nuclear && self.alpha == Some(0.0) && self.has_biases() {
            return Err(Error::invalid("biases", "the nuclear method with alpha = 0 has none"));
        }
        let [rows, columns] = observed.shape;
        let limit = MOST_RANK.min((MOST_NUMBERS / (rows + columns)).saturating_sub(1));
        let smaller_side = observed.occupied[0].len().min(observed.occupied[1].len());
        match self.rank {
            Some(rank) if rank > rows.min(columns) => Err(Error::invalid(
                "rank",
                format!("a {rows}×{columns} matrix cannot have rank {rank}"),
            )),
            Some(rank) if rank > limit => Err(Error::invalid(
                "rank",
                format!("{rank} is past the limit of {limit} for a {rows}×{columns} matrix"),
            )),
            _ => Ok(limit.min(smaller_side)),
        }
    }
}
