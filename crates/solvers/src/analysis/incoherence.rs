//! How evenly a matrix of low rank spreads over its rows and columns (Candès and Recht, 2009).

use fenchel_core::{Error, Result};
use fenchel_kernels::spectral::Singular;
use fenchel_kernels::{array, threads};

/// The incoherence μ of a row-major matrix with so many `columns`: the least number for which each
/// row of its r leading left singular vectors has a squared norm of at most μr/rows, and likewise
/// on the right. It is 1 if all entries weigh alike, and completion needs about μ times as many.
///
/// r is `rank`, or by default the number of singular values above `precision` times the largest
/// and times the longer side.
pub fn incoherence(
    matrix: &[f64],
    columns: usize,
    rank: Option<usize>,
    precision: f64,
) -> Result<f64> {
    let [left, right] = leverages("matrix", matrix, columns, rank, precision)?;
    Ok(unevenness(&left).max(unevenness(&right)))
}

/// The same of UVᵀ, which is never formed, for row-major factors with `width` independent columns.
pub fn incoherence_of_factors(factors: [&[f64]; 2], width: usize, precision: f64) -> Result<f64> {
    factors.into_iter().try_fold(0.0, |most, factor| {
        let [left, _] = leverages("factors", factor, width, Some(width), precision)?;
        Ok(unevenness(&left).max(most))
    })
}

fn unevenness(leverages: &[f64]) -> f64 {
    leverages.len() as f64 * array::max_norm(leverages) / leverages.iter().sum::<f64>()
}

/// The squared norms of the rows of U and of V, which are those of the rows and columns of UVᵀ.
fn leverages(
    name: &str,
    matrix: &[f64],
    columns: usize,
    rank: Option<usize>,
    precision: f64,
) -> Result<[Vec<f64>; 2]> {
    if matrix.is_empty() || !matrix.len().is_multiple_of(columns) {
        return Err(Error::invalid(name, format!("must be one or more rows of {columns} entries")));
    }
    let rows = matrix.len() / columns;
    threads::install(None, matrix.len(), || {
        let mut singular = Singular::new(rows, columns);
        let values = (singular.load(matrix).and_then(Singular::decompose))
            .ok_or_else(|| Error::invalid(name, "every entry must be finite"))?;
        let floor = precision * values[0] * rows.max(columns) as f64;
        let found = values.partition_point(|&value| value > floor.min(0.01 * values[0]));
        let rank = rank.unwrap_or(found);
        if !(1..=found).contains(&rank) {
            let reason = format!("has the rank {found}, so it has no incoherence of rank {rank}");
            return Err(Error::invalid(name, reason));
        }
        values.iter_mut().enumerate().for_each(|(k, value)| *value = f64::from(k < rank));
        let (mut left, mut right) = (Vec::new(), vec![0.0; columns]);
        for row in singular.recompose().chunks(columns) {
            left.push(row.iter().map(|entry| entry * entry).sum());
            right.iter_mut().zip(row).for_each(|(sum, entry)| *sum += entry * entry);
        }
        Ok([left, right])
    })
}
