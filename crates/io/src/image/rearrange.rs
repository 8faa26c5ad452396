//! Moves samples about, whatever their type.

use fenchel_kernels::{memory, threads};

use super::Samples;

/// The bytes that one thread moves at a time.
const PIECE: usize = 1 << 16;

impl Samples {
    /// The array of this `shape` with its axes in `order`, after those in `flipped` are reversed.
    pub(super) fn permuted(self, shape: &[usize], order: &[usize], flipped: &[usize]) -> Self {
        // Last axes that stay as they are move as one item.
        let stays = |axis: &usize| order[*axis] == *axis && !flipped.contains(axis);
        let moving = shape.len() - (0..shape.len()).rev().take_while(stays).count();
        let Some((&last, outer)) = order[..moving].split_last() else { return self };
        let stride = |axis: usize| self.depth.bytes() * shape[axis + 1..].iter().product::<usize>();
        let strides: Vec<_> = (0..moving).map(stride).collect();
        let offset = |axis: usize, index: usize| {
            strides[axis] * if flipped.contains(&axis) { shape[axis] - 1 - index } else { index }
        };
        let (item, mut bytes) = (strides[moving - 1], memory::zeros(self.bytes.len()));
        let width = item * shape[last];
        let step = offset(last, 1.min(shape[last] - 1)).wrapping_sub(offset(last, 0));
        threads::for_rows(&mut bytes, (width, PIECE / width), 1, &|first, rows| {
            for (mut row_index, row) in (first..).zip(rows.chunks_exact_mut(width)) {
                let mut source = offset(last, 0);
                for &axis in outer.iter().rev() {
                    source += offset(axis, row_index % shape[axis]);
                    row_index /= shape[axis];
                }
                for target in row.chunks_exact_mut(item) {
                    copy_item(target, &self.bytes[source..][..item]);
                    source = source.wrapping_add(step);
                }
            }
        });
        Self { depth: self.depth, bytes }
    }

    /// Parts pixels of `channels` samples into the others and the last.
    pub(super) fn split_last(self, channels: usize) -> (Self, Self) {
        let size = self.depth.bytes();
        let part = |start: usize, length: usize| {
            let mut bytes = memory::zeros(self.bytes.len() / (channels * size) * length);
            let pixels = self.bytes.chunks_exact(channels * size);
            for (target, pixel) in bytes.chunks_exact_mut(length).zip(pixels) {
                copy_item(target, &pixel[start..][..length]);
            }
            Self { depth: self.depth, bytes }
        };
        (part(0, (channels - 1) * size), part((channels - 1) * size, size))
    }

    /// Undoes [`Self::split_last`].
    pub(super) fn join_last(self, last: &Self) -> Self {
        let size = self.depth.bytes();
        let others = self.bytes.len() / last.bytes.len() * size;
        let mut bytes = memory::zeros(self.bytes.len() + last.bytes.len());
        let parts = self.bytes.chunks_exact(others).zip(last.bytes.chunks_exact(size));
        for (pixel, (head, tail)) in bytes.chunks_exact_mut(others + size).zip(parts) {
            copy_item(&mut pixel[..others], head);
            copy_item(&mut pixel[others..], tail);
        }
        Self { depth: self.depth, bytes }
    }
}

/// Copies a few bytes. For the usual sizes that is a move, not a call.
#[inline(always)]
pub fn copy_item(target: &mut [u8], source: &[u8]) {
    match source.len() {
        1 => target[0] = source[0],
        2 => target[..2].copy_from_slice(&source[..2]),
        3 => target[..3].copy_from_slice(&source[..3]),
        4 => target[..4].copy_from_slice(&source[..4]),
        8 => target[..8].copy_from_slice(&source[..8]),
        _ => target.copy_from_slice(source),
    }
}
