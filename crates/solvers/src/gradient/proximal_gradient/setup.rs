//! Which terms are smooth, and the metric, momentum and first step of each preset.

use fenchel_core::{Error, Result};
use fenchel_kernels::Real;

use super::ProximalGradient;
use crate::gradient::momentum::{Growth, Momentum};
use crate::gradient::terrain::{General, Gradients, Quadratic, Terrain};
use crate::iteration::{Refusal, Started};
use crate::parts::{Anchored, Chain, Metric, Part, Point, SmoothSum, Structure, column_metric};
use crate::{Method, MethodOptions, MomentumRule, Restart};

impl<'p, T: Real> ProximalGradient<'p, T> {
    pub fn start(
        method: Method,
        structure: &Structure<'p, T>,
        options: &MethodOptions,
        start: &[T],
    ) -> Started<'p, T> {
        let (smooth, mut g) = split(method, structure)?;
        let (mut h, is_tuned) = (SmoothSum::new(smooth, start.len()), options.step.is_none());
        let metric = match &options.metric {
            None if !is_tuned || method == Method::VFista || !g.is_separable() => Metric(None),
            rule => column_metric(&h.parts, start.len(), rule.as_ref())?,
        };
        if !(metric.is_uniform() || g.is_separable()) {
            return Err(
                Error::invalid("options", "metric needs a prox that acts entry by entry").into()
            );
        }
        let growth = growth(method, options, &h, &metric)?;
        let opaque = structure.parts.iter().find(|part| part.properties.opaque);
        if let (Some(&part), Some(Restart::Function | Restart::Guaranteed)) =
            (opaque, options.restart)
        {
            let reason =
                format!("this restart needs values, and {} has none", structure.label(part));
            return Err(Error::invalid("options", reason).into());
        }
        let restart = options.restart.unwrap_or(match growth {
            Growth::Sequence(_) if is_tuned && (structure.is_convex() || opaque.is_some()) => {
                Restart::Gradient
            }
            Growth::Sequence(_) if is_tuned => Restart::Function,
            _ => Restart::None,
        });
        let mut x = h.finite_start(structure, start)?;
        if is_tuned && x.x != start && h.parts.iter().any(|part| part.is_coupled_barrier()) {
            h.rescale(&mut x)?;
        }
        let step = match options.step {
            Some(step) => {
                // On a quadratic, full momentum narrows the stable range.
                let limit = match (growth, restart) {
                    (Growth::Sequence(_), Restart::None) => (4.0 / 3.0, "4/3"),
                    _ => (2.0, "2"),
                };
                h.check_step(("step", step), limit, &metric).map(|()| step)?
            }
            None => first_step(&mut h, &x, &metric, structure)?,
        };
        let mut momentum = Momentum::new(growth, restart, f64::NAN);
        if momentum.needs_objective() {
            momentum = Momentum::new(growth, restart, h.value(&x)? + g.value(&x.x)?);
        }
        let point = x.x.clone();
        let is_quadratic = is_tuned
            && !momentum.needs_objective()
            && h.parts.iter().all(|part| part.is_quadratic());
        let h: Box<dyn Terrain<T>> =
            match is_quadratic.then(|| Anchored::new(&h.parts, start.len())).flatten() {
                Some(anchored) => Box::new(Quadratic::new(anchored, &point)?),
                None if !(is_tuned || momentum.needs_objective()) => Box::new(Gradients::new(h, x)),
                None => Box::new(General::new(h, x)),
            };
        let most_growth = match growth {
            // The fixed point of a denoiser moves with the step, so that has to settle.
            _ if g.parts().any(|part| part.properties.opaque) => 1.0,
            Growth::None => 2.0,
            Growth::Sequence(MomentumRule::Nesterov) => 1.25,
            _ => 1.0,
        };
        let [y, gradient, subgradient] = [(); 3].map(|()| structure.zeros());
        Ok(Box::new(Self {
            h,
            g,
            metric,
            momentum,
            step,
            most_growth: is_tuned.then_some(most_growth),
            growth: 1.0,
            previous: point.clone(),
            x: point,
            y,
            gradient,
            subgradient,
            has_stepped: false,
            residual: None,
        }))
    }
}

/// The smooth terms, and the rest as one prox.
fn split<'p, T: Real>(
    method: Method,
    structure: &Structure<'p, T>,
) -> Result<(Vec<Part<'p, T>>, Chain<'p, T>), Refusal> {
    let (mut smooth, mut rest) = structure.split(Part::is_smooth);
    if matches!(method, Method::Gd | Method::Nesterov) {
        structure.require(&rest, |part| part.properties.indicator, "is not smooth")?;
    } else {
        // A barrier is far better met by its prox than by its gradient.
        for k in (0..smooth.len()).rev() {
            let parts = [rest.as_slice(), &smooth[k..=k]].concat();
            if smooth[k].has_domain()
                && smooth.len() > 1
                && Chain::of(&parts, structure.dimension).is_ok()
            {
                rest.push(smooth.remove(k));
            }
        }
    }
    if smooth.is_empty() {
        return Err(Refusal::Unfit("no term is smooth".into()));
    }
    let chain = Chain::of(&rest, structure.dimension).map_err(|part| {
        let has_own = Chain::of(&[part], structure.dimension).is_ok();
        structure.refuse(
            part,
            if has_own {
                "has no prox together with the other nonsmooth terms"
            } else {
                "is not smooth and has no prox"
            },
        )
    })?;
    Ok((smooth, chain))
}

fn growth<T: Real>(
    method: Method,
    options: &MethodOptions,
    h: &SmoothSum<T>,
    metric: &Metric<T>,
) -> Result<Growth, Refusal> {
    match method {
        Method::Gd | Method::Ista => Ok(Growth::None),
        Method::VFista => match options.strong_convexity.unwrap_or_else(|| h.strong_convexity()) {
            0.0 => Err(Refusal::Unfit(
                "no term is known to be strongly convex; give the option strong_convexity".into(),
            )),
            modulus => Ok(Growth::Constant(modulus * metric.least_factor())),
        },
        _ => Ok(Growth::Sequence(options.momentum.unwrap_or(MomentumRule::Nesterov))),
    }
}

/// The inverse of the curvature along the gradient, by the terms' bounds if they have them.
fn first_step<T: Real>(
    h: &mut SmoothSum<T>,
    x: &Point<T>,
    metric: &Metric<T>,
    structure: &Structure<T>,
) -> Result<f64> {
    let (mut slopes, mut gradient, mut direction) = (h.slopes(), structure.zeros(), h.origin());
    let value = h.evaluate(x, &mut slopes)?;
    h.pull_back(&slopes, &mut gradient)?;
    let slope = metric.dual_norm(&gradient);
    metric.multiply(&mut direction.x, 1.0 / slope.max(f64::MIN_POSITIVE), &gradient);
    h.map(&mut direction)?;
    let curvature = h.curvature_along(&direction, &mut slopes)?;
    let guesses = [1.0 / curvature, value.abs() / slope / slope, metric.norm(&x.x) / slope];
    let guess = guesses.into_iter().find(|&step| step.is_normal() && step > 0.0);
    guess.map_or_else(|| Ok(structure.scales()?.step(1.0)), Ok)
}
