//! One column of a file, across its row groups.

use std::ops::Range;

use parquet::column::reader::get_column_reader;
use parquet::file::serialized_reader::SerializedPageReader;

use super::Parquet;
use super::guard::guarded;
use super::values::{Kind, Values};
use crate::error::Result;

/// So many rows are decoded at a time, and stay in the cache until they are converted.
const STEP: usize = 2048;

/// Reads stretches of rows, each of which must follow on the last.
pub(super) struct Cursor<'a> {
    file: &'a Parquet<'a>,
    leaf: usize,
    pub kind: Kind,
    /// The rest of the row group that has been begun. It holds a page, so it goes with its last
    /// row, and the next page can have that memory.
    open: Option<Values>,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a Parquet, column: usize) -> Self {
        let (leaf, kind) = file.columns[column];
        Self { file, leaf, kind, open: None }
    }

    /// Adds these rows of a [native](Kind::is_native) column to `numbers`, with NaN for null.
    pub fn numbers(&mut self, rows: Range<usize>, numbers: &mut Vec<f64>) -> Result<()> {
        self.read(rows, &mut |values, count| values.numbers(count, numbers))
    }

    /// Calls `take` with each of these rows as a table would spell it. Null is blank.
    pub fn texts(&mut self, rows: Range<usize>, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.read(rows, &mut |values, count| values.texts(count, take))
    }

    fn read(
        &mut self,
        mut rows: Range<usize>,
        step: &mut dyn FnMut(&mut Values, usize) -> parquet::errors::Result<()>,
    ) -> Result<()> {
        let starts = &self.file.starts;
        guarded(self.file.path, || {
            while !rows.is_empty() {
                let group = starts.partition_point(|&start| start <= rows.start) - 1;
                let mut values = match self.open.take() {
                    Some(values) => values,
                    None => self.begin(group, rows.start - starts[group])?,
                };
                let end = rows.end.min(starts[group + 1]).min(rows.start + STEP);
                step(&mut values, end - rows.start)?;
                (self.open, rows.start) = ((end < starts[group + 1]).then_some(values), end);
            }
            Ok(())
        })
    }

    fn begin(&self, group: usize, skipped: usize) -> parquet::errors::Result<Values> {
        let Parquet { bytes, footer, starts, .. } = self.file;
        let (chunk, rows) =
            (footer.row_group(group).column(self.leaf), starts[group + 1] - starts[group]);
        let pages = SerializedPageReader::new(bytes.clone(), chunk, rows, None)?;
        let reader = get_column_reader(chunk.column_descr_ptr(), Box::new(pages));
        let mut values = Values::new(reader, self.kind);
        values.skip(skipped).map(|()| values)
    }
}
