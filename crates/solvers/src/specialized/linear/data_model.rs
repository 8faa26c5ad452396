//! A quadratic model that works on the data, for when its Hessian would cost more than it saves.

use fenchel_core::{Interval, Watch};
use fenchel_kernels::vector::{gather, sum};
use fenchel_kernels::{ColumnCopy, Columns, Order};
use rand::seq::SliceRandom;

use super::Rng;
use super::iterate::Iterate;
use super::subproblem::{Goal, Subproblem};
use super::woodbury::RowGram;

/// Work between two polls of the watch.
const POLL_WORK: usize = 1 << 25;
/// Sweeps in one call; the caller then refreshes the gradient from the data.
const MOST_SWEEPS: usize = 200;
/// Sweeps give way to conjugate gradients once they lower the logarithm of the movement by less
/// than this, or move no more than one coordinate in so many to or from zero.
const SLOW_DECAY: f64 = 0.35;
const SETTLED_SHARE: usize = 200;

/// The weighted means of some columns, and their weighted sums of squares about those.
#[derive(Default)]
pub struct ColumnSums {
    means: Vec<f64>,
    diagonal: Vec<f64>,
}

impl ColumnSums {
    /// Keeps the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = &kept[..kept.partition_point(|&k| k < self.means.len())];
        (self.means, self.diagonal) = (gather(&self.means, kept), gather(&self.diagonal, kept));
    }

    /// Covers all of `columns`. Unless it is empty, `curvatures` must be what they were before.
    pub fn extend(&mut self, columns: Columns, curvatures: &[f64], intercept: bool) {
        let (columns, total) = (columns.slice(self.means.len()..columns.count()), sum(curvatures));
        let mut sums = vec![[0.0; 2]; columns.count()];
        columns.weighted_sums(curvatures, &mut sums);
        for [first, second] in sums {
            let mean = if intercept { first / total } else { 0.0 };
            self.means.push(mean);
            self.diagonal.push((second - mean * first).max(1e-14 * second));
        }
    }
}

/// The model's slopes are `slopes` + `offset`·`curvatures`. The offset carries the intercept, so
/// that a step on a sparse column touches only its rows.
pub struct DataModel<'m> {
    pub(super) iterate: &'m Iterate<'m>,
    pub(super) columns: Columns<'m>,
    pub(super) curvatures: &'m [f64],
    pub(super) total_curvature: f64,
    pub(super) means: &'m [f64],
    pub(super) diagonal: &'m [f64],
    pub(super) slopes: Vec<f64>,
    pub(super) offset: f64,
    /// The curvature, if all rows have the same.
    uniform: Option<f64>,
    /// The coordinates that the last sweep moved to or from zero.
    crossings: usize,
    /// The work done so far.
    pub work: usize,
}

impl<'m> DataModel<'m> {
    pub fn new(
        columns: Columns<'m>,
        sums: &'m ColumnSums,
        iterate: &'m Iterate<'m>,
        curvatures: &'m [f64],
    ) -> Self {
        let uniform = curvatures.iter().all(|&d| d == curvatures[0]).then(|| curvatures[0]);
        let ColumnSums { means, diagonal } = sums;
        Self {
            iterate,
            columns,
            curvatures,
            total_curvature: sum(curvatures),
            means,
            diagonal,
            slopes: iterate.slopes.clone(),
            offset: 0.0,
            uniform,
            crossings: 0,
            work: 0,
        }
    }

    /// The work of one sweep, which runs on one thread.
    pub fn sweep_work(columns: Columns) -> usize {
        columns.work() * if columns.matrix().order() == Order::RowMajor { 6 } else { 2 }
            + 64 * columns.count()
    }

    /// Solves a subproblem at δ = 0. Gives up as soon as reaching the goal is expected to take
    /// more work than `limit`, and then returns that estimate.
    pub fn solve(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        limit: usize,
        row_gram: &mut RowGram,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Option<usize> {
        subproblem.solve_intercept(self.means, self.total_curvature);
        self.offset = subproblem.intercept_step;
        let has_kinks = (0..subproblem.len())
            .any(|k| subproblem.piece(k).is_none_or(|piece| piece.span != Interval::ALL));
        let estimate = if has_kinks {
            self.sweep_until(subproblem, goal, limit, rng, watch)
        } else {
            let solved = self.solve_smooth(subproblem, goal.movement, limit, row_gram, watch);
            (!solved && self.work >= limit).then(|| 2 * self.work)
        };
        subproblem.solve_intercept(self.means, self.total_curvature);
        estimate
    }

    fn sweep_until(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        limit: usize,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Option<usize> {
        let sweep_work = Self::sweep_work(self.columns);
        let mut order: Vec<usize> = (0..subproblem.len()).collect();
        let mut movements = Vec::new();
        for _ in 0..MOST_SWEEPS {
            let movement = self.sweep(subproblem, &mut order, rng, watch);
            self.work += sweep_work;
            let spare = self.work < goal.spare_work;
            if movement <= goal.noise
                || (movement <= goal.movement && !spare)
                || watch.should_stop()
            {
                break;
            }
            movements.push(movement);
            let decay = match movements[..] {
                [_, .., earlier, _, _] => (0.5 * (earlier / movement).ln()).max(0.01),
                _ => f64::INFINITY,
            };
            // Conjugate gradients turn a slow decay into about its square root.
            let sweeps_left = (movement / goal.movement).ln() / decay.max(decay.sqrt());
            let estimate =
                ((sweeps_left * (2 * self.columns.work()) as f64) as usize).max(self.work / 2);
            if estimate > limit && movement > goal.movement {
                return Some(estimate);
            }
            let is_settled = SETTLED_SHARE * self.crossings <= subproblem.len()
                && movement > 10.0 * goal.movement;
            if is_settled || decay < SLOW_DECAY {
                // Digits gained on a face that is not the last are lost again.
                let target =
                    goal.movement.max(movement * if self.crossings == 0 { 1e-8 } else { 1e-3 });
                if self.conjugate_gradients(
                    subproblem,
                    target,
                    limit.saturating_mul(2),
                    None,
                    watch,
                ) && is_settled
                    && target == goal.movement
                {
                    break;
                }
                movements.clear();
            }
        }
        None
    }

    /// One step on each coordinate, in a fresh random order: columns that share a strong component
    /// make any fixed order crawl. Returns the movement.
    fn sweep(
        &mut self,
        subproblem: &mut Subproblem,
        order: &mut [usize],
        rng: &mut Rng,
        watch: &Watch,
    ) -> f64 {
        let (columns, mut movement) = (self.columns, 0.0);
        let polls = 1 + Self::sweep_work(columns) / POLL_WORK;
        self.crossings = 0;
        if columns.matrix().order() == Order::ColumnMajor {
            order.shuffle(rng);
            for batch in
                order.chunks(order.len().div_ceil(polls)).take_while(|_| !watch.should_stop())
            {
                movement +=
                    batch.iter().map(|&k| self.step(subproblem, k, columns, k)).sum::<f64>();
            }
            return movement;
        }
        // Neighbouring columns are copied out together, so that each cache line is read once.
        order.sort_unstable_by_key(|&k| subproblem.features[k]);
        let (length, mut copy) = (order.len().div_ceil(polls.max(8)), ColumnCopy::default());
        let mut batches: Vec<&[usize]> = order.chunks(length).collect();
        batches.shuffle(rng);
        for batch in batches.into_iter().take_while(|_| !watch.should_stop()) {
            let mut places: Vec<usize> = (0..batch.len()).collect();
            places.shuffle(rng);
            copy.retain(&[]);
            columns.with_subset(batch, |batch| copy.append(batch));
            movement += copy.with_columns(|copy| {
                places
                    .iter()
                    .map(|&place| self.step(subproblem, batch[place], copy, place))
                    .sum::<f64>()
            });
        }
        movement
    }

    /// A step on position `k`, whose column is at `place` in `columns`. Returns its movement.
    #[inline]
    fn step(
        &mut self,
        subproblem: &mut Subproblem,
        k: usize,
        columns: Columns,
        place: usize,
    ) -> f64 {
        let slope =
            columns.dot(place, &self.slopes) + self.offset * self.total_curvature * self.means[k];
        let change =
            subproblem.move_to(k, subproblem.coordinate_optimum(k, slope, self.diagonal[k]));
        if change != 0.0 {
            self.crossings +=
                usize::from(subproblem.point[k] == 0.0 || subproblem.point[k] == change);
            match self.uniform {
                Some(curvature) => {
                    columns.add_column(place, change * curvature, None, &mut self.slopes)
                }
                None => columns.add_column(place, change, Some(self.curvatures), &mut self.slopes),
            }
            self.offset -= change * self.means[k];
        }
        self.diagonal[k] * change * change
    }
}
