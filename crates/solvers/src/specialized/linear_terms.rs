//! Reading a sum of terms as a linear model.

use fenchel_core::{Entries, Form, Ramp};
use fenchel_functions::ElasticNetPenalty;
use fenchel_kernels::{Matrix, Real, Values};

use crate::parts::{Part, Structure};

/// At most one loss after a matrix, plus l1, l2 and sign terms on x.
pub struct LinearTerms<'p> {
    /// The loss, up to an added constant.
    pub data: Option<LinearData<'p>>,
    /// The terms on x.
    pub penalty: ElasticNetPenalty,
    /// A factor on them for each entry.
    pub weights: Option<Vec<f64>>,
}

/// A weighted loss of each row's prediction.
pub struct LinearData<'p> {
    /// The rows.
    pub matrix: Matrix<'p>,
    /// Whether the loss is the squared one, and not the logistic one.
    pub is_squared: bool,
    /// One for each row.
    pub targets: Vec<f64>,
    /// One for each row.
    pub weights: Vec<f64>,
}

impl<'p> LinearTerms<'p> {
    /// `None` if the sum has any other term.
    pub fn of<T: Real>(structure: &'p Structure<'p, T>) -> Option<Self> {
        let (composed, direct) = structure.split(Part::is_composed);
        let data = match composed[..] {
            [] => None,
            [fit] => Some(LinearData::of(fit)?),
            _ => return None,
        };
        let mut ramps = Vec::new();
        for part in direct {
            let (Form::Ramps(own), 0.0) =
                (part.form()?, part.function.value(&structure.zeros()).ok()?)
            else {
                return None;
            };
            ramps.extend(own);
        }
        let (penalty, weights) = elastic_net(&ramps, structure.dimension)?;
        Some(Self { data, penalty, weights })
    }
}

impl<'p> LinearData<'p> {
    fn of<T: Real>(fit: Part<'p, T>) -> Option<Self> {
        let (is_squared, targets, weights) = match fit.form()? {
            Form::Logistic { labels, weights } => (false, labels, weights),
            Form::Ramps(ramps) if fit.is_quadratic() && ramps.len() == 1 => {
                (true, ramps[0].centre.clone(), ramps[0].compliance.map(f64::recip))
            }
            _ => return None,
        };
        // Only a stored matrix knows its entries at no cost.
        let operator = fit
            .operator
            .filter(|operator| operator.form().is_none() && operator.spectrum().is_none())?;
        let Entries::Matrix(1.0, matrix) = operator.entries()? else {
            return None;
        };
        Some(Self {
            matrix,
            is_squared,
            targets: targets.to_vec(fit.length),
            weights: weights.to_vec(fit.length),
        })
    }
}

/// The penalty Σ l1ᵢ|xᵢ| + l2ᵢxᵢ²/2, as one elastic net times a weight for each entry.
fn elastic_net(ramps: &[Ramp], length: usize) -> Option<(ElasticNetPenalty, Option<Vec<f64>>)> {
    let (mut l1, mut l2, mut positive) = (Values::Uniform(0.0), Values::Uniform(0.0), false);
    for Ramp { low, high, centre, compliance } in ramps {
        let [least, most] = [low, high].map(Values::common);
        match (centre.common()?, compliance.common()) {
            _ if least == Some(0.0) && most == Some(0.0) => {}
            (0.0, Some(0.0)) if least == Some(f64::NEG_INFINITY) && most == Some(0.0) => {
                positive = true
            }
            (0.0, Some(0.0)) if low.combine(high, |low, high| low + high).common() == Some(0.0) => {
                l1 = l1.combine(high, |a, b| a + b);
            }
            (0.0, _) if least == Some(f64::NEG_INFINITY) && most == Some(f64::INFINITY) => {
                l2 = l2.combine(compliance, |l2, compliance| l2 + 1.0 / compliance);
            }
            _ => return None,
        }
    }
    let (l1, l2, weights) = match (l1.common(), l2.common()) {
        (Some(l1), Some(l2)) => (l1, l2, None),
        (None, Some(0.0)) => (1.0, 0.0, Some(l1.to_vec(length))),
        (Some(0.0), None) => (0.0, 1.0, Some(l2.to_vec(length))),
        _ => return None,
    };
    let is_finite = weights.iter().flatten().chain([&l1, &l2]).all(|weight| weight.is_finite());
    is_finite.then_some((ElasticNetPenalty { l1, l2, positive }, weights))
}
