//! Saving a run as it goes, so that another can continue from there.

mod identity;
mod resume;

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use fenchel_core::{Communicator, Error, Result};
use fenchel_io::{Output, Points};
pub use identity::Identity;
pub use resume::minimize_with_checkpoint;

/// The time between two writes, beside the time that the last one took.
const REST: u32 = 20;
const LEAST_REST: Duration = Duration::from_millis(50);

/// The points that a run has reached, each under a name. Only rank 0 touches the file.
pub struct Checkpoint {
    output: Option<Output>,
    state: Mutex<State>,
}

struct State {
    points: Points,
    is_written: bool,
    due: Instant,
}

fn refusal(error: impl ToString) -> Error {
    Error::invalid("checkpoint", error.to_string())
}

impl Checkpoint {
    /// Opens the file at `path`, which need not exist, and refuses one of another problem. All agents
    /// call it, with the same `identity`.
    pub fn open(path: &Path, identity: &Identity, comm: &dyn Communicator) -> Result<Self> {
        let mut points = Points::new(&identity.description, &identity.measures);
        let is_keeper = comm.rank() == 0;
        let output =
            is_keeper.then(|| Output::new(path, &[] as &[&Path])).transpose().map_err(refusal)?;
        if is_keeper && path.metadata().is_ok_and(|file| file.len() > 0) {
            points = Points::load(path).map_err(refusal)?;
            if !identity.matches(&points.description, &points.measures) {
                return Err(refusal(format!(
                    "{} belongs to another problem, with other data or another model; delete it or name another file",
                    path.display()
                )));
            }
        }
        if comm.size() > 1 {
            let own =
                if is_keeper { serde_json::to_vec(&points).map_err(refusal)? } else { Vec::new() };
            points = serde_json::from_slice(&comm.all_gather(&own)?[0]).map_err(refusal)?;
        }
        Ok(Self {
            output,
            state: Mutex::new(State { points, is_written: true, due: Instant::now() }),
        })
    }

    /// The point that was last kept under `name`, if it has this `length`.
    pub fn point(&self, name: &str, length: usize) -> Option<Vec<f64>> {
        self.state().points.get(name, length)
    }

    /// Whether it is time to [`keep`](Self::keep) a point. That takes about a twentieth of a run.
    pub fn is_due(&self) -> bool {
        self.output.is_some() && Instant::now() >= self.state().due
    }

    /// Takes the point `x`, unless it is not finite, and writes the file if that is due.
    pub fn keep(&self, name: &str, x: &[f64]) -> Result<()> {
        if self.output.is_some() && x.iter().all(|entry| entry.is_finite()) {
            let mut state = self.state();
            state.points.insert(name, x);
            state.is_written = false;
        }
        if self.is_due() { self.write() } else { Ok(()) }
    }

    /// Replaces the file, in one step, by one with all the points that have been kept.
    pub fn write(&self) -> Result<()> {
        let (mut state, started) = (self.state(), Instant::now());
        if let Some(output) = self.output.as_ref().filter(|_| !state.is_written) {
            output
                .stage(|out| state.points.write(out))
                .and_then(|staged| staged.commit())
                .map_err(refusal)?;
            state.is_written = true;
            state.due = Instant::now() + (REST * started.elapsed()).max(LEAST_REST);
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
