//! Problems whose parts are held by many agents: MPI ranks, or threads that stand in for them.
//!
//! Everything is written from one agent's side, over a [`Communicator`](fenchel_core::Communicator).

mod checkpoint;
mod team;
mod transport;

pub use checkpoint::{Checkpoint, Identity, minimize_with_checkpoint};
pub use team::{Team, reduction_bytes};
pub use transport::{Alone, Failure, Mpi, Thread, mpi, on_threads, world};
