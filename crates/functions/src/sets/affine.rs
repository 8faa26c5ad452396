use std::sync::Arc;

use fenchel_core::{Error, Form, Operator, Result};
use fenchel_kernels::{Real, Scratch, Values, array, memory};

use super::{ConvexSet, Set, set_function};
use crate::accuracy::{euclidean, slack};
use crate::quadratic::{RowSpace, noise, target_for};

/// Products with random vectors, from which the size of each row is estimated.
const PROBES: usize = 6;
/// What a factorization, and the estimate of a row's size, add to rounding.
const MARGIN: f64 = 16.0;

/// The set Ax = b. Rows may repeat one another, and differ in size by any factor.
#[derive(Clone)]
pub struct Affine<'a, T: Real> {
    operator: Arc<dyn Operator<T> + 'a>,
    target: Vec<T>,
    rows: RowSpace<'a, T>,
    row_sizes: Vec<T>,
    /// The point of the set that is nearest to the origin.
    anchor: Vec<T>,
    space: Scratch<Vec<T>>,
}

set_function!(convex Affine<'a, T>);

impl<'a, T: Real> Affine<'a, T> {
    /// Refuses equations that have no solution. Finding that out factors AAᵀ, unless b is zero.
    pub fn new<'b>(operator: Arc<dyn Operator<T> + 'a>, b: impl Into<Values<'b>>) -> Result<Self> {
        let mut set = Self {
            target: target_for("b", b.into(), operator.shape().0)?,
            rows: RowSpace::new(Arc::clone(&operator)),
            row_sizes: row_sizes(&*operator)?,
            anchor: memory::zeros(operator.shape().1),
            space: Scratch::new(),
            operator,
        };
        if array::max_norm(&set.target) > 0.0 {
            set.rows.projector.project(&(&set.target).into(), &mut set.anchor)?;
        }
        match set.violated_row(&set.anchor)? {
            None => Ok(set),
            Some(row) => Err(Error::invalid(
                "b",
                format!("the set Ax = b is empty: to working precision, row {row} cannot hold"),
            )),
        }
    }

    fn violated_row(&self, x: &[T]) -> Result<Option<usize>> {
        let rounding = MARGIN * slack::<T>() * euclidean(x);
        self.space.with_slice(self.target.len(), |image| {
            self.operator.apply(x, image)?;
            let mut rows = image.iter().zip(&self.target).zip(&self.row_sizes);
            Ok(rows.position(|((image, target), size)| {
                let miss = (image.to_f64() - target.to_f64()).abs();
                !miss.is_finite() || miss > rounding * size.to_f64()
            }))
        })
    }
}

/// About the Euclidean norm of each row.
fn row_sizes<T: Real>(operator: &dyn Operator<T>) -> Result<Vec<T>> {
    let (rows, columns) = operator.shape();
    let (mut sizes, mut image) = (memory::zeros::<T>(rows), memory::zeros(rows));
    for seed in 0..PROBES {
        operator.apply(&noise(columns, seed), &mut image)?;
        array::update(&mut sizes, [&image], |size, [z]| size + 2.0 / PROBES as f64 * z.abs());
    }
    match sizes.iter().position(|size| !size.to_f64().is_finite()) {
        Some(row) => Err(Error::invalid("A", format!("row {row} is not finite"))),
        None => Ok(sizes),
    }
}

impl<T: Real> Set<T> for Affine<'_, T> {
    fn length(&self) -> Option<usize> {
        Some(self.anchor.len())
    }

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::Affine { operator: &*self.operator, target: (&self.target).into() })
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(self.violated_row(x)?.is_none())
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        self.space.with_slice(x.len(), |before| {
            before.copy_from_slice(x);
            self.rows.projector.project(&(&self.target).into(), x)?;
            let (moved, size) = (array::distance(before, x), array::norm(x));
            if moved <= slack::<T>() * size && size.is_normal() {
                x.copy_from_slice(before);
            } else if size <= slack::<T>() * moved && array::max_norm(&self.anchor) == 0.0 {
                // All that is left is rounding error, which need not lie in the subspace.
                x.fill(T::default());
            }
            Ok(())
        })
    }
}

/// The barrier cone is the span of the rows.
impl<T: Real> ConvexSet<T> for Affine<'_, T> {
    fn support(&self, u: &[T]) -> f64 {
        array::dot(u, &self.anchor)
    }

    fn barrier_contains(&self, u: &[T]) -> Result<bool> {
        self.rows.contains(u)
    }

    fn enter_barrier(&self, u: &mut [T]) -> Result<()> {
        self.rows.enter(u)
    }
}
