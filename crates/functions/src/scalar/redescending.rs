//! The prox of an even function whose slope rises, peaks and falls back to zero.

use super::SmoothScalar;

/// Even at a triple root, where Newton's method gains only a third a step, these reach rounding.
const MOST_STEPS: usize = 100;

/// The global prox of φ, whose slope is concave from zero to `inflection` and convex beyond.
///
/// Each of the two stretches holds at most one local minimizer, which Newton's method approaches
/// monotonically from the stretch's outer end. The better one wins.
pub(super) fn prox(phi: impl SmoothScalar, inflection: f64, v: f64, step: f64) -> f64 {
    let size = v.abs();
    let approach = |mut t: f64| {
        let inward = (inflection - t).signum();
        for _ in 0..MOST_STEPS {
            let bend = 1.0 + step * phi.curvature(t);
            let next = t - (t - size + step * phi.slope(t)) / bend;
            if bend <= 0.0 || inward * (next - inflection) > 0.0 {
                return None;
            }
            if inward * (next - t) <= f64::EPSILON * t {
                break;
            }
            t = next;
        }
        Some(t)
    };
    let cost = |t: f64| 2.0 * step * phi.value(t) + (t - size) * (t - size);
    let far = if size > inflection { approach(size) } else { None };
    let best = match (approach(0.0), far) {
        (Some(near), Some(far)) if cost(far) < cost(near) => far,
        (near, far) => near.or(far).unwrap_or(inflection),
    };
    best.copysign(v)
}
