//! The processes that read one data set together.

use std::path::Path;

use fenchel_core::Communicator;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Place, Result};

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
