//! Descent on sparse rows without catching up (Pedregosa, Leblond and Lacoste-Julien, 2017).
//!
//! An entry that one row in k touches takes, when it is touched, the k steps on M and on the penalty
//! that it has missed on average. That has the same fixed point as the [exact](super::lazy) steps, at
//! a third of their cost, so self-tuned methods take it.

use fenchel_core::{Result, Watch};
use fenchel_kernels::memory::{self, prefetch};
use fenchel_kernels::{Line, vectorized};

use super::estimator::Shares;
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

impl Entry {
    /// Its step, where the drawn row has the value `a`.
    #[inline(always)]
    fn descend<const KINKED: bool>(&mut self, a: f64, shares: Shares, [low, high, l2]: [f64; 3]) {
        let Self { x, mean, chance, reach } = *self;
        let v = x - reach * (mean + chance * (shares.now * a) + l2 * x);
        self.x = if KINKED { threshold(v, reach * low, reach * high) } else { v };
        self.mean = mean + shares.kept * a;
    }
}

pub struct Reweighted {
    entries: Vec<Entry>,
    /// The leading entries whose penalty is that of the first.
    alike: usize,
    is_kinked: bool,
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
        let is_kinked = net.low.stored().chain(net.high.stored()).any(|slope| slope != 0.0);
        Self { entries, alike, is_kinked, next, taken: 0 }
    }

    /// Without `KINKED`, every `low` and `high` of the net must be zero.
    #[inline(always)]
    fn step<const KINKED: bool>(
        &mut self,
        Source { sum, shards, estimator }: &mut Source,
        net: &Net,
    ) {
        let (shard, entries) = (&mut shards[0], &mut self.entries[..]);
        let draw = shard.draw(sum);
        std::mem::swap(&mut shard.line, &mut self.next);
        sum.read_row(shard.next_row(), &mut self.next);

        let mut slope = [0.0];
        sum.loss.slopes_at(draw.index, &[shard.line.dot_by(|j| entries[j].x)], &mut slope);
        let shares = shard.shares(draw, slope[0], *estimator);

        let (row, coming) = (&shard.line, &self.next.places);
        let (alike, others) = entries.split_at_mut(self.alike);
        let (common, paired) = (net.at(0), coming.len().min(row.places.len()));
        // Spread over the loop, the requests for the next row's entries leave the memory no time to idle.
        for ((&j, &a), &next) in row.places.iter().zip(&row.values).zip(coming) {
            prefetch(alike, next);
            match alike.get_mut(j) {
                Some(entry) => entry.descend::<KINKED>(a, shares, common),
                None => others[j - self.alike].descend::<KINKED>(a, shares, net.at(j)),
            }
        }
        for (&j, &a) in row.places[paired..].iter().zip(&row.values[paired..]) {
            entries[j].descend::<KINKED>(
                a,
                shares,
                if j < self.alike { common } else { net.at(j) },
            );
        }
        coming[paired..].iter().for_each(|&j| prefetch(entries, j));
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
        vectorized!(_ => for _ in 0..count {
            match self.is_kinked {
                true => self.step::<true>(&mut source, &g.net),
                false => self.step::<false>(&mut source, &g.net),
            }
        });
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
