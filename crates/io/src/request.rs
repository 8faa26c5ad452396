//! What a caller asks of [`read`](crate::read).

use encoding_rs::Encoding;

use crate::DecimalMark;

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text with a row for each sample, such as CSV.
    Table,
    /// Lines of `label index:value index:value ...`.
    Libsvm,
}

/// How a file is written. Whatever is left out is worked out from the file.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    /// The kind of file.
    pub format: Option<Format>,
    /// The encoding of a file with no byte-order mark, if it is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// The byte between a table's fields. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    /// A table's decimal mark. Naming it also allows the other mark between thousands.
    pub decimal: Option<DecimalMark>,
    /// Whether a table's first row holds names.
    pub header: Option<bool>,
    /// The number of lines to pass over at the top of each file.
    pub skip_lines: usize,
    /// The index of a LIBSVM file's first feature: 0 or 1.
    pub index_base: Option<u8>,
}

/// How the target is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TargetKind {
    /// It is not wanted, as when predicting.
    #[default]
    Unused,
    /// As numbers.
    Numbers,
    /// As class labels, which may be numbers or text.
    Classes,
}

/// Which parts of the files to read. A column is given by its name or its position from 1.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// How the files are written.
    pub dialect: Dialect,
    /// How the target is read.
    pub target_kind: TargetKind,
    /// The table's column that holds the target.
    pub target: Option<String>,
    /// The table's column that holds the rows' weights.
    pub weights: Option<String>,
    /// The table's columns to leave out.
    pub ignore: Vec<String>,
    /// The table's columns to read as features, in this order. By default, all that are left.
    pub features: Option<Vec<String>>,
}
