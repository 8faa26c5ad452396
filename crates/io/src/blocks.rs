//! Parses text in parallel, in blocks of whole rows, holding only a few blocks at a time.

use std::iter::repeat_with;
use std::path::Path;

use fenchel_kernels::memory::prefer_huge_pages;
use memchr::{memchr_iter, memrchr};
use rayon::prelude::*;

use crate::error::{Error, Place, Result};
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

/// What a parser makes of a block, or of all the files so far.
pub(crate) trait Part: Default + Send {
    /// Moves the rows of `part` to the end of this one.
    fn append(&mut self, part: &mut Self, path: &Path) -> Result<()>;
}

/// A block and its result. Both are reused, since fresh memory costs as much as parsing.
struct Slot<'a, P> {
    block: Block<'a>,
    part: P,
    outcome: Result<()>,
}

/// Parses the rest of `text` onto the end of `whole`. With a `delimiter`, a field in quotes may span
/// lines. Of several errors, the first in the file is returned.
pub(crate) fn parse_blocks<P: Part>(
    mut text: Text,
    delimiter: Option<u8>,
    whole: &mut P,
    parse: impl Fn(&mut P, &Block) -> Result<()> + Sync,
) -> Result<()> {
    let path = text.path.clone();
    let slot = || Slot {
        block: Block { bytes: Vec::new(), path: &path, line: 0 },
        part: P::default(),
        outcome: Ok(()),
    };
    let size = 4 * rayon::current_num_threads().min(32);
    let [mut read, mut parsed] = [(); 2].map(|()| repeat_with(slot).take(size).collect::<Vec<_>>());
    loop {
        // One batch is parsed while the other is emptied into the result and filled again.
        let parse_slot = |slot: &mut Slot<P>| {
            if slot.outcome.is_ok() {
                slot.outcome = parse(&mut slot.part, &slot.block);
            }
        };
        let refill = |Slot { block, part, outcome }: &mut Slot<P>| -> Result<()> {
            std::mem::replace(outcome, Ok(()))?;
            whole.append(part, &path)?;
            block.line = text.line;
            *outcome =
                rows_length(&mut text, delimiter).map(|length| text.take(length, &mut block.bytes));
            if outcome.is_err() {
                (text.ended, text.pending) = (true, Vec::new());
            }
            Ok(())
        };
        let (refilled, ()) = rayon::join(
            || parsed.iter_mut().try_for_each(refill),
            || read.par_iter_mut().with_max_len(1).for_each(parse_slot),
        );
        refilled?;
        std::mem::swap(&mut read, &mut parsed);
        if read
            .iter()
            .chain(&parsed)
            .all(|slot| slot.block.bytes.is_empty() && slot.outcome.is_ok())
        {
            return Ok(());
        }
    }
}

/// Reads until some whole rows are pending or the file ends, and gives their length.
fn rows_length(text: &mut Text, delimiter: Option<u8>) -> Result<usize> {
    loop {
        let lines = if text.ended { text.pending.len() } else { whole_lines(&text.pending) };
        let unclosed = delimiter.and_then(|d| unclosed_quote(&text.pending[..lines], d));
        match unclosed {
            None if lines > 0 || text.ended => return Ok(lines),
            Some(Unclosed { row, .. }) if row > 0 => return Ok(row),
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
    text.take(length, &mut Vec::new());
    Ok(())
}

/// The offsets of a quote that is still open, and of the row that holds it.
struct Unclosed {
    quote: usize,
    row: usize,
}

/// Follows the `csv` crate: a quote opens only at the start of a field, and two stand for one.
fn unclosed_quote(bytes: &[u8], delimiter: u8) -> Option<Unclosed> {
    // A lone quote within a field either closes it or is plain text, so nothing is open after it.
    if let [.., before] = bytes[..memrchr(b'"', bytes)?]
        && ![b'"', b'\n', b'\r', delimiter].contains(&before)
    {
        return None;
    }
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

/// Empties `part` into a result that may outgrow the memory, which is an error and not an abort.
pub(crate) fn extend<T>(whole: &mut Vec<T>, part: &mut Vec<T>, path: &Path) -> Result<()> {
    reserve(whole, part.len(), path).map(|()| whole.append(part))
}

/// So many zeros, unless they outgrow the memory.
pub(crate) fn zeros<T: Clone + Default + Send>(count: usize, path: &Path) -> Result<Vec<T>> {
    let mut zeros = Vec::new();
    add_zeros(&mut zeros, count, path).map(|()| zeros)
}

pub(crate) fn add_zeros<T: Clone + Default + Send>(
    whole: &mut Vec<T>,
    count: usize,
    path: &Path,
) -> Result<()> {
    reserve(whole, count, path)?;
    // The first touch of fresh memory costs more than the rest of its filling.
    whole.par_extend(rayon::iter::repeat_n(T::default(), count).with_min_len(1 << 16));
    Ok(())
}

fn reserve<T>(whole: &mut Vec<T>, more: usize, path: &Path) -> Result<()> {
    let capacity = whole.capacity();
    if whole.try_reserve(more).is_err() && whole.try_reserve_exact(more).is_err() {
        return Err(out_of_memory(path));
    }
    if whole.capacity() != capacity {
        prefer_huge_pages(whole);
    }
    Ok(())
}

pub(crate) fn out_of_memory(path: &Path) -> Error {
    Place::file(path).error("the data do not fit in memory")
}
