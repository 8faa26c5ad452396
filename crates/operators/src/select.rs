use std::ops::Range;

use fenchel_core::{Entries, Error, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, array};

use crate::products::{magnitudes, products};
use crate::{shape, spectra};

/// x ↦ x\[range\]: one of several variables that are stacked in x.
#[derive(Clone, Debug)]
pub struct Select {
    range: Range<usize>,
    length: usize,
}

impl Select {
    /// Takes `range` out of `length` entries.
    pub fn new(range: Range<usize>, length: usize) -> Result<Self> {
        shape::size("length", &[length])?;
        if range.is_empty() || range.end > length {
            let reason = format!("{range:?} must be a part of 0..{length} that is not empty");
            return Err(Error::invalid("range", reason));
        }
        Ok(Self { range, length })
    }

    fn product<T: Real>(&self, adjoint: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        if adjoint {
            out[..self.range.start].fill(T::default());
            array::copy(&mut out[self.range.clone()], x);
            out[self.range.end..].fill(T::default());
        } else {
            array::copy(out, &x[self.range.clone()]);
        }
        Ok(())
    }
}

impl<T: Real> Operator<T> for Select {
    products!(and magnitudes);

    fn name(&self) -> String {
        format!("Select({:?})", self.range)
    }

    fn shape(&self) -> (usize, usize) {
        (self.range.len(), self.length)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        self.range.len() + self.length
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let taken = (0..self.length).map(|i| f64::from(self.range.contains(&i)));
        Some(spectra::diagonal(taken.collect()))
    }

    fn entries(&self) -> Option<Entries<'_>> {
        Some(Entries::Triplets(self.range.clone().enumerate().map(|(i, j)| (i, j, 1.0)).collect()))
    }

    fn form(&self) -> Option<OperatorForm> {
        (self.range.len() == self.length).then_some(OperatorForm::Identity)
    }
}

magnitudes!(Select);
