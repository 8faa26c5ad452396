//! Random problems in every layout, and optimality measured by plain loops.

use fenchel::linear::{Coefficients, Dataset, Loss, Objective, Options, Strength};
use fenchel::{Matrix, Order};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Columns,
    Rows,
    Csc,
}

pub const LAYOUTS: [Layout; 3] = [Layout::Columns, Layout::Rows, Layout::Csc];

#[derive(Clone)]
pub struct Synthetic {
    pub columns: Vec<Vec<f64>>,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
    pub loss: Loss<'static>,
}

impl Synthetic {
    /// Columns that share a common part of size `shared`; the first ten drive the targets.
    pub fn new(
        loss: Loss<'static>,
        rows: usize,
        columns: usize,
        density: f64,
        shared: f64,
        seed: u64,
    ) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let common: Vec<f64> = (0..rows).map(|_| rng.random_range(-0.5..1.0)).collect();
        let mut entry = |i: usize| {
            if rng.random_bool(density) {
                rng.random_range(-1.0..1.0) + shared * common[i]
            } else {
                0.0
            }
        };
        let columns: Vec<Vec<f64>> =
            (0..columns).map(|_| (0..rows).map(&mut entry).collect()).collect();
        let signal = |i: usize| {
            columns.iter().zip([2.0, -2.0].repeat(5)).map(|(column, w)| w * column[i]).sum::<f64>()
        };
        let mut y: Vec<f64> = (0..rows).map(|i| signal(i) + rng.random_range(-1.5..2.5)).collect();
        if loss == Loss::Logistic {
            y.iter_mut().for_each(|y| *y = y.signum());
            y[..2].copy_from_slice(&[1.0, -1.0]);
        }
        Self { columns, y, weights: None, loss }
    }

    pub fn objective(&self, alpha: f64, l1_ratio: f64) -> Objective<'static> {
        Objective {
            loss: self.loss,
            strength: Strength::PerSample(alpha),
            penalty: l1_ratio.into(),
        }
    }

    pub fn with_data<R>(&self, layout: Layout, action: impl FnOnce(&Dataset) -> R) -> R {
        let (rows, count) = (self.y.len(), self.columns.len());
        let (mut values, mut indices, mut offsets) = (vec![], vec![], vec![0]);
        let x = match layout {
            Layout::Columns => {
                values = self.columns.concat();
                Matrix::dense(&values, rows, count, Order::ColumnMajor)
            }
            Layout::Rows => {
                values.extend(
                    (0..rows).flat_map(|i| self.columns.iter().map(move |column| column[i])),
                );
                Matrix::dense(&values, rows, count, Order::RowMajor)
            }
            Layout::Csc => {
                for column in &self.columns {
                    values.extend(column.iter().filter(|&&value| value != 0.0));
                    indices.extend((0..rows).filter(|&i| column[i] != 0.0).map(|i| i as i32));
                    offsets.push(values.len() as i32);
                }
                Matrix::sparse(&values, &indices, &offsets, rows, count, Order::ColumnMajor)
            }
        };
        action(&Dataset {
            x: x.unwrap(),
            y: &self.y,
            weights: self.weights.as_deref(),
            offsets: None,
        })
    }

    pub fn predict(&self, model: &Coefficients) -> Vec<f64> {
        (0..self.y.len())
            .map(|i| {
                model.intercept + model.nonzeros().map(|(j, w)| w * self.columns[j][i]).sum::<f64>()
            })
            .collect()
    }

    /// The objective, and the largest violation of the optimality conditions.
    pub fn judge(
        &self,
        alpha: f64,
        l1_ratio: f64,
        options: &Options,
        model: &Coefficients,
    ) -> (f64, f64) {
        let weights = self.weights.clone().unwrap_or(vec![1.0; self.y.len()]);
        let total: f64 = weights.iter().sum();
        let (mut value, mut slopes) = (0.0, vec![]);
        for ((z, y), weight) in self.predict(model).iter().zip(&self.y).zip(weights) {
            let (loss, slope) = match self.loss {
                Loss::Squared => (0.5 * (z - y).powi(2), z - y),
                _ => ((-y * z).exp().ln_1p(), -y / (1.0 + (y * z).exp())),
            };
            value += weight / total * loss;
            slopes.push(weight / total * slope);
        }
        let mut violation = if options.fit_intercept {
            slopes.iter().sum::<f64>().abs()
        } else {
            model.intercept.abs()
        };
        for (j, (column, w)) in self.columns.iter().zip(model.to_dense()).enumerate() {
            let weight = options.penalty_weights.map_or(1.0, |weights| weights[j]);
            assert!(w >= 0.0 || !options.positive);
            if weight.is_infinite() {
                assert_eq!(w, 0.0);
                continue;
            }
            let (l1, l2) = (weight * alpha * l1_ratio, weight * alpha * (1.0 - l1_ratio));
            value += l1 * w.abs() + 0.5 * l2 * w * w;
            let pull = -column.iter().zip(&slopes).map(|(x, u)| x * u).sum::<f64>() - l2 * w;
            violation = violation.max(match w {
                0.0 if options.positive => pull - l1,
                0.0 => pull.abs() - l1,
                _ => (pull - l1.copysign(w)).abs(),
            });
        }
        (value, violation)
    }
}
