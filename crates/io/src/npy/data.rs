//! Features, targets, weights and offsets from arrays.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use super::{Array, is_npy};
use crate::data::{Data, Features};
use crate::error::{Error, Place, Result};
use crate::number::Notation;
use crate::ranks::Ranks;
use crate::request::{Request, TargetKind};
use crate::table::{Role, assign_numbered};
use crate::target::Targets;

/// Reads a matrix as a table with no header.
pub fn read_features(path: &Path, request: &Request, ranks: Ranks) -> Result<Data> {
    let array = open_share(path, ranks)?;
    let (roles, selection) = assign_numbered(path, array.columns, request)?;
    let having = |role: Role| {
        let index = roles.iter().position(|&other| other == role)?;
        Some(Column { array: &array, path, index })
    };
    let target_roles = (0..selection.targets.len()).map(Role::Target).chain([Role::Class]);
    let target_columns: Vec<_> = target_roles.filter_map(having).collect();
    let targets = ranks.agree(targets(&target_columns, request))?;
    let weights = having(Role::Weight).map(|column| ranks.agree(column.weights())).transpose()?;
    let offsets = having(Role::Offset).map(|column| ranks.agree(column.numbers())).transpose()?;

    let mut columns = vec![0; selection.features.len()];
    for (column, role) in roles.iter().enumerate() {
        if let Role::Feature(feature) = *role {
            columns[feature] = column;
        }
    }
    let mut notes = Vec::new();
    let unasked = roles.iter().filter(|&&role| role == Role::Ignored).count();
    if request.features.is_some() && unasked > request.ignore.len() {
        let (file, width, used) = (path.display(), array.columns, columns.len());
        notes.push(format!("{file}: the model reads {used} of the {width} columns, by position"));
    }
    let rows = array.rows;
    let features = Features::Array { names: selection.features, columns, array };
    Ok(Data {
        target_names: selection.targets,
        offset_name: selection.offset,
        weights,
        offsets,
        notes,
        ..Data::new(rows, features, targets, ranks)?
    })
}

/// This rank's even share of the rows.
fn open_share(path: &Path, ranks: Ranks) -> Result<Array> {
    let array = ranks.agree(Array::open_rows(path, &|rows| ranks.share(rows)))?;
    ranks.check_shape(path, (array.all_rows, array.columns))?;
    Ok(array)
}

/// Adds to `data` whichever of the targets, weights and offsets `request` names by a file.
pub fn attach(data: &mut Data, request: &Request, ranks: Ranks) -> Result<()> {
    let first: usize = data.rows_by_rank[..ranks.rank()].iter().sum();
    let (own, all) = (first..first + data.rows, data.rows_by_rank.iter().sum());
    let open_beside = |name: &String| ranks.agree(open_beside(name, &own, all));
    if request.targets.iter().any(is_npy) {
        let open = |name| Ok((Path::new(name), open_beside(name)?));
        let files = request.targets.iter().map(open).collect::<Result<Vec<_>>>()?;
        let columns = files.iter().flat_map(|(path, array)| {
            (0..array.columns).map(move |index| Column { array, path, index })
        });
        let columns: Vec<_> = columns.collect();
        data.target_names = columns.iter().map(Column::name).collect();
        data.set_targets(ranks.agree(targets(&columns, request))?, ranks)?;
    }
    let vector = |name: &String, read: fn(Column) -> Result<Vec<f64>>| {
        let (path, array) = (Path::new(name), open_beside(name)?);
        ranks.agree(match array.columns {
            1 => read(Column { array: &array, path, index: 0 }),
            width => Err(Place::file(path).error(format!("it has {width} columns, not one"))),
        })
    };
    if let Some(name) = request.weights.as_ref().filter(|name| is_npy(name)) {
        data.weights = Some(vector(name, |column| column.weights())?);
    }
    if let Some(name) = request.offset.as_ref().filter(|name| is_npy(name)) {
        data.offsets = Some(vector(name, |column| column.numbers())?);
        data.offset_name = Some(name.clone());
    }
    Ok(())
}

/// Opens the `own` rows of an array that goes with so many `rows` of features.
fn open_beside(name: &String, own: &Range<usize>, rows: usize) -> Result<Array> {
    if !is_npy(name) {
        return Err(Error::Usage("the targets must be all columns or all .npy files".into()));
    }
    let pick = |found| if found == rows { own.clone() } else { 0..0 };
    let array = Array::open_rows(name.as_ref(), &pick)?;
    if array.all_rows != rows {
        let reason = format!("it has {} rows, but the features have {rows}", array.all_rows);
        return Err(Place::file(name.as_ref()).error(reason));
    }
    Ok(array)
}

fn targets(columns: &[Column], request: &Request) -> Result<Targets> {
    let mut targets = Targets::default();
    match (request.target_kind, columns) {
        (_, []) => {}
        (TargetKind::Classes, [column]) => {
            let mut known = HashMap::new();
            for row in 0..column.array.rows {
                let label = column.number(row)?;
                let class = match known.get(&label.to_bits()) {
                    Some(&class) => class,
                    None => {
                        let (text, place) = (label.to_string(), || column.place(row));
                        let class = targets.class(text.as_bytes(), Notation::PLAIN, place)?;
                        *known.entry(label.to_bits()).or_insert(class)
                    }
                };
                targets.values.push(class);
            }
        }
        (TargetKind::Classes, [first, ..]) => {
            let reason = format!("class labels take one column, not {}", columns.len());
            return Err(Place::file(first.path).error(reason));
        }
        (_, [first, ..]) => {
            let rows = (0..first.array.rows).flat_map(|row| columns.iter().map(move |c| (c, row)));
            targets.values = rows.map(|(column, row)| column.number(row)).collect::<Result<_>>()?;
        }
    }
    Ok(targets)
}

#[derive(Clone, Copy)]
struct Column<'a> {
    array: &'a Array,
    path: &'a Path,
    index: usize,
}

impl Column<'_> {
    /// The file's stem, with the position if it has several columns.
    fn name(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        if self.array.columns == 1 { stem.into() } else { format!("{stem}_{}", self.index + 1) }
    }

    fn place(&self, row: usize) -> Place {
        Place::row(self.path, self.array.first_row + row).column(self.index, None)
    }

    fn number(&self, row: usize) -> Result<f64> {
        match self.array.get(row, self.index) {
            value if value.is_finite() => Ok(value),
            value => Err(self.place(row).error(format!("{value} is not a finite number"))),
        }
    }

    fn numbers(self) -> Result<Vec<f64>> {
        (0..self.array.rows).map(|row| self.number(row)).collect()
    }

    fn weights(self) -> Result<Vec<f64>> {
        let weights = self.numbers()?;
        match weights.iter().position(|&weight| weight < 0.0) {
            Some(row) => {
                Err(self.place(row).error(format!("the weight {} is negative", weights[row])))
            }
            None => Ok(weights),
        }
    }
}
