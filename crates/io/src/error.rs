//! Errors that point at a place in a file.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize, Serializer};

/// The result of reading or writing a file.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The file is at fault.
    #[error("{place}: {reason}")]
    File {
        /// Where the fault lies.
        place: Place,
        /// What is wrong and, where there is one, the remedy.
        reason: String,
    },
    /// The request makes no sense for these files.
    #[error("{0}")]
    Usage(String),
    /// The ranks that read together could not talk, because one has failed at something else.
    #[error(transparent)]
    #[serde(skip)]
    Comm(#[from] fenchel_core::Error),
}

/// A file and, where they are known, a line and a column in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The file, as the caller named it.
    #[serde(serialize_with = "as_displayed")]
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: Option<usize>,
    /// An array's row, counted from 1.
    pub row: Option<usize>,
    /// A table's column, or a character of a LIBSVM line, counted from 1.
    pub column: Option<usize>,
    /// The column's name.
    pub name: Option<String>,
}

impl Place {
    /// A whole file.
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_owned(), line: None, row: None, column: None, name: None }
    }

    pub(crate) fn line(path: &Path, line: usize) -> Self {
        Self { line: Some(line), ..Self::file(path) }
    }

    /// A row of an array, counted from 0.
    pub fn row(path: &Path, index: usize) -> Self {
        Self { row: Some(index + 1), ..Self::file(path) }
    }

    /// Narrows the place to a column, counted from 0.
    pub fn column(self, index: usize, name: Option<&str>) -> Self {
        Self { column: Some(index + 1), name: name.map(str::to_owned), ..self }
    }

    /// An error at this place.
    pub fn error(self, reason: impl ToString) -> Error {
        Error::File { place: self, reason: reason.to_string() }
    }
}

/// A path need not be Unicode.
fn as_displayed<S: Serializer>(path: &Path, to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(row) = self.row {
            write!(f, ", row {row}")?;
        }
        if let Some(column) = self.column {
            write!(f, ", column {column}")?;
        }
        if let Some(name) = &self.name {
            write!(f, " ({})", quote(name))?;
        }
        Ok(())
    }
}

/// A user's text for a message: quoted, escaped, and cut short if long.
pub(crate) fn quote(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 60;
    let text = String::from_utf8_lossy(text.as_ref());
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of a user's names, for a message.
pub(crate) fn quote_all(names: &[impl AsRef<[u8]>]) -> String {
    const MOST: usize = 20;
    let shown: Vec<_> = names.iter().take(MOST).map(quote).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
