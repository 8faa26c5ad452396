//! The methods that apply to a problem, each with its expected work.

use fenchel_core::{Form, OperatorForm, Result, Spectrum};
use fenchel_kernels::Real;
use fenchel_systems::{Cost, Route, Usage};

use crate::Method;
use crate::iteration::Refusal;
use crate::majorize::{QuadraticModel, Weighting};
use crate::parts::{Anchored, Chain, Part, Proximable, Structure};
use crate::specialized::interior;
use crate::splitting::Consensus;

/// The work on an entry of a vector in one iteration, beyond the terms' own.
const VECTOR_WORK: usize = 32;
/// An interior-point solve is planned only if it costs less than this many cheap iterations.
const MOST_INTERIOR: usize = 50_000;

/// Problems of less work than this are priced in full at once.
const SMALL: usize = 1 << 18;

/// A method that applies, and what it is expected to cost.
#[derive(Clone)]
pub struct Offer {
    pub method: Method,
    pub reason: String,
    setup: usize,
    /// The work of an iteration, and the iterations that an easy problem takes.
    pub work: usize,
    iterations: usize,
}

impl Offer {
    pub fn unpriced(method: Method, reason: &str) -> Self {
        Self { method, reason: reason.into(), setup: 0, work: 1, iterations: 0 }
    }

    pub fn total(&self) -> usize {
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

/// The methods that between them take any problem that can be solved at all.
pub fn last_resorts() -> [Offer; 4] {
    [
        Offer::unpriced(Method::Admm, "every term has a prox"),
        Offer::unpriced(Method::CondatVu, "the terms need only gradients, proxes and products"),
        Offer::unpriced(Method::Fista, "the terms that are not smooth have a prox together"),
        Offer::unpriced(Method::MirrorDescent, "some term has nothing but a subgradient"),
    ]
}

/// The offers, from the method with the cheapest steps to the one least upset by a hard problem.
/// Unless `is_thorough`, those that are slow to price are left out; the flag says if any was.
pub fn priced<T: Real>(structure: &Structure<T>, is_thorough: bool) -> Result<(Vec<Offer>, bool)> {
    let first_order = first_order(structure);
    // Without convexity only the methods that descend are safe.
    if !structure.is_convex() && matches!(first_order.method, Method::Lbfgs | Method::Fista) {
        return Ok((vec![first_order], false));
    }
    let all = |test: &dyn Fn(Part<T>) -> bool| {
        is_thorough || structure.work() < SMALL || structure.parts.iter().all(|&part| test(part))
    };
    let prices_solves =
        share_a_basis(structure) || all(&|part| is_plain(part, structure.dimension));
    let adds_variables = |part: Part<T>| {
        !part.is_separable()
            && matches!(part.form(), Some(Form::L1Ball { .. } | Form::MaxNorm { .. }))
    };
    let prices_interior = all(&|part| is_plain(part, structure.dimension) && !adds_variables(part));

    let work = first_order.work;
    let newton = if prices_solves { newton(structure, work)? } else { None };
    let admm = if prices_solves && newton.is_none() { admm(structure)? } else { None };
    let is_final = newton.is_some() && structure.parts.iter().all(|part| part.is_quadratic());
    let interior = if prices_interior && !is_final { interior(structure, work)? } else { None };
    let offers = [Some(first_order), newton, admm, interior].into_iter().flatten().collect();
    Ok((offers, !(prices_solves && (prices_interior || is_final))))
}

/// Whether one transform diagonalizes every LᵀL.
fn share_a_basis<T: Real>(structure: &Structure<T>) -> bool {
    let mut common = None;
    structure.parts.iter().filter_map(|part| part.operator).all(|operator| {
        operator.spectrum().is_some_and(|Spectrum { basis, eigenvalues }| {
            eigenvalues.length().is_none() || *common.get_or_insert(basis.clone()) == basis
        })
    })
}

/// Whether a term's operator is dense or a narrow band, so that its factors need no ordering.
fn is_plain<T: Real>(part: Part<T>, dimension: usize) -> bool {
    part.operator.is_none_or(|operator| {
        let is_image = match operator.form().map(|form| form.by_channel().1) {
            Some(OperatorForm::Differences { shape, .. }) => shape.len() > 1,
            _ => false,
        };
        let is_narrow =
            operator.work() <= 12 * (part.length + dimension) && part.length <= dimension;
        operator.work() >= part.length.saturating_mul(dimension) || (is_narrow && !is_image)
    })
}

/// Kinks behind an operator are slow to settle, for every method but the interior-point one.
fn slowness<T: Real>(structure: &Structure<T>) -> usize {
    let is_kinked =
        |part: &Part<T>| part.is_composed() && !part.is_smooth() && !part.properties.indicator;
    if structure.parts.iter().any(is_kinked) { 4 } else { 1 }
}

fn interior<T: Real>(structure: &Structure<T>, work: usize) -> Result<Option<Offer>> {
    let plan = if_fit(interior::plan(structure, MOST_INTERIOR.saturating_mul(work)))?;
    let reason =
        "the terms are piecewise quadratic or smooth, and their Newton systems can be factored";
    Ok(plan.map(|plan| Offer {
        work: plan.total_work(),
        iterations: 1,
        ..Offer::unpriced(Method::InteriorPoint, reason)
    }))
}

/// The best method that solves no linear system.
fn first_order<T: Real>(structure: &Structure<T>) -> Offer {
    let (smooth, rest) = structure.split(|part| part.is_smooth());
    let length = structure.dimension;
    let is_unwalled = !smooth.iter().any(|part| part.has_domain() && !part.is_coupled_barrier());
    let leads = smooth.iter().any(|part| !part.is_linear()) && is_unwalled;
    let makes_two_proxes = || {
        let (sums, others) = Proximable::gather(&rest, length, 2);
        sums.len() == 2 && others.is_empty() && !smooth.iter().any(|part| part.has_domain())
    };
    let (method, reason, iterations) = if rest.is_empty() {
        (Method::Lbfgs, "every term is smooth", 20)
    } else if leads && Chain::of(&rest, length).is_ok() {
        (Method::Fista, "the terms that are not smooth have a prox together", 60)
    } else if leads && makes_two_proxes() {
        (Method::DavisYin, "the terms that are not smooth make two proxes", 150)
    } else if leads || !smooth.iter().all(|part| part.has_prox()) {
        (
            Method::CondatVu,
            "the terms need only gradients, proxes and products",
            200 * slowness(structure),
        )
    } else {
        (
            Method::ChambollePock,
            "the terms need only proxes and products",
            500 * slowness(structure),
        )
    };
    let is_shadowed = |part: Part<T>| {
        method != Method::Lbfgs && method != Method::ChambollePock && Anchored::suits(part)
    };
    let work = |&part: &Part<T>| {
        VECTOR_WORK * part.length + part.work() / if is_shadowed(part) { 6 } else { 1 }
    };
    Offer {
        method,
        reason: reason.into(),
        setup: 0,
        work: structure.parts.iter().map(work).sum(),
        iterations,
    }
}

/// Sparse factors are read out of order and on one thread, so their entries count for more.
fn direct((route, cost): (Route, Cost)) -> Option<(Route, Cost)> {
    match route {
        Route::Iterative => None,
        Route::Sparse => Some((route, cost + cost + cost)),
        _ => Some((route, cost)),
    }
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
        let is_curved = structure.parts.iter().any(|part| part.is_smooth() && !part.is_linear());
        let iterations = (if is_curved { 70 } else { 200 }) * slowness(structure);
        let setup = cost.total(Usage { factorizations: 6, solves: 0 });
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
