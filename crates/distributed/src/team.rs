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

/// What each of so many `agents` sends in a ring all-reduce of this `length`, which is the least that
/// one can.
pub fn reduction_bytes(length: usize, agents: usize) -> u64 {
    (2 * size_of::<f64>() * length * (agents - 1) / agents) as u64
}

/// A [`Communicator`] for the length of one job.
pub struct Team<'a> {
    comm: &'a dyn Communicator,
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
        let (rounds, bytes_sent, has_failed, is_late) = Default::default();
        let team = Self { comm, rounds, bytes_sent, has_failed, is_late };
        let result = job(&team).map_err(|error| team.fail(error))?;
        // An agent may still fail after the job's last message.
        let mut bytes_sent =
            [(team.bytes_sent.load(Relaxed) + reduction_bytes(1, team.size())) as f64];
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

    fn count<R>(&self, bytes: u64, call: impl FnOnce() -> Result<R>) -> Result<R> {
        self.rounds.fetch_add(1, Relaxed);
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
        self.count(reduction_bytes(values.len(), self.size()), || {
            self.comm.all_reduce(values, reduction)
        })
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.count((own.len() * (self.size() - 1)) as u64, || self.comm.all_gather(own))
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        self.count((size_of_val(own) * to.len()) as u64, || {
            self.comm.exchange(own, to, from, theirs)
        })
    }

    fn fail(&self, error: Error) -> Error {
        if self.has_failed.swap(true, Relaxed) { error } else { self.comm.fail(error) }
    }

    fn cores(&self) -> Option<usize> {
        self.comm.cores()
    }
}
