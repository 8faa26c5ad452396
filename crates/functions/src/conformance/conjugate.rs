//! The conjugate, and what duality gaps ask of it.

use fenchel_core::{Conjugate, Result};
use fenchel_kernels::Real;

use super::point::Point;
use super::subject::{Sample, Subject};
use super::values::check_projection;

/// A slope that is less certain than this share of its size tests nothing.
const LEAST_PRECISION: f64 = 0.01;
/// An exponential that is this large is infinite a short way on.
const NEAR_OVERFLOW: f64 = 1e100;

struct Dual<'s, T: Real> {
    subject: &'s Subject<'s, T>,
    function: &'s dyn Conjugate<T>,
}

impl<'s, T: Real> Dual<'s, T> {
    fn of(subject: &'s Subject<'s, T>) -> Option<Self> {
        Some(Self { subject, function: subject.function.as_conjugate()? })
    }

    fn value(&self, u: &Point) -> Result<f64> {
        self.function.conjugate(&u.entries())
    }

    fn project(&self, u: &Point) -> Result<Point> {
        Ok(self.subject.call(u, |u| self.function.project_dual(u))?.0)
    }

    fn gauge(&self, u: &Point) -> Result<f64> {
        self.function.gauge(&u.entries())
    }

    /// Checks the gap at (x, u), for a u that may be off by `blur`. Returns it with the error that
    /// rounding explains, unless u is outside the domain.
    fn gap(&self, x: &Sample, u: &Point, blur: f64) -> Result<Option<(f64, f64)>> {
        let (subject, place, conjugate) = (self.subject, &x.point, self.value(u)?);
        subject.require("the conjugate must not be NaN", !conjugate.is_nan())?;
        if conjugate > NEAR_OVERFLOW {
            return Ok(None);
        }
        let spread = subject.spread(u, conjugate, blur, |u| self.value(&self.project(u)?))?;
        let allowed =
            x.noise + spread + blur * place.norm() + (x.blur + subject.blur(&[place])) * u.norm();
        let stiffness = subject.function.as_smooth().and_then(|f| f.lipschitz()).unwrap_or(0.0);
        let allowed = allowed + stiffness * (T::EPSILON * place.norm()).powi(2);
        let gap = x.value + conjugate - u.dot(place);
        subject.bound("the conjugate must satisfy Young's inequality", -gap, allowed, place)?;
        let own = self.function.young_gap(&place.entries(), &u.entries())?;
        subject.bound("young_gap must be f(x) + f*(u) − uᵀx", (own - gap).abs(), allowed, place)?;
        let rule = "the conjugate of a homogeneous function must be an indicator";
        subject.require(rule, conjugate == 0.0 || !self.function.is_homogeneous())?;
        let rule = "the gauge must be at most 1 where the conjugate is finite";
        subject.bound(rule, self.gauge(u)? - 1.0, subject.tolerance, u)?;
        let rule = "the dual projection must leave a point of finite conjugate alone";
        subject.bound(rule, self.project(u)?.distance(u), subject.blur(&[u]), u)?;
        Ok(Some((gap, allowed)))
    }

    /// Whether the conjugate is finite at u, or overflows on the way there.
    fn is_in_domain(&self, u: &Point) -> Result<bool> {
        for halvings in 0..100 {
            let value = self.value(&(u * 0.5f64.powi(halvings)))?;
            if value.is_finite() {
                return Ok(halvings == 0 || value > NEAR_OVERFLOW);
            }
        }
        Ok(false)
    }

    /// u, shrunk by its gauge, unless that is infinite.
    fn shrink(&self, u: &Point) -> Result<Option<Point>> {
        let (subject, gauge) = (self.subject, self.gauge(u)?);
        subject.require("the gauge must not be NaN", !gauge.is_nan())?;
        let by = |t: f64| (u * (1.0 / t)).rounded::<T>();
        if gauge > 1.0 + LEAST_PRECISION && gauge.is_finite() {
            // The conjugate may be infinite on the edge of its domain.
            let enters = |t: f64| self.value(&by(t)).map(f64::is_finite);
            let is_inside = enters(gauge)? || enters(gauge * (1.0 + subject.tolerance))?;
            subject.require("the conjugate must be finite at u/gauge(u)", is_inside)?;
            subject
                .require("the gauge must be the least such factor", !enters(0.1 + 0.9 * gauge)?)?;
        }
        Ok(gauge.is_finite().then(|| by(gauge.max(1.0))))
    }
}

/// Random dual points, made feasible as solvers make them.
pub(super) fn check<T: Real>(subject: &Subject<T>, x: &Sample, scale: f64) -> Result<()> {
    let Some(dual) = Dual::of(subject) else {
        return Ok(());
    };
    for scale in [scale, 1.0] {
        let (u, other) = (subject.random(scale), subject.random(scale));
        check_projection(subject, "the dual projection", [&u, &other], |u| dual.project(u))?;
        let projected = dual.project(&u)?;
        if dual.gauge(&u)? < 1.0 {
            let rule = "the conjugate must be finite where the gauge is below 1";
            subject.require(rule, dual.is_in_domain(&u)?)?;
        }
        for u in [dual.shrink(&u)?, dual.shrink(&projected)?].into_iter().flatten() {
            dual.gap(x, &u, 0.0)?;
        }
    }
    Ok(())
}

/// f(x) + f*(u) = uᵀx for a subgradient u at x, which may be off by `blur`. With u from a prox,
/// this is Moreau's identity.
pub(super) fn check_equality<T: Real>(
    subject: &Subject<T>,
    x: &Sample,
    u: &Point,
    blur: f64,
) -> Result<()> {
    let Some(dual) = Dual::of(subject).filter(|_| blur <= LEAST_PRECISION * u.norm()) else {
        return Ok(());
    };
    let (projected, blur) = (dual.project(u)?, blur + subject.tolerance * u.norm());
    let rule = "the dual projection must leave a subgradient alone";
    subject.bound(rule, projected.distance(u), blur + subject.blur(&[]), &x.point)?;
    let gap = dual.gap(x, &projected, blur)?;
    // Rounding can put a subgradient on an edge where the conjugate is infinite.
    let is_finite = gap.is_some() || dual.value(&projected.map(|_, u| u - blur))?.is_finite();
    subject.finite_lead.update(|lead| lead + if is_finite { 1 } else { -1 });
    match gap {
        Some((gap, allowed)) => {
            let rule = "Young's inequality must be tight at a subgradient (Moreau's identity)";
            subject.bound(rule, gap, allowed, &x.point)
        }
        None => Ok(()),
    }
}
