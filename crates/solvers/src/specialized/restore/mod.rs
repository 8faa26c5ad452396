//! Restoring images: fidelity(Hx, y) + λ·roughness(Ax), within bounds.

mod closed;
mod descent;
mod fidelity;
mod judge;
mod levels;
mod metric;
mod multipliers;
mod plan;
mod problem;
mod runner;
mod sweeps;
mod trail;
mod typed;

use fenchel_core::{Progress, Result, Solution, Status, Watch};
use fenchel_kernels::{Real, array, memory};

use crate::{Settings, minimize_with};
pub use fidelity::Fidelity;
use levels::Levels;
pub use problem::{Analysis, Restoration, Roughness, View};
use runner::{Runner, Units};
pub use typed::TypedRestoration;

impl Restoration<'_> {
    /// By the general methods, in `f64`.
    pub(crate) fn solve_generally<T: Real>(&self, settings: &Settings<T>) -> Result<Solution<T>> {
        let is_single = settings.stores_single();
        let mut start = memory::zeros(self.size());
        match settings.start {
            Some(given) => array::convert(&mut start, given),
            None => self.write_start(Levels::of(self, is_single).mean, &mut start),
        }
        let observer = settings
            .observer
            .map(|observer| move |now: &Progress, x: &[f64]| observer(now, &array::converted(x)));
        let keeper = settings
            .keeper
            .map(|keeper| move |x: &dyn Fn() -> Vec<f64>| keeper(&|| array::converted(&x())));
        let settings = Settings {
            keeper: keeper.as_ref().map(|keeper| keeper as _),
            method: settings.method,
            options: settings.options.clone(),
            start: Some(&start),
            control: settings.control,
            observer: observer.as_ref().map(|observer| observer as _),
            monitor: settings.monitor,
            round_to_single: is_single,
        };
        let solution = minimize_with(&self.problem()?, &settings)?;
        Ok(Solution { dual: Vec::new(), ..solution }.map_points(|x| array::converted(&x)))
    }

    /// `None` if the general methods suit it better. With `units`, the result has dual variables.
    pub(crate) fn solve_specially<T: Real>(
        &self,
        settings: &Settings<T>,
        units: Option<Units>,
        watch: &Watch,
    ) -> Result<Option<Solution<T>>> {
        let levels = Levels::of(self, settings.stores_single());
        let legs = plan::legs(self, levels, &settings.control);
        if legs.is_empty() {
            return Ok(None);
        }
        let given = (settings.start, units);
        let mut runner = Runner::new(self, levels, legs, given, settings.is_observed(), watch)?;
        let solution = settings.drive(&mut runner, watch)?;
        if solution.status == Status::Stalled && self.size() < plan::SMALL {
            return Ok(None);
        }
        Ok(Some(Solution { reason: plan::reason(solution.method).into(), ..solution }))
    }
}
