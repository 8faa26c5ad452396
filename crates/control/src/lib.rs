//! Linear model predictive control.
//!
//! Each step of an [`Mpc`] plans the inputs u₀…u_{N−1} and the states x₁…x_N that minimize
//!
//! Σₖ ½‖uₖ − vₖ‖²_R + Σ_{k<N} ½‖xₖ − rₖ‖²_Q + ½‖x_N − r_N‖²_P, where xₖ₊₁ = Aₖxₖ + Bₖuₖ,
//!
//! within bounds on the states, the inputs and the inputs' changes.
//!
//! Without its bounds the problem is solved by two sweeps over the stages, on a Riccati factor that
//! is computed once. A dual active-set method, started from the last step's bounds, adds the
//! multipliers to that. Where too many bounds hold, or they are nearly dependent, an interior-point
//! method takes over. Either's plan passes the same proof.

mod active;
mod bounds;
mod chain;
mod controller;
mod dense;
mod design;
mod interior;
mod model;
mod plan;
mod problem;
mod proof;
mod refutation;
mod riccati;
mod search;
mod terminal;
mod units;

pub use controller::{Changes, Mpc};
pub use design::{Design, Range};
pub use plan::{Plan, Signal};
