//! Python code runs on the thread that called the library, whichever thread needs it. Thread-local
//! state, such as a GUI's or NumPy's error handling, then works as the caller expects.

use std::cell::OnceCell;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use fenchel::{Error, threads};
use pyo3::prelude::*;

const POLL_PERIOD: Duration = Duration::from_millis(5);

enum Message {
    Errand(Box<dyn FnOnce() + Send>),
    Finished,
}

thread_local! {
    /// On the threads of a job that [`serve`] runs, the way to its caller.
    static CALLER: OnceCell<Sender<Message>> = const { OnceCell::new() };
}

/// Runs `errand` with the GIL, on the calling thread. An exception becomes the library's error.
pub fn on_caller<R: Send + 'static>(
    errand: impl FnOnce(Python<'_>) -> PyResult<R> + Send + 'static,
) -> fenchel::Result<R> {
    let result = match CALLER.with(|caller| caller.get().cloned()) {
        None => Python::attach(errand),
        Some(caller) => {
            let (reply, answer) = mpsc::sync_channel(1);
            let errand = move || drop(reply.send(Python::attach(errand)));
            caller.send(Message::Errand(Box::new(errand))).map_err(|_| Error::Cancelled)?;
            answer.recv().map_err(|_| Error::Cancelled)?
        }
    };
    result.map_err(|exception| Error::Callback(Box::new(exception)))
}

/// Runs `job` on a pool, while the calling thread runs its errands and calls `poll` between them.
///
/// The pool belongs to a thread of its own, so an errand that calls the library again finds the
/// caller's pool idle.
pub fn serve<R: Send>(
    threads: Option<usize>,
    job: impl FnOnce() -> R + Send,
    mut poll: impl FnMut(),
) -> R {
    struct Running(Sender<Message>);
    impl Drop for Running {
        fn drop(&mut self) {
            drop(self.0.send(Message::Finished));
        }
    }

    let (caller, messages) = mpsc::channel();
    std::thread::scope(move |scope| {
        let worker = scope.spawn(move || {
            let running = Running(caller);
            let connect = || CALLER.with(|caller| drop(caller.set(running.0.clone())));
            threads::install(threads, usize::MAX, || {
                connect();
                if threads::available() > 1 {
                    rayon::broadcast(|_| connect());
                }
                job()
            })
        });
        for message in std::iter::repeat_with(move || messages.recv_timeout(POLL_PERIOD)) {
            match message {
                Ok(Message::Errand(errand)) => errand(),
                Ok(Message::Finished) => break,
                Err(_) => {}
            }
            poll();
        }
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
