//! A gradient against finite differences.

use fenchel_core::{Error, Function, Result};
use fenchel_kernels::Real;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::check_length;
use super::point::Point;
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
    let (value, x, gradient) = (function.value(x)?, Point::of(x), Point::of(&gradient));
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut direction = |_| Point(x.0.iter().map(|_| rng.random_range(-1.0..1.0)).collect());
    let directions: Vec<Point> = (0..DIRECTIONS).map(&mut direction).collect();

    let size = x.norm() / (x.0.len() as f64).sqrt();
    let decades_below_one = if size > 0.0 { (-size.log10()).max(0.0) as i32 } else { 0 };
    let mut least = None::<f64>;
    for k in 1..=STEPS + decades_below_one {
        let (step, mut miss, mut scale) = (size.max(1.0) * 0.1f64.powi(k), 0.0, 0.0);
        for direction in &directions {
            // A domain may be flat, as that of symmetric matrices is.
            let mut ahead = (&x + &(direction * step)).entries();
            function.as_domain().map_or(Ok(()), |domain| domain.project(&mut ahead))?;
            let behind = x.towards(&Point::of(&ahead), -1.0).entries();
            let (high, low) = (function.value(&ahead)?, function.value(&behind)?);
            let expected = gradient.dot(&(&Point::of(&ahead) - &Point::of(&behind)));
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
        } else if gradient.is_finite() && step < T::EPSILON * size {
            break;
        }
    }
    least.ok_or_else(|| {
        Error::invalid("x", "is not a point around which value and gradient are finite")
    })
}
