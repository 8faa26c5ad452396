//! The sizes in an image, from which steps and the working precision follow.

use fenchel_kernels::vector::scattered;
use fenchel_kernels::{Real, array, threads, vectorized};

use super::{Fidelity, Restoration};

const PIECE: usize = 1 << 14;
/// The mean and the spread come from so many pixels.
const SAMPLES: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Levels {
    /// The least and the greatest observed value.
    pub range: (f64, f64),
    /// The mean, or under impulses the median.
    pub mean: f64,
    /// About the standard deviation, and never zero.
    pub spread: f64,
    /// Whether the result will be stored in `f32`.
    pub is_single: bool,
    /// The bounds, moved inwards to numbers that the result can hold.
    limits: (f64, f64),
}

impl Levels {
    pub fn of(problem: &Restoration, is_single: bool) -> Self {
        let size = problem.size();
        let ranges = threads::map((0..size).step_by(PIECE), 2 * size, |first| {
            let mut piece = vec![0.0; PIECE.min(size - first)];
            vectorized!(_ => problem.read(first, &mut piece));
            array::extremes(&piece)
        });
        let wider = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        let range = ranges.into_iter().reduce(wider).filter(|(low, high)| low <= high);
        let range = range.unwrap_or_default();

        let sample = scattered(size, SAMPLES).map(|i| problem.pixel(i)).filter(|y| !y.is_nan());
        let mut sample: Vec<f64> = sample.chain([range.0]).collect();
        let count = sample.len() as f64;
        let mean = (array::sum([&sample], |[y]| y) / count).clamp(range.0, range.1);
        let deviation = (array::sum([&sample], move |[y]| (y - mean).powi(2)) / count).sqrt();
        // A few bright points may all escape the sample.
        let spread = deviation.max((range.1 - range.0) / (size as f64).sqrt());
        // Impulses may be of any size, and will not stay.
        let (mean, usual) = match problem.fidelity {
            Fidelity::Impulse => {
                sample.sort_unstable_by(f64::total_cmp);
                let [low, middle, high] =
                    [1, 10, 19].map(|twentieths| sample[twentieths * sample.len() / 20]);
                (middle, (high - low) / 3.0)
            }
            _ => (mean, spread),
        };
        let spread = [usual, spread, mean.abs(), 1.0].into_iter().find(|size| size.is_normal());

        let (low, high) = problem.bounds;
        let above = |end: f64| match end as f32 {
            near if f64::from(near) < end => f64::from(near.next_up()),
            near => f64::from(near),
        };
        let limits = if is_single { (above(low), -above(-high)) } else { (low, high) };
        Self { range, mean, spread: spread.unwrap_or(1.0), is_single, limits }
    }

    /// The largest observed value, in size.
    pub fn peak(&self) -> f64 {
        self.range.0.abs().max(self.range.1.abs())
    }

    /// A pixel as the result will hold it.
    #[inline(always)]
    pub fn stored(&self, x: f64) -> f64 {
        let x = x.within(self.limits.0, self.limits.1);
        if self.is_single { f64::from(x as f32) } else { x }
    }

    /// For a flat image, whose optimum may be zero: the data term of an exact fit that has been rounded.
    pub fn resolution(&self, problem: &Restoration) -> f64 {
        let epsilon = if self.is_single { f64::from(f32::EPSILON) } else { 16.0 * f64::EPSILON };
        let (peak, error) = (self.peak(), epsilon * self.peak());
        let each = match problem.fidelity {
            _ if self.range.1 - self.range.0 > 16.0 * error => 0.0,
            Fidelity::Gaussian => error * error,
            Fidelity::Poisson => 64.0 * f64::EPSILON * peak * (1.0 + peak.max(1e-300).ln().abs()),
            Fidelity::Impulse => error,
            Fidelity::Exact => 0.0,
        };
        each * problem.size() as f64
    }
}
