//! A job that agents do together: it ends alike on all of them, and counts its traffic.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use fenchel_core::{
    Communicator, Error, Progress, Reduction, Result, Solution, Solver, Status, Traffic, Watch,
    drive,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Graph;
use crate::transport::Tree;

/// What each of so many `agents` sends in a ring all-reduce of this `length`, which is the least that
/// one can.
pub fn reduction_bytes(length: usize, agents: usize) -> u64 {
    (2 * size_of::<f64>() * length * (agents - 1) / agents) as u64
}

/// A [`Communicator`] for the length of one job.
pub struct Team<'a> {
    comm: &'a dyn Communicator,
    /// What collectives travel along, if agents may talk to their neighbours only.
    tree: Option<Tree<'a>>,
    rounds: AtomicUsize,
    bytes_sent: AtomicU64,
    /// Whether the agents have agreed on an error.
    has_failed: AtomicBool,
    /// Whether they have agreed that the time is up.
    is_late: AtomicBool,
}

impl<'a> Team<'a> {
    /// Runs this agent's part of a job. If any agent's part fails, anywhere between collectives, all
    /// return the same error. Jobs do not nest.
    pub fn run<R>(
        comm: &'a dyn Communicator,
        job: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<(R, Traffic)> {
        Self::run_along(comm, None, job)
    }

    /// [`Self::run`], with every message between neighbours in the `graph`, if there is one.
    pub fn run_along<R>(
        comm: &'a dyn Communicator,
        graph: Option<&'a Graph>,
        job: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<(R, Traffic)> {
        let tree = graph.map(|graph| Tree::new(comm, graph)).transpose()?;
        let (rounds, bytes_sent, has_failed, is_late) = Default::default();
        let team = Self { comm, tree, rounds, bytes_sent, has_failed, is_late };
        let result = job(&team).map_err(|error| team.fail(error))?;
        // An agent may still fail after the job's last message.
        let mut bytes_sent = [(team.spent().bytes_sent + team.reduction_bytes(1)) as f64];
        team.sum(&mut bytes_sent)?;
        Ok((
            result,
            Traffic { rounds: team.rounds.load(Relaxed), bytes_sent: bytes_sent[0] as u64 },
        ))
    }

    /// Sums the agents' `values`.
    pub fn sum(&self, values: &mut [f64]) -> Result<()> {
        self.all_reduce(values, Reduction::Sum)
    }

    /// Sums the agents' `values`, and in the same round their `numbers`.
    pub fn sum_with<const N: usize>(
        &self,
        values: &mut [f64],
        mut numbers: [f64; N],
    ) -> Result<[f64; N]> {
        let mut all = [&numbers, &*values].concat();
        self.sum(&mut all)?;
        numbers.copy_from_slice(&all[..N]);
        values.copy_from_slice(&all[N..]);
        Ok(numbers)
    }

    /// The rounds so far, and the bytes that this agent alone has sent.
    pub fn spent(&self) -> Traffic {
        let relayed = self.tree.as_ref().map_or(0, Tree::bytes_sent);
        Traffic {
            rounds: self.rounds.load(Relaxed),
            bytes_sent: self.bytes_sent.load(Relaxed) + relayed,
        }
    }

    /// Every agent's `own`, by rank. Its numbers must be finite.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, own: &T) -> Result<Vec<T>> {
        let garbled = |error| Error::invalid("comm", format!("a message is garbled: {error}"));
        let messages = self.all_gather(&serde_json::to_vec(own).map_err(garbled)?)?;
        messages.iter().map(|message| serde_json::from_slice(message).map_err(garbled)).collect()
    }

    /// [`drive`], for a solver whose certificate is the same on all agents. The solver sees no clock.
    /// If the agents `vote`, which costs a round an iteration, any one's time limit or callback
    /// ends the run; they must if any has either.
    pub fn drive<T>(
        &self,
        solver: &mut dyn Solver<T>,
        watch: &Watch,
        vote: bool,
    ) -> Result<Solution<T>> {
        let ballot = |progress: &Progress| {
            let wish = watch.control.callback.map(|callback| callback(progress)).transpose()?;
            let mut votes =
                [wish.is_some_and(|wish| wish.is_break()), watch.is_out_of_time()].map(f64::from);
            self.sum(&mut votes)?;
            self.is_late.store(votes[1] > 0.0, Relaxed);
            Ok(if votes == [0.0; 2] { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        };
        let mut agreed = *watch;
        agreed.control.time_limit = self.is_late.load(Relaxed).then_some(Duration::ZERO);
        agreed.control.callback = vote.then_some(&ballot);
        let mut solution = drive(solver, &agreed)?;
        if solution.status == Status::Stopped && self.is_late.load(Relaxed) {
            solution.status = Status::TimeLimit;
        }
        Ok(solution)
    }

    /// What this agent sends along the tree, or else in a ring all-reduce.
    fn reduction_bytes(&self, length: usize) -> u64 {
        match &self.tree {
            Some(tree) => tree.reduction_bytes(length),
            None => reduction_bytes(length, self.size()),
        }
    }

    fn count<R>(&self, rounds: usize, bytes: u64, call: impl FnOnce() -> Result<R>) -> Result<R> {
        self.rounds.fetch_add(rounds, Relaxed);
        self.bytes_sent.fetch_add(bytes, Relaxed);
        call().inspect_err(|_| self.has_failed.store(true, Relaxed))
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.fail(Error::Callback("it panicked".into()));
        }
    }
}

impl Communicator for Team<'_> {
    fn rank(&self) -> usize {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.size()
    }

    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        match &self.tree {
            Some(tree) => self.count(tree.rounds(), 0, || tree.all_reduce(values, reduction)),
            None => self.count(1, self.reduction_bytes(values.len()), || {
                self.comm.all_reduce(values, reduction)
            }),
        }
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        match &self.tree {
            Some(tree) => self.count(tree.rounds(), 0, || tree.all_gather(own)),
            None => {
                self.count(1, (own.len() * (self.size() - 1)) as u64, || self.comm.all_gather(own))
            }
        }
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        self.count(1, (size_of_val(own) * to.len()) as u64, || {
            self.comm.exchange(own, to, from, theirs)
        })
    }

    fn fail(&self, error: Error) -> Error {
        match &self.tree {
            _ if self.has_failed.swap(true, Relaxed) => error,
            // A panic may strike while the neighbours gossip, when only the transport can reach them.
            Some(tree) if !std::thread::panicking() => tree.fail(error),
            _ => self.comm.fail(error),
        }
    }

    fn cores(&self) -> Option<usize> {
        self.comm.cores()
    }
}
