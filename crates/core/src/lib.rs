//! What every part of Fenchel shares: a [`Problem`] is a sum of [`Function`]s composed with
//! [`Operator`]s, a [`Solver`] improves a point one step at a time, and [`drive`] decides when to
//! stop.

mod certificate;
mod communicator;
mod control;
mod driver;
mod error;
mod form;
mod forward;
mod function;
mod operator;
mod problem;
mod separable;
mod solution;
mod spectrum;
mod stall;

pub use certificate::{Certificate, Proof};
pub use communicator::{Communicator, Reduction, Traffic};
pub use control::{Callback, Control, Progress, Watch};
pub use driver::{Monitor, Observer, Solver, Step, drive, drive_observed};
pub use error::{Error, Result};
pub use form::{Form, Ramp};
pub use function::{
    Conjugate, Curvature, Domain, FiniteSum, Function, HalfQuadratic, Hessian, Properties, Prox,
    SeparableProx, Smooth, Subgradient,
};
pub use operator::{Basis, Entries, Magnitudes, Operator, OperatorForm, Power, Spectrum, Stored};
pub use problem::{Problem, Term};
pub use separable::{Bend, CoordinatePenalty, Interval, Piece, RowLoss, RowRamp, SampleLoss};
pub use solution::{Solution, Status};
pub use spectrum::{
    Eigenvalue, Lanczos, largest_eigenvalue, largest_eigenvalue_within, operator_norm,
};
pub use stall::Pace;
