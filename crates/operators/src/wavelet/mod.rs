mod kind;
mod split;

use fenchel_core::{Error, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, Scratch, array};
pub use kind::WaveletKind;
use split::Split;

use crate::products::products;
use crate::window::Window;
use crate::{shape, spectra};

/// An orthonormal wavelet transform over all axes of a periodic array. It keeps the shape.
///
/// Each level splits the first corner into averages and details. Where lengths stay even, that is
/// PyWavelets' `coeffs_to_array(wavedecn(x, mode="periodization"))`. The last entry of an odd length
/// joins the averages as it is, so the transform is orthonormal at any size.
#[derive(Clone)]
pub struct Wavelet<T: Real> {
    levels: Vec<Level<T>>,
    shape: Vec<usize>,
    kind: WaveletKind,
    buffers: Scratch<Vec<T>>,
}

#[derive(Clone)]
struct Level<T> {
    size: usize,
    splits: Vec<Split<T>>,
    /// Where the averages end up.
    averages: Window,
}

impl<T: Real> Wavelet<T> {
    /// Without `levels`, it goes on while the shortest axis holds a whole filter, axes of length one
    /// aside.
    pub fn new(shape: &[usize], kind: WaveletKind, levels: Option<usize>) -> Result<Self> {
        shape::size("shape", shape)?;
        let long_axes = || shape.iter().copied().filter(|&length| length > 1);
        let most = long_axes().max().unwrap_or(2).next_power_of_two().ilog2() as usize;
        let fitting = (long_axes().min().unwrap_or(2) / (kind.taps().len() - 1)).max(2).ilog2();
        let count = levels.unwrap_or(fitting as usize);
        if !(1..=most).contains(&count) {
            let reason = format!("must be from 1 to {most} for the shape {shape:?}, not {count}");
            return Err(Error::invalid("levels", reason));
        }
        let halved =
            |shape: &[usize]| -> Vec<usize> { shape.iter().map(|n| n.div_ceil(2)).collect() };
        let level = |shape: Vec<usize>| {
            let axes = shape.iter().zip(shape::strides(&shape)).filter(|&(&length, _)| length > 1);
            let splits = axes.map(|(&length, stride)| Split::new(kind, length, stride)).collect();
            Level {
                size: shape.iter().product(),
                splits,
                averages: Window::corner(&shape, &halved(&shape)),
            }
        };
        let shapes = std::iter::successors(Some(shape.to_vec()), |shape| Some(halved(shape)));
        Ok(Self {
            levels: shapes.take(count).map(level).collect(),
            shape: shape.into(),
            kind,
            buffers: Scratch::new(),
        })
    }

    /// The number of levels.
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    fn product(&self, adjoint: bool, _: Reading, x: &[T], out: &mut [T]) -> Result<()> {
        let corners: usize = self.levels[1..].iter().map(|level| 2 * level.size).sum();
        self.buffers.with_slice(x.len() + corners, |buffer| {
            let (spare, corners) = buffer.split_at_mut(x.len());
            transform(&self.levels, adjoint, x, out, spare, corners);
        });
        Ok(())
    }
}

fn transform<T: Real>(
    levels: &[Level<T>],
    inverse: bool,
    x: &[T],
    out: &mut [T],
    spare: &mut [T],
    corners: &mut [T],
) {
    let (level, deeper) = (&levels[0], &levels[1..]);
    let Some(next) = deeper.first() else {
        return level.split(inverse, x, None, out, spare);
    };
    let (before, corners) = corners.split_at_mut(next.size);
    let (after, corners) = corners.split_at_mut(next.size);
    if inverse {
        level.averages.read(x, before);
        transform(deeper, true, before, after, spare, corners);
        level.split(true, x, Some(after), out, spare);
    } else {
        level.split(false, x, None, out, spare);
        level.averages.read(out, before);
        transform(deeper, false, before, after, spare, corners);
        level.averages.paste(after, out);
    }
}

impl<T: Real> Level<T> {
    /// Splits or joins x along each axis. `averages` stand in for those that x has.
    fn split(
        &self,
        inverse: bool,
        x: &[T],
        averages: Option<&[T]>,
        out: &mut [T],
        spare: &mut [T],
    ) {
        // The passes alternate between the two arrays, and the last one writes `out`.
        let (mut from, mut to) = (out, &mut spare[..self.size]);
        if self.splits.len() % 2 == 1 {
            std::mem::swap(&mut from, &mut to);
        }
        let mut source = Some(x);
        if averages.is_some() || self.splits.is_empty() {
            array::copy(from, x);
            averages.inspect(|averages| self.averages.paste(averages, from));
            source = None;
        }
        for split in &self.splits {
            split.apply(inverse, source.take().unwrap_or(from), to);
            std::mem::swap(&mut from, &mut to);
        }
    }
}

impl<T: Real> Operator<T> for Wavelet<T> {
    products!();

    fn name(&self) -> String {
        "Wavelet".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.levels[0].size, self.levels[0].size)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        let per_split = 2 + self.kind.taps().len() / 4;
        self.levels.iter().map(|level| level.size * (1 + per_split * level.splits.len())).sum()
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

    fn form(&self) -> Option<OperatorForm> {
        let (shape, levels) = (self.shape.clone(), self.levels());
        Some(OperatorForm::Wavelet { shape, kind: self.kind.name(), levels })
    }
}
