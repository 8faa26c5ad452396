//! A kernel's sums over a padded copy of an array: term by term, or by Fourier transforms.

use fenchel_kernels::transform::{self, Filter};
use fenchel_kernels::{Real, Scratch, memory, stencil, threads};

use super::kernel::Kernel;
use crate::window::Window;
use crate::{Boundary, shape};

/// Padded entries that stay in cache between the stages of a band.
const BAND: usize = 16384;
/// The bytes of terms that are added in the time it takes to read a dense entry.
const TERM_BYTES: usize = 40;

enum Method<T: Real> {
    /// Taps on the flat padded array, applied in turn: one list, or one for each axis. The sums
    /// that run over the end of a line are cropped away.
    Stages(Vec<Vec<(usize, T)>>),
    Transform(Filter<T>),
}

pub struct Padded<T: Real> {
    pad: Window,
    crop: Window,
    /// How far the kernel reaches along the first axis.
    reach: usize,
    method: Method<T>,
    work: usize,
    buffers: Scratch<Vec<T>>,
}

impl<T: Real> Padded<T> {
    /// Sums over an array of the shape `input`, at the positions of one of the shape `output`.
    pub fn new(kernel: &Kernel, input: &[usize], output: &[usize], boundary: Boundary) -> Self {
        let tight: Vec<usize> = output.iter().zip(&kernel.shape).map(|(n, k)| n + k - 1).collect();
        let roomy: Vec<usize> =
            tight.iter().map(|&length| transform::fast_length(length)).collect();
        let stages = stages(kernel, &shape::strides(&tight));
        let terms: usize = stages.iter().map(|taps| taps.len() + 2).sum();
        let summed = output[0] * tight[1..].iter().product::<usize>();
        let direct = summed.saturating_mul(3 + terms * size_of::<T>() / TERM_BYTES);
        let roomy_size: usize = roomy.iter().product();
        let transformed = transform_work::<T>(roomy_size) + 4 * roomy_size;
        let (padded, method) = if direct <= transformed {
            (tight, Method::Stages(stages))
        } else {
            let filter = periodic_filter(kernel, &roomy, &vec![0; roomy.len()]);
            (roomy, Method::Transform(filter))
        };
        Self {
            pad: Window::new(input, &padded, &kernel.origin, boundary),
            crop: Window::corner(&padded, output),
            reach: kernel.shape[0] - 1,
            method,
            work: direct.min(transformed),
            buffers: Scratch::new(),
        }
    }

    pub fn work(&self) -> usize {
        self.work
    }

    pub fn apply(&self, x: &[T], out: &mut [T]) {
        match &self.method {
            Method::Stages(stages) => self.apply_in_bands(stages, x, out),
            Method::Transform(filter) => self.buffers.with_slice(self.pad.size(), |padded| {
                self.pad.read(x, padded);
                filter.apply(padded);
                self.crop.read(padded, out);
            }),
        }
    }

    fn apply_in_bands(&self, stages: &[Vec<(usize, T)>], x: &[T], out: &mut [T]) {
        let (pitch, width) = self.crop.steps();
        let most = (BAND / pitch).max(2 * self.reach).clamp(1, out.len() / width);
        threads::for_rows(out, (width, most), self.work / out.len(), &|first, out| {
            self.buffers.with_slice(2 * (most + self.reach) * pitch, |buffer| {
                let (mut from, mut to) = buffer.split_at_mut(buffer.len() / 2);
                let mut length = (out.len() / width + self.reach) * pitch;
                self.pad.read_from(first, x, &mut from[..length]);
                for taps in stages {
                    length -= taps.last().map_or(0, |&(offset, _)| offset);
                    stencil::apply(from, taps, &mut to[..length]);
                    std::mem::swap(&mut from, &mut to);
                }
                self.crop.read_from(0, from, out);
            });
        });
    }
}

/// The cost of a filter on `size` entries, whose lengths transform fast.
pub fn transform_work<T>(size: usize) -> usize {
    transform::work(size) * (size_of::<T>() + 2) / 5
}

/// The kernel's sums on a periodic array, with its first weight at `origin`.
pub fn periodic_filter<T: Real>(kernel: &Kernel, shape: &[usize], origin: &[isize]) -> Filter<T> {
    Filter::convolving(shape, &impulse_response(kernel, shape, origin))
}

/// What those sums make of a one in the first entry.
pub fn impulse_response<T: Real>(kernel: &Kernel, shape: &[usize], origin: &[isize]) -> Vec<T> {
    let strides = shape::strides(shape);
    let place = |a: usize, j: usize| {
        (-origin[a] - j as isize).rem_euclid(shape[a] as isize) as usize * strides[a]
    };
    let mut response = memory::zeros::<T>(shape.iter().product());
    for (place, weight) in kernel.taps(place) {
        response[place] = T::from_f64(response[place].to_f64() + weight);
    }
    response
}

/// The taps for an array with these strides, by axis if that makes them fewer.
fn stages<T: Real>(kernel: &Kernel, strides: &[usize]) -> Vec<Vec<(usize, T)>> {
    let mut stages = vec![kernel.taps(|axis, j| j * strides[axis])];
    if let Some(lines) = kernel.factors() {
        let along = |(line, stride): (Vec<f64>, &usize)| -> Vec<(usize, f64)> {
            (0..).step_by(*stride).zip(line).filter(|&(_, weight)| weight != 0.0).collect()
        };
        let separate: Vec<_> =
            lines.into_iter().zip(strides).map(along).filter(|taps| *taps != [(0, 1.0)]).collect();
        if separate.iter().map(|taps| taps.len() + 2).sum::<usize>() < stages[0].len() + 2 {
            stages = separate;
        }
    }
    let rounded = |taps: Vec<(usize, f64)>| {
        taps.into_iter().map(|(offset, weight)| (offset, T::from_f64(weight))).collect()
    };
    stages.into_iter().map(rounded).collect()
}
