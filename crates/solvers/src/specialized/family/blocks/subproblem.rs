//! What a proximal Newton step solves: min over δ of cᵀδ + ½δᵀHδ + g(v + δ), on the members.
//!
//! Its *variables* are v + δ, with a row for each column of the [`Coupling`] and in that one's
//! scaling. Its *state* is those and then the image of δ, so states can be extrapolated.

use std::ops::Range;

use fenchel_core::Result;
use fenchel_kernels::array;
use fenchel_kernels::vector::dot;

use super::coupling::{Coupling, power_below};
use super::members::Members;
use super::metric::Metric;
use crate::specialized::family::Family;
use crate::specialized::family::point::Point;
use crate::specialized::penalty::{Norms, Shape};

/// What steps together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Intercepts,
    /// A block, which is the member at this place, from this column on.
    Member {
        block: usize,
        place: usize,
        first: usize,
    },
    /// The members from this column on, under a whole function.
    Whole {
        first: usize,
    },
}

pub struct Subproblem<'s, 'a> {
    pub family: Family<'a>,
    pub coupling: &'s mut Coupling<'a>,
    pub members: &'s mut Members,
    /// In the order of their columns.
    pub parts: Vec<Part>,
    /// The position of each column after the first.
    pub positions: Vec<usize>,
    /// The variables at δ = 0, and c by them.
    pub start: Vec<f64>,
    pub gradient: Vec<f64>,
    /// For each variable, what it is of an entry of v, and the inverse of that.
    pub factors: Vec<f64>,
    pub inverses: Vec<f64>,
    /// For each variable, the tangent that stands in for a concave penalty where the model is not
    /// exact. A jump to a far minimizer of such a model need not lower the objective.
    pub tangents: Option<Vec<Norms>>,
    /// About the size of a step.
    pub unit: f64,
    /// A factor on the metrics that are estimates.
    pub caution: f64,
    pub intercepts: Option<Metric>,
    pub whole_steps: Option<Vec<f64>>,
    pub buffers: [Vec<f64>; 3],
}

impl<'s, 'a> Subproblem<'s, 'a> {
    /// At `point`, where the loss has this `gradient` on the members' positions.
    pub fn new(
        family: Family<'a>,
        coupling: &'s mut Coupling<'a>,
        members: &'s mut Members,
        point: &Point,
        gradient: &[f64],
    ) -> Self {
        let (penalty, positions) = (family.penalty, members.positions(&family));
        let factors = coupling.variable_factors();
        let inverses: Vec<f64> = factors.iter().map(|factor| factor.recip()).collect();
        let times =
            |a: Vec<f64>, b: &[f64]| -> Vec<f64> { a.iter().zip(b).map(|(a, b)| a * b).collect() };
        let start =
            times([&point.intercepts[..], &family.gather(&point.v, &positions)].concat(), &factors);
        let gradient = times([&family.intercept_gradient(point)[..], gradient].concat(), &inverses);
        let (mut parts, mut first) =
            (Vec::from_iter(family.design.has_intercept().then_some(Part::Intercepts)), 1);
        for (place, &block) in members.blocks.iter().enumerate() {
            if penalty.entries(block).start < penalty.coupled() {
                parts.push(Part::Whole { first });
                break;
            }
            parts.push(Part::Member { block, place, first });
            first += penalty.layout.positions(block).len();
        }
        let is_linearized =
            matches!(penalty.shape, Shape::Concave(..)) && !family.loss.is_quadratic();
        let tangents = is_linearized.then(|| {
            let of_block = |&block: &usize| {
                (0..family.outputs())
                    .map(penalty.tangent(Some(block), &point.v[penalty.entries(block)]))
            };
            std::iter::repeat_n(Norms::default(), family.outputs())
                .chain(members.blocks.iter().flat_map(of_block))
                .collect()
        });
        Self {
            tangents,
            unit: power_below(array::max_norm(&gradient).max(1e-8 * array::max_norm(&start))),
            family,
            coupling,
            members,
            parts,
            positions,
            start,
            gradient,
            factors,
            inverses,
            caution: 1.0,
            intercepts: None,
            whole_steps: None,
            buffers: Default::default(),
        }
    }

    #[inline]
    pub fn columns(&self, part: Part) -> Range<usize> {
        match part {
            Part::Intercepts => 0..1,
            Part::Member { block, first, .. } => {
                first..first + self.family.penalty.layout.positions(block).len()
            }
            Part::Whole { first } => first..self.coupling.factors.len(),
        }
    }

    /// Whether its penalty is a whole function.
    pub fn is_whole(&self) -> bool {
        matches!(self.parts.last(), Some(Part::Whole { .. }))
    }

    /// The variables of a part.
    #[inline]
    pub fn entries(&self, part: Part) -> Range<usize> {
        let (columns, outputs) = (self.columns(part), self.family.outputs());
        columns.start * outputs..columns.end * outputs
    }

    /// The variables in `state`, in the penalty's units.
    pub fn unscaled(&self, state: &[f64]) -> Vec<f64> {
        state.iter().zip(&self.inverses).map(|(variable, inverse)| variable * inverse).collect()
    }

    /// The penalty's argument and the intercepts in `state`, which otherwise are as in `base`.
    pub fn point(&self, state: &[f64], base: &Point) -> (Vec<f64>, Vec<f64>) {
        let (outputs, mut rows, mut v) =
            (self.family.outputs(), self.unscaled(state), base.v.clone());
        self.family.scatter(&rows[outputs..], &self.positions, &mut v);
        rows.truncate(outputs);
        (v, rows)
    }

    /// The subproblem's objective in `state`, and its rounding error.
    pub fn value(&self, state: &[f64]) -> Result<(f64, f64)> {
        let (family, mut rows, mut penalty) = (self.family, self.unscaled(state), 0.0);
        for &part in &self.parts {
            let v = &rows[self.entries(part)];
            penalty += match part {
                Part::Intercepts => 0.0,
                Part::Member { block, .. } => match &self.tangents {
                    Some(tangents) => tangents[self.entries(part)]
                        .iter()
                        .zip(v)
                        .map(|(norms, &t)| norms.value(&[t]))
                        .sum(),
                    None => family.penalty.block_value(block, v),
                },
                Part::Whole { first } => {
                    let mut whole = vec![0.0; family.penalty.coupled()];
                    family.scatter(v, &self.positions[first - 1..], &mut whole);
                    family.penalty.whole_value(&whole)?
                }
            };
        }
        rows.iter_mut()
            .zip(state)
            .zip(&self.start)
            .for_each(|((step, now), start)| *step = now - start);
        let (linear, energy) =
            (dot(&self.gradient, &rows), self.coupling.form.energy(&rows, &state[rows.len()..]));
        let sensitivity =
            array::sum([&self.gradient[..], &state[..rows.len()]], |[slope, v]| (slope * v).abs());
        let rounding = 32.0 * f64::EPSILON * (penalty.abs() + sensitivity)
            + 10.0 * self.coupling.form.precision() * energy;
        Ok((penalty + linear + 0.5 * energy, rounding))
    }
}
