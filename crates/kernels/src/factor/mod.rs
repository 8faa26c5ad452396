//! Factorizations A = LLᵀ of positive semidefinite matrices.
//!
//! A pivot that is lost in rounding is dropped: a solve leaves its unknown at zero, which still
//! solves a consistent system. Every test is relative, so scaling rows and columns changes nothing.

mod band;
mod dense;
mod sparse;

pub use band::BandFactor;
pub use dense::DenseFactor;
pub use sparse::SparseFactor;

/// Triangular solves with a factor L, which may include a permutation.
pub trait Triangular {
    /// b ← L⁻¹b
    fn forward(&mut self, b: &mut [f64]);

    /// b ← L⁻ᵀb
    fn backward(&mut self, b: &mut [f64]);

    /// Whether a pivot was dropped.
    fn is_singular(&self) -> bool;
}

/// A fixed pseudo-random number of mean zero and variance one.
///
/// Pivot j is zᵀAz for row j of the unit factor's inverse, so its rounding error grows with ‖z‖².
/// Forward substitution on these numbers estimates that for every j at once.
fn probe(index: usize) -> f64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    ((mixed >> 11) as f64 / (1u64 << 53) as f64 - 0.5) * 12f64.sqrt()
}
