//! Quick solves on a part of an image.

use fenchel_core::{Control, Result, Watch};
use fenchel_solvers::{Restoration, Settings, View, restore};

use super::window;

pub struct Trials<'t> {
    pub sample: Restoration<'t>,
    /// The tolerance, and the most iterations.
    effort: (f64, usize),
    watch: &'t Watch<'t>,
}

impl<'t> Trials<'t> {
    pub fn new(problem: &Restoration<'t>, watch: &'t Watch<'t>) -> Self {
        let effort =
            if matches!(problem.view, View::Blurred { .. }) { (1e-3, 150) } else { (3e-4, 600) };
        Self { sample: window::sample(problem), effort, watch }
    }

    /// Hx, for these data and this weight. All trials together may take half of a time limit.
    pub fn predict(&self, y: &[f64], weight: f64) -> Result<Vec<f64>> {
        let problem = Restoration { observed: y.into(), weight, ..self.sample.borrowed() };
        let (Control { cancel, time_limit, .. }, (tol, most)) = (self.watch.control, self.effort);
        let time_limit = time_limit.map(|limit| (limit / 2).saturating_sub(self.watch.elapsed()));
        let control =
            Control { tol, max_iter: Some(most), time_limit, cancel, ..Control::default() };
        let x = restore::<f64>(&problem, &Settings { control, ..Settings::default() })?.x;
        let Some(view) = problem.view_operator()? else {
            return Ok(x);
        };
        let mut prediction = vec![0.0; x.len()];
        view.apply(&x, &mut prediction)?;
        Ok(prediction)
    }

    /// How far a blur reaches into the sample on each axis.
    fn margins(&self) -> Vec<usize> {
        let View::Blurred { psf_shape, .. } = &self.sample.view else {
            return vec![0; self.sample.shape.len()];
        };
        psf_shape
            .iter()
            .zip(&self.sample.shape)
            .map(|(taps, length)| (taps / 2).min(length / 5))
            .collect()
    }

    /// The entries for which `test`(axis, the distance from the nearer end) holds on every axis.
    fn entries(&self, test: impl Fn(usize, usize) -> bool) -> Vec<usize> {
        let shape = [vec![self.sample.channels], self.sample.shape.clone()].concat();
        let along = |(axis, &length): (usize, &usize)| {
            (0..length).filter(|&i| axis == 0 || test(axis - 1, i.min(length - 1 - i))).collect()
        };
        window::entries(&shape.iter().enumerate().map(along).collect(), &shape)
    }

    /// The entries that were observed, but for those into which a blur reaches from outside.
    pub fn inner_entries(&self) -> Vec<usize> {
        let margins = self.margins();
        let mut entries = self.entries(|axis, depth| depth >= margins[axis]);
        entries.retain(|&i| !self.sample.pixel(i).is_nan());
        entries
    }
}

/// A real scene goes on past the border, and does not repeat. This is the error that a blur makes of
/// that: the size by which the residual at this `weight` is larger on the border than within.
pub fn border_error(problem: &Restoration, weight: f64, watch: &Watch) -> Result<f64> {
    let View::Blurred { psf_shape, .. } = &problem.view else {
        return Ok(0.0);
    };
    let trials = Trials { sample: window::corners(problem, psf_shape), effort: (1e-2, 24), watch };
    let (y, margins, shape) = (trials.sample.visible(), trials.margins(), &trials.sample.shape);
    let prediction = trials.predict(&y, weight)?;
    let off_seams = |axis: usize, depth: usize| {
        shape[axis] == problem.shape[axis] || depth + margins[axis] < shape[axis] / 2
    };
    let mean_square = |entries: Vec<usize>| {
        entries.iter().map(|&i| (prediction[i] - y[i]).powi(2)).sum::<f64>()
            / entries.len().max(1) as f64
    };
    let inner =
        mean_square(trials.entries(|axis, depth| off_seams(axis, depth) && depth >= margins[axis]));
    let across = |axis: usize| {
        let border =
            trials.entries(
                |other, depth| if other == axis { depth == 0 } else { off_seams(other, depth) },
            );
        // Few pixels differ by chance.
        let chance = 1.2 + 4.0 / (border.len() as f64).sqrt();
        (mean_square(border) - chance * inner).max(0.0).sqrt()
    };
    Ok((0..shape.len()).map(across).fold(0.0, f64::max))
}
