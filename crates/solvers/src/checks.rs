//! What is refused before any method runs.

use fenchel_core::{Error, Form, Result};
use fenchel_kernels::{Real, Values};
use fenchel_operators::conformance::{ADJOINT_TOLERANCE, check_adjoint};

use crate::parts::{Part, Structure};

/// Refuses an operator with an entry that is not finite, or with a wrong adjoint.
pub fn check_operators<T: Real>(structure: &Structure<T>, seed: u64) -> Result<()> {
    for &part in &structure.parts {
        let refuse =
            |why: String| Error::invalid("objective", format!("{}: {why}", structure.label(part)));
        let Some(operator) = part.operator else {
            continue;
        };
        let mismatch = match operator.is_trusted() {
            true => operator.check().map(|()| 0.0),
            false => check_adjoint(operator, seed),
        };
        match mismatch {
            Err(Error::Invalid { reason, .. }) => return Err(refuse(reason)),
            Err(error) => return Err(error),
            Ok(mismatch) if mismatch > ADJOINT_TOLERANCE => {
                return Err(refuse(format!(
                    "the operator's adjoint is wrong: uᵀ(Lx) and (Lᵀu)ᵀx differ by {mismatch:.1e} of their size"
                )));
            }
            Ok(_) => {}
        }
    }
    Ok(())
}

/// The least and the greatest value that a term on x allows each entry, as far as its form says.
fn bounds<T: Real>(part: Part<T>) -> [Values<'static>; 2] {
    let mut bounds = [f64::NEG_INFINITY, f64::INFINITY].map(Values::Uniform);
    let Some(Form::Ramps(ramps)) = part.form() else {
        return bounds;
    };
    for ramp in ramps {
        let wall = |slope: &Values, open: f64| {
            let is_wall = slope
                .combine(&ramp.compliance, |slope, soft| f64::from(slope == open && soft == 0.0));
            is_wall
                .combine(&ramp.centre, |is_wall, centre| if is_wall > 0.0 { centre } else { open })
        };
        bounds[0] = bounds[0].combine(&wall(&ramp.low, f64::NEG_INFINITY), f64::max);
        bounds[1] = bounds[1].combine(&wall(&ramp.high, f64::INFINITY), f64::min);
    }
    bounds
}

/// Refuses two terms whose bounds on x leave an entry no value.
pub fn check_bounds<T: Real>(structure: &Structure<T>) -> Result<()> {
    let (walled, _) =
        structure.split(|part| !part.is_composed() && part.has_domain() && part.is_separable());
    let [mut lower, mut upper] = [f64::NEG_INFINITY, f64::INFINITY].map(Values::Uniform);
    for &part in walled.iter().filter(|_| walled.len() > 1) {
        let [low, high] = bounds(part);
        (lower, upper) = (lower.combine(&low, f64::max), upper.combine(&high, f64::min));
        if let Some(i) =
            lower.combine(&upper, |low, high| high - low).stored().position(|room| room < 0.0)
        {
            let reason = format!(
                "{} leaves an empty set: with the terms before it, entry {i} must be at least {} and at most {}",
                structure.label(part),
                lower.at(i),
                upper.at(i),
            );
            return Err(Error::invalid("objective", reason));
        }
    }
    Ok(())
}
