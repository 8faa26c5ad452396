//! A gradient against finite differences.

use fenchel_core::{Error, Function, Result};
use fenchel_kernels::{Real, array};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::check_length;
use crate::accuracy::euclidean;
use crate::parameter::finite;

const DIRECTIONS: usize = 6;
/// Steps run from a tenth of the size of x, or of one if x is smaller, down by factors of ten.
const STEPS: i32 = 16;
/// At a stationary point, errors are relative to this share of the second differences.
const SHARE_OF_BEND: f64 = 1e-3;

/// The relative error of the gradient at x, against central differences along random directions
/// with the step that suits best. A right gradient gives about 10⁻⁹ in `f64`, and 10⁻⁵ in `f32`.
pub fn check_gradient<T: Real>(function: &dyn Function<T>, x: &[T], seed: u64) -> Result<f64> {
    check_length(function, "x", x.len())?;
    finite("x", x)?;
    let Some(smooth) = function.as_smooth() else {
        return Err(Error::invalid("function", format!("{} has no gradient", function.name())));
    };
    let mut gradient = vec![T::default(); x.len()];
    smooth.gradient(x, &mut gradient)?;
    let (value, is_finite) = (function.value(x)?, array::max_norm(&gradient).is_finite());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut direction = |_| x.iter().map(|_| T::from_f64(rng.random_range(-1.0..1.0))).collect();
    let directions: Vec<Vec<T>> = (0..DIRECTIONS).map(&mut direction).collect();
    let (mut ahead, mut behind) = (x.to_vec(), x.to_vec());

    let size = euclidean(x) / (x.len() as f64).sqrt();
    let decades_below_one = if size > 0.0 { (-size.log10()).max(0.0) as i32 } else { 0 };
    let mut least = None::<f64>;
    for k in 1..=STEPS + decades_below_one {
        let (step, mut miss, mut scale) = (size.max(1.0) * 0.1f64.powi(k), 0.0, 0.0);
        for direction in &directions {
            // A domain may be flat, as that of symmetric matrices is.
            array::assign(&mut ahead, [x, direction], move |[x, way]| x + step * way);
            function.as_domain().map_or(Ok(()), |domain| domain.project(&mut ahead))?;
            array::assign(&mut behind, [x, &ahead], |[x, ahead]| x - (ahead - x));
            let (high, low) = (function.value(&ahead)?, function.value(&behind)?);
            let expected = array::sum([&gradient, &ahead, &behind], |[g, a, b]| g * (a - b));
            let bend = SHARE_OF_BEND * (high + low - 2.0 * value).abs();
            miss += (high - low - expected).abs();
            scale += (high - low).abs().max(expected.abs()) + bend;
        }
        // Once nothing moves, shorter steps say nothing; if nothing ever did, it is flat.
        if scale == 0.0 {
            return Ok(least.unwrap_or(0.0));
        }
        if (miss / scale).is_finite() {
            least = Some(least.map_or(miss / scale, |least| least.min(miss / scale)));
        } else if is_finite && step < T::EPSILON * size {
            break;
        }
    }
    least.ok_or_else(|| {
        Error::invalid("x", "is not a point around which value and gradient are finite")
    })
}
