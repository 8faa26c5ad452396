//! Descent on sparse rows without catching up (Pedregosa, Leblond and Lacoste-Julien, 2017).
//!
//! An entry that one row in k touches takes, when it is touched, the k steps on M and on the penalty
//! that it has missed on average. That has the same fixed point as the [exact](super::lazy) steps, at
//! a third of their cost, so self-tuned methods take it.

use fenchel_core::{Result, Watch};
use fenchel_kernels::Line;
use fenchel_kernels::memory::{self, prefetch};

use super::shard::Shard;
use super::{Source, Stepper};
use crate::passes::{Net, Penalty, RowSum, threshold};

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Entry {
    x: f64,
    mean: f64,
    /// The chance that a drawn row touches it.
    chance: f64,
    /// r/(1 + r·l2), for the step r of 1/chance single ones.
    reach: f64,
}

pub struct Reweighted {
    entries: Vec<Entry>,
    /// The leading entries whose penalty is that of the first.
    alike: usize,
    next: Line,
    /// The steps of this stretch so far.
    taken: usize,
}

impl Reweighted {
    pub fn new(sum: &RowSum, shard: &Shard, chances: &[f64], net: &Net) -> Self {
        let mut entries = Vec::with_capacity(chances.len());
        memory::prefer_huge_pages(&entries);
        entries.extend(chances.iter().map(|&chance| Entry { chance, ..Entry::default() }));
        let alike = (0..entries.len()).take_while(|&j| net.at(j) == net.at(0)).count();
        let mut next = sum.line();
        sum.read_row(shard.next_row(), &mut next);
        Self { entries, alike, next, taken: 0 }
    }

    #[inline(always)]
    fn step(&mut self, Source { sum, shards, estimator }: &mut Source, net: &Net) {
        let (shard, entries) = (&mut shards[0], &mut self.entries[..]);
        let draw = shard.draw(sum);
        std::mem::swap(&mut shard.line, &mut self.next);
        sum.read_row(shard.next_row(), &mut self.next);

        let (mut slope, mut coming) = ([0.0], self.next.places.iter());
        sum.loss.slopes_at(draw.index, &[shard.line.dot_by(|j| entries[j].x)], &mut slope);
        let shares = shard.shares(draw, slope[0], *estimator);

        let (alike, common) = (self.alike, net.at(0));
        for (&j, a) in shard.line.places.iter().zip(&shard.line.values) {
            // Spread over the loop, these requests leave the memory no time to idle.
            coming.next().inspect(|&&j| prefetch(entries, j));
            let [low, high, l2] = if j < alike { common } else { net.at(j) };
            let Entry { x, mean, chance, reach } = &mut entries[j];
            let gradient = *mean + *chance * shares.now * a + l2 * *x;
            *x = threshold(*x - *reach * gradient, *reach * low, *reach * high);
            *mean += shares.kept * a;
        }
        coming.for_each(|&j| prefetch(entries, j));
    }
}

impl Stepper for Reweighted {
    fn set_out(&mut self, x: &[f64], step: &dyn Fn(usize) -> f64, g: &mut Penalty) -> Result<()> {
        for (j, (entry, &x)) in self.entries.iter_mut().zip(x).enumerate() {
            let step = step(j);
            entry.x = x;
            entry.reach = match entry.chance {
                0.0 => step,
                chance => step / (chance + step * g.net.l2.at(j)),
            };
        }
        self.taken = 0;
        Ok(())
    }

    fn run(&mut self, count: usize, mut source: Source, g: &mut Penalty, _: &Watch) -> Result<()> {
        (0..count).for_each(|_| self.step(&mut source, &g.net));
        self.taken += count;
        Ok(())
    }

    fn arrive(&mut self, x: &mut [f64], net: &Net) {
        for (j, (x, entry)) in x.iter_mut().zip(&self.entries).enumerate() {
            *x = match entry.chance {
                0.0 => net.prox_at(j, entry.x, self.taken as f64 * entry.reach),
                _ => entry.x,
            };
        }
    }

    fn set_mean(&mut self, sum: &[f64]) {
        self.entries.iter_mut().zip(sum).for_each(|(entry, &mean)| entry.mean = mean);
    }
}
