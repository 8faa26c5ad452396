//! Delimited tables. A sample from the top of a file gives its delimiter, header and decimal mark;
//! the rows are then held to those strictly, so that a wrong guess is an error and not a misreading.

mod columns;
mod dialect;
mod header;
mod kinds;
mod looks;
pub(crate) mod parquet;
mod record;
mod rows;
mod rules;
mod runs;

use std::collections::HashSet;
use std::iter::repeat;
use std::path::Path;

use crate::blocks::skip_rows;
use crate::categories::Coded;
use crate::data::{Data, Features};
use crate::error::{Place, Result};
use crate::matrices;
use crate::ranks::Ranks;
use crate::request::{Dialect, Request};
use crate::text::Text;
use crate::texts::{Opened, Reader};
pub(crate) use columns::{Columns, Role, Selection, fold};
pub(crate) use dialect::has_double_colons;
pub(crate) use header::Header;
use kinds::Cells;
pub(crate) use looks::names_identifiers;
use record::Record;
pub(crate) use rows::{Layout, Rows};
pub(crate) use rules::Rules;

/// The roles of the columns of an array, which go by position.
pub(crate) fn assign_numbered(
    path: &Path,
    width: usize,
    request: &Request,
) -> Result<(Vec<Role>, Selection)> {
    columns::assign(&Header::positions(width, Place::file(path)), request, None)
}

/// The first rows of a table, split into fields.
pub(crate) struct Sample {
    pub header: Header,
    records: Vec<Record>,
    delimiter: u8,
}

impl Sample {
    /// `None` if `text` is blank. A name that `is_wanted`, once folded, marks the header, and
    /// so do all the `features` of a model.
    pub fn read(
        text: &mut Text,
        dialect: &Dialect,
        is_wanted: &dyn Fn(&str) -> bool,
        features: &[String],
    ) -> Result<Option<Self>> {
        if text.pending.starts_with(matrices::BANNER) {
            return Err(text.error(0, "this is a Matrix Market file; pass --format mtx"));
        }
        let length = text.sample()?.len();
        dialect::check_width(text, dialect.delimiter)?;
        let sample = &text.pending[..length];
        let delimiter = dialect.delimiter.unwrap_or_else(|| dialect::delimiter(sample));
        let records = record::sample(sample, delimiter, usize::MAX);
        if records.is_empty() && text.ended {
            return Ok(None);
        }
        let header = Header::find(&records, dialect.header, is_wanted, features, text)?;
        Ok(Some(Self { header, records, delimiter }))
    }

    /// The rows below the header.
    pub fn body(&self) -> &[Record] {
        &self.records[self.header.first_row..]
    }

    /// Finds the features that are text.
    fn judge(&self, roles: &[Role], selection: &mut Selection, text: &Text) -> Result<()> {
        let body = &self.body()[..self.body().len().min(Cells::most_rows(roles.len()))];
        let fields =
            body.iter().flat_map(|row| row.fields().chain(repeat(&b""[..])).take(roles.len()));
        let place = &|row: usize| text.place(body[row].start);
        Cells { header: &self.header, fields: fields.collect(), place }.judge(roles, selection)
    }

    /// Settles how the rows are read, and passes over what stands above them.
    pub fn into_layout(
        self,
        roles: Vec<Role>,
        request: &Request,
        text: &mut Text,
    ) -> Result<Layout> {
        let notation = dialect::notation(
            self.body(),
            &self.header,
            &roles,
            self.delimiter,
            request.dialect.decimal,
            text,
        )?;
        skip_rows(text, self.header.length, self.delimiter)?;
        Ok(Layout::new(Rules::new(self.header, roles, request), self.delimiter, notation))
    }
}

/// What the top of a table says of its rows.
pub(crate) struct Top {
    layout: Layout,
    pub selection: Selection,
}

impl Top {
    /// Reads `text` up to its first row, unless it is blank. It must have the columns of an
    /// `earlier` file.
    pub fn read(
        text: &mut Text,
        request: &Request,
        earlier: Option<&Selection>,
    ) -> Result<Option<Self>> {
        let features = request.features.as_deref().unwrap_or_default();
        let wanted = features.iter().chain(request.named_columns());
        let wanted: HashSet<_> = wanted.map(|name| fold(name)).collect();
        let Some(sample) =
            Sample::read(text, &request.dialect, &|name| wanted.contains(name), features)?
        else {
            return Ok(None);
        };
        let (mut roles, mut selection) = columns::assign(&sample.header, request, earlier)?;
        if earlier.is_none() && request.features.is_none() {
            sample.judge(&roles, &mut selection, text)?;
        }
        kinds::separate(&mut roles, &selection.categories);
        Ok(Some(Self { layout: sample.into_layout(roles, request, text)?, selection }))
    }

    pub fn delimiter(&self) -> u8 {
        self.layout.delimiter
    }

    pub fn notes(&self) -> Vec<String> {
        self.layout.rules.header.notes(&self.layout.rules.roles)
    }
}

pub(crate) struct TableReader {
    /// The columns that the first file gave.
    selection: Selection,
    rows: Rows,
}

impl TableReader {
    pub fn new(selection: Selection) -> Self {
        Self { selection, rows: Rows::default() }
    }
}

impl Reader for TableReader {
    fn read(&mut self, file: Opened) -> Result<()> {
        let layout = file.top.expect("every file is of the first one's kind").layout;
        self.rows.read(file.text, &layout)
    }

    fn finish(self: Box<Self>, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
        into_data(self.selection, self.rows, ranks)
    }
}

/// The rows, less their categories. All ranks call it together.
fn into_data(selection: Selection, rows: Rows, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
    let Rows { count, values, mut labels, targets, weights, offsets, notes, .. } = rows;
    labels.resize_with(selection.categories.len(), Default::default);
    let (mut names, mut coded) = (Vec::new(), Vec::new());
    let mut categories = selection.categories.into_iter().zip(labels).peekable();
    for (feature, name) in selection.features.into_iter().enumerate() {
        match categories.next_if(|(column, _)| column.feature == feature) {
            Some((column, labels)) => {
                coded.push(Coded { name, column, levels: labels.names, codes: labels.codes })
            }
            None => names.push(name),
        }
    }
    let data = Data {
        target_names: selection.targets,
        weights: selection.weights.map(|_| weights),
        offsets: selection.offset.is_some().then_some(offsets),
        offset_name: selection.offset,
        notes: [selection.notes, notes].concat(),
        ..Data::new(count, Features::Dense { names, values }, targets, ranks)?
    };
    Ok((data, coded))
}
