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
use crate::parts::{Anchored, Chain, Part, Proximable, Structure};
use crate::specialized::interior;
use crate::splitting::Consensus;

/// The work on an entry of a vector in one iteration, beyond the terms' own.
const VECTOR_WORK: usize = 32;
/// An interior-point solve is planned only if it costs less than this many cheap iterations.
const MOST_INTERIOR: usize = 50_000;

/// A method that applies, and what it is expected to cost.
struct Offer {
    method: Method,
    reason: String,
    setup: usize,
    /// The work of an iteration, and the iterations that an easy problem takes.
    work: usize,
    iterations: usize,
}

impl Offer {
    fn total(&self) -> usize {
        self.setup.saturating_add(self.work.saturating_mul(self.iterations))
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

/// The methods to try, each taking over if the one before does not start, stalls or is slow.
pub fn stages<T: Real>(structure: &Structure<T>) -> Result<Vec<Stage>> {
    let stage = |method, reason: &str| Stage { method, reason: reason.into(), budget: usize::MAX };
    let last_resorts = [
        stage(Method::Admm, "every term has a prox"),
        stage(Method::CondatVu, "the terms need only gradients, proxes and products"),
        stage(Method::Fista, "the terms that are not smooth have a prox together"),
        stage(Method::MirrorDescent, "some term has nothing but a subgradient"),
    ];
    let is_curved = structure.parts.iter().any(|part| part.properties.strong_convexity > 0.0);
    let has_prox = Chain::of(&structure.parts, structure.dimension).is_ok();
    let mut stages = if has_prox && (structure.is_convex() || is_curved) {
        vec![stage(Method::ProximalPoint, "the whole objective has a prox")]
    } else {
        ladder(structure)?
    };
    for resort in last_resorts {
        if stages.iter().all(|stage| stage.method != resort.method) {
            stages.push(resort);
        }
    }
    Ok(stages)
}

/// From the method with the cheapest steps to the one least upset by a hard problem.
fn ladder<T: Real>(structure: &Structure<T>) -> Result<Vec<Stage>> {
    let first_order = first_order(structure);
    let mut offers = Vec::new();
    // Without convexity only the methods that descend are safe.
    if structure.is_convex() || first_order.method == Method::CondatVu {
        let newton = newton(structure, first_order.work)?;
        let admm = if newton.is_none() { admm(structure)? } else { None };
        let is_final = newton.is_some() && structure.parts.iter().all(|part| part.is_quadratic());
        let budget = if is_final { 0 } else { MOST_INTERIOR.saturating_mul(first_order.work) };
        let interior = if_fit(interior::plan(structure, budget))?.map(|plan| Offer {
            method: Method::InteriorPoint,
            reason: "the terms are piecewise quadratic or smooth, and their Newton systems can be factored".into(),
            setup: 0,
            work: plan.total_work(),
            iterations: 1,
        });
        offers.extend([newton, admm, interior].into_iter().flatten());
    }
    offers.insert(0, first_order);

    // A rung is skipped if a later one is cheaper even when it goes well; then it is a fallback.
    let (mut rungs, mut skipped) = (Vec::<Offer>::new(), Vec::new());
    for offer in offers.into_iter().rev() {
        let is_worth = rungs.last().is_none_or(|next| offer.total() < next.total());
        if is_worth { &mut rungs } else { &mut skipped }.push(offer);
    }
    let mut stages = Vec::<Stage>::new();
    while let Some(Offer { method, mut reason, work, .. }) = rungs.pop() {
        if let Some(last) = stages.last() {
            reason = format!("{} was slow, and {reason}", last.method);
        }
        stages.push(Stage {
            method,
            reason,
            budget: rungs.last().map_or(usize::MAX, |next| next.total() / work),
        });
    }
    let fallback = |Offer { method, reason, .. }| Stage { method, reason, budget: usize::MAX };
    stages.extend(skipped.into_iter().map(fallback));
    Ok(stages)
}

/// The best method that solves no linear system.
fn first_order<T: Real>(structure: &Structure<T>) -> Offer {
    let (smooth, rest) = structure.split(|part| part.is_smooth());
    let length = structure.dimension;
    let is_unwalled = !smooth.iter().any(|part| part.has_domain() && !part.is_coupled_barrier());
    let leads = smooth.iter().any(|part| !part.is_linear()) && is_unwalled;
    let (method, reason, iterations) = if rest.is_empty() {
        (Method::Lbfgs, "every term is smooth", 20)
    } else if leads && Chain::of(&rest, length).is_ok() {
        (Method::Fista, "the terms that are not smooth have a prox together", 60)
    } else if leads
        && !smooth.iter().any(|part| part.has_domain())
        && matches!(Proximable::gather(&rest, length, 2), (sums, others) if sums.len() == 2 && others.is_empty())
    {
        (Method::DavisYin, "the terms that are not smooth make two proxes", 150)
    } else if leads || !smooth.iter().all(|part| part.has_prox()) {
        (Method::CondatVu, "the terms need only gradients, proxes and products", 200)
    } else {
        (Method::ChambollePock, "the terms need only proxes and products", 2000)
    };
    let is_shadowed = |part: Part<T>| {
        method != Method::Lbfgs && method != Method::ChambollePock && Anchored::suits(part)
    };
    let work = |&part: &Part<T>| {
        VECTOR_WORK * part.length + part.work() / if is_shadowed(part) { 4 } else { 1 }
    };
    Offer {
        method,
        reason: reason.into(),
        setup: 0,
        work: structure.parts.iter().map(work).sum(),
        iterations,
    }
}

fn direct(system: (Route, Cost)) -> Option<(Route, Cost)> {
    Some(system).filter(|&(route, _)| route != Route::Iterative)
}

fn newton<T: Real>(structure: &Structure<T>, work: usize) -> Result<Option<Offer>> {
    let model = if_fit(QuadraticModel::new(structure, Weighting::Curvature))?;
    Ok(model.and_then(|model| direct(model.system())).map(|(route, cost)| Offer {
        method: Method::Newton,
        reason: format!("every term is smooth and convex, and {route} gives the step"),
        setup: cost.setup,
        work: cost.factor + cost.solve + 3 * work,
        iterations: if structure.parts.iter().all(|part| part.is_quadratic()) { 1 } else { 8 },
    }))
}

fn admm<T: Real>(structure: &Structure<T>) -> Result<Option<Offer>> {
    let offer = |reason: String, cost: Cost| {
        // Quadratic terms are paid for in the solve, as are the products.
        let work = |part: &Part<T>| {
            if part.is_quadratic() { 0 } else { VECTOR_WORK * part.length + part.on_image().work() }
        };
        let work = cost.solve + structure.parts.iter().map(work).sum::<usize>() + VECTOR_WORK;
        // Kinks behind an operator are slow to settle, and slower still with no curvature to help.
        let is_curved = structure.parts.iter().any(|part| part.is_smooth() && !part.is_linear());
        let is_kinked = structure
            .parts
            .iter()
            .any(|part| part.is_composed() && !part.is_smooth() && !part.properties.indicator);
        let iterations = (if is_curved { 70 } else { 200 }) * if is_kinked { 4 } else { 1 };
        let setup = cost.total(Usage { factorizations: 4, solves: 0 });
        Offer { method: Method::Admm, reason, setup, work, iterations }
    };
    Ok(match if_fit(Consensus::admm_system(structure))? {
        None => None,
        Some(None) => Some(offer(
            "the terms split into proxes, with no system to solve".into(),
            Cost::default(),
        )),
        Some(Some(system)) => direct(system).map(|(route, cost)| {
            offer(format!("every term has a prox, and {route} couples them"), cost)
        }),
    })
}
