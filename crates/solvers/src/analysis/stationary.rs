//! What kind of stationary point a point is, by the signs of its extreme curvatures.

use fenchel_core::{Control, Error, Function, Operator, Result};
use fenchel_kernels::{array, threads};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::extremes::{Eigenpair, extremes, random_direction};

/// The relative error of a product with a given Hessian, and the least of one by differences.
const ROUNDING: f64 = 64.0 * f64::EPSILON;
const DIFFERENCING: f64 = 1e-9;
/// The step of a difference, relative to the length over which the function changes.
const STEP: f64 = 1e-5;
/// The most stiff parts that are taken off the gradient, in search of a slope that they hide.
const PEELINGS: usize = 8;

/// What second derivatives say of a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointKind {
    /// Every curvature is positive: a strict local minimum.
    Minimum,
    /// Every curvature is negative: a strict local maximum.
    Maximum,
    /// Some curvature is negative, and not all are.
    StrictSaddle,
    /// The least curvature cannot be told from zero, so higher derivatives decide.
    Degenerate,
    /// The gradient does not vanish.
    NotStationary,
}

impl PointKind {
    /// The name that Python shows.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Minimum => "minimum",
            Self::Maximum => "maximum",
            Self::StrictSaddle => "strict saddle",
            Self::Degenerate => "degenerate",
            Self::NotStationary => "not stationary",
        }
    }
}

/// The kind of a point, and the evidence.
#[derive(Clone, Debug, PartialEq)]
pub struct Classification {
    /// The verdict.
    pub kind: PointKind,
    /// The least and the greatest eigenvalue of the Hessian.
    pub curvatures: [f64; 2],
    /// A unit vector along which the function falls, if one is known: that of the least curvature,
    /// or against the gradient at a point that is not stationary.
    pub direction: Option<Vec<f64>>,
}

/// Classifies a stationary point with this symmetric `hessian`.
pub fn classify_hessian(hessian: &dyn Operator<f64>, control: Control) -> Result<Classification> {
    let (watch, (rows, length)) = (control.start()?, hessian.shape());
    let refuse = |why: String| Err(Error::invalid("objective", format!("a Hessian must be {why}")));
    if rows != length || length == 0 {
        return refuse(format!("square, not {rows} by {length}"));
    }
    threads::install(control.threads, hessian.work(), || {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(control.seed);
        let [u, v] = [(); 2].map(|()| random_direction(length, &mut rng));
        let (mut hu, mut hv) = (vec![0.0; length], vec![0.0; length]);
        hessian.apply(&u, &mut hu).and_then(|()| hessian.apply(&v, &mut hv))?;
        let size = array::norm(&hu).max(array::norm(&hv));
        let skew = (array::dot(&v, &hu) - array::dot(&u, &hv)).abs() * (length as f64).sqrt();
        if skew > 1e-4 * size {
            return refuse("symmetric".into());
        }
        let apply = &mut |v: &[f64], out: &mut [f64]| hessian.apply(v, out);
        let ends = extremes((apply, length), ROUNDING, &mut rng, &watch)?;
        let doubt = ROUNDING * largest(&ends) + skew;
        Ok(judge(ends, [doubt; 2]))
    })
}

/// Classifies the point `x` of a smooth `function`, from its gradients alone.
///
/// The point is stationary if a move of [`Control::tol`] times its length, which counts as at least
/// one, could account for the gradient at the greatest curvature, and a move of √tol times its
/// length at the curvature of each direction that is tried.
pub fn classify_stationary_point(
    function: &dyn Function<f64>,
    x: &[f64],
    control: Control,
) -> Result<Classification> {
    if x.is_empty() || function.dimension().is_some_and(|length| length != x.len()) {
        return Err(Error::invalid("x", format!("{} entries do not fit the objective", x.len())));
    }
    if let Some(i) = x.iter().position(|entry| !entry.is_finite()) {
        return Err(Error::invalid("x", format!("entry {i} is {}", x[i])));
    }
    function.check_length(x.len())?;
    let watch = control.start()?;
    threads::install(control.threads, 8 * x.len(), || {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(control.seed);
        let (mut probe, mut gradient) = (Probe::new(function, x), vec![0.0; x.len()]);
        if !gradient_at(function, x, &mut gradient)? {
            return Err(Error::invalid("x", "the objective or its gradient is not finite there"));
        }
        let noise = probe.choose_length(&random_direction(x.len(), &mut rng))?.max(DIFFERENCING);
        let apply = &mut |v: &[f64], out: &mut [f64]| probe.product(v, 0.0, 1.0, out);
        let ends = extremes((apply, x.len()), noise.min(1e-4), &mut rng, &watch)?;
        let slope = array::norm(&gradient);
        let (reach, least) = (control.tol.sqrt() * probe.length, noise.min(1e-4) * largest(&ends));
        if slope > control.tol * probe.length * largest(&ends)
            || probe.finds_slope(&gradient, &gradient, reach, least)?
            || probe.finds_slope(&gradient, &ends[0].vector, reach, least)?
        {
            array::scale(&mut gradient, -1.0 / slope);
            let (kind, curvatures) = (PointKind::NotStationary, ends.map(|end| end.value));
            return Ok(Classification { kind, curvatures, direction: Some(gradient) });
        }

        // Beside a curve of stationary points, the curvature along it goes with the gradient.
        let mut doubts = [DIFFERENCING * largest(&ends) + 4.0 * slope / probe.length; 2];
        for (doubt, Eigenpair { value, vector, .. }) in doubts.iter_mut().zip(&ends) {
            // A curvature must hold under a longer difference, and as far as Newton's step reaches.
            let reach = -2.0 * array::dot(&gradient, vector) / value;
            for (shift, stretch) in [(0.0, 2.0), (reach, 1.0)] {
                if value.abs() > *doubt {
                    *doubt += 2.0 * (probe.curvature(vector, shift, stretch)? - value).abs();
                }
            }
        }
        let mut verdict = judge(ends, doubts);
        if let Some(direction) =
            verdict.direction.as_mut().filter(|v| array::dot(v, &gradient) > 0.0)
        {
            array::scale(direction, -1.0);
        }
        Ok(verdict)
    })
}

fn largest([least, greatest]: &[Eigenpair; 2]) -> f64 {
    least.value.abs().max(greatest.value.abs())
}

/// The least curvature found is never below the true one, so a negative one needs no convergence.
fn judge([least, greatest]: [Eigenpair; 2], doubts: [f64; 2]) -> Classification {
    let descends = least.value < -doubts[0];
    let kind = match descends {
        true if greatest.value + greatest.error < -doubts[1] => PointKind::Maximum,
        true => PointKind::StrictSaddle,
        false if least.value - least.error > doubts[0] => PointKind::Minimum,
        false => PointKind::Degenerate,
    };
    let curvatures = [least.value, greatest.value];
    Classification { kind, curvatures, direction: descends.then_some(least.vector) }
}

/// Writes the gradient, and says whether it is finite.
fn gradient_at(function: &dyn Function<f64>, x: &[f64], out: &mut [f64]) -> Result<bool> {
    let lack = || Error::invalid("objective", format!("{} has no gradient", function.name()));
    let value = function.as_smooth().ok_or_else(lack)?.gradient(x, out)?;
    Ok(!value.is_infinite() && array::max_norm(out).is_finite())
}

/// Products with the Hessian, by central differences of the gradient.
struct Probe<'a> {
    function: &'a dyn Function<f64>,
    x: &'a [f64],
    /// The distance over which the function changes.
    length: f64,
    buffers: [Vec<f64>; 2],
}

impl<'a> Probe<'a> {
    fn new(function: &'a dyn Function<f64>, x: &'a [f64]) -> Self {
        let buffers = [x.to_vec(), x.to_vec()];
        Self { function, x, length: array::norm(x).max(1.0), buffers }
    }

    /// Shortens the length until differences along `v` agree. Returns their relative error.
    fn choose_length(&mut self, v: &[f64]) -> Result<f64> {
        let (mut short, mut long) = (v.to_vec(), v.to_vec());
        let mut best = (f64::INFINITY, self.length);
        for _ in 0..8 {
            if self.difference(v, 0.0, 1.0, &mut short)?
                && self.difference(v, 0.0, 2.0, &mut long)?
            {
                let apart = array::distance(&short, &long);
                // Steps that rounding swallows agree on zero, which counts only at the first length.
                let is_flat = apart == 0.0 && best.0 == f64::INFINITY;
                let error = if is_flat { 0.0 } else { apart / array::norm(&short) };
                best = if error < 0.5 * best.0 { (error, self.length) } else { best };
            }
            if best.0 < 1e-6 || self.length < 1e-6 * array::max_norm(self.x) {
                break;
            }
            self.length /= 100.0;
        }
        self.length = best.1;
        Ok(best.0)
    }

    /// out ← the Hessian at x + shift·v times v, by `stretch` times the usual step, if that is finite.
    fn difference(&mut self, v: &[f64], shift: f64, stretch: f64, out: &mut [f64]) -> Result<bool> {
        let (step, [point, behind]) = (stretch * STEP * self.length, &mut self.buffers);
        for (offset, gradient) in [(shift + step, &mut *out), (shift - step, &mut behind[..])] {
            array::assign(point, [self.x, v], move |[x, v]| x + offset * v);
            if !gradient_at(self.function, point, gradient)? {
                return Ok(false);
            }
        }
        array::update(out, [behind], move |ahead, [behind]| (ahead - behind) / (2.0 * step));
        Ok(true)
    }

    fn product(&mut self, v: &[f64], shift: f64, stretch: f64, out: &mut [f64]) -> Result<()> {
        let edge = || Error::invalid("x", "lies on the edge of the objective's domain");
        self.difference(v, shift, stretch, out)?.then_some(()).ok_or_else(edge)
    }

    /// Whether no move d within `reach` has Hd = `gradient`. A unit v proves that if its slope
    /// exceeds reach·‖Hv‖, where ‖Hv‖ counts as at least `least`. It tries `first`, and what
    /// minimal residual steps leave of it.
    fn finds_slope(
        &mut self,
        gradient: &[f64],
        first: &[f64],
        reach: f64,
        least: f64,
    ) -> Result<bool> {
        let (mut v, mut image) = (first.to_vec(), first.to_vec());
        for _ in 0..PEELINGS {
            let size = array::norm(&v);
            if !size.is_normal() {
                break;
            }
            array::scale(&mut v, 1.0 / size);
            self.product(&v, 0.0, 1.0, &mut image)?;
            let response = array::norm(&image);
            if array::dot(gradient, &v).abs() > reach * response.max(least) {
                return Ok(true);
            }
            let step = array::dot(&v, &image) / response / response;
            array::add(&mut v, -step, &image);
        }
        Ok(false)
    }

    /// The curvature along `v`, which is infinite outside the domain.
    fn curvature(&mut self, v: &[f64], shift: f64, stretch: f64) -> Result<f64> {
        let mut image = v.to_vec();
        let is_inside = self.difference(v, shift, stretch, &mut image)?;
        Ok(if is_inside { array::dot(v, &image) } else { f64::INFINITY })
    }
}
