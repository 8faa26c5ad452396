//! Small systems written out in full, and operators that show as much of them as a test wants.

use fenchel_core::{Entries, Operator, Result};
use fenchel_kernels::{Matrix, Order, Real, Stop};
use fenchel_systems::{Block, Rows, System, Usage};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

pub const GO: Stop = &|| false;
pub const USAGE: Usage = Usage { factorizations: 2, solves: 1000 };

pub fn random(seed: u64, length: usize) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// Numbers between 10^−decades and 10^decades.
pub fn spread(seed: u64, length: usize, decades: f64) -> Vec<f64> {
    random(seed, length).iter().map(|r| 10f64.powf(decades * r)).collect()
}

pub fn relative_error(got: &[f64], expected: &[f64]) -> f64 {
    fenchel_kernels::array::distance(got, expected) / fenchel_kernels::array::norm(expected)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Dense,
    Triplets,
    /// Products only.
    Opaque,
    /// Products only, and said to be so cheap that nothing else pays.
    Cheap,
}

#[derive(Clone)]
pub struct Table {
    pub rows: usize,
    pub columns: usize,
    pub entries: Vec<(usize, usize, f64)>,
    values: Vec<f64>,
    shown: Shown,
}

impl Table {
    pub fn listed(rows: usize, columns: usize, entries: Vec<(usize, usize, f64)>) -> Self {
        Self { rows, columns, entries, values: Vec::new(), shown: Shown::Triplets }
    }

    pub fn full(seed: u64, rows: usize, columns: usize) -> Self {
        let entries = random(seed, rows * columns).into_iter().enumerate();
        let entries = entries.map(|(k, value)| (k / columns, k % columns, value)).collect();
        Self::listed(rows, columns, entries).shown(Shown::Dense)
    }

    /// `stencil` slid along a line.
    pub fn sliding(size: usize, stencil: &[f64]) -> Self {
        let rows = size + 1 - stencil.len();
        let row = |i| stencil.iter().enumerate().map(move |(k, &value)| (i, i + k, value));
        Self::listed(rows, size, (0..rows).flat_map(row).collect())
    }

    /// The differences between neighbours on a square grid.
    pub fn grid(side: usize) -> Self {
        let size = side * side;
        let across = (0..size).filter(|i| (i + 1) % side != 0).map(|i| (i, i + 1));
        let edges: Vec<_> = across.chain((side..size).map(|i| (i - side, i))).collect();
        let entries = edges.iter().enumerate().flat_map(|(k, &(i, j))| [(k, i, -1.0), (k, j, 1.0)]);
        Self::listed(edges.len(), size, entries.collect())
    }

    /// `count` entries at random in each row.
    pub fn scattered(seed: u64, rows: usize, columns: usize, count: usize) -> Self {
        let places =
            random(seed, rows * count).into_iter().map(|r| (r.abs() * columns as f64) as usize);
        let entries = places.zip(random(seed + 1, rows * count)).enumerate();
        Self::listed(rows, columns, entries.map(|(k, (j, value))| (k / count, j, value)).collect())
    }

    pub fn shown(mut self, shown: Shown) -> Self {
        if shown == Shown::Dense {
            self.values = vec![0.0; self.rows * self.columns];
            self.entries
                .iter()
                .for_each(|&(i, j, value)| self.values[i * self.columns + j] += value);
        }
        Self { shown, ..self }
    }

    pub fn scaled(mut self, factor: impl Fn(usize, usize) -> f64) -> Self {
        self.entries.iter_mut().for_each(|(i, j, value)| *value *= factor(*i, *j));
        let shown = self.shown;
        self.shown(shown)
    }

    pub fn above(mut self, other: &Self) -> Self {
        self.entries.extend(other.entries.iter().map(|&(i, j, value)| (self.rows + i, j, value)));
        self.rows += other.rows;
        let shown = self.shown;
        self.shown(shown)
    }

    /// LᵀL
    pub fn gram(&self) -> Self {
        let rows = self.entries.chunk_by(|a, b| a.0 == b.0);
        let pairs = rows.flat_map(|row| {
            row.iter().flat_map(move |a| row.iter().map(move |b| (a.1, b.1, a.2 * b.2)))
        });
        Self::listed(self.columns, self.columns, pairs.collect()).shown(self.shown)
    }

    pub fn times(&self, x: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.rows];
        self.entries.iter().for_each(|&(i, j, value)| out[i] += value * x[j]);
        out
    }

    pub fn adjoint_times(&self, u: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; self.columns];
        self.entries.iter().for_each(|&(i, j, value)| out[j] += value * u[i]);
        out
    }
}

pub fn convert<T: Real, U: Real>(values: &[T]) -> Vec<U> {
    fenchel_kernels::array::converted(values)
}

impl<T: Real> Operator<T> for Table {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    fn apply(&self, x: &[T], out: &mut [T]) -> Result<()> {
        out.copy_from_slice(&convert(&self.times(&convert(x))));
        Ok(())
    }

    fn apply_adjoint(&self, u: &[T], out: &mut [T]) -> Result<()> {
        out.copy_from_slice(&convert(&self.adjoint_times(&convert(u))));
        Ok(())
    }

    fn work(&self) -> usize {
        match self.shown {
            Shown::Cheap => 0,
            Shown::Triplets => 4 * self.entries.len(),
            _ => self.entries.len(),
        }
    }

    fn entries(&self) -> Option<Entries<'_>> {
        match self.shown {
            Shown::Dense => Matrix::dense(&self.values, self.rows, self.columns, Order::RowMajor)
                .ok()
                .map(|matrix| Entries::Matrix(1.0, matrix)),
            Shown::Triplets => Some(Entries::Triplets(self.entries.clone())),
            Shown::Opaque | Shown::Cheap => None,
        }
    }
}

#[derive(Clone)]
pub enum Piece {
    Identity(Rows<f64>),
    Rows(Table, Rows<f64>),
    Hessian(Table),
}

pub fn system<T: Real>(size: usize, pieces: &[Piece], usage: Usage) -> System<'_, T> {
    let rows = |rows: &Rows<f64>| match rows {
        Rows::Uniform => Rows::Uniform,
        Rows::Fixed(weights) => Rows::Fixed(convert(weights)),
        Rows::Varying => Rows::Varying,
    };
    let blocks = pieces.iter().map(|piece| match piece {
        Piece::Identity(weights) => Block::Rows(None, rows(weights)),
        Piece::Rows(table, weights) => Block::Rows(Some(table), rows(weights)),
        Piece::Hessian(table) => Block::Hessian(table),
    });
    System::new(size, blocks.collect(), usage).unwrap()
}

/// Gaussian elimination with partial pivoting, on rows that end with their right-hand side.
pub fn eliminate(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let size = rows.len();
    for j in 0..size {
        let best =
            (j..size).max_by(|&a, &b| rows[a][j].abs().total_cmp(&rows[b][j].abs())).unwrap();
        rows.swap(j, best);
        let (done, rest) = rows.split_at_mut(j + 1);
        for row in rest.iter_mut().filter(|row| row[j] != 0.0) {
            let factor = row[j] / done[j][j];
            row[j..]
                .iter_mut()
                .zip(&done[j][j..])
                .for_each(|(entry, pivot)| *entry -= factor * pivot);
        }
    }
    let mut x = vec![0.0; size];
    for (j, row) in rows.iter().enumerate().rev() {
        x[j] = (row[size] - (j + 1..size).map(|k| row[k] * x[k]).sum::<f64>()) / row[j];
    }
    x
}

/// The minimizer of ½‖x − v‖² + ½‖Lx − t‖²/compliance, from the augmented system.
pub fn nearest(table: &Table, compliance: f64, v: &[f64], target: &[f64]) -> Vec<f64> {
    let (size, order) = (table.columns, table.columns + table.rows);
    let mut rows = vec![vec![0.0; order + 1]; order];
    for (k, value) in v.iter().chain(target).enumerate() {
        (rows[k][k], rows[k][order]) = (if k < size { 1.0 } else { -compliance }, *value);
    }
    for &(i, j, value) in &table.entries {
        rows[size + i][j] += value;
        rows[j][size + i] += value;
    }
    eliminate(rows)[..size].to_vec()
}
