//! Communicators, as Python objects.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fenchel::distributed::{Failure, Mpi, Thread, mpi, reduction_bytes};
use fenchel::{Communicator, Error, Reduction, Result, Traffic};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};

use crate::call::to_python;

enum End {
    World(&'static Mpi),
    Part(Mpi),
    Thread(Thread),
}

/// One agent's end of a network.
#[pyclass(frozen, module = "fenchel._native")]
pub struct Link {
    end: End,
    job: Mutex<Job>,
}

/// A call of Python's, which may make several of the library's.
#[derive(Default)]
struct Job {
    /// Whether it has had its last collective, or the agents have agreed on an error. They must then
    /// be told of no other.
    is_over: bool,
    /// That of its collectives.
    traffic: Traffic,
}

impl Link {
    fn new(end: End) -> Self {
        Self { end, job: Mutex::default() }
    }

    fn end(&self) -> &dyn Communicator {
        match &self.end {
            End::World(mpi) => *mpi,
            End::Part(mpi) => mpi,
            End::Thread(thread) => thread,
        }
    }

    fn job(&self) -> MutexGuard<'_, Job> {
        self.job.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes note of a round in which all agents together sent so many `bytes`.
    fn noting<R>(&self, result: Result<R>, bytes: u64) -> Result<R> {
        let mut job = self.job();
        job.is_over = result.is_err();
        job.traffic.rounds += 1;
        job.traffic.bytes_sent += bytes;
        result
    }
}

#[pymethods]
impl Link {
    /// The ranks of the job, or those of the `handle` that a library of bindings, `file`, has made.
    #[staticmethod]
    fn mpi(
        py: Python<'_>,
        prefix: PathBuf,
        file: Option<PathBuf>,
        handle: Option<usize>,
    ) -> PyResult<Self> {
        mpi::look_under(&prefix);
        let connect = || {
            let (world_handle, _) = mpi::open(file.as_deref())?;
            let Some(handle) = handle.filter(|&handle| handle != world_handle) else {
                return mpi::world().map(End::World);
            };
            #[expect(unsafe_code, reason = "the border with MPI")]
            // SAFETY: the caller has checked that it is a live intracommunicator of the same library.
            unsafe { mpi::adopt(handle) }.map(End::Part)
        };
        py.detach(connect).map(Self::new).map_err(to_python)
    }

    /// The ends of a network of so many threads.
    #[staticmethod]
    fn threads(agents: usize) -> PyResult<Vec<Self>> {
        Ok(Thread::connect(agents)
            .map_err(to_python)?
            .into_iter()
            .map(End::Thread)
            .map(Self::new)
            .collect())
    }

    /// The handle of the world in the MPI library that is open, or else in the one that `file` links to.
    #[staticmethod]
    fn world_handle(file: PathBuf) -> PyResult<usize> {
        Ok(mpi::open(Some(&file)).map_err(to_python)?.0)
    }

    #[staticmethod]
    fn leave(py: Python<'_>, has_failed: bool) {
        py.detach(|| mpi::leave(has_failed));
    }

    #[getter(rank)]
    fn own_rank(&self) -> usize {
        self.rank()
    }

    #[getter(size)]
    fn agents(&self) -> usize {
        self.size()
    }

    fn gather<'py>(&self, py: Python<'py>, own: &[u8]) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let messages = py.detach(|| self.all_gather(own)).map_err(to_python)?;
        Ok(messages.iter().map(|message| PyBytes::new(py, message)).collect())
    }

    /// Tells the others of an exception, unless they know, and returns the one that all will raise.
    fn share(&self, py: Python<'_>, cause: String) -> Option<PyErr> {
        let error = Error::Callback(Box::new(Failure { cause, rank: None }));
        let is_news = !self.job().is_over;
        is_news.then(|| to_python(py.detach(|| self.fail(error))))
    }

    fn begin(&self) {
        *self.job() = Job::default();
    }

    /// The rounds and the bytes of the collectives since `begin`.
    fn traffic(&self) -> (usize, u64) {
        let Traffic { rounds, bytes_sent } = self.job().traffic;
        (rounds, bytes_sent)
    }

    /// From now on an exception stays on its rank. Returns the `traffic`.
    fn end_job(&self) -> (usize, u64) {
        self.job().is_over = true;
        self.traffic()
    }
}

impl Communicator for Link {
    fn rank(&self) -> usize {
        self.end().rank()
    }

    fn size(&self) -> usize {
        self.end().size()
    }

    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        let bytes = self.size() as u64 * reduction_bytes(values.len(), self.size());
        self.noting(self.end().all_reduce(values, reduction), bytes)
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let messages = self.end().all_gather(own);
        let bytes = messages
            .iter()
            .flatten()
            .map(|message| message.len() * (self.size() - 1))
            .sum::<usize>();
        self.noting(messages, bytes as u64)
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        self.end().exchange(own, to, from, theirs).inspect_err(|_| self.job().is_over = true)
    }

    fn fail(&self, error: Error) -> Error {
        let was_over = std::mem::replace(&mut self.job().is_over, true);
        if was_over { error } else { self.end().fail(error) }
    }

    fn cores(&self) -> Option<usize> {
        self.end().cores()
    }
}

/// Another rank's exception, as one of the class of that name. All ranks run one program, so it is loaded.
pub fn exception_of(failure: &Failure) -> Option<PyErr> {
    let text = failure.to_string();
    let (name, message) = text.split_once(": ")?;
    Python::attach(|py| {
        let mut classes = VecDeque::from([py.get_type::<PyBaseException>()]);
        while let Some(class) = classes.pop_front() {
            if class.qualname().ok()? == name {
                return class.call1((message,)).ok().map(PyErr::from_value);
            }
            classes.extend(
                class.call_method0("__subclasses__").ok()?.extract::<Vec<Bound<PyType>>>().ok()?,
            );
        }
        None
    })
}
