//! Reads one data set from one file or several.

use std::path::Path;

use crate::error::{Error, Place, Result};
use crate::libsvm::{self, LibsvmReader};
use crate::npy::{self, Array, is_npy};
use crate::request::{Dialect, Format, Request, TargetKind};
use crate::sparse::Sparse;
use crate::table::TableReader;
use crate::target::{Class, Targets};
use crate::text::Text;

/// The rows of some files, in order. Every number is finite, but for the entries of a
/// [`Features::Array`], which are left unread.
#[derive(Debug)]
pub struct Data {
    /// The number of rows.
    pub rows: usize,
    /// The features.
    pub features: Features,
    /// Row after row, its numbers or its position in `classes`. Empty if no target was asked for.
    pub target: Vec<f64>,
    /// The targets' names. Those of LIBSVM files have none.
    pub target_names: Vec<String>,
    /// The classes in increasing order, if they were asked for.
    pub classes: Vec<Class>,
    /// Each row's weight, if a column of weights was named.
    pub weights: Option<Vec<f64>>,
    /// Each row's offset, if a column of offsets was named.
    pub offsets: Option<Vec<f64>>,
    /// The name of that column.
    pub offset_name: Option<String>,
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
    /// From a `.npy` file.
    Array {
        /// The features' names.
        names: Vec<String>,
        /// Each feature's column of `array`, from 0.
        columns: Vec<usize>,
        /// The whole matrix, with any columns that are not features.
        array: Array,
    },
}

impl Data {
    pub(crate) fn new(rows: usize, features: Features, targets: Targets) -> Self {
        let mut data = Self {
            rows,
            features,
            target: Vec::new(),
            target_names: Vec::new(),
            classes: Vec::new(),
            weights: None,
            offsets: None,
            offset_name: None,
            notes: Vec::new(),
        };
        data.set_targets(targets);
        data
    }

    pub(crate) fn set_targets(&mut self, mut targets: Targets) {
        targets.sort_classes();
        (self.target, self.classes) = (targets.values, targets.classes);
    }
}

/// Gathers the rows of files of one format.
pub(crate) trait Reader {
    fn read(&mut self, text: Text) -> Result<()>;
    fn finish(self: Box<Self>) -> Data;
}

/// Reads files of one format as one data set. Tables are matched up by their columns' names.
///
/// A name that ends in `.gz`, `.bz2` or `.xz` is decompressed, and `-` is standard input. One
/// that ends in `.npy` is mapped, and must be the only one.
pub fn read(paths: &[impl AsRef<Path>], request: &Request) -> Result<Data> {
    if request.target_kind == TargetKind::Classes && request.targets.len() > 1 {
        return Err(Error::Usage("a classifier takes one --target".into()));
    }
    let is_array =
        |path| request.dialect.format.map_or_else(|| is_npy(path), |format| format == Format::Npy);
    let mut data = match (paths, paths.iter().find(|&path| is_array(path))) {
        ([], _) => return Err(Error::Usage("there is no file to read".into())),
        ([path], Some(_)) => npy::read_features(path.as_ref(), &request.of_columns())?,
        (_, Some(path)) => {
            return Err(Error::Usage(format!(
                "{} is mapped, so it cannot be joined to other files; \
                 for targets in a file of their own, pass --target FILE.npy",
                path.as_ref().display()
            )));
        }
        (_, None) => read_text(paths, &request.of_columns())?,
    };
    npy::attach(&mut data, request)?;
    Ok(data)
}

fn read_text(paths: &[impl AsRef<Path>], request: &Request) -> Result<Data> {
    let first = &paths[0];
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
        Format::Libsvm => Box::new(LibsvmReader::new(request)?),
        _ => Box::new(TableReader::new(request)),
    })
}
