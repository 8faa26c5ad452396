//! The sum of the smooth terms. A point carries its images Lⱼx, so that combining points, or
//! searching along a line, needs no product.

use fenchel_core::{
    Eigenvalue, Error, Hessian, Result, RowLoss, Smooth, largest_eigenvalue_within,
};
use fenchel_kernels::{Real, RoundTrip, array, memory};

use super::{Metric, Part, Structure};

/// Iterations after which images that were only updated are computed afresh.
pub const REFRESH: usize = 50;

/// The Lanczos steps that find an eigenvalue to a few percent, and to half of one for certain.
const ROUGH_STEPS: usize = 8;
const SHARP_STEPS: usize = 100;

/// A lower bound on an eigenvalue, if that is beyond `limit`. A sharp `estimate` costs as much as a
/// short run, so a rough one that is well inside will do.
pub fn eigenvalue_beyond(
    limit: f64,
    estimate: &mut dyn FnMut(usize) -> Result<Eigenvalue>,
) -> Result<Option<f64>> {
    if estimate(ROUGH_STEPS)?.lower <= 0.8 * limit {
        return Ok(None);
    }
    Ok(Some(estimate(SHARP_STEPS)?.lower).filter(|&lower| lower > limit))
}

/// x, and Lⱼx for each composed term.
#[derive(Clone)]
pub struct Point<T> {
    pub x: Vec<T>,
    images: Vec<Vec<T>>,
}

/// ∇fⱼ(Lⱼx) for each term.
pub type Slopes<T> = Vec<Vec<T>>;

impl<T: Real> Point<T> {
    /// The argument of the `j`th smooth term.
    pub fn image(&self, j: usize) -> &[T] {
        if self.images[j].is_empty() { &self.x } else { &self.images[j] }
    }

    /// self ← `rule`(self, a, b), which must be linear.
    pub fn combine(
        &mut self,
        [a, b]: [&Self; 2],
        rule: impl Fn(f64, [f64; 2]) -> f64 + Sync + Copy,
    ) {
        array::update(&mut self.x, [&a.x, &b.x], rule);
        for ((out, a), b) in self.images.iter_mut().zip(&a.images).zip(&b.images) {
            array::update(out, [a, b], rule);
        }
    }
}

/// h(x) = Σ fⱼ(Lⱼx), over smooth terms.
pub struct SmoothSum<'p, T: Real> {
    pub parts: Vec<Part<'p, T>>,
    /// A loss by rows that is read once for a gradient, and the number of its term.
    one_pass: Option<(usize, &'p dyn RowLoss, RoundTrip<'p>)>,
    buffer: Vec<T>,
}

impl<'p, T: Real> SmoothSum<'p, T> {
    pub fn new(parts: Vec<Part<'p, T>>, dimension: usize) -> Self {
        let one_pass = parts.iter().enumerate().find_map(|(j, &part)| {
            let loss = part.function.as_row_loss().filter(|loss| loss.outputs() == 1)?;
            Some((j, loss, part.round_trip()?))
        });
        Self { parts, one_pass, buffer: memory::zeros(dimension) }
    }

    fn functions(&self) -> impl Iterator<Item = &'p dyn Smooth<T>> {
        self.parts.iter().filter_map(|part| part.function.as_smooth())
    }

    pub fn origin(&self) -> Point<T> {
        let image =
            |part: &Part<T>| memory::zeros(if part.is_composed() { part.length } else { 0 });
        Point {
            x: memory::zeros(self.buffer.len()),
            images: self.parts.iter().map(image).collect(),
        }
    }

    pub fn slopes(&self) -> Slopes<T> {
        self.parts.iter().map(|part| memory::zeros(part.length)).collect()
    }

    /// A point near `start` where h is finite. It is moved only if the caller did not give it.
    pub fn finite_start(&self, structure: &Structure<T>, start: &[T]) -> Result<Point<T>> {
        let mut point = self.origin();
        if self.parts.iter().all(|part| part.is_quadratic()) {
            point.x.copy_from_slice(start);
            return self.map(&mut point).map(|()| point);
        }
        let mut outside = None;
        for attempt in 0..if structure.start.is_some() { 1 } else { 3 } {
            point.x.copy_from_slice(start);
            match attempt {
                0 => {}
                1 => {
                    let barriers = self.parts.iter().filter(|p| !p.is_composed() && p.has_domain());
                    for prox in barriers.filter_map(|part| part.function.as_prox()) {
                        prox.prox(&mut point.x, structure.scales()?.step(1.0))?;
                    }
                }
                _ => {
                    let size = structure.scales()?.point / (start.len() as f64).sqrt();
                    point.x.fill(T::from_f64(size));
                }
            }
            self.map(&mut point)?;
            outside = None;
            for (j, &part) in self.parts.iter().enumerate() {
                if !(part.properties.opaque || part.function.value(point.image(j))?.is_finite()) {
                    outside = Some(part);
                }
            }
            if outside.is_none() {
                break;
            }
        }
        outside.map_or(Ok(point), |part| {
            let reason =
                format!("{} is not finite there; start where it is", structure.label(part));
            Err(Error::invalid("x0", reason))
        })
    }

    /// Scales a start of our own to where a logarithmic barrier would balance linear terms, if h is
    /// lower there.
    pub fn rescale(&self, point: &mut Point<T>) -> Result<()> {
        let mut slopes = self.slopes();
        let before = self.evaluate(point, &mut slopes)?;
        let (mut outward, mut inward) = (0.0, 0.0);
        for (j, (part, slope)) in self.parts.iter().zip(&slopes).enumerate() {
            let along = array::dot(slope, point.image(j));
            if part.has_domain() { outward -= along } else { inward += along }
        }
        let factor = outward / inward;
        if factor.is_normal() && factor > 0.0 {
            let mut scaled = self.origin();
            scaled.combine([point, point], move |_, [x, _]| factor * x);
            if self.value(&scaled)? < before {
                *point = scaled;
            }
        }
        Ok(())
    }

    /// Brings the images up to date with x.
    pub fn map(&self, point: &mut Point<T>) -> Result<()> {
        for (part, image) in self.parts.iter().zip(&mut point.images) {
            part.image(&point.x, image)?;
        }
        Ok(())
    }

    /// h at the point.
    pub fn value(&self, point: &Point<T>) -> Result<f64> {
        self.parts.iter().enumerate().map(|(j, part)| part.function.value(point.image(j))).sum()
    }

    /// Writes each term's slope, and returns h.
    pub fn evaluate(&self, point: &Point<T>, slopes: &mut Slopes<T>) -> Result<f64> {
        let terms = self.functions().zip(slopes).enumerate();
        terms.map(|(j, (function, slope))| function.gradient(point.image(j), slope)).sum()
    }

    /// gradient ← ΣLⱼᵀslopeⱼ
    pub fn pull_back(&mut self, slopes: &Slopes<T>, gradient: &mut [T]) -> Result<()> {
        let pairs = self.parts.iter().copied().zip(slopes.iter().map(Vec::as_slice));
        Part::sum_adjoints(pairs, gradient, &mut self.buffer)
    }

    /// The derivative along `direction`, where the slopes are these.
    pub fn derivative(slopes: &Slopes<T>, direction: &Point<T>) -> f64 {
        slopes.iter().enumerate().map(|(j, slope)| array::dot(slope, direction.image(j))).sum()
    }

    /// The modulus of strong convexity that the terms on x itself guarantee.
    pub fn strong_convexity(&self) -> f64 {
        let modulus = |part: &Part<T>| {
            let least = part.operator.map_or(Some(1.0), |operator| {
                operator.spectrum().map(|s| s.eigenvalues.stored().fold(f64::INFINITY, f64::min))
            });
            part.properties.strong_convexity * least.unwrap_or(0.0)
        };
        self.parts.iter().map(modulus).sum()
    }

    /// A Lipschitz constant of the gradient in `metric`, if one is known without iterating.
    pub fn lipschitz(&self, metric: &Metric<T>) -> Option<f64> {
        let own = |part: &Part<T>| {
            let is_stored = matches!(part.hessian(), Some(Hessian::Operator(..)));
            let norm = part.operator.map_or(Some(1.0), |operator| operator.norm_bound())?;
            Some(
                part.function
                    .as_smooth()
                    .filter(|_| !is_stored && metric.is_uniform())?
                    .lipschitz()?
                    * norm
                    * norm,
            )
        };
        self.parts.iter().map(own).try_fold(0.0, |total, own| Some(total + own?))
    }

    /// ∇h(x), by way of a `point` and its `slopes`. Returns h(x).
    pub fn gradient(
        &mut self,
        x: &[T],
        point: &mut Point<T>,
        slopes: &mut Slopes<T>,
        gradient: &mut [T],
    ) -> Result<f64> {
        array::copy(&mut point.x, x);
        let is_plain = |j: usize| self.one_pass.as_ref().is_none_or(|(own, ..)| j != *own);
        let mut value = 0.0;
        for (j, function) in self.functions().enumerate().filter(|&(j, _)| is_plain(j)) {
            value +=
                function.gradient(self.parts[j].image(x, &mut point.images[j])?, &mut slopes[j])?;
        }
        let pairs =
            (0..slopes.len()).filter(|&j| is_plain(j)).map(|j| (self.parts[j], &slopes[j][..]));
        Part::sum_adjoints(pairs, gradient, &mut self.buffer)?;
        if let Some((j, loss, pass)) = &self.one_pass {
            let outputs =
                [&mut point.images[*j], &mut slopes[*j], &mut self.buffer].map(|v| &mut v[..]);
            pass.run(x, &|first, z, slopes| loss.slopes_from(first, z, slopes), outputs);
            array::add(gradient, 1.0, &self.buffer);
            value += self.parts[*j].function.value(point.image(*j))?;
        }
        Ok(value)
    }

    /// Refuses the `step` of an `option` if step × L is certain to pass a `limit`, which has a `name`.
    /// L is a curvature that h has everywhere in some direction.
    pub fn check_step(
        &mut self,
        (option, step): (&str, f64),
        (limit, name): (f64, &str),
        metric: &Metric<T>,
    ) -> Result<()> {
        if self.parts.is_empty() || !self.parts.iter().all(|part| part.properties.convex) {
            return Ok(());
        }
        let least = |part: Part<T>| Some(part.properties.strong_convexity);
        let estimate = &mut |steps| self.curvature_within(steps, metric, &least);
        eigenvalue_beyond(limit / step, estimate)?.map_or(Ok(()), |curvature| {
            let reason = format!(
                "{option} {step} diverges: {option} × L must be below {name}, and L is at least {curvature:.6e}"
            );
            Err(Error::invalid("options", reason))
        })
    }

    /// The largest eigenvalue of ΣLⱼᵀHⱼLⱼ, where Hⱼ is the Hessian if constant and else `bound`.
    pub fn top_curvature(
        &mut self,
        metric: &Metric<T>,
        bound: &dyn Fn(Part<'p, T>) -> Option<f64>,
    ) -> Result<Eigenvalue> {
        self.curvature_within(SHARP_STEPS, metric, bound)
    }

    fn curvature_within(
        &mut self,
        steps: usize,
        metric: &Metric<T>,
        bound: &dyn Fn(Part<'p, T>) -> Option<f64>,
    ) -> Result<Eigenvalue> {
        let (mut point, mut slopes, mut pulled) = (self.origin(), self.slopes(), self.origin().x);
        largest_eigenvalue_within(pulled.len(), steps, |x: &[T], out| {
            metric.colour(&mut point.x, x, 1.0);
            self.map(&mut point)?;
            self.apply_curvatures(&point, bound, &mut slopes)?;
            self.pull_back(&slopes, &mut pulled)?;
            metric.colour(out, &pulled, 1.0);
            Ok(())
        })
    }

    /// slopeⱼ ← HⱼLⱼx, where Hⱼ is the Hessian if that is constant, and else `bound`.
    fn apply_curvatures(
        &self,
        point: &Point<T>,
        bound: &dyn Fn(Part<'p, T>) -> Option<f64>,
        slopes: &mut Slopes<T>,
    ) -> Result<()> {
        for (j, (&part, slope)) in self.parts.iter().zip(slopes).enumerate() {
            let image = point.image(j);
            match part.hessian() {
                Some(Hessian::Operator(factor, operator)) => {
                    operator.apply(image, slope)?;
                    array::scale(slope, factor);
                }
                Some(Hessian::Diagonal(entries)) if entries.length().is_some() => {
                    for (i, (slope, &z)) in slope.iter_mut().zip(image).enumerate() {
                        *slope = T::from_f64(entries.at(i)) * z;
                    }
                }
                _ => {
                    let curvature = bound(part).unwrap_or(f64::NAN);
                    array::assign(slope, [image], move |[z]| curvature * z);
                }
            }
        }
        Ok(())
    }

    /// A bound on the second derivative along `direction`, or NaN if a term has none.
    pub fn curvature_along(&self, direction: &Point<T>, slopes: &mut Slopes<T>) -> Result<f64> {
        self.apply_curvatures(direction, &Part::lipschitz, slopes)?;
        Ok(Self::derivative(slopes, direction))
    }
}
