//! The named models, each a loss and a way to state the penalty.

use fenchel_core::{Error, Result};

use super::{Dataset, Fit, Loss, Options, path};

/// The strength of the penalty, in one of the conventions that models use. S is the total weight
/// of the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    /// α, beside the mean loss.
    PerSample(f64),
    /// Sα, as in [`Ridge`]. The objective and gap are then reported times 2S.
    Summed(f64),
    /// C = 1/(Sα), as in [`LogisticRegression`]. Infinity is no penalty.
    Inverse(f64),
}

/// A loss and an elastic-net penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Objective {
    /// The loss.
    pub loss: Loss,
    /// The strength of the penalty.
    pub strength: Strength,
    /// The share of the l1 norm in the penalty, from 0 to 1.
    pub l1_ratio: f64,
}

impl Objective {
    /// α, for samples of this total weight.
    pub(super) fn alpha(&self, total_weight: f64) -> Result<f64> {
        check_l1_ratio(self.l1_ratio)?;
        let (name, given, alpha, rule) = match self.strength {
            Strength::PerSample(alpha) => ("alpha", alpha, alpha, "finite and at least 0"),
            Strength::Summed(alpha) => {
                ("alpha", alpha, alpha / total_weight, "finite and at least 0")
            }
            Strength::Inverse(c) => ("C", c, (c * total_weight).recip(), "greater than 0"),
        };
        if given >= 0.0 && alpha.is_finite() {
            Ok(alpha)
        } else {
            Err(Error::invalid(name, format!("must be {rule}, not {given}")))
        }
    }

    /// The factor from the per-sample objective to the reported one.
    pub(super) fn report_factor(&self, total_weight: f64) -> f64 {
        if matches!(self.strength, Strength::Summed(_)) { 2.0 * total_weight } else { 1.0 }
    }
}

pub(super) fn check_l1_ratio(l1_ratio: f64) -> Result<()> {
    match l1_ratio {
        0.0..=1.0 => Ok(()),
        _ => Err(Error::invalid("l1_ratio", format!("must be from 0 to 1, not {l1_ratio}"))),
    }
}

/// A linear model that can be fitted.
pub trait Estimator {
    /// What it minimizes.
    fn objective(&self) -> Objective;

    /// Fits with an intercept, on all cores, to a relative gap of 10⁻⁶.
    fn fit(&self, data: &Dataset) -> Result<Fit> {
        self.fit_with(data, &Options::default())
    }

    /// Fits with these options.
    fn fit_with(&self, data: &Dataset, options: &Options) -> Result<Fit> {
        Ok(path(&[self.objective()], data, options)?.remove(0))
    }
}

impl Estimator for Objective {
    fn objective(&self) -> Objective {
        *self
    }
}

/// ‖y − Xw − b‖²/2n + α‖w‖₁
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lasso {
    /// α
    pub alpha: f64,
}

impl Estimator for Lasso {
    fn objective(&self) -> Objective {
        ElasticNet { alpha: self.alpha, l1_ratio: 1.0 }.objective()
    }
}

/// ‖y − Xw − b‖²/2n + α(ρ‖w‖₁ + (1 − ρ)‖w‖²/2)
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ElasticNet {
    /// α
    pub alpha: f64,
    /// ρ
    pub l1_ratio: f64,
}

impl Estimator for ElasticNet {
    fn objective(&self) -> Objective {
        Objective {
            loss: Loss::Squared,
            strength: Strength::PerSample(self.alpha),
            l1_ratio: self.l1_ratio,
        }
    }
}

/// ‖y − Xw − b‖² + α‖w‖²
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ridge {
    /// α
    pub alpha: f64,
}

impl Estimator for Ridge {
    fn objective(&self) -> Objective {
        Objective { loss: Loss::Squared, strength: Strength::Summed(self.alpha), l1_ratio: 0.0 }
    }
}

/// The mean logistic loss + (ρ‖w‖₁ + (1 − ρ)‖w‖²/2)/(nC), for labels ±1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogisticRegression {
    /// C
    pub c: f64,
    /// ρ
    pub l1_ratio: f64,
}

impl Estimator for LogisticRegression {
    fn objective(&self) -> Objective {
        Objective {
            loss: Loss::Logistic,
            strength: Strength::Inverse(self.c),
            l1_ratio: self.l1_ratio,
        }
    }
}
