//! A completed matrix, held as its factors, and its file.

use std::path::Path;
use std::sync::OnceLock;

use fenchel_core::{Error, Result, Status};
use fenchel_io::versioned::{self, Versioned};
use fenchel_kernels::vector::dot;
use fenchel_kernels::{memory, threads};
use serde::{Deserialize, Serialize};

use super::factors::{Factors, HEAD};
use super::recommend::Shelf;
use super::{Labels, Method, Observed, packed};

/// The matrix `mean` + `biases[0][i]` + `biases[1][j]` + uᵢᵀvⱼ. A row or a column with no known entry
/// has no bias and no factors, and so has one that the model has never heard of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// How it was fitted.
    pub summary: Summary,
    shape: [usize; 2],
    rank: usize,
    mean: f64,
    bounds: [Option<f64>; 2],
    rows: Side,
    columns: Side,
    /// How many entries of each row were known.
    #[serde(with = "packed")]
    pub(super) known_counts: Vec<u32>,
    /// Their columns, row after row.
    #[serde(with = "packed")]
    pub(super) known_columns: Vec<u32>,
    #[serde(skip)]
    pub(super) shelf: OnceLock<Shelf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Side {
    labels: Option<Labels>,
    #[serde(with = "packed")]
    biases: Vec<f64>,
    #[serde(with = "packed")]
    factors: Vec<f64>,
}

/// The settings of a fit, and how it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The method.
    pub method: Method,
    /// The weight of the penalty on the factors.
    pub alpha: f64,
    /// A row's or column's share of that penalty grows as this power of its number of entries.
    pub count_power: f64,
    /// The weights of ½‖b‖² for the rows' and for the columns' biases, if there are any.
    pub bias_weights: Option<[f64; 2]>,
    /// The errors by which the rank or the weight was chosen.
    pub held_out: Option<HeldOut>,
    /// How many values repeated an earlier pair.
    pub repeats: usize,
    /// The objective.
    pub objective: f64,
    /// A bound on its excess over the optimum, for the convex problem alone.
    pub gap: Option<f64>,
    /// The scale-free error in the optimality conditions.
    pub residual: f64,
    /// The largest miss of an entry that must be matched, relative to the largest entry.
    pub infeasibility: f64,
    /// Why the last solve ended.
    pub status: Status,
    /// Its iterations.
    pub iterations: usize,
}

impl Summary {
    /// A sentence on how the fit ended.
    pub fn message(&self) -> String {
        let ending = self.status.describe(self.objective, self.gap);
        match self.gap {
            Some(_) if self.status != Status::Converged && self.infeasibility > 0.0 => {
                let ending = self.status.describe(self.objective, None);
                format!("{ending}; an entry is missed by {:.1e} of the largest", self.infeasibility)
            }
            Some(_) => ending,
            None => format!("{ending}; stationary to {:.1e}", self.residual),
        }
    }
}

/// Roots of mean squared errors, on entries that a fit did not see.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldOut {
    /// The number of those entries.
    pub count: usize,
    /// The error at the rank and the weight that were chosen.
    pub error: f64,
    /// The error with no factors: of the biases alone, if there are any.
    pub baseline_error: f64,
}

impl Model {
    /// In the caller's units and numbering, with zeros after the factors' own rank.
    pub(super) fn new(
        observed: &Observed,
        factors: &Factors,
        rank: usize,
        bounds: [f64; 2],
        summary: Summary,
    ) -> Self {
        let unit = observed.unit;
        let [rows, columns] = [0, 1].map(|side| {
            let (count, own) = (observed.shape[side], &factors.sides[side]);
            let (mut biases, mut body) = (memory::zeros(count), memory::zeros(count * rank));
            for (i, &line) in observed.occupied[side].iter().enumerate() {
                biases[line as usize] = unit * own[(i, side)];
                let from = &own.row(i)[HEAD..own.columns()];
                let out = body[line as usize * rank..].iter_mut();
                out.zip(from).for_each(|(out, entry)| *out = unit.sqrt() * entry);
            }
            Side {
                labels: observed.labels.as_ref().map(|labels| labels[side].clone()),
                biases,
                factors: body,
            }
        });
        let (known, mut known_counts) = (&observed.entries[0], memory::zeros(observed.shape[0]));
        for (i, &line) in observed.occupied[0].iter().enumerate() {
            known_counts[line as usize] = known.span(i).len() as u32;
        }
        Self {
            summary,
            shape: observed.shape,
            rank,
            mean: unit * factors.mean,
            bounds: bounds.map(|bound| bound.is_finite().then_some(unit * bound)),
            rows,
            columns,
            known_counts,
            shelf: OnceLock::new(),
            known_columns: known.places.iter().map(|&j| observed.occupied[1][j as usize]).collect(),
        }
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of columns of U and of V.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The number of known entries.
    pub fn known(&self) -> usize {
        self.known_columns.len()
    }

    /// The constant term.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The biases of the rows, and of the columns.
    pub fn biases(&self) -> [&[f64]; 2] {
        [&self.rows.biases, &self.columns.biases]
    }

    /// U and V, row after row.
    pub fn factors(&self) -> [&[f64]; 2] {
        [&self.rows.factors, &self.columns.factors]
    }

    /// The labels of the rows and of the columns, if they have any.
    pub fn labels(&self) -> [Option<&Labels>; 2] {
        [self.rows.labels.as_ref(), self.columns.labels.as_ref()]
    }

    /// The ends of the ratings' scale, within which predictions are kept.
    pub fn bounds(&self) -> [Option<f64>; 2] {
        self.bounds
    }

    /// The row (`side` 0) or column (1) of this label. Without labels, a line's is its number.
    pub fn find(&self, side: usize, label: &str) -> Option<u32> {
        match self.labels()[side] {
            Some(labels) => labels.find(label),
            None => label.parse().ok().filter(|&line: &u32| (line as usize) < self.shape[side]),
        }
    }

    /// [`Self::find`] of `labels[place]` for each of `places`, with `u32::MAX` for an unseen one.
    pub fn find_all(&self, side: usize, labels: &[String], places: &[u32]) -> Vec<u32> {
        let lines: Vec<u32> =
            labels.iter().map(|label| self.find(side, label).unwrap_or(u32::MAX)).collect();
        places.iter().map(|&place| lines.get(place as usize).copied().unwrap_or(u32::MAX)).collect()
    }

    /// The entry at a row and a column. A number past the shape stands for an unseen one.
    pub fn predict(&self, row: u32, column: u32) -> f64 {
        let [(row_bias, u), (column_bias, v)] = [self.line(0, row), self.line(1, column)];
        let product = if u.len() == v.len() { dot(u, v) } else { 0.0 };
        self.clipped(self.mean + row_bias + column_bias + product)
    }

    /// The same for many pairs, on these `threads` (`None`: all cores).
    pub fn predict_all(
        &self,
        rows: &[u32],
        columns: &[u32],
        threads: Option<usize>,
    ) -> Result<Vec<f64>> {
        if rows.len() != columns.len() {
            return Err(Error::invalid(
                "columns",
                format!("has {} entries, and rows {}", columns.len(), rows.len()),
            ));
        }
        let (mut out, cost) = (memory::zeros(rows.len()), self.rank + 8);
        threads::install(threads, cost * rows.len(), || {
            threads::for_rows(&mut out, (1, 1 << 13), cost, &|first, out| {
                (first..).zip(out).for_each(|(k, out)| *out = self.predict(rows[k], columns[k]));
            });
        });
        Ok(out)
    }

    /// Reads a file that [`Self::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> fenchel_io::Result<Self> {
        versioned::read(path.as_ref())
    }

    /// Replaces the file at `path` in one step.
    pub fn save(&self, path: impl AsRef<Path>) -> fenchel_io::Result<()> {
        versioned::save(self, path.as_ref())
    }

    /// A line's bias and factors.
    pub(super) fn line(&self, side: usize, line: u32) -> (f64, &[f64]) {
        let bias = self.biases()[side].get(line as usize);
        bias.map_or((0.0, &[]), |&bias| {
            (bias, &self.factors()[side][line as usize * self.rank..][..self.rank])
        })
    }

    pub(super) fn clipped(&self, estimate: f64) -> f64 {
        let [low, high] = self.bounds;
        estimate.max(low.unwrap_or(estimate)).min(high.unwrap_or(f64::INFINITY))
    }
}

impl Versioned for Model {
    const FORMAT: &'static str = "fenchel-completion";
    const VERSION: u32 = 1;

    fn check(&self) -> std::result::Result<(), String> {
        for ((side, count), name) in
            [&self.rows, &self.columns].into_iter().zip(self.shape).zip(["rows", "columns"])
        {
            let labels = side.labels.as_ref();
            if side.biases.len() != count
                || Some(side.factors.len()) != count.checked_mul(self.rank)
                || labels.is_some_and(|labels| labels.len() != count || labels.repeated().is_some())
            {
                return Err(format!("its {name} do not have its shape"));
            }
            if !side.biases.iter().chain(&side.factors).all(|number| number.is_finite()) {
                return Err(format!("its {name} hold a number that is not finite"));
            }
        }
        let known: usize = self.known_counts.iter().map(|&count| count as usize).sum();
        let is_whole = self.known_counts.len() == self.shape[0]
            && known == self.known_columns.len()
            && known > 0
            && self.known_columns.iter().all(|&column| (column as usize) < self.shape[1]);
        is_whole.then_some(()).ok_or("its known entries do not have its shape".into())
    }
}
