//! The matrix of a table's numbers and levels, whose memory follows the cells of the table.

use std::path::Path;

use rayon::prelude::*;

use super::{Category, Coded};
use crate::blocks::{out_of_memory, zeros};
use crate::data::Features;
use crate::error::Result;
use crate::sparse::Sparse;

/// In a fit, an entry of a sparse matrix takes the memory of so many of a dense one.
const SPARSE_COST: usize = 3;

/// The rows of `numbers`, with a 1 for the level of each category.
pub(super) fn features(
    names: Vec<String>,
    numbers: &[f64],
    coded: &[Coded],
    categories: &[Category],
    path: &Path,
) -> Result<Features> {
    let (rows, columns) = (coded[0].codes.len(), names.len());
    let numeric = columns - categories.iter().map(|category| category.levels.len()).sum::<usize>();
    let table = Table { numbers, numeric, coded, categories };
    let cells = numeric + categories.len();
    if columns <= SPARSE_COST * cells {
        let mut values = zeros(rows * columns, path)?;
        values.par_chunks_mut(columns).enumerate().for_each(|(row, values)| {
            table.visit(row, |_, feature, value| values[feature] = value);
        });
        return Ok(Features::Dense { names, values });
    }
    i32::try_from(columns).map_err(|_| out_of_memory(path))?;
    let (mut values, mut indices) = (zeros(rows * cells, path)?, zeros(rows * cells, path)?);
    let entries = values.par_chunks_mut(cells).zip(indices.par_chunks_mut(cells));
    entries.enumerate().for_each(|(row, (values, indices))| {
        table.visit(row, |cell, feature, value| {
            (indices[cell], values[cell]) = (feature as i32, value)
        });
    });
    let mut offsets = zeros(rows + 1, path)?;
    offsets.iter_mut().enumerate().for_each(|(row, offset)| *offset = row * cells);
    Ok(Features::Indicators { names, matrix: Sparse { values, indices, offsets, columns } })
}

struct Table<'a> {
    numbers: &'a [f64],
    /// The count of those in a row.
    numeric: usize,
    coded: &'a [Coded],
    categories: &'a [Category],
}

impl Table<'_> {
    /// Calls `put` with the position, the feature and the value of each cell of a row.
    fn visit(&self, row: usize, mut put: impl FnMut(usize, usize, f64)) {
        let mut numbers = self.numbers[row * self.numeric..][..self.numeric].iter();
        let (mut cell, mut feature) = (0, 0);
        for (category, coded) in self.categories.iter().zip(self.coded) {
            for (feature, &value) in (feature..category.first).zip(&mut numbers) {
                put(cell, feature, value);
                cell += 1;
            }
            put(cell, category.first + coded.codes[row] as usize, 1.0);
            (cell, feature) = (cell + 1, category.features().end);
        }
        numbers.enumerate().for_each(|(at, &value)| put(cell + at, feature + at, value));
    }
}
