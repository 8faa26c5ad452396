//! A block as the factorizations see it: entries and weights in `f64`.

use std::sync::Arc;

use fenchel_core::Result;
use fenchel_kernels::{Matrix, Order, Stop, Values, array, memory};

use super::Csr;

/// Listed entries that fill this share of a matrix go through the dense kernels.
const DENSE_FROM: f64 = 0.3;
/// Smaller matrices gain nothing from them.
const FEWEST_DENSE_ENTRIES: usize = 1 << 10;

/// Gives a factor and a dense matrix, whose product holds a block's entries.
pub(crate) trait Source: Send + Sync {
    fn matrix(&self, stop: Stop) -> Result<(f64, Matrix<'_>)>;
}

/// A row-major matrix and its number of columns.
impl Source for (Vec<f64>, usize) {
    fn matrix(&self, _: Stop) -> Result<(f64, Matrix<'_>)> {
        Ok((1.0, Matrix::dense(&self.0, self.0.len() / self.1, self.1, Order::RowMajor)?))
    }
}

#[derive(Clone)]
pub(crate) struct Dense<'p> {
    pub source: Arc<dyn Source + 'p>,
    pub rows: usize,
    pub columns: usize,
    /// The block is the transpose of what the source gives.
    pub is_transposed: bool,
    /// The work of getting at the entries for the first time.
    pub setup: usize,
}

#[derive(Clone)]
pub(crate) enum Body<'p> {
    Identity(usize),
    Sparse(Arc<Csr>),
    Dense(Dense<'p>),
}

impl Body<'_> {
    pub fn listed(entries: Csr) -> Self {
        let (rows, columns, stored) = (entries.rows(), entries.columns, entries.stored());
        let is_full = stored as f64 >= DENSE_FROM * rows as f64 * columns as f64;
        if !is_full || stored < FEWEST_DENSE_ENTRIES || stored <= rows {
            return Self::Sparse(Arc::new(entries));
        }
        let mut values = memory::zeros(rows * columns);
        entries.visit(|i, j, value| values[i * columns + j] = value);
        Self::Dense(Dense {
            source: Arc::new((values, columns)),
            rows,
            columns,
            is_transposed: false,
            setup: 0,
        })
    }

    pub fn transposed(&self) -> Self {
        match self {
            Self::Identity(size) => Self::Identity(*size),
            Self::Sparse(entries) => Self::Sparse(Arc::new(entries.transposed())),
            Self::Dense(dense) => Self::Dense(Dense {
                rows: dense.columns,
                columns: dense.rows,
                is_transposed: !dense.is_transposed,
                ..dense.clone()
            }),
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Identity(size) => *size,
            Self::Sparse(entries) => entries.rows(),
            Self::Dense(dense) => dense.rows,
        }
    }

    pub fn setup(&self) -> usize {
        if let Self::Dense(dense) = self { dense.setup } else { 0 }
    }

    pub fn as_sparse(&self) -> Option<&Csr> {
        if let Self::Sparse(entries) = self { Some(entries) } else { None }
    }

    /// Calls `visit(row, column, value)` once on each entry.
    pub fn visit(&self, stop: Stop, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        match self {
            Self::Identity(size) => (0..*size).for_each(|i| visit(i, i, 1.0)),
            Self::Sparse(entries) => entries.visit(visit),
            Self::Dense(dense) => {
                let (factor, matrix) = dense.source.matrix(stop)?;
                matrix.visit_entries(|i, j, value| {
                    let (i, j) = if dense.is_transposed { (j, i) } else { (i, j) };
                    visit(i, j, factor * value)
                });
            }
        }
        Ok(())
    }
}

/// A block's scale and weights in one factorization.
pub(crate) struct Setting<'s> {
    pub scale: f64,
    pub weights: Option<Values<'s>>,
    /// The weights are new.
    pub is_stale: bool,
}

/// scale·LᵀWL, or scale·P.
#[derive(Clone)]
pub(crate) struct Term<'p> {
    pub block: usize,
    pub body: Body<'p>,
    pub is_hessian: bool,
    pub is_varying: bool,
    pub is_diagonal: bool,
    pub scale: f64,
    /// Empty if all are one.
    pub weights: Vec<f64>,
    /// What was assembled from the weights is out of date.
    pub is_stale: bool,
}

impl<'p> Term<'p> {
    pub fn new(block: usize, body: Body<'p>, is_hessian: bool, is_varying: bool) -> Self {
        let is_diagonal = match &body {
            Body::Identity(_) => true,
            Body::Sparse(entries) if is_hessian => {
                entries.patterns().zip(0..).all(|(row, i)| row.iter().all(|&j| j == i))
            }
            Body::Sparse(entries) => entries.patterns().all(|row| row.len() <= 1),
            Body::Dense(_) => false,
        };
        Self {
            block,
            body,
            is_hessian,
            is_varying,
            is_diagonal,
            scale: 0.0,
            weights: Vec::new(),
            is_stale: true,
        }
    }

    pub fn set(&mut self, setting: &Setting) {
        self.scale = setting.scale;
        if let Some(weights) = setting.weights.as_ref().filter(|_| setting.is_stale) {
            self.weights.clear();
            self.weights.extend(weights.stored());
            self.is_stale = true;
        }
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    /// out ← out + its diagonal
    pub fn add_diagonal(&self, out: &mut [f64], stop: Stop) -> Result<()> {
        let scale = self.scale;
        match &self.body {
            Body::Identity(_) if self.weights.is_empty() => {
                array::update(out, [], move |d, []| d + scale)
            }
            Body::Identity(_) => array::add(out, scale, &self.weights),
            body if self.is_hessian => {
                body.visit(stop, |i, j, value| out[j] += if i == j { scale * value } else { 0.0 })?
            }
            body => {
                body.visit(stop, |i, j, value| out[j] += scale * self.weight(i) * value * value)?
            }
        }
        Ok(())
    }
}
