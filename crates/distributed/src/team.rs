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

use crate::Settings;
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
    /// Whether they do so yet.
    is_on_tree: AtomicBool,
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
        Self::run_along(comm, &Settings::default(), job)
    }

    /// [`Self::run`], with every message after the roll call between neighbours in the graph of the
    /// `settings`, if there is one.
    pub(crate) fn run_along<R>(
        comm: &'a dyn Communicator,
        settings: &Settings<'a>,
        job: impl FnOnce(&Self) -> Result<R>,
    ) -> Result<(R, Traffic)> {
        let tree = settings.graph.map(|graph| Tree::new(comm, graph)).transpose();
        let is_on_tree = AtomicBool::new(settings.neighbours_only);
        let tree = tree.map_err(|e| if settings.neighbours_only { e } else { comm.fail(e) })?;
        let (rounds, bytes_sent, has_failed, is_late) = Default::default();
        let team = Self { comm, tree, is_on_tree, rounds, bytes_sent, has_failed, is_late };
        let result = job(&team).map_err(|error| team.fail(error))?;
        // An agent may still fail after the job's last message.
        let mut bytes_sent = [(team.spent().bytes_sent + team.reduction_bytes(1)) as f64];
        team.sum(&mut bytes_sent)?;
        Ok((
            result,
            Traffic { rounds: team.rounds.load(Relaxed), bytes_sent: bytes_sent[0] as u64 },
        ))
    }

    /// The agents know that they have the same graph, and from now on talk along it.
    pub(crate) fn follow_graph(&self) {
        self.is_on_tree.store(true, Relaxed);
    }

    fn tree(&self) -> Option<&Tree<'a>> {
        self.tree.as_ref().filter(|_| self.is_on_tree.load(Relaxed))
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
            Ok(self.vote(wish.is_some_and(|wish| wish.is_break()), watch)?.0)
        };
        let mut agreed = *watch;
        agreed.control.time_limit = self.is_late.load(Relaxed).then_some(Duration::ZERO);
        agreed.control.callback = vote.then_some(&ballot);
        let solution = drive(solver, &agreed)?;
        Ok(Solution { status: self.explain(solution.status), ..solution })
    }

    /// Whether any agent has the `wish` to stop or is out of time, and the largest share of its time
    /// that one has used.
    pub(crate) fn vote(&self, wish: bool, watch: &Watch) -> Result<(ControlFlow<()>, f64)> {
        let used = watch.control.time_limit.map(|limit| watch.elapsed().div_duration_f64(limit));
        let mut votes = [f64::from(wish), used.map_or(0.0, |used| used.min(1.0))];
        self.all_reduce(&mut votes, Reduction::Max)?;
        self.is_late.store(votes[1] == 1.0, Relaxed);
        let stops = votes.contains(&1.0);
        Ok((if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }, votes[1]))
    }

    /// The driver takes the end of a [vote](Self::vote) for a callback's wish.
    pub(crate) fn explain(&self, status: Status) -> Status {
        match status {
            Status::Stopped if self.is_late.load(Relaxed) => Status::TimeLimit,
            status => status,
        }
    }

    /// What this agent sends along the tree, or else in a ring all-reduce.
    fn reduction_bytes(&self, length: usize) -> u64 {
        match self.tree() {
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
        match self.tree() {
            Some(tree) => self.count(tree.rounds(), 0, || tree.all_reduce(values, reduction)),
            None => self.count(1, self.reduction_bytes(values.len()), || {
                self.comm.all_reduce(values, reduction)
            }),
        }
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        match self.tree() {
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
        match self.tree() {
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
