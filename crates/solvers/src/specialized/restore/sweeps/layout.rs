//! Where pixels lie in memory while they are swept.
//!
//! An image is a stack of slabs. A slab has a plane for each field, and a plane has a padded row for
//! each line of each channel. Pictures have one line. Axes change places if rows or slabs would be few.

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
    /// The distances in the image between slabs, between lines, and within a row.
    strides: [usize; 3],
}

impl Layout {
    pub fn of(problem: &Restoration) -> Self {
        let Restoration { ref shape, channels, periodic, .. } = *problem;
        let axes = shape.len();
        let mut order: Vec<usize> = (0..axes).collect();
        let longest = (0..axes).max_by_key(|&axis| shape[axis]).unwrap_or(0);
        if shape[axes - 1] < 2 * PAD && shape[longest] > 2 * shape[axes - 1] {
            order.swap(longest, axes - 1);
        }
        if axes == 3 && 2 * shape[order[0]] < shape[order[1]] {
            order.swap(0, 1);
        }
        let [slabs, lines, width] = [0, 1, axes - 1].map(|k| shape[order[k]]);
        let strides = [0, 1, axes - 1].map(|k| shape[order[k] + 1..].iter().product());
        Self {
            axes,
            slabs,
            lines: if axes == 3 { lines } else { 1 },
            width,
            channels,
            periodic,
            order,
            strides,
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

    /// The first entry of the image that a row holds, and the distance to the next.
    pub fn entries(&self, slab: usize, (channel, line): (usize, usize)) -> (usize, usize) {
        let pixels = self.slabs * self.lines * self.width;
        (channel * pixels + slab * self.strides[0] + line * self.strides[1], self.strides[2])
    }

    /// The rows of all slabs.
    pub fn count(&self) -> usize {
        self.channels * self.slabs * self.lines
    }

    /// The slab and the place of one of those, counted by channel, slab and line.
    pub fn locate(&self, index: usize) -> (usize, (usize, usize)) {
        let (channel, within) =
            (index / (self.slabs * self.lines), index % (self.slabs * self.lines));
        (within / self.lines, (channel, within % self.lines))
    }
}
