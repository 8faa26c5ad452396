//! Where pixels lie in memory while they are swept.
//!
//! An image is a stack of slabs, along its longest axis but the last. A slab has a plane for each
//! field, and a plane has a padded row for each line of each channel. Images have one line.

use std::ops::Range;

use crate::specialized::restore::Restoration;

/// Rows are multiples of the widest SIMD vector, and have one of padding in front.
pub const PAD: usize = 16;

#[derive(Clone, Debug)]
pub struct Layout {
    /// Two or three. The fields are p along the slabs, any lines and the rows; then x; then y.
    pub axes: usize,
    pub slabs: usize,
    pub lines: usize,
    pub width: usize,
    pub channels: usize,
    pub periodic: bool,
    /// The image's axis that each of these is.
    pub order: Vec<usize>,
}

impl Layout {
    pub fn of(problem: &Restoration) -> Self {
        let Restoration { ref shape, channels, periodic, .. } = *problem;
        let axes = shape.len();
        let order = match shape[..] {
            [first, second, _] if 2 * first < second => vec![1, 0, 2],
            _ => (0..axes).collect(),
        };
        let lines = if axes == 3 { shape[order[1]] } else { 1 };
        Self {
            axes,
            slabs: shape[order[0]],
            lines,
            width: shape[axes - 1],
            channels,
            periodic,
            order,
        }
    }

    /// The entries of a row that are swept.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        self.width.div_ceil(PAD) * PAD
    }

    /// The entries of a plane, with padding at its end too.
    #[inline(always)]
    pub fn plane(&self) -> usize {
        self.channels * self.lines * (PAD + self.lanes()) + PAD
    }

    #[inline(always)]
    pub fn slab(&self) -> usize {
        (self.axes + 2) * self.plane()
    }

    /// Where a row starts in its plane.
    #[inline(always)]
    pub fn row(&self, channel: usize, line: usize) -> usize {
        (channel * self.lines + line) * (PAD + self.lanes()) + PAD
    }

    /// Each row's channel and line.
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let lines = self.lines;
        (0..self.channels * lines).map(move |row| (row / lines, row % lines))
    }

    /// The line that precedes. Under reflecting borders the last one's p is zero, as the first needs.
    #[inline(always)]
    pub fn before(&self, line: usize) -> usize {
        if line == 0 { self.lines - 1 } else { line - 1 }
    }

    /// What follows `index` on an axis of this `length`.
    #[inline(always)]
    pub fn after(&self, index: usize, length: usize) -> usize {
        match index + 1 < length {
            true => index + 1,
            false if self.periodic => 0,
            false => index,
        }
    }

    /// Puts the pixel that follows the row at `start` behind its end.
    #[inline(always)]
    pub fn extend<V: Copy>(&self, plane: &mut [V], start: usize) {
        plane[start + self.width] = plane[start + self.after(self.width - 1, self.width)];
    }

    /// The rows of the fields p of a slab at a place, and those of the pixels before it on each axis.
    /// `earlier` is the first field of the slab before.
    #[inline(always)]
    pub fn duals<'s, W, const A: usize>(
        &self,
        p: &'s [W],
        earlier: &'s [W],
        (channel, line): (usize, usize),
    ) -> [[&'s [W]; A]; 2] {
        let (plane, start) = (self.plane(), self.row(channel, line));
        let (mut here, mut before) = ([p; A], [&earlier[start..]; A]);
        for (a, row) in here.iter_mut().enumerate() {
            *row = &p[a * plane + start..];
        }
        before[1] = &p[plane + self.row(channel, self.before(line))..];
        before[A - 1] = &p[(A - 1) * plane + start - 1..];
        [here, before]
    }

    /// The rows of the pixels after those at a place on each axis, from an extended `plane` and that
    /// of the `next` slab.
    #[inline(always)]
    pub fn successors<'s, V, const A: usize>(
        &self,
        plane: &'s [V],
        next: &'s [V],
        (channel, line): (usize, usize),
    ) -> [&'s [V]; A] {
        let start = self.row(channel, line);
        let mut after = [&next[start..]; A];
        after[1] = &plane[self.row(channel, self.after(line, self.lines))..];
        after[A - 1] = &plane[start + 1..];
        after
    }

    /// The entries of the image that a row holds.
    pub fn entries(&self, slab: usize, (channel, line): (usize, usize)) -> Range<usize> {
        let within = match self.order[0] {
            0 => slab * self.lines + line,
            _ => line * self.slabs + slab,
        };
        let first = (channel * self.slabs * self.lines + within) * self.width;
        first..first + self.width
    }

    /// The slab and the place of the image's row of this `index`.
    pub fn locate(&self, index: usize) -> (usize, (usize, usize)) {
        let rows = self.slabs * self.lines;
        let (channel, within) = (index / rows, index % rows);
        match self.order[0] {
            0 => (within / self.lines, (channel, within % self.lines)),
            _ => (within % self.slabs, (channel, within / self.slabs)),
        }
    }
}
