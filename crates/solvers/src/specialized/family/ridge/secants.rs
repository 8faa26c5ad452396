//! Steps of L-BFGS, each one pass over the data and one round.
//!
//! Conjugate gradients forget the Hessian at every Newton step, and so take half as many passes again.
//! Newton's method takes over where the secants look set to cost more than factors, and for the last
//! digits, which they cannot see.

use fenchel_core::{Bend, Result, Watch};
use fenchel_kernels::{Columns, array, memory};

use super::TruncatedNewton;
use crate::gradient::history::History;
use crate::specialized::family::Family;
use crate::specialized::family::curvature::Curvature;
use crate::specialized::family::point::Point;
use crate::specialized::linear::{factor_work, gram_bytes};
use crate::specialized::step_length::Drift;

/// More pairs save no passes.
const MEMORY: usize = 4;
/// The steps between two looks at the progress, and the fewest and the most for one penalty.
const BATCH: usize = 24;
const FEWEST_STEPS: usize = 32;
const MOST_STEPS: usize = 2000;
/// Up to this many columns, factors are always cheap.
const FEW_COLUMNS: usize = 256;
/// The relative gap at which the objective's rounding begins to hide a step's gain.
const FINEST_GAP: f64 = 1e-10;

pub struct Secants {
    history: History<f64>,
    /// The last direction, the gradient before the step along it, and that step's length.
    direction: Vec<f64>,
    last: Option<(Vec<f64>, f64)>,
    /// The passes that Newton's method would cost, and the steps under this penalty.
    budget: usize,
    spent: usize,
    /// The proofs that have been tried under it. The estimate of the gap leaves out the intercepts.
    proofs: i32,
}

impl Secants {
    pub fn new(budget: usize, length: usize) -> Self {
        let history = History::new(MEMORY, length);
        Self { history, direction: memory::zeros(length), last: None, budget, spent: 0, proofs: 0 }
    }

    /// For another penalty.
    pub fn restart(&mut self) {
        (self.last, self.spent, self.proofs) = (None, 0, 0);
    }
}

impl Family<'_> {
    /// The passes that Newton's method on factors would cost, if secants should come first.
    pub(in crate::specialized::family) fn secant_budget(&self) -> Option<usize> {
        let (columns, extent, outputs) = (self.design.columns(), self.extent(), self.outputs());
        let count = columns.count();
        if count <= FEW_COLUMNS
            || self.loss.is_quadratic()
            || self.loss.bend() != Bend::Smooth
            || !self.is_all_ridge()
        {
            return None;
        }
        let distinct = if self.loss.compares_outputs() { outputs } else { 1 };
        let fits = |side: usize| {
            !extent.is_csr && gram_bytes(side, side).saturating_mul(distinct) <= self.spare_bytes
        };
        let drawn = if extent.is_sparse {
            self.rows()
        } else {
            self.rows() / (1 + extent.rows / (32 * count))
        };
        let by_columns = fits(count)
            .then(|| 4 * distinct * (columns.gram_work(drawn, 0) + factor_work(0, count)));
        let by_rows = (distinct == 1 && !self.peers.exist() && fits(extent.rows))
            .then(|| columns.row_gram_work() + 6 * factor_work(0, extent.rows));
        let Some(price) = by_columns.into_iter().chain(by_rows).min() else {
            return Some(MOST_STEPS);
        };
        let [price, pass] = self.peers.mean([price, 2 * columns.wide_work(outputs)]);
        Some((price / (1 + pass + self.peers.round_work())).min(MOST_STEPS))
            .filter(|&budget| budget >= FEWEST_STEPS)
    }
}

/// The coefficients and intercepts x, and what the data says there.
#[derive(Clone)]
struct Place {
    x: Vec<f64>,
    z: Vec<f64>,
    slopes: Vec<f64>,
    /// The loss of the own rows, and the gradient of that of all.
    own_loss: f64,
    products: Vec<f64>,
    objective: f64,
}

/// The objective, for a ridge on each entry of x.
struct Terrain<'t> {
    family: Family<'t>,
    columns: Columns<'t>,
    ridge: Vec<f64>,
}

impl Terrain<'_> {
    /// Works out the rest of a place from its x.
    fn evaluate(&self, place: &mut Place) {
        let family = self.family;
        let (w, intercepts) = place.x.split_at(self.columns.count() * family.outputs());
        let (products, sums) = place.products.split_at_mut(w.len());
        place.own_loss =
            family.pass(self.columns, (w, intercepts), [&mut place.z, &mut place.slopes, products]);
        sums.copy_from_slice(&family.intercept_slopes(&place.slopes));
        let mut total = [place.own_loss];
        family.peers.sum(&mut [&mut place.products, &mut total]);
        place.objective = total[0] + self.penalty(&place.x);
    }

    fn penalty(&self, x: &[f64]) -> f64 {
        array::sum([x, &self.ridge], |[x, ridge]| 0.5 * ridge * x * x)
    }

    /// Writes the objective's `gradient`, and returns the relative gap that it suggests.
    fn differentiate(&self, place: &Place, gradient: &mut [f64]) -> f64 {
        let [gap] = array::sweep(
            [&place.products, &place.x, &self.ridge],
            [gradient],
            |[product, x, ridge], [g]| {
                *g = product + ridge * x;
                [if ridge > 0.0 { 0.5 * *g * (*g / ridge) } else { 0.0 }]
            },
        );
        gap / place.objective
    }

    /// Makes `next` the end of a step along `direction` that descends enough, and returns its length.
    fn search(
        &self,
        (here, slope): (&Place, f64),
        direction: &[f64],
        next: &mut Place,
    ) -> Option<f64> {
        let step = |length: f64, x: &mut [f64]| {
            array::assign(x, [&here.x, direction], move |[x, d]| x + length * d)
        };
        let mut length = 1.0;
        step(length, &mut next.x);
        self.evaluate(next);
        // Shorter steps are judged from the predictions, without a pass.
        while !(..=1e-4 * length * slope).contains(&(next.objective - here.objective)) {
            let excess = next.objective - here.objective - length * slope;
            let share = 0.1_f64.max(-0.5 * length * slope / excess).min(0.5);
            length *= share;
            if length < 1e-8 {
                return None;
            }
            step(length, &mut next.x);
            array::update(&mut next.z, [&here.z], move |to, [from]| from + share * (to - from));
            let own_loss = self.family.loss.slopes(0, &next.z, &mut next.slopes);
            next.objective = self.family.peers.total(own_loss) + self.penalty(&next.x);
        }
        if length < 1.0 {
            self.evaluate(next);
        }
        Some(length)
    }
}

impl TruncatedNewton<'_> {
    /// Takes a batch of steps towards the relative gap `aim`, and says whether there was any.
    pub(super) fn secant_steps(&mut self, ridge: &[f64], aim: f64, watch: &Watch) -> Result<bool> {
        let family = self.family;
        let Some(mut secants) = self.secants.take().filter(|_| family.is_all_ridge()) else {
            return Ok(false);
        };
        let mut here = Place {
            x: [self.coefficients(), self.point.intercepts.clone()].concat(),
            z: self.point.z.clone(),
            slopes: self.point.slopes.clone(),
            own_loss: 0.0,
            products: [self.products.clone(), family.intercept_gradient(&self.point)].concat(),
            objective: self.point.objective(),
        };
        let ridge = [ridge, &[0.0]].concat();
        let goal = (0.7 * 0.25_f64.powi(secants.proofs) * aim).max(FINEST_GAP);
        let (mut steps, mut gain, mut is_stuck) = (0, self.gain, false);
        let (first, gap) = family.with_columns(&self.positions, |columns| {
            let curvature = Curvature::exact(family.loss, &here.z);
            let jacobi = self.system(columns, &ridge, &curvature).jacobi();
            let ridge =
                ridge.iter().flat_map(|&ridge| std::iter::repeat_n(ridge, family.outputs()));
            let terrain = Terrain { family, columns, ridge: ridge.collect() };
            let (mut next, mut gradient) = (here.clone(), memory::zeros(here.x.len()));
            let first = terrain.differentiate(&here, &mut gradient);
            let mut gap = first;
            // A start that seems good enough has not been proven so, or there would be no step.
            while steps < BATCH
                && (gap > goal || steps == 0 && goal > FINEST_GAP)
                && !watch.should_stop()
            {
                let Secants { history, direction, last, .. } = &mut secants;
                let before = last.as_ref().map(|(gradient, length)| (&gradient[..], *length));
                history.next((&gradient, before), direction, |v| jacobi.apply(columns, v));
                let slope = array::dot(&gradient, direction);
                let Some(length) = (slope < 0.0)
                    .then(|| terrain.search((&here, slope), direction, &mut next))
                    .flatten()
                else {
                    is_stuck = true;
                    break;
                };
                gain = (here.objective - next.objective) / next.objective;
                std::mem::swap(&mut here, &mut next);
                let spare = last.take().map_or_else(|| memory::zeros(here.x.len()), |last| last.0);
                *last = Some((std::mem::replace(&mut gradient, spare), length));
                (steps, gap) = (steps + 1, terrain.differentiate(&here, &mut gradient));
            }
            (first, gap)
        });
        watch.check()?;

        (secants.spent, self.gain) = (secants.spent + steps, gain);
        if steps > 0 && gap <= goal {
            (secants.proofs, self.awaited) = (secants.proofs + 1, f64::INFINITY);
        }
        let left = steps as f64 * (gap / goal).ln() / (first / gap).ln().max(0.5);
        let is_dear =
            gap > goal && (secants.spent > secants.budget || left > secants.budget as f64);
        if is_stuck || is_dear {
            self.rent = if is_dear { usize::MAX / 4 } else { 0 };
        } else {
            self.secants = Some(secants);
        }
        if steps > 0 {
            self.settle_at(here)?;
        }
        Ok(steps > 0)
    }

    fn settle_at(
        &mut self,
        Place { mut x, z, slopes, own_loss, mut products, .. }: Place,
    ) -> Result<()> {
        let intercepts = x.split_off(self.products.len());
        products.truncate(x.len());
        let v = self.argument(&x);
        let (penalty, drift) = (self.family.penalty.value(&v)?, Drift::FRESH);
        self.point =
            Point { v, intercepts, z, slopes, loss: own_loss, penalty, drift, totals: None };
        self.family.add_up(&mut self.point, [&mut [], &mut []]);
        self.products = products;
        Ok(())
    }
}
