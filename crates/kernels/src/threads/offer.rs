//! Sharing work with a pool from outside it. Rayon's scopes wait until the pool has seen each task,
//! whereas an offer that nobody has taken yet is withdrawn at no cost.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, TryLockError};
use std::thread;

use rayon::ThreadPool;

/// The helper started a little later, and so ends a little later: too soon to sleep for it.
const MOST_YIELDS: usize = 512;

type Task<'t> = &'t mut (dyn FnMut() + Send);

enum Offer {
    Open(Task<'static>),
    Closed(thread::Result<()>),
}

impl Offer {
    /// Runs the task, unless that has been done.
    fn take_up(&mut self) {
        if let Self::Open(task) = self {
            *self = Self::Closed(catch_unwind(AssertUnwindSafe(task)));
        }
    }
}

/// Runs `first` here, and `second` wherever a thread is free for it soonest.
pub(super) fn share(helpers: &ThreadPool, first: Task, second: Task) {
    #[expect(unsafe_code)]
    // SAFETY: the task is used only under the offer's lock while it is open. Panics are caught, so
    // this function takes that lock and closes the offer before it returns or unwinds.
    let second = unsafe { std::mem::transmute::<Task<'_>, Task<'static>>(second) };
    let offer = Arc::new(Mutex::new(Offer::Open(second)));
    let offered = Arc::clone(&offer);
    helpers.spawn(move || drop(offered.try_lock().map(|mut offer| offer.take_up())));
    let own = catch_unwind(AssertUnwindSafe(first));

    let is_taken = |_: &usize| matches!(offer.try_lock(), Err(TryLockError::WouldBlock));
    (0..MOST_YIELDS).take_while(is_taken).for_each(|_| thread::yield_now());
    let mut offer = offer.lock().expect("nothing panics under the lock");
    offer.take_up();
    if let Offer::Closed(other) = std::mem::replace(&mut *offer, Offer::Closed(Ok(()))) {
        own.and(other).unwrap_or_else(|panic| resume_unwind(panic));
    }
}
