//! The thread pool, and parallel loops that stay serial when the work is small.

mod offer;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::LocalKey;
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Work on fewer matrix entries than this costs less than waking a thread.
pub const SERIAL_BELOW: usize = 1 << 18;

/// Inside an iteration the other threads are awake, and less work is worth sharing.
pub const JOIN_FROM: usize = 1 << 16;

/// A helper may be asleep, but nobody waits for it to wake.
const OFFER_FROM: usize = 1 << 17;

const MOST_THREADS: usize = 512;
const POLL_PERIOD: Duration = Duration::from_millis(5);

struct CachedPool {
    process: u32,
    threads: Option<usize>,
    pool: Rc<ThreadPool>,
}

thread_local! {
    // One pool for each calling thread: no lock exists that `fork` could copy while it is held,
    // and one caller's job never waits behind another's.
    static POOL: Slot = const { RefCell::new(None) };
    // One thread for each core but the caller's.
    static HELPERS: Slot = const { RefCell::new(None) };
    static IS_ASSISTED: Cell<bool> = const { Cell::new(false) };
    static CORES: usize = pool(&POOL, None).map_or(1, |pool| pool.current_num_threads());
}

type Slot = RefCell<Option<CachedPool>>;

/// `None` if the system has no threads to give; the work then stays on the calling thread.
fn pool(slot: &'static LocalKey<Slot>, threads: Option<usize>) -> Option<Rc<ThreadPool>> {
    slot.with_borrow_mut(|cached| {
        let process = std::process::id();
        // A forked child has the parent's pool without its threads, and must not wait for them.
        std::mem::forget(cached.take_if(|cached| cached.process != process));
        if cached.as_ref().is_none_or(|cached| cached.threads != threads) {
            let count = threads.map_or(0, |count| count.clamp(1, MOST_THREADS));
            let pool = Rc::new(ThreadPoolBuilder::new().num_threads(count).build().ok()?);
            *cached = Some(CachedPool { process, threads, pool });
        }
        cached.as_ref().map(|cached| Rc::clone(&cached.pool))
    })
}

fn is_in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// The number of threads that parallel loops here would use.
pub fn available() -> usize {
    match is_in_pool() {
        true => rayon::current_num_threads(),
        false if IS_ASSISTED.get() => CORES.with(|&cores| cores),
        false => 1,
    }
}

/// Runs `job` on the calling thread, which the other cores help with its parallel loops.
///
/// For a single pass over an array: handing that to a pool and back takes as long as the pass.
pub fn assisted<R>(job: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ASSISTED.set(self.0);
        }
    }
    let _outer = Restore(IS_ASSISTED.replace(true));
    job()
}

/// Runs a job on about `entries` matrix entries, with `threads` threads (`None`: all cores).
///
/// A job that is already on a rayon pool of a fitting size stays there.
pub fn install<R: Send>(
    threads: Option<usize>,
    entries: usize,
    job: impl FnOnce() -> R + Send,
) -> R {
    let has_threads = is_in_pool() || IS_ASSISTED.get();
    if entries < SERIAL_BELOW || threads.map_or(has_threads, |count| count == available()) {
        return job();
    }
    match pool(&POOL, threads) {
        Some(pool) => pool.install(job),
        None => job(),
    }
}

/// Runs `job` on the pool while the calling thread calls `poll` every few milliseconds.
pub fn supervise<R: Send>(
    threads: Option<usize>,
    job: impl FnOnce() -> R + Send,
    mut poll: impl FnMut(),
) -> R {
    let Some(pool) = pool(&POOL, threads) else {
        return job();
    };
    let mut result = None;
    pool.in_place_scope(|scope| {
        let (running, finished) = mpsc::channel::<()>();
        let result = &mut result;
        scope.spawn(move |_| {
            let _running = running;
            *result = Some(job());
        });
        while finished.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
            poll();
        }
    });
    result.expect("the scope returns only once its job has")
}

/// Maps tasks that together touch about `entries` matrix entries, keeping their order.
pub fn map<I: Send, R: Send>(
    tasks: impl IntoIterator<Item = I>,
    entries: usize,
    task: impl Fn(I) -> R + Sync + Send,
) -> Vec<R> {
    if entries < SERIAL_BELOW || available() == 1 {
        return tasks.into_iter().map(task).collect();
    }
    let (mut tasks, mut results): (Vec<I>, _) = (tasks.into_iter().collect(), Vec::new());
    on_pool(&mut || {
        results = std::mem::take(&mut tasks).into_par_iter().with_max_len(1).map(&task).collect();
    });
    results
}

/// Takes an [`assisted`] thread's job to its pool, since rayon's own would not survive `fork`.
fn on_pool(job: &mut (dyn FnMut() + Send)) {
    match (!is_in_pool()).then(|| pool(&POOL, None)).flatten() {
        Some(pool) => pool.install(job),
        None => job(),
    }
}

/// Runs two tasks that together touch about `entries` entries. On a pool it allocates nothing, so
/// halving a range with it is the way to thread a loop that runs in every iteration.
pub fn join<A: Send, B: Send>(
    entries: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut first, mut second, mut results) = (Some(first), Some(second), (None, None));
    run_both(entries, &mut || results.0 = first.take().map(|task| task()), &mut || {
        results.1 = second.take().map(|task| task())
    });
    results.0.zip(results.1).expect("both tasks have run")
}

/// Behind `dyn`, rayon's machinery is compiled once rather than for every pair of tasks.
fn run_both(entries: usize, first: &mut (dyn FnMut() + Send), second: &mut (dyn FnMut() + Send)) {
    if entries >= JOIN_FROM && available() > 1 {
        if is_in_pool() {
            rayon::join(first, second);
            return;
        }
        if entries >= OFFER_FROM
            && let Some(helpers) = pool(&HELPERS, Some(available() - 1))
        {
            return offer::share(&helpers, first, second);
        }
    }
    first();
    second();
}

/// Maps long tasks, at most `lanes` at a time, keeping their order. With [`map`], a thread that
/// waits inside one task may start another, and so hold the memory of both.
pub fn map_in_lanes<I: Sync, R: Send>(
    tasks: &[I],
    lanes: usize,
    task: impl Fn(&I) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let lane = |_| -> Vec<(usize, R)> {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&k| k < tasks.len());
        std::iter::from_fn(claim).map(|k| (k, task(&tasks[k]))).collect()
    };
    let mut results: Vec<_> =
        map(0..lanes.min(available()), usize::MAX, lane).into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(k, _)| k);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Calls `task(first row, rows)` on pieces of at most `most` rows, each of `width` entries that
/// cost about `cost` dense entries. It allocates nothing.
pub fn for_rows<T: Send>(
    out: &mut [T],
    (width, most): (usize, usize),
    cost: usize,
    task: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    type Task<'t, T> = &'t (dyn Fn(usize, &mut [T]) + Sync);
    fn halve<T: Send>(first: usize, out: &mut [T], sizes: [usize; 3], task: Task<T>) {
        let [width, most, cost] = sizes;
        let (rows, work) = (out.len() / width, out.len() * cost);
        if rows <= most {
            return task(first, out);
        }
        let half = rows.div_ceil(most) / 2 * most;
        let (head, tail) = out.split_at_mut(half * width);
        join(work, || halve(first, head, sizes, task), || halve(first + half, tail, sizes, task));
    }
    halve(0, out, [width.max(1), most.max(1), cost], task);
}
