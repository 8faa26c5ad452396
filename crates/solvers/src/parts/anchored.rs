//! The gradient of a sum of quadratics on large dense matrices, at a fraction of the cost:
//! ∇h(x) = ∇h(a) + H(x − a), with H rounded to two bytes an entry and the anchor a never far.

use fenchel_core::{Entries, Hessian, Result};
use fenchel_kernels::{Matrix, Real, Shadow, array};

use super::{Part, Point, Slopes, SmoothSum};

/// Smaller matrices stay in cache anyway, and the copy of a larger one is not worth its memory.
const ENTRIES: std::ops::Range<usize> = 1 << 16..1 << 28;
/// The anchor moves once a step is this short beside the distance from it, so that the copy's error
/// stays far below the change in the gradient.
const SHORTEST_STEP: f64 = 1e-3;
/// And after this many gradients in any case.
const LONGEST_STAY: usize = 100;

pub struct Anchored<'p, T: Real> {
    /// Each H with its factor.
    shadows: Vec<(Shadow, f64)>,
    /// The terms with no shadow.
    others: SmoothSum<'p, T>,
    shadowed: SmoothSum<'p, T>,
    /// The anchor, and the shadowed terms' gradient there.
    anchor: Point<T>,
    at_anchor: Vec<T>,
    /// The gradients that the anchor may still serve.
    stay: usize,
    last: Point<T>,
    slopes: [Slopes<T>; 2],
    offset: Vec<T>,
}

/// The large dense matrix of a quadratic term, and the factor on it.
fn matrix<'p, T: Real>(part: Part<'p, T>) -> Option<(f64, Matrix<'p>)> {
    let operator = match part.hessian().filter(|_| part.is_quadratic() && !part.is_linear())? {
        Hessian::Operator(_, operator) => operator,
        Hessian::Diagonal(_) => part.operator?,
    };
    let (rows, columns) = operator.shape();
    let is_large =
        ENTRIES.contains(&rows.saturating_mul(columns)) && operator.work() >= rows * columns;
    match Some(operator).filter(|_| is_large && columns >= 32)?.entries()? {
        Entries::Matrix(factor, matrix) if !matrix.is_sparse() => Some((factor, matrix)),
        _ => None,
    }
}

fn shadow<T: Real>(part: Part<T>) -> Option<(Shadow, f64)> {
    let (factor, matrix) = matrix(part)?;
    Some(match part.hessian()? {
        Hessian::Operator(scale, _) => (Shadow::of_symmetric(&matrix)?, scale * factor),
        Hessian::Diagonal(weights) => (Shadow::of_gram(&matrix, &weights)?, factor * factor),
    })
}

impl<'p, T: Real> Anchored<'p, T> {
    /// Whether a term's gradient gains from this.
    pub fn suits(part: Part<T>) -> bool {
        matrix(part).is_some()
    }

    /// For any smooth `parts`, unless none gains.
    pub fn new(parts: &[Part<'p, T>], dimension: usize) -> Option<Self> {
        let (mut shadows, mut shadowed, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for &part in parts {
            let found = shadow(part);
            if found.is_some() { &mut shadowed } else { &mut others }.push(part);
            shadows.extend(found);
        }
        let [shadowed, others] = [shadowed, others].map(|parts| SmoothSum::new(parts, dimension));
        (!shadows.is_empty()).then(|| Self {
            shadows,
            anchor: shadowed.origin(),
            at_anchor: vec![T::default(); dimension],
            stay: 0,
            last: others.origin(),
            slopes: [shadowed.slopes(), others.slopes()],
            offset: vec![T::default(); dimension],
            others,
            shadowed,
        })
    }

    pub fn gradient(&mut self, x: &[T], gradient: &mut [T]) -> Result<()> {
        let step = array::distance(x, &self.last.x);
        self.others.gradient(x, &mut self.last, &mut self.slopes[1], gradient)?;
        array::assign(&mut self.offset, [x, &self.anchor.x], |[x, anchor]| x - anchor);
        if self.stay > 0 && step > SHORTEST_STEP * array::norm(&self.offset) {
            self.stay -= 1;
            for (shadow, factor) in &mut self.shadows {
                shadow.add_product(*factor, &self.offset, gradient);
            }
        } else {
            self.shadowed.gradient(
                x,
                &mut self.anchor,
                &mut self.slopes[0],
                &mut self.at_anchor,
            )?;
            self.stay = LONGEST_STAY;
        }
        array::add(gradient, 1.0, &self.at_anchor);
        Ok(())
    }
}
