use fenchel_core::{Error, Operator, Result};
use fenchel_kernels::{Real, array};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::probe;

/// An adjoint is wrong if [`check_adjoint`] gives more than this. Rounding in `f32` gives about
/// 1e-7, and one wrong entry in the differences of a 4096 × 4096 image about 1e-4.
pub const ADJOINT_TOLERANCE: f64 = 2e-5;

/// On fewer entries than this, one trial could cancel by chance.
const REPEAT_BELOW: usize = 64;

/// The relative error in uᵀ(Lx) = (Lᵀu)ᵀx for random x and u. An output that is not finite is an
/// error.
///
/// The scale is the Euclidean norm of the terms of both sums. Their rounding errors add up in the
/// same way, so rounding gives one figure at any size, while one wrong entry among n still shows
/// as 1/√n.
pub fn check_adjoint<T: Real>(operator: &dyn Operator<T>, seed: u64) -> Result<f64> {
    let (outputs, inputs) = operator.shape();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut mismatch, mut scale) = (0f64, 0f64);
    for _ in 0..if outputs.min(inputs) < REPEAT_BELOW { 4 } else { 1 } {
        let (x, u) = (probe::<T>(inputs, &mut rng), probe::<T>(outputs, &mut rng));
        // Outputs start out wrong, which exposes a product that adds to them or leaves some out.
        let (mut image, mut back) = (probe(outputs, &mut rng), probe(inputs, &mut rng));
        operator.apply(&x, &mut image)?;
        operator.apply_adjoint(&u, &mut back)?;
        let sizes = [array::max_norm(&image), array::max_norm(&back)];
        if let Some(side) = sizes.iter().position(|size| !size.is_finite()) {
            let side = ["product", "adjoint"][side];
            let reason = format!("the {side} of {} gives NaN or infinity", operator.name());
            return Err(Error::invalid("operator", reason));
        }
        let unit = sizes[0].max(sizes[1]).max(f64::MIN_POSITIVE);
        let [forward, backward] = [[&u[..], &image], [&x[..], &back]].map(|pair| {
            array::sweep(pair, [], |[probe, result], []| {
                let term = probe * (result / unit);
                [term, term * term]
            })
        });
        mismatch = mismatch.hypot(unit * (forward[0] - backward[0]));
        scale = scale.hypot(unit * (forward[1] + backward[1]).sqrt());
    }
    Ok(if mismatch == 0.0 { 0.0 } else { mismatch / scale })
}
