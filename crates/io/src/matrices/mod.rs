//! Sparse matrices in files of their own: Matrix Market, and SciPy's `.npz`.

mod market;
mod npz;

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use crate::blocks::zeros;
use crate::data::{Data, Features};
use crate::error::{Error, Place, Result};
use crate::ranks::Ranks;
use crate::request::{Dialect, Format, Request, TargetKind};
use crate::sparse::Sparse;
use crate::target::Targets;
pub(crate) use market::BANNER;

const LONGEST_SIDE: usize = i32::MAX as usize;
/// An empty row costs memory that nothing in the file accounts for.
const MOST_EMPTY_ROWS: usize = 10_000_000;

/// A matrix's stored entries, in the order of its file. Their rows and columns count from 0.
#[derive(Default)]
pub(crate) struct Triplets {
    pub shape: (usize, usize),
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    /// Finite, or NaN if that was allowed.
    pub values: Vec<f64>,
}

impl Triplets {
    pub fn read(path: &Path, format: Format, dialect: &Dialect, allows_nan: bool) -> Result<Self> {
        match format {
            Format::Npz => npz::read(path, allows_nan),
            _ => market::read(path, dialect, allows_nan),
        }
    }

    /// Some of the rows, with their repeated entries summed.
    fn into_rows(self, own: Range<usize>, path: &Path) -> Result<Sparse> {
        let Self { shape, rows, columns, values } = self;
        let kept = || (0..rows.len()).filter(|&at| own.contains(&(rows[at] as usize)));
        // Shifted by one, so that the counts become the starts, and those the ends as rows fill.
        let mut offsets = zeros::<usize>(own.len() + 2, path)?;
        kept().for_each(|at| offsets[rows[at] as usize - own.start + 2] += 1);
        (2..offsets.len()).for_each(|row| offsets[row] += offsets[row - 1]);
        let stored = offsets[own.len() + 1];
        let (indices, values) = if stored == rows.len() && rows.is_sorted() {
            offsets.remove(0);
            (columns.into_iter().map(|column| column as i32).collect(), values)
        } else {
            let mut sorted = (zeros(stored, path)?, zeros(stored, path)?);
            for at in kept() {
                let next = &mut offsets[rows[at] as usize - own.start + 1];
                (sorted.0[*next], sorted.1[*next]) = (columns[at] as i32, values[at]);
                *next += 1;
            }
            offsets.pop();
            sorted
        };
        let mut matrix = Sparse { values, indices, offsets, columns: shape.1 };
        let increases =
            |ends: &[usize]| matrix.indices[ends[0]..ends[1]].is_sorted_by(|a, b| a < b);
        if !matrix.offsets.par_windows(2).all(increases) {
            sort_rows(&mut matrix);
            if let Some(at) = matrix.values.iter().position(|sum| !sum.is_finite()) {
                let row = own.start + matrix.offsets.partition_point(|&start| start <= at) - 1;
                let place = Place::row(path, row).column(matrix.indices[at] as usize, None);
                return Err(place.error("the sum of its repeated entries is not a finite number"));
            }
        }
        Ok(matrix)
    }
}

/// Puts each row in order, and sums the entries of one column, as SciPy does.
fn sort_rows(matrix: &mut Sparse) {
    let Sparse { values, indices, offsets, .. } = matrix;
    let (mut start, mut stored, mut row) = (0, 0, Vec::new());
    for end in &mut offsets[1..] {
        row.clear();
        row.extend((start..*end).map(|at| (indices[at], values[at])));
        row.sort_by_key(|&(index, _)| index);
        for repeats in row.chunk_by(|a, b| a.0 == b.0) {
            indices[stored] = repeats[0].0;
            values[stored] = repeats.iter().map(|&(_, value)| value).sum();
            stored += 1;
        }
        start = std::mem::replace(end, stored);
    }
    indices.truncate(stored);
    values.truncate(stored);
}

pub(crate) fn check_shape((rows, columns): (usize, usize)) -> std::result::Result<(), String> {
    match rows.max(columns) {
        ..=LONGEST_SIDE => Ok(()),
        _ => Err(format!("it is {rows} by {columns}, and the limit of each is {LONGEST_SIDE}")),
    }
}

/// This rank's even share of the rows. Each rank reads the whole file.
pub(crate) fn read_features(
    path: &Path,
    format: Format,
    request: &Request,
    ranks: Ranks,
) -> Result<Data> {
    let names_columns = request.named_columns().next().is_some() || !request.ignore.is_empty();
    if names_columns || request.target_kind != TargetKind::Unused {
        return Err(Error::Usage(format!(
            "every column of {} is a feature; --target, --weights and --offset name .npy files",
            path.display()
        )));
    }
    ranks.check_access(&[path])?;
    let read = || {
        let triplets = Triplets::read(path, format, &request.dialect, false)?;
        let (shape @ (rows, columns), wanted) = (triplets.shape, request.fewest_columns);
        let refuse = |reason| Err(Place::file(path).error(reason));
        if rows > triplets.values.len() + MOST_EMPTY_ROWS {
            return refuse(format!("the limit is {MOST_EMPTY_ROWS} more rows than entries"));
        }
        if columns < wanted {
            return refuse(format!(
                "the model has {wanted} features, but the matrix has {columns} columns"
            ));
        }
        Ok((shape, triplets.into_rows(ranks.share(rows), path)?))
    };
    let (shape, matrix) = ranks.agree(read())?;
    ranks.check_shape(path, shape)?;
    Data::new(matrix.rows(), Features::Sparse { matrix, index_base: 1 }, Targets::default(), ranks)
}
