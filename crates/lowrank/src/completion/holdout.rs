//! Entries that are kept from a fit, to judge it by.

use fenchel_kernels::threads;
use fenchel_kernels::vector::dot;

use super::entries::{Entries, Lines};
use super::factors::{Factors, HEAD};

/// The entries are dealt into this many parts.
const PARTS: u64 = 10;
/// Parts are held out in turn until so many entries have been, or half of them and the fewest.
const ENOUGH: usize = 12_000;
const FEWEST: usize = 500;

pub struct Fold {
    pub training: Entries,
    held: Lines,
}

impl Fold {
    /// One fold of much data, and several of little. There is none of a single entry.
    pub fn all(entries: &Entries, seed: u64) -> Vec<Self> {
        let part =
            |i: u32, j: u32| scramble(scramble(seed) ^ (u64::from(i) << 32 | u64::from(j))) % PARTS;
        let (mut folds, mut tested) = (Vec::new(), 0);
        for k in 0..PARTS {
            if tested >= ENOUGH || (2 * k >= PARTS && tested >= FEWEST) {
                break;
            }
            let ((by_rows, held), by_columns) = threads::join(
                entries[0].values.len(),
                || {
                    (
                        entries[0].filtered(|i, j| part(i, j) != k),
                        entries[0].filtered(|i, j| part(i, j) == k),
                    )
                },
                || entries[1].filtered(|j, i| part(i, j) != k),
            );
            if !held.values.is_empty() && !by_rows.values.is_empty() {
                tested += held.values.len();
                folds.push(Self { training: [by_rows, by_columns], held });
            }
        }
        folds
    }

    pub fn count(&self) -> usize {
        self.held.values.len()
    }

    /// The sum of the squared errors on the held entries, for each number of leading components
    /// from none to `rank`.
    pub fn errors(&self, factors: &Factors, rank: usize, [low, high]: [f64; 2]) -> Vec<f64> {
        let parts = self.held.map_runs((&mut [], &|_| 0), 4 * (rank + 1), &|run, _| {
            let mut sums = vec![0.0; rank + 1];
            for (i, at) in run.flat_map(|i| self.held.span(i).map(move |at| (i, at))) {
                let (u, v) =
                    (factors.sides[0].row(i), factors.sides[1].row(self.held.places[at] as usize));
                let mut estimate = factors.mean + dot(&u[..HEAD], &v[..HEAD]);
                for (k, sum) in (HEAD..).zip(&mut sums) {
                    *sum += (self.held.values[at] - estimate.max(low).min(high)).powi(2);
                    estimate += u.get(k).map_or(0.0, |u| u * v[k]);
                }
            }
            sums
        });
        (0..=rank).map(|k| parts.iter().map(|sums| sums[k]).sum()).collect()
    }
}

/// The finalizer of SplitMix64.
fn scramble(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}
