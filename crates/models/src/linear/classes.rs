//! Classes that no row with weight belongs to, as in a fold that holds out a rare one.
//!
//! The loss falls with such a class's intercept, and has its infimum where the class is left out.
//! So the others are fitted alone.

use fenchel_solvers::Peers;

use super::{Coefficients, Dataset, Fit, Loss};

/// An intercept that gives a probability below rounding.
const ABSENT: f64 = -50.0;

/// The classes that have weight, out of `all`.
pub(super) struct Present {
    classes: Vec<usize>,
    all: usize,
}

impl Present {
    /// `None` unless some but not all are absent, and the model has intercepts to send them off by.
    pub fn find(loss: Loss, data: &Dataset, fit_intercept: bool, peers: Peers) -> Option<Self> {
        let all = loss.classes().filter(|_| fit_intercept)?;
        // The last count is of labels that will be refused.
        let mut counts = vec![0.0; all + 1];
        for (row, &y) in data.y.iter().enumerate() {
            match y >= 0.0 && y.fract() == 0.0 && y < all as f64 {
                true => counts[y as usize] += data.weights_of(row)[0],
                false => counts[all] += 1.0,
            }
        }
        peers.sum(&mut [&mut counts]);
        let classes: Vec<usize> = (0..all).filter(|&class| counts[class] > 0.0).collect();
        (counts[all] == 0.0 && (2..all).contains(&classes.len())).then_some(Self { classes, all })
    }

    /// The same loss, on the present classes.
    pub fn loss<'a>(&self, loss: Loss<'a>) -> Loss<'a> {
        Loss::named(loss.name(), self.classes.len() as f64).unwrap_or(loss)
    }

    /// Each label's place among the present classes. A row without weight may have any.
    pub fn labels(&self, y: &[f64]) -> Vec<f64> {
        y.iter().map(|&y| self.classes.binary_search(&(y as usize)).unwrap_or(0) as f64).collect()
    }

    /// The outputs of the present classes, if there is one for each class.
    pub fn select(&self, outputs: &[Coefficients]) -> Option<Vec<Coefficients>> {
        (outputs.len() == self.all)
            .then(|| self.classes.iter().map(|&class| outputs[class].clone()).collect())
    }

    /// Gives a fit of the present classes an output for each class.
    pub fn complete(&self, fit: &mut Fit) {
        let absent = Coefficients {
            features: fit.coefficients.features,
            intercept: ABSENT,
            ..Coefficients::default()
        };
        let mut outputs = vec![absent; self.all];
        self.classes
            .iter()
            .zip(fit.outputs())
            .for_each(|(&class, own)| outputs[class] = own.clone());
        (fit.coefficients, fit.further) = (outputs.remove(0), outputs);
    }
}
