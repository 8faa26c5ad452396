//! Problems for the interior-point method, each in any units.

use std::sync::Arc;

use fenchel_core::{Problem, Term};
use fenchel_functions::*;
use fenchel_kernels::{Matrix, Order, Real};
use fenchel_operators::{Boundary, Gradient, MatrixOperator};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// Factors on the objective and on the data, and the decades that columns and rows spread over.
#[derive(Clone, Copy, Debug)]
pub struct Units {
    pub objective: f64,
    pub data: f64,
    pub columns: f64,
    pub rows: f64,
}

impl Units {
    pub const PLAIN: Self = Self { objective: 1.0, data: 1.0, columns: 0.0, rows: 0.0 };
}

pub const NAMES: [&str; 23] = [
    "lad",
    "quantile",
    "svm",
    "squared svm",
    "huber",
    "basis pursuit",
    "lasso",
    "fused lasso",
    "bounded regression",
    "constrained regression",
    "portfolio",
    "linear program",
    "inequalities",
    "trend",
    "isotonic",
    "image",
    "chebyshev",
    "l1 ball",
    "roomy l1 ball",
    "logistic",
    "hyperbolic",
    "poisson",
    "entropy",
];

struct Maker {
    rng: Xoshiro256PlusPlus,
    units: Units,
}

/// A matrix, and its product with a point of the data's size.
struct Design {
    operator: MatrixOperator<'static>,
    signal: Vec<f64>,
    row_sizes: Vec<f64>,
    column_sizes: Vec<f64>,
}

pub fn dense(rows: usize, values: Vec<f64>) -> MatrixOperator<'static> {
    let columns = values.len() / rows;
    MatrixOperator::new(Matrix::dense(values.leak(), rows, columns, Order::RowMajor).unwrap())
        .unwrap()
}

pub fn sliding(size: usize, stencil: &[f64]) -> MatrixOperator<'static> {
    let rows = size + 1 - stencil.len();
    let row = |i| stencil.iter().enumerate().map(move |(k, &value)| (i, i + k, value));
    let entries: Vec<_> = (0..rows).flat_map(row).collect();
    MatrixOperator::new(Matrix::from_triplets(rows, size, &entries).unwrap()).unwrap()
}

impl Maker {
    fn noise(&mut self) -> f64 {
        (0..3).map(|_| self.rng.random_range(-1.0..1.0)).sum()
    }

    fn sizes(&mut self, count: usize, decades: f64) -> Vec<f64> {
        (0..count).map(|_| 10f64.powf(decades * self.rng.random_range(-0.5..0.5))).collect()
    }

    /// The point is positive, and has one entry in `sparsity` that is not zero.
    fn design(&mut self, rows: usize, columns: usize, sparsity: usize, noise: f64) -> Design {
        let (row_sizes, column_sizes) =
            (self.sizes(rows, self.units.rows), self.sizes(columns, self.units.columns));
        let point: Vec<f64> =
            (0..columns).map(|j| self.noise().abs() * f64::from(j % sparsity == 0)).collect();
        let (mut values, mut signal) = (Vec::new(), Vec::new());
        for size in &row_sizes {
            let row: Vec<f64> = (0..columns).map(|_| self.noise()).collect();
            let product: f64 = row.iter().zip(&point).map(|(a, x)| a * x).sum();
            signal.push(self.units.data * size * (product + noise * self.noise().powi(3)));
            values.extend(row.iter().zip(&column_sizes).map(|(a, column)| a * size * column));
        }
        Design { operator: dense(rows, values), signal, row_sizes, column_sizes }
    }

    /// A few straight pieces under noise.
    fn series(&mut self, size: usize) -> Vec<f64> {
        let wave = |t: f64| 4.0 * t + 3.0 * ((7.0 * t).fract() - 0.5).abs();
        (0..size)
            .map(|i| self.units.data * (wave(i as f64 / size as f64) + 0.3 * self.noise()))
            .collect()
    }
}

/// The problem `name`, with `k` times the smallest size.
pub fn problem<T: Real>(
    name: &str,
    k: usize,
    units: Units,
) -> fenchel_core::Result<Problem<'static, T>> {
    let mut maker = Maker { rng: Xoshiro256PlusPlus::seed_from_u64(1), units };
    let (data, tall, wide) = (units.data, (200 * k, 9 + k * 91 / 100), (15 + 5 * k, 20 * k + 40));
    let Design { operator, signal, row_sizes, column_sizes } = match name {
        "basis pursuit" | "linear program" | "entropy" => maker.design(wide.0, wide.1, 12, 0.0),
        "lasso" | "fused lasso" | "l1 ball" | "roomy l1 ball" | "portfolio" => {
            maker.design(wide.0, wide.1, 12, 0.1)
        }
        "trend" | "isotonic" | "image" | "poisson" => maker.design(1, 1, 1, 0.0),
        _ => maker.design(tall.0, tall.1, 2, 1.0),
    };
    let size = column_sizes.len();
    let labels: Vec<f64> = signal.iter().map(|b| b.signum()).collect();
    let fit = SquaredL2::new(signal.clone())?.after(operator.clone());
    let ridge = SquaredL2::new(0.0)?.scaled(data)?.term();
    let mut terms: Vec<Term<T>> = match name {
        "lad" => vec![L1::new().shifted(signal)?.after(operator)],
        "quantile" => vec![Quantile::new(0.9)?.shifted(signal)?.after(operator), L1::new().term()],
        "svm" => vec![Hinge::new(labels)?.after(operator), ridge],
        "squared svm" => vec![SquaredHinge::new(labels)?.after(operator), L1::new().term()],
        "huber" => vec![
            Huber::new(0.1 * data)?.shifted(signal)?.after(operator),
            NonNegative::new().term(),
        ],
        "basis pursuit" => vec![L1::new().term(), Affine::new(Arc::new(operator), signal)?.term()],
        "lasso" => vec![fit, L1::new().scaled(data)?.term()],
        "fused lasso" => {
            vec![fit, L1::new().scaled(data)?.term(), TotalVariation::new().scaled(data)?.term()]
        }
        "bounded regression" => vec![fit, Bounds::new(0.0, 0.5 * data)?.term()],
        "constrained regression" => {
            let normal: Vec<T> = (0..size).map(|j| T::from_f64(j as f64)).collect();
            let sums = Arc::new(dense(
                2,
                (0..2 * size).map(|j| f64::from(j < size || j % 2 == 0)).collect(),
            ));
            vec![
                fit,
                Affine::new(sums, vec![data, 0.5 * data])?.term(),
                HalfSpace::new(normal, 4.0 * data)?.term(),
                NonNegative::new().term(),
            ]
        }
        "portfolio" => {
            let returns: Vec<f64> =
                column_sizes.iter().map(|c| -data * c * maker.noise()).collect();
            let own = SquaredL2::weighted(
                0.0,
                column_sizes.iter().map(|c| 10.0 * c * c).collect::<Vec<_>>(),
            )?;
            vec![
                SquaredL2::new(0.0)?.after(operator),
                own.term(),
                Linear::new(returns)?.term(),
                Simplex::new(data)?.term(),
            ]
        }
        "linear program" => {
            let costs: Vec<f64> = column_sizes.iter().map(|c| c * maker.noise().abs()).collect();
            vec![
                Linear::new(costs)?.term(),
                Bounds::new(signal.clone(), signal)?.after(operator),
                NonNegative::new().term(),
            ]
        }
        "inequalities" => {
            let costs: Vec<f64> = column_sizes.iter().map(|c| c * maker.noise()).collect();
            let room: Vec<f64> =
                signal.iter().zip(row_sizes).map(|(b, r)| b + 30.0 * data * r).collect();
            vec![Linear::new(costs)?.term(), Bounds::new(f64::NEG_INFINITY, room)?.after(operator)]
        }
        "trend" => {
            let penalty = L1::new().scaled(data * 50.0 * k as f64)?;
            vec![
                SquaredL2::new(maker.series(1000 * k))?.term(),
                penalty.after(sliding(1000 * k, &[1.0, -2.0, 1.0])),
            ]
        }
        "isotonic" => vec![
            SquaredL2::new(maker.series(1000 * k))?.term(),
            NonNegative::new().after(sliding(1000 * k, &[-1.0, 1.0])),
        ],
        "image" => {
            let side = 15 + k;
            let gradient = Gradient::new(&[side, side], Boundary::Reflect)?;
            vec![
                SquaredL2::new(maker.series(side * side))?.term(),
                L1::new().scaled(0.3 * data)?.after(gradient),
            ]
        }
        "chebyshev" => vec![LInf.shifted(signal)?.after(operator)],
        "l1 ball" => vec![fit, L1Ball::new(2.0 * data)?.term()],
        "roomy l1 ball" => vec![fit, L1Ball::new(0.04 * data * size as f64)?.term()],
        "logistic" => {
            vec![Logistic::new(labels)?.after(operator), L1::new().scaled(data.min(1.0))?.term()]
        }
        "hyperbolic" => vec![
            Hyperbolic::new(0.05 * data)?.shifted(signal)?.after(operator),
            NonNegative::new().term(),
        ],
        "poisson" => {
            let counts: Vec<f64> = maker
                .series(200 * k)
                .iter()
                .map(|y| data * (3.0 * y / data - 4.0).floor().max(0.0))
                .collect();
            let blur = sliding(200 * k + 2, &[0.25, 0.5, 0.25]);
            vec![
                Poisson::new(counts)?.after(blur),
                TotalVariation::new().term(),
                NonNegative::new().term(),
            ]
        }
        "entropy" => vec![Entropy::new().term(), Affine::new(Arc::new(operator), signal)?.term()],
        _ => unreachable!("no problem is called {name}"),
    };
    for term in &mut terms {
        term.function = term.function.clone().scaled(units.objective)?;
    }
    Problem::new(terms)
}
