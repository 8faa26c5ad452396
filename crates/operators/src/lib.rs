//! The linear operators of Fenchel. Arrays of several axes are row-major and flat.
//!
//! ```
//! use std::sync::Arc;
//!
//! use fenchel_core::Operator;
//! use fenchel_operators::{Boundary, Gradient, Product, conformance};
//!
//! let differences = Arc::new(Gradient::new(&[4], Boundary::Reflect)?);
//! let second = Product::<f64>::new(differences.clone(), differences)?;
//! let mut out = [0.0; 4];
//! second.apply(&[0.0, 1.0, 4.0, 9.0], &mut out)?;
//! assert_eq!(out[..2], [2.0, 2.0]);
//! conformance::check_operator(&second, 0)?;
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod arguments;
mod boundary;
mod combined;
pub mod conformance;
mod convolution;
mod diagonal;
mod downsample;
mod form;
mod gradient;
mod identity;
mod mask;
mod matrix;
mod products;
mod select;
mod shape;
mod spectra;
mod transforms;
mod triplets;
mod wavelet;
mod window;

pub use boundary::Boundary;
pub use combined::{Adjoint, PerChannel, Product, Scaled, SharedOperator, Stack, Sum};
pub use convolution::Convolution;
pub use diagonal::Diagonal;
pub use downsample::Downsample;
pub use form::from_form;
pub use gradient::Gradient;
pub use identity::Identity;
pub use mask::Mask;
pub use matrix::MatrixOperator;
pub use select::Select;
pub use transforms::{Dct, Fourier};
pub use wavelet::{Wavelet, WaveletKind};
