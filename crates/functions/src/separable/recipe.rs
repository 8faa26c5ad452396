//! Collects the loops and the facts that a scalar function has to offer.

use std::marker::PhantomData;
use std::sync::Arc;

use fenchel_core::{Form, Interval, Properties};
use fenchel_kernels::Values;

use super::loops::Loop;
use super::{Separable, loops, rows};
use crate::scalar::{ConvexScalar, HalfQuadraticScalar, Scalar, SlopedScalar, SmoothScalar};

/// The parameters of a scalar function, entry by entry. They agree in length.
#[derive(Debug)]
pub(crate) struct Parameters<'a>(pub [Values<'a>; 2]);

impl Parameters<'_> {
    pub(super) fn length(&self) -> Option<usize> {
        self.0[0].length().or(self.0[1].length())
    }

    #[inline(always)]
    pub(super) fn at(&self, i: usize) -> [f64; 2] {
        [self.0[0].at(i), self.0[1].at(i)]
    }

    fn scalars<S: From<[f64; 2]>>(&self) -> impl Iterator<Item = S> {
        (0..self.length().unwrap_or(1)).map(|i| S::from(self.at(i)))
    }

    /// A quantity of each entry's function: a single number if they all agree.
    pub(crate) fn map<S: From<[f64; 2]>>(&self, quantity: impl Fn(S) -> f64) -> Values<'static> {
        let mut quantities = self.scalars().map(&quantity);
        match quantities.next() {
            Some(first) if quantities.all(|other| other == first) => first.into(),
            _ => self.scalars().map(quantity).collect::<Vec<_>>().into(),
        }
    }
}

type Formula = for<'f> fn(&'f Parameters<'f>) -> Form<'f, f64>;

#[derive(Clone, Copy, Debug)]
pub(super) struct DualLoops {
    pub conjugate: Loop,
    pub young_gap: Loop,
    pub project: Loop,
    pub gauge: Loop,
}

/// Σ φᵢ(tᵢ), before any factor or shift.
#[derive(Debug)]
pub(super) struct Sum<'a> {
    pub parameters: Parameters<'a>,
    pub properties: Properties,
    pub is_homogeneous: bool,
    pub lipschitz: Option<f64>,
    pub hessian: Option<Values<'static>>,
    pub form: Option<Formula>,
    pub value: Loop,
    pub uniform_prox: Loop,
    pub prox_each: Loop,
    pub project: Option<Loop>,
    pub gradient: Option<Loop>,
    pub gradient_alone: Option<Loop>,
    pub curvatures: Option<Loop>,
    pub weights: Option<Loop>,
    pub dual: Option<DualLoops>,
    pub slopes: Option<rows::Slopes>,
    pub curvature_bound: Option<fn([f64; 2]) -> f64>,
}

/// A [`Separable`] in the making. Each step adds what one more trait of `S` allows.
pub(crate) struct Recipe<'a, S> {
    sum: Sum<'a>,
    shift: Values<'a>,
    scalar: PhantomData<S>,
}

impl<'a, S: Scalar> Recipe<'a, S> {
    pub(crate) fn new(parameter: Values<'a>) -> Self {
        Self::with_pair(parameter, 0.0.into())
    }

    /// A function that is not declared [`convex`](Self::convex) must be bounded below.
    pub(crate) fn with_pair(first: Values<'a>, second: Values<'a>) -> Self {
        let sum = Sum {
            parameters: Parameters([first, second]),
            properties: Properties { bounded_below: true, ..Properties::default() },
            is_homogeneous: false,
            lipschitz: None,
            hessian: None,
            form: None,
            value: loops::value::<S>,
            uniform_prox: loops::uniform_prox::<S>,
            prox_each: loops::prox_each::<S>,
            project: if S::RESTRICTED { Some(loops::project::<S>) } else { None },
            gradient: None,
            gradient_alone: None,
            curvatures: None,
            weights: None,
            dual: None,
            slopes: None,
            curvature_bound: None,
        };
        Self { sum, shift: 0.0.into(), scalar: PhantomData }
    }

    pub(crate) fn centred(self, shift: Values<'a>) -> Self {
        Self { shift, ..self }
    }

    pub(crate) fn form(mut self, form: Formula) -> Self {
        self.sum.form = Some(form);
        self
    }

    pub(crate) fn indicator(mut self) -> Self {
        self.sum.properties.indicator = true;
        self
    }

    pub(crate) fn homogeneous(mut self) -> Self {
        self.sum.is_homogeneous = true;
        self
    }

    pub(crate) fn convex(mut self) -> Self
    where
        S: ConvexScalar,
    {
        let Sum { parameters, properties, .. } = &mut self.sum;
        let room = |phi: S| -phi.dual_domain().excess(0.0);
        properties.convex = true;
        properties.coercive = parameters.scalars().all(|phi| room(phi) > 0.0);
        properties.bounded_below = properties.coercive
            || parameters.scalars().all(|phi| room(phi) >= 0.0 && phi.conjugate(0.0).is_finite());
        self.sum.dual = Some(DualLoops {
            conjugate: loops::conjugate::<S>,
            young_gap: loops::young_gap::<S>,
            project: loops::project_dual::<S>,
            gauge: loops::gauge::<S>,
        });
        self
    }

    /// Offers its slopes as subgradients.
    pub(crate) fn kinked(mut self) -> Self
    where
        S: SlopedScalar,
    {
        self.sum.gradient = Some(loops::gradient::<S>);
        self.sum.slopes = Some(rows::Slopes::of::<S>());
        self
    }

    pub(crate) fn smooth(mut self) -> Self
    where
        S: SmoothScalar,
    {
        let sum = &mut self.sum;
        let ranges = || sum.parameters.scalars().map(S::curvature_range);
        let hull =
            |a: Interval, b: Interval| Interval { low: a.low.min(b.low), high: a.high.max(b.high) };
        let range = ranges().reduce(hull).unwrap_or(Interval { low: 0.0, high: 0.0 });
        sum.properties.strong_convexity = range.low.max(0.0);
        sum.lipschitz = Some(range.high).filter(|bound| bound.is_finite());
        if ranges().all(|range| range.low == range.high) {
            sum.hessian = Some(sum.parameters.map(|phi: S| phi.curvature(0.0)));
        }
        sum.gradient = Some(loops::gradient::<S>);
        sum.gradient_alone = if S::CHEAP { None } else { Some(loops::gradient_alone::<S>) };
        sum.curvatures = Some(loops::curvatures::<S>);
        sum.slopes = Some(rows::Slopes::of::<S>());
        sum.curvature_bound = Some(rows::curvature_bound::<S>);
        self
    }

    pub(crate) fn half_quadratic(mut self) -> Self
    where
        S: HalfQuadraticScalar,
    {
        self.sum.weights = Some(loops::weights::<S>);
        self.smooth()
    }

    pub(crate) fn named(self, name: &'static str) -> Separable<'a> {
        Separable { name, sum: Arc::new(self.sum), factor: 1.0, shift: Arc::new(self.shift) }
    }
}
