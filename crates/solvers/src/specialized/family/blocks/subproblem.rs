//! What a proximal Newton step solves: min over δ of cᵀδ + ½δᵀHδ + g(v + δ), on the members.
//!
//! Its *state* is v + δ, with a row for each column of the [`Coupling`] and in that one's scaling,
//! and then the image of δ. Both are linear in δ, so states can be extrapolated.

use std::ops::Range;

use fenchel_core::Result;
use fenchel_kernels::vector::{axpy, dot};

use super::coupling::Coupling;
use super::members::Members;
use super::metric::Metric;
use crate::specialized::family::Family;
use crate::specialized::family::point::Point;
use crate::specialized::penalty::Norms;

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
    members: &'s mut Members,
    /// In the order of their columns.
    pub parts: Vec<Part>,
    /// The position of each column after the first.
    positions: Vec<usize>,
    /// The variables at δ = 0, and c, both in the coupling's scaling.
    pub start: Vec<f64>,
    gradient: Vec<f64>,
    /// A factor on the metrics that are estimates.
    pub caution: f64,
    intercepts: Option<Metric>,
    lipschitz: Option<f64>,
    /// Room for a part's variables, its right side, one output's slopes, and a whole argument.
    buffers: [Vec<f64>; 4],
    zeros: Vec<f64>,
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
        let mut start = [&point.intercepts[..], &family.gather(&point.v, &positions)].concat();
        let mut gradient = [&family.intercept_slopes(&point.slopes)[..], gradient].concat();
        for ((start, gradient), factor) in start
            .chunks_mut(family.outputs())
            .zip(gradient.chunks_mut(family.outputs()))
            .zip(&coupling.factors)
        {
            start
                .iter_mut()
                .zip(gradient)
                .for_each(|(v, slope)| (*v, *slope) = (*v * factor, *slope / factor));
        }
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
        let (buffers, zeros) = (Default::default(), Vec::new());
        Self {
            family,
            coupling,
            members,
            parts,
            positions,
            start,
            gradient,
            caution: 1.0,
            intercepts: None,
            lipschitz: None,
            buffers,
            zeros,
        }
    }

    fn columns(&self, part: Part) -> Range<usize> {
        match part {
            Part::Intercepts => 0..1,
            Part::Member { block, first, .. } => {
                first..first + self.family.penalty.layout.positions(block).len()
            }
            Part::Whole { first } => first..self.coupling.factors.len(),
        }
    }

    /// out ← the variables of `columns`, in the penalty's units
    #[inline]
    fn unscale(
        coupling: &Coupling,
        columns: Range<usize>,
        (state, outputs): (&[f64], usize),
        out: &mut Vec<f64>,
    ) {
        out.clear();
        for (row, factor) in
            state[columns.start * outputs..].chunks(outputs).zip(&coupling.factors[columns])
        {
            out.extend(row.iter().map(|entry| entry / factor));
        }
    }

    /// The penalty's argument and the intercepts in `state`, which otherwise are as in `base`.
    pub fn point(&self, state: &[f64], base: &Point) -> (Vec<f64>, Vec<f64>) {
        let (outputs, mut rows, mut v) = (self.family.outputs(), Vec::new(), base.v.clone());
        Self::unscale(self.coupling, 0..self.coupling.factors.len(), (state, outputs), &mut rows);
        self.family.scatter(&rows[outputs..], &self.positions, &mut v);
        rows.truncate(outputs);
        (v, rows)
    }

    /// The subproblem's objective in `state`, and its rounding error.
    pub fn value(&mut self, state: &[f64]) -> Result<(f64, f64)> {
        let (family, mut penalty) = (self.family, 0.0);
        for &part in &self.parts {
            let (columns, [v, _, _, whole]) = (self.columns(part), &mut self.buffers);
            Self::unscale(self.coupling, columns.clone(), (state, family.outputs()), v);
            penalty += match part {
                Part::Intercepts => 0.0,
                Part::Member { block, .. } => family.penalty.block_value(block, v),
                Part::Whole { first } => {
                    whole.clear();
                    whole.resize(family.penalty.coupled(), 0.0);
                    family.scatter(v, &self.positions[first - 1..], whole);
                    family.penalty.whole_value(whole)?
                }
            };
        }
        let step = &mut self.buffers[0];
        step.clear();
        step.extend(state.iter().zip(&self.start).map(|(now, start)| now - start));
        let (linear, energy) =
            (dot(&self.gradient, step), self.coupling.energy(step, &state[step.len()..]));
        let sensitivity: f64 =
            self.gradient.iter().zip(state).map(|(slope, v)| (slope * v).abs()).sum();
        Ok((
            penalty + linear + 0.5 * energy,
            32.0 * f64::EPSILON * (penalty.abs() + sensitivity) + 1e-12 * energy,
        ))
    }

    /// Minimizes over one part, or over a quadratic above the model there. Returns the *movement*:
    /// the step's square in the part's metric.
    #[inline]
    pub fn step(&mut self, part: Part, state: &mut [f64]) -> Result<f64> {
        let (Family { penalty, .. }, outputs, columns) =
            (self.family, self.family.outputs(), self.columns(part));
        self.coupling.visit(&columns);
        let (coupling, zeros) = (&*self.coupling, &mut self.zeros);
        let metric = match part {
            Part::Intercepts => Some(
                &*self.intercepts.get_or_insert_with(|| coupling.entries_metric(0..1, outputs)),
            ),
            Part::Member { block, place, .. } => {
                Some(&*self.members.metrics[place].get_or_insert_with(|| {
                    match penalty.norms(block).filter(|norms| norms.group > 0.0) {
                        Some(Norms { l1, positive, .. }) => coupling.block_metric(
                            columns.clone(),
                            (outputs, l1 == 0.0 && !positive),
                            zeros,
                        ),
                        None => coupling.entries_metric(columns.clone(), outputs),
                    }
                }))
            }
            Part::Whole { .. } => None,
        };
        let minimize = |curvatures: &[f64], c: &mut [f64]| match part {
            Part::Member { block, .. } => penalty.minimize(block, curvatures, c),
            _ => Norms::default().minimize(curvatures, c),
        };
        let ((variables, image), mut movement) = (state.split_at_mut(self.start.len()), 0.0);
        if let Some(Metric::Entries(curvatures)) = metric {
            let entries =
                columns.clone().flat_map(|column| (0..outputs).map(move |output| (column, output)));
            for ((column, output), curvature) in entries.zip(curvatures) {
                let (at, factor, mut c) =
                    (column * outputs + output, coupling.factors[column], [0.0]);
                // Most outputs of a sparse model are far from moving, and wait for the next model.
                let is_asleep = |block| {
                    outputs > 1
                        && variables[at] == 0.0
                        && penalty.excess(block, &[-1.1 * factor * self.gradient[at]]) < 0.0
                };
                if matches!(part, Part::Member { block, .. } if is_asleep(block) && self.start[at] == 0.0)
                {
                    continue;
                }
                coupling.slopes((column, output), image, &mut c);
                c[0] = curvature * variables[at] / factor - factor * (self.gradient[at] + c[0]);
                minimize(&[*curvature], &mut c);
                let change = factor * c[0] - std::mem::replace(&mut variables[at], factor * c[0]);
                if change != 0.0 {
                    coupling.shift((column, output), &[change], image);
                    movement += curvature * (change / factor).powi(2);
                }
            }
            return Ok(movement);
        }

        let ([v, c, column, other], factors) =
            (&mut self.buffers, &coupling.factors[columns.clone()]);
        let (size, first) = (columns.len(), columns.start * outputs);
        Self::unscale(coupling, columns.clone(), (variables, outputs), v);
        c.resize(size * outputs, 0.0);
        column.resize(size, 0.0);
        for output in 0..outputs {
            coupling.slopes((columns.start, output), image, column);
            (0..size).for_each(|j| {
                c[j * outputs + output] =
                    -factors[j] * (self.gradient[first + j * outputs + output] + column[j])
            });
        }
        // From the pull on the variables, c becomes their next values.
        match metric {
            Some(Metric::Eigen { values, vectors }) => {
                let along = |vector: &[f64], x: &[f64]| {
                    vector.iter().zip(x).map(|(a, b)| a * b).sum::<f64>()
                };
                other.clear();
                other.extend(vectors.chunks(size).map(|vector| along(vector, v)));
                (0..size).for_each(|k| {
                    column[k] = values[k] * other[k] + along(&vectors[k * size..], c)
                });
                minimize(values, column);
                movement = (0..size).map(|k| values[k] * (column[k] - other[k]).powi(2)).sum();
                c.fill(0.0);
                if column.iter().any(|&share| share != 0.0) {
                    vectors
                        .chunks(size)
                        .zip(&*column)
                        .for_each(|(vector, &share)| axpy(share, vector, c));
                }
            }
            Some(Metric::Majorant(curvatures) | Metric::Entries(curvatures)) => {
                other.clear();
                other.extend(curvatures.iter().map(|curvature| self.caution * curvature));
                c.iter_mut()
                    .zip(&*v)
                    .zip(&*other)
                    .for_each(|((c, v), curvature)| *c += curvature * v);
                minimize(other, c);
                movement = c
                    .iter()
                    .zip(&*v)
                    .zip(&*other)
                    .map(|((c, v), curvature)| curvature * (c - v).powi(2))
                    .sum();
            }
            None => {
                let lipschitz = self.caution
                    * *self
                        .lipschitz
                        .get_or_insert_with(|| coupling.lipschitz(columns.clone(), zeros));
                let positions = &self.positions[columns.start - 1..];
                c.iter_mut().zip(&*v).for_each(|(c, v)| *c = v + *c / lipschitz);
                other.clear();
                other.resize(penalty.coupled(), 0.0);
                self.family.scatter(c, positions, other);
                penalty.whole_prox(other, lipschitz.recip())?;
                *c = self.family.gather(other, positions);
                movement = lipschitz * c.iter().zip(&*v).map(|(c, v)| (c - v).powi(2)).sum::<f64>();
            }
        }
        for output in 0..outputs {
            for (j, change) in column.iter_mut().enumerate() {
                let next = factors[j] * c[j * outputs + output];
                *change =
                    next - std::mem::replace(&mut variables[first + j * outputs + output], next);
            }
            if column.iter().any(|&change| change != 0.0) {
                coupling.shift((columns.start, output), column, image);
            }
        }
        Ok(movement)
    }
}
