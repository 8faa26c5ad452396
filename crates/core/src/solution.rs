use serde::{Deserialize, Serialize};

use crate::Progress;

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The certificate meets the tolerance.
    Converged,
    /// The iteration limit was reached.
    MaxIter,
    /// The time limit was reached.
    TimeLimit,
    /// The callback asked to stop.
    Stopped,
    /// The method makes no more progress, mostly because of rounding.
    Stalled,
    /// The objective stopped being finite.
    Diverged,
    /// No point meets the constraints.
    Infeasible,
    /// The objective keeps falling as the point runs off to infinity.
    Unbounded,
}

impl Status {
    /// The name that Python and the command line show.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::MaxIter => "max_iter",
            Self::TimeLimit => "time_limit",
            Self::Stopped => "stopped",
            Self::Stalled => "stalled",
            Self::Diverged => "diverged",
            Self::Infeasible => "infeasible",
            Self::Unbounded => "unbounded",
        }
    }

    /// A sentence on a run that ended this way.
    pub fn describe(self, objective: f64, gap: Option<f64>) -> String {
        let reason = match self {
            Self::Converged => "converged",
            Self::MaxIter => "reached the iteration limit",
            Self::TimeLimit => "reached the time limit",
            Self::Stopped => "stopped by the callback",
            Self::Stalled => "stalled: the method makes no more progress",
            Self::Diverged => return "diverged: the objective is no longer finite".into(),
            Self::Infeasible => return "infeasible: no point meets the constraints".into(),
            Self::Unbounded => {
                return "no minimizer exists: the objective keeps falling as the point grows"
                    .into();
            }
        };
        match gap {
            Some(gap) => format!(
                "{reason}; the objective {objective:.6e} is within {gap:.1e} of the optimum"
            ),
            None => reason.into(),
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// The end of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution<T> {
    /// The best point found.
    pub x: Vec<T>,
    /// The objective at `x`, without the constraints' indicators.
    pub objective: f64,
    /// A proven bound on the objective's excess over the optimum, if there is one.
    pub gap: Option<f64>,
    /// The scale-free error in the optimality conditions.
    pub residual: f64,
    /// The largest violation of a constraint, relative to the data.
    pub infeasibility: f64,
    /// For each term fⱼ(Lⱼx), its dual variable uⱼ. At the optimum uⱼ ∈ ∂fⱼ(Lⱼx) and ΣLⱼᵀuⱼ = 0.
    pub dual: Vec<Vec<T>>,
    /// Why the run ended.
    pub status: Status,
    /// The iterations it took.
    pub iterations: usize,
    /// The method that ran.
    pub method: &'static str,
    /// Why that method ran.
    pub reason: String,
    /// The starting point and each iteration, if [`Control::trace`](crate::Control::trace) was set.
    pub trace: Vec<Progress>,
}

impl<T> Solution<T> {
    /// Whether the certificate meets the tolerance.
    pub fn success(&self) -> bool {
        self.status == Status::Converged
    }

    /// The same, with `map` of x and of each dual variable.
    pub fn map_points<U>(self, map: impl Fn(Vec<T>) -> Vec<U>) -> Solution<U> {
        Solution {
            x: map(self.x),
            dual: self.dual.into_iter().map(map).collect(),
            objective: self.objective,
            gap: self.gap,
            residual: self.residual,
            infeasibility: self.infeasibility,
            status: self.status,
            iterations: self.iterations,
            method: self.method,
            reason: self.reason,
            trace: self.trace,
        }
    }

    /// A sentence on how the run ended.
    pub fn message(&self) -> String {
        self.status.describe(self.objective, self.gap)
    }
}
