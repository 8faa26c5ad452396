//! Works out a table's delimiter and decimal mark.

use memchr::{memchr, memchr_iter, memmem};

use super::columns::Role;
use super::header::{Header, TOP_ROWS};
use super::record::{self, Record};
use crate::error::{Result, quote};
use crate::number::{DecimalMark, Notation, is_number};
use crate::text::{Text, double_colons_to_tabs, line_length};

const MOST_COLUMNS: usize = 5_000_000;
/// The last wins a tie: commas may be decimal marks, and the others may not.
const DELIMITERS: [u8; 4] = *b",|;\t";

/// Refuses a line with too many columns before memory is spent on splitting it.
pub(super) fn check_width(text: &Text, given: Option<u8>) -> Result<()> {
    let sample = &text.pending;
    let mut start = 0;
    while start + MOST_COLUMNS <= sample.len() {
        let line = &sample[start..][..line_length(&sample[start..])];
        let is_too_wide = |delimiter| memchr_iter(delimiter, line).count() >= MOST_COLUMNS;
        if given.map_or_else(|| DELIMITERS.into_iter().chain([b' ']).any(is_too_wide), is_too_wide)
        {
            return Err(text.error(
                start,
                format!("the row has more than the limit of {MOST_COLUMNS} columns"),
            ));
        }
        start += line.len() + 1;
    }
    Ok(())
}

/// The delimiter under which the most of `sample` reads as numbers.
pub(super) fn delimiter(sample: &[u8]) -> u8 {
    let scores = DELIMITERS.map(|delimiter| (score(sample, delimiter), delimiter));
    let (best, delimiter) = scores.into_iter().max_by_key(|&(score, _)| score).unwrap_or_default();
    match best {
        // Text is full of spaces, so they are the last resort.
        Score { numbers: 0, is_even: false, .. } if score(sample, b' ').numbers > 0 => b' ',
        Score { numbers: 0, fields: 0, .. } => b',',
        _ => delimiter,
    }
}

/// Whether `::` does better between the fields than the `given` delimiter, or than any.
pub(crate) fn has_double_colons(sample: &[u8], given: Option<u8>) -> bool {
    if given.is_some_and(|given| given != b':') || memmem::find(sample, b"::").is_none() {
        return false;
    }
    let mut tabbed = sample.to_vec();
    double_colons_to_tabs(&mut tabbed);
    given.is_some() || score(&tabbed, b'\t') > score(sample, delimiter(sample))
}

/// How well a delimiter splits the top of a table.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The bytes that read as numbers. The rest only break a tie at none, in a table of text.
    numbers: usize,
    /// Whether the rows below any title are equally wide.
    is_even: bool,
    fields: usize,
}

fn score(sample: &[u8], delimiter: u8) -> Score {
    if memchr(delimiter, sample).is_none() {
        return Score::default();
    }
    let records = record::sample(sample, delimiter, TOP_ROWS);
    let split: Vec<_> = records.iter().filter(|row| row.fields().nth(1).is_some()).collect();
    if split.is_empty() || 2 * split.len() < records.len() {
        return Score::default();
    }
    let fields = || split.iter().flat_map(|row| row.fields());
    let widths = records[records.len() / 2..].iter().map(|row| row.fields().count());
    let is_even = widths.clone().min() == widths.max();
    match fields().filter(|field| is_number(field)).map(<[u8]>::len).sum() {
        0 => Score { numbers: 0, is_even, fields: fields().count() },
        numbers => Score { numbers, ..Score::default() },
    }
}

/// The notation that most of the numbers in `body` call for.
pub(super) fn notation(
    body: &[Record],
    header: &Header,
    roles: &[Role],
    delimiter: u8,
    given: Option<DecimalMark>,
    text: &Text,
) -> Result<Notation> {
    if let Some(mark) = given {
        return Ok(Notation::grouped(mark));
    }
    let (mut points, mut commas, mut doubtful) = (0_usize, 0_usize, None);
    for record in body {
        for (column, (field, role)) in record.fields().zip(roles).enumerate() {
            match DecimalMark::ALL.map(|mark| Notation::grouped(mark).parse(field)) {
                _ if !role.is_number() => {}
                [Some(_), None] => points += 1,
                [None, Some(_)] => commas += 1,
                // "1.234" is in doubt only where decimal commas are the custom.
                [Some(a), Some(b)] if a != b && delimiter != b';' && !field.contains(&b',') => {
                    points += 1
                }
                [Some(a), Some(b)] if a != b => {
                    _ = doubtful.get_or_insert((record, column, field, a, b))
                }
                _ => {}
            }
        }
        if points + commas >= TOP_ROWS {
            break;
        }
    }
    if let (0, Some((record, column, field, a, b))) = (points + commas, doubtful) {
        return Err(header.place(text.place(record.start), column).error(format!(
            "{} may mean {a} or {b}; pass --decimal point for the first, or --decimal comma",
            quote(field)
        )));
    }
    let is_comma = commas > points || (commas == points && delimiter == b';');
    let mark = if is_comma { DecimalMark::Comma } else { DecimalMark::Point };
    Ok(Notation { mark, grouped: false })
}
