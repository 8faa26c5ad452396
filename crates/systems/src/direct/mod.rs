//! The routes that factor a matrix. Nothing here is generic, so it is compiled once.

mod band;
mod coupling;
mod csr;
mod dense;
mod normal;
mod sparse;
mod term;

use std::sync::Arc;

use fenchel_core::Result;
use fenchel_kernels::Stop;

use crate::{Cost, Route, Usage};
pub(crate) use coupling::Coupling;
use coupling::Group;
pub(crate) use csr::Csr;
use normal::Normal;
pub(crate) use normal::invert;
pub(crate) use term::{Body, Dense, Setting, Source, Term};

/// The normal matrix of most rows, and the coupling of those that would fill it.
pub(crate) struct Direct<'p> {
    pub core: Normal<'p>,
    pub coupling: Option<Box<Coupling<'p>>>,
}

/// Which rows are set apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Split {
    None,
    /// Those with many entries.
    Long,
    /// All that are not diagonal.
    Coupled,
}

impl<'p> Direct<'p> {
    /// The cheapest split within `budget`. `works` has the cost of a product with each block.
    pub fn plan(
        size: usize,
        terms: Vec<Term<'p>>,
        works: &[usize],
        usage: Usage,
        mut budget: usize,
    ) -> Option<(Self, Cost)> {
        let mut best: Option<(Self, Cost)> = None;
        // Those that are cheap to plan come first, and lower the budget for the others.
        let coupled_rows: usize =
            terms.iter().filter(|term| !term.is_diagonal).map(|term| term.body.rows()).sum();
        let splits = match coupled_rows < size {
            true => [Split::Long, Split::Coupled, Split::None],
            false => [Split::Long, Split::None, Split::Coupled],
        };
        let is_banded = band::width(terms.iter().filter(|term| !term.is_diagonal)).is_some();
        for split in splits {
            if split != Split::None
                && (is_banded || (split == Split::Coupled && coupled_rows > 2 * size))
            {
                continue;
            }
            if let Some((direct, cost)) =
                Self::plan_split(size, &terms, split, works, usage, budget)
            {
                (best, budget) = (Some((direct, cost)), cost.total(usage));
            }
        }
        best
    }

    fn plan_split(
        size: usize,
        terms: &[Term<'p>],
        split: Split,
        works: &[usize],
        usage: Usage,
        budget: usize,
    ) -> Option<(Self, Cost)> {
        let (mut kept, mut groups) = (Vec::new(), Vec::new());
        for term in terms {
            let (rest, group) = divide(term, size, split);
            kept.extend(rest);
            groups.extend(group);
        }
        let is_useless = match split {
            Split::None => false,
            Split::Long => groups.is_empty(),
            Split::Coupled => {
                kept.iter().any(|term| !term.is_diagonal)
                    || terms.iter().all(|term| term.is_diagonal || term.body.as_sparse().is_none())
            }
        };
        if is_useless {
            return None;
        }
        // Without a diagonal term the core is likely singular, and each solve takes two passes.
        let passes =
            if groups.is_empty() || kept.iter().any(|term| term.is_diagonal) { 1 } else { 3 };
        let products =
            Cost::solving(works.iter().chain(groups.iter().map(|group| &works[group.block])).sum());
        let (core, core_cost) =
            Normal::plan(size, kept, usage, budget.checked_sub(products.total(usage))?)?;
        let (mut cost, mut coupling) = (core_cost + products, None);
        if !groups.is_empty() {
            let (planned, own) = Coupling::plan(
                groups,
                &core,
                core_cost,
                usage,
                budget.checked_sub(cost.total(usage))?,
            )?;
            (cost, coupling) = (cost + own, Some(Box::new(planned)));
        }
        cost.solve = cost.solve.saturating_mul(passes);
        (cost.total(usage) <= budget).then_some((Self { core, coupling }, cost))
    }

    pub fn route(&self) -> Route {
        if self.coupling.is_some() { Route::Woodbury } else { self.core.route() }
    }

    /// Whether a proximal term was added, so that one solve leaves a small error.
    pub fn is_proximal(&self) -> bool {
        self.coupling.as_ref().is_some_and(|coupling| coupling.has_floor())
    }

    pub fn is_singular(&self) -> bool {
        self.core.is_singular() || self.is_proximal()
    }

    /// Factors for operators whose products round to `epsilon`.
    pub fn factor<'s>(
        &mut self,
        setting: &dyn Fn(usize) -> Setting<'s>,
        epsilon: f64,
        stop: Stop,
    ) -> Result<()> {
        let tolerance = pivot_tolerance(epsilon);
        self.core.terms.iter_mut().for_each(|term| term.set(&setting(term.block)));
        match &mut self.coupling {
            Some(coupling) => coupling.factor(&mut self.core, setting, epsilon, tolerance, stop),
            None => self.core.factor(&[], tolerance, stop),
        }
    }
}

/// The relative size below which a pivot is rounding, for entries that round to `epsilon`. A pivot
/// is the square of a distance between columns, and is itself computed in `f64`.
pub(crate) fn pivot_tolerance(epsilon: f64) -> f64 {
    (16.0 * f64::EPSILON).max((16.0 * epsilon).powi(2))
}

/// What stays in the core, and what is set apart.
fn divide<'p>(term: &Term<'p>, size: usize, split: Split) -> (Option<Term<'p>>, Option<Group<'p>>) {
    if split == Split::None || term.is_diagonal || term.is_hessian {
        return (Some(term.clone()), None);
    }
    let Some(entries) = term.body.as_sparse().filter(|_| split == Split::Long) else {
        return (None, Some(Group::new(term.block, term.body.clone(), None)));
    };
    let is_long = |i: usize| entries.row(i).0.len() > 16 + 2 * size.isqrt();
    let long: Vec<usize> = (0..entries.rows()).filter(|&i| is_long(i)).collect();
    if long.is_empty() {
        return (Some(term.clone()), None);
    }
    let apart = Body::listed(Csr::empty(size).append(entries, long.iter().copied().map(Some)));
    if long.len() == entries.rows() {
        return (None, Some(Group::new(term.block, apart, None)));
    }
    let rest = Csr::empty(size)
        .append(entries, (0..entries.rows()).map(|i| Some(i).filter(|&i| !is_long(i))));
    let rest = Term::new(term.block, Body::Sparse(Arc::new(rest)), false, term.is_varying);
    (Some(rest), Some(Group::new(term.block, apart, Some(long))))
}
