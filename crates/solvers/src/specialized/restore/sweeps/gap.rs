//! The objective and its dual, slab by slab, in `f64` and on the caller's own data.
//!
//! For any p in its set, with v = λDᵀp, the optimum is at least Σ min fidelity(t, y) + v·t over t in
//! a box that holds a solution.

use fenchel_kernels::array::shorten;
use fenchel_kernels::{Real, vector, vectorized};

use super::band::Band;
use super::frame::Frame;
use super::layout::Layout;
use crate::specialized::restore::{Fidelity, Roughness};

/// Room to measure one band in.
pub struct Meter {
    /// Both values, for each of the band's own slabs.
    pub totals: Vec<[f64; 2]>,
    /// The result's pixels on a slab, and on the next.
    planes: [Vec<f64>; 2],
    sums: Sums,
}

impl Meter {
    pub fn new(layout: &Layout, slabs: usize) -> Self {
        let planes = [(); 2].map(|()| vec![0.0; layout.plane()]);
        Self { totals: vec![[0.0; 2]; slabs], planes, sums: Sums::new(layout.width) }
    }

    /// `gains` are the inverse spacings.
    pub fn measure<W: Real>(
        &mut self,
        band: &Band<W>,
        layout: &Layout,
        frame: &Frame,
        gains: [f64; 3],
    ) {
        let export = |place: usize, pixels: &mut [f64]| {
            let (x, slab) = (band.pixels(layout, place), band.source(layout, place));
            vectorized!(_simd => for row in layout.rows() {
                let (start, entries) = (layout.row(row.0, row.1), layout.entries(slab, row));
                frame.outward(&x[start..], entries, &mut pixels[start..][..layout.width]);
                layout.extend(pixels, start);
            });
        };
        let Self { totals, planes: [pixels, next], sums } = self;
        export(band.place(band.own.start), next);
        for (slab, total) in band.own.clone().zip(totals) {
            let place = band.place(slab);
            std::mem::swap(pixels, next);
            export((place + 1).min(band.length() - 1), next);
            let (p, planes) =
                ([band.slab(layout, place), band.before(layout, place)], [&pixels[..], next]);
            vectorized!(_simd => match layout.axes {
                2 => sums.add_slab::<W, 2>(layout, frame, gains, slab, p, planes),
                _ => sums.add_slab::<W, 3>(layout, frame, gains, slab, p, planes),
            });
            *total = [&sums.primal, &sums.dual].map(|terms| vector::sum(terms));
            sums.primal.fill(0.0);
            sums.dual.fill(0.0);
        }
    }
}

/// An entry for each pixel of a row.
struct Sums {
    primal: Vec<f64>,
    dual: Vec<f64>,
    /// The squares of the differences, or their sizes.
    jumps: Vec<f64>,
    slopes: Vec<f64>,
    y: Vec<f64>,
}

impl Sums {
    fn new(width: usize) -> Self {
        let [primal, dual, jumps, slopes, y] = [(); 5].map(|()| vec![0.0; width]);
        Self { primal, dual, jumps, slopes, y }
    }

    #[inline(always)]
    fn add_slab<W: Real, const A: usize>(
        &mut self,
        layout: &Layout,
        frame: &Frame,
        gains: [f64; 3],
        slab: usize,
        [p, earlier]: [&[W]; 2],
        [pixels, next]: [&[f64]; 2],
    ) {
        let (weight, is_joint) =
            (frame.problem.weight, frame.problem.roughness == Roughness::Joint);
        // Rounding may have left p just outside its set.
        let radius = weight * (1.0 - (2 + layout.channels * A / 4) as f64 * W::EPSILON);
        for line in 0..layout.lines {
            for channel in 0..layout.channels {
                let (row, x) = ((channel, line), &pixels[layout.row(channel, line)..]);
                let after = layout.successors::<f64, A>(pixels, next, row);
                add_jumps(&mut self.jumps, x, after, gains, is_joint);
                pull(&mut self.slopes, layout.duals::<W, A>(p, earlier, row), gains, radius);
                frame.problem.read_along(layout.entries(slab, row), &mut self.y);
                frame.problem.fidelity.specialize(
                    #[inline(always)]
                    |fidelity| {
                        add_data(
                            fidelity,
                            frame,
                            &mut self.primal,
                            &mut self.dual,
                            [x, &self.y, &self.slopes],
                        );
                    },
                );
            }
            for (primal, jumps) in self.primal.iter_mut().zip(&mut self.jumps) {
                *primal += weight * if is_joint { jumps.sqrt() } else { *jumps };
                *jumps = 0.0;
            }
        }
    }
}

#[inline(always)]
fn add_jumps<const A: usize>(
    jumps: &mut [f64],
    x: &[f64],
    mut after: [&[f64]; A],
    gains: [f64; 3],
    is_joint: bool,
) {
    let x = &x[..jumps.len()];
    shorten(&mut after, &mut [], x.len());
    for i in 0..x.len() {
        for a in 0..A {
            let jump = gains[a] * (after[a][i] - x[i]);
            jumps[i] += if is_joint { jump * jump } else { jump.abs() };
        }
    }
}

/// slopes ← radius·Dᵀp
#[inline(always)]
fn pull<W: Real, const A: usize>(
    slopes: &mut [f64],
    [mut here, mut before]: [[&[W]; A]; 2],
    gains: [f64; 3],
    radius: f64,
) {
    shorten(&mut here, &mut [], slopes.len());
    shorten(&mut before, &mut [], slopes.len());
    for i in 0..slopes.len() {
        let mut sum = 0.0;
        for a in 0..A {
            sum += gains[a] * (before[a][i].to_f64() - here[a][i].to_f64());
        }
        slopes[i] = radius * sum;
    }
}

#[inline(always)]
fn add_data(
    fidelity: Fidelity,
    frame: &Frame,
    primal: &mut [f64],
    dual: &mut [f64],
    mut rows: [&[f64]; 3],
) {
    let (count, Frame { origin, limits: (low, high), .. }) = (primal.len(), *frame);
    shorten(&mut rows, &mut [], count);
    let ([x, y, slopes], dual) = (rows, &mut dual[..count]);
    for i in 0..count {
        let (y, slope) = (y[i], slopes[i]);
        let downhill = f64::INFINITY.copysign(-slope);
        let best = if y.is_nan() { downhill } else { fidelity.tilted_minimizer(slope, y) };
        let best = best.within(low, high);
        let values = [fidelity.value(x[i], y), fidelity.value(best, y)];
        primal[i] += if y.is_nan() { 0.0 } else { values[0] };
        // The slopes sum to zero, so the origin only spares a cancellation.
        dual[i] += slope * (best - origin) + if y.is_nan() { 0.0 } else { values[1] };
    }
}
