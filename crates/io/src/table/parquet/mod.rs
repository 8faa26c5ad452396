//! Parquet files as tables. Their columns get the same roles, under the same rules, as those of text.

mod column;
mod guard;
mod rows;
mod values;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use rayon::prelude::*;
use serde_json::Value;

use super::kinds::{self, Cells};
use super::{Header, Role, Rows, Rules, Selection, columns, into_data, looks};
use crate::categories::Coded;
use crate::data::Data;
use crate::error::{Place, Result, quote};
use crate::mapping::Contents;
use crate::ranks::Ranks;
use crate::request::Request;
use column::Cursor;
use guard::{damaged, guarded};
use values::Kind;

/// A file whose footer has been read.
pub(crate) struct Parquet<'a> {
    path: &'a Path,
    bytes: Arc<Bytes>,
    footer: ParquetMetaData,
    /// For each column, its position among the leaves of the schema, and what it holds.
    columns: Vec<(usize, Kind)>,
    names: Vec<String>,
    /// The columns of pandas's index, if it has names.
    index: Vec<usize>,
    /// The first row of each row group, and lastly the number of rows.
    starts: Vec<usize>,
}

/// This rank's even share of the rows, less their categories.
pub(crate) fn read(paths: &[&Path], request: &Request, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
    ranks.check_access(paths)?;
    let files =
        ranks.agree(paths.iter().map(|path| Parquet::open(path)).collect::<Result<Vec<_>>>())?;
    let total = files.iter().fold(0, |total, file| file.rows().saturating_add(total));
    ranks.check_shape(paths[0], (total, files[0].names.len()))?;
    let read = || {
        // Spark leaves parts with no rows, which say nothing of what is text.
        let lead = files.iter().find(|file| file.rows() > 0).unwrap_or(&files[0]);
        let mut selection = lead.select(request)?;
        selection.notes.extend(lead.partitions(&files));
        let (own, mut rows, mut above) = (ranks.share(total), Rows::default(), 0_usize);
        for file in &files {
            let header = file.header();
            let (mut roles, _) = columns::assign(&header, request, Some(&selection))?;
            kinds::separate(&mut roles, &selection.categories);
            selection.notes.extend(header.notes(&roles));
            let within = |row: usize| row.saturating_sub(above).min(file.rows());
            let rules = Rules::new(header, roles, request);
            file.read(within(own.start)..within(own.end), &rules, &mut rows)?;
            above = above.saturating_add(file.rows());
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
        let bytes = Arc::new(Bytes::from_owner(Contents::open(path)?));
        let footer = guarded(path, || ParquetMetaDataReader::new().parse_and_finish(&*bytes))?;
        let schema = footer.file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        let names = fields.iter().map(|field| field.name().trim().to_owned()).collect();
        let mut columns = vec![(0, Kind::Nested); fields.len()];
        for leaf in
            (0..schema.num_columns()).filter(|&leaf| schema.get_column_root(leaf).is_primitive())
        {
            columns[schema.get_column_root_idx(leaf)] = (leaf, Kind::of(&schema.column(leaf)));
        }
        let mut starts = vec![0_usize];
        for group in footer.row_groups() {
            // Memory is spent on the strength of this number.
            let is_borne_out = group.columns().iter().all(|c| c.num_values() >= group.num_rows());
            let rows = usize::try_from(group.num_rows()).ok().filter(|_| is_borne_out);
            let end = rows.and_then(|rows| rows.checked_add(starts[starts.len() - 1]));
            starts.push(end.ok_or_else(|| damaged(path, "its counts of rows disagree"))?);
        }
        let mut file = Self { path, bytes, footer, columns, names, index: Vec::new(), starts };
        file.heed_pandas();
        Ok(file)
    }

    /// Only pandas's own record tells its index from data, and its periods from integers.
    fn heed_pandas(&mut self) -> Option<()> {
        let pairs = self.footer.file_metadata().key_value_metadata()?;
        let record = pairs.iter().find(|pair| pair.key == "pandas")?.value.as_ref()?;
        let record: Value = serde_json::from_str(record).ok()?;
        let column = |name: &Value| self.names.iter().position(|own| name == own);
        let index = record["index_columns"].as_array()?.iter().filter_map(column);
        self.index = index.filter(|&at| !self.names[at].starts_with("__index_level_")).collect();
        for entry in record["columns"].as_array()? {
            let stored = entry["numpy_type"].as_str()?;
            if stored.starts_with("period") || stored.starts_with("timedelta") {
                self.columns[column(&entry["field_name"])?].1 = Kind::Time;
            }
        }
        Some(())
    }

    pub fn rows(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub fn header(&self) -> Header {
        let header = Header::of_names(self.names.clone(), Place::file(self.path));
        Header { index: self.index.clone(), ..header }
    }

    /// Notes on the columns that a data set keeps only in the names of its folders, as `town=Ely`.
    fn partitions(&self, files: &[Self]) -> Vec<String> {
        let note = |folder: &Path| {
            let (column, _) = folder.file_name()?.to_str()?.split_once('=')?;
            let varies = files.iter().any(|other| !other.path.starts_with(folder));
            (varies && !self.names.iter().any(|name| name == column)).then(|| {
                format!(
                    "{}: the column {} is only in the names of the folders, and is left out; \
                     save the table in one piece to fit it",
                    folder.display(),
                    quote(column)
                )
            })
        };
        self.path.ancestors().skip(1).filter_map(note).collect()
    }

    /// The columns to read, and which of them are text.
    fn select(&self, request: &Request) -> Result<Selection> {
        let header = self.header();
        let (roles, mut selection) = columns::assign(&header, request, None)?;
        if request.features.is_some() {
            return Ok(selection);
        }
        let rows = self.rows().min(Cells::most_rows(roles.len()));
        let sample = |(column, role): (usize, &Role)| {
            let is_in_doubt = match self.columns[column].1 {
                Kind::Whole { .. } | Kind::Text | Kind::Uuid => true,
                // A look costs a page of each. But pandas makes floats of ids with a gap.
                Kind::Real => looks::may_name_identifiers(&self.names[column]),
                _ => false,
            };
            let mut fields = Vec::new();
            if is_in_doubt && matches!(role, Role::Feature(_)) {
                Cursor::new(self, column)
                    .texts(0..rows, &mut |field| fields.push(field.to_vec()))?;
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
}
