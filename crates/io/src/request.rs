//! What a caller asks of [`read`](crate::read).

use std::path::Path;

use encoding_rs::Encoding;

use crate::DecimalMark;
use crate::compression::plain_extension;
use crate::npy::is_npy;

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text with a row for each sample, such as CSV.
    Table,
    /// A table in Apache Parquet's format.
    Parquet,
    /// Lines of `label index:value index:value ...`.
    Libsvm,
    /// A NumPy array, whose columns are called 1, 2, 3...
    Npy,
    /// A sparse matrix that `scipy.sparse.save_npz` wrote.
    Npz,
    /// A matrix in the Matrix Market exchange format.
    MatrixMarket,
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

impl Dialect {
    /// The kind of a file, unless only its contents can tell.
    pub(crate) fn format_of(&self, path: &Path) -> Option<Format> {
        self.format.or(match plain_extension(path).as_str() {
            "csv" | "tsv" => Some(Format::Table),
            "svm" | "libsvm" | "svmlight" => Some(Format::Libsvm),
            "mtx" | "mm" => Some(Format::MatrixMarket),
            "parquet" | "parq" | "pq" | "pqt" => Some(Format::Parquet),
            "npz" => Some(Format::Npz),
            _ => is_npy(path).then_some(Format::Npy),
        })
    }
}

/// What becomes of a table's rows that lack a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Missing {
    /// The first is an error.
    #[default]
    Error,
    /// They are left out.
    Drop,
    /// A number is given the mean of its column, and a category a level for the missing. A row is
    /// left out only if it lacks a target, a weight or an offset.
    Mean,
    /// Likewise, with these [means](crate::Data::means) of other rows.
    Fill(Vec<f64>),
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
///
/// The targets, the weights and the offset may each be a `.npy` file in place of a column.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// How the files are written.
    pub dialect: Dialect,
    /// How the target is read.
    pub target_kind: TargetKind,
    /// The table's columns that hold the targets: at most one, if they are classes.
    pub targets: Vec<String>,
    /// The table's column that holds the rows' weights.
    pub weights: Option<String>,
    /// The table's column that holds the rows' offsets.
    pub offset: Option<String>,
    /// The table's columns to leave out.
    pub ignore: Vec<String>,
    /// The table's columns to read as features, in this order. By default, all that are left.
    pub features: Option<Vec<String>>,
    /// Columns that stood beside those `features` in the fit, such as its targets.
    pub companions: Vec<String>,
    /// The table's features that are categories. Unless `features` are named, so is any with text.
    pub categories: Vec<String>,
    /// The table's features that are numbers, whatever they look like.
    pub numeric: Vec<String>,
    /// What becomes of missing values.
    pub missing: Missing,
    /// Texts such as `NA` that are levels or classes here, and so not missing.
    pub not_missing: Vec<String>,
    /// The fewest columns that a sparse matrix may have, if its file states their number.
    pub fewest_columns: usize,
}

impl Request {
    /// This request, less what it takes from `.npy` files of their own.
    pub(crate) fn of_columns(&self) -> Self {
        let mut request = self.clone();
        if self.targets.iter().any(is_npy) {
            (request.target_kind, request.targets) = (TargetKind::Unused, Vec::new());
        }
        request.weights.take_if(|name| is_npy(name));
        request.offset.take_if(|name| is_npy(name));
        request
    }

    /// The columns that are asked for as anything but features.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = &String> {
        self.targets.iter().chain(&self.weights).chain(&self.offset)
    }
}
