//! Running the library without the GIL, while Python's signal handlers still get their turn.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use fenchel::Error;
use fenchel::threads::SERIAL_BELOW;
use pyo3::PyTypeInfo;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::cluster::exception_of;
use crate::relay;

/// Each check takes the GIL, which may mean waiting for another Python thread.
const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Where a call runs.
#[derive(Clone, Copy)]
pub enum Place {
    /// On the calling thread: for work too small to be worth handing over.
    Caller,
    /// On the pool with this many threads, while the calling thread watches for signals.
    Pool(Option<usize>),
    /// The same, while the calling thread also runs the Python code that the work calls.
    Served(Option<usize>),
}

impl Place {
    /// The place for work that reads about `entries` entries at a time.
    pub fn of(entries: usize, calls_python: bool, threads: Option<usize>) -> Self {
        match (entries < SERIAL_BELOW || threads == Some(1), calls_python) {
            (true, _) => Self::Caller,
            (false, false) => Self::Pool(threads),
            (false, true) => Self::Served(threads),
        }
    }

    /// The thread count to give the library, so that the work stays here.
    pub fn threads(self) -> Option<usize> {
        match self {
            Self::Caller => Some(1),
            Self::Pool(threads) | Self::Served(threads) => threads,
        }
    }
}

/// Runs `work`, which is given the test for cancellation. If a signal handler raises, as Ctrl-C's
/// does, the work is cancelled and that exception is the result.
pub fn interruptible<R: Send>(
    py: Python<'_>,
    place: Place,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> fenchel::Result<R> + Send,
) -> PyResult<R> {
    let signals = Arc::new(Signals::new());
    let job = || {
        let outer = WATCHED.replace(Some(Arc::clone(&signals)));
        let result = work(&|| signals.poll());
        WATCHED.set(outer);
        result
    };
    let result = py.detach(|| match place {
        Place::Caller => job(),
        Place::Pool(threads) => fenchel::threads::supervise(threads, job, || signals.check()),
        Place::Served(threads) => relay::serve(threads, job, || signals.check()),
    });
    match signals.raised.get() {
        Some(exception) => Err(exception.clone_ref(py)),
        None => result.map_err(to_python),
    }
}

/// A limit too long to represent, such as infinity, is no limit.
pub fn time_limit(seconds: Option<f64>) -> PyResult<Option<Duration>> {
    match seconds {
        None => Ok(None),
        Some(seconds) if seconds >= 0.0 => Ok(Duration::try_from_secs_f64(seconds).ok()),
        Some(seconds) => Err(PyValueError::new_err(format!(
            "time_limit: must be at least 0 seconds, not {seconds}"
        ))),
    }
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid { .. } => PyValueError::new_err(error.to_string()),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Callback(cause) => match cause.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(other) => (other.downcast_ref().and_then(exception_of))
                .unwrap_or_else(|| PyRuntimeError::new_err(other.to_string())),
        },
    }
}

/// Makes a refusal raise `Exception` in place of `ValueError`.
pub fn raised_as<Exception: PyTypeInfo>(error: Error) -> Error {
    match error {
        Error::Invalid { .. } => {
            Error::Callback(Box::new(PyErr::new::<Exception, _>(error.to_string())))
        }
        other => other,
    }
}

/// The test for cancellation of the work that this thread is running, for objects that outlive it.
pub fn is_interrupted() -> bool {
    WATCHED.with_borrow(Clone::clone).is_some_and(|signals| signals.poll())
}

thread_local! {
    static WATCHED: RefCell<Option<Arc<Signals>>> = const { RefCell::new(None) };
}

struct Signals {
    caller: ThreadId,
    last_check: Mutex<Instant>,
    raised: OnceLock<PyErr>,
}

impl Signals {
    fn new() -> Self {
        Self {
            caller: thread::current().id(),
            last_check: Mutex::new(Instant::now()),
            raised: OnceLock::new(),
        }
    }

    /// Whether a handler has raised.
    fn poll(&self) -> bool {
        self.check();
        self.raised.get().is_some()
    }

    /// Runs pending handlers, if this is the calling thread and a check is due.
    fn check(&self) {
        if thread::current().id() != self.caller {
            return;
        }
        let mut last_check = self.last_check.lock().expect("only the caller locks it");
        if last_check.elapsed() >= CHECK_EVERY {
            if let Err(exception) = Python::attach(|py| py.check_signals()) {
                self.raised.get_or_init(|| exception);
            }
            *last_check = Instant::now();
        }
    }
}
