//! A table's rows as fields of text, split by the `csv` crate.

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::text::is_line_end;

/// A row.
#[derive(Default)]
pub(crate) struct Record {
    raw: ByteRecord,
    /// Whether fields are separated by runs of spaces, which leave empty fields in `raw`.
    aligned: bool,
    /// The offset of its first byte.
    pub start: usize,
    /// The offset past its line end.
    pub end: usize,
}

impl Record {
    /// The fields, without the spaces around them.
    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        self.raw.iter().filter(|field| !(self.aligned && field.is_empty())).map(|field| {
            // The `csv` crate leaves the quotes on a field that starts with a space.
            match field.trim_ascii() {
                [b'"', inner @ .., b'"'] if field[0] != b'"' => inner,
                trimmed => trimmed,
            }
        })
    }

    pub fn is_blank(&self) -> bool {
        self.fields().all(<[u8]>::is_empty)
    }

    /// The number of fields, up to the last that is not empty.
    pub fn width(&self) -> usize {
        let filled = self.fields().enumerate().filter(|(_, field)| !field.is_empty());
        filled.last().map_or(0, |(column, _)| column + 1)
    }
}

pub(super) struct Records<'a> {
    bytes: &'a [u8],
    reader: Reader<&'a [u8]>,
    aligned: bool,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8], delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(delimiter);
        Self { bytes, reader: builder.from_reader(bytes), aligned: delimiter == b' ' }
    }

    /// Reads the next row that is not blank, if there is one.
    pub fn read(&mut self, record: &mut Record) -> bool {
        while self.read_any(record) {
            if !record.is_blank() {
                return true;
            }
        }
        false
    }

    /// Likewise, but a blank row counts if it has a delimiter or quotes.
    pub fn read_any(&mut self, record: &mut Record) -> bool {
        record.aligned = self.aligned;
        loop {
            let start = self.reader.position().byte() as usize;
            // Reading from memory, with rows of any length, cannot fail.
            if !self.reader.read_byte_record(&mut record.raw).unwrap_or(false) {
                return false;
            }
            let end = self.reader.position().byte() as usize;
            let is_delimited = record.raw.len() > 1 && !self.aligned;
            if is_delimited || !record.is_blank() || self.bytes[start..end].contains(&b'"') {
                let blank = self.bytes[start..].iter().take_while(|&&byte| is_line_end(byte));
                record.start = start + blank.count();
                record.end = end + usize::from(self.bytes[end - 1..].starts_with(b"\r\n"));
                return true;
            }
        }
    }
}

/// The first rows of `bytes`, at most `most` of them.
pub(super) fn sample(bytes: &[u8], delimiter: u8, most: usize) -> Vec<Record> {
    let mut records = Records::new(bytes, delimiter);
    let next = || {
        let mut record = Record::default();
        records.read(&mut record).then_some(record)
    };
    std::iter::from_fn(next).take(most).collect()
}
