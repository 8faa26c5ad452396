//! The named models, each a loss and a way to state the penalty.

use fenchel_core::Result;

use super::{Dataset, Fit, Loss, Objective, Options, Penalty, Strength, path};

/// A linear model that can be fitted.
pub trait Estimator {
    /// What it minimizes.
    fn objective(&self) -> Objective<'_>;

    /// Fits with an intercept, on all cores, to a relative gap of 10⁻⁶.
    fn fit(&self, data: &Dataset) -> Result<Fit> {
        self.fit_with(data, &Options::default())
    }

    /// Fits with these options.
    fn fit_with(&self, data: &Dataset, options: &Options) -> Result<Fit> {
        Ok(path(&[self.objective()], data, options)?.remove(0))
    }
}

impl Estimator for Objective<'_> {
    fn objective(&self) -> Objective<'_> {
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
    fn objective(&self) -> Objective<'_> {
        Objective {
            loss: Loss::Squared,
            penalty: 1.0.into(),
            strength: Strength::PerSample(self.alpha),
        }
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
    fn objective(&self) -> Objective<'_> {
        Objective {
            loss: Loss::Squared,
            strength: Strength::PerSample(self.alpha),
            penalty: self.l1_ratio.into(),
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
    fn objective(&self) -> Objective<'_> {
        Objective {
            loss: Loss::Squared,
            strength: Strength::Summed(self.alpha),
            penalty: 0.0.into(),
        }
    }
}

/// The mean logistic loss + (ρ‖w‖₁ + (1 − ρ)‖w‖²/2)/(nC), for labels ±1. For more
/// classes, fit an [`Objective`] with [`Loss::Multinomial`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogisticRegression {
    /// C
    pub c: f64,
    /// ρ
    pub l1_ratio: f64,
}

impl Estimator for LogisticRegression {
    fn objective(&self) -> Objective<'_> {
        Objective {
            loss: Loss::Logistic,
            strength: Strength::Inverse(self.c),
            penalty: self.l1_ratio.into(),
        }
    }
}

/// CΣ max(0, 1 − y(xᵀw + b)) + ‖w‖²/2 for labels ±1, or the same with the terms squared. With a
/// column of labels for each class, each is fitted against the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinearSvc {
    /// C
    pub c: f64,
    /// Whether the hinge is squared.
    pub squared: bool,
}

impl Estimator for LinearSvc {
    fn objective(&self) -> Objective<'_> {
        let loss = if self.squared { Loss::SquaredHinge } else { Loss::Hinge };
        Objective { loss, penalty: 0.0.into(), strength: Strength::InverseSummed(self.c) }
    }
}

/// ‖y − Xw − b‖²/2n + αΣ‖w_g‖
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroupLasso<'a> {
    /// Each feature's group. One without any is not penalized.
    pub groups: &'a [Option<usize>],
    /// α
    pub alpha: f64,
}

impl Estimator for GroupLasso<'_> {
    fn objective(&self) -> Objective<'_> {
        let penalty = Penalty::Groups { groups: self.groups, l1_ratio: 0.0 };
        Objective { loss: Loss::Squared, penalty, strength: Strength::PerSample(self.alpha) }
    }
}

/// ‖Y − XW − 1bᵀ‖²/2n + αΣ‖Wⱼ‖, over the rows of W.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MultiTaskLasso {
    /// α
    pub alpha: f64,
}

impl Estimator for MultiTaskLasso {
    fn objective(&self) -> Objective<'_> {
        let penalty = Penalty::MultiTask { l1_ratio: 1.0 };
        Objective { loss: Loss::Squared, penalty, strength: Strength::PerSample(self.alpha) }
    }
}

/// Half the mean Poisson deviance + α‖w‖²/2
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PoissonRegressor {
    /// α
    pub alpha: f64,
}

impl Estimator for PoissonRegressor {
    fn objective(&self) -> Objective<'_> {
        Objective {
            loss: Loss::Poisson,
            penalty: 0.0.into(),
            strength: Strength::PerSample(self.alpha),
        }
    }
}

/// The mean pinball loss + α‖w‖₁
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QuantileRegressor {
    /// The quantile, between 0 and 1.
    pub quantile: f64,
    /// α
    pub alpha: f64,
}

impl Estimator for QuantileRegressor {
    fn objective(&self) -> Objective<'_> {
        let loss = Loss::Quantile { quantile: self.quantile };
        Objective { loss, penalty: 1.0.into(), strength: Strength::PerSample(self.alpha) }
    }
}
