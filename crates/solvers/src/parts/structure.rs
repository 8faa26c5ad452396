use std::ops::Range;
use std::sync::OnceLock;

use fenchel_core::{Problem, Result};
use fenchel_kernels::{Real, memory};

use super::{Part, Scales};
use crate::iteration::Refusal;

/// One block of a problem in two, whose last term is the equations between them.
pub struct Half {
    /// Its place in x.
    pub entries: Range<usize>,
    /// The terms that take it as it is.
    pub bare_terms: Vec<usize>,
    /// The factor on it in the equations, if they have no operator for it.
    pub sign: Option<f64>,
}

/// A problem, as the methods see it.
pub struct Structure<'p, T: Real> {
    pub problem: &'p Problem<'p, T>,
    pub parts: Vec<Part<'p, T>>,
    /// The length of x.
    pub dimension: usize,
    /// The caller's starting point.
    pub start: Option<&'p [T]>,
    pub halves: Option<[Half; 2]>,
    work: usize,
    scales: OnceLock<Scales>,
}

impl<'p, T: Real> Structure<'p, T> {
    pub fn new(problem: &'p Problem<'p, T>, start: Option<&'p [T]>) -> Self {
        let dimension = problem.dimension();
        let terms = problem.terms().iter().enumerate();
        let parts: Vec<_> = terms.map(|(index, term)| Part::new(index, term, dimension)).collect();
        let work = parts.iter().map(|part| part.work()).sum();
        Self { problem, parts, dimension, start, halves: None, work, scales: OnceLock::new() }
    }

    /// The parts that pass `test`, and the others.
    pub fn split(
        &self,
        test: impl Fn(Part<'p, T>) -> bool,
    ) -> (Vec<Part<'p, T>>, Vec<Part<'p, T>>) {
        self.parts.iter().partition(|&&part| test(part))
    }

    pub fn is_convex(&self) -> bool {
        self.parts.iter().all(|part| part.properties.convex)
    }

    /// The cost of touching every term once.
    pub fn work(&self) -> usize {
        self.work
    }

    /// The length of the longest Lx, or of x.
    pub fn longest(&self) -> usize {
        self.parts.iter().map(|part| part.length).fold(self.dimension, usize::max)
    }

    /// A vector like x.
    pub fn zeros(&self) -> Vec<T> {
        memory::zeros(self.dimension)
    }

    pub fn label(&self, part: Part<T>) -> String {
        self.problem.terms()[part.index].label(part.index)
    }

    /// A method cannot run because of `part`.
    pub fn refuse(&self, part: Part<T>, why: &str) -> Refusal {
        Refusal::Unfit(format!("{} {why}", self.label(part)))
    }

    /// Refuses unless each of `parts` passes `test`.
    pub fn require(
        &self,
        parts: &[Part<'p, T>],
        test: impl Fn(Part<'p, T>) -> bool,
        why: &str,
    ) -> Result<(), Refusal> {
        parts.iter().find(|&&part| !test(part)).map_or(Ok(()), |&part| Err(self.refuse(part, why)))
    }

    /// The sizes that the data suggest, found on first use.
    pub fn scales(&self) -> Result<&Scales> {
        if let Some(scales) = self.scales.get() {
            return Ok(scales);
        }
        let scales = Scales::probe(self)?;
        Ok(self.scales.get_or_init(|| scales))
    }
}
