//! The weighted least-squares solves of Fenchel.
//!
//! A [`System`] minimizes ½Σⱼ sⱼ‖Lⱼx − tⱼ‖²_Wⱼ + ½Σₖ sₖ xᵀPₖx − cᵀx, again and again, for changing
//! targets t, linear terms c, scales s and weights W. It takes the cheapest [`Route`] that the
//! operators allow. A [`Projector`] finds the nearest point with Ax = b.

mod block;
mod cost;
mod direct;
mod factored;
mod iterative;
mod objective;
mod projector;
mod spectral;
mod system;

pub use block::{Block, Rows};
pub use cost::{Cost, Route, Usage};
pub use projector::Projector;
pub use system::System;
