//! The result of a step.

use fenchel_core::{Certificate, Status};

use crate::model::Layout;

/// What a plan holds for each stage k.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// xₖ₊₁
    State,
    /// uₖ
    Input,
    /// uₖ − uₖ₋₁. It has no entries unless it is bounded.
    Change,
}

/// The inputs and states over the horizon, and what is proven of them.
///
/// Whatever the status, the inputs are finite and meet their bounds and those on their changes.
#[derive(Clone, Debug)]
pub struct Plan {
    /// [`Status::Converged`] if the gap, the residual and the infeasibility meet the tolerance.
    /// [`Status::Infeasible`] if no plan meets the state bounds, and this one solves the softened
    /// problem to the tolerance.
    pub status: Status,
    /// Whether the state bounds were replaced by penalties. The objective, the gap and the residual
    /// are then those of the softened problem.
    pub softened: bool,
    /// The cost of the plan.
    pub objective: f64,
    /// A bound on the objective's excess over the optimum.
    pub gap: f64,
    /// The error in the optimality conditions, relative to the cost.
    pub residual: f64,
    /// The largest violation of a bound or of the model, relative to that signal's size.
    pub infeasibility: f64,
    /// The iterations that the step took.
    pub iterations: usize,
    /// The method that found the plan.
    pub method: &'static str,
    /// The certificate of the problem that was solved, in which softened bounds cannot be violated.
    pub(crate) certificate: Certificate,
    pub(crate) layout: Layout,
    pub(crate) y: Vec<f64>,
    pub(crate) multipliers: Vec<f64>,
}

/// The certificate of a point that has not been judged.
pub(crate) fn unproven() -> Certificate {
    let certificate = Certificate::from_gap(f64::NAN, f64::INFINITY, 0.0);
    Certificate { infeasibility: f64::INFINITY, ..certificate }
}

impl Plan {
    pub(crate) fn new(layout: Layout) -> Self {
        Self {
            status: Status::Stalled,
            softened: false,
            objective: f64::NAN,
            gap: f64::INFINITY,
            residual: f64::INFINITY,
            infeasibility: f64::INFINITY,
            iterations: 0,
            method: "",
            certificate: unproven(),
            layout,
            y: vec![0.0; layout.rows()],
            multipliers: vec![0.0; layout.rows()],
        }
    }

    /// The input to apply now.
    pub fn u(&self) -> &[f64] {
        &self.y[self.layout.of(Signal::Input)]
    }

    /// The planned values of a signal, stage by stage.
    pub fn path(&self, signal: Signal) -> impl ExactSizeIterator<Item = &[f64]> {
        self.y.chunks(self.layout.width).map(move |stage| &stage[self.layout.of(signal)])
    }

    /// The multipliers of its bounds: positive at an upper bound, and negative at a lower.
    pub fn dual(&self, signal: Signal) -> impl ExactSizeIterator<Item = &[f64]> {
        self.multipliers.chunks(self.layout.width).map(move |stage| &stage[self.layout.of(signal)])
    }

    /// Whether the plan is certified to the tolerance, within all its bounds.
    pub fn success(&self) -> bool {
        self.status == Status::Converged
    }

    /// A sentence on how the step ended.
    pub fn message(&self) -> String {
        let ending = self.status.describe(self.objective, Some(self.gap));
        match self.softened {
            true => format!("{ending}; the state bounds were softened"),
            false => ending,
        }
    }
}
