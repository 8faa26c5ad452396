//! Judges a point on the caller's data, whichever method found it.
//!
//! The gap is the cost less the dual function at the multipliers. It has three parts: each
//! multiplier times its bound's slack; half the Lagrangian's squared gradient in the efforts; and
//! the costates times the errors in the model's equations.

use fearless_simd::{f64x4, prelude::*};
use fenchel_core::{Certificate, Proof};
use fenchel_kernels::vectorized;

use crate::dense::{LANES, axpy, lanes};
use crate::model::Layout;
use crate::problem::{Point, Problem};
use crate::units::{Extent, TINY};
use crate::{Plan, Signal};

/// How a plan gets its states, once its inputs are within their bounds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum States {
    /// They are the point's. A simulation would amplify rounding on an unstable plant.
    Kept,
    /// They follow from the inputs.
    Simulated,
}

pub struct Judge {
    /// The errors in the model's equations.
    defects: Vec<f64>,
    /// That of the last plan.
    pub extent: Extent,
}

impl Judge {
    pub fn new(layout: Layout) -> Self {
        Self { defects: vec![0.0; layout.rows()], extent: Extent::new(layout.width) }
    }

    /// Makes `point` into `plan`, with its certificate.
    pub fn judge(&mut self, problem: &Problem, point: &mut Point, states: States, plan: &mut Plan) {
        let (layout, system, sweep) = (problem.layout, &problem.system, &mut point.sweep);
        plan.y.copy_from_slice(&point.y);
        plan.multipliers.copy_from_slice(&point.multipliers);
        confine_inputs(problem, &mut plan.y);
        self.follow_model(problem, states, &mut plan.y);
        system.units.measure(
            &plan.y,
            &problem.least,
            &problem.bounds,
            problem.tol,
            &mut self.extent,
        );
        system.units.allow_for_rounding(&problem.extent, problem.tol, &mut self.extent);

        let cost =
            system.model.evaluate(&plan.y, &problem.reference, &mut sweep.errors, &mut sweep.pull);
        let (slackness, penalty) = weigh_bounds(problem, plan);
        vectorized!(simd => axpy(simd, -1.0, &plan.multipliers, &mut sweep.pull));
        sweep.gather(&system.factor, layout.rows());
        let (defect, defects_cost) = self.weigh_defects(layout, &sweep.pull);

        let Extent { excess, scale, energy, .. } = &self.extent;
        let violations =
            (0..layout.states).filter(|&i| excess[i] > 0.0).map(|i| excess[i] / scale[i]);
        let any = violations.fold(defect, f64::max);
        let hard = if problem.bounds.is_soft() { defect } else { any };
        let gradient = sweep.energy();
        plan.objective = cost + penalty;
        plan.gap = slackness + 0.5 * gradient + defects_cost;
        plan.residual = (gradient / (2.0 * plan.objective + 1e-8 * energy + TINY)).sqrt();
        plan.infeasibility = any;
        plan.certificate = Certificate {
            objective: plan.objective,
            gap: plan.gap,
            floor: 1e-20 * energy + TINY,
            residual: plan.residual,
            // The driver asks for the gap and this alone, and here the residual must hold too.
            infeasibility: if plan.residual.is_nan() { f64::NAN } else { hard.max(plan.residual) },
            proof: Proof::Gap,
        };
    }

    fn follow_model(&mut self, problem: &Problem, states: States, y: &mut [f64]) {
        let layout = problem.layout;
        vectorized!(simd => {
            let (mut before, mut rest) = (&problem.start[..], y);
            for k in 0..layout.horizon {
                let (now, later) = rest.split_at_mut(layout.width);
                let defect = &mut self.defects[layout.stage(k)];
                problem.system.model.plant.at(k).apply(simd, before, &now[layout.states..], defect);
                if states == States::Simulated {
                    now[..layout.states].copy_from_slice(&defect[..layout.states]);
                }
                axpy(simd, -1.0, now, defect);
                (before, rest) = (now, later);
            }
        });
    }

    /// The largest relative defect, and what all of them are worth at these `costates`.
    fn weigh_defects(&self, layout: Layout, costates: &[f64]) -> (f64, f64) {
        vectorized!(simd => {
            let (mut largest, mut worth) = (f64x4::splat(simd, 0.0), f64x4::splat(simd, 0.0));
            for k in 0..layout.horizon {
                let defects = lanes(simd, &self.defects[layout.stage(k)]);
                let others = lanes(simd, &costates[layout.stage(k)]).zip(lanes(simd, &self.extent.size));
                for (defect, (costate, size)) in defects.zip(others) {
                    largest = largest.max(defect.abs() / size);
                    worth += (defect * costate).abs();
                }
            }
            (largest.reduce_max(), worth.reduce_sum())
        })
    }
}

/// Clips the inputs, in order of time. One that is not finite repeats the one before.
fn confine_inputs(problem: &Problem, y: &mut [f64]) {
    let (layout, bounds) = (problem.layout, &problem.bounds);
    for (j, input) in layout.of(Signal::Input).enumerate() {
        let (mut previous, change) = (problem.start[input], input + layout.inputs);
        let (mut row, mut reach) = (input, bounds.reach(j, previous));
        while row < y.len() {
            if !(reach.0 <= y[row] && y[row] <= reach.1 && y[row].is_finite()) {
                let wanted = if y[row].is_finite() { y[row] } else { previous };
                y[row] = wanted.max(reach.0).min(reach.1);
            }
            if change < layout.signals {
                y[row + layout.inputs] = y[row] - previous;
                reach = bounds.reach(j, y[row]);
            }
            (previous, row) = (y[row], row + layout.width);
        }
    }
}

/// The bounds' part of the gap, and the penalty on the softened ones.
fn weigh_bounds(problem: &Problem, plan: &Plan) -> (f64, f64) {
    let (width, bounds) = (problem.layout.width, &problem.bounds);
    let (is_soft, mut slackness, mut penalty) = (bounds.is_soft(), 0.0, 0.0);
    for (chunk, multipliers) in plan.multipliers.as_chunks::<LANES>().0.iter().enumerate() {
        if !is_soft && multipliers.iter().fold(0, |bits, value| bits | value.to_bits()) == 0 {
            continue;
        }
        let first = chunk * LANES;
        for ((row, i), &multiplier) in (first..).zip(first % width..).zip(multipliers) {
            let (y, give, mut term) = (plan.y[row], bounds.give[i], 0.0);
            if multiplier != 0.0 {
                term = multiplier * (bounds.at(row, i, multiplier) - y + 0.5 * give * multiplier);
            }
            if give > 0.0 {
                let violation = (y - bounds.high[i]).max(bounds.low[i] - y).max(0.0);
                let cost = 0.5 * violation * violation / give;
                (term, penalty) = (term + cost, penalty + cost);
            }
            slackness += term.abs();
        }
    }
    (slackness, penalty)
}
