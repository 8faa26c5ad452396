//! Functions of the eigenvalues or singular values of a matrix, whose entries come row by row.

mod log_det;
mod nuclear;
mod psd_cone;
mod rank;

use fenchel_core::{Error, Result};
use fenchel_kernels::spectral::Singular;
use fenchel_kernels::{Real, Scratch};

pub use log_det::LogDet;
pub use nuclear::Nuclear;
pub use psd_cone::PsdCone;
pub use rank::RankAtMost;

/// Work space for the singular values of matrices of one shape.
#[derive(Clone, Debug)]
struct Rectangles {
    rows: usize,
    columns: usize,
    space: Scratch<Singular>,
}

impl Rectangles {
    fn new(rows: usize, columns: usize) -> Result<Self> {
        check_shape(rows, columns)?;
        Ok(Self { rows, columns, space: Scratch::new() })
    }

    fn length(&self) -> usize {
        self.rows * self.columns
    }

    /// `action` on the matrix `x`, unless an entry of it is not finite.
    fn with<T: Real, X: AsRef<[T]>, R>(
        &self,
        x: X,
        action: impl FnOnce(X, &mut Singular) -> Option<R>,
    ) -> Option<R> {
        let create = || Singular::new(self.rows, self.columns);
        self.space.with(create, |space| space.load(x.as_ref()).and_then(|matrix| action(x, matrix)))
    }

    /// The same for an `action` that changes `x`, which becomes NaN if it cannot.
    fn change<T: Real>(
        &self,
        x: &mut [T],
        action: impl FnOnce(&mut [T], &mut Singular) -> Option<()>,
    ) {
        if self.with(&mut *x, action).is_none() {
            spoil(x);
        }
    }
}

fn check_shape(rows: usize, columns: usize) -> Result<()> {
    let bytes = rows.checked_mul(columns).and_then(|length| length.checked_mul(size_of::<f64>()));
    match bytes.is_some_and(|bytes| (1..isize::MAX as usize).contains(&bytes)) {
        true => Ok(()),
        false => Err(Error::invalid("shape", format!("({rows}, {columns}) is empty or too large"))),
    }
}

fn round_into<T: Real>(out: &mut [T], entries: &[f64]) {
    out.iter_mut().zip(entries).for_each(|(out, &entry)| *out = T::from_f64(entry));
}

/// A matrix with an entry that is not finite has no spectrum. Solvers report NaN as divergence.
fn spoil<T: Real>(x: &mut [T]) {
    x.fill(T::from_f64(f64::NAN));
}
