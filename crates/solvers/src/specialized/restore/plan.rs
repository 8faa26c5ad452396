//! Which methods restore an image, in which order, and in what precision.

use fenchel_core::{Control, Result};
use fenchel_kernels::Real;

use super::clipped::Clipped;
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
            Kind::Clipped => Method::ProximalPoint,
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
            Kind::Clipped => Box::new(Clipped::new(problem, levels)),
            Kind::Sweeps => Box::new(Sweeps::<W>::new(problem, levels, start.map(Into::into))),
            Kind::Multipliers => Box::new(Multipliers::<W>::new(problem, levels, start)?),
            Kind::Descent => Box::new(Descent::<W>::new(problem, levels, start)?),
        })
    }
}

/// Why a method runs.
pub fn reason(method: &str) -> &'static str {
    match method.parse() {
        Ok(Method::ProximalPoint) => "without a penalty, the data are the answer",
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
    if problem.weight == 0.0 && matches!(problem.view, View::Direct) {
        return vec![Leg { kind: Kind::Clipped, is_single: false, iterations: usize::MAX }];
    }
    let kinds = kinds(problem, levels);
    let tol = control.tol;
    if tol < TIGHT && problem.size() < SMALL && !control.runs_to_limit() {
        return Vec::new();
    }
    // Single precision is twice as fast, and the certificate is in double either way.
    let is_moderate = |size: f64| (1e-9..1e9).contains(&size);
    let fits = |kind| match kind {
        // A hidden pixel's share of the gap is linear in its rounding error.
        Kind::Sweeps => {
            tol >= if matches!(problem.view, View::Kept(_)) { 1e-3 } else { 1e-5 }
                && is_moderate(problem.weight / levels.spread)
        }
        _ => {
            tol >= 1e-5
                && levels.peak() <= 300.0 * levels.spread
                && problem.weight > 1e-6 * levels.spread * problem.gain().abs()
                && [levels.spread, problem.weight, problem.gain().abs()]
                    .into_iter()
                    .all(is_moderate)
        }
    };
    let delta = match problem.roughness {
        Roughness::Hyperbolic(delta) | Roughness::Cauchy(delta) => delta,
        _ => 1.0,
    };
    let mut sizes = problem.spacing().unwrap_or_default().iter().copied().chain([delta]);
    let is_plain = sizes.all(|size| (1e-6..1e6).contains(&size));
    let leg = |kind, is_single| Leg {
        kind,
        is_single,
        iterations: match kind {
            Kind::Sweeps => 3000,
            Kind::Descent => 200,
            _ => 1500,
        },
    };
    let mut legs = Vec::new();
    for kind in kinds {
        let is_single = is_plain && fits(kind);
        legs.extend(is_single.then(|| leg(kind, true)));
        legs.push(leg(kind, false));
    }
    legs
}

fn kinds(problem: &Restoration, levels: Levels) -> Vec<Kind> {
    let is_gaussian = problem.fidelity == Fidelity::Gaussian;
    let (is_pixelwise, is_usable) = match &problem.view {
        View::Direct => (true, true),
        View::Kept(kept) => (true, kept.chunks(problem.pixels()).all(|kept| kept.contains(&true))),
        View::Blurred { psf, .. } => {
            let is_signed = psf.iter().any(|&weight| weight < 0.0);
            let total: f64 = psf.iter().map(|weight| weight.abs()).sum();
            let keeps_mean = problem.gain().abs() > 1e-6 * total;
            (
                false,
                keeps_mean
                    && problem.fidelity != Fidelity::Exact
                    && !(is_signed && problem.fidelity == Fidelity::Poisson),
            )
        }
    };
    let (low, high) = problem.bounds;
    let is_feasible = match problem.fidelity {
        Fidelity::Poisson => {
            high > 0.0
                && (low >= 0.0
                    || matches!(problem.view, View::Direct) && problem.spacing().is_some())
        }
        Fidelity::Exact => low <= levels.range.0 && levels.range.1 <= high,
        _ => true,
    };
    let is_sane =
        (1e-100..1e100).contains(&problem.weight) && (1e-100..1e100).contains(&levels.spread);
    if !(is_usable && is_feasible && is_sane && levels.stored(low) < levels.stored(high)) {
        return Vec::new();
    }
    if !problem.is_convex() && problem.spacing().is_none() {
        return Vec::new();
    }
    let is_smooth = is_gaussian && !problem.is_bounded() && problem.spacing().is_some();
    match problem.roughness {
        Roughness::Cauchy(_) if is_smooth => vec![Kind::Descent],

        Roughness::Hyperbolic(_) if is_smooth => {
            vec![Kind::Descent, Kind::Multipliers]
        }
        Roughness::Joint | Roughness::Absolute if is_pixelwise && problem.spacing().is_some() => {
            match problem.shape.len() {
                // The prox of a signal's variation is exact.
                1 if is_smooth
                    && problem.channels == 1
                    && !problem.periodic
                    && matches!(problem.view, View::Direct) =>
                {
                    Vec::new()
                }
                2 | 3 if problem.size() > LARGE && matches!(problem.view, View::Direct) => {
                    vec![Kind::Sweeps]
                }
                2 | 3
                    if !(is_gaussian
                        && problem.weight > HEAVY * levels.spread * problem.finest_step()) =>
                {
                    vec![Kind::Sweeps, Kind::Multipliers]
                }
                _ => vec![Kind::Multipliers],
            }
        }
        _ => vec![Kind::Multipliers],
    }
}
