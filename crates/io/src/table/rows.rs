//! Turns a block of a table into numbers.

use std::path::Path;

use super::columns::Role;
use super::header::Header;
use super::record::{Record, Records};
use crate::blocks::{Block, extend};
use crate::error::{Error, Place, Result, quote, quote_all};
use crate::number::{DecimalMark, Notation, is_missing, is_number, parse_leading, why_not};
use crate::target::Targets;
use crate::text::is_line_end;

/// All that is known of a table before its rows are read.
pub(super) struct Layout {
    pub header: Header,
    pub roles: Vec<Role>,
    pub features: usize,
    pub delimiter: u8,
    pub notation: Notation,
}

/// The rows of a block, or of all the files so far.
#[derive(Default)]
pub(super) struct Rows {
    pub count: usize,
    pub values: Vec<f64>,
    pub targets: Targets,
    pub weights: Vec<f64>,
}

/// One row, as it is being read.
struct Row {
    features: Vec<f64>,
    target: Option<f64>,
    weight: Option<f64>,
}

impl Row {
    /// Stores a value, unless it is a negative weight.
    #[inline]
    fn set(&mut self, role: Role, value: f64) -> Option<()> {
        match role {
            Role::Feature(feature) => self.features[feature] = value,
            Role::Weight if value < 0.0 => return None,
            Role::Weight => self.weight = Some(value),
            _ => self.target = Some(value),
        }
        Some(())
    }
}

impl Rows {
    pub fn parse(block: &Block, layout: &Layout) -> Result<Self> {
        let mut rows = Self::default();
        let mut row = Row { features: vec![0.0; layout.features], target: None, weight: None };
        let (mut start, mut record) = (0, Record::default());
        // The general parser is costly to start, so it keeps going for longer each time.
        let mut stint = 1_usize;
        loop {
            while let Some(length) = rows.parse_plain(&block.bytes[start..], layout, &mut row) {
                rows.push(&row);
                start += length;
            }
            let mut records = Records::new(&block.bytes[start..], layout.delimiter);
            for _ in 0..stint {
                if !records.read(&mut record) {
                    return Ok(rows);
                }
                rows.parse_record(&record, layout, &mut row, || block.place(start + record.start))?;
                rows.push(&row);
            }
            start += record.end;
            stint *= 4;
        }
    }

    /// The fast path: reads a row with no quotes, spaces or faults in one pass, and gives its
    /// length. Anything else is left to `parse_record`.
    fn parse_plain(&self, bytes: &[u8], layout: &Layout, row: &mut Row) -> Option<usize> {
        let delimiter = layout.delimiter;
        let mut at = 0;
        for (column, &role) in layout.roles.iter().enumerate() {
            if column > 0 {
                (*bytes.get(at)? == delimiter).then_some(())?;
                at += 1;
            }
            let rest = &bytes[at..];
            if role.is_number()
                && layout.notation.mark == DecimalMark::Point
                && !layout.notation.grouped
            {
                let (value, length) = parse_leading(rest)?;
                row.set(role, value)?;
                at += length;
                continue;
            }
            let length =
                rest.iter().position(|&b| b == delimiter || b == b'"' || is_line_end(b))?;
            let field = &rest[..length];
            match role {
                Role::Blank => return None,
                Role::Ignored | Role::RowName => (length > 0 || delimiter != b' ').then_some(())?,
                Role::Class => row.set(role, self.targets.known_class(field)?)?,
                _ => row.set(role, layout.notation.parse(field)?)?,
            }
            at += length;
        }
        let line_ends = bytes[at..].iter().take_while(|&&byte| is_line_end(byte)).count();
        (line_ends > 0).then_some(at + line_ends)
    }

    fn parse_record(
        &mut self,
        record: &Record,
        layout: &Layout,
        row: &mut Row,
        line: impl Fn() -> Place,
    ) -> Result<()> {
        let mut fields = record.fields();
        for (column, &role) in layout.roles.iter().enumerate() {
            let place = || layout.header.place(line(), column);
            let fault = |field| layout.fault(record, column, field, line());
            let field = fields.next().ok_or_else(|| layout.wrong_width(record, line()))?;
            let value = match role {
                Role::Ignored | Role::RowName => continue,
                Role::Blank if field.is_empty() => continue,
                Role::Blank => None,
                Role::Class => Some(self.targets.class(field, layout.notation, place)?),
                _ => layout.notation.parse_cell(field),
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
        self.targets.values.extend(row.target);
        self.weights.extend(row.weight);
    }

    pub fn append(&mut self, part: Self, path: &Path) -> Result<()> {
        self.count += part.count;
        extend(&mut self.values, &part.values, path)?;
        extend(&mut self.weights, &part.weights, path)?;
        self.targets.append(part.targets, path)
    }
}

impl Layout {
    fn wrong_width(&self, record: &Record, line: Place) -> Error {
        let fields: Vec<_> = record.fields().collect();
        let (found, expected) = (fields.len(), self.roles.len());
        let model = self.header.line.line.unwrap_or(1);
        line.column(found.min(expected), None).error(format!(
            "line {model} has {expected} fields, but this row has {found}: {}",
            quote_all(&fields)
        ))
    }

    /// Explains why `field` cannot be read, and what to do.
    fn fault(&self, record: &Record, column: usize, field: &[u8], line: Place) -> Error {
        if record.fields().count() < self.roles.len() || record.width() > self.roles.len() {
            return self.wrong_width(record, line);
        }
        let (role, text) = (self.roles[column], quote(field));
        let ignore = match self.header.names[column].as_str() {
            "" => format!("--ignore {}", column + 1),
            name if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                format!("--ignore {name}")
            }
            name => format!("--ignore {}", quote(name)),
        };
        let readable = |mark: &DecimalMark| Notation::grouped(*mark).parse(field).is_some();
        let reason = if role == Role::Blank {
            format!("{text} is in a column with no name; name it, or pass {ignore}")
        } else if self.notation.parse(field).is_some() {
            format!("the weight {text} is negative")
        } else if let Some(mark) =
            [self.notation.mark].iter().chain(&DecimalMark::ALL).find(|m| readable(m))
        {
            let option = mark.option();
            format!(
                "{text} is not written like the file's other numbers; correct it, or pass {option}"
            )
        } else if self.roles.len() > 2 && !record.fields().any(is_number) {
            format!(
                "{}, nor is any field of this row; remove a row of units or notes",
                why_not(field)
            )
        } else if let Role::Feature(_) = role {
            format!("{}; correct it, or leave the column out with {ignore}", why_not(field))
        } else if role == Role::Target && !is_missing(field) {
            format!("{}; if the target holds classes, pass --model logistic", why_not(field))
        } else {
            why_not(field)
        };
        self.header.place(line, column).error(reason)
    }
}
