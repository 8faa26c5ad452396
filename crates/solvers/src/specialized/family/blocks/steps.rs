//! A step on one part of a [`Subproblem`]: it minimizes over that part, or over a quadratic above
//! the model there. Each returns its *movement*, the step's square in the part's metric.

use fenchel_core::Result;

use super::metric::Metric;
use super::subproblem::{Part, Subproblem};
use crate::specialized::penalty::{Norms, Regularizer};

#[inline]
fn minimize(penalty: &Regularizer, part: Part, curvatures: &[f64], c: &mut [f64]) {
    match part {
        Part::Member { block, .. } => penalty.minimize(block, curvatures, c),
        _ => Norms::default().minimize(curvatures, c),
    }
}

/// Takes `v` to the minimizer, given the `pull` on it and the eigenpairs of its Hessian.
fn eigen_step(
    shrink: impl Fn(&[f64], &mut [f64]),
    (values, vectors): (&[f64], &[f64]),
    v: &mut [f64],
    pull: &[f64],
    room: &mut Vec<f64>,
) -> f64 {
    room.resize(2 * v.len(), 0.0);
    let (before, after) = room.split_at_mut(v.len());
    for (k, vector) in vectors.chunks_exact(v.len()).enumerate() {
        let products = vector
            .iter()
            .zip(&*v)
            .zip(pull)
            .fold([0.0; 2], |sums, ((q, v), pull)| [sums[0] + q * v, sums[1] + q * pull]);
        (before[k], after[k]) = (products[0], values[k] * products[0] + products[1]);
    }
    shrink(values, after);
    v.fill(0.0);
    for (vector, share) in vectors.chunks_exact(v.len()).zip(&*after) {
        v.iter_mut().zip(vector).for_each(|(v, q)| *v += share * q);
    }
    values
        .iter()
        .zip(before)
        .zip(after)
        .map(|((value, before), after)| value * (*after - *before).powi(2))
        .sum()
}

impl Subproblem<'_, '_> {
    /// The coupling's image must be that of the `variables`.
    #[inline]
    pub fn step(&mut self, part: Part, variables: &mut [f64]) -> Result<f64> {
        let (columns, outputs) = (self.columns(part), self.family.outputs());
        self.coupling.form.visit(&columns);
        let (slot, norms) = match part {
            Part::Intercepts => (&mut self.intercepts, None),
            Part::Member { block, place, .. } => {
                (&mut self.members.metrics[place], self.family.penalty.norms(block))
            }
            Part::Whole { .. } => return self.step_together(part, None, variables),
        };
        let metric = slot.take().unwrap_or_else(|| match norms.filter(|norms| norms.group > 0.0) {
            Some(Norms { l1, positive, .. }) => {
                self.coupling.block_metric(columns, outputs, l1 == 0.0 && !positive)
            }
            None => Metric::Entries(self.coupling.diagonals(columns, outputs)),
        });
        let movement = match &metric {
            Metric::Entries(curvatures) => Ok(self.step_entries(part, curvatures, variables)),
            metric => self.step_together(part, Some(metric), variables),
        };
        *(if let Part::Member { place, .. } = part {
            &mut self.members.metrics[place]
        } else {
            &mut self.intercepts
        }) = Some(metric);
        movement
    }

    fn step_entries(&mut self, part: Part, curvatures: &[f64], variables: &mut [f64]) -> f64 {
        let (penalty, outputs, mut movement) = (self.family.penalty, self.family.outputs(), 0.0);
        let entries =
            self.columns(part).flat_map(|column| (0..outputs).map(move |output| (column, output)));
        for ((column, output), curvature) in entries.zip(curvatures) {
            let (at, mut c) = (column * outputs + output, [0.0]);
            let (factor, inverse) = (self.factors[at], self.inverses[at]);
            // Most outputs of a sparse model are far from moving, and wait for the next model.
            let is_asleep = |block: usize| {
                self.start[at] == 0.0
                    && penalty.excess(block, &[-1.1 * factor * self.gradient[at]]) < 0.0
            };
            if outputs > 1 && matches!(part, Part::Member { block, .. } if is_asleep(block)) {
                continue;
            }
            self.coupling.form.slopes(column..column + 1, output..output + 1, &mut c);
            c[0] = curvature * variables[at] * inverse - factor * (self.gradient[at] + c[0]);
            match &self.tangents {
                Some(tangents) => tangents[at].minimize(&[*curvature], &mut c),
                None => minimize(penalty, part, &[*curvature], &mut c),
            }
            let change = factor * c[0] - std::mem::replace(&mut variables[at], factor * c[0]);
            if change != 0.0 {
                self.coupling.form.shift(column..column + 1, output..output + 1, &[change]);
                movement += curvature * (change * inverse).powi(2);
            }
        }
        movement
    }

    /// Without a `metric`, the part is under a whole function.
    fn step_together(
        &mut self,
        part: Part,
        metric: Option<&Metric>,
        variables: &mut [f64],
    ) -> Result<f64> {
        let (family, columns, at) = (self.family, self.columns(part), self.entries(part));
        let ([v, pull, room], variables) = (&mut self.buffers, &mut variables[at.clone()]);
        let (factors, inverses, gradient) =
            (&self.factors[at.clone()], &self.inverses[at.clone()], &self.gradient[at]);
        pull.resize(variables.len(), 0.0);
        v.resize(variables.len(), 0.0);
        self.coupling.form.slopes(columns.clone(), 0..family.outputs(), pull);
        for (k, (v, pull)) in v.iter_mut().zip(&mut *pull).enumerate() {
            (*v, *pull) = (variables[k] * inverses[k], -factors[k] * (gradient[k] + *pull));
        }
        if matches!(part, Part::Member { block, .. } if v.iter().all(|&t| t == 0.0) && family.penalty.excess(block, pull) <= 0.0)
        {
            return Ok(0.0);
        }
        let shrink =
            |curvatures: &[f64], c: &mut [f64]| minimize(family.penalty, part, curvatures, c);
        let movement = match metric {
            Some(Metric::Eigen { values, vectors }) => {
                eigen_step(shrink, (values, vectors), v, pull, room)
            }
            Some(Metric::Majorant(curvatures) | Metric::Entries(curvatures)) => {
                room.clear();
                room.extend(curvatures.iter().map(|curvature| self.caution * curvature));
                pull.iter_mut()
                    .zip(&*v)
                    .zip(&*room)
                    .for_each(|((c, v), curvature)| *c += curvature * v);
                shrink(room, pull);
                std::mem::swap(v, pull);
                v.iter()
                    .zip(&*pull)
                    .zip(&*room)
                    .map(|((after, before), curvature)| curvature * (after - before).powi(2))
                    .sum()
            }
            None => {
                let separable = family.penalty.separable_prox();
                let steps = &*self.whole_steps.get_or_insert_with(|| {
                    self.coupling.whole_steps(
                        columns.clone(),
                        family.outputs(),
                        separable.is_some(),
                    )
                });
                let (positions, share) =
                    (&self.positions[columns.start - 1..], self.caution.recip());
                pull.iter_mut()
                    .zip(&*v)
                    .zip(steps)
                    .for_each(|((moved, v), step)| *moved = v + share * step * *moved);
                room.clear();
                room.resize(family.penalty.coupled(), 0.0);
                family.scatter(pull, positions, room);
                match separable {
                    Some((prox, factor)) => {
                        let mut all = vec![1.0; room.len()];
                        family.scatter(steps, positions, &mut all);
                        prox.prox_each(room, factor * share, &all)?;
                    }
                    None => family.penalty.whole_prox(room, share * steps[0])?,
                }
                let before = std::mem::replace(v, family.gather(room, positions));
                v.iter()
                    .zip(before)
                    .zip(steps)
                    .map(|((after, before), step)| (after - before).powi(2) / (share * step))
                    .sum()
            }
        };
        for ((change, variable), factor) in v.iter_mut().zip(variables).zip(factors) {
            *change = factor * *change - std::mem::replace(variable, factor * *change);
        }
        self.coupling.form.shift(columns, 0..family.outputs(), v);
        Ok(movement)
    }
}
