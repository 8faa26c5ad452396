//! The known entries of a matrix as ratings.

use std::collections::HashMap;
use std::path::Path;

use foldhash::fast::RandomState;

use super::Ratings;
use crate::error::{Place, Result};
use crate::matrices::{Triplets, check_shape};
use crate::npy::Array;
use crate::request::{Dialect, Format};

pub(super) fn read(
    path: &Path,
    format: Format,
    dialect: &Dialect,
    needs_rating: bool,
) -> Result<Ratings> {
    let Triplets { mut rows, mut columns, values, .. } = match format {
        Format::Npy => known_entries(path)?,
        _ => Triplets::read(path, format, dialect, true)?,
    };
    if values.is_empty() {
        return Err(Place::file(path).error("the matrix has no entries"));
    }
    let base = u32::from(format == Format::MatrixMarket);
    let (users, items) = rayon::join(|| renumber(&mut rows, base), || renumber(&mut columns, base));
    let names = ["user", "item", "rating"][..2 + usize::from(needs_rating)].iter();
    Ok(Ratings {
        users,
        items,
        rows,
        columns,
        values: if needs_rating { values } else { Vec::new() },
        names: names.map(|&name| name.into()).collect(),
        notes: vec![format!(
            "{}: the users are the rows and the items the columns, counted from {base}",
            path.display()
        )],
    })
}

/// Those of a NumPy array that are not NaN.
fn known_entries(path: &Path) -> Result<Triplets> {
    let array = Array::open(path)?;
    let mut known = Triplets { shape: (array.rows, array.columns), ..Triplets::default() };
    check_shape(known.shape).map_err(|reason| Place::file(path).error(reason))?;
    for row in 0..array.rows {
        for column in (0..array.columns).filter(|&column| !array.get(row, column).is_nan()) {
            known.rows.push(row as u32);
            known.columns.push(column as u32);
            known.values.push(array.get(row, column));
        }
    }
    if known.values.len() == array.rows * array.columns {
        return Err(Place::file(path).error(
            "the array has no NaN, and so no hole; save rows of user, item and rating as a table",
        ));
    }
    Ok(known)
}

/// Numbers the `indices` in the order in which they first appear, and gives their ids.
fn renumber(indices: &mut [u32], base: u32) -> Vec<String> {
    let (mut known, mut ids) = (HashMap::<_, _, RandomState>::default(), Vec::new());
    for index in indices {
        *index = *known.entry(*index).or_insert_with(|| {
            ids.push((*index + base).to_string());
            ids.len() as u32 - 1
        });
    }
    ids
}
