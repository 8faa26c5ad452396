//! The file that holds a fitted linear model.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::versioned::{self, Versioned};

/// A fitted linear model, and what is needed to line new data up with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearModel {
    /// The name of the loss.
    pub loss: String,
    /// The name of the target's column, if it had one.
    pub target: Option<String>,
    /// A classifier's labels, the negative class first. Empty in a regression.
    pub classes: Vec<String>,
    /// The features.
    pub features: Schema,
    /// The coefficients, in the data's own units.
    pub coefficients: Nonzeros,
    /// The intercept, in the data's own units.
    pub intercept: f64,
    /// The penalty's strength for each sample.
    pub alpha: f64,
    /// The l1 norm's share of the penalty.
    pub l1_ratio: f64,
    /// Whether the penalty applied to the coefficients of standardized features.
    pub standardize: bool,
    /// The objective's value, if finite.
    pub objective: Option<f64>,
    /// The duality gap, if finite.
    pub gap: Option<f64>,
    /// How the fit ended.
    pub status: String,
}

/// How a model's features are found in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "features with either names, or a count and an index_base")]
pub enum Schema {
    /// By name, in a table.
    Named {
        /// The features' names.
        names: Vec<String>,
    },
    /// By index, in a LIBSVM file.
    Indexed {
        /// The number of features.
        count: usize,
        /// The index of the first: 0 or 1.
        index_base: u8,
    },
}

/// The entries of a vector that are not zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Nonzeros {
    /// Their positions, from 0 and increasing.
    pub indices: Vec<usize>,
    /// Their values.
    pub values: Vec<f64>,
}

impl Schema {
    /// The number of features.
    pub fn count(&self) -> usize {
        match self {
            Self::Named { names } => names.len(),
            Self::Indexed { count, .. } => *count,
        }
    }

    /// What the data's files call the feature at this position.
    pub fn name(&self, feature: usize) -> String {
        match self {
            Self::Named { names } => names[feature].clone(),
            Self::Indexed { index_base, .. } => (feature + usize::from(*index_base)).to_string(),
        }
    }
}

impl LinearModel {
    /// Reads and checks a model file.
    pub fn read(path: &Path) -> Result<Self> {
        versioned::read(path)
    }

    /// Writes the model as JSON, from which every number is read back exactly.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        versioned::write(self, out)
    }
}

impl Versioned for LinearModel {
    const FORMAT: &'static str = "fenchel-linear-model";
    const VERSION: u32 = 1;

    fn check(&self) -> std::result::Result<(), String> {
        let Nonzeros { indices, values } = &self.coefficients;
        let numbers = [self.intercept, self.alpha, self.l1_ratio];
        let faults = [
            (
                indices.len() != values.len(),
                "the coefficients' indices and values differ in number",
            ),
            (!indices.is_sorted_by(|a, b| a < b), "the coefficients' indices do not increase"),
            (
                indices.last().is_some_and(|&last| last >= self.features.count()),
                "a coefficient's index is past the last feature",
            ),
            (
                !values.iter().chain(&numbers).all(|value| value.is_finite()),
                "a number is not finite",
            ),
            (
                matches!(self.features, Schema::Indexed { index_base: 2.., .. }),
                "index_base is neither 0 nor 1",
            ),
        ];
        faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, fault)| Err(fault.to_string()))
    }
}
