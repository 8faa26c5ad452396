//! The objective at a point, and how far the point is from each term's domain.

use fenchel_core::{Power, Result};
use fenchel_kernels::{Real, array, memory};

use crate::iteration::Candidate;
use crate::parts::{Part, Structure, VAST, row_squares};

/// A constraint's data count as no smaller than this share of what its rows could produce.
const LEAST_SHARE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct Value {
    /// Σ fⱼ(pⱼ), where pⱼ is the point of fⱼ's domain nearest to Lⱼx.
    pub objective: f64,
    /// Σ |fⱼ(pⱼ)|
    pub magnitude: f64,
    pub infeasibility: f64,
    /// Σ |uⱼᵀ(pⱼ − Lⱼx)|: to first order, what breaking the constraints has saved.
    pub shortfall: f64,
}

pub struct Primal<'p, T: Real> {
    structure: &'p Structure<'p, T>,
    /// pⱼ, or nothing where it is x itself.
    images: Vec<Vec<T>>,
    /// pⱼ − Lⱼx, for the terms with a domain.
    displacements: Vec<Vec<T>>,
    /// The norms of the rows of each constraint's operator, where they are known.
    row_norms: Vec<Option<Vec<T>>>,
    size_at_zero: Option<f64>,
    buffer: Vec<T>,
    squares: Vec<T>,
}

impl<'p, T: Real> Primal<'p, T> {
    pub fn new(structure: &'p Structure<'p, T>) -> Result<Self> {
        let parts = &structure.parts;
        let vectors = |is_needed: fn(Part<'p, T>) -> bool| {
            let length = |part: &Part<'p, T>| if is_needed(*part) { part.length } else { 0 };
            parts.iter().map(length).map(memory::zeros).collect()
        };
        let norms = |part: &Part<T>| {
            let operator = part.operator.filter(|_| part.has_domain() && part.is_separable());
            let mut norms = operator.map_or(Ok(None), |operator| row_squares(operator, None))?;
            norms.iter_mut().for_each(|norms| array::update(norms, [], |square, []| square.sqrt()));
            Ok(norms)
        };
        Ok(Self {
            structure,
            images: vectors(|part| part.is_composed() || part.has_domain()),
            displacements: vectors(Part::has_domain),
            row_norms: parts.iter().map(norms).collect::<Result<_>>()?,
            size_at_zero: None,
            squares: structure.zeros(),
            buffer: memory::zeros(structure.longest()),
        })
    }

    /// pⱼ at the last point evaluated, `x`, and a buffer of its length.
    pub fn image<'s>(&'s mut self, part: Part<T>, x: &'s [T]) -> (&'s [T], &'s mut [T]) {
        let image = &self.images[part.index];
        (if image.is_empty() { x } else { image }, &mut self.buffer[..part.length])
    }

    /// uᵀ(pⱼ − Lⱼx)
    pub fn displacement(&self, part: Part<T>, u: &[T]) -> f64 {
        let displacement = &self.displacements[part.index];
        if displacement.is_empty() { 0.0 } else { array::dot(u, displacement) }
    }

    /// Evaluates the candidate's point, and settles each term's dual variable: the one offered,
    /// moved into the conjugate's domain, or else the gradient, or else zero.
    pub fn evaluate(&mut self, candidate: &mut Candidate<T>) -> Result<Value> {
        let mut total =
            Value { objective: 0.0, magnitude: 0.0, infeasibility: 0.0, shortfall: 0.0 };
        for &part in &self.structure.parts {
            total.infeasibility = total.infeasibility.max(self.locate(part, &candidate.x)?);
            let (image, buffer) = self.image(part, &candidate.x);
            let (function, dual) = (part.function, &mut candidate.duals[part.index]);
            let is_offered = candidate.offered[part.index];
            let keeps_offer = is_offered && function.as_conjugate().is_some();
            let value = if let Some(smooth) = function.as_smooth().filter(|_| !keeps_offer) {
                smooth.gradient(image, dual)?
            } else {
                if !is_offered {
                    dual.fill(T::default());
                }
                if let Some(conjugate) = function.as_conjugate()
                    && !(part.is_coupled_barrier() && conjugate.gauge(dual)? <= 1.0)
                {
                    conjugate.project_dual(dual)?;
                }
                if part.is_vast {
                    drop_far_pulls(part, image, dual, buffer)?;
                }
                if part.properties.indicator { 0.0 } else { function.value(image)? }
            };
            total.objective += value;
            total.magnitude += value.abs();
            total.shortfall += self.displacement(part, dual).abs();
        }
        Ok(total)
    }

    /// What the rounding errors in the products Lⱼx do to the objective. A rough figure will do if it
    /// is `harmless`.
    pub fn noise(&mut self, candidate: &Candidate<T>, harmless: f64) -> Result<f64> {
        let (x, mut total) = (&candidate.x, 0.0);
        for (part, dual) in self.structure.parts.iter().zip(&candidate.duals) {
            let Some(operator) = part.operator else { continue };
            let row_size = self.structure.scales()?.gains[part.index] * array::norm(x)
                / (part.length as f64).sqrt();
            let mut noise = 4.0 * T::EPSILON * row_size * array::norm(dual);
            if let Some(magnitudes) = operator.as_magnitudes().filter(|_| noise > harmless) {
                let (unit, squares) = (array::max_norm(x), &mut self.buffer[..part.length]);
                array::assign(&mut self.squares, [x], move |[x]| (x / unit) * (x / unit));
                magnitudes.apply_magnitudes(Power::Second, &self.squares, squares)?;
                noise = 4.0
                    * T::EPSILON
                    * unit
                    * array::sum([dual, squares], |[u, square]| u * u * square).sqrt();
            }
            total += noise;
        }
        Ok(if total.is_nan() { 0.0 } else { total })
    }

    /// The objective and the infeasibility at any point.
    pub fn probe(&mut self, x: &[T]) -> Result<(f64, f64)> {
        let (mut objective, mut infeasibility) = (0.0, 0.0_f64);
        for &part in &self.structure.parts {
            infeasibility = infeasibility.max(self.locate(part, x)?);
            if !part.properties.indicator {
                objective += part.function.value(self.image(part, x).0)?;
            }
        }
        Ok((objective, infeasibility))
    }

    /// Finds pⱼ, and returns its relative distance from Lⱼx.
    fn locate(&mut self, part: Part<T>, x: &[T]) -> Result<f64> {
        let (image, moved) = (&mut self.images[part.index], &mut self.displacements[part.index]);
        let Some(domain) = part.function.as_domain() else {
            return part.image(x, image).map(|_| 0.0);
        };
        part.apply(x, moved)?;
        array::copy(image, moved);
        // Where a projection needs a decomposition, a finite value is the cheaper test.
        let is_inside = |image: &[T]| {
            Ok::<_, fenchel_core::Error>(
                array::max_norm(image) == 0.0 || part.function.value(image)?.is_finite(),
            )
        };
        if !(part.is_coupled_barrier() && is_inside(image)?) {
            domain.project(image)?;
        }
        array::update(moved, [image], |before, [after]| after - before);
        let violation = array::max_norm(moved);
        if violation == 0.0 {
            return Ok(0.0);
        }
        let (data, scales) = (array::max_norm(image), self.structure.scales()?);
        let typical = scales.point / (x.len() as f64).sqrt();
        let reach = array::max_norm(x).max(LEAST_SHARE * typical);
        let relative = move |violation: f64, bound: f64, row_norm: f64| {
            // Small beside the constraint's largest datum, and beside what this row is made of.
            let size = data.max(LEAST_SHARE * row_norm * reach).min(bound.max(row_norm * reach));
            if violation > 0.0 { violation / size.max(violation) } else { 0.0 }
        };
        Ok(match &self.row_norms[part.index] {
            Some(norms) => array::largest([moved, image, norms], |[moved, bound, norm]| {
                relative(moved.abs(), bound.abs(), norm)
            }),
            None => {
                let row_norm =
                    scales.gains[part.index] * (x.len() as f64 / part.length as f64).sqrt();
                relative(violation, data, row_norm)
            }
        })
    }

    /// The objective's own scale: its terms' sizes at zero or, if those vanish, how much it varies.
    pub fn size_at_zero(&mut self) -> Result<f64> {
        if let Some(size) = self.size_at_zero {
            return Ok(size);
        }
        let mut size = 0.0;
        let is_known = |part: &&Part<T>| part.function.as_conjugate().is_some();
        for part in self.structure.parts.iter().filter(is_known) {
            let zero = &mut self.buffer[..part.length];
            zero.fill(T::default());
            part.function.as_domain().map(|domain| domain.project(zero)).transpose()?;
            size += Some(part.function.value(zero)?.abs())
                .filter(|size| size.is_finite())
                .unwrap_or(0.0);
        }
        let size = if size > 0.0 { size } else { self.structure.scales()?.objective };
        Ok(*self.size_at_zero.insert(size))
    }
}

/// Zeroes each entry of `dual` that leans on a bound which stands for infinity. It can only be a
/// rounding error, and that bound would magnify it.
fn drop_far_pulls<T: Real>(
    part: Part<T>,
    image: &[T],
    dual: &mut [T],
    far: &mut [T],
) -> Result<()> {
    array::assign(far, [image, dual], |[z, u]| z + VAST.copysign(u));
    part.function.as_domain().map(|domain| domain.project(far)).transpose()?;
    array::update(
        dual,
        [far, image],
        |u, [far, z]| if (far - z).abs() > 0.5 * VAST { 0.0 } else { u },
    );
    Ok(())
}
