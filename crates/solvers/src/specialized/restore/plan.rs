//! Which methods restore an image, in which order, and in what precision.

use fenchel_core::{Control, Result};
use fenchel_kernels::Real;

use super::closed::Closed;
use super::descent::Descent;
use super::levels::Levels;
use super::multipliers::Multipliers;
use super::runner::Stage;
use super::sweeps::Sweeps;
use super::{Fidelity, Restoration, Roughness, View};
use crate::Method;

/// Below this tolerance, a small image is better off with the general methods.
const TIGHT: f64 = 1e-7;
pub const SMALL: usize = 1 << 14;
/// Above this size, denoising never gives way to a method that needs more memory.
const LARGE: usize = 1 << 24;

/// A weight of so many spreads flattens regions that a sweep takes too long to cross.
const HEAVY: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Clipped,
    Shrunk,
    Sweeps,
    Multipliers,
    Descent,
}

/// A stage, and the iterations after which the next takes over.
#[derive(Clone, Copy, Debug)]
pub struct Leg {
    pub kind: Kind,
    pub is_single: bool,
    pub iterations: usize,
}

impl Leg {
    pub fn method(self) -> Method {
        match self.kind {
            Kind::Clipped | Kind::Shrunk => Method::ProximalPoint,
            Kind::Sweeps => Method::ChambollePock,
            Kind::Multipliers => Method::Admm,
            Kind::Descent => Method::MemoryGradient,
        }
    }

    pub fn begin<'p, T: Real>(
        self,
        problem: &'p Restoration<'p>,
        levels: Levels,
        start: Option<&[T]>,
    ) -> Result<Box<dyn Stage<T> + 'p>> {
        match self.is_single {
            true => self.begin_in::<T, f32>(problem, levels, start),
            false => self.begin_in::<T, f64>(problem, levels, start),
        }
    }

    fn begin_in<'p, T: Real, W: Real>(
        self,
        problem: &'p Restoration<'p>,
        levels: Levels,
        start: Option<&[T]>,
    ) -> Result<Box<dyn Stage<T> + 'p>> {
        Ok(match self.kind {
            Kind::Clipped => Box::new(Closed::clipped(problem, levels)),
            Kind::Shrunk => Box::new(Closed::shrunk(problem, levels)?),
            Kind::Sweeps => Box::new(Sweeps::<W>::new(problem, levels, start.map(Into::into))),
            Kind::Multipliers => Box::new(Multipliers::<W>::new(problem, levels, start)?),
            Kind::Descent => Box::new(Descent::<W>::new(problem, levels, start)?),
        })
    }
}

/// Why a method runs.
pub fn reason(method: &str) -> &'static str {
    match method.parse() {
        Ok(Method::ProximalPoint) => "the restored image has a closed form",
        Ok(Method::ChambollePock) => {
            "total variation beside a pixelwise data term is one fused sweep"
        }
        Ok(Method::MemoryGradient) => {
            "the image's terms are smooth, and a transform preconditions them"
        }
        _ => "a transform solves the image's linear systems",
    }
}

/// No leg at all, if the general methods suit the problem better.
pub fn legs(problem: &Restoration, levels: Levels, control: &Control) -> Vec<Leg> {
    let leg = |kind, is_single| {
        let iterations = match kind {
            // Only rounding can leave it short.
            Kind::Shrunk => 0,
            Kind::Descent => 200,
            Kind::Multipliers => 1500,
            Kind::Sweeps | Kind::Clipped => 3000,
        };
        Leg { kind, is_single, iterations }
    };
    if problem.weight == 0.0 && matches!(problem.view, View::Direct) {
        return vec![leg(Kind::Clipped, false)];
    }
    let is_fine_work = control.tol < TIGHT && problem.size() < SMALL && !control.runs_to_limit();
    if is_fine_work || !is_supported(problem, levels) {
        return Vec::new();
    }
    let in_turn = |&kind| {
        let single = single_suffices(kind, problem, levels, control.tol).then(|| leg(kind, true));
        single.into_iter().chain([leg(kind, false)])
    };
    kinds(problem, levels).iter().flat_map(in_turn).collect()
}

fn kinds(problem: &Restoration, levels: Levels) -> &'static [Kind] {
    let (is_gaussian, is_direct) =
        (problem.fidelity == Fidelity::Gaussian, matches!(problem.view, View::Direct));
    let is_free = is_gaussian && !problem.is_bounded() && problem.spacing().is_some();
    let is_swept = problem.is_variation() && !matches!(problem.view, View::Blurred { .. });
    let is_heavy = is_gaussian && problem.weight > HEAVY * levels.spread * problem.finest_step();
    let is_plain_signal = is_free && is_direct && problem.channels == 1 && !problem.periodic;
    let is_orthonormal = is_gaussian && !problem.is_bounded() && problem.spacing().is_none();
    match (problem.roughness, problem.shape.len()) {
        (Roughness::Absolute, _) if is_orthonormal && is_direct => {
            &[Kind::Shrunk, Kind::Multipliers]
        }
        (Roughness::Cauchy(_), _) if is_free => &[Kind::Descent],
        (Roughness::Hyperbolic(_), _) if is_free => &[Kind::Descent, Kind::Multipliers],
        // The general methods have its exact prox.
        (_, 1) if is_plain_signal => &[],
        (_, 2 | 3) if is_swept && is_direct && problem.size() > LARGE => &[Kind::Sweeps],
        (_, 2 | 3) if is_swept && !is_heavy => &[Kind::Sweeps, Kind::Multipliers],
        _ => &[Kind::Multipliers],
    }
}

/// Whether the stages' certificates apply: the data fix each channel's mean, and some x is feasible.
fn is_supported(problem: &Restoration, levels: Levels) -> bool {
    let ((low, high), fidelity) = (problem.bounds, problem.fidelity);
    let fixes_mean = match &problem.view {
        View::Direct => true,
        View::Kept(kept) => kept.chunks(problem.pixels()).all(|kept| kept.contains(&true)),
        View::Blurred { psf, .. } => {
            problem.gain().abs() > 1e-6 * psf.iter().map(|weight| weight.abs()).sum::<f64>()
        }
    };
    let is_feasible = match (fidelity, &problem.view) {
        (Fidelity::Poisson, View::Blurred { psf, .. })
            if psf.iter().any(|&weight| weight < 0.0) =>
        {
            false
        }
        (Fidelity::Poisson, View::Direct) if problem.spacing().is_some() => high > 0.0,
        (Fidelity::Poisson, _) => high > 0.0 && low >= 0.0,
        (Fidelity::Exact, View::Blurred { .. }) => false,
        (Fidelity::Exact, _) => low <= levels.range.0 && levels.range.1 <= high,
        _ => true,
    };
    fixes_mean
        && is_feasible
        && levels.stored(low) < levels.stored(high)
        && (problem.is_convex() || problem.spacing().is_some())
        && [problem.weight, levels.spread].iter().all(|size| (1e-100..1e100).contains(size))
}

/// Single precision is twice as fast, and the certificate is in double either way.
fn single_suffices(kind: Kind, problem: &Restoration, levels: Levels, tol: f64) -> bool {
    let is_moderate = |size: f64| (1e-9..1e9).contains(&size);
    let (relative, gain) = (problem.weight / levels.spread, problem.gain().abs());
    let fits = match (kind, &problem.view) {
        (Kind::Shrunk, _) => false,
        // A hidden pixel's share of the gap is linear in its rounding error.
        (Kind::Sweeps, View::Kept(_)) => tol >= 1e-3 && is_moderate(relative),
        (Kind::Sweeps, _) => is_moderate(relative),
        _ => {
            levels.peak() <= 300.0 * levels.spread
                && relative > 1e-6 * gain
                && [levels.spread, problem.weight, gain].into_iter().all(is_moderate)
        }
    };
    let delta = match problem.roughness {
        Roughness::Hyperbolic(delta) | Roughness::Cauchy(delta) => delta,
        _ => 1.0,
    };
    let mut lengths = problem.spacing().unwrap_or_default().iter().copied().chain([delta]);
    tol >= 1e-5 && fits && lengths.all(|length| (1e-6..1e6).contains(&length))
}
