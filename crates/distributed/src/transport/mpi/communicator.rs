//! A [`Communicator`] over MPI, on which no rank is left waiting for one that has failed.
//!
//! A short header travels beside every collective, and describes it. A rank that has failed sends
//! only a header, learns from it what the others have begun, and completes that with zeros. Then
//! all ranks share their faults.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use fenchel_core::{Communicator, Error, Reduction, Result};

use super::library::{Handle, Library};
use super::search;
use crate::transport::fault::{Fault, OUT_OF_STEP, verdict};
use crate::transport::share_of_cores;

/// The time that a rank which has crashed gives the others to report and leave.
const GRACE: Duration = Duration::from_secs(2);
const REDUCTIONS: [Reduction; 2] = [Reduction::Sum, Reduction::Max];

/// One rank's end of an MPI communicator.
pub struct Mpi {
    library: &'static Library,
    handle: Handle,
    rank: usize,
    size: usize,
    cores: usize,
    /// The faults of the call in which a rank was found to have left, after which none can succeed.
    last_words: OnceLock<Vec<Option<Fault>>>,
}

impl Mpi {
    pub(super) fn duplicate(library: &'static Library, handle: Handle) -> Self {
        let (handle, (rank, size)) = (library.duplicate(handle), library.place(handle));
        let mut mpi = Self { library, handle, rank, size, cores: 1, last_words: OnceLock::new() };
        let seat = search::seat(&library.host());
        let seats = mpi.gather_unguarded(&seat);
        mpi.cores = share_of_cores(seats.iter().filter(|other| **other == seat).count());
        mpi
    }

    /// Tells the others that no more calls will come, and says whether that is so of them all.
    pub(super) fn leave(&self, has_failed: bool) -> bool {
        let deadline = has_failed.then(|| Instant::now() + GRACE);
        self.withdraw(Fault::Left, deadline).iter().all(|fault| *fault == Some(Fault::Left))
    }

    /// Stands in for this rank's next collective, and returns every rank's fault.
    fn withdraw(&self, fault: Fault, deadline: Option<Instant>) -> Vec<Option<Fault>> {
        if let Some(faults) = self.last_words.get() {
            return faults.clone();
        }
        let mut header = [1.0, f64::MIN, f64::MIN];
        let mut request = self.library.all_reduce(self.handle, &mut header, Reduction::Max);
        if !request.wait(deadline) {
            self.library.abort(&format!("rank {} has failed", self.rank));
        }
        drop(request);
        if header[1] >= 0.0 {
            let code = header[1] as usize;
            self.library.all_reduce(self.handle, &mut vec![0.0; code / 2], REDUCTIONS[code % 2]);
        }
        self.share(Some(fault))
    }

    fn share(&self, fault: Option<Fault>) -> Vec<Option<Fault>> {
        let messages = self.gather_unguarded(&serde_json::to_vec(&fault).unwrap_or_default());
        let read = |message: &Vec<u8>| serde_json::from_slice(message).unwrap_or_default();
        let faults: Vec<Option<Fault>> = messages.iter().map(read).collect();
        if faults.contains(&Some(Fault::Left)) {
            self.last_words.get_or_init(|| faults.clone());
        }
        faults
    }

    /// This rank's entry of a vector that sums to the lengths of all ranks' messages.
    fn lengths(&self, own: &[u8]) -> Vec<f64> {
        (0..self.size).map(|rank| if rank == self.rank { own.len() as f64 } else { 0.0 }).collect()
    }

    fn gather(&self, own: &[u8], lengths: &[f64]) -> Vec<Vec<u8>> {
        let lengths: Vec<usize> = lengths.iter().map(|&length| length as usize).collect();
        self.library.all_gather(self.handle, own, &lengths)
    }

    /// For the moments at which every rank is known to take part.
    fn gather_unguarded(&self, own: &[u8]) -> Vec<Vec<u8>> {
        let mut lengths = self.lengths(own);
        self.library.all_reduce(self.handle, &mut lengths, Reduction::Sum);
        self.gather(own, &lengths)
    }
}

pub(super) fn abort_after_grace(library: &Library) -> ! {
    std::thread::sleep(GRACE / 4);
    library.abort("a rank has failed")
}

impl Drop for Mpi {
    fn drop(&mut self) {
        if !self.library.is_finalized() {
            self.library.free(self.handle);
        }
    }
}

impl Communicator for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        if let Some(faults) = self.last_words.get() {
            return Err(verdict(faults, None));
        }
        let code = (2 * values.len() + usize::from(reduction == REDUCTIONS[1])) as f64;
        let mut header = [0.0, code, -code];
        let announced = self.library.all_reduce(self.handle, &mut header, Reduction::Max);
        let payload = self.library.all_reduce(self.handle, values, reduction);
        drop(announced);
        if header[1] != -header[2] {
            self.library.abort(OUT_OF_STEP);
        }
        drop(payload);
        if header[0] > 0.0 { Err(verdict(&self.share(None), None)) } else { Ok(()) }
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut lengths = self.lengths(own);
        self.all_reduce(&mut lengths, Reduction::Sum)?;
        Ok(self.gather(own, &lengths))
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        let mut requests = Vec::with_capacity(to.len() + from.len());
        let (length, mut rest) = (theirs.len().checked_div(from.len()).unwrap_or(0), theirs);
        for &from in from {
            let part;
            (part, rest) = rest.split_at_mut(length);
            requests.push(self.library.receive(self.handle, from, part));
        }
        requests.extend(to.iter().map(|&to| self.library.send(self.handle, to, own)));
        Ok(())
    }

    fn fail(&self, error: Error) -> Error {
        if std::thread::panicking() {
            self.library.abort(&format!("rank {} has crashed", self.rank));
        }
        verdict(&self.withdraw(Fault::from(&error), None), Some(error))
    }

    fn cores(&self) -> Option<usize> {
        Some(self.cores)
    }
}
