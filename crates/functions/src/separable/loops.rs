//! The SIMD loops over factor·φ(x − shift), for a scalar function φ.

use fenchel_core::Interval;
use fenchel_kernels::vectorized;

use crate::scalar::{ConvexScalar, HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar};
use crate::tiles::{Tile, kept};

/// A loop over a tile whose columns are x, u, the shift and the two parameters.
pub(super) type Loop = fn(Tile, Constants);

/// What all entries share.
#[derive(Clone, Copy)]
pub(super) struct Constants {
    pub factor: f64,
    pub step: f64,
    pub is_shifted: bool,
    /// The relative error that rounding can explain.
    pub rounding: f64,
}

/// What belongs to one entry.
#[derive(Clone, Copy)]
struct Entry<S> {
    phi: S,
    x: f64,
    /// A dual variable, or the factor on a step.
    u: f64,
    shift: f64,
    constants: Constants,
}

impl<S: Scalar> Entry<S> {
    /// The argument of φ, moved into its domain.
    #[inline(always)]
    fn argument(self) -> f64 {
        let t = self.x - self.shift;
        let t =
            if S::JUMPS && t.abs() <= self.constants.rounding * self.shift.abs() { 0.0 } else { t };
        if S::RESTRICTED { self.phi.domain().clamp(t) } else { t }
    }

    #[inline(always)]
    fn value(self) -> f64 {
        let (t, size) = (self.argument(), self.x.abs() + self.shift.abs());
        let slack = self.constants.rounding * size;
        let is_outside = S::RESTRICTED && (t - (self.x - self.shift)).abs() > slack;
        let value = if is_outside { f64::INFINITY } else { self.phi.value(t) };
        if self.x.abs() < f64::INFINITY { self.constants.factor * value } else { self.x.abs() }
    }

    /// x with `map` applied to its argument of φ. What stays in place keeps all its digits.
    #[inline(always)]
    fn moved(self, x: f64, map: impl Fn(f64) -> f64) -> f64 {
        let (before, after) = (x - self.shift, map(x - self.shift));
        if after == before || x.is_nan() { kept(x) } else { self.shift + after }
    }
}

impl<S: ConvexScalar> Entry<S> {
    #[inline(always)]
    fn dual_domain(self) -> Interval {
        let (Interval { low, high }, factor) = (self.phi.dual_domain(), self.constants.factor);
        Interval { low: factor * low, high: factor * high }
    }

    #[inline(always)]
    fn is_dual_feasible(self) -> bool {
        self.dual_domain().excess(self.u) <= self.constants.rounding * self.u.abs()
    }

    /// factor·`term`(u/factor) within rounding of the dual domain, and infinity elsewhere.
    #[inline(always)]
    fn of_dual(self, term: impl Fn(f64) -> f64) -> f64 {
        let factor = self.constants.factor;
        let term = factor * term(self.phi.dual_domain().clamp(self.u * (1.0 / factor)));
        if self.is_dual_feasible() { term } else { f64::INFINITY }
    }
}

/// Calls `rule` on each entry, its output and its term. `X`, `U`, `OUT` and `TERM` say which of
/// these it uses; the others are absent from the tile.
#[inline(always)]
fn each<S: Scalar, const X: bool, const U: bool, const OUT: bool, const TERM: bool>(
    Tile { columns: [x, u, shift, first, second], out, terms, .. }: Tile,
    constants: Constants,
    rule: impl Fn(Entry<S>, &mut f64) -> f64,
) {
    vectorized!(widest if S::COSTLY && X && TERM => {
        let count = shift.len();
        let length = move |is_used: bool| if is_used { count } else { 0 };
        let (x, u, first, second) = (&x[..length(X)], &u[..length(U)], &first[..count], &second[..count]);
        let (out, terms) = (&mut out[..length(OUT)], &mut terms[..length(TERM)]);
        let constants = { constants };
        for k in 0..count {
            let (x, u) = (if X { x[k] } else { 0.0 }, if U { u[k] } else { 1.0 });
            let entry = Entry { phi: S::from([first[k], second[k]]), x, u, shift: shift[k], constants };
            let mut unused = 0.0;
            let term = rule(entry, if OUT { &mut out[k] } else { &mut unused });
            if TERM {
                terms[k] = term;
            }
        }
    });
}

/// out ← `rule`(entry, out)
#[inline(always)]
fn write<S: Scalar, const X: bool, const U: bool>(
    tile: Tile,
    constants: Constants,
    rule: impl Fn(Entry<S>, f64) -> f64,
) {
    each::<S, X, U, true, false>(
        tile,
        constants,
        #[inline(always)]
        |entry, out| {
            *out = rule(entry, *out);
            0.0
        },
    );
}

/// terms ← `rule`(entry)
#[inline(always)]
fn measure<S: Scalar, const X: bool, const U: bool>(
    tile: Tile,
    constants: Constants,
    rule: impl Fn(Entry<S>) -> f64,
) {
    each::<S, X, U, false, true>(
        tile,
        constants,
        #[inline(always)]
        |entry, _| rule(entry),
    );
}

pub(super) fn value<S: Scalar>(tile: Tile, constants: Constants) {
    measure::<S, true, false>(
        tile,
        constants,
        #[inline(always)]
        |entry| entry.value(),
    );
}

pub(super) fn gradient<S: SlopedScalar>(tile: Tile, constants: Constants) {
    each::<S, true, false, true, true>(
        tile,
        constants,
        #[inline(always)]
        |entry, out| {
            *out = entry.constants.factor * entry.phi.slope(entry.argument());
            entry.value()
        },
    );
}

/// The gradient without the value. The terms are zero unless x is outside the domain or on its edge.
pub(super) fn gradient_alone<S: SlopedScalar>(tile: Tile, constants: Constants) {
    each::<S, true, false, true, true>(
        tile,
        constants,
        #[inline(always)]
        |entry, out| {
            let slope = entry.constants.factor * entry.phi.slope(entry.argument());
            *out = slope;
            (entry.argument() - (entry.x - entry.shift)).abs() + 0.0 * slope
        },
    );
}

pub(super) fn curvatures<S: SmoothScalar>(tile: Tile, constants: Constants) {
    write::<S, true, false>(
        tile,
        constants,
        #[inline(always)]
        |entry, _| entry.constants.factor * entry.phi.curvature(entry.argument()),
    );
}

pub(super) fn weights<S: HalfQuadraticScalar>(tile: Tile, constants: Constants) {
    write::<S, true, false>(
        tile,
        constants,
        #[inline(always)]
        |entry, _| entry.constants.factor * entry.phi.weight(entry.argument()),
    );
}

pub(super) fn prox_each<S: Scalar>(tile: Tile, constants: Constants) {
    write::<S, false, true>(
        tile,
        constants,
        #[inline(always)]
        |entry, v| {
            let step = entry.constants.step * entry.constants.factor * entry.u;
            entry.moved(
                v,
                #[inline(always)]
                |v| entry.phi.prox(v, step),
            )
        },
    );
}

/// For parameters that all entries share: what depends on them and the step alone is found once.
pub(super) fn uniform_prox<S: Scalar>(tile: Tile, constants: Constants) {
    let Tile { columns: [_, _, shift, first, second], out, .. } = tile;
    vectorized!(_ => {
        let constants = { constants };
        let (phi, step) = (S::from([first[0], second[0]]), constants.step * constants.factor);
        if S::CHEAP && !constants.is_shifted {
            for v in out.iter_mut() {
                *v = phi.prox(*v, step);
            }
            return;
        }
        for (v, &shift) in out.iter_mut().zip(shift) {
            let entry = Entry { phi, x: *v, u: 1.0, shift, constants };
            *v = entry.moved(*v, #[inline(always)] |v| phi.prox(v, step));
        }
    });
}

pub(super) fn project<S: Scalar>(tile: Tile, constants: Constants) {
    write::<S, false, false>(
        tile,
        constants,
        #[inline(always)]
        |entry, x| entry.moved(x, |t| entry.phi.domain().clamp(t)),
    );
}

pub(super) fn conjugate<S: ConvexScalar>(tile: Tile, constants: Constants) {
    measure::<S, false, true>(
        tile,
        constants,
        #[inline(always)]
        |entry| {
            entry.of_dual(
                #[inline(always)]
                |u| entry.phi.conjugate(u),
            ) + entry.u * entry.shift
        },
    );
}

pub(super) fn young_gap<S: ConvexScalar>(tile: Tile, constants: Constants) {
    measure::<S, true, true>(
        tile,
        constants,
        #[inline(always)]
        |entry| {
            let gap = entry.of_dual(
                #[inline(always)]
                |u| entry.phi.young_gap(entry.argument(), u),
            );
            if entry.x.abs() < f64::INFINITY { gap } else { entry.x.abs() }
        },
    );
}

pub(super) fn project_dual<S: ConvexScalar>(tile: Tile, constants: Constants) {
    write::<S, false, false>(
        tile,
        constants,
        #[inline(always)]
        |entry, u| entry.dual_domain().clamp(u),
    );
}

pub(super) fn gauge<S: ConvexScalar>(tile: Tile, constants: Constants) {
    measure::<S, false, true>(
        tile,
        constants,
        #[inline(always)]
        |entry| {
            let (domain, u) = (entry.dual_domain(), entry.u);
            let ratio =
                if u == 0.0 { 0.0 } else { u / if u > 0.0 { domain.high } else { domain.low } };
            // Shrinking helps only if the domain holds zero.
            let membership = if entry.is_dual_feasible() { 0.0 } else { f64::INFINITY };
            if domain.excess(0.0) <= 0.0 { ratio.abs() } else { membership }
        },
    );
}
