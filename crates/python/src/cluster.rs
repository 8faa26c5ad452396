//! Communicators, as Python objects.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use fenchel::distributed::{Failure, Mpi, Thread, mpi};
use fenchel::{Communicator, Error, Reduction, Result};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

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
    /// Whether the agents have agreed on an error, which Python must then not tell them of again.
    has_agreed: AtomicBool,
}

impl Link {
    fn new(end: End) -> Self {
        Self { end, has_agreed: AtomicBool::new(false) }
    }

    fn end(&self) -> &dyn Communicator {
        match &self.end {
            End::World(mpi) => *mpi,
            End::Part(mpi) => mpi,
            End::Thread(thread) => thread,
        }
    }

    fn noting<R>(&self, result: Result<R>) -> Result<R> {
        self.has_agreed.store(result.is_err(), Ordering::Relaxed);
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
        let is_news = !self.has_agreed.load(Ordering::Relaxed);
        is_news.then(|| to_python(py.detach(|| self.fail(error))))
    }

    /// Forgets the error of an earlier job.
    fn begin(&self) {
        self.has_agreed.store(false, Ordering::Relaxed);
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
        self.noting(self.end().all_reduce(values, reduction))
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.noting(self.end().all_gather(own))
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        self.noting(self.end().exchange(own, to, from, theirs))
    }

    fn fail(&self, error: Error) -> Error {
        self.has_agreed.store(true, Ordering::Relaxed);
        self.end().fail(error)
    }

    fn cores(&self) -> Option<usize> {
        self.end().cores()
    }
}

/// Another rank's exception, as a built-in one of the same name.
pub fn exception_of(failure: &Failure) -> Option<PyErr> {
    let text = failure.to_string();
    let (name, message) = text.split_once(": ")?;
    Python::attach(|py| {
        let class = py
            .import("builtins")
            .ok()?
            .getattr(name)
            .ok()?
            .cast_into::<pyo3::types::PyType>()
            .ok()?;
        class.is_subclass_of::<pyo3::exceptions::PyBaseException>().ok()?.then_some(())?;
        Some(PyErr::from_value(class.call1((message,)).ok()?))
    })
}
