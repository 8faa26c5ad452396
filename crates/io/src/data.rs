//! Reads one data set from one file or several.

use std::path::Path;

use fenchel_core::Communicator;

use crate::categories::{self, Category};
use crate::error::{Error, Place, Result};
use crate::npy::{self, Array};
use crate::ranks::Ranks;
use crate::request::{Format, Missing, Request, TargetKind};
use crate::sparse::Sparse;
use crate::table::parquet;
use crate::target::{Class, Targets};
use crate::{matrices, missing, texts};

/// The rows of some files, in order. Every number is finite, but for the entries of a
/// [`Features::Array`], which are left unread.
#[derive(Debug)]
pub struct Data {
    /// The number of rows.
    pub rows: usize,
    /// That number on each rank, if the rows are [shared](read_share); else just `rows`.
    pub rows_by_rank: Vec<usize>,
    /// The positions, among the rows that were read, of those left out for a missing value.
    pub dropped: Vec<usize>,
    /// The number of rows that each rank read.
    pub read_by_rank: Vec<usize>,
    /// The features.
    pub features: Features,
    /// The columns that have a feature for each of their levels.
    pub categories: Vec<Category>,
    /// The mean of each other feature, if [`Missing::Mean`] was asked for.
    pub means: Option<Vec<f64>>,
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
    /// From tables whose categories have so many levels that most values are zero.
    Indicators {
        /// The features' names.
        names: Vec<String>,
        /// The matrix.
        matrix: Sparse,
    },
    /// From LIBSVM files, or from a sparse matrix, whose columns are called 1, 2, 3...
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
    /// All ranks call it together.
    pub(crate) fn new(
        rows: usize,
        features: Features,
        targets: Targets,
        ranks: Ranks,
    ) -> Result<Self> {
        let rows_by_rank = ranks.gather(Ok(rows))?;
        let mut data = Self {
            rows,
            read_by_rank: rows_by_rank.clone(),
            rows_by_rank,
            dropped: Vec::new(),
            features,
            categories: Vec::new(),
            means: None,
            target: Vec::new(),
            target_names: Vec::new(),
            classes: Vec::new(),
            weights: None,
            offsets: None,
            offset_name: None,
            notes: Vec::new(),
        };
        data.set_targets(targets, ranks)?;
        Ok(data)
    }

    pub(crate) fn set_targets(&mut self, mut targets: Targets, ranks: Ranks) -> Result<()> {
        targets.pool_classes(ranks)?;
        targets.sort_classes();
        (self.target, self.classes) = (targets.values, targets.classes);
        Ok(())
    }
}

/// Reads files of one format as one data set. Tables are matched up by their columns' names.
///
/// What gzip, bzip2 or xz wrote is decompressed, and `-` is standard input. A file whose name
/// ends in `.npy` is mapped. It must be the only one, and so must a sparse matrix.
pub fn read(paths: &[impl AsRef<Path>], request: &Request) -> Result<Data> {
    read_among(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>(), request, Ranks(None))
}

/// This rank's share of the rows that [`read`] gives: about as many bytes as any other's, and in
/// the order of the ranks. A share may be empty.
///
/// All ranks make the same call and see the same files. They get the same columns, classes and
/// notes, or the same error. A file that is compressed, or in an encoding of several bytes other
/// than UTF-8, goes whole to one rank. A pipe goes to rank 0, with the files before it.
pub fn read_share(
    paths: &[impl AsRef<Path>],
    request: &Request,
    comm: &dyn Communicator,
) -> Result<Data> {
    let ranks = Ranks((comm.size() > 1).then_some(comm));
    read_among(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>(), request, ranks)
}

fn read_among(paths: &[&Path], request: &Request, ranks: Ranks) -> Result<Data> {
    if request.target_kind == TargetKind::Classes && request.targets.len() > 1 {
        return Err(Error::Usage("a classifier takes one --target".into()));
    }
    let first = paths.first().ok_or(Error::Usage("there is no file to read".into()))?;
    let columns = request.of_columns();
    let matrix = paths.iter().find_map(|&path| match request.dialect.format_of(path)? {
        format @ (Format::Npy | Format::Npz | Format::MatrixMarket) => Some((path, format)),
        _ => None,
    });
    let is_parquet = |path: &&Path| request.dialect.format_of(path) == Some(Format::Parquet);
    let (mut data, mut coded) = match matrix {
        Some((path, format)) if paths.len() > 1 => {
            return Err(Error::Usage(format!(
                "{} is {}, so it cannot be joined to other files; \
                 for targets in a file of their own, pass --target FILE.npy",
                path.display(),
                if format == Format::Npy { "mapped" } else { "a whole matrix" }
            )));
        }
        Some((path, Format::Npy)) => (npy::read_features(path, &columns, ranks)?, Vec::new()),
        Some((path, format)) => {
            (matrices::read_features(path, format, &columns, ranks)?, Vec::new())
        }
        None if paths.iter().all(is_parquet) => parquet::read(paths, &columns, ranks)?,
        None if paths.iter().any(is_parquet) => {
            return Err(Error::Usage("Parquet files and text files cannot be mixed".into()));
        }
        None => texts::read(paths, &columns, ranks)?,
    };
    if data.rows_by_rank.iter().all(|&rows| rows == 0) {
        return Err(Place::file(first).error("there are no rows of data"));
    }
    npy::attach(&mut data, request, ranks)?;
    if matches!(data.features, Features::Dense { .. }) {
        missing::settle(&mut data, &mut coded, &request.missing, first, ranks)?;
        categories::expand(&mut data, coded, first, ranks)?;
    } else if !request.categories.is_empty()
        || matches!(request.missing, Missing::Drop | Missing::Mean)
    {
        return Err(Error::Usage(format!(
            "only a table has categories and missing values, and {} is none",
            first.display()
        )));
    }
    Ok(data)
}
