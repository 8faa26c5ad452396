//! Rough sizes of the solution and of the objective, read from the data. First steps and floors
//! are multiples of these, so nothing depends on the problem's units.

use fenchel_core::{Form, Hessian, Result};
use fenchel_kernels::{Real, array, memory};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Part, Structure};

/// Outside any bounded set in use, and within the range of `f32` when squared.
const FAR: f64 = 1e15;

pub struct Scales {
    /// ‖x‖ at the solution.
    pub point: f64,
    /// How much the objective changes over that distance.
    pub objective: f64,
    /// For each term, ‖Lx‖/‖x‖ in a random direction.
    pub gains: Vec<f64>,
}

/// ±1, the same on every call.
pub fn random_signs<T: Real>(length: usize) -> Vec<T> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..length).map(|_| T::from_f64(if rng.random() { 1.0 } else { -1.0 })).collect()
}

fn is_size(size: &f64) -> bool {
    size.is_normal()
}

impl Scales {
    pub fn probe<T: Real>(structure: &Structure<T>) -> Result<Self> {
        // Signs alone could lie in the null space of a small operator.
        let mut direction = random_signs::<T>(structure.dimension);
        for (i, entry) in direction.iter_mut().enumerate() {
            *entry = *entry * T::from_f64(0.5 + (0.618 * i as f64).fract());
        }
        let length = array::norm(&direction);
        array::scale(&mut direction, 1.0 / length);

        let (mut images, mut gains) = (Vec::new(), Vec::new());
        let (mut pulled, mut reach) = (structure.start.map_or(0.0, array::norm), f64::INFINITY);
        for &part in &structure.parts {
            let mut image = memory::zeros(part.length);
            part.apply(&direction, &mut image)?;
            let gain = Some(array::norm(&image)).filter(is_size).unwrap_or(1.0);
            pulled = pulled.max(attraction(part)? / gain);
            if !part.is_composed() {
                reach = reach.min(radius(part, &image)?);
            }
            images.push(image);
            gains.push(gain);
        }
        let point = [pulled.min(reach), reach].into_iter().find(is_size).unwrap_or(length);

        let mut objective = 0.0;
        for (&part, image) in structure.parts.iter().zip(&mut images) {
            // The caller's own function may not be defined at a point of our choosing.
            if part.form().is_some() || part.function.as_prox().is_some() {
                array::scale(image, point);
                objective += Some(rise(part, image)?).filter(is_size).unwrap_or(0.0);
            }
        }
        Ok(Self { point, objective: Some(objective).filter(is_size).unwrap_or(1.0), gains })
    }

    /// A step for the prox of a function of Lx, where L has this `gain`.
    pub fn step(&self, gain: f64) -> f64 {
        (self.point * gain) * (self.point * gain / self.objective)
    }
}

/// How far from zero the term pulls its argument.
fn attraction<T: Real>(part: Part<T>) -> Result<f64> {
    let mut point = memory::zeros::<T>(part.length);
    let mut size: f64 = 0.0;
    if let Some(domain) = part.function.as_domain().filter(|_| !part.is_coupled_barrier()) {
        domain.project(&mut point)?;
        size = array::norm(&point);
    }
    match (part.form(), part.hessian(), part.function.as_smooth()) {
        (_, Some(Hessian::Operator(factor, operator)), Some(smooth)) => {
            let mut slope = memory::zeros(part.length);
            smooth.gradient(&point, &mut slope)?;
            operator.apply(&slope, &mut point)?;
            size = array::dot(&slope, &slope) / (factor * array::norm(&point));
        }
        (Some(Form::Ramps(ramps)), ..) if !part.properties.indicator => {
            for ramp in ramps {
                size = size.max(array::norm(&ramp.centre.to_vec::<f64>(part.length)));
            }
        }
        (Some(Form::LogLinear { counts, slopes }), ..) => {
            let means = counts.combine(&slopes, |count, slope| count / slope);
            size = array::norm(&means.to_vec::<f64>(part.length));
        }
        (Some(Form::Logistic { .. }), ..) => size = (part.length as f64).sqrt(),
        _ => {}
    }
    Ok(if size.is_finite() { size } else { 0.0 })
}

/// How far the term's domain goes in `direction`, if it is bounded.
fn radius<T: Real>(part: Part<T>, direction: &[T]) -> Result<f64> {
    let is_bounded = part.properties.indicator && part.properties.coercive;
    let Some(domain) = part.function.as_domain().filter(|_| is_bounded) else {
        return Ok(f64::INFINITY);
    };
    let mut point = direction.to_vec();
    array::scale(&mut point, FAR);
    domain.project(&mut point)?;
    Ok(array::norm(&point))
}

/// |f(point) − f(0)|, with both moved into the domain.
fn rise<T: Real>(part: Part<T>, point: &mut [T]) -> Result<f64> {
    if part.properties.indicator || part.is_coupled_barrier() {
        return Ok(0.0);
    }
    let value = |point: &mut [T]| {
        part.function.as_domain().map(|domain| domain.project(point)).transpose()?;
        part.function.value(point)
    };
    // A linear function changes far more along its slope than in a random direction.
    if let Some(smooth) = part.function.as_smooth().filter(|_| part.is_linear()) {
        let mut slope = memory::zeros(part.length);
        smooth.gradient(point, &mut slope)?;
        return Ok(array::norm(&slope) * array::norm(point));
    }
    // A barrier is infinite at zero, and at any negative entry.
    let is_barrier = part.is_smooth() && part.has_domain();
    array::update(point, [], move |entry, []| if is_barrier { entry.abs() } else { entry });
    let there = value(point)?;
    array::scale(point, if is_barrier { 0.5 } else { 0.0 });
    Ok((there - value(point)?).abs())
}
