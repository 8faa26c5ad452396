//! The optimality conditions at a point, in the caller's units. No method can claim success.

use fenchel_core::Certificate;

use crate::array::{self, larger, smaller};
use crate::program::{HUGE, Point, Program};

/// A point that runs off must not loosen its own test, so x counts up to this many times the reach.
const FAR: f64 = 1e3;
/// A gap of this share of the objective's own scale cannot be told from zero.
const GAP_FLOOR: f64 = 2e-13;

/// An error may be `level` × (`absolute` × a unit + `relative` × the size of its own terms).
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub level: f64,
    absolute: f64,
    relative: f64,
    /// Whether the unit follows the data, rather than being one.
    is_scale_free: bool,
}

impl Tolerance {
    pub fn new(tol: f64, tol_rel: Option<f64>) -> Self {
        let level = tol.max(tol_rel.unwrap_or(0.0));
        let absolute = if level == 0.0 { 1.0 } else { tol / level };
        let relative = tol_rel.map_or(1.0, |tol_rel| tol_rel / level.max(f64::MIN_POSITIVE));
        Self { level, absolute, relative, is_scale_free: tol_rel.is_none() }
    }

    /// The range to which the caller's one is clamped, for data of a size between these two.
    fn units(&self, largest: f64, least: f64) -> (f64, f64) {
        if self.is_scale_free { (largest / HUGE, least) } else { (0.0, f64::INFINITY) }
    }

    /// An error whose floors follow each line's own terms. These take a product, so `exact` is left
    /// for when the error `with` terms of any one size does not decide.
    fn decide(&self, with: impl Fn(f64) -> f64, exact: impl FnOnce() -> f64) -> f64 {
        let least = with(f64::INFINITY);
        if !self.is_scale_free || least > self.level {
            return least;
        }
        Some(with(0.0)).filter(|&most| most <= self.level).unwrap_or_else(exact)
    }
}

/// How far a point is from optimal.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    pub objective: f64,
    /// The difference between the objective and its dual.
    pub gap: f64,
    /// The primal residual, the dual residual and the gap, each to be compared with the level.
    pub relative: [f64; 3],
    /// The part of the relative gap that is the rounding of its own sums.
    pub rounding: f64,
    /// If the point is complementary, y times one plus this has the objective as its dual's.
    pub stretch: Option<f64>,
}

impl Errors {
    /// Each error includes the rounding of its terms, so that it holds however it is recomputed.
    pub fn at(point: &Point, program: &Program, tolerance: &Tolerance) -> Self {
        let (Point { x, y, px, ax, aty }, Program { q, l, u, units, .. }) = (point, program);
        let Tolerance { absolute, relative, .. } = *tolerance;
        let Program { row_scales, column_scales, .. } = program;
        let allowed =
            move |floor: f64, own: f64| absolute * floor + relative * own + f64::MIN_POSITIVE;

        let (size, far) = (array::max_norm(x).max(units.primal), FAR * units.reach);
        let (least, most) = tolerance.units(size.min(far), size.min(units.reach));
        let row = move |[ax, l, u, one, terms]: [f64; 5]| {
            let floor = larger(smaller(least, terms / HUGE), smaller(one, most));
            (larger(l - ax, ax - u) + f64::EPSILON * ax.abs()) / allowed(floor, ax.abs())
        };
        let primal = tolerance.decide(
            |terms| {
                array::largest([ax, l, u, row_scales], move |[ax, l, u, one]| {
                    row([ax, l, u, one, terms])
                })
            },
            || array::largest([ax, l, u, row_scales, &program.row_terms(x)], row),
        );

        let size = array::max_norm(px).max(units.dual);
        let (least, most) = tolerance.units(size, size);
        let column = move |[px, q, aty, one, terms]: [f64; 5]| {
            // No floor may hide a variable's own cost, unless that is a rounded zero.
            let one = smaller(one, most);
            let cost = if q == 0.0 { one } else { larger(q.abs(), one / HUGE) };
            let floor = smaller(larger(least, one), larger(cost, terms));
            let size = larger(px.abs(), q.abs());
            ((px + q + aty).abs() + f64::EPSILON * size) / allowed(floor, size)
        };
        let dual = tolerance.decide(
            |terms| {
                array::largest([px, q, aty, column_scales], move |[px, q, aty, one]| {
                    column([px, q, aty, one, terms])
                })
            },
            || array::largest([px, q, aty, column_scales, &program.column_terms(x, y)], column),
        );

        let [quadratic, linear, spread, explained] = array::sums([x, px, q], move |[x, px, q]| {
            let slope = px.abs() + q.abs();
            [x * px, x * q, x.abs() * slope, smaller(x.abs(), far) * slope]
        });
        let [support, slack, reach] = array::sums([y, ax, l, u], |[y, ax, l, u]| {
            let bound = if y == 0.0 { 0.0 } else { pressed(y, l, u) };
            [y * bound, y * (bound - ax), (y * bound).abs()]
        });
        let objective = 0.5 * quadratic + linear + program.constant;
        // The two differ by x times the dual residual, and the second bounds the excess.
        let difference = quadratic + linear + support;
        let gap = difference.abs().max(slack.abs());
        let rounding = 0.5 * f64::EPSILON * (spread + reach);
        let unit = match tolerance.is_scale_free {
            true => {
                let floor = GAP_FLOOR * (explained + reach + units.objective);
                objective.abs().max(floor / tolerance.level.max(f64::EPSILON))
            }
            false => absolute + relative * objective.abs(),
        } + f64::MIN_POSITIVE;
        let errors = [primal, dual, (gap + rounding) / unit];
        let relative = errors.map(|error| if error.is_nan() { f64::INFINITY } else { error });
        let stretch =
            (slack.abs() + rounding <= tolerance.level * unit).then_some(-difference / support);
        Self { objective, gap, relative, rounding: rounding / unit, stretch }
    }

    /// The largest relative error.
    pub fn worst(&self) -> f64 {
        self.relative.into_iter().fold(0.0, f64::max)
    }

    pub fn certificate(&self) -> Certificate {
        let [infeasibility, dual, gap] = self.relative;
        Certificate { infeasibility, ..Certificate::from_residual(self.objective, dual.max(gap)) }
    }
}

/// The bound that a multiplier `y` presses on.
#[inline(always)]
pub fn pressed(y: f64, l: f64, u: f64) -> f64 {
    if y > 0.0 { u } else { l }
}
