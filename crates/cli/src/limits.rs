//! The options that bound a solve.

use std::num::NonZeroUsize;
use std::time::Duration;

use fenchel::Control;

use crate::numbers::seconds;

#[derive(clap::Args)]
#[command(next_help_heading = "Solver")]
pub struct Limits {
    /// The most iterations
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,
    /// The most time, once the input is read
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// The number of threads, which never changes the result [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl Limits {
    pub fn threads(&self) -> Option<usize> {
        self.threads.map(NonZeroUsize::get)
    }

    pub fn control<'a>(&self, tol: f64) -> Control<'a> {
        let (max_iter, time_limit, threads) = (self.max_iter, self.time_limit, self.threads());
        Control { tol, max_iter, time_limit, threads, ..Control::default() }
    }
}
