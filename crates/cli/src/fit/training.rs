//! From the files to the library's dataset, and from its columns back to the files' features.

use fenchel::linear::{Coefficients, Dataset, Loss};
use fenchel_io::{Class, Data, Features, Nonzeros, Request, Schema, TargetKind};

use super::Args;
use crate::failure::{Failure, Result};
use crate::matrix::OwnedMatrix;

pub struct Training {
    x: OwnedMatrix,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    /// The feature in each column of `x`, if empty columns were left out.
    occupied: Option<Vec<usize>>,
    pub schema: Schema,
    pub target: Option<String>,
    /// The negative class and the positive one, or none.
    pub classes: Vec<String>,
}

impl Training {
    pub fn read(args: &Args) -> Result<Self> {
        let classifies = args.model.loss() == Loss::Logistic;
        let Data { rows, features, mut target, target_name, classes, weights, .. } =
            args.input.read(&Request {
                target_kind: if classifies { TargetKind::Classes } else { TargetKind::Numbers },
                target: args.target.clone(),
                weights: args.weights.clone(),
                ..args.input.request()
            })?;
        if classifies {
            check_two_classes(&classes, &target)?;
            target.iter_mut().for_each(|class| *class = if *class == 0.0 { -1.0 } else { 1.0 });
        }
        let (x, occupied, schema) = match features {
            Features::Dense { names, values } => {
                (OwnedMatrix::dense(values, rows, names.len()), None, Schema::Named { names })
            }
            Features::Sparse { mut matrix, index_base } => {
                let schema = Schema::Indexed { count: matrix.columns, index_base };
                // Memory then follows the entries, however large their indices are.
                let occupied =
                    (matrix.columns > matrix.values.len()).then(|| matrix.occupied_columns());
                occupied.iter().for_each(|occupied| matrix.keep_columns(occupied));
                (OwnedMatrix::sparse(matrix), occupied, schema)
            }
        };
        let classes = classes.into_iter().map(|class| class.name).collect();
        Ok(Self { x, y: target, weights, occupied, schema, target: target_name, classes })
    }

    pub fn rows(&self) -> usize {
        self.y.len()
    }

    pub fn dataset(&self) -> Result<Dataset<'_>> {
        // Done here once, where each call to the library would otherwise do it.
        let x = self.x.view()?.by_columns(&|| false).map_err(fenchel::Error::from)?;
        Ok(Dataset { x, y: &self.y, weights: self.weights.as_deref(), offsets: None })
    }

    /// The feature in a column of the dataset.
    pub fn feature(&self, column: usize) -> usize {
        self.occupied.as_ref().map_or(column, |occupied| occupied[column])
    }

    /// The coefficients by feature.
    pub fn nonzeros(&self, coefficients: &Coefficients) -> Nonzeros {
        let indices = coefficients.indices.iter().map(|&column| self.feature(column)).collect();
        Nonzeros { indices, values: coefficients.values.clone() }
    }
}

/// Points at the rarest class, which is the typing error if there is one.
fn check_two_classes(classes: &[Class], target: &[f64]) -> Result<()> {
    const MOST_SHOWN: usize = 6;
    let mut counts = vec![0_usize; classes.len()];
    target.iter().for_each(|&class| counts[class as usize] += 1);
    let rarest = classes.iter().zip(&counts).min_by_key(|&(_, count)| count);
    let Some((rarest, _)) = rarest.filter(|_| classes.len() != 2) else {
        return Ok(());
    };
    let listed =
        classes.iter().zip(&counts).map(|(class, count)| format!("{:?} ({count})", class.name));
    let listed = listed.take(MOST_SHOWN).collect::<Vec<_>>().join(", ");
    let more = if classes.len() > MOST_SHOWN { ", ..." } else { "" };
    Err(Failure::Input(format!(
        "{}: logistic regression needs 2 classes, but the target has {}: {listed}{more}; {:?} first occurs here",
        rarest.place,
        classes.len(),
        rarest.name
    )))
}
