use fenchel_core::{Progress, Status};

/// The end of a solve. Every figure is in the caller's units.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    /// The best point found. If the problem is unbounded, it is a feasible one.
    pub x: Vec<f64>,
    /// The multipliers y, with Px + q + Aᵀy = 0: positive on a row at its upper bound, and negative
    /// at its lower. If the problem is infeasible, they are the certificate.
    pub dual: Vec<f64>,
    /// ½xᵀPx + qᵀx + constant
    pub objective: f64,
    /// The difference between the objective and its dual, once the dual residual meets the
    /// tolerance. It bounds the objective's excess over the optimum, for a q that is moved by that
    /// residual.
    pub gap: Option<f64>,
    /// The larger of the dual residual and the gap, as they are compared with the tolerance.
    pub residual: f64,
    /// The largest violation of a bound, as it is compared with the tolerance.
    pub infeasibility: f64,
    /// Why the solve ended.
    pub status: Status,
    /// If the problem is infeasible, a y with Aᵀy = 0 and uᵀy₊ + lᵀy₋ < 0. If it is unbounded, a d
    /// with Pd = 0 and qᵀd < 0 along which x stays feasible. Its largest entry is ±1.
    pub certificate: Option<Vec<f64>>,
    /// The steps of all methods.
    pub iterations: usize,
    /// The method that found the point or the certificate.
    pub method: &'static str,
    /// Whether the tolerance is below the rounding error of the gap.
    pub is_beyond_precision: bool,
    /// The start and each iteration, if [`Control::trace`](fenchel_core::Control::trace) was set.
    pub trace: Vec<Progress>,
}

impl Solution {
    /// Whether both residuals and the gap meet the tolerance.
    pub fn success(&self) -> bool {
        self.status == Status::Converged
    }

    /// A sentence on how the solve ended.
    pub fn message(&self) -> String {
        let message = self.status.describe(self.objective, self.gap);
        match self.status == Status::Stalled && self.is_beyond_precision {
            true => message + "; the tolerance is below the rounding error of the objective",
            false => message,
        }
    }
}
