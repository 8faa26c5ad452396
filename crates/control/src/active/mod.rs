//! The dual active-set method of Goldfarb and Idnani (1983), on sweeps in place of matrices.
//!
//! Multipliers λ give the plan y = free − Mλ, with M = TTᵀ. The method keeps λ optimal for a set of
//! bounds held as equations, and adds violated bounds until none is left. An iteration admits
//! several, since a few entries of M update their values, and then sweeps once for the whole plan.

mod columns;
mod inverse;
mod members;

use fearless_simd::{f64x4, prelude::*};
use fenchel_core::Watch;
use fenchel_kernels::vectorized;

pub use columns::Columns;
use members::{Member, Members};

use crate::dense::{LANES, lanes};
use crate::model::Layout;
use crate::problem::{Point, Problem};
use crate::refutation::{within_inputs, within_reason};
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
    iterations: usize,
    refinements: usize,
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
            iterations: 0,
            refinements: 0,
            patience: 0,
        }
    }

    /// Keeps the guess, but nothing that was computed from the model.
    pub fn forget_factor(&mut self) {
        self.members.clear();
    }

    pub fn forget(&mut self) {
        self.members.clear();
        self.sides.fill(0);
    }

    /// Moves the guess a stage earlier. The last stage keeps its own.
    pub fn shift(&mut self, layout: Layout) {
        self.sides.copy_within(layout.width.., 0);
    }

    /// Starts from as much of the guess as has multipliers of the right signs.
    pub fn start(
        &mut self,
        problem: &Problem,
        columns: &mut Columns,
        point: &mut Point,
        watch: &Watch,
    ) -> Outcome {
        (self.iterations, self.refinements) = (0, 0);
        self.patience = 4 * self.members.capacity + 20;
        if problem.extent.excess.iter().all(|&excess| excess <= 0.0) {
            self.forget();
            self.candidates.clear();
            point.free(problem);
            return Outcome::Solved;
        }
        if !self.adopt_guess(problem, columns, point, watch) {
            self.forget();
            return Outcome::Stuck;
        }
        loop {
            self.members.list.iter_mut().for_each(|member| member.multiplier = 0.0);
            self.members.settle(problem, &problem.free);
            if !self.drop_wrong_signs() || watch.should_stop() {
                break;
            }
        }
        self.sweep(problem, point)
    }

    /// Makes members of the guess, unless it is too large. Where a bound holds for many stages, the
    /// guess is mostly the set that is there.
    fn adopt_guess(
        &mut self,
        problem: &Problem,
        columns: &mut Columns,
        point: &mut Point,
        watch: &Watch,
    ) -> bool {
        let (members, sides) = (&mut self.members, &mut self.sides);
        let leaving = members.list.iter().filter(|member| sides[member.row] == 0).count();
        if 3 * leaving > members.list.len() {
            members.clear();
        }
        for index in (0..members.list.len()).rev() {
            // What stays marked in `sides` is still to be admitted.
            match std::mem::take(&mut sides[members.list[index].row]) {
                0 => _ = members.swap_remove(index),
                side => members.list[index].side = side.into(),
            }
        }
        self.candidates.clear();
        for (chunk, marks) in sides.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            if *marks != [0; LANES] {
                let marked =
                    (chunk * LANES..).zip(std::mem::take(marks)).filter(|&(_, side)| side != 0);
                let member = |(row, side): (usize, i8)| {
                    Member::new(row, row % problem.layout.width, side.into())
                };
                self.candidates.extend(marked.map(|mark| (0.0, member(mark))));
            }
        }
        // A guess may repeat the last stage's bounds, so a little more than the capacity can fit.
        if members.list.len() + self.candidates.len() > members.capacity + problem.layout.width {
            return false;
        }
        for &(_, mut newcomer) in &self.candidates {
            if members.list.len() == members.capacity || watch.should_stop() {
                break;
            }
            let column = columns.get(newcomer.row, &problem.system.factor, &mut point.sweep);
            newcomer.variance = column[newcomer.row] + problem.bounds.give[newcomer.signal];
            let pivot = members.pivot(&newcomer, column);
            // A guess is not worth a nearly singular set.
            if pivot > 1e-8 * newcomer.variance {
                members.push(newcomer, pivot);
            }
        }
        members.list.iter().for_each(|member| sides[member.row] = member.side as i8);
        true
    }

    fn drop_wrong_signs(&mut self) -> bool {
        let before = self.members.list.len();
        for index in (0..before).rev() {
            let Member { side, multiplier, .. } = self.members.list[index];
            if side * multiplier < 0.0 {
                self.sides[self.members.swap_remove(index).row] = 0;
            }
        }
        self.members.list.len() < before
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
        if self.iterations > SUSPECT_AFTER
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
            if let Some(outcome) = self.admit(self.candidates[index].1, problem, columns, point) {
                return outcome;
            }
            if watch.should_stop() {
                break;
            }
        }
        self.sweep(problem, point)
    }

    /// Raises the newcomer's multiplier until its bound holds, and drops the members whose own reach
    /// zero on the way. Returns an outcome if it cannot.
    fn admit(
        &mut self,
        mut newcomer: Member,
        problem: &Problem,
        columns: &mut Columns,
        point: &mut Point,
    ) -> Option<Outcome> {
        let Member { row, signal, side, .. } = newcomer;
        let column = columns.get(row, &problem.system.factor, &mut point.sweep);
        let swept: f64 = self.swept.iter().map(|&(row, multiplier)| column[row] * multiplier).sum();
        let mut excess =
            side * newcomer.error(problem, point.y[row] + (swept - self.members.push_on(column)));
        if excess <= self.negligible[signal] {
            return None;
        }
        newcomer.variance = column[row] + problem.bounds.give[signal];
        loop {
            let pivot = self.members.pivot(&newcomer, column);
            let (mut length, mut blocker) = (excess / pivot, None);
            for (index, (member, x)) in
                self.members.list.iter().zip(&mut self.members.solved).enumerate()
            {
                if pivot == 0.0 && *x * *x * member.variance <= 1e-20 * newcomer.variance {
                    *x = 0.0;
                }
                let (rate, size) = (side * member.side * *x, member.multiplier.abs());
                if rate > 0.0 && size < length * rate {
                    (length, blocker) = (size / rate, Some(index));
                }
            }
            if !length.is_finite() {
                return Some(self.refute(&newcomer, problem, point));
            }
            self.members.shift(-side * length);
            newcomer.multiplier += side * length;
            excess = (excess - length * pivot).max(f64::MIN_POSITIVE);
            match blocker {
                Some(index) if self.patience > 0 => {
                    self.patience -= 1;
                    self.sides[self.members.swap_remove(index).row] = 0;
                }
                None if self.members.list.len() < self.members.capacity => {
                    self.members.push(newcomer, pivot);
                    self.sides[row] = side as i8;
                    return None;
                }
                _ => return Some(Outcome::Stuck),
            }
        }
    }

    /// Checks the ray along which the newcomer's multiplier grows without end.
    fn refute(&self, newcomer: &Member, problem: &Problem, point: &mut Point) -> Outcome {
        let Point { multipliers: ray, sweep, .. } = point;
        ray.fill(0.0);
        ray[newcomer.row] = newcomer.side;
        for (member, x) in self.members.list.iter().zip(&self.members.solved) {
            ray[member.row] = -newcomer.side * x;
        }
        let shortfall =
            within_inputs(problem, ray, sweep).max(within_reason(problem, ray, 0.0, sweep));
        shortfall.map_or(Outcome::Stuck, Outcome::Refuted)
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
            *negligible = share * problem.extent.scale[i] + 1e-15 * force * spread[i];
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
