//! Turns a block of a table into numbers.

use std::path::Path;

use memchr::memchr;
use rayon::prelude::*;

use super::columns::Role;
use super::record::{Record, Records};
use super::rules::{BlankRows, Counts, Rules};
use super::runs::Runs;
use crate::blocks::{Block, Part, extend, parse_blocks};
use crate::error::{Error, Place, Result, quote, quote_all};
use crate::labels::Labels;
use crate::number::{DecimalMark, Notation, is_missing, is_number, why_not};
use crate::search::field_end;
use crate::target::Targets;
use crate::text::{Text, is_line_end};

/// All that is known of a table before its rows are read.
pub(crate) struct Layout {
    pub rules: Rules,
    pub features: usize,
    targets: usize,
    labels: usize,
    pub delimiter: u8,
    pub notation: Notation,
    /// From each column on, how many hold consecutive features and are followed by a delimiter.
    runs: Vec<usize>,
}

/// The rows of a block, or of all the files so far.
#[derive(Default)]
pub(crate) struct Rows {
    pub count: usize,
    pub values: Vec<f64>,
    pub labels: Vec<Labels>,
    /// The number of rows above each blank one of the current file, unless those are skipped.
    pub(super) blanks: Vec<usize>,
    pub notes: Vec<String>,
    pub targets: Targets,
    pub weights: Vec<f64>,
    pub offsets: Vec<f64>,
    /// Room for the offsets of a block's delimiters.
    pub(super) delimiters: Vec<u32>,
}

/// One row, as it is being read.
struct Row {
    features: Vec<f64>,
    targets: Vec<f64>,
    weight: Option<f64>,
    offset: Option<f64>,
}

impl Row {
    /// Stores a value, unless it is a negative weight.
    #[inline]
    fn set(&mut self, role: Role, value: f64) -> Option<()> {
        match role {
            Role::Feature(feature) => self.features[feature] = value,
            Role::Weight if value < 0.0 => return None,
            Role::Weight => self.weight = Some(value),
            Role::Offset => self.offset = Some(value),
            Role::Target(task) => self.targets[task] = value,
            _ => self.targets[0] = value,
        }
        Some(())
    }
}

impl Rows {
    /// Adds the rest of `text`.
    pub fn read(&mut self, text: Text, layout: &Layout) -> Result<()> {
        let (file, earlier) = (Place::file(&text.path), self.count);
        parse_blocks(text, Some(layout.delimiter), self, |rows, block| rows.parse(block, layout))?;
        let mut blanks = std::mem::take(&mut self.blanks);
        if layout.rules.blank_rows == BlankRows::Kept {
            let last = blanks.iter().rev().zip((0..self.count).rev());
            let trailing = last.take_while(|&(&blank, row)| blank == row).count();
            blanks.drain(..blanks.len() - trailing);
            self.truncate(self.count - trailing, layout);
        }
        if let Some(&first) = blanks.first() {
            let (count, row) = (blanks.len(), first - earlier + 1);
            let remedy =
                if first < self.count { "; --missing drop predicts them as NA" } else { "" };
            self.notes.push(format!(
                "{file}: passing over the rows that lack every value, {count} in all, \
                 of which the first is row {row} of the data{remedy}"
            ));
        }
        Ok(())
    }

    /// Keeps so many of the rows that are to be predicted.
    fn truncate(&mut self, count: usize, layout: &Layout) {
        self.count = count;
        self.values.truncate(count * layout.features);
        self.offsets.truncate(count);
        self.labels.iter_mut().for_each(|labels| labels.codes.truncate(count));
    }

    fn push_blank(&mut self, layout: &Layout, row: &mut Row) {
        let rules = &layout.rules;
        self.blanks.extend((rules.blank_rows != BlankRows::Skipped).then_some(self.count));
        if rules.blank_rows == BlankRows::Kept {
            row.features.fill(f64::NAN);
            row.offset = rules.roles.contains(&Role::Offset).then_some(f64::NAN);
            self.labels.iter_mut().for_each(|labels| labels.note(b""));
            self.push(row);
        }
    }

    fn parse(&mut self, block: &Block, layout: &Layout) -> Result<()> {
        self.labels.resize_with(layout.labels, Labels::default);
        let mut delimiters = std::mem::take(&mut self.delimiters);
        let runs =
            Runs::new(&block.bytes, layout.delimiter, layout.notation.mark.byte(), &mut delimiters);
        let outcome = self.parse_rows(block, runs, layout);
        self.delimiters = delimiters;
        outcome
    }

    fn parse_rows<'b>(
        &mut self,
        block: &'b Block,
        mut runs: Runs<'b>,
        layout: &Layout,
    ) -> Result<()> {
        let (features, targets) = (vec![0.0; layout.features], vec![0.0; layout.targets]);
        let mut row = Row { features, targets, weight: None, offset: None };
        let (mut start, mut record) = (0, Record::default());
        // The general parser is costly to start, so it keeps going for longer each time.
        let mut stint = 1_usize;
        loop {
            while let Some(length) =
                self.parse_plain(&block.bytes[start..], &mut runs, layout, &mut row)
            {
                self.push(&row);
                start += length;
            }
            self.labels.iter_mut().for_each(|labels| labels.truncate(self.count));
            if start == block.bytes.len() {
                return Ok(());
            }
            let mut records = Records::new(&block.bytes[start..], layout.delimiter);
            for _ in 0..stint {
                if !records.read_any(&mut record) {
                    return Ok(());
                }
                if record.is_blank() {
                    self.push_blank(layout, &mut row);
                    continue;
                }
                self.parse_record(&record, layout, &mut row, || block.place(start + record.start))?;
                self.push(&row);
            }
            start += record.end;
            stint *= 4;
        }
    }

    /// The fast path: reads a regular row in one pass, and gives its length. Anything else, and
    /// every fault, is left to `parse_record`.
    fn parse_plain<'b>(
        &mut self,
        bytes: &'b [u8],
        runs: &mut Runs<'b>,
        layout: &Layout,
        row: &mut Row,
    ) -> Option<usize> {
        let delimiter = layout.delimiter;
        let mut rest = bytes;
        let mut column = 0;
        loop {
            if let (Role::Feature(first), run) = (layout.rules.roles[column], layout.runs[column]) {
                column += runs.scan(&mut rest, &mut row.features[first..first + run]);
            }
            let length = self.parse_field(rest, layout.rules.roles[column], layout, row)?;
            column += 1;
            if column == layout.rules.roles.len() {
                let ends = rest[length..].iter().take_while(|&&byte| is_line_end(byte)).count();
                let length = bytes.len() - rest.len() + length;
                // Where values may be missing, a blank row would pass for one that lacks them all.
                let is_blank = bytes[..length]
                    .iter()
                    .all(|&byte| byte == delimiter || b"\" \t".contains(&byte));
                return (ends > 0 && !is_blank).then_some(length + ends);
            }
            rest = rest[length..].strip_prefix(&[delimiter])?;
        }
    }

    /// Reads a field with no quote inside it, and gives its length.
    fn parse_field(
        &mut self,
        bytes: &[u8],
        role: Role,
        layout: &Layout,
        row: &mut Row,
    ) -> Option<usize> {
        let (field, length) = match bytes {
            [b'"', inner @ ..] => memchr(b'"', inner).map(|end| (&inner[..end], end + 2))?,
            _ => field_end(layout.delimiter, bytes).map(|end| (&bytes[..end], end))?,
        };
        match (role, field.trim_ascii()) {
            (_, []) if layout.delimiter == b' ' => return None,
            (Role::Ignored | Role::RowName, _) | (Role::Blank, []) => {}
            (Role::Blank, _) | (_, [b'"', ..]) => return None,
            (Role::Class, field) => row.set(
                role,
                self.targets.known_class(field).or_else(|| layout.rules.gap(role, field))?,
            )?,
            (Role::Id(at) | Role::Category(at), field) => {
                self.labels[at].note(layout.rules.label(role, field)?)
            }
            (_, field) => row.set(role, layout.number(role, field)?)?,
        }
        Some(length)
    }

    fn parse_record(
        &mut self,
        record: &Record,
        layout: &Layout,
        row: &mut Row,
        line: impl Fn() -> Place,
    ) -> Result<()> {
        let mut fields = record.fields();
        for (column, &role) in layout.rules.roles.iter().enumerate() {
            let place = || layout.rules.header.place(line(), column);
            let fault = |field| layout.fault(record, column, field, line());
            let field = fields.next().ok_or_else(|| layout.wrong_width(record, line()))?;
            let value = match role {
                Role::Ignored | Role::RowName => continue,
                Role::Blank if field.is_empty() => continue,
                Role::Blank => None,
                Role::Class if layout.rules.is_missing(role, field) => {
                    layout.rules.gap(role, field)
                }
                Role::Class => Some(self.targets.class(field, layout.notation, place)?),
                Role::Id(at) | Role::Category(at) => {
                    self.labels[at]
                        .note(layout.rules.label(role, field).ok_or_else(|| fault(field))?);
                    continue;
                }
                _ => layout.number(role, field),
            };
            value.and_then(|value| row.set(role, value)).ok_or_else(|| fault(field))?;
        }
        match fields.all(<[u8]>::is_empty) {
            true => Ok(()),
            false => Err(layout.wrong_width(record, line())),
        }
    }

    fn push(&mut self, row: &Row) {
        self.count += 1;
        self.values.extend_from_slice(&row.features);
        self.targets.values.extend_from_slice(&row.targets);
        self.weights.extend(row.weight);
        self.offsets.extend(row.offset);
    }
}

impl Part for Rows {
    fn append(&mut self, part: &mut Self, path: &Path) -> Result<()> {
        self.blanks.extend(part.blanks.drain(..).map(|above| self.count + above));
        self.count += std::mem::take(&mut part.count);
        extend(&mut self.values, &mut part.values, path)?;
        extend(&mut self.weights, &mut part.weights, path)?;
        extend(&mut self.offsets, &mut part.offsets, path)?;
        self.labels.resize_with(self.labels.len().max(part.labels.len()), Labels::default);
        let columns = self.labels.par_iter_mut().zip(&mut part.labels);
        columns.try_for_each(|(whole, part)| whole.append(part, path))?;
        self.targets.append(&mut part.targets, path)
    }
}

impl Layout {
    pub fn new(rules: Rules, delimiter: u8, notation: Notation) -> Self {
        let roles = &rules.roles;
        let mut runs = vec![0; roles.len()];
        for column in (1..roles.len()).rev() {
            if let Role::Feature(feature) = roles[column - 1] {
                let continues = roles[column] == Role::Feature(feature + 1);
                runs[column - 1] = 1 + if continues { runs[column] } else { 0 };
            }
        }
        let Counts { features, targets, labels } = rules.counts();
        Self { rules, features, targets, labels, delimiter, notation, runs }
    }

    /// The number in a field, or NaN if it is missing and may be.
    #[inline]
    fn number(&self, role: Role, field: &[u8]) -> Option<f64> {
        self.notation.parse_cell(field).or_else(|| self.rules.gap(role, field))
    }

    fn wrong_width(&self, record: &Record, line: Place) -> Error {
        let fields: Vec<_> = record.fields().collect();
        let (found, expected) = (fields.len(), self.rules.roles.len());
        let model = self.rules.header.line.line.unwrap_or(1);
        line.column(found.min(expected), None).error(format!(
            "line {model} has {expected} fields, but this row has {found}: {}",
            quote_all(&fields)
        ))
    }

    /// Explains why `field` cannot be read, and what to do.
    fn fault(&self, record: &Record, column: usize, field: &[u8], line: Place) -> Error {
        if record.fields().count() < self.rules.roles.len()
            || record.width() > self.rules.roles.len()
        {
            return self.wrong_width(record, line);
        }
        let (role, text) = (self.rules.roles[column], quote(field));
        let readable = |mark: &DecimalMark| Notation::grouped(*mark).parse(field).is_some();
        let reason = if role == Role::Blank {
            format!("{text} is in a column with no name; name it, or pass --ignore {}", column + 1)
        } else if self.notation.parse(field).is_some() {
            format!("the weight {text} is negative")
        } else if let Some(mark) =
            [self.notation.mark].iter().chain(&DecimalMark::ALL).find(|m| readable(m))
        {
            let option = mark.option();
            format!(
                "{text} is not written like the file's other numbers; correct it, or pass {option}"
            )
        } else if self.features + self.targets > 2
            && !is_missing(field)
            && !record.fields().any(is_number)
        {
            format!(
                "{}, nor is any field of this row; remove a row of units or notes",
                why_not(field)
            )
        } else {
            self.rules.explain(column, field)
        };
        self.rules.header.place(line, column).error(reason)
    }
}
