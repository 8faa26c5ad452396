//! Copies between an array and a box that is laid over it, and may stick out.

use std::ops::Range;

use fenchel_kernels::{Real, threads};

use crate::{Boundary, shape};

/// A box over an array. Seen through it, the array is cropped, or padded by its boundary.
#[derive(Clone, Debug)]
pub struct Window {
    /// Up to the last axis on which the two differ; the rest are copied as one.
    axes: Vec<Axis>,
    boundary: Boundary,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    length: usize,
    stride: usize,
    /// Where the box starts.
    origin: isize,
    /// The length of the box.
    slots: usize,
    /// The stride of the box.
    pitch: usize,
}

impl Axis {
    /// Those of `slots` that lie over the array's `indices`.
    fn over(&self, slots: &Range<usize>, indices: &Range<usize>) -> Range<usize> {
        let slot = |index: usize| {
            (index as isize - self.origin).clamp(slots.start as isize, slots.end as isize) as usize
        };
        slot(indices.start)..slot(indices.end)
    }

    /// Calls `visit(slots, first index)` on runs of `slots`: on the one over `indices`, and on each
    /// slot beyond the array.
    fn runs(
        &self,
        boundary: Boundary,
        slots: Range<usize>,
        indices: &Range<usize>,
        mut visit: impl FnMut(Range<usize>, Option<usize>),
    ) {
        let source = |slot: usize| boundary.source(self.origin + slot as isize, self.length);
        let (inside, wanted) = (self.over(&slots, &(0..self.length)), self.over(&slots, indices));
        if !wanted.is_empty() {
            visit(wanted.clone(), source(wanted.start));
        }
        for slot in (slots.start..inside.start).chain(inside.end..slots.end) {
            visit(slot..slot + 1, source(slot));
        }
    }
}

impl Window {
    /// A box of the shape `slots`, whose first entry lies at `origin` in an array of this `shape`.
    pub fn new(shape: &[usize], slots: &[usize], origin: &[isize], boundary: Boundary) -> Self {
        let (strides, pitches) = (shape::strides(shape), shape::strides(slots));
        let last = (0..shape.len()).rposition(|a| shape[a] != slots[a] || origin[a] != 0);
        let axis = |a: usize| Axis {
            length: shape[a],
            stride: strides[a],
            origin: origin[a],
            slots: slots[a],
            pitch: pitches[a],
        };
        Self { axes: (0..=last.unwrap_or(0)).map(axis).collect(), boundary }
    }

    /// The box of the shape `slots` in the first corner of an array.
    pub fn corner(shape: &[usize], slots: &[usize]) -> Self {
        Self::new(shape, slots, &vec![0; shape.len()], Boundary::Zero)
    }

    /// The entries in the box.
    pub fn size(&self) -> usize {
        self.axes[0].slots * self.axes[0].pitch
    }

    /// The distances along the first axis, in the array and in the box.
    pub fn steps(&self) -> (usize, usize) {
        (self.axes[0].stride, self.axes[0].pitch)
    }

    /// out ← what the box shows of `array`
    pub fn read<T: Real>(&self, array: &[T], out: &mut [T]) {
        let pitch = self.axes[0].pitch;
        threads::for_rows(out, (pitch, shape::PIECE / pitch), 3, &|first, out| {
            self.read_from(first, array, out)
        });
    }

    /// The same on one thread, from slot `first` of the first axis until `out` is full.
    pub fn read_from<T: Real>(&self, first: usize, array: &[T], out: &mut [T]) {
        self.read_axis(0, first, array, out);
    }

    fn read_axis<T: Real>(&self, depth: usize, first: usize, array: &[T], out: &mut [T]) {
        let axis @ Axis { stride, pitch, .. } = self.axes[depth];
        axis.runs(
            self.boundary,
            first..first + out.len() / pitch,
            &(0..axis.length),
            |slots, index| {
                let out = &mut out[(slots.start - first) * pitch..(slots.end - first) * pitch];
                let Some(source) = index.map(|index| &array[index * stride..]) else {
                    return out.fill(T::default());
                };
                match out {
                    _ if depth + 1 < self.axes.len() => {
                        let pairs = source.chunks(stride).zip(out.chunks_mut(pitch));
                        pairs.for_each(|(source, out)| self.read_axis(depth + 1, 0, source, out));
                    }
                    [out] => *out = source[0],
                    _ => out.copy_from_slice(&source[..out.len()]),
                }
            },
        );
    }

    /// Overwrites the part of `array` that lies under the box.
    pub fn paste<T: Real>(&self, content: &[T], array: &mut [T]) {
        self.write(false, content, array);
    }

    /// The adjoint of [`Self::read`]: what sticks out is added to where it came from.
    pub fn fold<T: Real>(&self, content: &[T], array: &mut [T]) {
        self.write(true, content, array);
    }

    fn write<T: Real>(&self, adds: bool, content: &[T], array: &mut [T]) {
        let Axis { length, stride, slots, .. } = self.axes[0];
        // Every task looks through the whole margin.
        let most = (shape::PIECE / stride).max(slots.saturating_sub(length));
        threads::for_rows(array, (stride, most), 3, &|first, array| {
            if adds {
                array.fill(T::default());
            }
            self.write_axis(adds, 0, first, content, array);
        });
    }

    fn write_axis<T: Real>(
        &self,
        adds: bool,
        depth: usize,
        first: usize,
        content: &[T],
        array: &mut [T],
    ) {
        let axis @ Axis { stride, pitch, .. } = self.axes[depth];
        let indices = first..first + array.len() / stride;
        axis.runs(self.boundary, 0..axis.slots, &indices, |slots, index| {
            let Some(index) = index.filter(|index| indices.contains(index)) else {
                return;
            };
            let content = &content[slots.start * pitch..slots.end * pitch];
            let array = &mut array[(index - first) * stride..][..slots.len() * stride];
            if depth + 1 < self.axes.len() {
                let pairs = content.chunks(pitch).zip(array.chunks_mut(stride));
                pairs.for_each(|(content, array)| {
                    self.write_axis(adds, depth + 1, 0, content, array)
                });
            } else if adds {
                array.iter_mut().zip(content).for_each(|(sum, &term)| *sum = *sum + term);
            } else {
                array.copy_from_slice(content);
            }
        });
    }
}
