//! What the lock-free methods share: numbers that all threads update, and a pass that they divide.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use fenchel_core::{Result, Watch};
use fenchel_kernels::threads;

use crate::analysis::delay_step_limit;

/// An `f64` that threads read and update without a lock.
#[derive(Default)]
pub struct Shared(AtomicU64);

impl Shared {
    pub fn new(value: f64) -> Self {
        Self(AtomicU64::new(value.to_bits()))
    }

    #[inline(always)]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    /// Replaces the value by `rule` of it, losing no other thread's update. Returns the change.
    #[inline(always)]
    pub fn update(&self, rule: impl Fn(f64) -> f64) -> f64 {
        let mut old = self.0.load(Relaxed);
        loop {
            let new = rule(f64::from_bits(old));
            // A value that stays needs no write, which would take its line from the other caches.
            if new.to_bits() == old {
                return 0.0;
            }
            match self.0.compare_exchange_weak(old, new.to_bits(), Relaxed, Relaxed) {
                Ok(_) => return new - f64::from_bits(old),
                Err(seen) => old = seen,
            }
        }
    }
}

/// What is left of a safe step when each of the other `threads` may be in mid-update, and changes
/// the share `overlap` of what this one has read.
pub fn delay_factor(threads: usize, overlap: f64) -> Result<f64> {
    Ok(delay_step_limit((threads - 1) as f64 * overlap)? / delay_step_limit(0.0)?)
}

/// Has the `workers` take `total` steps between them, at most `chunk` in each call of `run`. None
/// waits for another before the end.
pub fn share_out<W: Send>(
    workers: &mut [W],
    (total, chunk): (usize, usize),
    watch: &Watch,
    run: &(dyn Fn(&mut W, usize) + Sync),
) {
    let claimed = AtomicUsize::new(0);
    threads::for_rows(workers, (1, 1), threads::SERIAL_BELOW, &|_, workers| {
        while let Some(left @ 1..) = total.checked_sub(claimed.fetch_add(chunk, Relaxed)) {
            run(&mut workers[0], left.min(chunk));
            if watch.should_stop() {
                break;
            }
        }
    });
}
