//! Finds a table's header, below any title, or finds that there is none.

use std::collections::HashSet;

use super::columns::{Role, fold};
use super::looks::like_typo;
use super::record::Record;
use crate::error::{Error, Place, Result, quote, quote_all};
use crate::number::{is_missing, is_number};
use crate::text::{Text, to_name};

/// The number of rows from which the shape of a table is judged.
pub(super) const TOP_ROWS: usize = 200;
/// So many rows in a run that repeat a level make it plain that the one above, which does not, is no data.
const SAMPLE_OF_LEVELS: usize = 20;
/// A table with no header seldom has more columns that are no features.
const OTHER_COLUMNS: usize = 20;

/// The top of a table.
pub(crate) struct Header {
    /// A name for each column, perhaps empty. With no header, the positions from 1.
    pub names: Vec<String>,
    /// Whether the names come from the file.
    pub named: bool,
    /// The header's line, or else the first row's.
    pub line: Place,
    /// The number of sampled records above the data.
    pub first_row: usize,
    /// The number of bytes above the data.
    pub length: usize,
    /// The columns that the file itself calls an index.
    pub index: Vec<usize>,
}

impl Header {
    /// Unless it is `given` whether there is one, a row with a name that `is_wanted`, once it is
    /// folded, is the likeliest. `features` are those of a model, if there is one.
    pub fn find(
        records: &[Record],
        given: Option<bool>,
        is_wanted: &dyn Fn(&str) -> bool,
        features: &[String],
        text: &Text,
    ) -> Result<Self> {
        let records = &records[..records.len().min(TOP_ROWS)];
        if records.is_empty() {
            return Err(text.error(0, "the file starts with a long run of blank rows"));
        }
        let row = match given {
            Some(present) => present.then_some(0),
            None if !has_numeric_names(&records[0], features) => locate(records, is_wanted, text)?,
            None if !may_be_positions(features) => Some(0),
            // A row of data may well hold a few small numbers.
            None => {
                Some(locate(records, is_wanted, text)?.ok_or_else(|| doubt(&records[0], text))?)
            }
        };
        match row {
            Some(row) => Self::named(records, row, text),
            None => Ok(Self::numbered(records, text)),
        }
    }

    fn named(records: &[Record], row: usize, text: &Text) -> Result<Self> {
        let (header, body) = (&records[row], &records[row + 1..]);
        let line = text.place(header.start);
        // R's write.table gives the row names no field in the header.
        let has_row_name = |(number, record): (usize, &Record)| {
            record.width() == header.width() + 1
                && (text.pending[record.start] == b'"'
                    || record.fields().next() == Some((number + 1).to_string().as_bytes()))
        };
        let mut names = Vec::new();
        if !body.is_empty() && body.iter().take(10).enumerate().all(has_row_name) {
            names.push(String::new());
        }
        for field in header.fields().take(header.width()) {
            let name =
                to_name(field).map_err(|e| line.clone().column(names.len(), None).error(e))?;
            names.push(name.to_owned());
        }
        Ok(Self { first_row: row + 1, length: header.end, ..Self::of_names(names, line) })
    }

    fn numbered(records: &[Record], text: &Text) -> Self {
        let widest = records.iter().map(Record::width).max().unwrap_or(0);
        let width = widest.min(records[0].fields().count());
        Self::positions(width, text.place(records[0].start))
    }

    pub fn positions(width: usize, line: Place) -> Self {
        let names = (1..=width).map(|position| position.to_string()).collect();
        Self { named: false, ..Self::of_names(names, line) }
    }

    pub fn of_names(names: Vec<String>, line: Place) -> Self {
        Self { names, named: true, line, first_row: 0, length: 0, index: Vec::new() }
    }

    /// pandas calls an unnamed index "Unnamed: 0" once it has read and saved it again, and
    /// "__index_level_0__" in Parquet.
    pub fn is_index(&self, column: usize) -> bool {
        let name = &self.names[column];
        (column == 0 && name.is_empty())
            || (column < 3 && name.starts_with("Unnamed: 0"))
            || name.starts_with("__index_level_")
            || self.index.contains(&column)
    }

    /// A column of the given line.
    pub fn place(&self, line: Place, column: usize) -> Place {
        let name = self.names.get(column).filter(|name| self.named && !name.is_empty());
        line.column(column, name.map(String::as_str))
    }

    /// A column as it is typed after an option.
    pub fn typed(&self, column: usize) -> String {
        match self.names[column].as_str() {
            name if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                name.into()
            }
            // A shell would act on these, even within quotes.
            name if name.is_empty() || name.contains(['$', '`', '!', '\\', '"']) => {
                (column + 1).to_string()
            }
            name => quote(name),
        }
    }

    /// What was passed over or assumed.
    pub fn notes(&self, roles: &[Role]) -> Vec<String> {
        let left_out = || (0..roles.len()).filter(|&column| roles[column] == Role::RowName);
        let is_named = |column: &usize| self.index.contains(column);
        let named: Vec<_> = left_out().filter(is_named).map(|column| &self.names[column]).collect();
        let of_named = format!("pandas's index, {}, is left out", quote_all(&named));
        let notes = [
            (!self.named, "there is no header, so columns go by position"),
            (self.first_row > 1, "this is taken as the header, and what is above it as a title"),
            (left_out().count() > named.len(), "the unnamed column is left out as an index"),
            (!named.is_empty(), &of_named),
        ];
        let notes = notes.into_iter().filter(|&(applies, _)| applies);
        notes.map(|(_, note)| format!("{}: {note}", self.line)).collect()
    }
}

/// The header is the likeliest row from the top down to the first that is plainly data.
fn locate(
    records: &[Record],
    is_wanted: &dyn Fn(&str) -> bool,
    text: &Text,
) -> Result<Option<usize>> {
    let numeric = numeric_columns(records);
    let numeric_count = numeric.iter().filter(|&&numeric| numeric).count();
    let count = |record: &Record, test: fn(&[u8]) -> bool| {
        record.fields().zip(&numeric).filter(|&(field, &numeric)| numeric && test(field)).count()
    };
    let is_data =
        |row: &Record| count(row, is_word) == 0 && 2 * count(row, is_number) > numeric_count;
    let first_data = records.iter().position(is_data).unwrap_or(records.len());

    // A level of a category comes again in its column, and a name does not.
    let has_level = |row: usize| {
        records[row + 1..].iter().any(|below| {
            let pairs = || records[row].fields().zip(below.fields());
            pairs().any(|(a, b)| a == b && is_word(a)) && (numeric_count == 0 || is_data(below))
        })
    };
    let is_title = |row: usize| 2 * records[row].width() + 1 < numeric.len();
    let likelihood = |row: usize| {
        let words = records[row].fields().filter(|field| is_word(field));
        let words: HashSet<_> = words.map(|word| fold(&String::from_utf8_lossy(word))).collect();
        let has_wanted =
            words.iter().any(|word| is_wanted(word)) && !(row == first_data && has_level(row));
        (has_wanted || row < first_data).then_some((
            has_wanted,
            words.len(),
            std::cmp::Reverse(row),
        ))
    };
    let best = (0..records.len().min(first_data + 1)).filter_map(likelihood).max();
    let doubt = |row: usize| Err(doubt(&records[row], text));
    match best {
        Some((true, _, row)) => Ok(Some(row.0)),
        Some((_, words, row)) if numeric_count == 0 && words > 0 => {
            // In a table of text, only a top row that stands apart from all the others is a header.
            let top = records.iter().position(|r| r.width() >= records[row.0].width()).unwrap_or(0);
            let lower = top + 1..records.len().div_ceil(2);
            match has_level(top) {
                true if top == 0 => Ok(None),
                false if lower.len() >= SAMPLE_OF_LEVELS && lower.clone().all(has_level) => {
                    Ok(Some(top))
                }
                _ => doubt(top),
            }
        }
        Some((_, _, row)) if count(&records[0], is_word) == 0 && has_level(0) && row.0 == 0 => {
            Ok(None)
        }
        Some((_, _, row))
            if count(&records[row.0], |field| is_word(field) && !like_typo(field)) > 0
                && count(&records[row.0], is_number) == 0
                && !has_level(row.0)
                && !is_title(row.0) =>
        {
            Ok(Some(row.0))
        }
        _ if counts_from_zero(&records[0], 1) => Ok(Some(0)),
        Some((_, _, row)) => doubt(row.0),
        None if counts_from_zero(&records[0], 0) => doubt(0),
        None => Ok(None),
    }
}

fn doubt(record: &Record, text: &Text) -> Error {
    text.error(
        record.start,
        "this row may be a header or data; pass --header or --no-header, \
         with --skip-lines for any lines above the table",
    )
}

/// Whether the row has all of these names, and they are numbers other than 1, 2, 3...
fn has_numeric_names(record: &Record, names: &[String]) -> bool {
    let count_up = names.iter().zip(1_usize..).all(|(name, at)| name.parse() == Ok(at));
    if count_up || !names.iter().all(|name| is_number(name.as_bytes())) {
        return false;
    }
    let fields: HashSet<_> = record.fields().collect();
    names.iter().all(|name| fields.contains(name.as_bytes()))
}

fn may_be_positions(names: &[String]) -> bool {
    names.iter().all(|name| name.parse().is_ok_and(|at: usize| at <= names.len() + OTHER_COLUMNS))
}

/// Whether, after `blanks` empty fields, the row is 0, 1, 2...: pandas's names for bare columns.
fn counts_from_zero(record: &Record, blanks: usize) -> bool {
    let mut names = record.fields().skip(blanks).enumerate();
    record.width() >= 2
        && record.fields().take(blanks).all(<[u8]>::is_empty)
        && names.all(|(number, field)| field == number.to_string().as_bytes())
}

fn is_word(field: &[u8]) -> bool {
    !is_number(field) && !is_missing(field)
}

/// Which columns mostly hold numbers, judged below any title and header.
fn numeric_columns(records: &[Record]) -> Vec<bool> {
    let lower = &records[records.len() / 2..];
    let mut numbers = vec![0; lower.iter().map(Record::width).max().unwrap_or(0)];
    for record in lower {
        for (field, count) in record.fields().zip(&mut numbers) {
            *count += usize::from(is_number(field));
        }
    }
    numbers.into_iter().map(|count| 2 * count >= lower.len()).collect()
}
