//! Sums that the rules of calculus make one function of.

use fenchel_core::{Form, Function, Problem, Ramp, Result};
use fenchel_functions::{Calculus, LeastSquares, SharedFunction};
use fenchel_kernels::{Real, Values};

/// Each added term wraps the function once more.
const MOST_TERMS: usize = 16;

/// A term that can be added to any function without losing its prox.
enum Tilt {
    Linear(Values<'static>),
    SquaredDistance(f64, Values<'static>),
}

/// The sum as one function, if all terms but one are linear or squared distances, and that one has
/// no operator, has a tight frame, or is least squares.
pub(super) fn merged<'a, T: Real>(
    problem: &Problem<'a, T>,
) -> Result<Option<SharedFunction<'a, T>>> {
    let terms = problem.terms();
    if terms.len() > MOST_TERMS {
        return Ok(None);
    }
    let mut tilts: Vec<_> = match terms {
        [_] => vec![None],
        _ => terms
            .iter()
            .map(|term| {
                term.operator.is_none().then(|| tilt(&*term.function, problem.dimension()))?
            })
            .collect(),
    };
    let place = tilts.iter().position(Option::is_none).unwrap_or(0);
    tilts.remove(place);
    let main = &terms[place];
    let Some(tilts) = tilts.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let function = match &main.operator {
        None => main.function.clone(),
        Some(operator) if operator.frame_bound().is_some_and(|bound| bound > 0.0) => {
            main.function.clone().after_frame(operator.clone())?
        }
        Some(operator) => match tilt(&*main.function, operator.shape().0) {
            Some(Tilt::SquaredDistance(weight, b)) => {
                LeastSquares::new(operator.clone(), b)?.scaled(weight)?
            }
            _ => return Ok(None),
        },
    };
    let sum = tilts.into_iter().try_fold(function, |sum, tilt| match tilt {
        Tilt::Linear(c) => sum.plus_linear(c),
        Tilt::SquaredDistance(weight, centre) => sum.plus_squared_distance(weight, centre),
    });
    sum.map(Some)
}

fn tilt<T: Real>(function: &dyn Function<T>, length: usize) -> Option<Tilt> {
    let Some(Form::Ramps(ramps)) = function.form(length) else {
        return None;
    };
    let [Ramp { low, high, centre, compliance }] = ramps.as_slice() else {
        return None;
    };
    let owned = |values: &Values| values.map(|value| value);
    let (tilt, root) = if low == high {
        (Tilt::Linear(owned(low)), &Values::Uniform(0.0))
    } else if (low.common()?, high.common()?) == (f64::NEG_INFINITY, f64::INFINITY) {
        let compliance = compliance.common().filter(|&compliance| compliance > 0.0)?;
        (Tilt::SquaredDistance(1.0 / compliance, owned(centre)), centre)
    } else {
        return None;
    };
    // A form leaves out an added constant.
    (function.value(&root.to_vec(length)).ok()? == 0.0).then_some(tilt)
}
