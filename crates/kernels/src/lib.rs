//! The loops that Fenchel spends its time in: SIMD chosen at run time, on a pool of threads.
//!
//! Data may be `f32` or `f64`; sums are `f64`. Work is cut into pieces by the shape
//! of the data alone and partial sums are added in order, so no result depends on the number of
//! threads.

pub mod array;
mod cholesky;
mod columns;
mod copy;
mod design;
pub mod factor;
mod gram;
pub mod math;
mod matrix;
pub mod memory;
mod panel;
mod real;
mod scratch;
mod shadow;
pub mod simd;
mod sketch;
pub mod spectral;
mod square;
pub mod stencil;
pub mod threads;
pub mod transform;
mod values;
pub mod vector;
mod wide;

pub use cholesky::{Cholesky, FactorError};
pub use columns::Columns;
pub use copy::ColumnCopy;
pub use design::{Design, Shard};
pub use gram::WeightedRows;
pub use matrix::{Line, Matrix, MatrixError, Order, Products, Reading, RoundTrip, SparseIndex};
pub use panel::Panel;
pub use real::Real;
pub use scratch::Scratch;
pub use shadow::Shadow;
pub use sketch::Sketch;
pub use square::Square;
pub use values::Values;

/// Polled by long kernels, which give up with [`Interrupted`] once it returns `true`.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// A long kernel was told to [`Stop`]; its output is unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;
