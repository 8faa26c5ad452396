//! Running the library without the GIL, while Python's signal handlers still get their turn.

use std::sync::{Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use fenchel::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Each check takes the GIL, which may mean waiting for another Python thread.
const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Where a call runs.
#[derive(Clone, Copy)]
pub enum Place {
    /// On the calling thread: for work too small to be worth handing over.
    Caller,
    /// On the pool with this many threads, while the calling thread watches for signals.
    Pool(Option<usize>),
}

/// Runs `work`, which is given the test for cancellation. If a signal handler raises, as Ctrl-C's
/// does, the work is cancelled and that exception is the result.
pub fn interruptible<R: Send>(
    py: Python<'_>,
    place: Place,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> fenchel::Result<R> + Send,
) -> PyResult<R> {
    let signals = Signals::new();
    let cancel = || {
        signals.check();
        signals.raised.get().is_some()
    };
    let result = py.detach(|| match place {
        Place::Caller => work(&cancel),
        Place::Pool(threads) => {
            fenchel::threads::supervise(threads, || work(&cancel), || signals.check())
        }
    });
    match signals.raised.into_inner() {
        Some(exception) => Err(exception),
        None => result.map_err(to_python),
    }
}

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Invalid { .. } => PyValueError::new_err(error.to_string()),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        Error::Callback(cause) => match cause.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
    }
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
