//! A range of rows with its part of the table, from which a share of each batch is drawn.
//!
//! The rows are cut into shards by the data alone, and their sums are added in a fixed order, so the
//! number of threads changes no bit.

use std::ops::Range;

use fenchel_core::{Result, Watch};
use fenchel_kernels::memory::{self, prefetch};
use fenchel_kernels::vector::{axpy, pieces};
use fenchel_kernels::{Line, threads};
use rand::SeedableRng;

use super::estimator::{Estimator, Shares};
use crate::passes::{AHEAD, Draw, Draws, Rng, RowSum, Sampler, poll};

/// The least work on a batch that is worth a shard, outright and for each column of its sums: for the
/// second shard, and for those that only keep more threads busy.
const SECOND_SHARD: [usize; 2] = [1 << 11, 16];
const FURTHER_SHARDS: [usize; 2] = [1 << 14, 64];
/// The rows that are read together.
const PANEL: usize = 4;
const MOST_SHARDS: usize = 32;

pub struct Shard {
    rows: Range<usize>,
    pub sampler: Sampler,
    draws: Draws,
    /// The stored slopes, unless the estimator has none.
    table: Vec<f64>,
    /// The sum of its rows' sizes.
    pub size: f64,
    pub line: Line,
    /// A row's image, its slopes, and their two shares.
    outputs: Vec<f64>,
    /// What the drawn rows add to the estimate and, where that differs, to M.
    pub sums: [Vec<f64>; 2],
}

impl Shard {
    /// Shards that between them draw `batch` rows at a time, in proportion to their `sizes`.
    pub fn cut(
        sum: &RowSum,
        sizes: &[f64],
        batch: usize,
        has_table: bool,
        rng: &mut Rng,
    ) -> Vec<Self> {
        let work = batch * sum.line_length() * sum.entry_cost();
        let affords =
            |[least, per_column]: [usize; 2]| work / least.max(per_column * sum.columns());
        let worth = affords(SECOND_SHARD).min(2).max(affords(FURTHER_SHARDS));
        let count = 1 << worth.clamp(1, MOST_SHARDS.min(batch)).ilog2();
        let (total, mut shards) = (sizes.iter().sum::<f64>(), Vec::new());
        let (mut end, mut passed) = (0, 0.0);
        for k in 0..count {
            let (first, drawn) = (end, [k, k + 1].map(|k| k * batch / count));
            let goal = total * drawn[1] as f64 / batch as f64;
            while end < sizes.len() && (k + 1 == count || passed + 0.5 * sizes[end] < goal) {
                (end, passed) = (end + 1, passed + sizes[end]);
            }
            let size: f64 = sizes[first..end].iter().sum();
            if size > 0.0 {
                let sampler = Sampler::new(first, &sizes[first..end], drawn[1] - drawn[0]);
                shards.push(Self {
                    rows: first..end,
                    draws: Draws::new(Rng::from_rng(rng), &sampler),
                    sampler,
                    table: memory::zeros(if has_table { (end - first) * sum.outputs } else { 0 }),
                    size,
                    line: sum.line(),
                    outputs: vec![0.0; 3 * sum.outputs],
                    sums: [(); 2].map(|()| vec![0.0; sum.dimension()]),
                });
            }
        }
        shards
    }

    /// Draws a row, and sends one that will follow on its way to the cache.
    #[inline]
    pub fn draw(&mut self, sum: &RowSum) -> Draw {
        self.announce(sum, sum.rows_ahead());
        self.draws.next(&self.sampler)
    }

    /// Announces the row that is drawn after `skipped` others.
    #[inline]
    fn announce(&self, sum: &RowSum, skipped: usize) {
        let soon = self.draws.peek(skipped);
        sum.announce_rows(soon, self.draws.peek(AHEAD - 1));
        prefetch(&self.table, (soon - self.rows.start) * sum.outputs);
    }

    /// The row that the next draw will give.
    pub fn next_row(&self) -> usize {
        self.draws.peek(0)
    }

    /// Takes in the slope of a drawn row with one output.
    #[inline(always)]
    pub fn shares(&mut self, draw: Draw, slope: f64, estimator: Estimator) -> Shares {
        let stored = self.table.get_mut(draw.index - self.rows.start);
        estimator.shares(draw.weight, slope, stored.unwrap_or(&mut 0.0))
    }

    pub fn clear(&mut self, count: usize) {
        self.sums.iter_mut().for_each(|sum| sum[..count].fill(0.0));
    }

    /// Adds the shares of the drawn row, which is in `line`, at the point `x`.
    #[inline]
    pub fn add(&mut self, draw: Draw, estimator: Estimator, sum: &RowSum, x: &[f64]) {
        let (z, rest) = self.outputs.split_at_mut(sum.outputs);
        let (now, kept) = rest.split_at_mut(sum.outputs);
        z.fill(0.0);
        self.line.add_product(x, z);
        sum.loss.slopes_at(draw.index, z, now);
        let first = (draw.index - self.rows.start) * sum.outputs;
        for (k, (now, kept)) in now.iter_mut().zip(&mut *kept).enumerate() {
            let shares = estimator.shares(
                draw.weight,
                *now,
                self.table.get_mut(first + k).unwrap_or(&mut 0.0),
            );
            (*now, *kept) = (shares.now, shares.kept);
        }
        self.line.add_outer(now, &mut self.sums[0][..x.len()]);
        if estimator == Estimator::Saga {
            self.line.add_outer(kept, &mut self.sums[1][..x.len()]);
        }
    }

    /// Draws its share of a batch, and sums it at the point `x`.
    pub fn sum_batch(
        &mut self,
        estimator: Estimator,
        sum: &RowSum,
        x: &[f64],
        watch: &Watch,
    ) -> Result<()> {
        self.clear(x.len());
        let count = self.sampler.count;
        for (k, panel) in pieces(0..count, PANEL).enumerate() {
            let mut draws = [Draw::default(); PANEL];
            let draws = &mut draws[..panel.len()];
            draws.iter_mut().for_each(|draw| *draw = self.draws.next(&self.sampler));
            self.add_all(draws, estimator, sum, x);
            if k % 32 == 31 {
                poll(watch)?;
            }
        }
        Ok(())
    }

    /// [`Self::add`] for a few rows. Dense ones are read together, and in place.
    ///
    /// The next draws are announced one at a time in between: of a burst, most would be dropped.
    fn add_all(&mut self, draws: &[Draw], estimator: Estimator, sum: &RowSum, x: &[f64]) {
        if !sum.has_panels() {
            return draws.iter().enumerate().for_each(|(k, &draw)| {
                self.announce(sum, draws.len() + k);
                sum.read_row(draw.index, &mut self.line);
                self.add(draw, estimator, sum, x);
            });
        }
        let (mut rows, [mut z, mut now, mut kept]) = ([0; PANEL], [[0.0; PANEL]; 3]);
        rows.iter_mut().zip(draws).for_each(|(row, draw)| *row = draw.index);
        let rows = &rows[..draws.len()];
        self.announce(sum, PANEL);
        sum.multiply_panel(rows, x, &mut z[..rows.len()]);
        self.announce(sum, PANEL + 1);
        for (k, &draw) in draws.iter().enumerate() {
            sum.loss.slopes_at(draw.index, &z[k..=k], &mut now[k..=k]);
        }
        for (k, &draw) in draws.iter().enumerate() {
            Shares { now: now[k], kept: kept[k] } = self.shares(draw, now[k], estimator);
        }
        self.announce(sum, PANEL + 2);
        sum.add_panel(rows, &now[..rows.len()], &mut self.sums[0]);
        self.announce(sum, PANEL + 3);
        if estimator == Estimator::Saga {
            sum.add_panel(rows, &kept[..rows.len()], &mut self.sums[1]);
        }
    }

    /// Fills the table with the slopes at `x`, and the first sum with their gradient.
    pub fn sum_all(&mut self, sum: &RowSum, x: &[f64], watch: &Watch) -> Result<()> {
        self.clear(x.len());
        self.table.fill(0.0);
        for (k, panel) in pieces(self.rows.clone(), PANEL).enumerate() {
            let (mut draws, mut count) = ([Draw::default(); PANEL], 0);
            for index in panel.filter(|&i| sum.loss.curvature_bound_at(i) != Some(0.0)) {
                (draws[count], count) = (Draw { index, weight: 1.0 }, count + 1);
            }
            self.add_all(&draws[..count], Estimator::Sag, sum, x);
            if k % 32 == 31 {
                poll(watch)?;
            }
        }
        Ok(())
    }
}

/// Runs `task` on all shards at once, and leaves the totals of their sums in the first.
pub fn reduce(
    shards: &mut [Shard],
    task: &(dyn Fn(&mut Shard) -> Result<()> + Sync),
) -> Result<()> {
    if let [only] = shards {
        return task(only);
    }
    let (head, tail) = shards.split_at_mut(shards.len() / 2);
    let outcomes = threads::join(usize::MAX, || reduce(head, task), || reduce(tail, task));
    head[0].sums.iter_mut().zip(&tail[0].sums).for_each(|(total, part)| axpy(1.0, part, total));
    outcomes.0.and(outcomes.1)
}
