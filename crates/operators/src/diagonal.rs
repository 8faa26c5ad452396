use fenchel_core::{Entries, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, array};

use crate::products::{magnitudes, products};
use crate::{arguments, shape, spectra};

/// x ↦ (dᵢxᵢ)
#[derive(Clone, Debug)]
pub struct Diagonal<T: Real> {
    d: Vec<T>,
}

impl<T: Real> Diagonal<T> {
    /// The entries must be finite.
    pub fn new(d: impl Into<Vec<T>>) -> Result<Self> {
        let d = d.into();
        shape::size("d", &[d.len()])?;
        arguments::check_finite("d", &d)?;
        Ok(Self { d })
    }

    /// The value that `map` gives all entries, if there is one.
    fn common(&self, map: impl Fn(f64) -> f64) -> Option<f64> {
        let first = map(self.d[0].to_f64());
        self.d.iter().all(|d| map(d.to_f64()) == first).then_some(first)
    }

    fn product(&self, _: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        array::assign(out, [&self.d, x], move |[d, x]| reading.of(d) * x);
        Ok(())
    }
}

impl<T: Real> Operator<T> for Diagonal<T> {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Diagonal".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.d.len(), self.d.len())
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        3 * self.d.len()
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(array::max_norm(&self.d))
    }

    fn frame_bound(&self) -> Option<f64> {
        self.common(|d| d * d).filter(|&square| square > 0.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        Some(spectra::diagonal(self.d.iter().map(|d| d.to_f64().powi(2)).collect()))
    }

    fn is_diagonalized(&self) -> bool {
        // Mixed signs of one size have a uniform spectrum without being a multiple of the identity.
        self.common(|d| d).is_some() || self.common(|d| d * d).is_none()
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let entries = self.d.iter().enumerate().map(|(i, d)| (i, i, d.to_f64()));
        Some(Entries::Triplets(entries.filter(|&(_, _, d)| d != 0.0).collect()))
    }

    fn form(&self) -> Option<OperatorForm> {
        (self.common(|d| d) == Some(1.0)).then_some(OperatorForm::Identity)
    }
}

magnitudes!(Diagonal<T>);
