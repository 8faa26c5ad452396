//! A primal-dual interior-point method for sums of piecewise linear-quadratic and smooth separable
//! functions (Aravkin, Burke and Pillonetto, 2013), with Mehrotra's predictor and corrector (1992)
//! and Gondzio's further corrections (1996).
//!
//! Every term unfolds into [`Ramp`](fenchel_core::Ramp)s on the rows z = Lx of stored matrices. An
//! entry of a ramp, max u(z − c) − κu²/2 over l ≤ u ≤ h, is optimal when z − c − κu = p − q with
//! p(h − u) = q(u − l) = 0 and p, q ≥ 0; and x is when ΣLᵀu = 0. The method follows the path on
//! which those products equal μ. Each Newton step is a weighted least-squares problem in x alone.
//! It works in `f64` whatever the problem's precision.

mod curve;
mod damping;
mod model;
mod newton;
mod pairs;
mod path;
mod rays;
mod scales;
mod stored;
mod unfold;

use fenchel_core::{Error, Pace, Result, Step, Watch};
use fenchel_kernels::Real;
use fenchel_systems::{System, Usage};

use crate::iteration::{Candidate, Iteration, Refusal, Started};
use crate::parts::Structure;
use model::Model;
use path::Path;

/// The iterations that a problem usually takes.
const ITERATIONS: usize = 16;
const SOLVES_PER_ITERATION: usize = 4;
/// The work on one entry of a ramp in one iteration, in dense entries.
const ENTRY_WORK: usize = 250;

/// An unfolded problem, with a route for its Newton systems. Nothing is factored yet.
pub struct Plan<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    model: Model<'p>,
    system: System<'p, f64>,
}

/// Refuses unless every term unfolds, and a factorization exists with which a whole solve is
/// expected to take no more work than `budget`. A small budget also keeps the planning short.
pub fn plan<'p, T: Real>(
    structure: &'p Structure<'p, T>,
    budget: usize,
) -> Result<Plan<'p, T>, Refusal> {
    let too_large = || Refusal::Unfit("its Newton systems are too large to factor".into());
    let entries: usize = structure.parts.iter().map(|part| part.length).sum();
    let left = budget
        .checked_sub(entries.saturating_mul(ITERATIONS * ENTRY_WORK))
        .ok_or_else(too_large)?;
    let model = unfold::unfold(structure, left)?;
    let usage = Usage { factorizations: ITERATIONS, solves: ITERATIONS * SOLVES_PER_ITERATION };
    let system =
        System::direct(model.size, newton::blocks(&model), usage, left)?.ok_or_else(too_large)?;
    Some(Plan { structure, model, system })
        .filter(|plan| plan.total_work() <= budget)
        .ok_or_else(too_large)
}

/// The method, on any problem that it can take at all.
pub fn start<'p, T: Real>(structure: &'p Structure<'p, T>) -> Started<'p, T> {
    plan(structure, usize::MAX)?.start()
}

impl<'p, T: Real> Plan<'p, T> {
    /// The work of one iteration, in dense entries.
    pub fn work(&self) -> usize {
        let cost = self.system.cost();
        cost.factor
            + SOLVES_PER_ITERATION * (cost.solve + self.model.work())
            + ENTRY_WORK * self.model.low.len()
    }

    /// The work that a whole solve is expected to take.
    pub fn total_work(&self) -> usize {
        self.system.cost().setup + ITERATIONS * self.work()
    }

    pub fn start(self) -> Started<'p, T> {
        let Self { structure, model, system } = self;
        Ok(Box::new(InteriorPoint { structure, path: Path::new(model, system, T::EPSILON)? }))
    }
}

struct InteriorPoint<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    path: Path<'p>,
}

impl<T: Real> Iteration<T> for InteriorPoint<'_, T> {
    fn step(&mut self, watch: &Watch) -> Result<Step> {
        match self.path.step(&|| watch.should_stop()) {
            // The driver tells a time limit from a cancellation.
            Err(Error::Cancelled) => Ok(Step::Continue),
            outcome => outcome,
        }
    }

    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()> {
        // The path has a start of its own, deep inside.
        if let Some(start) = self.structure.start.filter(|_| self.path.iterations == 0) {
            candidate.set_point(start);
            return Ok(());
        }
        let Path { model, point, .. } = &mut self.path;
        narrow(&point.x, &mut candidate.x);
        for &part in &self.structure.parts {
            if let Some(dual) = model.dual_of(part.index, part.length, &point.dual) {
                narrow(dual, candidate.dual(part));
            }
        }
        Ok(())
    }

    fn pace(&self) -> Pace {
        Pace::Path
    }
}

/// Copies as many entries as both have.
fn narrow<T: Real, U: Real>(from: &[T], to: &mut [U]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = U::from_f64(from.to_f64()));
}
