//! The sizes that the data suggest. They follow every rescaling of the objective, of a row or of a
//! column, so that the start and the tests of progress depend on no unit.
//!
//! With a barrier weight μ, an entry of weight W has size √(μ/W), and its dual variable √(μW).
//! A start that is too large costs an iteration for every two decades, and one that is too small
//! many more, so the estimates err high.

use fenchel_core::Result;
use fenchel_kernels::{Reading, array};

use super::model::Model;

const DEEPENINGS: usize = 1;
const ROUNDS: usize = 6;
const SWEEPS: usize = 4;

pub struct Scales {
    /// μ at the start.
    pub barrier: f64,
    /// W for each entry of a ramp.
    pub rows: Vec<f64>,
    /// The diagonal of P + ΣLᵀWL. It is positive.
    pub columns: Vec<f64>,
}

/// Whether a ramp is a constraint, whose weight no number in the data gives.
#[inline(always)]
fn is_constraint(low: f64, high: f64, compliance: f64) -> bool {
    (high - low == f64::INFINITY) & (compliance == 0.0)
}

/// The slope that a ramp with one finite bound, or two equal ones, has for certain.
#[inline(always)]
fn sure_slope(low: f64, high: f64) -> f64 {
    let finite = |bound: f64| if bound.is_finite() { bound } else { 0.0 };
    if low == high {
        low
    } else if (high - low).is_finite() {
        0.0
    } else {
        finite(low) + finite(high)
    }
}

impl Scales {
    /// It also places the curves' arguments, since their curvatures and the sizes depend on each other.
    pub fn new(model: &mut Model) -> Result<Self> {
        let mut rounds = 0..DEEPENINGS;
        loop {
            for curve in &mut model.curves {
                curve.refresh()?;
                model.centre[curve.span.clone()].copy_from_slice(&curve.argument);
            }
            let (scales, mut has_moved) = (Self::estimate(model), false);
            let may_move = rounds.next().is_some();
            for curve in model.curves.iter_mut().filter(|curve| curve.has_wall && may_move) {
                let wall = curve.span.end;
                has_moved |= curve.deepen(&model.centre[wall..], |i| {
                    (scales.barrier / scales.rows[wall + i]).sqrt()
                });
            }
            if !has_moved {
                return Ok(scales);
            }
        }
    }

    fn estimate(model: &mut Model) -> Self {
        let (rows, columns) = (vec![0.0; model.low.len()], vec![0.0; model.size]);
        let mut scales = Self { barrier: f64::INFINITY, rows, columns };
        let mut slopes = model.linear.clone();
        array::assign(&mut scales.rows, [&model.low, &model.high], |[low, high]| {
            sure_slope(low, high)
        });
        model.add_pulled(Reading::Signed, &scales.rows, &mut slopes);

        // What the objective has to gain from zero, by one entry or by one unknown.
        scales.weigh_known(model, &slopes);
        let by_unknown =
            array::largest(
                [&slopes, &scales.columns],
                |[g, d]| if d > 0.0 { g * g / d } else { 0.0 },
            );
        let by_entry = array::largest(
            [&model.low, &model.high, &model.centre, &model.compliance],
            |[low, high, c, k]| {
                let gain = (if c < 0.0 { high } else { -low }).max(0.0).min(c.abs() / k) * c.abs();
                if gain.is_finite() { gain } else { 0.0 }
            },
        );
        let by_curve = model.curves.iter().map(|curve| curve.value.abs() / curve.span.len() as f64);
        let gain = by_curve.fold(by_unknown.max(by_entry), f64::max);

        // What the constraints ask of zero. That depends on μ wherever slopes set the weights.
        let mut barrier = if gain.is_normal() { gain } else { 1.0 };
        for _ in 0..ROUNDS {
            scales.barrier = barrier;
            scales.weigh_known(model, &slopes);
            scales.weigh_constraints(model);
            let demand = scales.demand(model, gain == 0.0);
            barrier = gain.max((scales.barrier * demand).sqrt());
            if !barrier.is_normal() || (0.25..4.0).contains(&(barrier / scales.barrier)) {
                break;
            }
        }
        scales.barrier = scales.barrier.max(scales.demand(model, false));
        scales
    }

    /// The weights that curvatures and slopes give, with none for the constraints.
    fn weigh_known(&mut self, model: &mut Model, slopes: &[f64]) {
        let barrier = self.barrier;
        array::assign(
            &mut self.rows,
            [&model.low, &model.high, &model.compliance],
            move |[low, high, k]| {
                let spread = 0.5 * (high - low);
                let weight =
                    1.0 / (k + if spread.is_finite() { barrier / (spread * spread) } else { 0.0 });
                if weight.is_finite() { weight } else { 0.0 }
            },
        );
        for curve in &model.curves {
            array::assign(
                &mut self.rows[curve.span.clone()],
                [&curve.slopes, &curve.curvatures],
                move |[g, h]| h + g * g / barrier,
            );
        }
        array::assign(&mut self.columns, [slopes], move |[g]| g * g / barrier);
        for hessian in &model.hessians {
            hessian.visit(|i, j, value| self.columns[j] += if i == j { value } else { 0.0 });
        }
        model.add_pulled(Reading::Squared, &self.rows, &mut self.columns);
    }

    /// Gives each constraint a like share of the columns that it touches. Sweeps carry the sizes on
    /// to the columns that the objective does not see.
    fn weigh_constraints(&mut self, model: &mut Model) {
        let open: Vec<bool> = (0..self.rows.len())
            .map(|i| self.rows[i] == 0.0 && model.low[i] < model.high[i])
            .collect();
        let count = open.iter().filter(|&&open| open).count();
        let share = (0.5 * model.size as f64 / count as f64).min(1.0);
        let (known, mut inverses) = (self.columns.clone(), vec![0.0; model.size]);
        let mut weights = vec![0.0; self.rows.len()];
        for sweep in 1..=SWEEPS {
            let is_last = sweep == SWEEPS || count == 0;
            let unseen = if is_last {
                geometric_mean(self.columns.iter().copied()).unwrap_or(1.0)
            } else {
                0.0
            };
            array::update(&mut self.columns, [], move |d, []| if d > 0.0 { d } else { unseen });
            if count == 0 {
                return;
            }
            array::assign(
                &mut inverses,
                [&self.columns],
                |[d]| if d > 0.0 { 1.0 / d } else { 0.0 },
            );
            model.push(Reading::Squared, &inverses, &mut weights);
            for (weight, &open) in weights.iter_mut().zip(&open) {
                *weight = if open && *weight > 0.0 {
                    (if is_last { 1.0 } else { share }) / *weight
                } else {
                    0.0
                };
            }
            if !is_last {
                self.columns.copy_from_slice(&known);
                model.add_pulled(Reading::Squared, &weights, &mut self.columns);
            }
        }
        // An empty row is as large as its centre.
        for i in (0..open.len()).filter(|&i| open[i]) {
            let size = if model.centre[i] == 0.0 { 1.0 } else { model.centre[i] };
            self.rows[i] = if weights[i] > 0.0 { weights[i] } else { self.barrier / (size * size) };
        }
    }

    /// The largest Wc² among the constraints that zero violates. If there are none and nothing else
    /// gives a size, the usual one among the others.
    fn demand(&self, model: &Model, is_needed: bool) -> f64 {
        let Model { low, high, centre, compliance, .. } = model;
        let violated =
            array::largest([low, high, centre, compliance, &self.rows], |[low, high, c, k, w]| {
                let is_violated = (if c < 0.0 { high } else { -low }) == f64::INFINITY;
                if is_constraint(low, high, k) & is_violated { w * c * c } else { 0.0 }
            });
        match violated == 0.0 && is_needed {
            true => {
                geometric_mean(self.rows.iter().zip(centre).map(|(w, c)| w * c * c)).unwrap_or(0.0)
            }
            false => violated,
        }
    }

    /// The size of a vector like x.
    pub fn of_point(&self, x: &[f64]) -> f64 {
        array::sum([x, &self.columns], |[x, d]| d * x * x).sqrt()
    }

    /// The size of a vector like a gradient.
    pub fn of_force(&self, force: &[f64]) -> f64 {
        array::sum([force, &self.columns], |[g, d]| g * g / d).sqrt()
    }

    /// The size of a vector like Lx.
    pub fn of_entries(&self, entries: &[f64]) -> f64 {
        array::sum([entries, &self.rows], |[z, w]| w * z * z).sqrt()
    }

    /// The size of a vector like u.
    pub fn of_dual(&self, dual: &[f64]) -> f64 {
        array::sum([dual, &self.rows], |[u, w]| if w > 0.0 { u * u / w } else { 0.0 }).sqrt()
    }
}

/// Of the positive values.
fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (total, count) = values
        .filter(|&value| value > 0.0)
        .fold((0.0, 0.0), |(total, count), value| (total + value.ln(), count + 1.0));
    (count > 0.0).then(|| (total / count).exp())
}
