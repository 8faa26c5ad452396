//! What a general method is: a step, and a way to offer its point and dual variables for judgement.

use fenchel_core::{Error, Pace, Result, Step, Watch};
use fenchel_kernels::{Real, array, memory};

use crate::parts::{Part, Structure};

/// A method's state and its step.
pub trait Iteration<T: Real> {
    /// One iteration. It allocates nothing.
    fn step(&mut self, watch: &Watch) -> Result<Step>;

    /// Writes its point, and whatever dual variables it has. This must not change later steps.
    fn offer(&mut self, candidate: &mut Candidate<T>) -> Result<()>;

    /// The size of its own last update, if that costs nothing. It only times the certificates.
    fn hint(&self) -> Option<f64> {
        None
    }

    /// How its progress comes. Every step of a [`Pace::Newton`] is certified.
    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }
}

/// Why a method does not start.
pub enum Refusal {
    /// It does not apply to the problem, for this reason.
    Unfit(String),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// A method at its starting point.
pub type Started<'p, T> = Result<Box<dyn Iteration<T> + 'p>, Refusal>;

/// A point, with a guess at uⱼ ∈ ∂fⱼ(Lⱼx) for some terms. A smooth term without one is given its
/// gradient. A term with a conjugate may be given any uⱼ at all: the certificate judges it.
pub struct Candidate<T> {
    pub x: Vec<T>,
    /// Whether the caller wants the textbook's iterate, rather than the method's best point.
    pub is_textbook: bool,
    pub duals: Vec<Vec<T>>,
    pub offered: Vec<bool>,
    /// Where uⱼ is a subgradient, for each nonsmooth term with no conjugate to check it by.
    pub(crate) witnesses: Vec<Vec<T>>,
    image: Vec<T>,
}

impl<T: Real> Candidate<T> {
    pub fn new(structure: &Structure<T>, is_textbook: bool) -> Self {
        let parts = &structure.parts;
        let witness = |part: &Part<T>| {
            let is_checkable = part.is_smooth() || part.function.as_conjugate().is_some();
            memory::zeros(if is_checkable { 0 } else { part.length })
        };
        Self {
            x: structure.zeros(),
            is_textbook,
            duals: parts.iter().map(|part| memory::zeros(part.length)).collect(),
            offered: vec![false; parts.len()],
            witnesses: parts.iter().map(witness).collect(),
            image: memory::zeros(structure.longest()),
        }
    }

    pub fn set_point(&mut self, x: &[T]) {
        array::copy(&mut self.x, x);
    }

    /// The dual variable of a term with a conjugate, to write.
    pub fn dual(&mut self, part: Part<T>) -> &mut [T] {
        self.offered[part.index] = self.witnesses[part.index].is_empty();
        &mut self.duals[part.index]
    }

    /// The dual variable of any term, to write a subgradient at `image` into.
    pub fn dual_at(&mut self, part: Part<T>, image: &[T]) -> &mut [T] {
        if !self.witnesses[part.index].is_empty() {
            array::copy(&mut self.witnesses[part.index], image);
        }
        self.offered[part.index] = true;
        &mut self.duals[part.index]
    }

    /// Offers a smooth term's slope at Lx, and returns it.
    pub fn offer_gradient(&mut self, part: Part<T>, x: &[T]) -> Result<&[T]> {
        let dual = &mut self.duals[part.index];
        if let Some(smooth) = part.function.as_smooth() {
            smooth.gradient_alone(part.image(x, &mut self.image)?, dual)?;
            self.offered[part.index] = true;
        }
        Ok(dual)
    }
}
