//! Parses text in parallel, in blocks of whole rows, holding only a few blocks at a time.

use std::path::Path;

use memchr::memchr_iter;
use rayon::prelude::*;

use crate::error::{Place, Result};
use crate::text::{LONGEST_LINE, Text, count_lines, is_line_end, whole_lines};

const UNCLOSED: &str = "a quote opens here and is never closed";

/// Some whole rows of a file.
pub(crate) struct Block<'a> {
    pub bytes: Vec<u8>,
    path: &'a Path,
    line: usize,
}

impl Block<'_> {
    /// The line that holds the byte at `offset`.
    pub fn place(&self, offset: usize) -> Place {
        Place::line(self.path, self.line + count_lines(&self.bytes[..offset]))
    }
}

/// Parses the rest of `text` and appends the parts in the file's order. With a `delimiter`, a field
/// in quotes may span lines. Of several errors, the first in the file is returned.
pub(crate) fn parse_blocks<Part: Send>(
    mut text: Text,
    delimiter: Option<u8>,
    parse: impl Fn(&Block) -> Result<Part> + Sync,
    mut append: impl FnMut(Part) -> Result<()> + Send,
) -> Result<()> {
    let path = text.path.clone();
    let batch_size = 6 * rayon::current_num_threads().min(32);
    let mut blocks: Vec<Result<Block>> = Vec::new();
    let mut parts: Vec<Result<Part>> = Vec::new();
    loop {
        // One batch is parsed while the one before it is appended and the one after it is read.
        let (parsed, (appended, read)) = rayon::join(
            || blocks.into_par_iter().with_max_len(1).map(|block| parse(&block?)).collect(),
            || {
                rayon::join(
                    || parts.into_iter().try_for_each(|part| append(part?)),
                    || read_batch(&mut text, &path, delimiter, batch_size),
                )
            },
        );
        appended?;
        (parts, blocks) = (parsed, read);
        if parts.is_empty() && blocks.is_empty() {
            return Ok(());
        }
    }
}

fn read_batch<'a>(
    text: &mut Text,
    path: &'a Path,
    delimiter: Option<u8>,
    size: usize,
) -> Vec<Result<Block<'a>>> {
    let mut batch = Vec::new();
    while batch.len() < size && !(text.ended && text.pending.is_empty()) {
        let line = text.line;
        let bytes = take_rows(text, delimiter);
        if bytes.is_err() {
            (text.ended, text.pending) = (true, Vec::new());
        }
        batch.push(bytes.map(|bytes| Block { bytes, path, line }));
    }
    batch
}

fn take_rows(text: &mut Text, delimiter: Option<u8>) -> Result<Vec<u8>> {
    loop {
        let lines = if text.ended { text.pending.len() } else { whole_lines(&text.pending) };
        let unclosed = delimiter.and_then(|d| unclosed_quote(&text.pending[..lines], d));
        match unclosed {
            None if lines > 0 || text.ended => return Ok(text.take(lines)),
            Some(Unclosed { row, .. }) if row > 0 => return Ok(text.take(row)),
            Some(Unclosed { quote, .. }) if text.ended || text.pending.len() >= LONGEST_LINE => {
                return Err(text.error(quote, UNCLOSED));
            }
            _ => text.read_rest_of_row()?,
        }
    }
}

/// Passes over the first `length` pending bytes, which must be whole rows.
pub(crate) fn skip_rows(text: &mut Text, length: usize, delimiter: u8) -> Result<()> {
    if let Some(Unclosed { quote, .. }) = unclosed_quote(&text.pending[..length], delimiter) {
        return Err(text.error(quote, UNCLOSED));
    }
    text.take(length);
    Ok(())
}

/// The offsets of a quote that is still open, and of the row that holds it.
struct Unclosed {
    quote: usize,
    row: usize,
}

/// Follows the `csv` crate: a quote opens only at the start of a field, and two stand for one.
fn unclosed_quote(bytes: &[u8], delimiter: u8) -> Option<Unclosed> {
    let mut quotes = memchr_iter(b'"', bytes);
    let (mut row, mut unquoted) = (0, 0);
    while let Some(quote) = quotes.next() {
        if quote > 0 && bytes[quote - 1] != delimiter && !is_line_end(bytes[quote - 1]) {
            continue;
        }
        if let Some(last) = bytes[unquoted..quote].iter().rposition(|&byte| is_line_end(byte)) {
            row = unquoted + last + 1;
        }
        unquoted = loop {
            match quotes.next() {
                None => return Some(Unclosed { quote, row }),
                Some(at) if bytes.get(at + 1) == Some(&b'"') => quotes.next(),
                Some(at) => break at,
            };
        };
    }
    None
}

/// Appends to a result that may outgrow the memory, which is then an error and not an abort.
pub(crate) fn extend<T: Copy>(whole: &mut Vec<T>, part: &[T], path: &Path) -> Result<()> {
    if whole.try_reserve(part.len()).is_err() && whole.try_reserve_exact(part.len()).is_err() {
        return Err(Place::file(path).error("the data do not fit in memory"));
    }
    whole.extend_from_slice(part);
    Ok(())
}
