//! The prox against its definition.

use fenchel_core::Result;
use fenchel_kernels::Real;

use super::conjugate;
use super::point::Point;
use super::subject::{Sample, Subject};

/// The most single entries that are moved in search of a better point.
const ENTRIES_TRIED: usize = 4;

pub(super) fn check<T: Real>(subject: &Subject<T>, v: &Point, w: &Point, step: f64) -> Result<()> {
    let (Some(p), Some(q)) = (subject.prox(v, step)?, subject.prox(w, step)?) else {
        return Ok(());
    };
    subject.require("the prox must be finite", p.is_finite() && q.is_finite())?;
    let blur = subject.blur(&[v, &p]);
    // Blurring a prox that is exactly at a jump would excuse any value.
    let reach = if subject.properties.convex { blur } else { subject.blur(&[]) };
    if let Some(best) = subject.sample_within(&p, reach)? {
        check_optimality(subject, v, &best, &q, step)?;
        conjugate::check_equality(subject, &best, &(&(v - &p) * (1.0 / step)), blur / step)?;
    } else if subject.has_values {
        // Only next to the edge of an open domain can rounding make the value infinite.
        let is_open = subject.function.as_domain().is_some() && !subject.properties.indicator;
        subject.require("the value at a prox must be finite", is_open)?;
        subject.bound(
            "the prox must lie in the domain",
            subject.project(&p)?.distance(&p),
            blur,
            v,
        )?;
    }
    if subject.properties.convex {
        let (moved, blur) = (&p - &q, blur + subject.blur(&[w, &q]));
        let excess = moved.dot(&(&moved - &(v - w)));
        let allowed = blur * (v.distance(w) + blur);
        subject.bound("a convex prox must be firmly nonexpansive", excess, allowed, v)?;
    }
    check_each(subject, v, &p, step)
}

fn check_optimality<T: Real>(
    subject: &Subject<T>,
    v: &Point,
    best: &Sample,
    other: &Point,
    step: f64,
) -> Result<()> {
    let (p, pull) = (&best.point, v - &best.point);
    let reach = (pull.norm() + p.norm()) / (p.0.len() as f64).sqrt();
    let mut rivals = vec![other.clone(), p * 0.0];
    rivals.extend(subject.prox(v, 0.5 * step)?);
    rivals.extend(subject.prox(v, 2.0 * step)?);
    for share in [1.0, 0.1, 1e-3] {
        let aside = subject.random(share * reach);
        rivals.extend([p.towards(v, share), p.towards(v, -share), p + &aside, p - &aside]);
    }
    for k in 0..ENTRIES_TRIED.min(p.0.len()) {
        rivals.extend([0.0, v.0[k]].map(|entry| p.map(|i, own| if i == k { entry } else { own })));
    }

    // For a convex function the pull is a subgradient, which says more than that p is best.
    let bend = if subject.properties.convex { 0.0 } else { 0.5 };
    let blur = subject.blur(&[v, p]);
    for rival in rivals {
        let rival = subject.project(&rival)?;
        let change = &rival - p;
        let gain = (pull.dot(&change) - bend * change.dot(&change)) / step;
        let excess = best.value + gain - subject.value(&rival)?;
        let allowed = best.noise + blur * (pull.norm() + change.norm() + blur) / step;
        if let Some(rival) = if excess > allowed { subject.sample(&rival)? } else { None } {
            let rule = format!("the prox at step {step:.1e} must minimize its objective");
            subject.bound(&rule, excess, allowed + rival.noise, v)?;
        }
    }
    Ok(())
}

/// Every other entry takes four times the step.
fn check_each<T: Real>(subject: &Subject<T>, v: &Point, p: &Point, step: f64) -> Result<()> {
    let separable = subject.function.as_prox().and_then(|prox| prox.as_separable());
    let (Some(separable), Some(longer)) = (separable, subject.prox(v, 4.0 * step)?) else {
        return Ok(());
    };
    let factors = v.map(|i, _| [0.5, 2.0][i % 2]).entries();
    let (found, ()) = subject.call(v, |v| separable.prox_each(v, 2.0 * step, &factors))?;
    let expected = p.map(|i, entry| [entry, longer.0[i]][i % 2]);
    let rule = "the prox with a step for each entry must agree with the prox";
    subject.bound(rule, found.distance(&expected), subject.blur(&[v, &expected]), v)
}
