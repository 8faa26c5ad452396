//! The stored entries of a sparse matrix as ratings.

use std::collections::HashMap;
use std::path::Path;

use foldhash::fast::RandomState;

use super::Ratings;
use crate::error::{Place, Result};
use crate::matrices::Triplets;
use crate::request::{Dialect, Format};

pub(super) fn read(
    path: &Path,
    format: Format,
    dialect: &Dialect,
    needs_rating: bool,
) -> Result<Ratings> {
    let Triplets { mut rows, mut columns, values, .. } =
        Triplets::read(path, format, dialect, true)?;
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
