//! Columns of M = TTᵀ: how every row answers a unit pull on one. They outlast the steps.

use crate::chain::{Chain, Sweep};
use crate::model::Layout;

/// The entries kept: 4 MiB.
const ROOM: usize = 1 << 19;

/// Each row has one slot. The early stages, whose bounds hold most often, share none.
pub struct Columns {
    rows: usize,
    owners: Vec<Option<usize>>,
    values: Vec<f64>,
}

impl Columns {
    pub fn new(layout: Layout) -> Self {
        let rows = layout.rows();
        let slots = (ROOM / rows).clamp(1, rows);
        // Not zeros, whose pages would be mapped in the middle of a step.
        Self { rows, owners: vec![None; slots], values: vec![f64::NAN; slots * rows] }
    }

    pub fn clear(&mut self) {
        self.owners.fill(None);
    }

    pub fn get(&mut self, row: usize, factor: &Chain, sweep: &mut Sweep) -> &[f64] {
        let slot = row % self.owners.len();
        let column = &mut self.values[slot * self.rows..][..self.rows];
        if self.owners[slot].replace(row) != Some(row) {
            sweep.gather_row(factor, row);
            sweep.spread(factor, column);
        }
        column
    }
}
