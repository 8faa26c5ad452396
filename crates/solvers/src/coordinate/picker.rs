//! Which blocks move next, how many at once, and what that costs in step length.

use fenchel_core::{Error, Result};
use fenchel_kernels::vector;
use rand::RngExt;

use super::blocks::Blocks;
use crate::analysis::coordinate_damping;
use crate::passes::{Draws, Rng, Sampler, Setup};
use crate::{BlockOrder, Method};

/// Left to itself, `parallel-cd` moves as many blocks at once as this damping allows,
const TUNED_DAMPING: f64 = 1.5;
/// but with no more entries than this, since a step cannot be interrupted.
const MOST_ENTRIES: usize = 1 << 22;
/// From one block in this many on, it is quicker to offer each block a place than to shuffle.
const SCAN_FROM: usize = 24;

enum Source {
    /// The next block.
    Cyclic(usize),
    /// Any τ, without repeats: the first of this list, once those are shuffled in.
    Shuffled(Vec<usize>, Rng),
    /// The same, by Knuth's algorithm S.
    Scanned(Rng),
    Importance(Box<(Sampler, Draws)>),
}

pub struct Picker {
    source: Source,
    /// All the blocks, and the τ of a step.
    count: usize,
    pub block_count: usize,
    picked: Vec<usize>,
}

/// τ and β
fn width(setup: &Setup, blocks: &Blocks) -> Result<(usize, f64)> {
    let (options, count) = (setup.options, blocks.count());
    Ok(match (setup.method, options.block_count, options.damping) {
        (Method::Cd, ..) => (1, 1.0),
        (_, Some(tau), _) if tau > count => {
            let reason = format!("block_count must be at most the {count} blocks, not {tau}");
            return Err(Error::invalid("options", reason));
        }
        (_, Some(tau), Some(damping)) => (tau, damping),
        (_, Some(tau), None) => {
            (tau, coordinate_damping(count, tau, blocks.most_in_a_row(setup)?)?)
        }
        (_, None, damping) => {
            let sigma = blocks.interference(setup)?;
            let room =
                (damping.unwrap_or(TUNED_DAMPING) - 1.0) * (count - 1) as f64 / (sigma - 1.0);
            let entries = setup.sum.line_length() * setup.sum.dimension().div_ceil(count);
            let tau = (room as usize).min(MOST_ENTRIES / entries).min(count - 1) + 1;
            (tau, damping.unwrap_or(coordinate_damping(count, tau, sigma)?))
        }
    })
}

impl Picker {
    /// Also returns the damping β.
    pub fn new(setup: &Setup, blocks: &Blocks, rng: Rng) -> Result<(Self, f64)> {
        let (count, (block_count, damping)) = (blocks.count(), width(setup, blocks)?);
        let own = if setup.method == Method::Cd { BlockOrder::Cyclic } else { BlockOrder::Uniform };
        let source = match setup.options.order.unwrap_or(own) {
            BlockOrder::Cyclic => Source::Cyclic(0),
            BlockOrder::Uniform if SCAN_FROM * block_count >= count => Source::Scanned(rng),
            BlockOrder::Uniform => Source::Shuffled((0..count).collect(), rng),
            BlockOrder::Importance => {
                let smoothness = |block: &[usize]| {
                    block.iter().map(|&j| 1.0 / blocks.steps[j]).fold(0.0, f64::max)
                };
                // A floor keeps columns of a small scale from being left behind for ever.
                let mut sizes: Vec<f64> = blocks.all().map(smoothness).collect();
                let least = 0.25 * vector::sum(&sizes) / count as f64;
                sizes.iter_mut().for_each(|size| *size = size.max(least));
                let sampler = Sampler::new(0, &sizes, 1);
                let draws = Draws::new(rng, &sampler);
                Source::Importance(Box::new((sampler, draws)))
            }
        };
        Ok((Self { source, count, block_count, picked: vec![0; block_count + 1] }, damping))
    }

    /// The next blocks, in the order of memory.
    pub fn pick(&mut self) -> &[usize] {
        let (count, tau, picked) = (self.count, self.block_count, &mut self.picked);
        match &mut self.source {
            Source::Cyclic(next) => picked[0] = std::mem::replace(next, (*next + 1) % count),
            Source::Importance(source) => picked[0] = source.1.next(&source.0).index,
            Source::Shuffled(list, rng) => {
                (0..tau).for_each(|k| list.swap(k, rng.random_range(k..count)));
                picked[..tau].copy_from_slice(&list[..tau]);
                picked[..tau].sort_unstable();
            }
            Source::Scanned(rng) => {
                let mut taken = 0;
                for block in 0..count {
                    let place = (u64::from(rng.random::<u32>()) * (count - block) as u64) >> 32;
                    picked[taken] = block;
                    taken += usize::from(place < (tau - taken) as u64);
                }
            }
        }
        self.picked()
    }

    /// The blocks of the present step.
    pub fn picked(&self) -> &[usize] {
        &self.picked[..self.block_count]
    }
}
