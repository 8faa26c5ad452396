use fenchel_core::{Error, Form, Function, Interval, Result, SampleLoss};
use fenchel_functions::{
    KinkedLoss, LogisticLoss, MarginLoss, OffsetLoss, PoissonLoss, RampLoss, ResidualLoss,
    ScalarLoss, SoftmaxLoss, SquaredLoss, SumOfLosses,
};

use super::Catalogue;

/// The loss of a linear model, for the prediction z and the target y.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss<'a> {
    /// ½(z − y)²
    Squared,
    /// ln(1 + exp(−yz)), for y = ±1.
    Logistic,
    /// ln Σₖ exp(zₖ) − z_y, with an output for each class. Classes are numbered from zero.
    Multinomial {
        /// The number of classes.
        classes: usize,
    },
    /// max(0, 1 − yz), for y = ±1.
    Hinge,
    /// The square of that.
    SquaredHinge,
    /// maxₖ(zₖ − z_y + [k ≠ y]), with outputs and classes as in [`Self::Multinomial`].
    CrammerSinger {
        /// The number of classes.
        classes: usize,
    },
    /// Half the Poisson deviance of the mean exp(z), for y ≥ 0.
    Poisson,
    /// [`Huber`](fenchel_functions::Huber) of y − z.
    Huber {
        /// δ
        delta: f64,
    },
    /// [`Quantile`](fenchel_functions::Quantile) of y − z.
    Quantile {
        /// Between 0 and 1.
        quantile: f64,
    },
    /// φ(y − z), for a sum of one φ over the entries that is least at zero, and is smooth or has one kink.
    Catalogue(Catalogue<'a>),
}

type Summed<'s> = Box<dyn SampleLoss + 's>;

impl<'a> Loss<'a> {
    /// What files and front ends call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Squared => "squared",
            Self::Logistic => "logistic",
            Self::Multinomial { .. } => "multinomial",
            Self::Hinge => "hinge",
            Self::SquaredHinge => "squared-hinge",
            Self::CrammerSinger { .. } => "crammer-singer",
            Self::Poisson => "poisson",
            Self::Huber { .. } => "huber",
            Self::Quantile { .. } => "quantile",
            Self::Catalogue(_) => "catalogue",
        }
    }

    /// The loss of this [name](Self::name), with `parameter` as its field if it has one.
    pub fn named(name: &str, parameter: f64) -> Option<Self> {
        let classes = parameter as usize;
        let with_fields = [
            Self::Multinomial { classes },
            Self::CrammerSinger { classes },
            Self::Huber { delta: parameter },
            Self::Quantile { quantile: parameter },
        ];
        let plain = [Self::Squared, Self::Logistic, Self::Hinge, Self::SquaredHinge, Self::Poisson];
        plain.into_iter().chain(with_fields).find(|loss| loss.name() == name)
    }

    /// Whether its targets are labels.
    pub fn is_classifier(self) -> bool {
        matches!(self, Self::Logistic | Self::Hinge | Self::SquaredHinge)
            || self.classes().is_some()
    }

    /// The number of classes, if it has an output for each.
    pub(super) fn classes(self) -> Option<usize> {
        match self {
            Self::Multinomial { classes } | Self::CrammerSinger { classes } => Some(classes),
            _ => None,
        }
    }

    /// The expected target at the prediction z = xᵀw + b: the probability of +1 under the logistic
    /// loss, and z itself under a loss that models no distribution.
    pub fn mean(self, z: f64) -> f64 {
        match self {
            Self::Logistic => LogisticLoss.slope(z, -1.0),
            Self::Poisson => z.exp(),
            _ => z,
        }
    }

    /// Replaces a row's predictions by their [means](Self::mean), or by the probabilities of the classes.
    pub fn means(self, predictions: &mut [f64]) {
        match self {
            Self::Multinomial { .. } => SoftmaxLoss::probabilities(predictions),
            _ => predictions.iter_mut().for_each(|z| *z = self.mean(*z)),
        }
    }

    /// The weighted sum over rows of as many `targets` and `weights`, or of several each.
    pub(super) fn summed<'s>(
        self,
        (targets, weights): (Vec<f64>, Vec<f64>),
        rows: usize,
        offsets: Option<&'s [f64]>,
    ) -> Result<Summed<'s>>
    where
        'a: 's,
    {
        fn sum<'s>(
            loss: impl ScalarLoss + 's,
            (targets, weights): (Vec<f64>, Vec<f64>),
            outputs: usize,
        ) -> Result<Summed<'s>> {
            Ok(Box::new(SumOfLosses::new(loss, targets, weights)?.in_rows_of(outputs)))
        }
        let (outputs, labels) =
            (targets.len() / rows, |targets: &[f64]| targets.iter().map(|&y| y as usize).collect());
        let ramp =
            |(low, high, compliance): (f64, f64, f64), terms| match KinkedLoss::new(Interval {
                low,
                high,
            }) {
                kinked if compliance == 0.0 => sum(kinked, terms, outputs),
                kinked => sum(kinked.rounded(compliance), terms, outputs),
            };
        let refuse = |name: &str, rule: &str, value: f64| {
            Err(Error::invalid(name, format!("must be {rule}, not {value}")))
        };
        let loss = match self {
            Self::Squared => sum(SquaredLoss, (targets, weights), outputs)?,
            Self::Logistic => sum(LogisticLoss, (targets, weights), outputs)?,
            Self::Multinomial { classes } => {
                Box::new(SoftmaxLoss { labels: labels(&targets), weights, classes })
            }
            Self::Hinge => sum(KinkedLoss::HINGE, (targets, weights), outputs)?,
            Self::SquaredHinge => sum(RampLoss::squared_hinge(), (targets, weights), outputs)?,
            Self::CrammerSinger { classes } => {
                Box::new(MarginLoss::new(labels(&targets), weights, classes))
            }
            Self::Poisson => sum(PoissonLoss, (targets, weights), outputs)?,
            Self::Huber { delta } if delta > 0.0 && delta.is_finite() => {
                ramp((-delta, delta, 1.0), (targets, weights))?
            }
            Self::Huber { delta } => return refuse("delta", "finite and above 0", delta),
            Self::Quantile { quantile: q } if 0.0 < q && q < 1.0 => {
                ramp((-q, 1.0 - q, 0.0), (targets, weights))?
            }
            Self::Quantile { quantile } => return refuse("quantile", "between 0 and 1", quantile),
            Self::Catalogue(Catalogue(function)) => match as_ramp(function) {
                Some(found) => ramp(found, (targets, weights))?,
                None => Box::new(
                    ResidualLoss::new(function, targets, weights).ok_or_else(|| unfit(function))?,
                ),
            },
        };
        match offsets {
            Some(_) if loss.outputs() > 1 => {
                Err(Error::invalid("offset", "needs a model with one output"))
            }
            Some(offsets) => Ok(Box::new(OffsetLoss { loss, offsets })),
            None => Ok(loss),
        }
    }
}

/// The extreme slopes in z and the compliance of φ(y − z), if φ is one ramp about zero.
fn as_ramp(function: &dyn Function<f64>) -> Option<(f64, f64, f64)> {
    let Form::Ramps(ramps) = function.form(1).filter(|_| function.dimension().is_none())? else {
        return None;
    };
    let [ramp] = &ramps[..] else {
        return None;
    };
    let (low, high, compliance) =
        (ramp.low.common()?, ramp.high.common()?, ramp.compliance.common()?);
    let is_finite = compliance > 0.0 || (high - low).is_finite();
    (ramp.centre.common()? == 0.0 && low < 0.0 && 0.0 < high && is_finite)
        .then_some((-high, -low, compliance))
}

fn unfit(function: &dyn Function<f64>) -> Error {
    let rule =
        "the same function of each residual, least at zero, and smooth or with a single kink";
    Error::invalid(
        "loss",
        format!(
            "must be {rule}, which {} is not; minimize takes any sum of terms",
            function.name()
        ),
    )
}
