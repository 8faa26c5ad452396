//! Handing a run's point to a checkpoint now and then.

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};

/// Is offered the point after each step, and calls for it only when it wants it.
pub type Keeper<'a, T> = &'a (dyn Fn(&dyn Fn() -> Vec<T>) -> Result<()> + Sync);

/// A solver, and who keeps its points.
pub struct Kept<'s, T>(pub &'s mut dyn Solver<T>, pub Option<Keeper<'s, T>>);

impl<T> Solver<T> for Kept<'_, T> {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        let step = self.0.step(watch)?;
        self.1.map_or(Ok(()), |keeper| watch.check().and_then(|()| keeper(&|| self.0.point())))?;
        Ok(step)
    }

    fn certificate(&self) -> Certificate {
        self.0.certificate()
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.0.conclude(status, watch)
    }

    fn pace(&self) -> Pace {
        self.0.pace()
    }

    fn has_diverged(&self) -> bool {
        self.0.has_diverged()
    }

    fn point(&self) -> Vec<T> {
        self.0.point()
    }

    fn final_point(&mut self) -> Vec<T> {
        self.0.final_point()
    }

    fn dual(&self) -> Vec<Vec<T>> {
        self.0.dual()
    }
}
