//! Reads one data set from one file or several.

use std::path::Path;

use crate::error::{Error, Place, Result};
use crate::libsvm::{self, LibsvmReader};
use crate::request::{Dialect, Format, Request};
use crate::sparse::Sparse;
use crate::table::TableReader;
use crate::target::{Class, Targets};
use crate::text::Text;

/// The rows of some files, in order. Every number is finite.
#[derive(Debug)]
pub struct Data {
    /// The number of rows.
    pub rows: usize,
    /// The features.
    pub features: Features,
    /// Each row's number, or its position in `classes`. Empty if no target was asked for.
    pub target: Vec<f64>,
    /// The target column's name, in a table.
    pub target_name: Option<String>,
    /// The classes in increasing order, if they were asked for.
    pub classes: Vec<Class>,
    /// Each row's weight, if a column of weights was named.
    pub weights: Option<Vec<f64>>,
    /// What the reader passed over or assumed, for the user to see.
    pub notes: Vec<String>,
}

/// A matrix with a row for each sample.
#[derive(Debug)]
pub enum Features {
    /// From tables.
    Dense {
        /// The columns' names.
        names: Vec<String>,
        /// The values, row after row.
        values: Vec<f64>,
    },
    /// From LIBSVM files.
    Sparse {
        /// The matrix, whose columns count from 0.
        matrix: Sparse,
        /// The index that the files give to column 0.
        index_base: u8,
    },
}

impl Data {
    pub(crate) fn new(rows: usize, features: Features, mut targets: Targets) -> Self {
        targets.sort_classes();
        Self {
            rows,
            features,
            target: targets.values,
            target_name: None,
            classes: targets.classes,
            weights: None,
            notes: Vec::new(),
        }
    }
}

/// Gathers the rows of files of one format.
pub(crate) trait Reader {
    fn read(&mut self, text: Text) -> Result<()>;
    fn finish(self: Box<Self>) -> Data;
}

/// Reads files of one format as one data set. Tables are matched up by their columns' names.
///
/// A name that ends in `.gz`, `.bz2` or `.xz` is decompressed, and `-` is standard input.
pub fn read(paths: &[impl AsRef<Path>], request: &Request) -> Result<Data> {
    let Some(first) = paths.first() else {
        return Err(Error::Usage("there is no file to read".into()));
    };
    let mut gathered: Option<(Format, Box<dyn Reader>)> = None;
    for path in paths {
        let mut text = Text::open(path.as_ref(), request.dialect.encoding)?;
        text.skip_lines(request.dialect.skip_lines)?;
        if text.ended && text.pending.trim_ascii().is_empty() {
            continue;
        }
        let format = format_of(&mut text, &request.dialect)?;
        let (expected, reader) = match &mut gathered {
            Some(gathered) => gathered,
            None => gathered.insert((format, reader_of(format, request)?)),
        };
        if format != *expected {
            return Err(Place::file(&text.path).error("tables and LIBSVM files cannot be mixed"));
        }
        reader.read(text)?;
    }
    match gathered.map(|(_, reader)| reader.finish()) {
        Some(data) if data.rows > 0 => Ok(data),
        Some(_) => Err(Place::file(first.as_ref()).error("there are no rows of data")),
        None => Err(Place::file(first.as_ref()).error("the file is empty")),
    }
}

fn format_of(text: &mut Text, dialect: &Dialect) -> Result<Format> {
    Ok(match (dialect.format, text.extension.as_str()) {
        (Some(format), _) => format,
        (None, "svm" | "libsvm" | "svmlight") => Format::Libsvm,
        (None, "csv" | "tsv") => Format::Table,
        (None, _) => match libsvm::resembles(text.sample()?) {
            true => Format::Libsvm,
            false => Format::Table,
        },
    })
}

fn reader_of(format: Format, request: &Request) -> Result<Box<dyn Reader + '_>> {
    Ok(match format {
        Format::Table => Box::new(TableReader::new(request)),
        Format::Libsvm => Box::new(LibsvmReader::new(request)?),
    })
}
