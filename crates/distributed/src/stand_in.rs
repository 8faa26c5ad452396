//! The shard of an agent that has no rows.

use fenchel_core::Result;
use fenchel_kernels::{Matrix, Order};

/// One row without weight. It stands in for none, so that no loop need allow for that.
pub struct StandIn {
    entries: Vec<f64>,
    /// Values that every loss accepts.
    pub targets: Vec<f64>,
}

impl StandIn {
    /// The weights of its rows.
    pub const WEIGHTS: &[f64] = &[0.0];

    /// With so many `columns` and `targets`.
    pub fn new(columns: usize, targets: usize) -> Self {
        Self { entries: vec![0.0; columns], targets: vec![1.0; targets] }
    }

    /// Its row.
    pub fn matrix(&self) -> Result<Matrix<'_>> {
        Ok(Matrix::dense(&self.entries, 1, self.entries.len(), Order::RowMajor)?)
    }
}
