//! One thread's share of the slabs, and the wavefront that takes it through several iterations
//! while each slab is in the cache.
//!
//! An iteration reaches one slab further, so a band also computes as many of its neighbours' slabs
//! as there are iterations in a batch. The result does not depend on how the image is cut.

use std::ops::Range;

use fenchel_kernels::{Real, memory, vectorized};

use super::layout::{Layout, PAD};
use super::rows::{self, Projection, Steps};
use crate::specialized::restore::Fidelity;

pub struct Band<W> {
    /// The slabs that it answers for.
    pub own: Range<usize>,
    /// The copies of other slabs, before and after those.
    pub margins: [usize; 2],
    /// The slabs; two planes of x̄ for each iteration of a batch; a plane of zeros; a spare one.
    memory: Vec<W>,
    /// Where the first cache line starts.
    skip: usize,
    /// Whether only x is left.
    is_stripped: bool,
}

impl<W: Real> Band<W> {
    pub fn new(layout: &Layout, own: Range<usize>, batch: usize) -> Self {
        let margin = |is_border: bool| if is_border && !layout.periodic { 0 } else { batch };
        let margins = [margin(own.start == 0), margin(own.end == layout.slabs)];
        let slabs = own.len() + margins[0] + margins[1];
        let memory: Vec<W> =
            memory::zeros(slabs * layout.slab() + (2 * batch + 2) * layout.plane() + PAD);
        Self {
            own,
            margins,
            skip: memory.as_ptr().align_offset(64).min(PAD),
            memory,
            is_stripped: false,
        }
    }

    /// Its slabs, with the copies.
    pub fn length(&self) -> usize {
        self.own.len() + self.margins[0] + self.margins[1]
    }

    /// The place among those of one of its own.
    pub fn place(&self, slab: usize) -> usize {
        slab - self.own.start + self.margins[0]
    }

    /// The image's slab at a `place`.
    pub fn source(&self, layout: &Layout, place: usize) -> usize {
        (self.own.start + place + self.margins[0] * (layout.slabs - 1)) % layout.slabs
    }

    pub fn slab(&self, layout: &Layout, place: usize) -> &[W] {
        &self.memory[self.skip + place * layout.slab()..][..layout.slab()]
    }

    pub fn slab_mut(&mut self, layout: &Layout, place: usize) -> &mut [W] {
        &mut self.memory[self.skip + place * layout.slab()..][..layout.slab()]
    }

    /// The slab before a place, or the plane of zeros before the first.
    pub fn before(&self, layout: &Layout, place: usize) -> &[W] {
        &self.memory[self.skip + place.checked_sub(1).unwrap_or(self.length()) * layout.slab()..]
    }

    /// The plane of x at a place.
    pub fn pixels(&self, layout: &Layout, place: usize) -> &[W] {
        match self.is_stripped {
            true => &self.memory[place * layout.plane()..],
            false => &self.slab(layout, place)[layout.axes * layout.plane()..],
        }
    }

    /// Frees all but x, which makes room for the result.
    pub fn strip(&mut self, layout: &Layout) {
        let plane = layout.plane();
        for place in 0..self.length() {
            let from = self.skip + place * layout.slab() + layout.axes * plane;
            self.memory.copy_within(from..from + plane, place * plane);
        }
        self.memory.truncate(self.length() * plane);
        self.memory.shrink_to_fit();
        self.is_stripped = true;
    }

    /// Copies the first `entries` of a slab to another place.
    pub fn repeat(&mut self, layout: &Layout, from: usize, to: usize, entries: usize) {
        let [from, to] = [from, to].map(|place| self.skip + place * layout.slab());
        self.memory.copy_within(from..from + entries, to);
    }

    /// Runs an iteration for each of the `steps`. No fidelity stands for plain Gaussian denoising.
    pub fn sweep(
        &mut self,
        layout: &Layout,
        kinds: (Option<Fidelity>, Projection),
        steps: &[Steps<W>],
    ) {
        let (length, slab, plane) = (self.length(), layout.slab(), layout.plane());
        let (slabs, rest) = self.memory[self.skip..].split_at_mut(length * slab);
        let (zeros, rest) = rest.split_at_mut(plane);
        let (squares, rings) = rest.split_at_mut(plane);
        // Iteration k runs k slabs behind the first, and moves p one slab behind x.
        for front in 0..length + steps.len() {
            let behind = steps.iter().zip(rings.chunks_exact_mut(2 * plane)).enumerate();
            for (k, (&steps, ring)) in behind.take(front + 1).skip(front.saturating_sub(length)) {
                let place = front - k;
                let (mut newer, mut older) = ring.split_at_mut(plane);
                if place % 2 == 1 {
                    std::mem::swap(&mut newer, &mut older);
                }
                let (done, coming) = slabs.split_at_mut(place * slab);
                let previous = done.rchunks_exact_mut(slab).next();
                if place < length {
                    let earlier = previous.as_deref().unwrap_or(zeros);
                    descend(layout, kinds.0, steps, &mut coming[..slab], earlier, newer);
                }
                if let Some(previous) = previous {
                    let next = if place < length { &*newer } else { &*older };
                    ascend(layout, kinds.1, steps, previous, [older, next], squares);
                }
            }
        }
    }
}

/// The primal step on a slab.
fn descend<W: Real>(
    layout: &Layout,
    fidelity: Option<Fidelity>,
    steps: Steps<W>,
    slab: &mut [W],
    earlier: &[W],
    ahead: &mut [W],
) {
    // The common loop is compiled apart, so that its constants stay in registers.
    match (layout.axes, fidelity) {
        (2, None) => {
            vectorized!(_simd => descend_on::<W, 2>(layout, None, steps, slab, earlier, ahead))
        }
        (_, None) => {
            vectorized!(_simd => descend_on::<W, 3>(layout, None, steps, slab, earlier, ahead))
        }
        (2, _) => {
            vectorized!(_simd => descend_on::<W, 2>(layout, fidelity, steps, slab, earlier, ahead))
        }
        _ => {
            vectorized!(_simd => descend_on::<W, 3>(layout, fidelity, steps, slab, earlier, ahead))
        }
    }
}

#[inline(always)]
fn descend_on<W: Real, const A: usize>(
    layout: &Layout,
    fidelity: Option<Fidelity>,
    steps: Steps<W>,
    slab: &mut [W],
    earlier: &[W],
    ahead: &mut [W],
) {
    let (p, rest) = slab.split_at_mut(A * layout.plane());
    let (x, y) = rest.split_at_mut(layout.plane());
    for channel in 0..layout.channels {
        for line in 0..layout.lines {
            let (start, p) =
                (layout.row(channel, line), layout.duals::<W, A>(p, earlier, (channel, line)));
            let (x, y, out) = (&mut x[start..][..layout.lanes()], &y[start..], &mut ahead[start..]);
            match fidelity {
                None => rows::descend_freely(steps, x, out, y, p),
                Some(kind) => kind.specialize(
                    #[inline(always)]
                    |kind| rows::descend(kind, steps, x, out, y, p),
                ),
            }
            layout.extend(ahead, start);
        }
    }
}

/// The dual step on a slab, from x̄ there and on the next.
fn ascend<W: Real>(
    layout: &Layout,
    projection: Projection,
    steps: Steps<W>,
    slab: &mut [W],
    aheads: [&[W]; 2],
    squares: &mut [W],
) {
    let squares = &mut squares[..layout.lanes()];
    vectorized!(_simd => match layout.axes {
        2 => ascend_on::<W, 2>(layout, projection, steps, slab, aheads, squares),
        _ => ascend_on::<W, 3>(layout, projection, steps, slab, aheads, squares),
    });
}

#[inline(always)]
fn ascend_on<W: Real, const A: usize>(
    layout: &Layout,
    projection: Projection,
    steps: Steps<W>,
    slab: &mut [W],
    [ahead, next]: [&[W]; 2],
    squares: &mut [W],
) {
    use Projection::{Ball, Deferred, Interval};
    let plane = layout.plane();
    for line in 0..layout.lines {
        for channel in 0..layout.channels {
            let (start, mut rest) = (layout.row(channel, line), &mut *slab);
            let p: [&mut [W]; A] = std::array::from_fn(
                #[inline(always)]
                |_| &mut rest.split_off_mut(..plane).unwrap_or_default()[start..],
            );
            let (here, after) = (&ahead[start..], layout.successors(ahead, next, (channel, line)));
            match projection {
                Interval => rows::ascend(Interval, steps, p, here, after, squares),
                Ball => rows::ascend(Ball, steps, p, here, after, squares),
                Deferred => rows::ascend(Deferred, steps, p, here, after, squares),
            }
        }
        if projection == Deferred {
            for square in squares.iter_mut() {
                *square = rows::share_in_ball(*square, W::from_f64(1.0));
            }
            for row in 0..A * layout.channels {
                rows::shrink(&mut slab[row % A * plane + layout.row(row / A, line)..], squares);
            }
            squares.fill(W::default());
        }
        for channel in 0..if layout.periodic { layout.channels } else { 0 } {
            let start = (A - 1) * plane + layout.row(channel, line);
            slab[start - 1] = slab[start + layout.width - 1];
        }
    }
}
