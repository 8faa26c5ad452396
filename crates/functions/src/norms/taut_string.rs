//! The prox of one-dimensional total variation, as the slopes of the shortest string through a
//! tube around the signal's running sum (Davies and Kovac, 2001).
//!
//! A scan from the last knot finds the next (Condat, 2013). That is fastest on noise, but reads a
//! smooth signal again and again, so a [funnel](super::funnel) takes over wherever it falls behind.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::ops::{ControlFlow, Range};

use fenchel_kernels::{Real, Scratch, threads};

use super::funnel::Funnel;
use crate::accuracy::absolute_sum;

/// Longer signals are cut at a knot, and the parts solved side by side.
const PIECE: usize = 1 << 17;
/// The reads that scans may spend on an entry: about what the funnel costs.
const READS: usize = 12;
/// The reads that scans may save up, and the entries that the funnel takes at least.
const RESERVE: usize = 1 << 15;

#[derive(Clone, Debug, Default)]
pub(super) struct TautString {
    funnels: Scratch<Funnel>,
}

/// The half-width of a tube, and the heights above its centre at which the string starts and ends.
#[derive(Clone, Copy)]
pub(super) struct Tube {
    pub radius: f64,
    pub start: f64,
    pub end: f64,
}

/// A straight part of the string, and the height at which it ends.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub length: usize,
    pub slope: f64,
    pub height: f64,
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
            self.trace(entries, tube, |places, part| {
                for v in &entries[places] {
                    v.set(T::from_f64(keep(v.get().to_f64(), part.slope)));
                }
                ControlFlow::<()>::Continue(())
            });
            return;
        };
        let (head, tail) = v.split_at_mut(knot);
        threads::join(
            PIECE,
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
        let (middle, reach) = (v.len() / 2, v.len() / 128);
        [tube.radius, -tube.radius].into_iter().find_map(|wall| {
            let tube = Tube { start: wall, end: wall, ..tube };
            self.trace(&v[middle..][..reach], tube, |places, part| match part.height == -wall {
                true => ControlFlow::Break((middle + places.end, part.height)),
                false => ControlFlow::Continue(()),
            })
        })
    }

    /// Calls `emit` with each part in turn and its places, which it may overwrite, until it breaks.
    fn trace<T: Real, B>(
        &self,
        v: &[Cell<T>],
        mut tube: Tube,
        mut emit: impl FnMut(Range<usize>, Part) -> ControlFlow<B>,
    ) -> Option<B> {
        let (mut done, mut credit) = (0, RESERVE);
        while done < v.len() {
            let (rest, mut answer) = (&v[done..], None);
            let (part, reads) = scan(rest, tube);
            if let Some(left) = (credit + READS * part.length).checked_sub(reads) {
                answer = emit(done..done + part.length, part).break_value();
                (done, tube.start, credit) = (done + part.length, part.height, left.min(RESERVE));
            } else {
                // Both what the scan read and what the funnel has read ahead are paid for before
                // the next scan, which keeps the time linear.
                let first = done;
                self.funnels.with(Funnel::default, |funnel| {
                    let _ = funnel.pour(rest, tube, |part, ahead| {
                        answer = emit(done..done + part.length, part).break_value();
                        (done, tube.start) = (done + part.length, part.height);
                        let is_paid = done - first >= RESERVE + READS * (reads + ahead);
                        match answer.is_some() || is_paid {
                            true => ControlFlow::Break(()),
                            false => ControlFlow::Continue(()),
                        }
                    });
                });
                credit = RESERVE;
            }
            if answer.is_some() {
                return answer;
            }
        }
        None
    }
}

/// The first part of the string, and how many entries it took to find it.
#[inline(always)]
fn scan<T: Real>(v: &[Cell<T>], tube: Tube) -> (Part, usize) {
    // Slopes are taken from the first entry, so that a large offset costs the sums no digits.
    let (base, last) = (v[0].get().to_f64(), v.len() - 1);
    // The slopes that stay in the tube so far, and where the walls that bound them are.
    let (mut low, mut high, mut low_at, mut high_at) = (f64::NEG_INFINITY, f64::INFINITY, 0, 0);
    let (mut rise, mut run) = (-tube.start, 0.0);
    let mut length = 0;
    let is_above = loop {
        (rise, run) = (rise + (v[length].get().to_f64() - base), run + 1.0);
        if length == last {
            let slope = (rise + tube.end) / run;
            if slope > high || slope < low {
                break slope > high;
            }
            return (Part { length: v.len(), slope: base + slope, height: tube.end }, length);
        }
        let share = 1.0 / run;
        let (floor, ceiling) = ((rise - tube.radius) * share, (rise + tube.radius) * share);
        if floor > high {
            break true;
        } else if ceiling < low {
            break false;
        }
        length += 1;
        low_at = select_unpredictable(floor >= low, length, low_at);
        high_at = select_unpredictable(ceiling <= high, length, high_at);
        low = if low > floor { low } else { floor };
        high = if high < ceiling { high } else { ceiling };
    };
    let part = match is_above {
        true => Part { length: high_at, slope: base + high, height: tube.radius },
        false => Part { length: low_at, slope: base + low, height: -tube.radius },
    };
    (part, length)
}
