//! The prox of one-dimensional total variation, as the slopes of the shortest string through a
//! tube around the signal's running sum (Davies and Kovac, 2001).
//!
//! From the last knot, one chain of segments runs to the newest point of the ceiling, and one to
//! that of the floor. Where they would cross, the string gains a knot. Each point enters and leaves
//! each chain once, so the time is linear.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use fenchel_kernels::{Real, Scratch, threads};

use crate::accuracy::absolute_sum;

/// Longer signals are cut at a knot, and the parts solved side by side.
const PIECE: usize = 1 << 17;

#[derive(Clone, Debug, Default)]
pub(super) struct TautString {
    chains: Scratch<[Vec<Segment>; 2]>,
}

/// The half-width of a tube, and the heights above its centre at which the string starts and ends.
#[derive(Clone, Copy)]
struct Tube {
    radius: f64,
    start: f64,
    end: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Segment {
    run: f64,
    rise: f64,
}

impl TautString {
    /// vᵢ ← `keep`(vᵢ, entry i of the prox)
    pub fn pull<T: Real>(&self, v: &mut [T], step: f64, keep: impl Fn(f64, f64) -> f64 + Sync) {
        let size = absolute_sum(v);
        if !size.is_finite() {
            return v.fill(T::from_f64(f64::NAN));
        }
        // A wider tube changes nothing, but would drown the signal in its sums.
        self.pull_through(v, Tube { radius: step.min(size), start: 0.0, end: 0.0 }, &keep);
    }

    fn pull_through<T: Real>(
        &self,
        v: &mut [T],
        tube: Tube,
        keep: &(impl Fn(f64, f64) -> f64 + Sync),
    ) {
        let entries = Cell::from_mut(&mut *v).as_slice_of_cells();
        let Some((knot, height)) = self.middle_knot(entries, tube) else {
            return self.trace(entries, tube, |places, level, _| {
                entries[places]
                    .iter()
                    .for_each(|v| v.set(T::from_f64(keep(v.get().to_f64(), level))));
                ControlFlow::Continue(())
            });
        };
        let (head, tail) = v.split_at_mut(knot);
        threads::join(
            usize::MAX,
            || self.pull_through(head, Tube { end: height, ..tube }, keep),
            || self.pull_through(tail, Tube { start: height, ..tube }, keep),
        );
    }

    /// A knot of a long string soon after its middle, and its height. A string that starts and ends
    /// on the ceiling lies above the true one, so where it touches the floor the true one does.
    fn middle_knot<T: Real>(&self, v: &[Cell<T>], tube: Tube) -> Option<(usize, f64)> {
        if v.len() <= PIECE {
            return None;
        }
        let (middle, reach) = (v.len() / 2, v.len() / 64);
        [tube.radius, -tube.radius].into_iter().find_map(|wall| {
            let mut knot = None;
            let tube = Tube { start: wall, end: wall, ..tube };
            self.trace(&v[middle..][..reach], tube, |places, _, height| {
                knot = (height == -wall).then_some((middle + places.end, height));
                if knot.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            knot
        })
    }

    /// Calls `emit` with the places, the slope and the final height of each straight part in turn.
    /// It may overwrite those places.
    fn trace<T: Real>(
        &self,
        v: &[Cell<T>],
        tube: Tube,
        emit: impl FnMut(Range<usize>, f64, f64) -> ControlFlow<()>,
    ) {
        self.chains.with(Default::default, |[ceiling, floor]| {
            let _ = funnel(v, tube, Chain::new(ceiling, v.len()), Chain::new(floor, v.len()), emit);
        });
    }
}

/// The floor's chain is kept upside down, so that both are convex.
fn funnel<T: Real>(
    v: &[Cell<T>],
    tube: Tube,
    mut ceiling: Chain,
    mut floor: Chain,
    mut emit: impl FnMut(Range<usize>, f64, f64) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut done = 0;
    let mut fix = |part: Segment, sign: f64, height: f64| {
        let start = done;
        done += part.run as usize;
        emit(start..done, sign * part.rise / part.run, height)
    };
    for (i, entry) in v.iter().enumerate() {
        let (mut rise, mut widening) = (entry.get().to_f64(), 0.0);
        if i == 0 {
            (rise, widening) = (rise - tube.start, tube.radius);
        }
        if i + 1 == v.len() {
            (rise, widening) = (rise + tube.end, widening - tube.radius);
        }
        ceiling.push(widening + rise);
        floor.push(widening - rise);
        loop {
            let (high, low) = (ceiling.first(), floor.first());
            if high.rise * low.run + low.rise * high.run >= 0.0 || high.run == low.run {
                break;
            } else if high.run < low.run {
                floor.take_over(&mut ceiling);
                fix(high, 1.0, tube.radius)?;
            } else {
                ceiling.take_over(&mut floor);
                fix(low, -1.0, -tube.radius)?;
            }
        }
    }
    ceiling.segments[ceiling.live].iter().try_for_each(|&part| fix(part, 1.0, tube.end))
}

/// Segments of increasing slope.
struct Chain<'s> {
    segments: &'s mut [Segment],
    live: Range<usize>,
}

impl<'s> Chain<'s> {
    fn new(segments: &'s mut Vec<Segment>, length: usize) -> Self {
        if segments.len() < length {
            segments.resize(length, Segment::default());
        }
        Self { segments, live: 0..0 }
    }

    #[inline(always)]
    fn first(&self) -> Segment {
        self.segments[self.live.start]
    }

    #[inline(always)]
    fn push(&mut self, rise: f64) {
        let mut new = Segment { run: 1.0, rise };
        while !self.live.is_empty() {
            let last = self.segments[self.live.end - 1];
            if last.rise * new.run < new.rise * last.run {
                break;
            }
            new = Segment { run: new.run + last.run, rise: new.rise + last.rise };
            self.live.end -= 1;
        }
        self.segments[self.live.end] = new;
        self.live.end += 1;
    }

    /// Starts both chains anew at the end of the first segment of `other`.
    #[inline(always)]
    fn take_over(&mut self, other: &mut Chain) {
        let (first, fixed) = (&mut self.segments[self.live.start], other.first());
        *first = Segment { run: first.run - fixed.run, rise: first.rise + fixed.rise };
        other.live.start += 1;
    }
}
