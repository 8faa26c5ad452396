use fenchel_core::Result;
use fenchel_kernels::Real;

use super::{Rectangles, round_into};
use crate::accuracy::{euclidean, slack};
use crate::sets::{Set, set_function};

/// The matrices of rank at most k.
#[derive(Clone, Debug)]
pub struct RankAtMost {
    rank: usize,
    matrices: Rectangles,
}

set_function!(nonconvex RankAtMost);

impl RankAtMost {
    /// For row-major matrices of this shape. Any `k` will do.
    pub fn new(k: usize, rows: usize, columns: usize) -> Result<Self> {
        Ok(Self { rank: k.min(rows).min(columns), matrices: Rectangles::new(rows, columns)? })
    }
}

impl<T: Real> Set<T> for RankAtMost {
    fn length(&self) -> Option<usize> {
        Some(self.matrices.length())
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        let is_inside = self.matrices.with(x, |_, matrix| {
            let values = matrix.values()?;
            Some(euclidean(&values[self.rank..]) <= slack::<T>() * euclidean(values))
        });
        Ok(is_inside == Some(true))
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        self.matrices.change(x, |x, matrix| {
            let resolution = matrix.resolution();
            let mut values = matrix.decompose_quickly()?;
            if values[..self.rank].last().is_some_and(|&least| least < resolution) {
                values = matrix.decompose()?;
            }
            values[self.rank..].fill(0.0);
            let nearest = matrix.recompose();
            let rounding = 0.5 * slack::<T>() * euclidean(x);
            let misses = x.iter().zip(nearest).map(|(x, near)| (x.to_f64() - near) / rounding);
            if misses.map(|miss| miss * miss).sum::<f64>() > 1.0 {
                round_into(x, nearest);
            }
            Some(())
        });
        Ok(())
    }
}
