//! The taut string in linear time.
//!
//! From the last knot, one chain of segments runs to the newest point of the tube's ceiling, and
//! one to that of its floor. Where they would cross, the string gains a knot. Each point enters and
//! leaves each chain once.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use fenchel_kernels::{Real, memory};

use super::taut_string::{Part, Tube};

/// A run and a rise.
type Segment = (f64, f64);

#[derive(Debug, Default)]
pub(super) struct Funnel {
    ceiling: Vec<Segment>,
    /// Upside down, so that both chains are convex.
    floor: Vec<Segment>,
}

impl Funnel {
    /// Calls `emit` with each part of the string in turn, and the entries read beyond it.
    /// `v` has at least two entries.
    #[inline(always)]
    pub fn pour<T: Real>(
        &mut self,
        v: &[Cell<T>],
        tube: Tube,
        mut emit: impl FnMut(Part, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let part = |(run, rise): Segment, sign: f64, height: f64| Part {
            length: run as i64 as usize,
            slope: sign * rise / run,
            height,
        };
        let first = v[0].get().to_f64() - tube.start;
        let mut ceiling = Chain::new(&mut self.ceiling, v.len(), tube.radius + first);
        let mut floor = Chain::new(&mut self.floor, v.len(), tube.radius - first);
        let mut ahead = 1;
        for (i, entry) in v.iter().enumerate().skip(1) {
            let (mut rise, mut closing) = (entry.get().to_f64(), 0.0);
            if i + 1 == v.len() {
                (rise, closing) = (rise + tube.end, tube.radius);
            }
            ceiling.push(rise - closing);
            floor.push(-rise - closing);
            ahead += 1;
            loop {
                let (high, low) = (ceiling.first(), floor.first());
                let fixed = if !bends_up(high, (low.0, -low.1)) || high.0 == low.0 {
                    break;
                } else if high.0 < low.0 {
                    floor.take_over(&mut ceiling, high);
                    part(high, 1.0, tube.radius)
                } else {
                    ceiling.take_over(&mut floor, low);
                    part(low, -1.0, -tube.radius)
                };
                ahead -= fixed.length;
                emit(fixed, ahead)?;
            }
        }
        // Both chains now are the last part, which rounding may have left in pieces.
        let last = ceiling.earlier[ceiling.live].iter().copied().fold(ceiling.last, joined);
        emit(part(last, 1.0, tube.end), 0)
    }
}

#[inline(always)]
fn joined(a: Segment, b: Segment) -> Segment {
    (a.0 + b.0, a.1 + b.1)
}

#[inline(always)]
fn bends_up(a: Segment, b: Segment) -> bool {
    a.1 * b.0 < b.1 * a.0
}

/// Segments of increasing slope. The last is held apart, where it can stay in registers.
struct Chain<'s> {
    earlier: &'s mut [Segment],
    live: Range<usize>,
    last: Segment,
}

impl<'s> Chain<'s> {
    /// One step of this `rise`, with room for `length`.
    fn new(space: &'s mut Vec<Segment>, length: usize, rise: f64) -> Self {
        if space.len() < length {
            *space = memory::zeros(length);
        }
        Self { earlier: space, live: 0..0, last: (1.0, rise) }
    }

    #[inline(always)]
    fn first(&self) -> Segment {
        if self.live.is_empty() { self.last } else { self.earlier[self.live.start] }
    }

    #[inline(always)]
    fn push(&mut self, rise: f64) {
        if bends_up(self.last, (1.0, rise)) {
            self.earlier[self.live.end] = std::mem::replace(&mut self.last, (1.0, rise));
            self.live.end += 1;
            return;
        }
        self.last = joined(self.last, (1.0, rise));
        while !self.live.is_empty() && !bends_up(self.earlier[self.live.end - 1], self.last) {
            self.live.end -= 1;
            self.last = joined(self.earlier[self.live.end], self.last);
        }
    }

    /// Starts both chains anew at the end of `fixed`, the first of several segments of `other`.
    #[inline(always)]
    fn take_over(&mut self, other: &mut Chain, fixed: Segment) {
        let first = joined(self.first(), (-fixed.0, fixed.1));
        match self.live.is_empty() {
            true => (self.last, self.live) = (first, 0..0),
            false => self.earlier[self.live.start] = first,
        }
        other.live.start += 1;
    }
}
