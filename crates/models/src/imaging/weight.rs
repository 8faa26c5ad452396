//! The weight with the least estimated error in Hx.
//!
//! Under Gaussian and Poisson noise the estimate is Stein's: ‖Hx − y‖² + 2Σ variance·∂(Hx)ᵢ/∂yᵢ, with
//! the derivative along one random change of y (Ramani, Blu and Unser, 2008). Under impulses it is the
//! distance from y with its impulses mended.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{array, threads};
use fenchel_solvers::{Fidelity, Restoration, Roughness, View};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::noise;
use super::trials::{Trials, border_error};

/// The change of y, in standard deviations of the noise.
const NUDGE: f64 = 0.15;
/// A search goes at most this factor from its guess.
const REACH: f64 = 30.0;
/// Blurred data count as at least this noisy, relative to their range.
const LEAST_NOISE: f64 = 2e-4;

/// Borders are examined at a weight that suits at least this much noise.
const PROBE: f64 = 5e-3;

pub struct Choice {
    pub weight: f64,
    /// The noise's standard deviation, or the share of the pixels that are impulses.
    pub noise_level: f64,
}

pub fn choose(problem: &Restoration, watch: &Watch) -> Result<Choice> {
    let trials = Trials::new(problem, watch);
    let (y, inner) = (trials.sample.visible(), trials.inner_entries());
    let total = |values: &[f64], term: &dyn Fn(usize, f64) -> f64| {
        inner.iter().map(|&i| term(i, values[i])).sum::<f64>()
    };
    let (low, high) = array::extremes(&y);
    let range =
        [high - low, high.abs(), 1.0].into_iter().find(|size| size.is_normal()).unwrap_or(1.0);
    let is_blurred = matches!(problem.view, View::Blurred { .. });

    // One in which differences and channels weigh as they do in a grey image.
    let unit = |size: f64| match problem.roughness {
        Roughness::Joint => problem.finest_step() * (problem.channels as f64).sqrt(),
        Roughness::Cauchy(delta) => 0.5 * delta.max(delta * delta * problem.finest_step() / size) * problem.finest_step(),
        _ => 0.7 * problem.finest_step(),
    } * problem.gain().abs().max(1e-3);
    let stride: f64 = if is_blurred { 2.5 } else { 1.5 };

    if problem.fidelity == Fidelity::Impulse {
        let (mended, noise_level) = noise::without_impulses(&trials.sample, &y);
        let guess = unit(range) * if is_blurred { 0.1 } else { 0.6 };
        let risk =
            |weight| Ok(total(&trials.predict(&y, weight)?, &|i, t| (t - mended[i]).powi(2)));
        return Ok(Choice {
            weight: least(risk, guess, [stride.sqrt(), REACH], watch)?,
            noise_level,
        });
    }
    let is_counted = problem.fidelity == Fidelity::Poisson;
    let mean = if is_counted { total(&y, &|_, y| y) / inner.len().max(1) as f64 } else { 1.0 };
    let noise_level = (noise::variance(problem) * mean).sqrt();
    let sigma = if is_blurred { noise_level.max(LEAST_NOISE * range) } else { noise_level };
    if sigma <= 1e-14 * range || mean <= 0.0 {
        return Ok(Choice { weight: 0.0, noise_level });
    }
    // A few counts change by whole ones, which a small nudge would not show.
    let reach = if is_counted { (sigma / mean).clamp(NUDGE, 0.7) } else { NUDGE };
    let mut random = Xoshiro256PlusPlus::seed_from_u64(watch.control.seed);
    let nudge = |&y: &f64| {
        let size = reach * sigma * if is_counted { (y / mean).sqrt() } else { 1.0 };
        let moved = if random.random() { y + size } else { y - size };
        if is_counted { moved.max(0.0) } else { moved }
    };
    let nudged: Vec<f64> = y.iter().map(nudge).collect();
    let risk = |weight| {
        let predict = |y| trials.predict(y, weight);
        let (plain, moved) = threads::join(usize::MAX, || predict(&y), || predict(&nudged));
        let (plain, moved) = (plain?, moved?);
        let response = |i: usize| (nudged[i] - y[i]) * (moved[i] - plain[i]) / (reach * reach);
        Ok(total(&plain, &|i, t| (t - y[i]).powi(2) + 2.0 * response(i)))
    };
    let farthest = match problem.view {
        View::Direct => REACH,
        // Under a wrong PSF, or noise that is not white, it would go on to zero.
        View::Blurred { .. } => 7.0,
        // Next to holes the error hardly depends on a small weight, but the time does.
        View::Kept(_) => 3.0,
    };
    let suiting = |sigma: f64| {
        unit(sigma) * sigma / mean * if is_blurred { 0.5 * (sigma / range).sqrt() } else { 0.7 }
    };
    // Below this weight, the borders would ring.
    let probe = suiting(sigma.max(PROBE * range));
    let error = border_error(problem, probe, watch)?;
    let floor = if error > 0.0 { 3.0 * suiting(error) } else { 0.0 };
    let guess = suiting(sigma);
    let weight = if floor > 5.0 * guess {
        floor
    } else {
        least(risk, guess, [stride, farthest], watch)?.max(floor)
    };
    Ok(Choice { weight, noise_level })
}

/// Walks downhill from a `guess` by factors of `stride`, and fits a parabola at the bottom. It may
/// take half of a time limit.
fn least(
    risk: impl Fn(f64) -> Result<f64>,
    guess: f64,
    [mut stride, reach]: [f64; 2],
    watch: &Watch,
) -> Result<f64> {
    let is_late = || watch.control.time_limit.is_some_and(|limit| 2 * watch.elapsed() >= limit);
    let (mut weight, mut behind, mut here) = (guess * stride, risk(guess)?, risk(guess * stride)?);
    if here >= behind {
        (weight, stride, behind, here) = (guess, stride.recip(), here, behind);
    }
    while (weight * stride / guess).ln().abs() < reach.ln() {
        let ahead = risk(weight * stride)?;
        let bend = behind - 2.0 * here + ahead;
        match is_late() {
            true => break,
            false if ahead < here => (weight, behind, here) = (weight * stride, here, ahead),
            false if bend > 0.0 => return Ok(weight * stride.powf(0.5 * (behind - ahead) / bend)),
            false => break,
        }
    }
    Ok(weight)
}
