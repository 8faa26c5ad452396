use fenchel_kernels::math::{exp, ln, ln_1p};
use fenchel_kernels::{Real, vectorized};

use super::greatest;

/// Newton's method gains a factor of e a step at worst, and soon far more.
const MOST_STEPS: usize = 800;
const TILE: usize = 128;

/// Replaces each t by Wright's ω(t), which solves ω + ln ω = t.
fn omegas(values: &mut [f64]) {
    // Short loops over a tile keep many evaluations in flight; one long formula would wait on itself.
    for tile in values.chunks_mut(TILE) {
        let mut levels = [0.0; TILE];
        levels.iter_mut().zip(&*tile).for_each(|(t, value)| *t = value.clamp(-700.0, f64::MAX));
        vectorized!(_ => {
            for (soft, &t) in tile.iter_mut().zip(&levels) {
                *soft = ln_1p(exp(-t.abs())) + 0.5 * (t + t.abs());
            }
            // Winitzki's approximation is within 2 %, and each of Newton's steps squares that.
            for omega in tile.iter_mut() {
                *omega *= 1.0 - ln(1.0 + *omega) / (2.0 + *omega);
            }
            for _ in 0..3 {
                for (omega, t) in tile.iter_mut().zip(&levels) {
                    *omega *= (1.0 + (t - ln(*omega))) / (1.0 + *omega);
                }
            }
        });
    }
}

/// The prox takes qⱼ = step·pⱼ off each score but the label's, which gains their sum. Given the
/// label's log-probability z, each qⱼ is a value of ω, and Σqⱼ − step·(1 − eᶻ) is convex and
/// increasing in z. So Newton's method falls to its root from above. All rows step together, which
/// gives ω long loops.
pub(super) fn prox_of_rows<T: Real>(v: &mut [T], labels: &[usize], step: f64, space: &mut [f64]) {
    let (classes, offset) = (v.len() / labels.len().max(1), step.ln());
    let (taken, levels) = space.split_at_mut(v.len());
    for ((z, v), &label) in levels.iter_mut().zip(v.chunks(classes)).zip(labels) {
        *z = (v[label].to_f64() - greatest(v) + 2.0 * step).min(0.0);
    }
    for _ in 0..MOST_STEPS {
        for (i, (taken, v)) in taken.chunks_mut(classes).zip(v.chunks(classes)).enumerate() {
            let (own, gain) = (v[labels[i]].to_f64(), -step * levels[i].exp_m1());
            let shift = levels[i] + offset;
            taken.iter_mut().zip(v).for_each(|(t, v)| *t = (v.to_f64() - own) - gain + shift);
        }
        omegas(taken);
        let mut is_settled = true;
        for ((taken, z), &label) in taken.chunks_mut(classes).zip(&mut *levels).zip(labels) {
            taken[label] = 0.0;
            let total: f64 = taken.iter().sum();
            let slope: f64 = taken.iter().map(|q| q / (1.0 + q)).sum();
            taken[label] = -total;
            let rate = step * exp(*z);
            let fall = (total + step * z.exp_m1()) / (slope * (1.0 + rate) + rate);
            if fall > 16.0 * f64::EPSILON * -*z {
                (*z, is_settled) = (*z - fall, false);
            }
        }
        if is_settled {
            break;
        }
    }
    v.iter_mut().zip(taken).for_each(|(v, taken)| *v = T::from_f64(v.to_f64() - *taken));
}
