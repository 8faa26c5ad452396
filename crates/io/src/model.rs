//! The file that holds a fitted linear model.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::categories::Category;
use crate::error::{Result, quote, quote_all};
use crate::table::fold;
use crate::versioned::{self, Versioned};

/// A fitted linear model, and what is needed to line new data up with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearModel {
    /// The name of the loss.
    pub loss: String,
    /// The name of the penalty.
    pub penalty: String,
    /// The numbers that shape the loss and the penalty, such as `l1_ratio`.
    pub parameters: BTreeMap<String, f64>,
    /// The names of the targets, if they had any.
    pub targets: Vec<String>,
    /// The column or the file of offsets, if there was one.
    pub offset: Option<String>,
    /// A classifier's labels: of two, the negative class first. Empty in a regression.
    pub classes: Vec<String>,
    /// The features.
    pub features: Schema,
    /// The columns that have a feature for each of their levels, in order.
    pub categories: Vec<Category>,
    /// What stands in for a missing value of each other feature, if anything does.
    pub means: Option<Vec<f64>>,
    /// One for each target or, given more than two classes, for each class.
    pub predictors: Vec<Predictor>,
    /// The penalty's strength for each sample.
    pub alpha: f64,
    /// Whether the penalty applied to the coefficients of standardized features.
    pub standardize: bool,
    /// The objective's value, if finite.
    pub objective: Option<f64>,
    /// The duality gap, if one was proven.
    pub gap: Option<f64>,
    /// The optimality residual, if no gap was proven.
    pub residual: Option<f64>,
    /// How the fit ended.
    pub status: String,
}

/// The map from x to xᵀw + b, in the data's own units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Predictor {
    /// w
    pub coefficients: Nonzeros,
    /// b
    pub intercept: f64,
}

/// How a model's features are found in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "features with either names, or a count and an index_base")]
pub enum Schema {
    /// By name in a table, or by position in an array.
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

impl Nonzeros {
    /// Replaces the entries of a category by those at `positions` among its levels, or by their mean.
    fn move_levels(&mut self, category: &Category, positions: &[Option<usize>]) {
        let Range { start, end } = category.features();
        let [first, last] = [start, end].map(|edge| self.indices.partition_point(|&at| at < edge));
        let mut old = vec![0.0; end - start];
        (first..last).for_each(|at| old[self.indices[at] - start] = self.values[at]);
        let mean = old.iter().zip(&category.shares).map(|(value, share)| value * share).sum();
        let new = (start..).zip(positions.iter().map(|at| at.map_or(mean, |at| old[at])));
        let (indices, values): (Vec<_>, Vec<_>) = new.filter(|&(_, value)| value != 0.0).unzip();
        self.indices[last..].iter_mut().for_each(|at| *at = *at - old.len() + positions.len());
        self.indices.splice(first..last, indices);
        self.values.splice(first..last, values);
    }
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

    /// The position of the feature of exactly this name or, failing that, of this name but for
    /// letter case, spaces and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        match self {
            Self::Named { names } => names.iter().position(|known| known == name).or_else(|| {
                let folded = fold(name);
                names.iter().position(|known| fold(known) == folded)
            }),
            Self::Indexed { count, index_base } => {
                let index: usize = name.trim().parse().ok()?;
                index.checked_sub((*index_base).into()).filter(|feature| feature < count)
            }
        }
    }
}

impl LinearModel {
    /// Reads and checks a model file.
    pub fn read(path: &Path) -> Result<Self> {
        versioned::read(path)
    }

    /// The class or the target that each predictor stands for, or nothing if there is only one.
    pub fn predictor_names(&self) -> &[String] {
        match (self.predictors.len(), self.classes.len()) {
            (1, _) => &[],
            (_, 0) => &self.targets,
            _ => &self.classes,
        }
    }

    /// What is inconsistent in it, if anything. A model that was read has no such fault.
    pub fn fault(&self) -> Option<String> {
        self.check().err()
    }

    /// The names of the columns that the features come from, if they have names.
    pub fn columns(&self) -> Option<Vec<String>> {
        let Schema::Named { names } = &self.features else { return None };
        let (mut columns, mut next) = (Vec::new(), 0);
        for category in &self.categories {
            columns.extend_from_slice(&names[next..category.first]);
            columns.push(category.column.clone());
            next = category.features().end;
        }
        columns.extend_from_slice(&names[next..]);
        Some(columns)
    }

    /// The model for rows whose categories have the levels that were `found` there, and a note for
    /// each category with a level that it never saw. Such a level has the mean coefficient of those
    /// that it did, by their shares.
    pub fn with_levels(&self, found: &[Vec<String>]) -> (Self, Vec<String>) {
        let (mut model, mut notes) = (self.clone(), Vec::new());
        let Schema::Named { names } = &mut model.features else { return (model, notes) };
        // From the last, so that the places of the others hold.
        for (category, levels) in model.categories.iter_mut().zip(found).rev() {
            let (features, positions) = (category.features(), category.positions_of(levels));
            for predictor in &mut model.predictors {
                predictor.coefficients.move_levels(category, &positions);
            }
            let unseen = levels.iter().zip(&positions).filter(|(_, at)| at.is_none());
            let unseen: Vec<_> = unseen.map(|(level, _)| level).collect();
            notes.extend((!unseen.is_empty()).then(|| {
                format!(
                    "in {} the model never saw {}, and takes the mean effect of the levels that it did",
                    quote(&category.column),
                    quote_all(&unseen)
                )
            }));
            category.shares =
                positions.iter().map(|at| at.map_or(0.0, |at| category.shares[at])).collect();
            category.levels.clone_from(levels);
            names.splice(features, category.feature_names());
        }
        let (mut removed, mut added) = (0, 0);
        for (new, old) in model.categories.iter_mut().zip(&self.categories) {
            new.first = old.first - removed + added;
            (removed, added) = (removed + old.levels.len(), added + new.levels.len());
        }
        notes.reverse();
        (model, notes)
    }

    fn check_columns(&self) -> std::result::Result<(), String> {
        let named = if let Schema::Named { names } = &self.features { names.len() } else { 0 };
        let (mut next, mut numeric) = (0, named);
        for category in &self.categories {
            let features = category.features();
            first_fault(&[
                (
                    features.start < next || features.end > named || features.is_empty(),
                    "its categories do not go with its features",
                ),
                (
                    category.shares.len() != features.len(),
                    "a category's levels and shares differ in number",
                ),
                (
                    !category.shares.iter().all(|share| (0.0..=1.0).contains(share)),
                    "a share is not between 0 and 1",
                ),
            ])?;
            (next, numeric) = (features.end, numeric - features.len());
        }
        first_fault(&[
            (
                self.means.as_ref().is_some_and(|means| means.len() != numeric),
                "its means do not go with its features",
            ),
            (!self.means.iter().flatten().all(|mean| mean.is_finite()), NOT_FINITE),
        ])
    }

    /// Writes the model as JSON, from which every number is read back exactly.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        versioned::write(self, out)
    }
}

impl Versioned for LinearModel {
    const FORMAT: &'static str = "fenchel-linear-model";
    const VERSION: u32 = 3;

    /// Version 2 had no categories. Version 1 had one target and one predictor, under the elastic net.
    fn upgrade(fields: &mut Map<String, Value>, version: u32) {
        fields.insert("categories".into(), json!([]));
        if version == 2 {
            return;
        }
        let mut take = |names: &[&str]| -> Map<_, _> {
            names.iter().filter_map(|&name| fields.remove_entry(name)).collect()
        };
        let targets: Vec<_> = take(&["target"]).into_values().filter(|t| !t.is_null()).collect();
        let added = [
            ("penalty", json!("elastic-net")),
            ("parameters", json!(take(&["l1_ratio"]))),
            ("targets", json!(targets)),
            ("predictors", json!([take(&["coefficients", "intercept"])])),
        ];
        fields.extend(added.map(|(name, value)| (name.to_owned(), value)));
    }

    fn check(&self) -> std::result::Result<(), String> {
        self.predictors.iter().try_for_each(|predictor| predictor.check(self.features.count()))?;
        self.check_columns()?;
        let count = self.predictors.len();
        let is_complete = match self.classes.len() {
            0 => count == self.targets.len().max(1),
            1 => false,
            classes => count == classes || (count, classes) == (1, 2),
        };
        first_fault(&[
            (!is_complete, "its predictors do not go with its targets and classes"),
            (!self.parameters.values().chain([&self.alpha]).all(|x| x.is_finite()), NOT_FINITE),
            (
                matches!(self.features, Schema::Indexed { index_base: 2.., .. }),
                "index_base is neither 0 nor 1",
            ),
        ])
    }
}

const NOT_FINITE: &str = "a number is not finite";

impl Predictor {
    fn check(&self, features: usize) -> std::result::Result<(), String> {
        let Nonzeros { indices, values } = &self.coefficients;
        first_fault(&[
            (
                indices.len() != values.len(),
                "the coefficients' indices and values differ in number",
            ),
            (!indices.is_sorted_by(|a, b| a < b), "the coefficients' indices do not increase"),
            (
                indices.last().is_some_and(|&last| last >= features),
                "a coefficient's index is past the last feature",
            ),
            (!values.iter().chain([&self.intercept]).all(|value| value.is_finite()), NOT_FINITE),
        ])
    }
}

fn first_fault(faults: &[(bool, &str)]) -> std::result::Result<(), String> {
    faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, fault)| Err(fault.to_string()))
}
