//! The caller's data, checked and copied.

use fenchel_core::{Error, Result, Watch};
use fenchel_kernels::{Matrix, MatrixError, Order};

use crate::sparse::Sparse;

/// A bound of this size or more is no bound. Files and other solvers write 1e20 or 1e30.
pub const INFINITE_BOUND: f64 = 1e19;
/// The most rows and columns, and the most entries, which keeps every index within 31 bits.
const MOST_LINES: usize = 1 << 27;
const MOST_ENTRIES: usize = 1 << 28;
/// Beyond this size, and below its inverse, squares leave the range of `f64`.
const LARGEST: f64 = 1e100;
/// A matrix that was computed in single precision is symmetric only to this.
const ASYMMETRY: f64 = 1e-6;

/// The rows of a matrix that must have this `shape`.
pub fn matrix(name: &str, given: &Matrix, shape: (usize, usize), watch: &Watch) -> Result<Sparse> {
    let (rows, columns) = (given.rows(), given.columns());
    let refuse = |reason| Err(Error::invalid(name, reason));
    if (rows, columns) != shape {
        return refuse(format!("must be {} × {}, not {rows} × {columns}", shape.0, shape.1));
    }
    if rows.max(columns) > MOST_LINES || given.stored() > MOST_ENTRIES {
        let limit = format!("{MOST_LINES} rows and columns, and {MOST_ENTRIES} entries");
        return refuse(format!("is larger than the limit of {limit}"));
    }
    let copy = Sparse::of(given, &|| watch.is_cancelled())?;
    let Some(at) = copy.values.iter().position(|value| !is_in_range(*value)) else {
        return Ok(copy);
    };
    let row = copy.offsets.partition_point(|&offset| offset <= at) - 1;
    let (column, value) = (copy.indices[at] as usize, copy.values[at]);
    refuse(match value.is_finite() {
        true => format!("the entry at row {row}, column {column} is beyond ±1e100; rescale it"),
        false => MatrixError::NotFinite { row, column, value }.to_string(),
    })
}

fn is_in_range(value: f64) -> bool {
    value.abs() <= LARGEST
}

/// Both triangles of P, which is given whole or by its upper triangle.
pub fn symmetric(given: &Matrix, size: usize, watch: &Watch) -> Result<Sparse> {
    // Most matrices are symmetric, and so can be read in the order in which they lie.
    let as_stored = if given.order() == Order::RowMajor { given } else { &given.transpose() };
    if let Some(rows) =
        matrix("P", as_stored, (size, size), watch).ok().filter(Sparse::is_symmetric)
    {
        return Ok(rows);
    }
    let rows = matrix("P", given, (size, size), watch)?;
    let columns = matrix("P", &given.transpose(), (size, size), watch)?;
    let is_upper = (0..size).all(|i| rows.entries(i).next().is_none_or(|(j, _)| j >= i));
    let roots: Vec<f64> = (0..size).map(|i| rows.split_row(i).1.abs().sqrt()).collect();
    let (mut whole, mut merged) = (Sparse::zeros(0), Vec::new());
    for i in 0..size {
        let (mut own, mut mirrored) = (rows.entries(i).peekable(), columns.entries(i).peekable());
        while let Some(j) = own.peek().into_iter().chain(mirrored.peek()).map(|at| at.0).min() {
            let a = own.next_if(|at| at.0 == j).map_or(0.0, |at| at.1);
            let b = mirrored.next_if(|at| at.0 == j).map_or(0.0, |at| at.1);
            if !is_upper && (a - b).abs() > ASYMMETRY * roots[i] * roots[j] {
                let reason = format!(
                    "is not symmetric: it has {a} at row {i}, column {j}, and {b} at row {j}, \
                     column {i}. Pass the whole matrix or its upper triangle"
                );
                return Err(Error::invalid("P", reason));
            }
            merged.push((j, if is_upper && i != j { a + b } else { 0.5 * (a + b) }));
        }
        whole.push_row(merged.drain(..));
    }
    Ok(whole)
}

fn check_length(name: &str, vector: &[f64], length: usize, what: &str) -> Result<()> {
    match vector.len() == length {
        true => Ok(()),
        false => {
            Err(Error::invalid(name, format!("has {} entries, for {length} {what}", vector.len())))
        }
    }
}

pub fn check_costs(q: &[f64], length: usize) -> Result<()> {
    check_length("q", q, length, "variables")?;
    match q.iter().position(|value| !is_in_range(*value)) {
        Some(j) => Err(Error::invalid("q", format!("entry {j} is {:e}, not within ±1e100", q[j]))),
        None => Ok(()),
    }
}

pub fn check_bounds(l: &[f64], u: &[f64], length: usize) -> Result<()> {
    check_length("l", l, length, "rows of A")?;
    check_length("u", u, length, "rows of A")?;
    for (i, (&l, &u)) in l.iter().zip(u).enumerate() {
        let (name, reason) = match () {
            () if l.is_nan() || l >= INFINITE_BOUND => ("l", format!("{l:e}, not below 1e19")),
            () if u.is_nan() || u <= -INFINITE_BOUND => ("u", format!("{u:e}, not above -1e19")),
            () if l > u => ("l", format!("{l}, above the {u} of u")),
            () => continue,
        };
        return Err(Error::invalid(name, format!("entry {i} is {reason}")));
    }
    Ok(())
}
