//! The formula that a function claims to be, against its values.

use fenchel_core::{Form, Ramp, Result};
use fenchel_kernels::Real;

use super::point::Point;
use super::subject::{Sample, Subject};

/// What a formula says of a point.
#[derive(Default)]
struct Reading {
    /// The value, without any constraint.
    value: f64,
    /// About how far the point is outside the domain.
    distance: f64,
}

/// x and y are in the domain; v may be outside.
pub(super) fn check<T: Real>(
    subject: &Subject<T>,
    x: &Sample,
    y: &Sample,
    v: &Point,
) -> Result<()> {
    let Some(form) = subject.function.form(v.0.len()) else {
        return Ok(());
    };
    let is_convex = !matches!(form, Form::Cauchy { .. });
    subject.require(
        "a function must be convex just if its form is",
        subject.properties.convex == is_convex,
    )?;
    let (Some(at_x), Some(at_y), Some(at_v)) =
        (read(&form, &x.point)?, read(&form, &y.point)?, read(&form, v)?)
    else {
        let p = subject.prox(v, 1.0)?.unwrap_or_else(|| v.clone());
        let growth = p.map(|i, p| p - p.clamp(v.0[i].min(0.0), v.0[i].max(0.0)));
        return subject.bound(
            "a radial prox must only shrink",
            growth.norm(),
            subject.blur(&[v]),
            v,
        );
    };
    let excess = ((x.value - y.value) - (at_x.value - at_y.value)).abs();
    let allowed = x.noise + y.noise + subject.tolerance * (at_x.value.abs() + at_y.value.abs());
    subject.bound("the form must give the values, up to a constant", excess, allowed, &x.point)?;
    let rule = "the form must allow every point of finite value";
    subject.bound(rule, at_x.distance, subject.blur(&[&x.point]), &x.point)?;
    if at_v.distance <= 0.0 {
        let rule = "the form must allow no point outside the domain";
        subject.bound(rule, subject.project(v)?.distance(v), subject.blur(&[v]), v)?;
    }
    Ok(())
}

/// `None` for a form that names a kind of function but no formula.
fn read<T: Real>(form: &Form<T>, x: &Point) -> Result<Option<Reading>> {
    let function = |value| Reading { value, distance: 0.0 };
    let set = |distance| Reading { value: 0.0, distance };
    let (root, below_zero) = ((x.0.len() as f64).sqrt(), x.map(|_, t| t.min(0.0)).norm());
    Ok(Some(match form {
        Form::Ramps(ramps) => ramps.iter().fold(Reading::default(), |sum, ramp| Reading {
            value: sum.value + x.sum(|i, t| read_ramp(ramp, i, t).value),
            distance: sum.distance + x.map(|i, t| read_ramp(ramp, i, t).distance).norm(),
        }),
        Form::Logistic { labels, weights } => {
            function(x.sum(|i, t| {
                weights.at(i) * ((-labels.at(i) * t).max(0.0) + (-t.abs()).exp().ln_1p())
            }))
        }
        Form::LogLinear { counts, slopes } => Reading {
            value: x.sum(|i, t| slopes.at(i) * t - counts.at(i) * t.max(f64::MIN_POSITIVE).ln()),
            distance: below_zero,
        },
        Form::Variation { weight } => {
            function(weight * x.sum(|i, t| (t - x.0[i.max(1) - 1]).abs()))
        }
        Form::MaxNorm { weight, centre } => {
            let sizes = x.0.iter().enumerate().map(|(i, t)| (t - centre.at(i)).abs());
            function(weight * sizes.fold(0.0, f64::max))
        }
        Form::Simplex { radius } => set(below_zero + (x.sum(|_, t| t) - radius).abs() / root),
        Form::L1Ball { radius, centre } => {
            set((x.sum(|i, t| (t - centre.at(i)).abs()) - radius) / root)
        }
        Form::HalfSpace { normal, offset } => {
            let normal = x.map(|i, _| normal.at(i));
            set((normal.dot(x) - offset) / normal.norm())
        }
        Form::Affine { operator, target } => {
            let mut image = vec![T::default(); operator.shape().0];
            operator.apply(&x.entries(), &mut image)?;
            let residual = Point::of(&image).map(|i, entry| entry - target.at(i));
            set(residual.norm() / fenchel_core::operator_norm(*operator)?.max(f64::MIN_POSITIVE))
        }
        Form::ColumnNorms { weight, rows } => {
            let columns = x.0.len() / rows;
            let square = |j: usize| x.0[j..].iter().step_by(columns).map(|t| t * t).sum::<f64>();
            function(weight * (0..columns).map(|j| square(j).sqrt()).sum::<f64>())
        }
        Form::Hyperbolic { weight, delta } => function(weight * x.sum(|i, t| t.hypot(delta.at(i)))),
        Form::Cauchy { weight, delta } => {
            function(weight * x.sum(|i, t| (t / delta.at(i)).powi(2).ln_1p()))
        }
        Form::Radial => return Ok(None),
    }))
}

fn read_ramp(ramp: &Ramp, i: usize, t: f64) -> Reading {
    let (offset, compliance) = (t - ramp.centre.at(i), ramp.compliance.at(i));
    let free = if offset == 0.0 { 0.0 } else { offset / compliance };
    let slope = free.max(ramp.low.at(i)).min(ramp.high.at(i));
    match slope.is_finite() {
        true => Reading { value: slope * (offset - 0.5 * compliance * slope), distance: 0.0 },
        false => Reading { value: 0.0, distance: offset.abs() },
    }
}
