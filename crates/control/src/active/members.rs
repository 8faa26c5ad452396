//! The bounds that are held as equations, with the inverse of their block of M.

use super::inverse::InverseRoot;
use crate::dense::padded;
use crate::problem::Problem;

#[derive(Clone, Copy)]
pub struct Member {
    pub row: usize,
    pub signal: usize,
    /// 1 at an upper bound and −1 at a lower.
    pub side: f64,
    pub multiplier: f64,
    /// Its diagonal entry of M, plus its give.
    pub variance: f64,
}

impl Member {
    pub fn new(row: usize, signal: usize, side: f64) -> Self {
        Self { row, signal, side, multiplier: 0.0, variance: 0.0 }
    }

    /// How far the value `y` is from the equation.
    pub fn error(&self, problem: &Problem, y: f64) -> f64 {
        let bounds = &problem.bounds;
        y - bounds.at(self.row, self.signal, self.side) - bounds.give[self.signal] * self.multiplier
    }
}

pub struct Members {
    pub list: Vec<Member>,
    pub capacity: usize,
    inverse: InverseRoot,
    right: Vec<f64>,
    /// The last solve's answer, for each member.
    pub solved: Vec<f64>,
}

impl Members {
    pub fn new(capacity: usize) -> Self {
        let (list, inverse) = (Vec::with_capacity(capacity), InverseRoot::new(capacity));
        let zeros = vec![0.0; padded(capacity)];
        Self { list, capacity, inverse, right: zeros.clone(), solved: zeros }
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.inverse.clear();
    }

    /// Expresses a newcomer by the members, given its `column` of M. Returns the part of its
    /// variance that they leave free, which is zero if it depends on them.
    pub fn pivot(&mut self, newcomer: &Member, column: &[f64]) -> f64 {
        self.right.iter_mut().zip(&self.list).for_each(|(b, member)| *b = column[member.row]);
        let pivot = newcomer.variance - self.inverse.solve(&mut self.right, &mut self.solved);
        let terms = self.list.iter().zip(&self.solved).map(|(member, x)| x * x * member.variance);
        if pivot > 1e-13 * (newcomer.variance + terms.sum::<f64>()) { pivot } else { 0.0 }
    }

    /// Admits the newcomer that has just been given this `pivot`.
    pub fn push(&mut self, newcomer: Member, pivot: f64) {
        self.inverse.push(&self.solved, pivot);
        self.list.push(newcomer);
    }

    pub fn swap_remove(&mut self, index: usize) -> Member {
        self.inverse.swap_remove(index);
        self.list.swap_remove(index)
    }

    /// Adds to the multipliers what brings the members from the values `y` to their bounds.
    pub fn settle(&mut self, problem: &Problem, y: &[f64]) {
        let errors = self.list.iter().map(|member| member.error(problem, y[member.row]));
        self.right.iter_mut().zip(errors).for_each(|(b, error)| *b = error);
        self.inverse.solve(&mut self.right, &mut self.solved);
        self.shift(1.0);
    }

    /// Adds `length` times the last solve's answer to the multipliers.
    pub fn shift(&mut self, length: f64) {
        self.list
            .iter_mut()
            .zip(&self.solved)
            .for_each(|(member, x)| member.multiplier += length * x);
    }

    /// How far the multipliers move the row that has this `column` of M.
    pub fn push_on(&self, column: &[f64]) -> f64 {
        self.list.iter().map(|member| column[member.row] * member.multiplier).sum()
    }
}
