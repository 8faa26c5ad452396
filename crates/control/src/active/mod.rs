//! The dual active-set method of Goldfarb and Idnani (1983), on sweeps in place of matrices.
//!
//! Multipliers λ give the plan y = free − Mλ, with M = TTᵀ. The method keeps λ optimal for a set of
//! bounds held as equations, and adds violated bounds until none is left. An iteration admits
//! several, since a few entries of M update their values, and then sweeps once for the whole plan.

mod admission;
mod columns;
mod inverse;
mod members;
mod warm_start;

use fearless_simd::{f64x4, prelude::*};
use fenchel_core::Watch;
use fenchel_kernels::vectorized;

pub use columns::Columns;
use members::{Member, Members};

use crate::dense::{LANES, lanes};
use crate::model::Layout;
use crate::problem::{Point, Problem};
use crate::refutation::within_inputs;
use crate::search::Outcome;

const MOST_ITERATIONS: usize = 60;
const MOST_REFINEMENTS: usize = 3;
/// Most steps end before this iteration, and so never pay for a search for infeasibility.
const SUSPECT_AFTER: usize = 3;

pub struct ActiveSet {
    members: Members,
    /// For each row, its side if it is a member, and otherwise 0. Between steps, the guess.
    pub sides: Vec<i8>,
    /// The violated bounds, each with its violation in its signal's unit.
    candidates: Vec<(f64, Member)>,
    /// The rows and multipliers of the last sweep.
    swept: Vec<(usize, f64)>,
    /// For each signal, the violation that is ignored.
    negligible: Vec<f64>,
    /// The part of that which is due to nearly dependent bounds.
    waived: Vec<f64>,
    iterations: usize,
    refinements: usize,
    has_refactored: bool,
    /// How many more members may be dropped.
    patience: usize,
}

impl ActiveSet {
    /// For a problem in which at most `most` bounds can be independent.
    pub fn new(layout: Layout, most: usize) -> Self {
        // Building a larger set would take longer than the interior-point method.
        let worthwhile = 4.0 * (layout.signals + 8) as f64 * (layout.horizon as f64).cbrt();
        let capacity = most.min(worthwhile as usize).min(1024);
        Self {
            members: Members::new(capacity),
            sides: vec![0; layout.rows()],
            candidates: Vec::with_capacity(layout.rows()),
            swept: Vec::with_capacity(capacity),
            negligible: vec![0.0; layout.width],
            waived: vec![0.0; layout.width],
            iterations: 0,
            refinements: 0,
            has_refactored: false,
            patience: 0,
        }
    }

    pub fn step(
        &mut self,
        problem: &Problem,
        columns: &mut Columns,
        point: &mut Point,
        watch: &Watch,
    ) -> Outcome {
        self.iterations += 1;
        if self.iterations > MOST_ITERATIONS
            || self.refinements >= MOST_REFINEMENTS && self.candidates.is_empty()
        {
            return Outcome::Stuck;
        }
        if (self.iterations > SUSPECT_AFTER || self.has_refactored)
            && !problem.bounds.is_soft()
            && let Some(shortfall) = within_inputs(problem, &point.multipliers, &mut point.sweep)
        {
            return Outcome::Refuted(shortfall);
        }
        if self.candidates.is_empty() {
            // The set is right, so what is left is rounding.
            self.refinements += 1;
            self.members.settle(problem, &point.y);
            self.drop_wrong_signs();
        }
        let count = self.candidates.len().min(4 + self.members.list.len() / 2);
        let worse = |a: &(f64, Member), b: &(f64, Member)| b.0.total_cmp(&a.0);
        if count < self.candidates.len() {
            self.candidates.select_nth_unstable_by(count, worse);
        }
        self.candidates[..count].sort_unstable_by(worse);
        for index in 0..count {
            match self.admit(self.candidates[index].1, problem, columns, point) {
                Some(Outcome::Stuck) if !self.has_refactored => {
                    self.has_refactored = true;
                    self.members.clear();
                    return self.resume(problem, columns, point, watch);
                }
                Some(outcome) => return outcome,
                None if watch.should_stop() => break,
                None => {}
            }
        }
        self.sweep(problem, point)
    }

    /// Computes the plan of the multipliers, and lists the bounds that it violates.
    fn sweep(&mut self, problem: &Problem, point: &mut Point) -> Outcome {
        let (system, sweep) = (&problem.system, &mut point.sweep);
        point.multipliers.fill(0.0);
        self.swept.clear();
        self.swept.extend(self.members.list.iter().map(|member| (member.row, member.multiplier)));
        if let Some(last) = self.swept.iter().map(|&(row, _)| row).max() {
            let pull = &mut sweep.pull[..(last + 1).next_multiple_of(problem.layout.width)];
            pull.fill(0.0);
            for &(row, multiplier) in &self.swept {
                (point.multipliers[row], pull[row]) = (multiplier, -multiplier);
            }
            sweep.effort.copy_from_slice(&problem.steering);
            system.factor.backward(pull, &mut sweep.effort);
            system.factor.forward(&problem.start, &sweep.effort, &mut point.y);
        } else {
            point.y.copy_from_slice(&problem.free);
        }

        // An iteration is cheap, so the bounds are met far better than the tolerance asks.
        let (spread, share) = (&system.units.spread, (0.01 * problem.tol).clamp(1e-15, 1e-9));
        let force: f64 =
            self.members.list.iter().map(|m| m.multiplier.abs() * spread[m.signal]).sum();
        for (i, negligible) in self.negligible.iter_mut().enumerate() {
            *negligible =
                share * problem.extent.scale[i] + 1e-15 * force * spread[i] + self.waived[i];
        }
        self.find_violations(problem, &point.y);
        let is_loose = |member: &Member| {
            member.error(problem, point.y[member.row]).abs()
                > share * problem.extent.scale[member.signal]
        };
        match self.candidates.is_empty() {
            true if self.refinements > 0 || !self.members.list.iter().any(is_loose) => {
                Outcome::Solved
            }
            _ => Outcome::Moved,
        }
    }

    fn find_violations(&mut self, problem: &Problem, y: &[f64]) {
        let (layout, bounds) = (problem.layout, &problem.bounds);
        self.candidates.clear();
        vectorized!(simd => for k in 0..layout.horizon {
            let rows = layout.stage(k);
            let limits = lanes(simd, &bounds.low).zip(lanes(simd, &bounds.high));
            for (chunk, (values, (low, high))) in lanes(simd, &y[rows.clone()]).zip(limits).enumerate() {
                let beyond: f64x4<_> = (values - high).max(low - values);
                let mut outside = beyond.simd_gt(0.0).to_bitmask();
                while outside != 0 {
                    let signal = chunk * LANES + outside.trailing_zeros() as usize;
                    outside &= outside - 1;
                    let row = rows.start + signal;
                    let side = if y[row] > bounds.high[signal] { 1.0 } else { -1.0 };
                    let excess = side * (y[row] - bounds.at(row, signal, side));
                    if self.sides[row] == 0 && excess > self.negligible[signal] {
                        let urgency = excess / problem.system.units.unit[signal];
                        self.candidates.push((urgency, Member::new(row, signal, side)));
                    }
                }
            }
        });
    }
}
