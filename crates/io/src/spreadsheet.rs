//! Writes columns as CSV that is safe to open in a spreadsheet.

use std::borrow::Cow;

use std::io::{self, Write};

use crate::number::Notation;

/// The cells of one column.
#[derive(Clone, Debug)]
pub enum Column<'a> {
    /// Numbers, written so that they are read back exactly. NaN is written as `NA`.
    Numbers(Vec<f64>),
    /// Text.
    Text(Vec<&'a str>),
}

impl Column<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Text(cells) => cells.len(),
        }
    }
}

/// Writes a header and the rows of named columns of equal length.
pub fn write_csv(columns: &[(String, Column)], out: &mut dyn Write) -> io::Result<()> {
    write(columns, true, out)
}

/// Writes further rows, below those of [`write_csv`].
pub fn append_csv(columns: &[(String, Column)], out: &mut dyn Write) -> io::Result<()> {
    write(columns, false, out)
}

fn write(columns: &[(String, Column)], has_header: bool, out: &mut dyn Write) -> io::Result<()> {
    write_rows(columns, has_header, &mut csv::Writer::from_writer(out)).map_err(|error| {
        match error.into_kind() {
            // The caller tells a closed pipe from a full disk by the error's kind.
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        }
    })
}

fn write_rows(
    columns: &[(String, Column)],
    has_header: bool,
    writer: &mut csv::Writer<&mut dyn Write>,
) -> csv::Result<()> {
    if has_header {
        writer.write_record(columns.iter().map(|(name, _)| inert(name).into_owned()))?;
    }
    let mut number = zmij::Buffer::new();
    for row in 0..columns.first().map_or(0, |(_, column)| column.rows()) {
        for (_, column) in columns {
            match column {
                Column::Text(cells) => writer.write_field(inert(cells[row]).as_bytes())?,
                Column::Numbers(cells) if cells[row].is_nan() => writer.write_field("NA")?,
                Column::Numbers(cells) => writer.write_field(number.format(cells[row]))?,
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.flush()?)
}

/// Text that neither a spreadsheet nor a terminal will act on.
fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.len() > 1
        && text.starts_with(['=', '+', '-', '@'])
        && Notation::PLAIN.parse(text.as_bytes()).is_none();
    match (is_formula, printable(text)) {
        (true, text) => format!("'{text}").into(),
        (false, text) => text,
    }
}

/// `text` with its control characters spelled out, as in `\n`.
pub fn printable(text: &str) -> Cow<'_, str> {
    // The last two are not allowed in XML.
    let is_control = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_control) {
        return text.into();
    }
    let spell =
        |c: char| if is_control(c) { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect::<String>().into()
}
