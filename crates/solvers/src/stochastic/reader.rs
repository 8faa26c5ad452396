//! One step: rows are drawn and read, their estimate is formed, and the point is updated.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Line, vector};

use super::estimator::{Estimator, Shares};
use super::iterate::{Estimate, Iterate};
use super::shard::{Shard, reduce};
use super::{Source, Stepper};
use crate::passes::{Draw, Net, Penalty, RowSum};

const UNSEEN: usize = usize::MAX;

/// Takes the textbook's steps, for any rule.
pub struct Exact {
    reader: Reader,
    iterate: Iterate,
}

impl Exact {
    pub fn new(sum: &RowSum, shards: &[Shard], iterate: Iterate) -> Self {
        let batch = shards.iter().map(|shard| shard.sampler.count).sum();
        Self { reader: Reader::new(sum, shards, batch, iterate.is_lazy()), iterate }
    }
}

impl Stepper for Exact {
    fn set_out(&mut self, x: &[f64], step: &dyn Fn(usize) -> f64, g: &mut Penalty) -> Result<()> {
        self.iterate.set_out(x, step, g)
    }

    fn run(
        &mut self,
        count: usize,
        mut source: Source,
        g: &mut Penalty,
        watch: &Watch,
    ) -> Result<()> {
        (0..count).try_for_each(|_| self.reader.step(&mut source, &mut self.iterate, g, watch))
    }

    fn arrive(&mut self, x: &mut [f64], net: &Net) {
        self.iterate.arrive(x, net);
    }

    fn set_mean(&mut self, sum: &[f64]) {
        self.iterate.set_mean(sum);
    }
}

enum Reader {
    /// One row with one output is its own estimate. This holds the next row, which is read early.
    Single(Line),
    /// Rows are summed over all entries, on all threads.
    Whole,
    /// Sparse rows are summed over the entries that they touch.
    Touched(Union),
}

/// The columns that the rows of a batch touch.
struct Union {
    draws: Vec<Draw>,
    columns: Vec<usize>,
    /// Each column's place among those, or [`UNSEEN`].
    slots: Vec<usize>,
    /// Their entries in the point.
    places: Vec<usize>,
}

impl Reader {
    fn new(sum: &RowSum, shards: &[Shard], batch: usize, is_lazy: bool) -> Self {
        if batch == 1 && sum.outputs == 1 && is_lazy == sum.is_sparse() {
            let mut next = sum.line();
            sum.read_row(shards[0].next_row(), &mut next);
            Self::Single(next)
        } else if is_lazy {
            Self::Touched(Union {
                draws: Vec::with_capacity(batch),
                columns: Vec::with_capacity(sum.columns()),
                slots: vec![UNSEEN; sum.columns()],
                places: Vec::with_capacity(sum.dimension()),
            })
        } else {
            Self::Whole
        }
    }

    #[inline]
    fn step(
        &mut self,
        &mut Source { sum, ref mut shards, estimator }: &mut Source,
        iterate: &mut Iterate,
        g: &mut Penalty,
        watch: &Watch,
    ) -> Result<()> {
        match self {
            Self::Single(next) => {
                let shard = &mut shards[0];
                let draw = shard.draw(sum);
                std::mem::swap(&mut shard.line, next);
                sum.read_row(shard.next_row(), next);
                iterate.announce(&next.places);

                let (Line { places, values, .. }, mut slope) = (&shard.line, [0.0]);
                let z = vector::dot(values, iterate.open(places, values.len(), &g.net));
                sum.loss.slopes_at(draw.index, &[z], &mut slope);
                let shares = shard.shares(draw, slope[0], estimator);
                let Line { places, values, .. } = &shard.line;
                iterate.update(places, Estimate { shares, now: values, kept: values }, g)
            }
            Self::Whole => {
                let x = iterate.open(&[], sum.dimension(), &g.net);
                reduce(shards, &|shard| shard.sum_batch(estimator, sum, x, watch))?;
                iterate.update(&[], estimate(&shards[0], estimator, sum.dimension()), g)
            }
            Self::Touched(union) => {
                let shard = &mut shards[0];
                union.draw(shard, sum);
                let x = iterate.open(&union.places, union.places.len(), &g.net);
                shard.clear(x.len());
                for &draw in &union.draws {
                    sum.read_row(draw.index, &mut shard.line);
                    shard.line.places.iter_mut().for_each(|j| *j = union.slots[*j]);
                    shard.add(draw, estimator, sum, x);
                }
                iterate.update(&union.places, estimate(shard, estimator, union.places.len()), g)
            }
        }
    }
}

/// The first `count` entries of a shard's sums.
fn estimate(shard: &Shard, estimator: Estimator, count: usize) -> Estimate<'_> {
    Estimate {
        shares: Shares { now: 1.0, kept: f64::from(estimator.keeps()) },
        now: &shard.sums[0][..count],
        kept: &shard.sums[usize::from(estimator == Estimator::Saga)][..count],
    }
}

impl Union {
    fn draw(&mut self, shard: &mut Shard, sum: &RowSum) {
        self.columns.drain(..).for_each(|j| self.slots[j] = UNSEEN);
        self.draws.clear();
        self.places.clear();
        for _ in 0..shard.sampler.count {
            let draw = shard.draw(sum);
            self.draws.push(draw);
            sum.read_row(draw.index, &mut shard.line);
            for &j in &shard.line.places {
                if self.slots[j] == UNSEEN {
                    self.slots[j] = self.columns.len();
                    self.columns.push(j);
                    self.places.extend(j * sum.outputs..(j + 1) * sum.outputs);
                }
            }
        }
    }
}
