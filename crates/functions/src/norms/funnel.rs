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
type Segment = [f64; 2];

#[derive(Debug, Default)]
pub(super) struct Funnel {
    ceiling: Vec<Segment>,
    /// Upside down, so that both chains are convex.
    floor: Vec<Segment>,
}

impl Funnel {
    /// Calls `emit` with each part of the string in turn, and the entries read beyond it.
    pub fn pour<T: Real>(
        &mut self,
        v: &[Cell<T>],
        tube: Tube,
        mut emit: impl FnMut(Part, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut ceiling = Chain::new(&mut self.ceiling, v.len());
        let mut floor = Chain::new(&mut self.floor, v.len());
        let part = |[run, rise]: Segment, sign: f64, height: f64| Part {
            length: run as usize,
            slope: sign * rise / run,
            height,
        };
        let mut ahead = 0;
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
            ahead += 1;
            loop {
                let (high, low) = (ceiling.first(), floor.first());
                let fixed = if high[1] * low[0] + low[1] * high[0] >= 0.0 || high[0] == low[0] {
                    break;
                } else if high[0] < low[0] {
                    floor.take_over(&mut ceiling);
                    part(high, 1.0, tube.radius)
                } else {
                    ceiling.take_over(&mut floor);
                    part(low, -1.0, -tube.radius)
                };
                ahead -= fixed.length;
                emit(fixed, ahead)?;
            }
        }
        // Both chains now are the last part, which rounding may have left in pieces.
        let pieces = ceiling.segments[ceiling.live].iter();
        emit(part(pieces.fold([0.0; 2], |sum, &piece| joined(sum, piece)), 1.0, tube.end), 0)
    }
}

#[inline(always)]
fn joined(a: Segment, b: Segment) -> Segment {
    [a[0] + b[0], a[1] + b[1]]
}

/// Segments of increasing slope.
struct Chain<'s> {
    segments: &'s mut [Segment],
    live: Range<usize>,
}

impl<'s> Chain<'s> {
    fn new(segments: &'s mut Vec<Segment>, length: usize) -> Self {
        if segments.len() < length {
            *segments = memory::zeros(length);
        }
        Self { segments, live: 0..0 }
    }

    #[inline(always)]
    fn first(&self) -> Segment {
        self.segments[self.live.start]
    }

    #[inline(always)]
    fn push(&mut self, rise: f64) {
        let mut new = [1.0, rise];
        while !self.live.is_empty() {
            let last = self.segments[self.live.end - 1];
            if last[1] * new[0] < new[1] * last[0] {
                break;
            }
            new = joined(last, new);
            self.live.end -= 1;
        }
        if self.live.is_empty() {
            self.live = 0..0;
        }
        self.segments[self.live.end] = new;
        self.live.end += 1;
    }

    /// Starts both chains anew at the end of the first segment of `other`.
    #[inline(always)]
    fn take_over(&mut self, other: &mut Chain) {
        let [run, rise] = other.first();
        self.segments[self.live.start] = joined(self.first(), [-run, rise]);
        other.live.start += 1;
    }
}
