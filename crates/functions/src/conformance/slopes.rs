//! Gradients and subgradients, and what bounds their change.

use fenchel_core::{Hessian, Result, Smooth};
use fenchel_kernels::Real;

use super::conjugate;
use super::point::Point;
use super::subject::{Sample, Subject};

/// Each segment that is tried is half the last.
const SEGMENTS: i32 = 14;
/// A check that holds only over short segments fails once it has on this many in a row.
const PERSISTENCE: usize = 3;

/// A point of the domain, with its gradient or subgradient.
struct Sloped {
    at: Sample,
    slope: Point,
    /// How far the slope moves if the point moves within the tolerance.
    noise: f64,
}

/// `None` outside the domain, and where the slope is infinite at its edge.
fn sloped<T: Real>(subject: &Subject<T>, x: &Point) -> Result<Option<Sloped>> {
    let (f, Some(at)) = (subject.function, subject.sample(x)?) else {
        return Ok(None);
    };
    let evaluate = |x: &Point| {
        subject.call(&(x * f64::NAN), |out| match (f.as_smooth(), f.as_subgradient()) {
            (Some(smooth), _) => smooth.gradient(&x.entries(), out),
            (_, kinked) => kinked.map_or(Ok(f64::NAN), |f| f.subgradient(&x.entries(), out)),
        })
    };
    let (slope, value) = evaluate(&at.point)?;
    let rule = "the value that comes with a gradient must be the value";
    subject.bound(rule, (value - at.value).abs(), at.noise, x)?;
    if !slope.is_finite() {
        return subject
            .require("the gradient must be finite", f.as_domain().is_some())
            .map(|()| None);
    }
    if let Some(smooth) = f.as_smooth() {
        let alone = subject.call(x, |out| smooth.gradient_alone(&at.point.entries(), out))?.0;
        let allowed = subject.tolerance * slope.norm();
        subject.bound("gradient_alone must be the gradient", alone.distance(&slope), allowed, x)?;
    }
    let change = |x: &Point| Ok(evaluate(&subject.project(x)?)?.0.distance(&slope));
    let noise = subject.spread(&at.point, 0.0, subject.blur(&[]), change)?
        + subject.tolerance * slope.norm();
    // A gradient may be a difference of terms the size of x, or of one.
    let stiffness = f.as_smooth().and_then(Smooth::lipschitz).unwrap_or(0.0);
    let noise = noise + 4.0 * T::EPSILON * stiffness * x.map(|_, t| t.abs().max(1.0)).norm();
    Ok(Some(Sloped { at, slope, noise }))
}

/// Tries ever shorter segments from x towards y, which stay inside a convex domain.
pub(super) fn check<T: Real>(subject: &Subject<T>, x: &Sample, y: &Sample) -> Result<()> {
    let f = subject.function;
    if f.as_smooth().is_none() && f.as_subgradient().is_none() {
        return Ok(());
    }
    let Some(start) = sloped(subject, &x.point.towards(&y.point, 0.25))? else {
        return Ok(());
    };
    let mut failures = 0;
    for k in 0..SEGMENTS {
        let Some(end) = sloped(subject, &start.at.point.towards(&y.point, 0.5f64.powi(k)))? else {
            continue;
        };
        if subject.properties.convex {
            check_tangent(subject, &start, &end)?;
            check_tangent(subject, &end, &start)?;
        }
        if let Some(smooth) = f.as_smooth() {
            check_constants(subject, smooth, &start, &end)?;
            let local = match sloped(subject, &start.at.point.towards(&end.at.point, 0.5))? {
                Some(middle) => check_derivatives(subject, smooth, [&start, &middle, &end])?,
                None => Ok(()),
            };
            failures = if local.is_ok() { 0 } else { failures + 1 };
            if failures == PERSISTENCE {
                return local;
            }
        }
    }
    conjugate::check_equality(subject, &start.at, &start.slope, start.noise)
}

/// How far f(y) lies above the tangent at x, and how much of that rounding explains.
fn above_tangent(x: &Sloped, y: &Sloped) -> (f64, f64) {
    let change = &y.at.point - &x.at.point;
    let allowed = x.at.noise + y.at.noise + x.noise * change.norm();
    (y.at.value - x.at.value - x.slope.dot(&change), allowed)
}

fn check_tangent<T: Real>(subject: &Subject<T>, x: &Sloped, y: &Sloped) -> Result<()> {
    let (height, allowed) = above_tangent(x, y);
    let rule = "a convex function must lie above the tangent of its gradient or subgradient";
    subject.bound(rule, -height, allowed, &x.at.point)
}

/// What holds over a segment of any length.
fn check_constants<T: Real>(
    subject: &Subject<T>,
    f: &dyn Smooth<T>,
    x: &Sloped,
    y: &Sloped,
) -> Result<()> {
    let (place, change, turn) = (&x.at.point, &y.at.point - &x.at.point, &y.slope - &x.slope);
    let noise = x.noise + y.noise;
    if let Some(lipschitz) = f.lipschitz() {
        let excess = turn.norm() - lipschitz * change.norm();
        let allowed = noise + lipschitz * subject.blur(&[place, &change]);
        subject.bound("the Lipschitz constant must hold", excess, allowed, place)?;
    }
    if let Some(hessian) = f.hessian() {
        let expected = match hessian {
            Hessian::Diagonal(entries) => change.map(|i, change| entries.at(i) * change),
            Hessian::Operator(factor, operator) => {
                &subject.call(place, |out| operator.apply(&change.entries(), out))?.0 * factor
            }
        };
        let rule = "the Hessian must give the change of the gradient";
        subject.bound(rule, turn.distance(&expected), noise, place)?;
    }
    if let Some(majorant) = f.as_half_quadratic() {
        let (weights, ()) = subject.call(place, |out| majorant.weights(&place.entries(), out))?;
        let (height, allowed) = above_tangent(x, y);
        let parabola = change.sum(|i, change| 0.5 * weights.0[i] * change * change);
        let rule = "the half-quadratic weights must give a majorant";
        subject.bound(rule, height - parabola, allowed + subject.tolerance * parabola, place)?;
    }
    Ok(())
}

/// The verdict on what holds over a short segment: a difference quotient lies near the derivatives
/// at its ends. A narrow bend between the ends hides from the curvatures in only one half,
/// so both halves must fail.
fn check_derivatives<T: Real>(
    subject: &Subject<T>,
    f: &dyn Smooth<T>,
    [start, middle, end]: [&Sloped; 3],
) -> Result<Result<()>> {
    let verdict = check_integral(subject, [start, middle, end]);
    let Some(second) = f.as_curvature() else {
        return Ok(verdict);
    };
    let misses = |x: &Sloped, y: &Sloped| -> Result<Point> {
        let at = |x: &Point| subject.call(x, |out| second.curvatures(&x.entries(), out));
        let (first, last, turn) = (at(&x.at.point)?.0, at(&y.at.point)?.0, &y.slope - &x.slope);
        Ok((&y.at.point - &x.at.point).map(|i, change| {
            let (first, last) = (first.0[i] * change, last.0[i] * change);
            let miss = (turn.0[i] - 0.5 * (first + last)).abs() - (first - last).abs();
            let is_moot = first.is_infinite() || last.is_infinite() || change == 0.0;
            if miss < 0.0 || is_moot { 0.0 } else { miss }
        }))
    };
    let (near, far) = (misses(start, middle)?, misses(middle, end)?);
    let miss = near.map(|i, near| near.min(far.0[i])).norm();
    let allowed = start.noise + middle.noise + end.noise + 1e-3 * end.slope.distance(&start.slope);
    let rule = "the curvatures must match differences of gradients";
    Ok(verdict.and(subject.bound(rule, miss, allowed, &start.at.point)))
}

/// Simpson's rule on the slopes gives the change in value, to within their second differences.
fn check_integral<T: Real>(subject: &Subject<T>, [start, middle, end]: [&Sloped; 3]) -> Result<()> {
    let change = &end.at.point - &start.at.point;
    let bend = &(&start.slope + &end.slope) - &(&middle.slope * 2.0);
    let miss =
        end.at.value - start.at.value - change.dot(&(&middle.slope + &(&bend * (1.0 / 6.0))));
    let allowed = above_tangent(start, end).1 + change.sum(|i, change| (change * bend.0[i]).abs());
    subject.bound(
        "the gradient must match differences of values",
        miss.abs(),
        allowed,
        &start.at.point,
    )
}
