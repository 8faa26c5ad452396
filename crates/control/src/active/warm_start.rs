//! Starting from the bounds that held in the last step.

use fenchel_core::Watch;

use super::members::Member;
use super::{ActiveSet, Columns};
use crate::dense::LANES;
use crate::model::Layout;
use crate::problem::{Point, Problem};
use crate::search::Outcome;

impl ActiveSet {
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
        // Updates wear the inverse, and a need for refinement is the sign of it.
        if self.refinements > 0 {
            self.members.clear();
        }
        (self.iterations, self.refinements, self.has_refactored) = (0, 0, false);
        self.patience = 4 * self.members.capacity + 20;
        self.waived.fill(0.0);
        if problem.extent.excess.iter().all(|&excess| excess <= 0.0) {
            self.forget();
            self.candidates.clear();
            point.free(problem);
            return Outcome::Solved;
        }
        self.resume(problem, columns, point, watch)
    }

    pub(super) fn resume(
        &mut self,
        problem: &Problem,
        columns: &mut Columns,
        point: &mut Point,
        watch: &Watch,
    ) -> Outcome {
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

    pub(super) fn drop_wrong_signs(&mut self) -> bool {
        let before = self.members.list.len();
        for index in (0..before).rev() {
            let Member { side, multiplier, .. } = self.members.list[index];
            if side * multiplier < 0.0 {
                self.sides[self.members.swap_remove(index).row] = 0;
            }
        }
        self.members.list.len() < before
    }
}
