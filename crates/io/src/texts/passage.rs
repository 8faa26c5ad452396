//! Finds where the rows start, and on which lines, far into a file.
//!
//! A line end may lie within quotes that opened on another rank's bytes. So each rank notes what its
//! own bytes would do in every state of quoting, and those notes, joined in order, give the true one.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memchr_iter, memrchr_iter};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Opened;
use crate::error::Result;
use crate::table::Top;
use crate::text::{
    LONGEST_LINE, STEP, byte_order_mark, cannot_read, count_lines, is_line_end, line_length,
    open_at,
};

/// As in the `csv` crate, a quote opens only at the start of a field, and two stand for one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Quoting {
    Outside,
    Inside,
    /// Outside, unless the last quote is the first of two.
    Closed,
}

/// What some consecutive bytes of a file do to a reader.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Passage {
    /// The offset past them.
    end: u64,
    /// The byte before that.
    last: u8,
    /// The line ends that begin in them.
    lines: usize,
    /// The state at their end, for each state at their start.
    quoting: [Quoting; 3],
}

impl Passage {
    fn empty(offset: u64, last: u8) -> Self {
        let quoting = [Quoting::Outside, Quoting::Inside, Quoting::Closed];
        Self { end: offset, last, lines: 0, quoting }
    }

    fn then(self, next: Self) -> Self {
        let quoting = self.quoting.map(|state| next.quoting[state as usize]);
        Self { lines: self.lines + next.lines, quoting, ..next }
    }

    /// Takes in the next `bytes`. Quotes count only in a table, which has a `delimiter`.
    fn extend(&mut self, bytes: &[u8], delimiter: Option<u8>) {
        if let Some(delimiter) = delimiter.filter(|_| memchr(b'"', bytes).is_some()) {
            self.follow_quotes(bytes, delimiter);
        }
        self.lines += count_lines(bytes) - usize::from(self.splits_line_end(bytes));
        self.end += bytes.len() as u64;
        self.last = bytes.last().copied().unwrap_or(self.last);
    }

    fn follow_quotes(&mut self, bytes: &[u8], delimiter: u8) {
        let before = |at: usize| bytes[..at].last().copied().unwrap_or(self.last);
        let starts_field = |at| before(at) == delimiter || is_line_end(before(at));
        // A lone quote within a field closes it or is plain text, so what is before it has no effect.
        let lone = memrchr_iter(b'"', bytes).find(|&at| {
            !starts_field(at) && before(at) != b'"' && bytes.get(at + 1).is_some_and(|&b| b != b'"')
        });
        let (from, mut quoting) =
            lone.map_or((0, self.quoting), |at| (at + 1, [Quoting::Outside; 3]));
        for at in memchr_iter(b'"', &bytes[from..]).map(|at| from + at) {
            quoting = quoting.map(|state| match state {
                Quoting::Inside => Quoting::Closed,
                Quoting::Closed if before(at) == b'"' => Quoting::Inside,
                _ if starts_field(at) => Quoting::Inside,
                _ => Quoting::Outside,
            });
        }
        self.quoting = quoting;
    }

    fn splits_line_end(&self, next: &[u8]) -> bool {
        self.last == b'\r' && next.starts_with(b"\n")
    }

    /// Whether a passage that began with a row ends with one.
    fn ends_row(&self, next: &[u8]) -> bool {
        is_line_end(self.last)
            && !self.splits_line_end(next)
            && self.quoting[Quoting::Outside as usize] != Quoting::Inside
    }
}

/// The rows of a file that [can be cut](crate::text::can_cut).
pub(super) struct Body<'a> {
    path: &'a Path,
    delimiter: Option<u8>,
    /// All that stands above them.
    top: Passage,
}

impl<'a> Body<'a> {
    pub fn new(file: &'a Opened) -> Result<Self> {
        let (text, path) = (&file.text, &file.text.path);
        let mark = byte_order_mark(path).map_err(|e| cannot_read(path, e))?;
        let start = Passage::empty(mark.map_or(0, |(_, length)| length as u64), b'\n');
        // Decoding moves the offsets, but not the lines. A title may hold any quotes.
        let whole = Self { path, delimiter: None, top: start };
        let has_rows = !(text.ended && text.pending.is_empty());
        let top = whole.walk(start, |top| has_rows && top.lines + 1 >= text.line, u64::MAX)?;
        Ok(Self { path, delimiter: file.top.as_ref().map(Top::delimiter), top })
    }

    /// The passage through those of `bytes` that hold rows.
    pub fn survey(&self, bytes: Range<u64>) -> Result<Passage> {
        let (start, end) = (bytes.start.max(self.top.end), bytes.end.max(self.top.end));
        let parts =
            (end - start).div_ceil(STEP as u64).clamp(1, rayon::current_num_threads() as u64);
        let edge = |part: u64| start + (end - start) * part / parts;
        let parts = (0..parts).into_par_iter().map(|part| self.scan(edge(part)..edge(part + 1)));
        let parts = parts.collect::<io::Result<Vec<_>>>().map_err(|e| cannot_read(self.path, e))?;
        Ok(parts[1..].iter().copied().fold(parts[0], Passage::then))
    }

    fn scan(&self, bytes: Range<u64>) -> io::Result<Passage> {
        let has_previous = bytes.start > self.top.end;
        let mut file = open_at(self.path, bytes.start - u64::from(has_previous))?;
        let mut last = [self.top.last];
        file.read_exact(&mut last[..usize::from(has_previous)])?;
        let (mut passage, mut buffer) = (Passage::empty(bytes.start, last[0]), vec![0; STEP]);
        while passage.end < bytes.end {
            let block = &mut buffer[..(bytes.end - passage.end).min(STEP as u64) as usize];
            file.read_exact(block)?;
            passage.extend(block, self.delimiter);
        }
        Ok(passage)
    }

    /// The offset and the line of the first row that starts after these consecutive `passages`.
    pub fn row_after(&self, passages: &[Passage]) -> Result<(u64, usize)> {
        let cut = passages.iter().copied().fold(self.top, Passage::then);
        // A row that goes on past this is refused by the rank that has its start.
        let rows = self.walk(cut, |_| true, cut.end + 2 * LONGEST_LINE as u64)?;
        Ok((rows.end, rows.lines + 1))
    }

    /// Extends `passage` to the first end of a row that `will_do`, or to about the offset `limit`.
    fn walk(
        &self,
        mut passage: Passage,
        will_do: impl Fn(&Passage) -> bool,
        limit: u64,
    ) -> Result<Passage> {
        let fault = |error| cannot_read(self.path, error);
        let mut file = BufReader::new(open_at(self.path, passage.end).map_err(fault)?);
        loop {
            let next = file.fill_buf().map_err(fault)?;
            if next.is_empty()
                || passage.end >= limit
                || (passage.ends_row(next) && will_do(&passage))
            {
                return Ok(passage);
            }
            let length = next.len().min(line_length(next) + 1);
            passage.extend(&next[..length], self.delimiter);
            file.consume(length);
        }
    }
}
