//! A quadratic model that works on the data, for when its Hessian would cost more than it saves.

use fenchel_core::Watch;
use fenchel_kernels::vector::{below, gather, sum};
use fenchel_kernels::{ColumnCopy, Columns, Order};
use rand::seq::SliceRandom;

use super::Rng;
use super::iterate::Iterate;
use super::subproblem::{Goal, Subproblem};
use super::woodbury::RowGram;

/// Work between two polls of the watch.
const POLL_WORK: usize = 1 << 25;
/// A batch of a row-major matrix stays in cache, unless it would have too few columns to fill cache lines.
const COPIED_ENTRIES: usize = 1 << 19;
const FEWEST_COPIED: usize = 64;
/// Sweeps in one call; the caller then refreshes the gradient from the data.
const MOST_SWEEPS: usize = 200;
/// Sweeps give way to conjugate gradients once they lower the logarithm of the movement by less
/// than this, or move no more than one coordinate in so many to or from zero.
const SLOW_DECAY: f64 = 0.35;
const SETTLED_SHARE: usize = 200;

/// What one data model leaves to the next.
#[derive(Default)]
pub struct DataCache {
    /// The leading columns' weighted means, and their weighted sums of squares about those.
    means: Vec<f64>,
    diagonal: Vec<f64>,
    row_gram: RowGram,
}

impl DataCache {
    /// Keeps the increasing positions `kept`.
    pub fn retain(&mut self, kept: &[usize]) {
        let kept = below(kept, self.means.len());
        (self.means, self.diagonal) = (gather(&self.means, kept), gather(&self.diagonal, kept));
    }

    fn extend(&mut self, columns: Columns, curvatures: &[f64], intercept: bool) {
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

/// The work of one sweep, which runs on one thread.
pub fn sweep_work(columns: Columns) -> usize {
    let passes = if columns.matrix().order() == Order::RowMajor { 6 } else { 2 };
    passes * columns.work() + 64 * columns.count()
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
    pub(super) row_gram: &'m mut RowGram,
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
    /// What `cache` holds of the columns must be for these `curvatures`.
    pub fn new(
        iterate: &'m Iterate<'m>,
        columns: Columns<'m>,
        curvatures: &'m [f64],
        cache: &'m mut DataCache,
    ) -> Self {
        cache.extend(columns, curvatures, iterate.model.design.has_intercept());
        Self {
            iterate,
            columns,
            curvatures,
            total_curvature: sum(curvatures),
            means: &cache.means,
            diagonal: &cache.diagonal,
            row_gram: &mut cache.row_gram,
            slopes: iterate.slopes.clone(),
            offset: 0.0,
            uniform: curvatures.iter().all(|&d| d == curvatures[0]).then(|| curvatures[0]),
            crossings: 0,
            work: 0,
        }
    }

    /// Solves a subproblem at δ = 0. Gives up as soon as reaching the goal is expected to take
    /// more work than `limit`, and then returns that estimate.
    pub fn solve(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        limit: usize,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Option<usize> {
        subproblem.solve_intercept(self.means, self.total_curvature);
        self.offset = subproblem.intercept_step;
        let estimate = if subproblem.features.iter().any(|&j| self.iterate.model.has_kink(j)) {
            self.sweep_until(subproblem, goal, limit, rng, watch)
        } else {
            let solved = self.solve_smooth(subproblem, goal.movement, limit, watch);
            (!solved && self.work >= limit).then(|| 2 * self.work)
        };
        subproblem.solve_intercept(self.means, self.total_curvature);
        estimate
    }

    /// Sweeps find the face, and conjugate gradients extrapolate along it.
    fn sweep_until(
        &mut self,
        subproblem: &mut Subproblem,
        goal: Goal,
        limit: usize,
        rng: &mut Rng,
        watch: &Watch,
    ) -> Option<usize> {
        let mut order: Vec<usize> = (0..subproblem.len()).collect();
        order.sort_by_key(|&k| subproblem.features[k]);
        let mut movements = Vec::new();
        for _ in 0..MOST_SWEEPS {
            let movement = self.sweep(subproblem, &mut order, rng, watch);
            let enough = if self.work < goal.spare_work { goal.noise } else { goal.movement };
            if movement <= enough || watch.should_stop() {
                break;
            }
            movements.push(movement);
            let decay = match movements[..] {
                [_, .., earlier, _, _] => (0.5 * (earlier / movement).ln()).max(0.01),
                _ => f64::INFINITY,
            };
            // Conjugate gradients turn a slow decay into about its square root.
            let passes_left = 2.0 * (movement / goal.movement).ln() / decay.max(decay.sqrt());
            let estimate = ((passes_left * self.columns.work() as f64) as usize).max(self.work / 2);
            if estimate > limit && movement > goal.movement {
                return Some(estimate);
            }
            let is_settled =
                SETTLED_SHARE * self.crossings <= order.len() && movement > 10.0 * goal.movement;
            if is_settled || decay < SLOW_DECAY {
                // Digits gained on a face that is not the last are lost again.
                let reach = movement * if self.crossings == 0 { 1e-8 } else { 1e-3 };
                let (target, limit) = (goal.movement.max(reach), limit.saturating_mul(2));
                let reached = self.conjugate_gradients(subproblem, target, limit, None, watch);
                if reached && is_settled && target == goal.movement {
                    break;
                }
                movements.clear();
            }
        }
        None
    }

    /// One step on each coordinate. Returns the movement.
    ///
    /// The columns' own order is the fastest for dense data. Sparse columns, being mostly positive,
    /// share a strong component that makes any fixed order crawl, so they are shuffled every time.
    fn sweep(
        &mut self,
        subproblem: &mut Subproblem,
        order: &mut [usize],
        rng: &mut Rng,
        watch: &Watch,
    ) -> f64 {
        let (columns, work, mut movement) = (self.columns, sweep_work(self.columns), 0.0);
        (self.crossings, self.work) = (0, self.work + work);
        if columns.matrix().is_sparse() {
            order.shuffle(rng);
        }
        let by_rows = columns.matrix().order() == Order::RowMajor;
        let (mut size, mut copy) =
            (order.len().div_ceil(1 + work / POLL_WORK), ColumnCopy::default());
        if by_rows {
            let cached = (COPIED_ENTRIES / self.slopes.len().max(1)).max(FEWEST_COPIED);
            size = size.min(order.len().div_ceil(8)).min(cached);
        }
        for batch in order.chunks(size).take_while(|_| !watch.should_stop()) {
            movement += if by_rows {
                // Neighbouring columns are copied out together, so that each cache line is read once.
                copy.retain(&[]);
                columns.with_subset(batch, |batch| copy.append(batch));
                copy.with_columns(|copy| self.steps(subproblem, batch, copy, |place, _| place))
            } else {
                self.steps(subproblem, batch, columns, |_, k| k)
            };
        }
        movement
    }

    /// A step on each of the `positions`. The nth, k, has its column at `place`(n, k) in `columns`.
    /// Returns their movement.
    fn steps(
        &mut self,
        subproblem: &mut Subproblem,
        positions: &[usize],
        columns: Columns,
        place: fn(usize, usize) -> usize,
    ) -> f64 {
        let (mut put_off, mut movement) = (None, 0.0);
        for (n, &k) in positions.iter().enumerate() {
            let place = place(n, k);
            let slope = columns.dot_after(put_off.take(), place, &mut self.slopes);
            let (before, slope) = (subproblem.point[k], slope + self.offset_slope(k));
            let after = subproblem.coordinate_optimum(k, slope, self.diagonal[k]);
            let change = subproblem.move_to(k, after);
            if change != 0.0 {
                self.crossings += usize::from(before == 0.0 || after == 0.0);
                match self.uniform {
                    Some(curvature) => put_off = Some((place, change * curvature)),
                    None => {
                        columns.add_column(place, change, Some(self.curvatures), &mut self.slopes)
                    }
                }
                self.offset -= change * self.means[k];
                movement += self.diagonal[k] * change * change;
            }
        }
        if let Some((place, step)) = put_off {
            columns.add_column(place, step, None, &mut self.slopes);
        }
        movement
    }

    /// The offset's share of the model's slope at position `k`.
    #[inline]
    pub(super) fn offset_slope(&self, k: usize) -> f64 {
        self.offset * self.total_curvature * self.means[k]
    }
}
