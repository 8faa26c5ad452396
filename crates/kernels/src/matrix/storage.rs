use std::ops::Range;
use std::sync::Arc;

use super::blocks::Blocks;
use super::line::ReadRows;
use super::sparse_wide::SparseLines;
use crate::{Interrupted, Stop};

/// Sums over a column x, with weights s and a probe u, taken about a `pivot` near its entries.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub pivot: f64,
    /// Σ sᵢ(xᵢ − pivot)
    pub first: f64,
    /// Σ sᵢ(xᵢ − pivot)²
    pub second: f64,
    /// Σ uᵢ(xᵢ − pivot)
    pub probe: f64,
}

impl Moments {
    /// Whether a sparse column with these sums about zero has a squared mean near its mean square. It
    /// then has hardly any zeros, so visiting them costs little, and without centring it would lose digits.
    pub fn wants_centring(&self) -> bool {
        self.first * self.first > 0.95 * self.second
    }
    /// The same sums about another `pivot`, for weights that sum to one.
    pub fn about(self, pivot: f64, probe_sum: f64) -> Self {
        let shift = self.pivot - pivot;
        let second = self.second + shift * (2.0 * self.first + shift);
        Self { pivot, first: self.first + shift, second, probe: self.probe + shift * probe_sum }
    }

    #[inline(always)]
    pub fn add(&mut self, x: f64, weight: f64, probe: f64) {
        let x = x - self.pivot;
        self.first += weight * x;
        self.second += weight * x * x;
        self.probe += probe * x;
    }
}

/// The serial loops of one layout and element type, each over a block of the matrix.
///
/// `columns` lists the block's columns, and `centres[k]` is subtracted from every entry of
/// `columns[k]`. Vectors over rows cover the block's `rows` only.
pub(crate) trait Storage: Blocks + ReadRows + Send + Sync {
    fn stored(&self) -> usize;

    /// All the entries in the order of memory, if zeros are among them.
    fn as_dense(&self) -> Option<crate::Values<'_>> {
        None
    }

    /// Its lines, if zeros are left out.
    fn as_sparse(&self) -> Option<&dyn SparseLines> {
        None
    }

    fn stored_in(&self, columns: &[usize]) -> usize;

    /// out ← out + Xw
    fn multiply(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        w: &[f64],
        out: &mut [f64],
    );

    /// out ← out + Xᵀu
    fn correlate(
        &self,
        rows: Range<usize>,
        columns: &[usize],
        centres: &[f64],
        u: &[f64],
        out: &mut [f64],
    );

    /// xᵀu for one column x, over all rows.
    fn dot_column(&self, column: usize, centre: f64, u: &[f64]) -> f64 {
        let mut sum = [0.0];
        self.correlate(0..u.len(), &[column], &[centre], u, &mut sum);
        sum[0]
    }

    /// u ← u + a·x for the first of two columns, and then the second's product with u.
    fn add_then_dot(&self, columns: [usize; 2], centres: [f64; 2], a: f64, u: &mut [f64]) -> f64 {
        self.multiply(0..u.len(), &columns[..1], &centres[..1], &[a], u);
        self.dot_column(columns[1], centres[1], u)
    }

    /// out ← [Σ dᵢxᵢⱼ, Σ dᵢxᵢⱼ²] for each column, over all rows.
    fn weighted_sums(&self, columns: &[usize], centres: &[f64], d: &[f64], out: &mut [[f64; 2]]);

    /// out ← out + a·d∘x for one column x, over all rows.
    fn add_weighted(&self, column: usize, centre: f64, a: f64, d: &[f64], out: &mut [f64]);

    /// The moments of consecutive columns. Any pivot but zero is the entry in `pivot_row`.
    fn moments(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        pivot_row: usize,
        weights: &[f64],
        probe: &[f64],
        out: &mut [Moments],
    );

    /// Writes the rows in `runs`, each times its entry in `factors`, as a dense block in this
    /// matrix's order.
    fn pack(
        &self,
        runs: &[Range<usize>],
        columns: &[usize],
        centres: &[f64],
        factors: &[f64],
        out: &mut [f64],
    );

    /// Row, column and value.
    fn first_not_finite(&self) -> Option<(usize, usize, f64)>;

    /// The same entries seen as the transpose, unless this storage already serves for both.
    fn flipped<'s>(&self) -> Option<Arc<dyn Storage + 's>>
    where
        Self: 's,
    {
        None
    }

    /// A copy with increasing indices, transposed if asked, or `None` if this one already is that.
    fn rearranged(
        &self,
        _transpose: bool,
        _stop: Stop,
    ) -> Result<Option<Arc<dyn Storage>>, Interrupted> {
        Ok(None)
    }
}
