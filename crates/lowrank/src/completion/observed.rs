//! The caller's known entries, checked and put in the solvers' form.

use fenchel_core::{Error, Result};
use fenchel_kernels::{Matrix, array};

use super::entries::{Entries, Lines};
use super::labels::Labels;
use crate::units::power_of_four;

/// The most rows, and the most columns.
const MOST_LINES: usize = 1 << 28;
/// Squared errors of entries within these sizes can be reported.
const SIZES: (f64, f64) = (1e-140, 1e140);

/// The known entries of a matrix. A zero is known; NaN is not. A pair that is given more than once
/// counts once, with the mean of its values.
pub struct Observed {
    pub(super) shape: [usize; 2],
    /// The rows and the columns that have an entry. `entries` has only those.
    pub(super) occupied: [Vec<u32>; 2],
    /// In multiples of `unit`, a power of four.
    pub(super) entries: Entries,
    pub(super) unit: f64,
    pub(super) labels: Option<[Labels; 2]>,
    pub(super) repeats: usize,
}

impl Observed {
    /// The stored entries of a sparse matrix, or those of a dense one that are not NaN.
    pub fn from_matrix(matrix: &Matrix) -> Result<Self> {
        let shape = checked_shape([matrix.rows(), matrix.columns()])?;
        let mut known = Vec::with_capacity(if matrix.is_sparse() { matrix.stored() } else { 0 });
        matrix.visit_entries(|i, j, value| {
            if !value.is_nan() {
                known.push((i as u32, j as u32, value));
            }
        });
        Self::new(shape, known.iter().copied(), None)
    }

    /// The entry at (`rows[k]`, `columns[k]`) is `values[k]`.
    pub fn from_triplets(shape: [usize; 2], places: [&[u32]; 2], values: &[f64]) -> Result<Self> {
        Self::new(checked_shape(shape)?, triplets(shape, places, values)?, None)
    }

    /// The same, for a matrix with a row and a column for each of these labels.
    pub fn labelled(labels: [Labels; 2], places: [&[u32]; 2], values: &[f64]) -> Result<Self> {
        let shape = checked_shape([labels[0].len(), labels[1].len()])?;
        Self::new(shape, triplets(shape, places, values)?, Some(labels))
    }

    /// The number of distinct pairs.
    pub fn count(&self) -> usize {
        self.entries[0].values.len()
    }

    fn new(
        shape: [usize; 2],
        known: impl Iterator<Item = (u32, u32, f64)> + Clone + Send,
        labels: Option<[Labels; 2]>,
    ) -> Result<Self> {
        let mut rows = Lines::sorted(shape[0], known);
        let size = array::max_norm(&rows.values);
        if rows.values.is_empty() {
            return Err(Error::invalid("observed", "has no known entry"));
        }
        if size != 0.0 && !(SIZES.0..=SIZES.1).contains(&size) {
            let is_largest = |value: f64| value.is_infinite() || value.abs() == size;
            let (i, j, value) = rows.iter().find(|entry| is_largest(entry.2)).unwrap_or_default();
            let [i, j] = [(0, i), (1, j)].map(|(side, at)| match &labels {
                Some(labels) => format!("{:?}", labels[side].names()[at as usize]),
                None => at.to_string(),
            });
            let (least, most) = SIZES;
            return Err(Error::invalid(
                "observed",
                format!(
                    "the entry at ({i}, {j}) is {value:e}; the largest must be finite, and from {least:e} to {most:e} in size"
                ),
            ));
        }
        let unit = if size == 0.0 { 1.0 } else { power_of_four(size) };
        array::scale(&mut rows.values, unit.recip());
        let repeats = merge_repeats(&mut rows, shape[1]);
        let mut entries = rows.with_transpose(shape[1]);
        let occupied = [0, 1].map(|side| drop_empty_lines(&mut entries, side));
        Ok(Self { shape, occupied, entries, unit, labels, repeats })
    }
}

fn checked_shape(shape: [usize; 2]) -> Result<[usize; 2]> {
    match shape {
        [rows, columns] if rows.max(columns) > MOST_LINES => Err(Error::invalid(
            "observed",
            format!(
                "is {rows}×{columns}, past the limit of {MOST_LINES} rows or columns; give large ids as labels"
            ),
        )),
        _ => Ok(shape),
    }
}

fn triplets(
    shape: [usize; 2],
    [rows, columns]: [&[u32]; 2],
    values: &[f64],
) -> Result<impl Iterator<Item = (u32, u32, f64)> + Clone> {
    if rows.len() != values.len() || columns.len() != values.len() {
        let (rows, columns, values) = (rows.len(), columns.len(), values.len());
        let reason = format!(
            "has {rows} rows, {columns} columns and {values} values, which must be as many"
        );
        return Err(Error::invalid("observed", reason));
    }
    let all = rows.iter().zip(columns).zip(values).map(|((&i, &j), &value)| (i, j, value));
    match all.clone().find(|&(i, j, _)| i as usize >= shape[0] || j as usize >= shape[1]) {
        Some((i, j, _)) => {
            Err(Error::invalid("observed", format!("({i}, {j}) is outside the shape {shape:?}")))
        }
        None => Ok(all.filter(|entry| !entry.2.is_nan())),
    }
}

/// Replaces the values of each pair by their mean, and counts those that were dropped.
fn merge_repeats(rows: &mut Lines, columns: usize) -> usize {
    // For each column, one past where it was last written, and the number of values there.
    let mut latest = vec![(0, 0.0); columns];
    let (mut end, mut read) = (0, 0);
    for row in 0..rows.count() {
        rows.starts[row] = end;
        while read < rows.starts[row + 1] {
            let (place, value) = (rows.places[read], rows.values[read]);
            let (after, count) = &mut latest[place as usize];
            if *after > rows.starts[row] {
                *count += 1.0;
                rows.values[*after - 1] += (value - rows.values[*after - 1]) / *count;
            } else {
                (rows.places[end], rows.values[end]) = (place, value);
                end += 1;
                (*after, *count) = (end, 1.0);
            }
            read += 1;
        }
    }
    let last = rows.count();
    rows.starts[last] = end;
    rows.places.truncate(end);
    rows.values.truncate(end);
    read - end
}

/// Numbers the lines of one side that have entries afresh, and returns their old numbers.
fn drop_empty_lines(entries: &mut Entries, side: usize) -> Vec<u32> {
    let lines = &mut entries[side];
    let all = lines.count();
    let occupied: Vec<u32> =
        (0..all as u32).filter(|&i| !lines.span(i as usize).is_empty()).collect();
    if occupied.len() < all {
        lines.starts.dedup();
        let mut renumbered = vec![0; all];
        (0..).zip(&occupied).for_each(|(new, &old)| renumbered[old as usize] = new);
        entries[1 - side].places.iter_mut().for_each(|place| *place = renumbered[*place as usize]);
    }
    occupied
}
