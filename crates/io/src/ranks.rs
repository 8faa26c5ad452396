//! The processes that read one data set together.

use std::ops::Range;
use std::path::Path;

use fenchel_core::{Communicator, Reduction};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Place, Result};
use crate::mapping::is_regular;

/// The ranks that share the rows, or with `None` a single process.
#[derive(Clone, Copy)]
pub(crate) struct Ranks<'a>(pub Option<&'a dyn Communicator>);

impl Ranks<'_> {
    pub fn rank(self) -> usize {
        self.0.map_or(0, Communicator::rank)
    }

    pub fn size(self) -> usize {
        self.0.map_or(1, Communicator::size)
    }

    /// Every rank's value, or else the lowest rank's error, which is the first in the files.
    pub fn gather<T: Serialize + DeserializeOwned>(self, own: Result<T>) -> Result<Vec<T>> {
        let Some(comm) = self.0.filter(|_| !matches!(own, Err(Error::Comm(_)))) else {
            return Ok(vec![own?]);
        };
        let garbled = |error| Error::Usage(format!("the ranks cannot read each other: {error}"));
        let messages = comm.all_gather(&serde_json::to_vec(&own).map_err(garbled)?)?;
        let open = |message: &Vec<u8>| serde_json::from_slice(message).map_err(garbled)?;
        messages.iter().map(open).collect()
    }

    /// The sums of every rank's `terms`.
    pub fn sum(self, mut terms: Vec<f64>) -> Result<Vec<f64>> {
        self.0.iter().try_for_each(|comm| comm.all_reduce(&mut terms, Reduction::Sum))?;
        Ok(terms)
    }

    /// This rank's even share of so many `rows`.
    pub fn share(self, rows: usize) -> Range<usize> {
        let edge =
            |rank: usize| (rows as u128 * rank as u128).div_ceil(self.size() as u128) as usize;
        edge(self.rank())..edge(self.rank() + 1)
    }

    /// Checks that all ranks can open the files, each to pick its rows.
    pub fn check_access(self, paths: &[&Path]) -> Result<()> {
        self.agree(
            match paths.iter().find(|path| self.size() > 1 && !is_regular(path).unwrap_or(true)) {
                None => Ok(()),
                Some(path) => {
                    Err(Place::file(path).error("on several ranks this must be a regular file"))
                }
            },
        )
    }

    /// Checks that all ranks find the same `shape` in a file.
    pub fn check_shape(self, path: &Path, shape: (usize, usize)) -> Result<()> {
        let shapes = self.gather(Ok(shape))?;
        let unlike = shapes.iter().position(|shape| *shape != shapes[0]);
        unlike.map_or(Ok(()), |rank| Err(unlike_rank_zero(path, rank)))
    }

    /// This rank's value, unless any rank has an error.
    pub fn agree<T>(self, own: Result<T>) -> Result<T> {
        let mut value = None;
        self.gather(own.map(|own| value = Some(own)))?;
        Ok(value.expect("this rank's error would have been returned"))
    }
}

/// Hosts may each have their own file of one name, and pieces of those would not fit together.
pub(crate) fn unlike_rank_zero(path: &Path, rank: usize) -> Error {
    Place::file(path).error(format!(
        "rank {rank} does not see the file that rank 0 sees; every host needs it, whole and \
         unchanging, at this path"
    ))
}
