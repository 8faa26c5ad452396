//! Tests that any [`Operator`](fenchel_core::Operator) should pass, the caller's own included.

mod adjoint;
mod claims;

pub use adjoint::{ADJOINT_TOLERANCE, check_adjoint};
pub use claims::check_operator;
use fenchel_kernels::Real;
use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus;

/// Random signs times sizes near one, so that every entry of an operator counts. They are exact
/// in `f32`.
fn probe<T: Real>(length: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<T> {
    let entry = |t: f32| T::from_f64(f64::from(t + 0.75f32.copysign(t)));
    (0..length).map(|_| entry(rng.random::<f32>() - 0.5)).collect()
}
