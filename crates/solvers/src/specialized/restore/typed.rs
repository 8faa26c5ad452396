//! A restoration typed as a sum of terms.

use fenchel_core::{Form, OperatorForm, Result, Solution, Watch};
use fenchel_kernels::{Real, Values, memory};

use super::runner::Units;
use super::{Analysis, Fidelity, Restoration, Roughness, View};
use crate::Settings;
use crate::parts::{Part, Structure};
use crate::specialized::variation::kink;

pub struct TypedRestoration<'p, T: Real> {
    problem: Restoration<'p>,
    /// The data term, the penalty, and any bounds.
    parts: Vec<Part<'p, T>>,
    /// The data term's weight.
    factor: f64,
}

/// The kind of a data term, its weight, and y.
fn data<'p, T: Real>(part: Part<'p, T>) -> Option<(Fidelity, f64, Values<'p>)> {
    match part.form()? {
        Form::Ramps(mut ramps) if ramps.len() == 1 => {
            let ramp = ramps.pop()?;
            let ends = [&ramp.low, &ramp.high].map(Values::common);
            match ends == [Some(f64::NEG_INFINITY), Some(f64::INFINITY)] {
                true => Some((Fidelity::Gaussian, ramp.compliance.common()?.recip(), ramp.centre)),
                false => Some((Fidelity::Impulse, kink(&ramp)?, ramp.centre)),
            }
        }
        Form::LogLinear { counts, slopes } => {
            let weight = slopes.common().filter(|&weight| weight > 0.0)?;
            Some((Fidelity::Poisson, weight, counts.map(|count| count / weight)))
        }
        _ => None,
    }
    .filter(|(_, weight, y)| weight.is_normal() && y.length().is_some())
}

/// The kind of a penalty, and its weight, where each pixel has this many `entries`.
fn roughness<T: Real>(part: Part<T>, entries: Option<usize>) -> Option<(Roughness, f64)> {
    match part.form()? {
        Form::ColumnNorms { weight, rows } if Some(rows) == entries => {
            Some((Roughness::Joint, weight))
        }
        Form::Hyperbolic { weight, delta } => {
            Some((Roughness::Hyperbolic(delta.common()?), weight))
        }
        Form::Cauchy { weight, delta } => Some((Roughness::Cauchy(delta.common()?), weight)),
        Form::Ramps(ramps) if ramps.len() == 1 && ramps[0].centre.common() == Some(0.0) => {
            Some((Roughness::Absolute, kink(&ramps[0])?))
        }
        _ => None,
    }
}

fn bounds<T: Real>(part: Part<T>) -> Option<(f64, f64)> {
    let (Form::Ramps(walls), false) = (part.form()?, part.is_composed() || part.is_vast) else {
        return None;
    };
    let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
    for wall in walls {
        let at = wall.centre.common()?;
        low = if wall.low.common()? < 0.0 { low.max(at) } else { low };
        high = if wall.high.common()? > 0.0 { high.min(at) } else { high };
    }
    Some((low, high)).filter(|_| low.is_finite() || high.is_finite())
}

impl<'p, T: Real> TypedRestoration<'p, T> {
    pub fn recognize(structure: &Structure<'p, T>) -> Option<Self> {
        let (sets, others) = structure.split(|part| part.properties.indicator);
        let (&[first, second], 0..=1) = (&others[..], sets.len()) else {
            return None;
        };
        let mut typed = Self::of(first, second).or_else(|| Self::of(second, first))?;
        if let Some(&set) = sets.first() {
            typed.problem.bounds = bounds(set)?;
            typed.parts.push(set);
        }
        Some(typed)
    }

    fn of(fit: Part<'p, T>, penalty: Part<'p, T>) -> Option<Self> {
        let (channels, form) = penalty.operator?.form()?.by_channel();
        let (shape, wraps, analysis) = match form {
            OperatorForm::Differences { shape, periodic, spacing } => {
                (shape, Some(periodic), Analysis::Differences(spacing))
            }
            OperatorForm::Cosine(shape) => (shape, None, Analysis::Cosine),
            OperatorForm::Wavelet { shape, kind, levels } => {
                (shape, None, Analysis::Wavelet(kind.parse().ok()?, levels))
            }
            _ => return None,
        };
        let (view, periodic) = match fit.operator.map(|operator| operator.form()) {
            None => (View::Direct, wraps.unwrap_or(false)),
            Some(Some(OperatorForm::Mask(kept))) => (View::Kept(kept), wraps.unwrap_or(false)),
            Some(form) => match form?.by_channel() {
                (count, OperatorForm::Convolution { psf, psf_shape, shape: own, periodic })
                    if count == channels && own == shape && wraps != Some(!periodic) =>
                {
                    (View::Blurred { psf, psf_shape }, periodic)
                }
                _ => return None,
            },
        };
        let (roughness, weight) = roughness(penalty, wraps.map(|_| channels * shape.len()))?;
        let (fidelity, factor, observed) = data(fit)?;
        let (weight, bounds) = (weight / factor, (f64::NEG_INFINITY, f64::INFINITY));
        let problem = Restoration {
            shape,
            channels,
            periodic,
            observed,
            view,
            fidelity,
            analysis,
            roughness,
            weight,
            bounds,
        };
        // Signals have exact and banded methods.
        (problem.shape.len() > 1 && weight > 0.0).then(|| Self {
            problem,
            parts: vec![fit, penalty],
            factor,
        })
    }

    /// `None` if the general methods suit it better.
    pub fn solve(self, settings: &Settings<T>, watch: &Watch) -> Result<Option<Solution<T>>> {
        let Self { problem, parts, factor } = self;
        // A form says nothing of added constants. The restoration's data term is zero at y.
        let zeros = memory::zeros(problem.coefficients());
        let seen = problem.seen().to_vec(problem.size());
        let constant = parts[0].function.value(&seen)? + parts[1].function.value(&zeros)?
            - factor * problem.penalty()?.value(&zeros)?;
        let is_exact = T::EPSILON == f64::EPSILON
            || problem.observed.stored().all(|y| T::from_f64(y).to_f64() == y);
        if !(constant.is_finite() && is_exact) {
            return Ok(None);
        }
        let mut solution =
            problem.solve_specially(settings, Some(Units { factor, constant }), watch)?;
        if let Some(solution) = &mut solution {
            // A run that needed no proof had the bound of dual variables that are zero.
            let missing = parts[solution.dual.len()..].iter();
            solution.dual.extend(missing.map(|part| memory::zeros(part.length)));
            if let (View::Kept(kept), Some(dual)) = (&problem.view, solution.dual.first_mut()) {
                // Behind the mask the term is constant, and keeps its slope at zero.
                let mut slopes = memory::zeros(kept.len());
                parts[0].subgradient(&seen, &mut slopes)?;
                (0..kept.len()).filter(|&i| !kept[i]).for_each(|i| dual[i] = slopes[i]);
            }
            let mut duals: Vec<_> = parts.iter().zip(std::mem::take(&mut solution.dual)).collect();
            duals.sort_by_key(|(part, _)| part.index);
            solution.dual = duals.into_iter().map(|(_, dual)| dual).collect();
        }
        Ok(solution)
    }
}
