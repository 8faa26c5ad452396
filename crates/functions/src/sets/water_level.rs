//! The level above which the entries of a vector hold a given volume: Σ max(hᵢ − level, 0) = volume.
//! Projections on the simplex and on the l1 ball keep what lies above it.
//!
//! The volume is convex in the level, so Newton's method (Michelot, 1986) ends on the exact answer.
//! Each pass divides the excess volume times the count of entries above the level by four or more,
//! so in floating point the passes are few for any input. The highest entries of a thousand blocks
//! give a close start, and blocks under the level are never read again.
//!
//! Levels are depths below the top, which keeps a tiny volume exact under huge entries.

use std::ops::Range;

use fenchel_kernels::{Real, array, threads, vectorized};

use crate::accuracy::slack;
use crate::pieces::sum_over_rows;

const MOST_BLOCKS: usize = 1024;
const LEAST_BLOCK: usize = 256;
const BLOCKS_PER_TASK: usize = 16;
const LANES: usize = 16;

/// What one pass tells about the heights hᵢ, which are a vector's entries or their sizes.
pub(crate) struct Survey {
    /// Σhᵢ
    pub sum: f64,
    /// max hᵢ
    pub top: f64,
    /// The bits of an entry that make its height.
    mask: u64,
    block: usize,
    peaks: [f64; MOST_BLOCKS],
}

impl Survey {
    pub fn of_values<T: Real>(v: &[T]) -> Self {
        Self::new(v, u64::MAX)
    }

    pub fn of_sizes<T: Real>(v: &[T]) -> Self {
        Self::new(v, u64::MAX >> 1)
    }

    fn new<T: Real>(v: &[T], mask: u64) -> Self {
        let block = v.len().div_ceil(MOST_BLOCKS).max(LEAST_BLOCK).next_multiple_of(LANES);
        let mut survey = Self { sum: 0.0, top: 0.0, mask, block, peaks: [0.0; MOST_BLOCKS] };
        let count = v.len().div_ceil(block);
        let peaks = &mut survey.peaks[..count];
        survey.sum = sum_over_rows(peaks, 0..count, block, &|blocks, peaks| {
            let mut sum = 0.0;
            for (peak, entries) in peaks.iter_mut().zip(v[blocks.start * block..].chunks(block)) {
                let [total, top] = sum_and_top(entries, mask);
                (sum, *peak) = (sum + total, top);
            }
            sum
        });
        let top = peaks.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        survey.top = if survey.sum.is_nan() { f64::NAN } else { top };
        survey
    }

    /// How far the level lies below the top.
    pub fn depth<T: Real>(&self, v: &[T], volume: f64) -> f64 {
        let peaks = &self.peaks[..v.len().div_ceil(self.block)];
        // The level of any subset is a bound.
        let start = descend(volume, volume, |depth| above(peaks, u64::MAX, self.top, depth));
        descend(volume, start, |depth| self.above(v, 0..peaks.len(), depth))
    }

    /// Keeps the `volume` above the level, with the entries' signs if the heights are sizes.
    pub fn keep_peaks<T: Real>(&self, v: &mut [T], volume: f64) {
        let (top, depth, mask) = (self.top, self.depth(v, volume), self.mask);
        let [kept] = array::sweep([], [&mut *v], move |[], [v]| {
            let excess = depth - (top - height(*v, mask));
            let signed = f64::from_bits(excess.to_bits() | (v.to_bits() & !mask));
            *v = if excess <= 0.0 { 0.0 } else { signed };
            [v.abs()]
        });
        // Many small entries under one large one each carry its rounding error.
        if (kept - volume).abs() > 0.125 * slack::<f64>() * volume && kept > 0.0 {
            array::scale(v, volume / kept);
        }
    }

    fn above<T: Real>(&self, v: &[T], blocks: Range<usize>, depth: f64) -> [f64; 2] {
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        if blocks.len() <= BLOCKS_PER_TASK {
            let entries = v[blocks.start * self.block..].chunks(self.block);
            let reached = entries.zip(&self.peaks[blocks]).filter(|&(_, p)| self.top - p <= depth);
            return reached.map(|(v, _)| above(v, self.mask, self.top, depth)).fold([0.0; 2], add);
        }
        let middle = blocks.start + blocks.len() / 2;
        let (head, tail) = threads::join(
            blocks.len() * self.block,
            || self.above(v, blocks.start..middle, depth),
            || self.above(v, middle..blocks.end, depth),
        );
        add(head, tail)
    }
}

/// Newton's method from a `depth` that is not too small.
fn descend(volume: f64, mut depth: f64, above: impl Fn(f64) -> [f64; 2]) -> f64 {
    loop {
        let [count, depths] = above(depth);
        let next = (volume + depths) / count;
        if next < depth {
            depth = next;
        } else {
            return depth;
        }
    }
}

#[inline(always)]
fn height(entry: f64, mask: u64) -> f64 {
    f64::from_bits(entry.to_bits() & mask)
}

fn sum_and_top<T: Real>(v: &[T], mask: u64) -> [f64; 2] {
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let [sums, tops] = fold_lanes(v, [0.0, f64::NEG_INFINITY], move |[sum, top], entry| {
        [sum + height(entry, mask), larger(top, height(entry, mask))]
    });
    [pairwise(sums, |a, b| a + b), pairwise(tops, larger)]
}

/// The count of the heights within `depth` of `top`, and the sum of their depths.
fn above<T: Real>(v: &[T], mask: u64, top: f64, depth: f64) -> [f64; 2] {
    let lanes = fold_lanes(v, [0.0; 2], move |[count, depths], entry| {
        let own = top - height(entry, mask);
        let [one, own] = if own <= depth { [1.0, own] } else { [0.0; 2] };
        [count + one, depths + own]
    });
    lanes.map(|lanes| pairwise(lanes, |a, b| a + b))
}

fn fold_lanes<T: Real>(
    v: &[T],
    start: [f64; 2],
    rule: impl Fn([f64; 2], f64) -> [f64; 2],
) -> [[f64; LANES]; 2] {
    let (body, tail) = v.as_chunks::<LANES>();
    let [mut first, mut second] = vectorized!(_ => {
        let [mut first, mut second] = [[start[0]; LANES], [start[1]; LANES]];
        for chunk in body {
            for k in 0..LANES {
                [first[k], second[k]] = rule([first[k], second[k]], chunk[k].to_f64());
            }
        }
        [first, second]
    });
    for (k, entry) in tail.iter().enumerate() {
        [first[k], second[k]] = rule([first[k], second[k]], entry.to_f64());
    }
    [first, second]
}

#[inline(always)]
fn pairwise(mut lanes: [f64; LANES], merge: impl Fn(f64, f64) -> f64) -> f64 {
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|k| lanes[k] = merge(lanes[k], lanes[k + half]));
    }
    lanes[0]
}
