//! The networks that agents run on.

mod fault;
pub mod mpi;
mod threads;
mod tree;

pub use fault::Failure;
use fenchel_core::{Communicator, Error, Reduction, Result};
pub use mpi::{Mpi, world};
pub use threads::{Thread, on_threads};
pub use tree::Tree;

/// The network of a single agent.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Communicator for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn all_reduce(&self, _: &mut [f64], _: Reduction) -> Result<()> {
        Ok(())
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        Ok(vec![own.to_vec()])
    }

    fn exchange(&self, own: &[f64], _: &[usize], _: &[usize], theirs: &mut [f64]) -> Result<()> {
        theirs.iter_mut().zip(own.iter().cycle()).for_each(|(theirs, own)| *theirs = *own);
        Ok(())
    }

    fn fail(&self, error: Error) -> Error {
        error
    }
}

/// The threads that each of so many `agents` should use, if they share this process's cores.
fn share_of_cores(agents: usize) -> usize {
    (std::thread::available_parallelism().map_or(1, usize::from) / agents).max(1)
}
