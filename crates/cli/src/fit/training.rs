//! From the files to the library's dataset, and from its columns back to the files' features.

use fenchel::Communicator;
use fenchel::distributed::Team;
use fenchel::linear::{Coefficients, Dataset};
use fenchel_io::{
    Category, Data, Features, Nonzeros, OwnedMatrix, Predictor, Request, Schema, Sparse, TargetKind,
};

use super::recipe::{LossKind, Recipe};
use super::{Args, classes};
use crate::failure::{Failure, Result};
use crate::ranks::with_pooled_row;

/// This rank's rows. The columns and the classes are the same on all ranks.
pub struct Training {
    x: OwnedMatrix,
    /// The feature in each column of `x`, unless they are in step. Empty sparse columns are left
    /// out, and a mapped array keeps the columns that are no features.
    features: Option<Vec<Option<usize>>>,
    /// Row after row, its targets or its position in `classes`.
    pub targets: Vec<f64>,
    /// The classes as ±1, for a loss that takes them so.
    signs: Option<Vec<f64>>,
    weights: Option<Vec<f64>>,
    offsets: Option<Vec<f64>>,
    pub rows_by_rank: Vec<usize>,
    /// The rows that each rank read, and which of this rank's were left out.
    pub read_by_rank: Vec<usize>,
    pub dropped: Vec<usize>,
    pub schema: Schema,
    pub categories: Vec<Category>,
    pub means: Option<Vec<f64>>,
    pub target_names: Vec<String>,
    pub offset_name: Option<String>,
    /// In increasing order; none in a regression.
    pub classes: Vec<String>,
}

impl Training {
    pub fn read(args: &Args, recipe: &Recipe, team: &Team) -> Result<Self> {
        let classifies = recipe.loss.classifies();
        let request = Request {
            target_kind: if classifies { TargetKind::Classes } else { TargetKind::Numbers },
            targets: args.target.clone(),
            weights: args.weights.clone(),
            offset: args.offset.clone(),
            categories: args.category.clone(),
            numeric: args.numeric.clone(),
            not_missing: args.not_missing.clone(),
            ..args.input.request()
        };
        let data = args.input.read(&request, team)?;
        let Data { rows, target: targets, target_names, classes, mut weights, .. } = data;
        recipe.check_targets(target_names.len())?;
        if classifies {
            classes::check(&classes, &targets, args.cross_validates(), team)?;
        }
        if args.class_weight.is_some() {
            weights = Some(classes::balanced(classes.len(), &targets, weights.as_deref(), team)?);
        }
        let signs = match (recipe.loss, classes.len()) {
            (LossKind::CrammerSinger, _) => None,
            (_, 2) => Some(classes::signs(&targets, 1..2)),
            (loss, count) => loss.is_margin().then(|| classes::signs(&targets, 0..count)),
        };
        let (x, features, schema) = arrange(data.features, rows, team)?;
        Ok(Self {
            x,
            features,
            targets,
            signs,
            weights,
            offsets: data.offsets,
            rows_by_rank: data.rows_by_rank,
            read_by_rank: data.read_by_rank,
            dropped: data.dropped,
            schema,
            categories: data.categories,
            means: data.means,
            target_names,
            offset_name: data.offset_name,
            classes: classes.into_iter().map(|class| class.name).collect(),
        })
    }

    pub fn dataset(&self) -> Result<Dataset<'_>> {
        // Done here once, where each call to the library would otherwise do it.
        let x = self.x.view()?.by_columns(&|| false).map_err(fenchel::Error::from)?;
        let y = self.signs.as_ref().unwrap_or(&self.targets);
        Ok(Dataset { x, y, weights: self.weights.as_deref(), offsets: self.offsets.as_deref() })
    }

    /// The number of rows on all ranks together.
    pub fn rows(&self) -> usize {
        self.rows_by_rank.iter().sum()
    }

    /// Whether the dataset's targets are positions in `classes`, which are then fitted together.
    pub fn has_class_numbers(&self) -> bool {
        !self.classes.is_empty() && self.signs.is_none()
    }

    /// The number of columns in the dataset.
    pub fn columns(&self) -> usize {
        self.features.as_ref().map_or(self.schema.count(), Vec::len)
    }

    /// The feature in a column of the dataset.
    pub fn feature(&self, column: usize) -> Option<usize> {
        self.features.as_ref().map_or(Some(column), |features| features[column])
    }

    /// Weights on the penalty that leave out the columns that are no features, if there are any.
    pub fn penalty_weights(&self) -> Option<Vec<f64>> {
        let features = self.features.as_ref().filter(|features| features.contains(&None))?;
        Some(features.iter().map(|feature| feature.map_or(f64::INFINITY, |_| 1.0)).collect())
    }

    /// The library counts this rank's rows and the dataset's columns, which the user never sees.
    pub fn reword(&self, failure: Failure) -> Failure {
        let failure = with_pooled_row(failure, &self.rows_by_rank);
        let message = failure.to_string();
        let named = || {
            let rest = message.strip_prefix("the features: column ")?;
            let (column, fault) = rest.split_once(" (counted from 0) ")?;
            let column = column.parse().ok().filter(|&column| column < self.columns())?;
            Some(format!("the feature {:?} {fault}", self.schema.name(self.feature(column)?)))
        };
        let is_shifted = self.read_by_rank != self.rows_by_rank && message.contains("from 0)");
        let shifted =
            || is_shifted.then(|| message.replace("from 0)", "from 0, among those kept)"));
        named().or_else(shifted).map_or(failure, Failure::Input)
    }

    /// The coefficients by feature.
    pub fn predictor(&self, coefficients: &Coefficients) -> Predictor {
        let by_feature = |(column, value)| Some((self.feature(column)?, value));
        let (indices, values) = coefficients.nonzeros().filter_map(by_feature).unzip();
        Predictor { coefficients: Nonzeros { indices, values }, intercept: coefficients.intercept }
    }
}

type Arrangement = (OwnedMatrix, Option<Vec<Option<usize>>>, Schema);

fn arrange(features: Features, rows: usize, team: &Team) -> Result<Arrangement> {
    Ok(match features {
        Features::Dense { names, values } => {
            (OwnedMatrix::dense(values, rows, names.len()), None, Schema::Named { names })
        }
        Features::Indicators { names, matrix } => {
            (OwnedMatrix::sparse(matrix), None, Schema::Named { names })
        }
        Features::Sparse { mut matrix, index_base } => {
            let schema = Schema::Indexed { count: matrix.columns, index_base };
            let occupied = occupied_columns(&matrix, team)?;
            occupied.iter().for_each(|occupied| matrix.keep_columns(occupied));
            let features = occupied.map(|occupied| occupied.into_iter().map(Some).collect());
            (OwnedMatrix::sparse(matrix), features, schema)
        }
        Features::Array { names, columns, array } => {
            let mut features = vec![None; array.columns];
            for (feature, column) in columns.into_iter().enumerate() {
                features[column] = Some(feature);
            }
            (OwnedMatrix::array(array), Some(features), Schema::Named { names })
        }
    })
}

/// The columns that store a value on any rank, if columns outnumber values. With only those, memory
/// follows the entries, however large their indices are.
fn occupied_columns(matrix: &Sparse, team: &Team) -> Result<Option<Vec<usize>>> {
    let mut stored = [matrix.values.len() as f64];
    team.sum(&mut stored)?;
    if matrix.columns as f64 <= stored[0] {
        return Ok(None);
    }
    let mut occupied = matrix.occupied_columns();
    if team.size() > 1 {
        occupied = team.gather(&occupied)?.concat();
        occupied.sort();
        occupied.dedup();
    }
    Ok(Some(occupied))
}
