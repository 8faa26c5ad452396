use fenchel_core::Result;
use fenchel_kernels::{Real, Scratch, array};

use super::{Set, set_function};

/// The vectors with at most k entries that are not zero. Of equal entries, the projection keeps
/// the first.
#[derive(Clone, Debug)]
pub struct SparsityAtMost {
    count: usize,
    sizes: Scratch<Vec<u64>>,
}

set_function!(nonconvex SparsityAtMost);

impl SparsityAtMost {
    /// Any `k` will do.
    pub fn new(k: usize) -> Self {
        Self { count: k, sizes: Scratch::new() }
    }
}

/// Ordered as the entries' sizes are, with NaN above all.
fn size<T: Real>(entry: T) -> u64 {
    entry.to_f64().abs().to_bits()
}

impl<T: Real> Set<T> for SparsityAtMost {
    fn contains(&self, x: &[T]) -> Result<bool> {
        // The second term is NaN where an entry is not finite.
        Ok(array::sum([x], |[x]| f64::from(x != 0.0) + 0.0 * x) <= self.count as f64)
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        let Some(dropped) = x.len().checked_sub(self.count).filter(|&dropped| dropped > 0) else {
            return Ok(());
        };
        let (cut, mut ties_kept) = self.sizes.with_slice(x.len(), |sizes| {
            sizes.iter_mut().zip(&*x).for_each(|(out, &entry)| *out = size(entry));
            let (_, &mut cut, kept) = sizes.select_nth_unstable(dropped - 1);
            (cut, kept.iter().filter(|&&size| size == cut).count())
        });
        for entry in x {
            let is_kept_tie = size(*entry) == cut && ties_kept > 0;
            ties_kept -= usize::from(is_kept_tie);
            *entry = if size(*entry) > cut || is_kept_tie { *entry } else { T::default() };
        }
        Ok(())
    }
}
