//! Sums whose prox is their terms' proxes, one after another (Yu, "On decomposing the proximal
//! map", 2013). That holds when the later map keeps the earlier term's subgradients.

use fenchel_core::{Form, Hessian, OperatorForm, Ramp, Result};
use fenchel_kernels::{Real, Values, array, memory};

use super::metric::prox_with;
use super::{Metric, Part};
use crate::iteration::Candidate;
use crate::specialized::variation::Variation;

/// What a term is, in the order in which proxes must run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// The total variation of a signal.
    Variation,
    /// A convex sum over the entries. `alike`: the same on each. `conic`: positively homogeneous.
    Separable {
        is_bounds: bool,
        alike: bool,
        conic: bool,
    },
    /// A function of the norms of groups.
    Radial,
    Other,
}

impl Kind {
    fn of<T: Real>(part: Part<T>) -> Self {
        let is_bounds = part.properties.indicator;
        match part.form() {
            Some(Form::Variation { .. }) => Self::Variation,
            Some(Form::Radial | Form::ColumnNorms { .. }) => Self::Radial,
            _ if !(part.is_separable() && part.properties.convex) => Self::Other,
            Some(Form::Ramps(ramps)) => {
                let is_alike = |Ramp { low, high, centre, compliance }: &Ramp| {
                    [low, high, centre, compliance].iter().all(|values| values.common().is_some())
                };
                let is_conic = |ramp: &Ramp| {
                    [&ramp.centre, &ramp.compliance]
                        .iter()
                        .all(|values| values.common() == Some(0.0))
                };
                let (alike, conic) = (ramps.iter().all(is_alike), ramps.iter().all(is_conic));
                Self::Separable { is_bounds, alike, conic }
            }
            _ => Self::Separable { is_bounds, alike: false, conic: false },
        }
    }

    /// Whether this prox may be followed by that of `later`.
    fn allows(self, later: Self) -> bool {
        match (self, later) {
            (Self::Variation, Self::Separable { alike, .. }) => alike,
            (Self::Separable { .. }, Self::Separable { is_bounds, .. }) => is_bounds,
            (Self::Separable { conic, .. }, Self::Radial) => conic,
            _ => false,
        }
    }
}

/// How one term's prox is taken.
enum Route<T> {
    Direct,
    /// Through an operator with LLᵀ = νI.
    Frame {
        bound: f64,
        image: Vec<T>,
        moved: Vec<T>,
        back: Vec<T>,
    },
    /// As the total variation that it spells out.
    Variation(Variation),
}

struct Stage<'p, T: Real> {
    part: Part<'p, T>,
    kind: Kind,
    route: Route<T>,
}

impl<'p, T: Real> Stage<'p, T> {
    fn new(part: Part<'p, T>) -> Option<Self> {
        let Some(operator) = part.operator else {
            return part.has_prox().then(|| Self {
                part,
                kind: Kind::of(part),
                route: Route::Direct,
            });
        };
        if let Some(OperatorForm::Differences { .. }) = operator.form() {
            let route = Route::Variation(Variation::recognize(part)?);
            return Some(Self { part, kind: Kind::Variation, route });
        }
        let bound = operator.frame_bound().filter(|&bound| bound > 0.0 && part.has_prox())?;
        let [image, moved] = [(); 2].map(|()| memory::zeros(part.length));
        let route = Route::Frame { bound, image, moved, back: memory::zeros(operator.shape().1) };
        Some(Self { part, kind: Kind::Other, route })
    }

    fn is_separable(&self) -> bool {
        !self.part.is_composed() && self.part.is_separable()
    }

    fn prox(&mut self, v: &mut [T], step: f64, factors: Option<&[T]>) -> Result<()> {
        match (&mut self.route, self.part.function.as_prox()) {
            (Route::Variation(variation), _) => variation.prox(v, step),
            (Route::Direct, Some(prox)) => prox_with(prox, v, step, factors),
            (Route::Frame { bound, image, moved, back }, Some(prox)) => {
                self.part.apply(v, image)?;
                array::copy(moved, image);
                prox.prox(moved, *bound * step)?;
                array::update(image, [moved], |image, [moved]| moved - image);
                array::add(v, 1.0 / *bound, self.part.pulled_back(image, back)?);
                Ok(())
            }
            (_, None) => unreachable!("a stage is made only of a term with a prox"),
        }
    }

    /// Offers the term's dual variable, given its subgradient with respect to x at `point`.
    fn offer(
        &mut self,
        point: &[T],
        subgradient: &[T],
        candidate: &mut Candidate<T>,
    ) -> Result<()> {
        match &mut self.route {
            Route::Direct => array::copy(candidate.dual_at(self.part, point), subgradient),
            Route::Variation(_) => Variation::integrate(subgradient, candidate.dual(self.part)),
            Route::Frame { bound, image, .. } => {
                let dual = candidate.dual_at(self.part, self.part.image(point, image)?);
                self.part.apply(subgradient, dual)?;
                array::scale(dual, 1.0 / *bound);
            }
        }
        Ok(())
    }
}

/// A diagonal quadratic ½xᵀHx + lᵀx plus terms whose proxes follow each other.
pub struct Chain<'p, T: Real> {
    quadratics: Vec<Part<'p, T>>,
    curvature: Values<'static>,
    stages: Vec<Stage<'p, T>>,
    /// l, then H where it varies, once a prox has needed them.
    terms: Option<[Vec<T>; 2]>,
    buffers: [Vec<T>; 3],
}

impl<'p, T: Real> Chain<'p, T> {
    /// The zero function on `length` entries.
    pub fn new(length: usize) -> Self {
        let buffers = [(); 3].map(|()| memory::zeros(length));
        let (quadratics, stages) = (Vec::new(), Vec::new());
        Self { quadratics, curvature: Values::Uniform(0.0), stages, terms: None, buffers }
    }

    /// The sum of `parts`, or the first that does not fit.
    pub fn of(parts: &[Part<'p, T>], length: usize) -> Result<Self, Part<'p, T>> {
        let mut chain = Self::new(length);
        parts.iter().find(|&&part| !chain.add(part)).map_or(Ok(chain), |&part| Err(part))
    }

    /// Adds `part`, unless the sum would lose its prox.
    pub fn add(&mut self, part: Part<'p, T>) -> bool {
        if let (None, Some(Hessian::Diagonal(entries))) = (part.operator, part.hessian()) {
            let entries = entries.common().map_or(entries, Values::Uniform);
            let fits = entries.length().is_none() || self.is_separable();
            if fits {
                self.curvature = self.curvature.combine(&entries, |a, b| a + b);
                self.quadratics.push(part);
            }
            return fits;
        }
        let Some(stage) = Stage::new(part) else {
            return false;
        };
        let commutes =
            |other: &Stage<T>| other.kind.min(stage.kind).allows(other.kind.max(stage.kind));
        let fits = self.stages.iter().all(commutes)
            && (self.curvature.length().is_none() || stage.is_separable());
        if fits {
            self.stages
                .insert(self.stages.partition_point(|other| other.kind <= stage.kind), stage);
        }
        fits
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'p, T>> {
        self.quadratics.iter().copied().chain(self.stages.iter().map(|stage| stage.part))
    }

    /// Whether it takes a metric.
    pub fn is_separable(&self) -> bool {
        self.stages.iter().all(Stage::is_separable)
    }

    /// A label for each entry, if it is a sum over the groups that share one, but not over entries.
    pub fn groups(&self, length: usize) -> Option<Vec<usize>> {
        let mut coupled = self.stages.iter().filter(|stage| !stage.is_separable());
        let part = coupled.next().filter(|_| coupled.next().is_none())?.part;
        part.function.as_prox().filter(|_| !part.is_composed())?.groups(length)
    }

    /// Its value at an output of its prox.
    pub fn value(&mut self, x: &[T]) -> Result<f64> {
        let mut total = 0.0;
        for part in self.quadratics.iter().chain(self.stages.iter().map(|stage| &stage.part)) {
            if !part.properties.indicator {
                total += part.function.value(part.image(x, &mut self.buffers[0])?)?;
            }
        }
        Ok(total)
    }

    /// v ← argminₓ f(x) + ‖x − v‖²/(2·step), in `metric`.
    pub fn prox(&mut self, v: &mut [T], mut step: f64, metric: &Metric<T>) -> Result<()> {
        let mut factors = metric.factors();
        if !self.quadratics.is_empty() {
            let [slope, curvatures] = match &mut self.terms {
                Some(terms) => terms,
                None => self.terms.insert(expand(&self.quadratics, &self.curvature, v.len())?),
            };
            // The quadratic only moves the centre of the prox, and shortens its step.
            if let (&Values::Uniform(h), None) = (&self.curvature, factors) {
                let shrink = 1.0 / (1.0 + step * h);
                array::update(v, [slope], move |v, [l]| (v - step * l) * shrink);
                step *= shrink;
            } else {
                if curvatures.is_empty() {
                    *curvatures = self.curvature.to_vec(v.len());
                }
                let shortened = &mut self.buffers[0];
                metric.update(shortened, [curvatures, curvatures], move |_, [h, _], f| {
                    f / (1.0 + step * f * h)
                });
                metric.update(v, [slope, shortened], move |v, [l, s], f| (v / f - step * l) * s);
                factors = Some(shortened);
            }
        }
        self.stages.iter_mut().try_for_each(|stage| stage.prox(v, step, factors))
    }

    /// Splits a subgradient of the sum at `point` among the terms.
    pub fn offer(&mut self, point: &[T], total: &[T], candidate: &mut Candidate<T>) -> Result<()> {
        let [rest, own, moved] = &mut self.buffers;
        array::copy(rest, total);
        for &part in &self.quadratics {
            array::add(rest, -1.0, candidate.offer_gradient(part, point)?);
        }
        let Some((last, earlier)) = self.stages.split_last_mut() else {
            return Ok(());
        };
        for stage in earlier {
            // Any step leads back to the point, and this one keeps the digits of both vectors.
            let ratio = array::norm(point) / array::norm(rest);
            let step = if ratio.is_normal() { ratio } else { 1.0 };
            Metric(None).advance(moved, point, step, rest);
            stage.prox(moved, step, None)?;
            let is_clamped = matches!(last.kind, Kind::Separable { .. }) && stage.is_separable();
            own.fill(T::default());
            if is_clamped {
                stage.part.subgradient(point, own)?;
            }
            // Where bounds move an entry on, the term's slope is the one at the bound.
            array::update(own, [point, rest, moved], move |at_bound, [p, u, moved]| {
                let is_moved = (moved - p).abs() > 8.0 * T::EPSILON * (p.abs() + (step * u).abs());
                if is_clamped && is_moved { at_bound } else { u + (p - moved) / step }
            });
            stage.offer(point, own, candidate)?;
            array::add(rest, -1.0, own);
        }
        last.offer(point, rest, candidate)
    }
}

/// The sum of the `quadratics`' slopes at zero, and their curvature if it varies.
fn expand<T: Real>(
    quadratics: &[Part<T>],
    curvature: &Values,
    length: usize,
) -> Result<[Vec<T>; 2]> {
    let [zero, mut slope, mut total] = [(); 3].map(|()| memory::zeros(length));
    for smooth in quadratics.iter().filter_map(|part| part.function.as_smooth()) {
        smooth.gradient(&zero, &mut slope)?;
        array::add(&mut total, 1.0, &slope);
    }
    Ok([total, curvature.to_vec(curvature.length().unwrap_or(0))])
}
