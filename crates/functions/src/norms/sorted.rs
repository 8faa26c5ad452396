use std::cmp::Reverse;

use fenchel_core::{Error, Result};
use fenchel_kernels::{Real, Scratch, threads};

use super::{Norm, norm_function, sign};
use crate::accuracy::settle;
use crate::parameter::nonnegative;

/// Shorter arrays are sorted by one thread.
const SPLIT_FROM: usize = 1 << 16;

/// Σ wᵢ|x|₍ᵢ₎, where |x|₍₁₎ is the largest entry in size: the penalty of SLOPE.
///
/// The prox sorts and pools adjacent violators (Bogdan et al., 2015).
#[derive(Clone, Debug)]
pub struct SortedL1 {
    weights: Vec<f64>,
    ranks: Scratch<Vec<(f64, usize)>>,
    sizes: Scratch<Vec<u64>>,
    pools: Scratch<Vec<Pool>>,
}

/// Consecutive ranks that the prox gives one size.
#[derive(Clone, Copy, Debug)]
struct Pool {
    count: usize,
    excess: f64,
}

impl Pool {
    fn level(self) -> f64 {
        self.excess / self.count as f64
    }
}

norm_function!(SortedL1);

impl SortedL1 {
    /// The weights must be finite, at least zero, and never increase.
    pub fn new(weights: impl Into<Vec<f64>>) -> Result<Self> {
        let weights = weights.into();
        nonnegative("weights", &weights)?;
        if let Some(i) = weights.windows(2).position(|pair| pair[0] < pair[1]) {
            let reason = format!("must not increase, but entry {} exceeds entry {i}", i + 1);
            return Err(Error::invalid("weights", reason));
        }
        Ok(Self { weights, ranks: Scratch::new(), sizes: Scratch::new(), pools: Scratch::new() })
    }

    /// Calls `action` with the sizes and places of the entries above `floor`, largest first.
    fn ranked<T: Real, X: AsRef<[T]>, R>(
        &self,
        x: X,
        floor: f64,
        action: impl FnOnce(X, &[(f64, usize)]) -> R,
    ) -> R {
        let create = || Vec::with_capacity(self.weights.len());
        self.ranks.with(create, |ranks| {
            let sizes = x.as_ref().iter().map(|x| x.to_f64().abs()).zip(0..);
            ranks.clear();
            ranks.extend(sizes.filter(|&(size, _)| size > floor || size.is_nan()));
            ranks.sort_unstable_by_key(|&(size, _)| Reverse(size.to_bits()));
            action(x, ranks)
        })
    }

    /// Calls `action` with the sorted bits of the sizes that are not zero.
    fn sorted<T: Real>(&self, x: &[T], action: impl FnOnce(&[u64]) -> f64) -> f64 {
        let create = || Vec::with_capacity(self.weights.len());
        self.sizes.with(create, |sizes| {
            sizes.clear();
            sizes.extend(x.iter().map(|x| x.to_f64().abs().to_bits()).filter(|&bits| bits != 0));
            sort(sizes);
            action(sizes)
        })
    }

    fn weigh(&self, sizes: impl Iterator<Item = f64>) -> f64 {
        sizes.zip(&self.weights).map(|(size, weight)| size * weight).sum()
    }

    /// vᵢ ← `keep`(vᵢ, entry i of the prox)
    fn pool<T: Real>(&self, v: &mut [T], step: f64, keep: impl Fn(f64, f64) -> f64) {
        // Whatever its rank, an entry below the least threshold ends at zero.
        let floor = step * self.weights.last().unwrap_or(&0.0);
        self.ranked(v, floor, |v, mut ranks| {
            for v in v.iter_mut().filter(|v| v.to_f64().abs() <= floor) {
                *v = T::from_f64(keep(v.to_f64(), 0.0));
            }
            let create = || Vec::with_capacity(self.weights.len());
            self.pools.with(create, |pools| {
                for ((size, _), weight) in ranks.iter().zip(&self.weights) {
                    let mut pool = Pool { count: 1, excess: size - step * weight };
                    while let Some(last) = pools.pop_if(|last| last.level() < pool.level()) {
                        pool.count += last.count;
                        pool.excess += last.excess;
                    }
                    pools.push(pool);
                }
                for pool in pools.drain(..) {
                    let level = pool.level().clamp(0.0, f64::INFINITY);
                    for &(_, i) in ranks.split_off(..pool.count).unwrap_or_default() {
                        v[i] = T::from_f64(keep(v[i].to_f64(), level.copysign(v[i].to_f64())));
                    }
                }
            });
        });
    }
}

impl<T: Real> Norm<T> for SortedL1 {
    fn length(&self) -> Option<usize> {
        Some(self.weights.len())
    }

    fn is_definite(&self) -> bool {
        self.weights.first().is_some_and(|&weight| weight > 0.0)
    }

    fn norm(&self, x: &[T]) -> f64 {
        self.sorted(x, |bits| self.weigh(falling(bits)))
    }

    fn dual_norm(&self, u: &[T]) -> f64 {
        self.sorted(u, |bits| {
            let (mut sizes, mut weights, mut most) = (0.0, 0.0, 0.0f64);
            for (size, weight) in falling(bits).zip(&self.weights) {
                (sizes, weights) = (sizes + size, weights + weight);
                most = most.max(sizes / weights);
            }
            if sizes.is_nan() { sizes } else { most }
        })
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        self.ranked(x, 0.0, |x, ranks| {
            u.fill(T::default());
            for (&(_, i), weight) in ranks.iter().zip(&self.weights) {
                u[i] = T::from_f64(weight * sign(x[i].to_f64()));
            }
            self.weigh(ranks.iter().map(|&(size, _)| size))
        })
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        self.pool(v, step, |_, prox| prox);
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        settle(u, |u| {
            self.pool(u, 1.0, |u, prox| u - prox);
            Ok(())
        })
    }
}

/// Long arrays are split at their median, so that threads can share them.
fn sort(keys: &mut [u64]) {
    let length = keys.len();
    if length < SPLIT_FROM || threads::available() == 1 {
        return keys.sort_unstable();
    }
    let (head, _, tail) = keys.select_nth_unstable(length / 2);
    threads::join(16 * length, || sort(head), || sort(tail));
}

/// The sizes with these sorted bits, largest first. NaN is above all.
fn falling(bits: &[u64]) -> impl Iterator<Item = f64> {
    bits.iter().rev().map(|&bits| f64::from_bits(bits))
}
