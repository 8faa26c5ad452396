//! Drawing numbers in proportion to their sizes, in constant time (Walker, 1977).

use fenchel_kernels::memory::prefetch;
use rand::RngExt;

use super::Rng;

/// The draws that are made at a time, so that their reads from memory overlap.
const QUEUE: usize = 128;
/// How far a [`Draws`] can look ahead.
pub const AHEAD: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Draw {
    pub index: usize,
    /// The factor on a drawn term under which a round of draws sums to all terms on average.
    pub weight: f64,
}

/// One of as many equally likely buckets as there are numbers. It holds its own and one other.
#[derive(Clone, Copy)]
struct Bucket {
    own_share: f32,
    other: u32,
    /// The mean size over that of each of the two.
    weights: [f32; 2],
}

pub struct Sampler {
    buckets: Vec<Bucket>,
    first: usize,
    /// The draws of one round. Each comes from its own stratum of the buckets.
    pub count: usize,
    /// The buckets in a stratum.
    width: f64,
}

impl Sampler {
    /// For the numbers from `first` on, with these sizes. Some size must be positive; a number of
    /// size zero is never drawn.
    pub fn new(first: usize, sizes: &[f64], count: usize) -> Self {
        let mean = sizes.iter().sum::<f64>() / sizes.len() as f64;
        let mut shares: Vec<f64> = sizes.iter().map(|size| size / mean).collect();
        let largest =
            (0..sizes.len()).fold(0, |best, i| if sizes[i] > sizes[best] { i } else { best });
        let bucket = |own: usize, share: f64, other: usize| Bucket {
            own_share: share as f32,
            other: other as u32,
            weights: [own, other].map(|i| (mean / sizes[i]) as f32),
        };
        let mut buckets: Vec<_> = (0..sizes.len()).map(|i| bucket(i, shares[i], largest)).collect();
        let (mut small, mut large): (Vec<u32>, Vec<u32>) =
            (0..sizes.len() as u32).partition(|&i| shares[i as usize] < 1.0);
        while let (Some(own), Some(&other)) = (small.pop(), large.last()) {
            let (own, other) = (own as usize, other as usize);
            buckets[own] = bucket(own, shares[own], other);
            shares[other] -= 1.0 - shares[own];
            if shares[other] < 1.0 {
                small.extend(large.pop());
            }
        }
        Self { buckets, first, count, width: sizes.len() as f64 / count as f64 }
    }

    /// The draw at a `position` from zero to the number of buckets.
    #[inline(always)]
    fn at(&self, position: f64) -> Draw {
        let own = (position as u32 as usize).min(self.buckets.len() - 1);
        let bucket = self.buckets[own];
        let is_other = position - f64::from(own as u32) >= f64::from(bucket.own_share);
        let index = self.first + [own, bucket.other as usize][usize::from(is_other)];
        Draw { index, weight: f64::from(bucket.weights[usize::from(is_other)]) * self.width }
    }
}

/// A stream of draws whose next few are known, so that their data can be fetched early.
pub struct Draws {
    rng: Rng,
    queue: [Draw; QUEUE + AHEAD],
    next: usize,
    stratum: usize,
}

impl Draws {
    pub fn new(rng: Rng, sampler: &Sampler) -> Self {
        let mut draws = Self { rng, queue: [Draw::default(); QUEUE + AHEAD], next: 0, stratum: 0 };
        draws.fill_from(0, sampler);
        draws
    }

    fn fill_from(&mut self, first: usize, sampler: &Sampler) {
        let (mut positions, width) = ([0.0; QUEUE + AHEAD], sampler.width);
        for position in &mut positions[first..] {
            *position = (f64::from(self.stratum as u32) + self.rng.random::<f64>()) * width;
            self.stratum = if self.stratum + 1 < sampler.count { self.stratum + 1 } else { 0 };
            prefetch(&sampler.buckets, *position as u32 as usize);
        }
        for (draw, position) in self.queue.iter_mut().zip(positions).skip(first) {
            *draw = sampler.at(position);
        }
    }

    #[inline(always)]
    pub fn next(&mut self, sampler: &Sampler) -> Draw {
        if self.next == QUEUE {
            self.queue.copy_within(QUEUE.., 0);
            self.fill_from(AHEAD, sampler);
            self.next = 0;
        }
        self.next += 1;
        self.queue[self.next - 1]
    }

    /// The number that is drawn after `skipped` others, fewer than [`AHEAD`].
    #[inline(always)]
    pub fn peek(&self, skipped: usize) -> usize {
        self.queue[self.next + skipped].index
    }
}
