//! A sparse matrix as a reader builds it.

use rayon::prelude::*;

/// Compressed sparse rows. Within a row the indices increase strictly.
#[derive(Clone, Debug, PartialEq)]
pub struct Sparse {
    /// The stored values, row after row.
    pub values: Vec<f64>,
    /// Each value's column.
    pub indices: Vec<i32>,
    /// Where each row starts in `values`, and lastly where they end.
    pub offsets: Vec<usize>,
    /// The number of columns.
    pub columns: usize,
}

impl Default for Sparse {
    fn default() -> Self {
        Self { values: Vec::new(), indices: Vec::new(), offsets: vec![0], columns: 0 }
    }
}

impl Sparse {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The columns that store a value, in increasing order.
    pub fn occupied_columns(&self) -> Vec<usize> {
        let mut indices = self.indices.clone();
        indices.par_sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| index as usize).collect()
    }

    /// Keeps only the columns `kept`, which must increase, and numbers them from 0.
    pub fn keep_columns(&mut self, kept: &[usize]) {
        const DROPPED: i32 = -1;
        self.indices.par_iter_mut().for_each(|index| {
            *index = kept.binary_search(&(*index as usize)).map_or(DROPPED, |new| new as i32);
        });
        let (mut start, mut stored) = (0, 0);
        for end in &mut self.offsets[1..] {
            for entry in start..*end {
                if self.indices[entry] != DROPPED {
                    self.indices[stored] = self.indices[entry];
                    self.values[stored] = self.values[entry];
                    stored += 1;
                }
            }
            start = std::mem::replace(end, stored);
        }
        self.indices.truncate(stored);
        self.values.truncate(stored);
        self.columns = kept.len();
    }
}
