//! Methods that take one term's prox at a time. Each is a fixed-point iteration that does not
//! expand distances, so one wrapper tunes and accelerates them all.

mod anderson;
mod balance;
mod consensus;
mod forward;
mod primal_dual;
mod three_operator;
mod tuned;
mod two_blocks;

pub use anderson::Anderson;
pub use balance::{Balance, Movement};
pub use consensus::Consensus;
pub use primal_dual::{PrimalDual, Restarts};
pub use three_operator::ThreeOperator;
pub use two_blocks::{Alternation, TwoBlocks};

/// The relaxation of a method that tunes itself.
const OVER_RELAXATION: f64 = 1.5;

/// The relaxation of a method that takes proxes alone.
fn relaxation(options: &crate::MethodOptions) -> f64 {
    options.relaxation.unwrap_or(if options.is_textbook() { 1.0 } else { OVER_RELAXATION })
}

/// The largest step × L that the caller's relaxation λ allows: λ must stay below 2 − step × L/2.
fn gradient_room(relaxation: Option<f64>) -> f64 {
    1.9 * (2.0 - relaxation.unwrap_or(1.0)).max(0.01)
}
