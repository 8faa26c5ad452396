/// What a solver can prove about its current point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    /// The objective, without the constraints' indicators.
    pub objective: f64,
    /// An upper bound on the objective's excess over the optimum; infinite if there is none.
    pub gap: f64,
    /// A gap that cannot be told from zero at the problem's own scale.
    pub floor: f64,
    /// The error in the optimality conditions, relative to the size of their terms.
    pub residual: f64,
    /// The largest violation of a constraint, relative to the data.
    pub infeasibility: f64,
    /// What decides whether the point is good enough.
    pub proof: Proof,
}

/// The measure that must meet the tolerance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// The duality gap.
    Gap,
    /// The residual, since there is no gap.
    Residual,
}

impl Certificate {
    /// For a feasible point whose gap says it all.
    pub fn from_gap(objective: f64, gap: f64, floor: f64) -> Self {
        let residual = if gap > floor { (gap / objective.abs()).min(1.0) } else { 0.0 };
        Self { objective, gap, floor, residual, infeasibility: 0.0, proof: Proof::Gap }
    }

    /// For a point that only a residual speaks for.
    pub fn from_residual(objective: f64, residual: f64) -> Self {
        let (gap, proof) = (f64::INFINITY, Proof::Residual);
        Self { objective, gap, floor: 0.0, residual, infeasibility: 0.0, proof }
    }

    /// The largest gap that meets the relative tolerance `tol`.
    pub fn target(&self, tol: f64) -> f64 {
        (tol * self.objective.abs()).max(self.floor)
    }

    /// Whether it meets the relative tolerance `tol`.
    pub fn meets(&self, tol: f64) -> bool {
        self.infeasibility <= tol
            && match self.proof {
                Proof::Gap => self.objective.is_finite() && self.gap <= self.target(tol),
                Proof::Residual => !self.objective.is_infinite() && self.residual <= tol,
            }
    }

    /// The gap, if there is one to report.
    pub fn proven_gap(&self) -> Option<f64> {
        (self.proof == Proof::Gap).then_some(self.gap)
    }
}
