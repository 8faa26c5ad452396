//! The weight with the least estimated error in Hx.
//!
//! Under Gaussian and Poisson noise the estimate is Stein's: ‖Hx − y‖² + 2Σ variance·∂(Hx)ᵢ/∂yᵢ, with
//! the derivative along one random change of y (Ramani, Blu and Unser, 2008). Under impulses it is the
//! distance from y with its impulses mended.

use fenchel_core::{Control, Result, Watch};
use fenchel_kernels::{array, threads};
use fenchel_solvers::{Fidelity, Restoration, Roughness, Settings, View, restore};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::image::unravel;
use super::{noise, window};

/// The change of y, in standard deviations of the noise.
const NUDGE: f64 = 0.15;
/// A search goes at most this factor from its guess. Under a wrong PSF it would go on to zero.
const REACH: f64 = 30.0;
/// Blurred data count as at least this noisy, relative to their range.
const LEAST_NOISE: f64 = 2e-4;

pub struct Choice {
    pub weight: f64,
    /// The noise's standard deviation, or the share of the pixels that are impulses.
    pub noise_level: f64,
}

pub fn choose(problem: &Restoration, watch: &Watch) -> Result<Choice> {
    let sample = window::sample(problem);
    let y = sample.visible();
    let (low, high) = array::extremes(&y);
    let range =
        [high - low, high.abs(), 1.0].into_iter().find(|size| size.is_normal()).unwrap_or(1.0);
    let is_blurred = matches!(problem.view, View::Blurred { .. });
    let trials = Trials { counts: inner_entries(problem, &sample, &y), sample, is_blurred, watch };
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
            |weight| Ok(trials.total(&trials.predict(&y, weight)?, |i, t| (t - mended[i]).powi(2)));
        return Ok(Choice {
            weight: least(risk, guess, [stride.sqrt(), REACH], watch)?,
            noise_level,
        });
    }
    let is_counted = problem.fidelity == Fidelity::Poisson;
    let mean = if is_counted {
        trials.total(&y, |_, y| y) / trials.counts.len().max(1) as f64
    } else {
        1.0
    };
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
        Ok(trials.total(&plain, |i, t| (t - y[i]).powi(2) + 2.0 * response(i)))
    };
    // Next to holes the error hardly depends on a small weight, but the time does.
    let farthest = if matches!(problem.view, View::Kept(_)) { 3.0 } else { REACH };
    let guess =
        unit(sigma) * sigma / mean * if is_blurred { 0.5 * (sigma / range).sqrt() } else { 0.7 };
    Ok(Choice { weight: least(risk, guess, [stride, farthest], watch)?, noise_level })
}

/// The entries that were observed, but for those into which the blur reaches from outside the sample.
fn inner_entries(problem: &Restoration, sample: &Restoration, y: &[f64]) -> Vec<usize> {
    let View::Blurred { psf_shape, .. } = &sample.view else {
        return (0..y.len()).filter(|&i| !y[i].is_nan()).collect();
    };
    let is_inner = |i: &usize| {
        let place = unravel(i % sample.pixels(), &sample.shape);
        (0..place.len()).all(|a| {
            let margin = if sample.shape == problem.shape {
                0
            } else {
                (psf_shape[a] / 2).min(sample.shape[a] / 4)
            };
            (margin..sample.shape[a] - margin).contains(&place[a])
        })
    };
    (0..y.len()).filter(is_inner).collect()
}

struct Trials<'t> {
    sample: Restoration<'t>,
    /// The entries whose errors count.
    counts: Vec<usize>,
    is_blurred: bool,
    watch: &'t Watch<'t>,
}

impl Trials<'_> {
    /// Hx, for these data and this weight.
    fn predict(&self, y: &[f64], weight: f64) -> Result<Vec<f64>> {
        let problem = Restoration { observed: y.into(), weight, ..self.sample.borrowed() };
        let Control { cancel, time_limit, .. } = self.watch.control;
        let time_limit = time_limit.map(|limit| (limit / 2).saturating_sub(self.watch.elapsed()));
        let control = Control {
            tol: if self.is_blurred { 1e-3 } else { 3e-4 },
            max_iter: Some(if self.is_blurred { 150 } else { 600 }),
            time_limit,
            cancel,
            ..Control::default()
        };
        let x = restore::<f64>(&problem, &Settings { control, ..Settings::default() })?.x;
        let Some(view) = problem.view_operator()? else {
            return Ok(x);
        };
        let mut prediction = vec![0.0; x.len()];
        view.apply(&x, &mut prediction)?;
        Ok(prediction)
    }

    fn total(&self, values: &[f64], term: impl Fn(usize, f64) -> f64) -> f64 {
        self.counts.iter().map(|&i| term(i, values[i])).sum()
    }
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
