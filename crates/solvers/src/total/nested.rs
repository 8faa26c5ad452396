//! A solve that stands in for a closed form.

use std::ops::ControlFlow;

use fenchel_core::{Control, Error, Problem, Progress, Result, Solution, Status, Term};
use fenchel_kernels::{Real, Stop, threads};

use crate::{Precision, Settings, minimize_with};

const TIGHT: f64 = 1e-13;
/// The accuracy that will do once the budget is spent.
const ORDINARY: f64 = 1e-6;
/// The bound that will do when a solve stalls, where the point is mostly far better than its proof.
const AT_A_STALL: f64 = 1e-4;
/// In entries read: about a second.
const BUDGET: usize = 1 << 31;
/// What an iteration costs whatever its size, in the same unit.
const OVERHEAD: usize = 1 << 14;

/// Minimizes the sum of `terms` and `extra`, as accurately as is affordable.
pub(super) fn solve<'a, T: Precision>(
    terms: &[Term<'a, T>],
    extra: Term<'a, T>,
    start: &[T],
    stop: Stop,
) -> Result<Solution<T>> {
    let problem = Problem::with_dimension([terms, &[extra]].concat(), start.len())?;
    let products = terms.iter().flat_map(|term| &term.operator).map(|operator| operator.work());
    let work = products.fold(OVERHEAD + 32 * start.len(), usize::saturating_add);
    let callback = |now: &Progress| {
        let is_done = now.iteration > BUDGET / work
            && error(now.objective, now.gap, now.residual).max(now.infeasibility) <= ORDINARY;
        Ok(if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    let control = Control {
        tol: TIGHT.max(T::EPSILON),
        threads: Some(threads::available()),
        callback: Some(&callback),
        cancel: Some(stop),
        ..Control::default()
    };
    minimize_with(&problem, &Settings { start: Some(start), control, ..Settings::default() })
}

/// Refuses a solution that falls short of what rounding allows for.
pub(super) fn check_solved<T: Real>(what: &str, solution: &Solution<T>) -> Result<()> {
    let Solution { objective, gap, residual, infeasibility, .. } = *solution;
    let is_close =
        error(objective, gap, residual).max(infeasibility) <= AT_A_STALL.max(T::EPSILON.sqrt());
    match solution.status {
        Status::Converged | Status::Stopped => Ok(()),
        Status::Stalled if is_close => Ok(()),
        _ => Err(Error::invalid(what, format!("its solve ended: {}", solution.message()))),
    }
}

fn error(objective: f64, gap: Option<f64>, residual: f64) -> f64 {
    gap.map_or(residual, |gap| gap / objective.abs())
}
