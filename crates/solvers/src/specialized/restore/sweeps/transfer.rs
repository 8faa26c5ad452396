//! Into the bands, and out of them.

use fenchel_core::Result;
use fenchel_kernels::{Real, Values, array, memory, threads, vectorized};

use super::Sweeps;
use super::band::Band;
use super::frame::Frame;
use super::layout::Layout;
use crate::specialized::restore::Fidelity;

/// Fills in y and x. Hidden pixels start at the mean, and the padding away from zero.
pub fn load<W: Real>(band: &mut Band<W>, layout: &Layout, frame: &Frame, start: Option<&Values>) {
    let (mut pixels, (low, high)) = (vec![0.0; layout.width], frame.limits);
    let mean = frame.levels.mean;
    for place in 0..band.length() {
        let source = band.source(layout, place);
        let fields = &mut band.slab_mut(layout, place)[layout.axes * layout.plane()..];
        fields.fill(W::from_f64(1.0));
        let (x, y) = fields.split_at_mut(layout.plane());
        vectorized!(_ => for row in layout.rows() {
            let (at, (first, stride)) = (layout.row(row.0, row.1), layout.entries(source, row));
            frame.problem.read_along((first, stride), &mut pixels);
            y[at..].iter_mut().zip(&pixels).for_each(|(y, &pixel)| *y = frame.inward(pixel));
            frame.problem.fidelity.despike(&mut pixels);
            if let Some(start) = start {
                (0..pixels.len()).for_each(|k| pixels[k] = start.at(first + k * stride));
            }
            for (x, &pixel) in x[at..].iter_mut().zip(&pixels) {
                *x = frame.inward(if pixel.is_nan() { mean } else { pixel }.within(low, high));
            }
        });
    }
}

impl<W: Real> Sweeps<'_, W> {
    /// The image's entries in the layout's row of this `index`.
    fn entries(&self, index: usize) -> (usize, usize) {
        let (slab, place) = self.layout.locate(index);
        self.layout.entries(slab, place)
    }

    pub(super) fn export<T: Real>(&self) -> Vec<T> {
        let (mut x, width) = (memory::zeros(self.frame.problem.size()), self.layout.width);
        if !self.layout.order.is_sorted() {
            let mut pixels = vec![0.0; width];
            for index in 0..self.layout.count() {
                let (first, stride) = self.entries(index);
                self.frame.outward(self.row(None, index), (first, stride), &mut pixels);
                (0..width).for_each(|k| x[first + k * stride] = T::from_f64(pixels[k]));
            }
            return x;
        }
        threads::for_rows(&mut x, (width, (1 << 15) / width), 8, &|first, rows| {
            let mut pixels = vec![0.0; width];
            vectorized!(_ => for (index, out) in (first..).zip(rows.chunks_exact_mut(width)) {
                self.frame.outward(self.row(None, index), (index * width, 1), &mut pixels);
                out.iter_mut().zip(&pixels).for_each(|(out, &pixel)| *out = T::from_f64(pixel));
            });
        });
        x
    }

    pub(super) fn export_duals(&self) -> Result<Vec<Vec<f64>>> {
        let (problem, layout) = (self.frame.problem, &self.layout);
        let (mut penalty, pixels) = (memory::zeros(problem.coefficients()), problem.pixels());
        for (field, axis) in layout.order.iter().enumerate() {
            for index in 0..layout.count() {
                let (first, stride) = self.entries(index);
                let plane =
                    &mut penalty[(first / pixels * layout.axes + axis) * pixels + first % pixels..];
                for (out, p) in plane.iter_mut().step_by(stride).zip(self.row(Some(field), index)) {
                    *out = problem.weight * p.to_f64();
                }
            }
        }
        let mut data = memory::zeros(problem.size());
        problem.analysis_operator()?.apply_adjoint(&penalty, &mut data)?;
        array::scale(&mut data, -1.0);
        if !problem.is_bounded() {
            return Ok(vec![data, penalty]);
        }
        // The bounds take what the data term cannot.
        let (mut bounds, mut y) = (data.clone(), data.clone());
        problem.read(0, &mut y);
        let (fidelity, (low, high)) = (problem.fidelity, problem.bounds);
        array::sweep([&y], [&mut data, &mut bounds], move |[y], [data, bounds]| {
            let free = fidelity.tilted_minimizer(-*data, y);
            let held = free.within(low, high);
            let slope = match fidelity {
                _ if y.is_nan() => 0.0,
                _ if held == free => *data,
                Fidelity::Gaussian => held - y,
                Fidelity::Poisson => 1.0 - if y > 0.0 { y / held } else { 0.0 },
                _ if held == y => data.within(-1.0, 1.0),
                _ => (held - y).signum(),
            };
            (*data, *bounds) = (slope, *data - slope);
            []
        });
        Ok(vec![data, penalty, bounds])
    }
}
