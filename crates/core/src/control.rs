use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use fenchel_kernels::Stop;

use crate::{Certificate, Error, Result};

/// The state of a run after an iteration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    /// Iterations done.
    pub iteration: usize,
    /// The objective.
    pub objective: f64,
    /// A proven bound on the objective's excess over the optimum, if there is one.
    pub gap: Option<f64>,
    /// The scale-free error in the optimality conditions.
    pub residual: f64,
    /// The largest violation of a constraint, relative to the data.
    pub infeasibility: f64,
    /// Time since the start.
    pub elapsed: Duration,
}

impl Progress {
    pub(crate) fn new(iteration: usize, certificate: Certificate, elapsed: Duration) -> Self {
        let Certificate { objective, residual, infeasibility, .. } = certificate;
        Self {
            iteration,
            objective,
            gap: certificate.proven_gap(),
            residual,
            infeasibility,
            elapsed,
        }
    }
}

/// Sees each iteration, and may end the run with [`Status::Stopped`](crate::Status::Stopped).
pub type Callback<'a> = &'a (dyn Fn(&Progress) -> Result<ControlFlow<()>> + Sync);

/// When to stop, what to run on, and who is watching.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// The gap to reach, relative to the objective. Zero with `max_iter` runs exactly that many
    /// iterations.
    pub tol: f64,
    /// The most iterations of one solve.
    pub max_iter: Option<usize>,
    /// The most time for the whole call.
    pub time_limit: Option<Duration>,
    /// The number of threads; `None` is all cores. It never changes the result.
    pub threads: Option<usize>,
    /// Seeds every random choice.
    pub seed: u64,
    /// Whether to keep the [`Progress`] of every iteration.
    pub trace: bool,
    /// Called after every iteration.
    pub callback: Option<Callback<'a>>,
    /// Polled often, from any thread. Once it returns `true` it must keep doing so, and the call
    /// fails with [`Error::Cancelled`].
    pub cancel: Option<Stop<'a>>,
}

impl Default for Control<'_> {
    fn default() -> Self {
        Self {
            tol: 1e-6,
            max_iter: None,
            time_limit: None,
            threads: None,
            seed: 0,
            trace: false,
            callback: None,
            cancel: None,
        }
    }
}

impl<'a> Control<'a> {
    /// Whether exactly `max_iter` iterations are asked for, whatever they achieve.
    pub fn runs_to_limit(&self) -> bool {
        self.tol == 0.0 && self.max_iter.is_some()
    }

    /// Whether a limit will end the run if nothing else does.
    pub fn is_limited(&self) -> bool {
        self.max_iter.is_some() || self.time_limit.is_some()
    }

    /// Checks the settings and starts the clock.
    pub fn start(self) -> Result<Watch<'a>> {
        if !(self.tol >= 0.0 && self.tol.is_finite()) {
            return Err(Error::invalid(
                "tol",
                format!("must be finite and at least 0, not {}", self.tol),
            ));
        }
        if self.threads == Some(0) {
            return Err(Error::invalid("threads", "must be at least 1"));
        }
        Ok(Watch { control: self, started: Instant::now() })
    }
}

/// A [`Control`] whose clock is running. One watch may time many solves.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// The settings.
    pub control: Control<'a>,
    started: Instant,
}

impl Watch<'_> {
    /// Time since the start.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether the caller has given up.
    pub fn is_cancelled(&self) -> bool {
        self.control.cancel.is_some_and(|cancel| cancel())
    }

    /// Fails if the caller has given up.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Whether the time limit has passed.
    pub fn is_out_of_time(&self) -> bool {
        self.control.time_limit.is_some_and(|limit| self.elapsed() >= limit)
    }

    /// Whether a step should return as soon as its point is sound.
    pub fn should_stop(&self) -> bool {
        self.is_cancelled() || self.is_out_of_time()
    }
}
