//! Parquet files as tables. Their columns get the same roles, under the same rules, as those of text.

mod column;
mod rows;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use rayon::prelude::*;

use super::kinds::{self, Cells};
use super::{Header, Role, Rows, Rules, Selection, columns, into_data};
use crate::categories::Coded;
use crate::data::Data;
use crate::error::{Error, Place, Result};
use crate::mapping::Contents;
use crate::ranks::Ranks;
use crate::request::Request;
use column::{Cursor, Kind};

/// A file whose footer has been read.
pub(crate) struct Parquet<'a> {
    path: &'a Path,
    reader: SerializedFileReader<Bytes>,
    /// For each column, its position among the leaves of the schema, and what it holds.
    columns: Vec<(usize, Kind)>,
    names: Vec<String>,
    /// The number of rows in each row group, and in all.
    groups: Vec<usize>,
    pub rows: usize,
}

/// This rank's even share of the rows, less their categories.
pub(crate) fn read(paths: &[&Path], request: &Request, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
    ranks.check_access(paths)?;
    let files =
        ranks.agree(paths.iter().map(|path| Parquet::open(path)).collect::<Result<Vec<_>>>())?;
    let total = files.iter().fold(0, |total, file| file.rows.saturating_add(total));
    ranks.check_shape(paths[0], (total, files[0].names.len()))?;
    let read = || {
        // Spark leaves parts with no rows, which say nothing of what is text.
        let lead = files.iter().find(|file| file.rows > 0).unwrap_or(&files[0]);
        let mut selection = lead.select(request)?;
        let (own, mut rows, mut above) = (ranks.share(total), Rows::default(), 0_usize);
        for file in &files {
            let header = file.header();
            let (mut roles, _) = columns::assign(&header, request, Some(&selection))?;
            kinds::separate(&mut roles, &selection.categories);
            selection.notes.extend(header.notes(&roles));
            let within = |row: usize| row.saturating_sub(above).min(file.rows);
            file.read(
                within(own.start)..within(own.end),
                &Rules::new(header, roles, request),
                &mut rows,
            )?;
            above = above.saturating_add(file.rows);
        }
        Ok((selection, rows))
    };
    let (selection, rows) = ranks.agree(read())?;
    into_data(selection, rows, ranks)
}

impl<'a> Parquet<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        if path.is_dir() {
            let parts = path.join("*.parquet");
            return Err(Place::file(path)
                .error(format!("this is a folder; name its files, as in {}", parts.display())));
        }
        let bytes = Bytes::from_owner(Contents::open(path)?);
        let reader = guarded(path, || SerializedFileReader::new(bytes))?;
        let schema = reader.metadata().file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        let names = fields.iter().map(|field| field.name().trim().to_owned()).collect();
        let mut columns = vec![(0, Kind::Nested); fields.len()];
        for leaf in
            (0..schema.num_columns()).filter(|&leaf| schema.get_column_root(leaf).is_primitive())
        {
            columns[schema.get_column_root_idx(leaf)] = (leaf, Kind::of(&schema.column(leaf)));
        }
        let groups =
            reader.metadata().row_groups().iter().map(|group| usize::try_from(group.num_rows()));
        let groups: Vec<_> =
            groups.collect::<std::result::Result<_, _>>().map_err(|e| damaged(path, e))?;
        let rows = groups.iter().fold(0, |rows, group| group.saturating_add(rows));
        Ok(Self { path, reader, columns, names, groups, rows })
    }

    pub fn header(&self) -> Header {
        let line = Place::file(self.path);
        Header { names: self.names.clone(), named: true, line, first_row: 0, length: 0 }
    }

    /// The columns to read, and which of them are text.
    fn select(&self, request: &Request) -> Result<Selection> {
        let header = self.header();
        let (roles, mut selection) = columns::assign(&header, request, None)?;
        let Some(group) =
            self.groups.iter().position(|&rows| rows > 0).filter(|_| request.features.is_none())
        else {
            return Ok(selection);
        };
        let rows = self.groups[group].min(Cells::most_rows(roles.len()));
        let sample = |(column, role): (usize, &Role)| {
            let mut fields = Vec::new();
            // Real numbers are in no doubt, and a look at them would cost a page of each.
            if matches!(
                (role, self.columns[column].1),
                (Role::Feature(_), Kind::Whole { .. } | Kind::Text | Kind::Uuid)
            ) {
                let mut cursor = self.cursor(group, column)?;
                guarded(self.path, || {
                    cursor.texts(rows, &mut |field| fields.push(field.to_vec()))
                })?;
            }
            Ok(fields)
        };
        let columns = roles.par_iter().enumerate().map(sample).collect::<Result<Vec<_>>>()?;
        let row = |row: usize| {
            columns.iter().map(move |column| column.get(row).map_or(&[][..], Vec::as_slice))
        };
        let (fields, place) =
            ((0..rows).flat_map(row).collect(), &|row| Place::row(self.path, row));
        Cells { header: &header, fields, place }.judge(&roles, &mut selection)?;
        Ok(selection)
    }

    fn cursor(&self, group: usize, column: usize) -> Result<Cursor> {
        let (leaf, kind) = self.columns[column];
        guarded(self.path, || Cursor::new(&*self.reader.get_row_group(group)?, leaf, kind))
    }
}

/// Runs a step of the `parquet` crate, which trusts a file's insides enough to panic on some.
fn guarded<T>(path: &Path, step: impl FnOnce() -> parquet::errors::Result<T>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(outcome) => outcome.map_err(|error| damaged(path, error)),
        Err(_) => Err(damaged(path, "it is damaged")),
    }
}

fn damaged(path: &Path, cause: impl ToString) -> Error {
    let cause = match cause.to_string() {
        cause if cause.contains("Disabled feature") => {
            "save it with snappy, zstd or gzip as its compression".into()
        }
        cause => cause.replace("Parquet error: ", ""),
    };
    Place::file(path).error(format!("cannot read this Parquet file: {cause}"))
}
