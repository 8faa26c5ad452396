//! The domain and the claimed properties.

use fenchel_core::Result;
use fenchel_kernels::Real;

use super::point::Point;
use super::subject::{Sample, Subject};

/// A projection leaves its results alone, and no other point of the set is nearer.
pub(super) fn check_projection<T: Real>(
    subject: &Subject<T>,
    name: &str,
    [v, w]: [&Point; 2],
    project: impl Fn(&Point) -> Result<Point>,
) -> Result<()> {
    let (p, q) = (project(v)?, project(w)?);
    let blur = subject.blur(&[v, w, &p, &q]);
    subject.bound(&format!("{name} must be idempotent"), project(&p)?.distance(&p), blur, v)?;
    let (excess, allowed) = match subject.properties.convex {
        true => ((v - &p).dot(&(&q - &p)), blur * (v.distance(&p) + q.distance(&p))),
        false => (v.distance(&p) - v.distance(&q), blur),
    };
    subject.bound(&format!("{name} must find the nearest point"), excess, allowed, v)
}

pub(super) fn check_domain<T: Real>(subject: &Subject<T>, v: &Point, w: &Point) -> Result<()> {
    let indicator = subject.properties.indicator;
    if subject.function.as_domain().is_none() {
        return subject.require("an indicator must offer its domain", !indicator);
    }
    check_projection(subject, "the projection", [v, w], |x| subject.project(x))?;
    let p = subject.project(v)?;
    if indicator && subject.has_values {
        subject.bound(
            "an indicator must be 0 at a projection",
            subject.value(&p)?.abs(),
            0.0,
            v,
        )?;
    }
    if subject.sample(v)?.is_some() {
        let rule = "the projection must leave a point of finite value alone";
        subject.bound(rule, p.distance(v), subject.blur(&[v]), v)?;
    }
    Ok(())
}

pub(super) fn check_convexity<T: Real>(subject: &Subject<T>, x: &Sample, y: &Sample) -> Result<()> {
    let modulus = subject.properties.strong_convexity;
    if !subject.properties.convex {
        return subject.require("a strongly convex function must be convex", modulus == 0.0);
    }
    let Some(middle) = subject.sample(&x.point.towards(&y.point, 0.5))? else {
        return Ok(());
    };
    let excess = middle.value - 0.5 * (x.value + y.value);
    let (distance, noise) = (x.point.distance(&y.point), x.noise + y.noise + middle.noise);
    subject.bound("a convex function must lie below its chords", excess, noise, &x.point)?;
    let (sag, blur) = (modulus * distance * distance / 8.0, subject.blur(&[&x.point, &y.point]));
    let rule = "the strong convexity constant must hold";
    subject.bound(rule, excess + sag, noise + modulus * blur * distance, &x.point)
}

/// Both claims are about where the conjugate is finite.
pub(super) fn check_growth<T: Real>(subject: &Subject<T>) -> Result<()> {
    let Some(conjugate) = subject.function.as_conjugate() else {
        return Ok(());
    };
    subject.require("a function with a conjugate must be convex", subject.properties.convex)?;
    let is_finite = |u: &Point| conjugate.conjugate(&u.entries()).map(f64::is_finite);
    let tiny = subject.random(1e-25);
    if subject.properties.bounded_below {
        let rule = "the conjugate of a function that is bounded below must be finite at 0";
        subject.require(rule, is_finite(&(&tiny * 0.0))?)?;
    }
    if subject.properties.coercive {
        let rule = "the conjugate of a coercive function must be finite around 0";
        subject.require(rule, is_finite(&tiny)? && is_finite(&(&tiny * -1.0))?)?;
    }
    Ok(())
}
