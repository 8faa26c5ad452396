//! The automatic choice: which methods suit a problem's structure, and in what order.
//!
//! No one can tell beforehand how many steps a first-order method will need. So where a method with
//! few costly steps applies too, the cheap one runs first, and gives way once it has used, or looks
//! set to use, the work that the other would take. Work is counted, never timed.

use fenchel_core::Result;
use fenchel_kernels::Real;
use fenchel_systems::{Cost, Route, Usage};

use crate::Method;
use crate::certificate::Stage;
use crate::iteration::Refusal;
use crate::majorize::{QuadraticModel, Weighting};
use crate::parts::{Chain, Part, Structure};
use crate::splitting::Consensus;

/// A cheap method is not worth starting for fewer iterations than this.
const FEWEST: usize = 25;

struct Plan {
    stages: Vec<Stage>,
    /// The work of one first-order iteration.
    work: usize,
}

impl Plan {
    fn then(&mut self, method: Method, reason: &str) {
        self.stages.push(Stage { method, reason: reason.into(), budget: usize::MAX });
    }

    /// Lets `method`, which would take `work` in all, relieve the last stage.
    fn relieve(&mut self, method: Method, reason: &str, work: usize) {
        let budget = work / self.work;
        let reason = match self.stages.pop() {
            Some(last) if budget >= FEWEST => {
                let reason = format!("{} was slow, and {reason}", last.method);
                self.stages.push(Stage { budget, ..last });
                reason
            }
            Some(last) => {
                self.then(method, reason);
                return self.stages.push(last);
            }
            None => reason.into(),
        };
        self.then(method, &reason);
    }
}

/// Drops a refusal that only means "does not apply".
fn if_fit<V>(outcome: Result<V, Refusal>) -> Result<Option<V>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Refusal::Unfit(_)) => Ok(None),
        Err(Refusal::Failed(error)) => Err(error),
    }
}

fn direct(system: Option<(Route, Cost)>) -> Option<(Route, Cost)> {
    system.filter(|&(route, _)| route != Route::Iterative)
}

pub fn stages<T: Real>(structure: &Structure<T>) -> Result<Vec<Stage>> {
    let (length, is_convex) = (structure.dimension, structure.is_convex());
    let mut plan = Plan { stages: Vec::new(), work: structure.work() + 32 * length };
    let (smooth, rest) = structure.split(Part::is_smooth);
    let is_curved = structure
        .parts
        .iter()
        .any(|part| part.properties.strong_convexity > 0.0 && !part.is_composed());
    if (is_convex || is_curved) && Chain::of(&structure.parts, length).is_ok() {
        plan.then(Method::ProximalPoint, "the whole objective has a prox");
    }
    if rest.is_empty() {
        plan.then(Method::Lbfgs, "every term is smooth");
        let model = if_fit(QuadraticModel::new(structure, Weighting::Curvature))?;
        if let Some((route, cost)) = direct(model.map(|model| model.system())) {
            let steps = if smooth.iter().all(|part| part.is_quadratic()) { 1 } else { 10 };
            let work = cost.total(Usage { factorizations: steps, solves: steps })
                / if steps == 1 { 1 } else { 2 };
            plan.relieve(
                Method::Newton,
                &format!("every term is smooth and convex, and {route} solves for the step"),
                work,
            );
        }
    } else if !smooth.is_empty()
        && Chain::of(&rest, length).is_ok()
        && !smooth.iter().any(|part| part.has_domain())
    {
        plan.then(Method::Fista, "the terms that are not smooth have a prox together");
    }
    let admm = if_fit(Consensus::admm_system(structure))?;
    match admm.map(direct) {
        Some(Some((route, cost))) if is_convex || plan.stages.is_empty() => {
            let reason = format!("every term has a prox, and {route} couples them");
            plan.relieve(
                Method::Admm,
                &reason,
                cost.total(Usage { factorizations: 6, solves: 200 }) + 200 * plan.work,
            );
        }
        Some(None) if admm == Some(None) => {
            plan.then(Method::Admm, "the terms split into proxes with no system to solve")
        }
        _ => {}
    }
    plan.then(Method::CondatVu, "the terms need only gradients, proxes and products");
    plan.then(Method::Fista, "the terms that are not smooth have a prox together");
    plan.then(Method::MirrorDescent, "some term has nothing but a subgradient");
    Ok(plan.stages)
}
