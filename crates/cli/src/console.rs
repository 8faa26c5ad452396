//! Results go to standard output; remarks and progress go to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use fenchel::Progress;
use fenchel_io::printable;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::failure::{Failure, Result};
use crate::numbers::rounded;

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Drops this process's remarks and progress, because another rank shows the same.
pub fn silence() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

/// Writes a result. A reader that has seen enough, such as `head`, is no fault.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Input(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a note, a warning or an error. If that fails there is nowhere left to say so.
pub fn say(kind: &str, message: impl Display) {
    if !IS_SILENT.load(Ordering::Relaxed) {
        // In one piece, so that it cannot mingle with another process's.
        let line = format!("{kind}: {}\n", printable(&message.to_string()));
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

/// Shows work of `steps` steps, or of unknown length, if standard error is a terminal. It is
/// cleared when dropped.
pub fn progress(task: &'static str, steps: Option<usize>) -> ProgressBar {
    if IS_SILENT.load(Ordering::Relaxed) {
        return ProgressBar::hidden();
    }
    let template = match steps {
        Some(_) => "{spinner} {prefix} {bar:24} {pos}/{len} fits, {elapsed}",
        None => "{spinner} {prefix}, {elapsed} {wide_msg}",
    };
    let bar = ProgressBar::new(steps.unwrap_or(0) as u64)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_prefix(task)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

pub fn show_iteration(bar: &ProgressBar, progress: &Progress) {
    let (name, error) = progress.gap.map_or(("residual", progress.residual), |gap| ("gap", gap));
    bar.set_message(format!("iteration {}, {name} {}", progress.iteration, rounded(error, 2)));
}

/// Writes a result as a table of names and facts.
pub fn write_facts(out: &mut dyn Write, facts: &[(&str, String)]) -> io::Result<()> {
    facts.iter().try_for_each(|(name, fact)| writeln!(out, "{name:<10} {fact}"))
}

pub fn gap_fact(gap: f64) -> (&'static str, String) {
    ("gap", format!("{gap:.1e} (the objective is at most this far above the optimum)"))
}
