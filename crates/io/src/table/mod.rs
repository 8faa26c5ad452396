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
use crate::data::{Data, Features, Reader};
use crate::error::{Place, Result};
use crate::request::Request;
use crate::text::Text;
use columns::Selection;
pub(crate) use columns::{Role, fold};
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

pub(crate) struct TableReader<'a> {
    request: &'a Request,
    /// The columns that the first file gave, which later files must have too.
    selection: Option<Selection>,
    rows: Rows,
    notes: Vec<String>,
}

impl<'a> TableReader<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, selection: None, rows: Rows::default(), notes: Vec::new() }
    }
}

impl Reader for TableReader<'_> {
    fn read(&mut self, mut text: Text) -> Result<()> {
        let request = self.request;
        let length = text.sample()?.len();
        dialect::check_width(&text, request.dialect.delimiter)?;
        let sample = &text.pending[..length];
        let delimiter = request.dialect.delimiter.unwrap_or_else(|| dialect::delimiter(sample));
        let records = record::sample(sample, delimiter, usize::MAX);
        if records.is_empty() && text.ended {
            return Ok(());
        }
        let header = Header::find(&records, request, &text)?;
        let (roles, selection) = columns::assign(&header, request, self.selection.as_ref())?;
        let body = &records[header.first_row..];
        let notation = dialect::notation(body, &header, &roles, delimiter, request, &text)?;
        self.notes.extend(header.notes(&roles));
        skip_rows(&mut text, header.length, delimiter)?;

        self.selection.get_or_insert(selection);
        let layout = Layout::new(header, roles, delimiter, notation);
        parse_blocks(text, Some(delimiter), &mut self.rows, |rows, block| {
            rows.parse(block, &layout)
        })
    }

    fn finish(self: Box<Self>) -> Data {
        let Rows { count, values, targets, weights, offsets, .. } = self.rows;
        let selection = self.selection.unwrap_or_default();
        Data {
            target_names: selection.targets,
            weights: selection.weights.map(|_| weights),
            offsets: selection.offset.is_some().then_some(offsets),
            offset_name: selection.offset,
            notes: self.notes,
            ..Data::new(count, Features::Dense { names: selection.features, values }, targets)
        }
    }
}
