//! Tests any [`Function`] against the definitions of the capabilities that it offers.
//!
//! ```
//! use fenchel_functions::Huber;
//! use fenchel_functions::conformance::{check_function, check_gradient};
//!
//! let huber = Huber::new(1.0)?;
//! check_function::<f64>(&huber, 10, 0)?;
//! assert!(check_gradient(&huber, &[0.3, -2.0], 0)? < 1e-8);
//! # Ok::<(), fenchel_core::Error>(())
//! ```

mod conjugate;
mod differences;
mod form;
mod point;
mod prox;
mod slopes;
mod subject;
mod values;

pub use differences::check_gradient;
use fenchel_core::{Error, Function, Result};
use fenchel_kernels::Real;
use subject::Subject;

use crate::parameter::positive;

/// The sizes of the points that are tried.
const SCALES: [f64; 7] = [1.0, 0.1, 10.0, 1e-4, 1e4, 1e-8, 1e8];
/// The checks hold dozens of arrays at once, and say no more on longer ones.
const LONGEST: usize = 1 << 24;

/// Tests `function` at random points of `length` entries, of sizes from 10⁻⁸ to 10⁸. The error says
/// which check failed and by how much; an error of the function's own comes back unchanged.
///
/// | capability | what must hold |
/// |---|---|
/// | value | the claimed properties and form |
/// | gradient, subgradient | differences of values; the Lipschitz constant, Hessian, curvatures and majorants |
/// | prox | no rival point is better; firm nonexpansiveness; the same with a step for each entry |
/// | conjugate | Young's inequality, which is tight at a prox (Moreau's identity); the gap, dual projection and gauge |
/// | domain | the projection is nearest, idempotent, and accepted by an indicator |
///
/// Results may be off by about 10⁻¹⁰ of the sizes involved in `f64`, and by 10⁻⁴ in `f32`.
pub fn check_function<T: Real>(function: &dyn Function<T>, length: usize, seed: u64) -> Result<()> {
    check_function_within(function, length, seed, 4.0 * T::EPSILON.powf(2.0 / 3.0))
}

/// [`check_function`] with another relative tolerance, for a function that iterates to its own.
pub fn check_function_within<T: Real>(
    function: &dyn Function<T>,
    length: usize,
    seed: u64,
    tolerance: f64,
) -> Result<()> {
    positive("tolerance", tolerance)?;
    check_length(function, "length", length)?;
    let subject = Subject::new(function, length, seed, tolerance)?;
    let mut tried = 0;
    for scale in SCALES {
        for centred in [false, true] {
            let draw = || subject.draw(scale, centred);
            values::check_domain(&subject, &draw(), &draw())?;
            let inside = || subject.inside(&draw(), scale);
            if let (Some(x), Some(y)) = (inside()?, inside()?) {
                tried += 1;
                values::check_convexity(&subject, &x, &y)?;
                form::check(&subject, &x, &y, &draw())?;
                slopes::check(&subject, &x, &y)?;
                conjugate::check(&subject, &x, scale)?;
            }
            for step in [0.3 * scale, 2.0 * scale * scale, 0.02, 1.0, 50.0] {
                prox::check(&subject, &draw(), &draw(), step)?;
            }
        }
    }
    if tried == 0 && subject.has_values {
        return Err(subject.failure("its value is finite at none of the points tried".into()));
    }
    subject
        .require("the conjugate must be finite at subgradients", subject.finite_lead.get() >= 0)?;
    values::check_growth(&subject)
}

fn check_length<T: Real>(function: &dyn Function<T>, argument: &str, length: usize) -> Result<()> {
    let reason = match function.dimension() {
        Some(needs) if needs != length => format!("{} takes {needs} entries", function.name()),
        _ if !(1..=LONGEST).contains(&length) => format!("from 1 to {LONGEST} entries are needed"),
        _ => return function.check_length(length),
    };
    Err(Error::invalid(argument, format!("{reason}, not {length}")))
}
