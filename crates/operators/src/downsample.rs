use fenchel_core::{Entries, Error, Operator, Result, Spectrum};
use fenchel_kernels::{Reading, Real, threads};

use crate::products::{magnitudes, products};
use crate::{shape, spectra};

/// Keeps every few entries along each axis, from the first: NumPy's `x[::factor]`. To average
/// first, apply it after a [`Convolution`](crate::Convolution).
#[derive(Clone, Debug)]
pub struct Downsample {
    output_shape: Vec<usize>,
    size: usize,
    axes: Vec<Axis>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    factor: usize,
    /// The stride in the input.
    fine: usize,
    /// The stride in the output.
    coarse: usize,
}

impl Downsample {
    /// With one factor for all axes, or one for each.
    pub fn new(shape: &[usize], factors: &[usize]) -> Result<Self> {
        let size = shape::size("shape", shape)?;
        if ![1, shape.len()].contains(&factors.len()) || factors.contains(&0) {
            let reason = format!(
                "{factors:?} must be one positive number, or one for each axis of {shape:?}"
            );
            return Err(Error::invalid("factor", reason));
        }
        let factor = |axis: usize| factors[axis % factors.len()].min(shape[axis]);
        let output_shape: Vec<usize> =
            (0..shape.len()).map(|axis| shape[axis].div_ceil(factor(axis))).collect();
        let (fine, coarse) = (shape::strides(shape), shape::strides(&output_shape));
        let axis = |axis| Axis { factor: factor(axis), fine: fine[axis], coarse: coarse[axis] };
        Ok(Self { output_shape, size, axes: (0..shape.len()).map(axis).collect() })
    }

    /// The shape of its output.
    pub fn output_shape(&self) -> &[usize] {
        &self.output_shape
    }

    /// Where the outputs come from.
    fn sources(&self) -> Vec<usize> {
        shape::sums_over_axes(&self.output_shape, |axis, i| {
            i * self.axes[axis].factor * self.axes[axis].fine
        })
    }

    fn product<T: Real>(&self, adjoint: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        let Axis { factor, fine, coarse } = self.axes[0];
        let most = (shape::PIECE / coarse).max(1);
        if adjoint {
            threads::for_rows(out, (fine, most * factor), 2, &|first, out| {
                out.fill(T::default());
                spread(&self.axes, &x[first / factor * coarse..], out);
            });
        } else {
            threads::for_rows(out, (coarse, most), 4, &|first, out| {
                pick(&self.axes, &x[first * factor * fine..], out);
            });
        }
        Ok(())
    }
}

fn pick<T: Real>(axes: &[Axis], x: &[T], out: &mut [T]) {
    let (Axis { factor, fine, coarse }, inner) = (axes[0], &axes[1..]);
    if inner.is_empty() {
        return out.iter_mut().enumerate().for_each(|(i, out)| *out = x[i * factor]);
    }
    x.chunks(factor * fine).zip(out.chunks_mut(coarse)).for_each(|(x, out)| pick(inner, x, out));
}

fn spread<T: Real>(axes: &[Axis], u: &[T], out: &mut [T]) {
    let (Axis { factor, fine, coarse }, inner) = (axes[0], &axes[1..]);
    if inner.is_empty() {
        let count = out.len().div_ceil(factor);
        return u[..count].iter().enumerate().for_each(|(i, &u)| out[i * factor] = u);
    }
    for (u, out) in u.chunks(coarse).zip(out.chunks_mut(factor * fine)) {
        spread(inner, u, &mut out[..fine]);
    }
}

impl<T: Real> Operator<T> for Downsample {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Downsample".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.output_shape.iter().product(), self.size)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        2 * self.size
    }

    fn norm_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn frame_bound(&self) -> Option<f64> {
        Some(1.0)
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let mut kept = vec![0.0; self.size];
        self.sources().into_iter().for_each(|j| kept[j] = 1.0);
        Some(spectra::diagonal(kept))
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let sources = self.sources().into_iter().enumerate();
        Some(Entries::Triplets(sources.map(|(i, j)| (i, j, 1.0)).collect()))
    }
}

magnitudes!(Downsample);
