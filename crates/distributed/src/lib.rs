//! Problems whose parts are held by many agents: MPI ranks, or threads that stand in for them.
//!
//! Everything is written from one agent's side, over a [`Communicator`](fenchel_core::Communicator).

mod agent;
pub mod analysis;
mod average;
mod census;
mod checkpoint;
mod graph;
mod judge;
mod method;
mod methods;
mod minimize;
mod referee;
mod roll;
mod settings;
mod sharing;
mod simulation;
mod stand_in;
mod team;
mod terms;
mod timetable;
mod transport;

pub use average::{average, simulate_average};
pub use checkpoint::{Checkpoint, Identity, minimize_with_checkpoint};
pub use graph::Graph;
pub use method::{Compression, Method, Options};
pub use minimize::{minimize, simulate};
pub use settings::{Outcome, Settings};
pub use sharing::{Block, minimize_sharing, simulate_sharing};
pub use stand_in::StandIn;
pub use team::{Team, reduction_bytes};
pub use transport::{Alone, Failure, Mpi, Thread, mpi, on_threads, world};
