//! Columns of M = TTᵀ: how every row answers a unit pull on one. They outlast the steps.

use crate::chain::{Chain, Sweep};
use crate::problem::Problem;

/// The entries kept: 4 MiB.
const ROOM: usize = 1 << 19;

/// Each row has one slot. The early stages, whose bounds hold most often, share none.
pub struct Columns {
    rows: usize,
    owners: Vec<Option<usize>>,
    values: Vec<f64>,
}

impl Columns {
    /// Starts with the early stages, so that the first steps are as quick as the later ones.
    pub fn new(problem: &Problem, sweep: &mut Sweep) -> Self {
        let rows = problem.layout.rows();
        let slots = (ROOM / rows).clamp(1, rows);
        let mut columns = Self { rows, owners: vec![None; slots], values: vec![0.0; slots * rows] };
        for row in (0..slots).filter(|row| problem.bounds.is_bounded(row % problem.layout.width)) {
            columns.get(row, &problem.system.factor, sweep);
        }
        columns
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
