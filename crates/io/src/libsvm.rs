//! LIBSVM and SVMlight files: `label [qid:n] index:value ... [# comment]`.

use std::path::Path;

use memchr::memchr;

use crate::blocks::{Block, Part, extend, parse_blocks};
use crate::categories::Coded;
use crate::data::{Data, Features};
use crate::error::{Error, Place, Result, quote};
use crate::number::{Notation, is_missing, parse_leading, why_not};
use crate::ranks::Ranks;
use crate::request::{Request, TargetKind};
use crate::sparse::Sparse;
use crate::target::Targets;
use crate::text::{is_line_end, line_length};
use crate::texts::{Opened, Reader};

const LARGEST_INDEX: u64 = i32::MAX as u64;

/// Whether most of the first lines that have two words are LIBSVM rows.
pub(crate) fn resembles(sample: &[u8]) -> bool {
    let is_entry = |word: &[u8]| word.starts_with(b"qid:") || parse_entry(word).is_some();
    let lines = sample.split(|&byte| is_line_end(byte)).take(100).map(without_comment);
    let verdicts: Vec<_> = lines
        .filter_map(|line| {
            line.split(u8::is_ascii_whitespace).filter(|w| !w.is_empty()).nth(1).map(|w| (line, w))
        })
        .map(|(line, second)| is_entry(second) && !first_word(line).contains(&b','))
        .collect();
    2 * verdicts.iter().filter(|&&is_row| is_row).count() > verdicts.len()
}

/// Refuses a request that only a table can meet.
pub(crate) fn check(request: &Request) -> Result<()> {
    if request.named_columns().next().is_some() || !request.ignore.is_empty() {
        return Err(Error::Usage(
            "a LIBSVM file has no columns to name, and its target starts each line; \
             --target, --weights and --offset may name .npy files"
                .into(),
        ));
    }
    Ok(())
}

pub(crate) struct LibsvmReader<'a> {
    request: &'a Request,
    rows: Rows,
}

impl<'a> LibsvmReader<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, rows: Rows::default() }
    }
}

impl Reader for LibsvmReader<'_> {
    fn read(&mut self, file: Opened) -> Result<()> {
        parse_blocks(file.text, None, &mut self.rows, |rows, block| rows.parse(block, self.request))
    }

    fn finish(self: Box<Self>, ranks: Ranks) -> Result<(Data, Vec<Coded>)> {
        let Rows { mut matrix, targets, mut has_index_zero } = self.rows;
        for (columns, has_zero) in ranks.gather(Ok((matrix.columns, has_index_zero)))? {
            matrix.columns = matrix.columns.max(columns);
            has_index_zero |= has_zero;
        }
        let index_base = self.request.dialect.index_base.unwrap_or(u8::from(!has_index_zero));
        if index_base == 1 {
            matrix.indices.iter_mut().for_each(|index| *index -= 1);
            matrix.columns = matrix.columns.saturating_sub(1);
        }
        let data =
            Data::new(matrix.rows(), Features::Sparse { matrix, index_base }, targets, ranks);
        Ok((data?, Vec::new()))
    }
}

/// Rows with their indices as written.
#[derive(Default)]
struct Rows {
    matrix: Sparse,
    targets: Targets,
    has_index_zero: bool,
}

impl Rows {
    fn parse(&mut self, block: &Block, request: &Request) -> Result<()> {
        let mut start = 0;
        while start < block.bytes.len() {
            let length = line_length(&block.bytes[start..]);
            let line = without_comment(&block.bytes[start..start + length]).trim_ascii_end();
            if !line.is_empty() {
                // The rest of the line, from a word on, says where that word is.
                let place = |rest: &[u8]| block.place(start).column(line.len() - rest.len(), None);
                let entries =
                    self.parse_label(line.trim_ascii_start(), request.target_kind, place)?;
                self.parse_entries(entries, request.dialect.index_base, place)?;
            }
            start += length + 1;
        }
        Ok(())
    }

    /// Reads the label and returns what follows it.
    fn parse_label<'l>(
        &mut self,
        line: &'l [u8],
        kind: TargetKind,
        place: impl Fn(&[u8]) -> Place,
    ) -> Result<&'l [u8]> {
        let label = first_word(line);
        let fail = |reason: String| Err(place(line).error(reason));
        let value = match kind {
            TargetKind::Unused if label.contains(&b':') => return Ok(line),
            _ if label.contains(&b':') => {
                return fail(format!("the line starts with {} and has no label", quote(label)));
            }
            _ if label.contains(&b',') => {
                let label = quote(label);
                return fail(format!("{label} is not one label; for a table, pass --format table"));
            }
            TargetKind::Unused => None,
            TargetKind::Classes if is_missing(label) => return fail(why_not(label)),
            TargetKind::Classes => {
                Some(self.targets.class(label, Notation::PLAIN, || place(line))?)
            }
            TargetKind::Numbers => match Notation::PLAIN.parse(label) {
                None => return fail(why_not(label)),
                number => number,
            },
        };
        self.targets.values.extend(value);
        Ok(line[label.len()..].trim_ascii_start())
    }

    fn parse_entries(
        &mut self,
        entries: &[u8],
        index_base: Option<u8>,
        place: impl Fn(&[u8]) -> Place,
    ) -> Result<()> {
        let Sparse { values, indices, offsets, columns } = &mut self.matrix;
        let (mut rest, start) = (entries, values.len());
        if rest.starts_with(b"qid:") {
            rest = rest[first_word(rest).len()..].trim_ascii_start();
        }
        while !rest.is_empty() {
            let Some((index, value, length)) = parse_entry(rest) else {
                return Err(place(rest).error(why_no_entry(first_word(rest))));
            };
            if index == 0 && index_base == Some(1) {
                return Err(place(rest).error(
                    "index 0, where indices are taken to start at 1; \
                     if they start at 0 in this file, pass --index-base 0",
                ));
            }
            indices.push(index);
            values.push(value);
            rest = rest[length..].trim_ascii_start();
        }
        let row = &mut indices[start..];
        if let Err(index) = sort_row(row, &mut values[start..]) {
            return Err(place(entries).error(format!("index {index} occurs twice in this row")));
        }
        self.has_index_zero |= row.first() == Some(&0);
        *columns = row.last().map_or(0, |&last| last as usize + 1).max(*columns);
        offsets.push(values.len());
        Ok(())
    }
}

impl Part for Rows {
    fn append(&mut self, part: &mut Self, path: &Path) -> Result<()> {
        let (whole, added) = (&mut self.matrix, &mut part.matrix);
        added.offsets.remove(0);
        added.offsets.iter_mut().for_each(|offset| *offset += whole.values.len());
        extend(&mut whole.offsets, &mut added.offsets, path)?;
        added.offsets.push(0);
        extend(&mut whole.indices, &mut added.indices, path)?;
        extend(&mut whole.values, &mut added.values, path)?;
        whole.columns = whole.columns.max(added.columns);
        self.has_index_zero |= part.has_index_zero;
        self.targets.append(&mut part.targets, path)
    }
}

fn without_comment(line: &[u8]) -> &[u8] {
    &line[..memchr(b'#', line).unwrap_or(line.len())]
}

fn first_word(bytes: &[u8]) -> &[u8] {
    bytes.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The `index:value` at the start of `bytes`, and its length.
#[inline]
fn parse_entry(bytes: &[u8]) -> Option<(i32, f64, usize)> {
    let (mut index, mut digits) = (0, 0);
    while let digit @ b'0'..=b'9' = *bytes.get(digits)? {
        index = 10 * index + u64::from(digit - b'0');
        digits += 1;
        if index > LARGEST_INDEX {
            return None;
        }
    }
    if digits == 0 || bytes[digits] != b':' {
        return None;
    }
    let (value, length) = parse_leading(&bytes[digits + 1..])?;
    let end = digits + 1 + length;
    bytes.get(end).is_none_or(u8::is_ascii_whitespace).then_some((index as i32, value, end))
}

fn why_no_entry(word: &[u8]) -> String {
    let entry = quote(word);
    let Some(colon) = memchr(b':', word) else {
        return format!("{entry} is not of the form index:value");
    };
    let (index, value) = (&word[..colon], &word[colon + 1..]);
    if index.is_empty() || !index.iter().all(u8::is_ascii_digit) {
        format!("in {entry}, the index is not a whole number from 0 up")
    } else if Notation::PLAIN.parse(value).is_none() {
        format!("in {entry}, {}", why_not(value))
    } else {
        format!("in {entry}, the index is above the limit of {LARGEST_INDEX}")
    }
}

/// Sorts a row by index, or gives an index that is repeated.
fn sort_row(indices: &mut [i32], values: &mut [f64]) -> std::result::Result<(), i32> {
    if indices.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    let mut entries: Vec<_> = indices.iter().copied().zip(values.iter().copied()).collect();
    entries.sort_unstable_by_key(|&(index, _)| index);
    for (at, entry) in entries.into_iter().enumerate() {
        (indices[at], values[at]) = entry;
    }
    indices.windows(2).find(|pair| pair[0] == pair[1]).map_or(Ok(()), |pair| Err(pair[0]))
}
