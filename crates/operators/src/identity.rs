use fenchel_core::{Entries, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, array};

use crate::products::{magnitudes, products};
use crate::{shape, spectra};

/// x ↦ x
#[derive(Clone, Debug)]
pub struct Identity {
    length: usize,
}

impl Identity {
    /// On `length` entries.
    pub fn new(length: usize) -> Result<Self> {
        Ok(Self { length: shape::size("shape", &[length])? })
    }

    fn product<T: Real>(&self, _: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        array::copy(out, x);
        Ok(())
    }
}

impl<T: Real> Operator<T> for Identity {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Identity".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.length, self.length)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        2 * self.length
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        Some(spectra::uniform(1.0))
    }

    fn is_diagonalized(&self) -> bool {
        true
    }

    fn entries(&self) -> Option<Entries<'_>> {
        Some(Entries::Triplets((0..self.length).map(|i| (i, i, 1.0)).collect()))
    }

    fn form(&self) -> Option<OperatorForm> {
        Some(OperatorForm::Identity)
    }
}

magnitudes!(Identity);
