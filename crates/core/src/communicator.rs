//! How agents that each hold a part of a problem talk to each other.

use crate::{Error, Result};

/// How [`Communicator::all_reduce`] joins the agents' values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The greatest. No value may be NaN.
    Max,
}

/// One agent's end of a network: an MPI rank, or a thread.
///
/// All agents call [`all_reduce`](Self::all_reduce) and [`all_gather`](Self::all_gather) in the
/// same order. Once a call has failed, the job is over on every agent.
pub trait Communicator: Sync {
    /// This agent's number, from zero.
    fn rank(&self) -> usize;

    /// The number of agents.
    fn size(&self) -> usize;

    /// Joins the agents' `values` entry by entry, and leaves the same bits with each.
    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()>;

    /// Every agent's message, by rank. Their lengths may differ.
    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>>;

    /// Sends `own` to each agent of `to`, and fills `theirs` with a message of equal length from
    /// each of `from`. Messages between two agents arrive in order.
    fn exchange(&self, own: &[f64], to: &[usize], from: &[usize], theirs: &mut [f64])
    -> Result<()>;

    /// Takes the place of this agent's next `all_reduce` or `all_gather`, and makes that call fail on
    /// the others. Returns the error that all of them report.
    fn fail(&self, error: Error) -> Error;

    /// This agent's share of its host's cores, if other agents use them too.
    fn cores(&self) -> Option<usize> {
        None
    }
}

/// What a run has cost the network, its tuning and its stopping tests included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// The calls on the [`Communicator`] that an agent waited for, one after another.
    pub rounds: usize,
    /// The bytes that all agents together sent.
    pub bytes_sent: u64,
}
