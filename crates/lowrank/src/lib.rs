//! Matrices of low rank: completing one from some of its entries, and nonnegative factors.
//!
//! ```
//! use fenchel_kernels::{Matrix, Order};
//! use fenchel_lowrank::{Observed, Options, complete};
//!
//! // A multiplication table with a hole.
//! let table = [1.0, 2.0, 3.0, 2.0, 4.0, 6.0, 3.0, 6.0, f64::NAN];
//! let observed = Observed::from_matrix(&Matrix::dense(&table, 3, 3, Order::RowMajor)?)?;
//! let options = Options { rank: Some(1), alpha: Some(0.0), biases: Some(false), ..Options::default() };
//! assert!((complete(&observed, &options)?.predict(2, 2) - 9.0).abs() < 1e-6);
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod completion;
pub mod nmf;
mod svd;
mod tall;
mod units;

pub use completion::{
    Completion, HeldOut, Labels, Method, Model, Observed, Options, Recommendations, Summary,
    complete, complete_with,
};
