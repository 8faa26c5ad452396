use fenchel_core::{Error, Function, Result};

use super::{Dataset, Loss, Penalty};

/// The strength of the penalty, in one of the conventions that models use. S is the total weight
/// of the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    /// α, beside the mean loss.
    PerSample(f64),
    /// Sα, as in [`Ridge`](super::Ridge). The objective and gap are then reported times 2S.
    Summed(f64),
    /// C = 1/(Sα), as in [`LogisticRegression`](super::LogisticRegression). Infinity is no penalty.
    Inverse(f64),
    /// The same, as in [`LinearSvc`](super::LinearSvc). The objective and gap are reported times CS.
    InverseSummed(f64),
}

/// Any loss with any penalty: a generalized linear model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Objective<'a> {
    /// The loss.
    pub loss: Loss<'a>,
    /// The penalty.
    pub penalty: Penalty<'a>,
    /// The strength of the penalty.
    pub strength: Strength,
}

/// A function of the [catalogue](fenchel_functions), as a loss or a penalty. It equals only itself.
#[derive(Clone, Copy)]
pub struct Catalogue<'a>(pub &'a dyn Function<f64>);

impl PartialEq for Catalogue<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.0, other.0)
    }
}

impl std::fmt::Debug for Catalogue<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(&self.0.name())
    }
}

impl Objective<'_> {
    /// A measure of one pass over `data`, in matrix entries.
    pub fn work(&self, data: &Dataset) -> usize {
        data.x
            .stored()
            .saturating_mul(self.loss.classes().unwrap_or(data.y.len() / data.x.rows().max(1)))
    }

    /// α, for samples of this total weight.
    pub(super) fn alpha(&self, total_weight: f64) -> Result<f64> {
        self.penalty.check()?;
        let (name, given, alpha, rule) = match self.strength {
            Strength::PerSample(alpha) => ("alpha", alpha, alpha, "finite and at least 0"),
            Strength::Summed(alpha) => {
                ("alpha", alpha, alpha / total_weight, "finite and at least 0")
            }
            Strength::Inverse(c) => ("C", c, (c * total_weight).recip(), "greater than 0"),
            Strength::InverseSummed(c) => {
                ("C", c, (c * total_weight).recip(), "finite and greater than 0")
            }
        };
        if given >= 0.0 && alpha.is_finite() && self.report_factor(total_weight).is_finite() {
            Ok(alpha)
        } else {
            Err(Error::invalid(name, format!("must be {rule}, not {given}")))
        }
    }

    /// The factor from the per-sample objective to the reported one.
    pub(super) fn report_factor(&self, total_weight: f64) -> f64 {
        match self.strength {
            Strength::Summed(_) => 2.0 * total_weight,
            Strength::InverseSummed(c) => c * total_weight,
            _ => 1.0,
        }
    }

    /// Whether y may have several columns, each of which is fitted by itself: one class against the rest.
    pub(super) fn splits_targets(&self) -> bool {
        matches!(self.loss, Loss::Hinge | Loss::SquaredHinge)
    }

    /// Whether y may have several columns, which share their features.
    pub(super) fn joins_targets(&self) -> bool {
        self.loss == Loss::Squared && matches!(self.penalty, Penalty::MultiTask { .. })
    }
}
