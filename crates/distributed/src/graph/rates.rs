//! How fast a graph mixes.

use fenchel_core::largest_eigenvalue_within;
use fenchel_kernels::{array, vector};

use super::{Graph, Links};

const FEWEST_STEPS: usize = 32;
/// Lanczos's method finds the square of λ, and cannot tell one below this from zero.
const LEAST_SQUARE: f64 = 1e-24;

/// out ← WX, where X has a row of this `width` for each agent.
#[inline(always)]
fn mix(rows: &[Links], width: usize, x: &[f64], out: &mut [f64]) {
    for ((out, row), own) in out.chunks_exact_mut(width).zip(rows).zip(x.chunks_exact(width)) {
        out.copy_from_slice(own);
        for (j, weight) in row.entries() {
            let pairs = x[j * width..][..width].iter().zip(own);
            out.iter_mut().zip(pairs).for_each(|(out, (y, x))| *out += weight * (y - x));
        }
    }
}

fn centre(x: &mut [f64]) {
    let mean = vector::sum(x) / x.len() as f64;
    array::update(x, [], move |x, []| x - mean);
}

impl Graph {
    /// One `round` of gossip on the values of all agents, which lie in a row.
    pub(crate) fn mix(&self, round: usize, x: &[f64], out: &mut [f64]) {
        mix(&self.stages[round % self.period()], (x.len() / self.agents()).max(1), x, out);
    }

    /// The messages of the first so many `rounds`.
    pub(crate) fn messages(&self, rounds: usize) -> u64 {
        let stages = self.stages.iter().enumerate().map(|(first, rows)| {
            let turns = rounds.saturating_sub(first).div_ceil(self.period());
            turns as u64 * rows.iter().map(|row| row.neighbours.len() as u64).sum::<u64>()
        });
        stages.sum()
    }
    /// λ, the factor by which a round of gossip shrinks the distance to the average, at worst. It is
    /// the second largest of W's eigenvalues in size, or its mean over a period.
    pub fn contraction(&self) -> f64 {
        *self.contraction.get_or_init(|| {
            if self.tree.is_err() {
                return 1.0;
            }
            let mut before = vec![0.0; self.agents()];
            let mut estimate = |steps| {
                let square = largest_eigenvalue_within(self.agents(), steps, |x, out| {
                    out.copy_from_slice(x);
                    centre(out);
                    for rows in self.stages.iter().chain(self.stages.iter().rev()) {
                        before.copy_from_slice(out);
                        mix(rows, 1, &before, out);
                    }
                    centre(out);
                    Ok(())
                });
                square.map_or(1.0, |square| square.lower)
            };
            let (mut steps, most) = (FEWEST_STEPS, self.agents() + FEWEST_STEPS);
            let (mut earlier, mut square) = (0.0, estimate(steps));
            while steps < most && square - earlier > 1e-6 * (1.0 - square) {
                steps = most.min(3 * steps);
                (earlier, square) = (square, estimate(steps));
            }
            let root = 0.5 / self.period() as f64;
            if square > LEAST_SQUARE { square.min(1.0).powf(root) } else { 0.0 }
        })
    }

    /// The least eigenvalue of W in any round, nearly.
    pub(crate) fn least_eigenvalue(&self) -> f64 {
        let least = |rows: &Vec<Links>| {
            let spread = largest_eigenvalue_within(rows.len(), 2 * FEWEST_STEPS, |x, out| {
                mix(rows, 1, x, out);
                array::update(out, [x], |mixed, [x]| x - mixed);
                Ok(())
            });
            spread.map_or(-1.0, |spread| 1.0 - spread.lower)
        };
        *self.least_eigenvalue.get_or_init(|| self.stages.iter().map(least).fold(1.0, f64::min))
    }
}
