//! Half a sweep: the regressions of all rows, or of all columns.

use std::ops::Range;

use fenchel_core::Watch;
use fenchel_kernels::vectorized;

use super::entries::{Entries, Lines};
use super::factors::{Factors, HEAD, Penalty};
use super::ridge::Ridge;
use crate::tall::Tall;

/// The least curvature whose inverse is used, so that it stays finite in `f32`.
const FLATTEST: f64 = 1e-30;

/// What a pass finds where it starts.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub errors: f64,
    /// The squared length of that side's gradient, scaled by the curvatures.
    pub slope: f64,
}

struct Pass<'a> {
    lines: &'a Lines,
    factors: &'a Factors,
    penalty: Penalty<'a>,
    side: usize,
    relaxation: Option<f64>,
    /// Of each column of the other side, over the entries.
    mean_squares: Vec<f64>,
    /// One for each coordinate that moves, and else zero.
    free: Vec<f64>,
}

/// Measures one side and, given a `relaxation`, returns it improved. Once the caller has given up,
/// lines are passed over.
pub fn pass(
    entries: &Entries,
    factors: &Factors,
    penalty: Penalty,
    side: usize,
    relaxation: Option<f64>,
    watch: &Watch,
) -> (Tall, Tally) {
    let (lines, across, mut own) =
        (&entries[side], &entries[1 - side], factors.sides[side].clone());
    let (stride, share) = (own.stride(), 1.0 / lines.values.len() as f64);
    let mean_squares =
        factors.sides[1 - side].column_squares(|line| share * across.span(line).len() as f64);
    let is_free = |k| (HEAD..own.columns()).contains(&k) || (k == side && penalty.biases.is_some());
    let free = (0..stride).map(|k| f64::from(is_free(k))).collect();
    let pass = Pass { lines, factors, penalty, side, relaxation, mean_squares, free };
    let tallies =
        lines.map_runs((own.padded_mut(), &|line| line * stride), 4 * stride, &|run, own| {
            if watch.is_cancelled() { Tally::default() } else { pass.run(run, own) }
        });
    let errors = tallies.iter().map(|tally| tally.errors).sum();
    (own, Tally { errors, slope: tallies.iter().map(|tally| tally.slope).sum() })
}

impl Pass<'_> {
    fn run(&self, run: Range<usize>, own: &mut [f64]) -> Tally {
        let Self { lines, factors, penalty, side, .. } = *self;
        let stride = self.free.len();
        let (mut tally, mut problem) = (Tally::default(), Ridge::new(stride));
        problem.ridge[side] = penalty.biases.map_or(0.0, |weights| weights[side]);
        vectorized!(simd => for (line, x) in run.zip(own.chunks_mut(stride)) {
            let span = lines.span(line);
            problem.ridge[HEAD..].fill(penalty.alpha * penalty.emphasis_on(side, line));
            let terms = self.mean_squares.iter().zip(&problem.ridge).zip(&self.free);
            for (scale, ((square, ridge), free)) in problem.scales.iter_mut().zip(terms) {
                *scale = free / (span.len() as f64 * square + ridge).max(FLATTEST);
            }
            let known = (&lines.places[span.start..], &lines.values[span]);
            let (errors, slope) = problem.measure(simd, x, &factors.sides[1 - side], known, factors.mean);
            tally = Tally { errors: tally.errors + errors, slope: tally.slope + slope };
            if let Some(relaxation) = self.relaxation.filter(|_| slope > 0.0) {
                problem.improve(simd, x, slope, relaxation);
            }
        });
        tally
    }
}
