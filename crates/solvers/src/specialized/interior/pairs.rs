//! The complementary pairs. For each finite bound of a ramp, the slack s of u from that bound and
//! the excess p of z beyond the ramp's bend are positive, and their product goes to zero.

use std::ops::Range;

use fenchel_kernels::array;

use super::model::Model;
use super::scales::Scales;

/// The primal and dual variables, or a direction in them.
#[derive(Clone, Default)]
pub struct Variables {
    pub x: Vec<f64>,
    /// Lx and u, for each entry of a ramp.
    pub image: Vec<f64>,
    pub dual: Vec<f64>,
    /// s and p, for each pair.
    pub slack: Vec<f64>,
    pub excess: Vec<f64>,
}

/// The lower or the upper bounds of one ramp.
struct Side {
    /// One for upper bounds, and minus one for lower ones.
    sign: f64,
    entries: Range<usize>,
    pairs: Range<usize>,
}

pub struct Pairs {
    sides: Vec<Side>,
    /// One where the bound is finite. Elsewhere zero, with s = 1 and p = 0 for good.
    pub present: Vec<f64>,
    pub count: f64,
}

impl Side {
    fn bounds<'m>(&self, model: &'m Model) -> &'m [f64] {
        &(if self.sign > 0.0 { &model.high } else { &model.low })[self.entries.clone()]
    }
}

impl Pairs {
    pub fn new(model: &Model) -> Self {
        let (mut sides, mut present) = (Vec::new(), Vec::new());
        for ramp in model.blocks.iter().flat_map(|block| &block.ramps) {
            for (sign, bounds) in [(-1.0, &model.low), (1.0, &model.high)] {
                let has_bound = |i: usize| bounds[i].is_finite() && model.low[i] < model.high[i];
                if ramp.clone().any(has_bound) {
                    sides.push(Side {
                        sign,
                        entries: ramp.clone(),
                        pairs: present.len()..present.len() + ramp.len(),
                    });
                    present.extend(ramp.clone().map(|i| f64::from(has_bound(i))));
                }
            }
        }
        Self { count: fenchel_kernels::vector::sum(&present), sides, present }
    }

    pub fn zeros(&self, model: &Model) -> Variables {
        let (entries, pairs) = (model.low.len(), self.present.len());
        let [x, image, dual, slack, excess] =
            [model.size, entries, entries, pairs, pairs].map(fenchel_kernels::memory::zeros);
        Variables { x, image, dual, slack, excess }
    }

    /// The point at x = 0 whose products are all near the starting μ.
    pub fn start(&self, model: &Model, scales: &Scales) -> Variables {
        let (mut point, barrier) = (self.zeros(model), scales.barrier);
        array::assign(&mut point.dual, [&model.low, &model.high], |[low, high]| {
            if (high - low).is_finite() { 0.5 * (low + high) } else { 0.0 }
        });
        for side in &self.sides {
            // A curve's argument is inside its wall by exactly the wall's excess.
            let walled = model
                .curves
                .iter()
                .find(|curve| curve.has_wall && curve.span.end == side.entries.start);
            for (k, (i, pair)) in side.entries.clone().zip(side.pairs.clone()).enumerate() {
                let (spread, beyond) =
                    (0.5 * (model.high[i] - model.low[i]), -side.sign * model.centre[i]);
                (point.slack[pair], point.excess[pair]) = if self.present[pair] == 0.0 {
                    (1.0, 0.0)
                } else if spread.is_finite() {
                    (
                        spread,
                        barrier / spread
                            + if model.compliance[i] == 0.0 { beyond.max(0.0) } else { 0.0 },
                    )
                } else {
                    let excess = walled
                        .map_or(beyond.max((barrier / scales.rows[i]).sqrt()), |curve| {
                            beyond + side.sign * curve.argument[k]
                        });
                    point.dual[i] = side.bounds(model)[k] - side.sign * barrier / excess;
                    (barrier / excess, excess)
                };
            }
        }
        point
    }

    /// entries ← entries + `rule`(sign, the `inputs` of a pair), for the pairs of each entry.
    pub fn add_to<const I: usize>(
        &self,
        entries: &mut [f64],
        inputs: [&[f64]; I],
        rule: impl Fn(f64, [f64; I]) -> f64 + Sync + Copy,
    ) {
        for &Side { sign, entries: ref own, ref pairs } in &self.sides {
            array::update(
                &mut entries[own.clone()],
                inputs.map(|input| &input[pairs.clone()]),
                move |sum, inputs| sum + rule(sign, inputs),
            );
        }
    }

    /// Finds Δs from Δu, and Δp from s·Δp + p·Δs = goal − s·p.
    pub fn complete(&self, point: &Variables, goals: &[f64], direction: &mut Variables) {
        for &Side { sign, ref entries, ref pairs } in &self.sides {
            let [present, slack, excess, goals] =
                [&self.present[..], &point.slack, &point.excess, goals]
                    .map(|all| &all[pairs.clone()]);
            let outputs =
                [&mut direction.slack[pairs.clone()], &mut direction.excess[pairs.clone()]];
            array::sweep(
                [&direction.dual[entries.clone()], present, slack, excess, goals],
                outputs,
                move |[du, present, s, p, goal], [ds, dp]| {
                    *ds = -sign * present * du;
                    *dp = (goal - p * *ds) / s - p;
                    []
                },
            );
        }
    }

    /// The mean product after a `step` along a direction.
    pub fn barrier_after(&self, point: &Variables, direction: &Variables, step: f64) -> f64 {
        let inputs = [&point.slack[..], &point.excess, &direction.slack, &direction.excess];
        array::sum(inputs, move |[s, p, ds, dp]| (s + step * ds) * (p + step * dp))
            / self.count.max(1.0)
    }

    /// Keeps u and its slacks from drifting apart, trusting whichever has more digits.
    pub fn reconcile(&self, model: &Model, point: &mut Variables) {
        for side in &self.sides {
            let (sign, pairs) = (side.sign, side.pairs.clone());
            let outputs = [&mut point.dual[side.entries.clone()], &mut point.slack[pairs.clone()]];
            array::sweep(
                [side.bounds(model), &self.present[pairs]],
                outputs,
                move |[bound, present], [u, s]| {
                    let is_near = (bound == 0.0) | (2.0 * *s <= bound.abs());
                    let (near, far) =
                        ((bound - sign * *s, *s), (*u, (sign * (bound - *u)).max(0.5 * *s)));
                    (*u, *s) = if present == 0.0 {
                        (*u, *s)
                    } else if is_near {
                        near
                    } else {
                        far
                    };
                    []
                },
            );
        }
    }
}

impl Variables {
    /// The step along a direction at which a slack or an excess reaches zero.
    pub fn reach(&self, direction: &Self) -> f64 {
        let inputs = [&self.slack[..], &self.excess, &direction.slack, &direction.excess];
        1.0 / array::largest(inputs, |[s, p, ds, dp]| {
            (-ds / s).max(if p > 0.0 { -dp / p } else { 0.0 })
        })
    }

    /// Leaves the image, which is better computed afresh.
    pub fn advance(&mut self, step: f64, direction: &Self) {
        array::add(&mut self.x, step, &direction.x);
        array::add(&mut self.dual, step, &direction.dual);
        array::add(&mut self.slack, step, &direction.slack);
        array::add(&mut self.excess, step, &direction.excess);
    }
}
