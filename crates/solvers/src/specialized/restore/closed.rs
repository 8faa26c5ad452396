//! Restorations in closed form.

use fenchel_core::{Result, Watch};
use fenchel_kernels::{Real, array, memory};

use super::Restoration;
use super::levels::Levels;
use super::runner::{Occasion, Stage, Verdict};

pub struct Closed {
    x: Vec<f64>,
    duals: Vec<Vec<f64>>,
    verdict: Verdict,
}

impl Closed {
    /// Without a penalty or a blur, the answer is the data, clipped to the bounds.
    pub fn clipped(problem: &Restoration, levels: Levels) -> Self {
        let (mut x, fidelity, (low, high)) = (problem.visible(), problem.fidelity, problem.bounds);
        let [objective, lower] = array::sweep([], [&mut x], move |[], [x]| {
            let y = std::mem::replace(x, levels.stored(*x));
            [fidelity.value(*x, y), fidelity.value(y.within(low, high), y)]
        });
        Self { x, duals: Vec::new(), verdict: Verdict { objective, lower, residual: None } }
    }

    /// For an orthonormal A, ½‖x − y‖² + λ‖Ax‖₁ is least at x = Aᵀ(Ay − w), where the dual variable
    /// w is Ay clipped to ±λ.
    pub fn shrunk(problem: &Restoration, levels: Levels) -> Result<Self> {
        let (basis, weight) = (problem.analysis_operator::<f64>()?, problem.weight);
        let mut y = problem.visible();
        let [mut x, mut w, mut coefficients] = [y.len(); 3].map(memory::zeros);
        basis.apply(&y, &mut coefficients)?;
        let [bound, pull] = array::sweep([], [&mut coefficients, &mut w], move |[], [c, w]| {
            *w = c.within(-weight, weight);
            *c -= *w;
            [*w * (*c + 0.5 * *w), w.abs()]
        });
        basis.apply_adjoint(&coefficients, &mut x)?;
        let [squares] = array::sweep([], [&mut x, &mut y], move |[], [x, y]| {
            *x = levels.stored(*x);
            *y = *x - *y;
            [*y * *y]
        });
        basis.apply(&x, &mut coefficients)?;
        let objective = 0.5 * squares + weight * array::sum([&coefficients], |[c]| c.abs());
        let lower = bound - 16.0 * f64::EPSILON * (pull * levels.peak() + bound);
        Ok(Self { x, duals: vec![y, w], verdict: Verdict { objective, lower, residual: None } })
    }
}

impl<T: Real> Stage<T> for Closed {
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
        Ok(self.duals.clone())
    }
}
