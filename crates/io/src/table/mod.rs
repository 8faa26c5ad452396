//! Delimited tables. A sample from the top of a file gives its delimiter, header and decimal mark;
//! the rows are then held to those strictly, so that a wrong guess is an error and not a misreading.

mod columns;
mod dialect;
mod header;
mod record;
mod rows;
mod runs;

use std::path::Path;

use crate::blocks::{parse_blocks, skip_rows};
use crate::data::{Data, Features};
use crate::error::{Place, Result};
use crate::ranks::Ranks;
use crate::request::Request;
use crate::text::Text;
use crate::texts::{Opened, Reader};
pub(crate) use columns::{Role, Selection, fold};
use header::Header;
use rows::{Layout, Rows};

/// The roles of the columns of an array, which go by position.
pub(crate) fn assign_numbered(
    path: &Path,
    width: usize,
    request: &Request,
) -> Result<(Vec<Role>, Selection)> {
    columns::assign(&Header::positions(width, Place::file(path)), request, None)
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
        let length = text.sample()?.len();
        dialect::check_width(text, request.dialect.delimiter)?;
        let sample = &text.pending[..length];
        let delimiter = request.dialect.delimiter.unwrap_or_else(|| dialect::delimiter(sample));
        let records = record::sample(sample, delimiter, usize::MAX);
        if records.is_empty() && text.ended {
            return Ok(None);
        }
        let header = Header::find(&records, request, text)?;
        let (roles, selection) = columns::assign(&header, request, earlier)?;
        let body = &records[header.first_row..];
        let notation = dialect::notation(body, &header, &roles, delimiter, request, text)?;
        skip_rows(text, header.length, delimiter)?;
        Ok(Some(Self { layout: Layout::new(header, roles, delimiter, notation), selection }))
    }

    pub fn delimiter(&self) -> u8 {
        self.layout.delimiter
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.layout.header.notes(&self.layout.roles)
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
        parse_blocks(file.text, Some(layout.delimiter), &mut self.rows, |rows, block| {
            rows.parse(block, &layout)
        })
    }

    fn finish(self: Box<Self>, ranks: Ranks) -> Result<Data> {
        let Self { selection, rows: Rows { count, values, targets, weights, offsets, .. } } = *self;
        let features = Features::Dense { names: selection.features, values };
        Ok(Data {
            target_names: selection.targets,
            weights: selection.weights.map(|_| weights),
            offsets: selection.offset.is_some().then_some(offsets),
            offset_name: selection.offset,
            ..Data::new(count, features, targets, ranks)?
        })
    }
}
