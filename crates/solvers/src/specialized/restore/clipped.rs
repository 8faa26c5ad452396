//! Without a penalty or a blur, the answer is the data, clipped to the bounds.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array};

use super::Restoration;
use super::levels::Levels;
use super::runner::{Occasion, Stage, Verdict};

pub struct Clipped {
    x: Vec<f64>,
    verdict: Verdict,
}

impl Clipped {
    pub fn new(problem: &Restoration, levels: Levels) -> Self {
        let (mut x, fidelity, (low, high)) = (problem.visible(), problem.fidelity, problem.bounds);
        let [objective, lower] = array::sweep([], [&mut x], move |[], [x]| {
            let y = std::mem::replace(x, levels.stored(*x));
            [fidelity.value(*x, y), fidelity.value(y.within(low, high), y)]
        });
        Self { x, verdict: Verdict { objective, lower, residual: None } }
    }
}

impl<T: Real> Stage<T> for Clipped {
    fn advance(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn check(&mut self, _: Occasion, _: &Watch) -> Result<Verdict> {
        Ok(self.verdict)
    }

    fn wait(&mut self, _: f64) -> usize {
        1
    }

    fn point(&self) -> Vec<T> {
        array::converted(&self.x)
    }

    fn duals(&self) -> Result<Vec<Vec<f64>>> {
        Ok(Vec::new())
    }
}
