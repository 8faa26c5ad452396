//! Rotations without square roots (Gentleman, 1973) take the rows of a least-squares problem into
//! LDLᵀ one at a time. The normal matrix is never formed and pivots only grow, so rows may outweigh
//! the diagonal by any factor.

use super::Triangular;
use crate::memory::zeros;
use crate::{Interrupted, Stop};

/// Rows between two polls.
const POLL_EVERY: usize = 1 << 16;
/// What is left of an entry after this much cancellation is rounding.
const CANCELLED: f64 = 16.0 * f64::EPSILON;

/// Runs `$body` with `$width` as the constant `B`, so that loops over a row unroll.
macro_rules! with_width {
    ($width:expr, $B:ident => $body:expr) => {
        with_width!($width, $B => $body, 1 2 3 4 8 16)
    };
    ($width:expr, $B:ident => $body:expr, $($known:literal)*) => {
        match $width {
            $($known => {
                const $B: usize = $known;
                $body
            })*
            _ => unreachable!("widths are rounded up"),
        }
    };
}

/// The factor of diag(d) + Σ wᵢaᵢaᵢᵀ, for rows aᵢ that each lie within a few adjacent columns.
#[derive(Clone, Debug)]
pub struct BandFactor {
    width: usize,
    /// Each row's first column, and its entries in that and the next `width` columns.
    starts: Vec<u32>,
    rows: Vec<f64>,
    /// The `width` entries below the unit diagonal of each column.
    lower: Vec<f64>,
    /// The inverse square root of each pivot, or zero.
    scales: Vec<f64>,
    is_singular: bool,
}

impl BandFactor {
    /// The greatest distance between two entries of a row.
    pub const WIDEST: usize = 16;

    /// A factor of order `size`, for rows whose entries are at most `width` apart.
    pub fn new(size: usize, width: usize) -> Self {
        assert!(width <= Self::WIDEST);
        let width = if width <= 4 { width.max(1) } else { width.next_power_of_two() };
        let (lower, scales) = (zeros(size * width), zeros(size + width));
        Self { width, starts: Vec::new(), rows: Vec::new(), lower, scales, is_singular: false }
    }

    /// Appends a row with increasing `indices`, which starts no earlier than the one before.
    pub fn push(&mut self, indices: &[u32], values: &[f64]) {
        let offset = self.rows.len();
        self.starts.push(indices[0]);
        self.rows.resize(offset + self.width + 1, 0.0);
        for (index, &value) in indices.iter().zip(values) {
            self.rows[offset + (index - indices[0]) as usize] = value;
        }
    }

    /// Factors with this `diagonal`, and one weight for each row.
    pub fn factor(
        &mut self,
        diagonal: &[f64],
        weights: &[f64],
        stop: Stop,
    ) -> Result<(), Interrupted> {
        let size = diagonal.len();
        self.lower.fill(0.0);
        self.scales[..size].copy_from_slice(diagonal);
        for (piece, weights) in weights.chunks(POLL_EVERY).enumerate() {
            if stop() {
                return Err(Interrupted);
            }
            with_width!(self.width, B => self.rotate_in::<B>(piece * POLL_EVERY, weights));
        }
        let pivots = &mut self.scales[..size];
        self.is_singular = !pivots.iter().fold(true, |all, &pivot| all & (pivot > 0.0));
        for pivot in pivots {
            *pivot = if *pivot > 0.0 { 1.0 / pivot.sqrt() } else { 0.0 };
        }
        Ok(())
    }

    fn rotate_in<const B: usize>(&mut self, first: usize, weights: &[f64]) {
        let rows = self.rows[first * (B + 1)..].chunks_exact(B + 1);
        let lower = self.lower.as_chunks_mut::<B>().0;
        for ((entries, &start), &weight) in rows.zip(&self.starts[first..]).zip(weights) {
            let (mut weight, mut lead, mut rest) = (weight, entries[0], [0.0; B]);
            rest.copy_from_slice(&entries[1..]);
            let start = start as usize;
            let columns = lower[start..].iter_mut().zip(&mut self.scales[start..]);
            for (column, pivot) in columns.take(B + 1) {
                let added = weight * lead * lead;
                if added > 0.0 {
                    let inverse = 1.0 / (*pivot + added);
                    let (cosine, sine) = (*pivot * inverse, weight * lead * inverse);
                    for (l, entry) in column.iter_mut().zip(&mut rest) {
                        let left = *entry - lead * *l;
                        *l = cosine * *l + sine * *entry;
                        *entry = if left.abs() > CANCELLED * entry.abs() { left } else { 0.0 };
                    }
                    (*pivot, weight) = (*pivot + added, weight * cosine);
                }
                (lead, rest) = (rest[0], shifted(rest));
            }
        }
    }
}

#[inline(always)]
fn shifted<const B: usize>(window: [f64; B]) -> [f64; B] {
    std::array::from_fn(|k| window.get(k + 1).copied().unwrap_or(0.0))
}

/// Both sweeps keep their window of unknowns in registers: they are bound by latency.
impl Triangular for BandFactor {
    fn forward(&mut self, b: &mut [f64]) {
        with_width!(self.width, B => {
            let (mut last, mut column_before, mut known) = (0.0, [0.0; B], [0.0; B]);
            for ((b, column), scale) in b.iter_mut().zip(self.lower.as_chunks::<B>().0).zip(&self.scales) {
                let solved = (*b - known[0]) - column_before[0] * last;
                known = shifted::<B>(std::array::from_fn(|k| known[k] + column_before[k] * last));
                (*b, last, column_before) = (solved * scale, solved, *column);
            }
        })
    }

    fn backward(&mut self, b: &mut [f64]) {
        with_width!(self.width, B => {
            let mut next = [0.0; B];
            for ((b, column), scale) in b.iter_mut().zip(self.lower.as_chunks::<B>().0).zip(&self.scales).rev() {
                *b = (0..B).rev().fold(*b * scale, |sum, k| sum - column[k] * next[k]);
                next = std::array::from_fn(|k| if k == 0 { *b } else { next[k - 1] });
            }
        })
    }

    fn is_singular(&self) -> bool {
        self.is_singular
    }
}
