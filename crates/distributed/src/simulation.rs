//! A job for all agents, on threads of this process.

use fenchel_core::{Communicator, Error, Reduction, Result};
use fenchel_kernels::Stop;

use crate::{Failure, Settings, on_threads};

type Job<'j, R> = &'j (dyn Fn(&dyn Communicator, &Settings) -> Result<R> + Sync);

/// Runs `job` on so many agents, of which the first has the trace and the onlookers. An error is
/// that of the agent whose code failed.
pub fn simulated<R: Send>(agents: usize, settings: &Settings, job: Job<R>) -> Result<Vec<R>> {
    let cancel = settings.control.cancel.unwrap_or(&|| false);
    let results = on_threads(agents, |comm| {
        let mut settings = settings.clone();
        if comm.rank() > 0 {
            (settings.control.callback, settings.observer, settings.monitor) = (None, None, None);
            settings.control.trace = false;
        }
        job(&Impatient { comm, cancel }, &settings)
    })?;
    if cancel() {
        return Err(Error::Cancelled);
    }
    let is_hearsay =
        |result: &Result<R>| matches!(result, Err(Error::Callback(cause)) if cause.is::<Failure>());
    let (hearsay, first_hand): (Vec<_>, Vec<_>) = results.into_iter().partition(is_hearsay);
    first_hand.into_iter().chain(hearsay).collect()
}

/// All threads see a cancellation, so none has to gossip on until it can tell the others.
struct Impatient<'c> {
    comm: &'c dyn Communicator,
    cancel: Stop<'c>,
}

impl Communicator for Impatient<'_> {
    fn rank(&self) -> usize {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.size()
    }

    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        self.comm.all_reduce(values, reduction)
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.comm.all_gather(own)
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        if (self.cancel)() {
            return Err(Error::Cancelled);
        }
        self.comm.exchange(own, to, from, theirs)
    }

    fn fail(&self, error: Error) -> Error {
        self.comm.fail(error)
    }

    fn cores(&self) -> Option<usize> {
        self.comm.cores()
    }
}
