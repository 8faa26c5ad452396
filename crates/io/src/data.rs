//! Reads one data set from one file or several.

use std::path::Path;

use fenchel_core::Communicator;

use crate::error::{Error, Result};
use crate::npy::{self, Array, is_npy};
use crate::ranks::Ranks;
use crate::request::{Format, Request, TargetKind};
use crate::sparse::Sparse;
use crate::target::{Class, Targets};
use crate::texts;

/// The rows of some files, in order. Every number is finite, but for the entries of a
/// [`Features::Array`], which are left unread.
#[derive(Debug)]
pub struct Data {
    /// The number of rows.
    pub rows: usize,
    /// That number on each rank, if the rows are [shared](read_share); else just `rows`.
    pub rows_by_rank: Vec<usize>,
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
    /// All ranks call it together.
    pub(crate) fn new(
        rows: usize,
        features: Features,
        targets: Targets,
        ranks: Ranks,
    ) -> Result<Self> {
        let mut data = Self {
            rows,
            rows_by_rank: ranks.gather(Ok(rows))?,
            features,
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
/// A name that ends in `.gz`, `.bz2` or `.xz` is decompressed, and `-` is standard input. One
/// that ends in `.npy` is mapped, and must be the only one.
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
    let is_array =
        |path| request.dialect.format.map_or_else(|| is_npy(path), |format| format == Format::Npy);
    let mut data = match (paths, paths.iter().find(|&path| is_array(path))) {
        ([], _) => return Err(Error::Usage("there is no file to read".into())),
        ([path], Some(_)) => npy::read_features(path, &request.of_columns(), ranks)?,
        (_, Some(path)) => {
            return Err(Error::Usage(format!(
                "{} is mapped, so it cannot be joined to other files; \
                 for targets in a file of their own, pass --target FILE.npy",
                path.display()
            )));
        }
        (_, None) => texts::read(paths, &request.of_columns(), ranks)?,
    };
    npy::attach(&mut data, request, ranks)?;
    Ok(data)
}
