//! The recurrence of preconditioned conjugate gradients for Hd = r, from d = 0. The caller
//! preconditions, and decides when to stop.

use fenchel_kernels::{array, memory};

pub(super) struct ConjugateSteps {
    pub solution: Vec<f64>,
    pub residual: Vec<f64>,
    /// The preconditioned residual, which the caller writes before each step.
    pub eased: Vec<f64>,
    direction: Vec<f64>,
    image: Vec<f64>,
    previous: f64,
}

impl ConjugateSteps {
    pub fn new(residual: Vec<f64>) -> Self {
        let [solution, eased, direction, image] = [(); 4].map(|()| memory::zeros(residual.len()));
        Self { solution, residual, eased, direction, image, previous: f64::INFINITY }
    }

    /// The residual's squared norm under the preconditioner.
    pub fn energy(&self) -> f64 {
        array::dot(&self.residual, &self.eased)
    }

    /// Takes a step, given the [`Self::energy`] and the `product` with H. Returns its length, or
    /// `None` if H does not curve along it.
    pub fn step(&mut self, energy: f64, product: impl FnOnce(&[f64], &mut [f64])) -> Option<f64> {
        let momentum = energy / std::mem::replace(&mut self.previous, energy);
        array::update(&mut self.direction, [&self.eased], move |p, [z]| z + momentum * p);
        product(&self.direction, &mut self.image);
        let length = energy / array::dot(&self.direction, &self.image);
        (length > 0.0 && length.is_finite()).then(|| {
            array::add(&mut self.solution, length, &self.direction);
            array::add(&mut self.residual, -length, &self.image);
            length
        })
    }
}
