use fenchel_core::{Basis, Entries, Error, Magnitudes, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, Values};

use super::SharedOperator;
use crate::products::{magnitudes, product, products};
use crate::{shape, triplets};

/// (x₁, x₂, …) ↦ (Lx₁, Lx₂, …), for the consecutive channels xₖ of x.
#[derive(Clone)]
pub struct PerChannel<'a, T: Real> {
    count: usize,
    inner: SharedOperator<'a, T>,
}

impl<'a, T: Real> PerChannel<'a, T> {
    /// `inner` on each of `count` channels.
    pub fn new(inner: SharedOperator<'a, T>, count: usize) -> Result<Self> {
        if count == 0 {
            return Err(Error::invalid("channels", "must be at least 1"));
        }
        shape::size("channels", &[count, inner.shape().0.max(inner.shape().1)])?;
        Ok(Self { count, inner })
    }

    fn product(&self, adjoint: bool, reading: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        let outs = out.chunks_mut(out.len() / self.count);
        let mut channels = x.chunks(x.len() / self.count).zip(outs);
        channels.try_for_each(|(x, out)| product(&*self.inner, adjoint, reading, x, out))
    }
}

impl<T: Real> Operator<T> for PerChannel<'_, T> {
    products!();

    fn name(&self) -> String {
        format!("PerChannel({})", self.inner.name())
    }

    fn shape(&self) -> (usize, usize) {
        let (outputs, inputs) = self.inner.shape();
        (self.count * outputs, self.count * inputs)
    }

    fn is_trusted(&self) -> bool {
        self.inner.is_trusted()
    }

    fn check(&self) -> Result<()> {
        self.inner.check()
    }

    fn work(&self) -> usize {
        self.count * self.inner.work()
    }

    fn norm_bound(&self) -> Option<f64> {
        self.inner.norm_bound()
    }

    fn frame_bound(&self) -> Option<f64> {
        self.inner.frame_bound()
    }

    fn spectrum(&self) -> Option<Spectrum> {
        // The channels share their eigenvalues, so a transform across them changes nothing.
        let Spectrum { basis, eigenvalues } = self.inner.spectrum()?;
        let stacked = |shape: Vec<usize>| [vec![self.count], shape].concat();
        let basis = match basis {
            Basis::Standard => Basis::Standard,
            Basis::Fourier(shape) => Basis::Fourier(stacked(shape)),
            Basis::Cosine(shape) => Basis::Cosine(stacked(shape)),
        };
        let repeat = |length| Values::from(eigenvalues.to_vec::<f64>(length).repeat(self.count));
        Some(Spectrum {
            basis,
            eigenvalues: eigenvalues.length().map_or(eigenvalues.clone(), repeat),
        })
    }

    fn is_diagonalized(&self) -> bool {
        self.inner.is_diagonalized()
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let (own, (rows, columns)) = (triplets::listed(&*self.inner)?, self.inner.shape());
        let block =
            |k: usize| own.iter().map(move |&(i, j, value)| (k * rows + i, k * columns + j, value));
        Some(Entries::Triplets((0..self.count).flat_map(block).collect()))
    }

    fn form(&self) -> Option<OperatorForm> {
        self.inner.form().map(|form| match form {
            _ if self.count == 1 => form,
            OperatorForm::Identity => form,
            _ => OperatorForm::PerChannel(self.count, Box::new(form)),
        })
    }

    fn as_magnitudes(&self) -> Option<&dyn Magnitudes<T>> {
        self.inner.as_magnitudes().and(Some(self))
    }
}

magnitudes!(PerChannel<'_, T>);
