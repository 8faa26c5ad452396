//! Making one violated bound a member.

use super::members::Member;
use super::{ActiveSet, Columns};
use crate::problem::{Point, Problem};
use crate::refutation::{within_inputs, within_reason};
use crate::search::Outcome;

impl ActiveSet {
    /// Raises the newcomer's multiplier until its bound holds, and drops the members whose own reach
    /// zero on the way. Returns an outcome if it cannot.
    pub(super) fn admit(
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
        let mut pivot = self.members.pivot(&newcomer, column);
        if pivot <= 1e-9 * newcomer.variance && excess <= 0.02 * problem.allowance[signal] {
            // A state on the edge of the feasible set. Mending so little would take huge multipliers.
            self.waived[signal] = 2.0 * excess;
            self.negligible[signal] = 2.0 * excess;
            return None;
        }
        loop {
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
                    pivot = self.members.pivot(&newcomer, column);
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
        let so_far = || {
            // The ray of a nearly singular set is rough, but the multipliers may be proof enough.
            for member in self.members.list.iter().chain([newcomer]) {
                ray[member.row] = member.multiplier;
            }
            within_inputs(problem, ray, sweep)
        };
        shortfall.or_else(so_far).map_or(Outcome::Stuck, Outcome::Refuted)
    }
}
