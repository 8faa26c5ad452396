//! The function under test: where to try it, and how exact it can be there.

use std::cell::{Cell, RefCell};

use fenchel_core::{Error, Function, Properties, Result};
use fenchel_kernels::Real;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::point::Point;

/// A point of the domain.
pub(super) struct Sample {
    pub point: Point,
    /// How far it may be from the point that was meant.
    pub blur: f64,
    pub value: f64,
    /// How far the value moves if the point moves within the tolerance.
    pub noise: f64,
}

pub(super) struct Subject<'f, T: Real> {
    pub function: &'f dyn Function<T>,
    pub properties: Properties,
    pub tolerance: f64,
    /// A function that is given by its prox alone has none.
    pub has_values: bool,
    /// How many more subgradients had a finite conjugate than an infinite one.
    pub finite_lead: Cell<i64>,
    /// Near its minimizers, if it has any. Errors are relative to this too, as they are to a shift.
    centre: Point,
    /// What its values lose to constants that cancel.
    floor: f64,
    rng: RefCell<Xoshiro256PlusPlus>,
}

impl<'f, T: Real> Subject<'f, T> {
    pub fn new(
        function: &'f dyn Function<T>,
        length: usize,
        seed: u64,
        tolerance: f64,
    ) -> Result<Self> {
        let mut subject = Self {
            function,
            properties: function.properties(),
            tolerance,
            has_values: true,
            finite_lead: 0.into(),
            centre: Point(vec![0.0; length]),
            floor: 0.0,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed).into(),
        };
        let (origin, unit) = (subject.centre.clone(), subject.random(1.0));
        let step = if subject.properties.bounded_below { 1e8 } else { 1.0 };
        if let Some(centre) = subject.prox(&origin, step)? {
            subject.require("the prox must be finite", centre.is_finite())?;
            subject.centre = centre;
            subject.has_values = match subject.value(&subject.centre) {
                Err(Error::Invalid { .. }) => false,
                value => !(value?.is_nan() && subject.value(&unit)?.is_nan()),
            };
        }
        let height = |x| Ok::<_, Error>(subject.inside(x, 1.0)?.map_or(0.0, |x| x.value.abs()));
        subject.floor = 64.0 * (T::EPSILON * height(&origin)? + f64::EPSILON * height(&unit)?);
        Ok(subject)
    }

    pub fn failure(&self, reason: String) -> Error {
        Error::invalid("function", format!("{}: {reason}", self.function.name()))
    }

    pub fn require(&self, rule: &str, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.failure(format!("{rule}, but that fails"))) }
    }

    /// Fails unless `excess` is at most `allowed`, which NaN is not.
    pub fn bound(&self, rule: &str, excess: f64, allowed: f64, place: &Point) -> Result<()> {
        if excess <= allowed + f64::MIN_POSITIVE.sqrt() {
            return Ok(());
        }
        Err(self.failure(format!(
            "{rule}, but that fails by {excess:.3e} (rounding explains {allowed:.1e}) at a point of norm {:.1e}",
            place.norm()
        )))
    }

    /// Entries spread evenly over ±2·scale.
    pub fn random(&self, scale: f64) -> Point {
        let entry = |_, _| 2.0 * scale * self.rng.borrow_mut().random_range(-1.0..1.0);
        self.centre.map(entry).rounded::<T>()
    }

    /// A random point around the origin or the function's centre.
    pub fn draw(&self, scale: f64, centred: bool) -> Point {
        (&self.random(scale) + &(&self.centre * f64::from(centred))).rounded::<T>()
    }

    /// How far a point that is computed from these may be off.
    pub fn blur(&self, points: &[&Point]) -> f64 {
        self.tolerance * (self.centre.norm() + points.iter().map(|x| x.norm()).sum::<f64>())
    }

    /// What `action` makes of x in the function's own precision, and what it returns.
    pub fn call<R>(
        &self,
        x: &Point,
        action: impl FnOnce(&mut [T]) -> Result<R>,
    ) -> Result<(Point, R)> {
        let mut entries = x.entries::<T>();
        let result = action(&mut entries)?;
        Ok((Point::of(&entries), result))
    }

    pub fn value(&self, x: &Point) -> Result<f64> {
        self.function.value(&x.entries())
    }

    pub fn prox(&self, v: &Point, step: f64) -> Result<Option<Point>> {
        self.function.as_prox().map(|prox| Ok(self.call(v, |v| prox.prox(v, step))?.0)).transpose()
    }

    pub fn project(&self, x: &Point) -> Result<Point> {
        let domain = self.function.as_domain();
        Ok(self.call(x, |x| domain.map_or(Ok(()), |domain| domain.project(x)))?.0)
    }

    /// Twice the most that `measure` differs from `value` at a few points near x where it is finite.
    /// Entries move by the tolerance, and the whole by `reach` more.
    pub fn spread(
        &self,
        x: &Point,
        value: f64,
        reach: f64,
        measure: impl Fn(&Point) -> Result<f64>,
    ) -> Result<f64> {
        let (mut spread, each) = (0.0, reach / (x.0.len() as f64).sqrt());
        for _ in 0..2 {
            let moves = self.random(1.0).map(|i, r| r * (self.tolerance * x.0[i].abs() + each));
            for change in [measure(&(x + &moves))? - value, measure(&(x - &moves))? - value] {
                spread = if change.is_finite() { change.abs().max(spread) } else { spread };
            }
        }
        Ok(2.0 * spread + self.tolerance * value.abs())
    }

    /// x with its value, if that is finite.
    pub fn sample(&self, x: &Point) -> Result<Option<Sample>> {
        self.sample_within(x, self.blur(&[]))
    }

    /// The same for a point that may be off by `blur`.
    pub fn sample_within(&self, x: &Point, blur: f64) -> Result<Option<Sample>> {
        let point = x.rounded::<T>();
        let value = if self.has_values { self.value(&point)? } else { f64::NAN };
        if !value.is_finite() {
            return Ok(None);
        }
        let spread = match self.properties.indicator {
            true => 0.0,
            false => self.spread(&point, value, blur, |x| self.value(&self.project(x)?))?,
        };
        Ok(Some(Sample { point, blur, value, noise: spread + self.floor }))
    }

    /// A point of the domain that is made from v, if one is found.
    pub fn inside(&self, v: &Point, scale: f64) -> Result<Option<Sample>> {
        let prox = self.prox(v, scale)?;
        let candidates =
            [Some(v.clone()), prox, Some(self.project(v)?), Some(v.map(|_, t| t.abs()))];
        candidates.iter().flatten().find_map(|x| self.sample(x).transpose()).transpose()
    }
}
