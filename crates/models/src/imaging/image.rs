//! The caller's array, and its channels.

use std::borrow::Cow;

use fenchel_core::{Error, Result};
use fenchel_kernels::{Real, array, memory, threads};

/// The squares of larger pixels would overflow.
const LARGEST: f64 = 1e100;

/// A row-major signal, picture or volume.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a, T> {
    /// Its entries.
    pub pixels: &'a [T],
    /// One to three lengths, and that of the channels if there are any.
    pub shape: &'a [usize],
    /// The axis that holds the channels.
    pub channel_axis: Option<usize>,
}

impl<'a, T: Real> Image<'a, T> {
    /// An image of one channel.
    pub fn grey(pixels: &'a [T], shape: &'a [usize]) -> Self {
        Self { pixels, shape, channel_axis: None }
    }

    /// The shape of one channel.
    pub fn extent(&self) -> Vec<usize> {
        let axes = self.shape.iter().enumerate();
        axes.filter(|&(axis, _)| Some(axis) != self.channel_axis)
            .map(|(_, &length)| length)
            .collect()
    }

    pub(super) fn channels(&self) -> usize {
        self.channel_axis.map_or(1, |axis| self.shape[axis])
    }

    pub(super) fn check_shape(&self) -> Result<()> {
        let shape = self.shape;
        if let Some(axis) = self.channel_axis.filter(|&axis| axis >= shape.len()) {
            return Err(Error::invalid(
                "channel_axis",
                format!("the shape {shape:?} has no axis {axis}"),
            ));
        }
        let size = shape.iter().try_fold(1_usize, |size, &length| size.checked_mul(length));
        let reason = if size != Some(self.pixels.len()) {
            format!("has {} entries, which is not the shape {shape:?}", self.pixels.len())
        } else if self.pixels.is_empty() {
            format!("has no pixels; its shape is {shape:?}")
        } else if !(1..=3).contains(&self.extent().len()) {
            format!("must have 1 to 3 axes besides a channel_axis, but has the shape {shape:?}")
        } else {
            return Ok(());
        };
        Err(Error::invalid("image", reason))
    }

    /// Refuses a pixel that is not finite or is below `least`, unless it `is_missing`.
    pub(super) fn check_pixels(
        &self,
        least: f64,
        is_missing: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let is_usable = move |y: f64| y >= least && y.abs() <= LARGEST;
        if array::sum([self.pixels], move |[y]| f64::from(!is_usable(y))) == 0.0 {
            return Ok(());
        }
        let mut pixels = self.pixels.iter().map(|y| y.to_f64()).enumerate();
        let Some((index, y)) = pixels.find(|&(i, y)| !is_usable(y) && !is_missing(i)) else {
            return Ok(());
        };
        let place = unravel(index, self.shape);
        let reason = match y {
            _ if y.is_nan() => {
                format!("the pixel at {place:?} is NaN; `inpaint` fills in missing pixels")
            }
            _ if y.abs() > LARGEST => {
                format!("the pixel at {place:?} is {y:e}, beyond ±{LARGEST:e}")
            }
            _ => format!("the pixel at {place:?} is {y}, but Poisson counts cannot be negative"),
        };
        Err(Error::invalid("image", reason))
    }

    /// The lengths before the channels' axis, of it, and after it.
    fn blocks(&self) -> [usize; 3] {
        let axis = self.channel_axis.unwrap_or(0);
        let before: usize = self.shape[..axis].iter().product();
        [before, self.channels(), self.pixels.len() / (before * self.channels())]
    }

    /// The pixel, within its channel, of the entry at `index`.
    pub(super) fn pixel_of(&self, index: usize) -> usize {
        let [_, channels, after] = self.blocks();
        index / (channels * after) * after + index % after
    }

    /// Entries in this image's layout, one channel after another.
    pub(super) fn planar<'v, V: Copy + Default + Send + Sync>(
        &self,
        entries: &'v [V],
    ) -> Cow<'v, [V]> {
        let [before, channels, after] = self.blocks();
        swap_axes(Cow::Borrowed(entries), [before, channels, after])
    }

    /// Undoes [`Self::planar`].
    pub(super) fn interleaved(&self, planar: Vec<T>) -> Vec<T> {
        let [before, channels, after] = self.blocks();
        swap_axes(Cow::Owned(planar), [channels, before, after]).into_owned()
    }
}

/// The place of a row-major `index`.
pub(super) fn unravel(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (at, length) in place.iter_mut().zip(shape).rev() {
        (*at, index) = (index % length, index / length);
    }
    place
}

/// Swaps the first two axes of an array of this shape.
fn swap_axes<V: Copy + Default + Send + Sync>(
    entries: Cow<[V]>,
    [first, second, run]: [usize; 3],
) -> Cow<[V]> {
    if first == 1 || second == 1 {
        return entries;
    }
    let mut swapped = memory::zeros(entries.len());
    threads::for_rows(&mut swapped, (run, (1 << 14) / run), 4, &|start, runs| {
        let (mut j, mut i) = (start / first, start % first);
        for out in runs.chunks_exact_mut(run) {
            match (out, (i * second + j) * run) {
                ([only], from) => *only = entries[from],
                (out, from) => out.copy_from_slice(&entries[from..][..run]),
            }
            (j, i) = if i + 1 == first { (j + 1, 0) } else { (j, i + 1) };
        }
    });
    Cow::Owned(swapped)
}
