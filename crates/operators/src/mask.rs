use std::sync::Arc;

use fenchel_core::{Entries, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, threads, vectorized};

use crate::products::{magnitudes, products};
use crate::{shape, spectra};

/// Keeps some entries and sets the rest to zero, whatever they hold.
#[derive(Clone, Debug)]
pub struct Mask {
    kept: Arc<[bool]>,
}

impl Mask {
    /// Keeps the entries where `kept` is true.
    pub fn new(kept: impl Into<Arc<[bool]>>) -> Result<Self> {
        let kept = kept.into();
        shape::size("mask", &[kept.len()])?;
        Ok(Self { kept })
    }

    fn keeps_all(&self) -> bool {
        !self.kept.contains(&false)
    }

    fn product<T: Real>(&self, _: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        threads::for_rows(out, (1, shape::PIECE), 3, &|first, out| {
            vectorized!(_ => for ((out, &x), &kept) in out.iter_mut().zip(&x[first..]).zip(&self.kept[first..]) {
                *out = if kept { x } else { T::default() };
            });
        });
        Ok(())
    }
}

impl<T: Real> Operator<T> for Mask {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Mask".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.kept.len(), self.kept.len())
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        2 * self.kept.len()
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(f64::from(self.kept.contains(&true)))
    }

    fn frame_bound(&self) -> Option<f64> {
        self.keeps_all().then_some(1.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        Some(spectra::diagonal(self.kept.iter().map(|&kept| f64::from(kept)).collect()))
    }

    fn is_diagonalized(&self) -> bool {
        true
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let kept = (0..self.kept.len()).filter(|&i| self.kept[i]);
        Some(Entries::Triplets(kept.map(|i| (i, i, 1.0)).collect()))
    }

    fn form(&self) -> Option<OperatorForm> {
        Some(if self.keeps_all() {
            OperatorForm::Identity
        } else {
            OperatorForm::Mask(Arc::clone(&self.kept))
        })
    }
}

magnitudes!(Mask);
