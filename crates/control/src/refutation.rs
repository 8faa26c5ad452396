//! Proofs that no plan meets the bounds, from multipliers d that point along a ray of the dual.
//!
//! A plan within the bounds has dᵀ(y − b) ≤ 0, where b is the bound on each multiplier's side.

use fenchel_kernels::vector::dot;

use crate::Signal;
use crate::chain::Sweep;
use crate::dense::padded;
use crate::problem::Problem;

/// Where inputs are unbounded, a plan that costs this many times the problem's size counts as none.
const BEYOND_REASON: f64 = 1e12;
const ROUNDING: f64 = 1e-13;

/// By how much the state bounds are out of reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortfall {
    /// Perhaps by less than the tolerance.
    Slight,
    Clear,
}

/// Farkas's lemma, with the inputs' own multipliers left out: dᵀ(y − b) is positive for all inputs
/// in their box.
pub fn within_inputs(problem: &Problem, ray: &[f64], sweep: &mut Sweep) -> Option<Shortfall> {
    let (layout, bounds) = (problem.layout, &problem.bounds);
    let (inputs, mut margin) = (layout.of(Signal::Input), Margin::default());
    sweep.pull.copy_from_slice(ray);
    for k in 0..layout.horizon {
        sweep.pull[layout.stage(k)][inputs.clone()].fill(0.0);
    }
    margin.add_bounds(problem, &sweep.pull);
    let plant = &problem.system.model.plant;
    sweep.gather(plant, layout.rows());
    for (j, &start) in problem.start[..layout.carried].iter().enumerate() {
        margin.add(start * dot(plant.at(0).carry.column(j), &sweep.pull[..layout.width]));
    }
    for (j, input) in inputs.enumerate() {
        let (mut low, mut high) = (problem.start[input], problem.start[input]);
        for &slope in sweep.effort[j..].iter().step_by(padded(layout.inputs)) {
            (low, high) = (bounds.reach(j, low).0, bounds.reach(j, high).1);
            if slope != 0.0 {
                margin.add(slope * if slope > 0.0 { low } else { high });
            }
        }
    }
    margin.above(0.0)
}

/// Efforts w move dᵀy by at most ‖Tᵀd‖‖w‖, so a plan within the bounds costs at least
/// ½(dᵀ(free − b) / ‖Tᵀd‖)². `cost` is one that is known to be reasonable.
pub fn within_reason(
    problem: &Problem,
    ray: &[f64],
    cost: f64,
    sweep: &mut Sweep,
) -> Option<Shortfall> {
    let mut margin = Margin::default();
    margin.add_bounds(problem, ray);
    ray.iter().zip(&problem.free).for_each(|(d, free)| margin.add(d * free));
    sweep.pull.copy_from_slice(ray);
    sweep.gather(&problem.system.factor, ray.len());
    margin.above((BEYOND_REASON * (problem.extent.energy + cost)).sqrt() * sweep.energy().sqrt())
}

/// A sum that proves infeasibility if it is positive.
#[derive(Default)]
struct Margin {
    sum: f64,
    magnitude: f64,
    /// What it would lose if the state bounds were widened as far as the tolerance allows.
    leeway: f64,
    has_states: bool,
}

impl Margin {
    fn add(&mut self, term: f64) {
        self.sum += term;
        self.magnitude += term.abs();
    }

    fn add_bounds(&mut self, problem: &Problem, ray: &[f64]) {
        for k in 0..problem.layout.horizon {
            for (i, row) in problem.layout.stage(k).enumerate().filter(|&(_, row)| ray[row] != 0.0)
            {
                self.add(-ray[row] * problem.bounds.at(row, i, ray[row]));
                if i < problem.layout.states {
                    self.leeway +=
                        ray[row].abs() * (problem.allowance[i] - problem.bounds.widening[row]);
                    self.has_states = true;
                }
            }
        }
    }

    fn above(&self, least: f64) -> Option<Shortfall> {
        let surplus = self.sum - ROUNDING * self.magnitude - least;
        // The bounds on the inputs alone can always be met.
        (self.has_states && surplus > 0.0).then_some(match surplus > self.leeway {
            true => Shortfall::Clear,
            false => Shortfall::Slight,
        })
    }
}
