//! The certificate of any point.
//!
//! The gap is that of [`linear`](crate::specialized::linear), block by block. Its dual point is the
//! slopes after a Newton step on the intercepts and the unpenalized columns, which leaves those
//! nothing to gain. The step is taken in the slopes alone, so no rounding of the predictions
//! spoils it.

use std::borrow::Cow;

use fenchel_core::{Bend, Certificate, Result, Watch};
use fenchel_kernels::vector::axpy;
use fenchel_kernels::{array, memory};

use super::Family;
use super::curvature::Curvature;
use super::point::Point;
use super::system::System;

/// Iterations of conjugate gradients that a projection is expected to take without factors, and
/// the most that it may.
const UNAIDED_ITERATIONS: usize = 60;
const MOST_ITERATIONS: usize = 300;

/// What holds at a point.
pub struct Verdict {
    pub certificate: Certificate,
    /// −Xᵀθ by the penalty's argument, for the dual point θ.
    pub pull: Vec<f64>,
    /// Whether θ is the point's slopes.
    pub is_of_slopes: bool,
    /// The rounding error of the pull, for a column of unit size.
    pub rounding: f64,
}

impl Family<'_> {
    /// Whether certificates have a gap, rather than a residual alone.
    pub fn has_gap(&self) -> bool {
        self.penalty.has_gap() && self.loss.bend() != Bend::Nonconvex
    }

    /// The loss at z = 0, which is the scale of the objective.
    pub(super) fn scale(&self) -> f64 {
        let length = self.rows() * self.outputs();
        self.peers.total(self.loss.slopes(0, &memory::zeros(length), &mut memory::zeros(length)))
    }

    /// What holds at a point that has not been judged. Its gap is that of the dual point zero.
    pub(super) fn unproven(&self, point: &Point) -> Certificate {
        let objective = point.objective();
        match self.has_gap() {
            true => Certificate::from_gap(objective, objective - self.penalty.least(), 0.0),
            false => Certificate::from_residual(objective, 1.0),
        }
    }

    /// Judges `point`, whose slopes are the loss's own unless `room` is given.
    fn judge(
        &self,
        point: &Point,
        (scale, gradient): (f64, Option<&[f64]>),
        room: Option<&dyn Fn() -> Curvature>,
        watch: &Watch,
    ) -> Result<Verdict> {
        let exact = || Curvature::exact(self.loss, &point.z);
        let curvature = room.unwrap_or(&exact);
        let sensitivity = (point.totals.as_ref())
            .map_or_else(|| self.loss.sensitivity(&point.z), |totals| totals.sensitivity)
            .max(point.absolute_slopes() / self.outputs() as f64);
        let rounding = 32.0 * f64::EPSILON * sensitivity;
        let (dual, imbalance) = match self.has_gap() {
            true => self.balanced(point, rounding, curvature, watch),
            false => {
                (Cow::Borrowed(&point.slopes[..]), array::max_norm(&self.intercept_gradient(point)))
            }
        };
        let is_of_slopes = matches!(dual, Cow::Borrowed(_));
        let mut pull = gradient
            .filter(|_| is_of_slopes)
            .map_or_else(|| self.whole_gradient(&dual), <[f64]>::to_vec);
        array::scale(&mut pull, -1.0);
        let sizes: Vec<f64> =
            (0..pull.len() / self.outputs()).map(|position| self.size(position)).collect();
        let (objective, is_kinked) = (point.objective(), self.loss.bend() == Bend::Kinked);
        let loss_gap = |share: f64| match share {
            0.0 => point.loss,
            1.0 if is_of_slopes && room.is_none() => 0.0,
            _ => self.peers.total(self.loss.young_gap(&point.z, &dual, share)),
        };
        let floor = if is_kinked { 1e-12 } else { 1e-22 } * scale;
        let certificate = if self.has_gap() {
            let at = (&point.v[..], &pull[..]);
            let gap = if imbalance <= rounding {
                self.penalty.gap(at, &sizes, rounding, loss_gap)?
            } else {
                f64::INFINITY
            };
            let gap = gap.min(self.unproven(point).gap);
            Certificate::from_gap(
                objective,
                gap + self.rounding(point),
                if self.attains_zero(point) { floor } else { 0.0 },
            )
        } else {
            let total = Some(self.peers.total(curvature().total()))
                .filter(|total| total.is_normal())
                .unwrap_or(1.0);
            let error = self.penalty.stationarity((&point.v, &pull), &sizes, total)?.max(imbalance);
            let slack = if is_kinked { loss_gap(1.0) / objective.abs().max(floor) } else { 0.0 };
            Certificate::from_residual(
                objective,
                if error == 0.0 { slack } else { (error / sensitivity).max(slack) },
            )
        };
        Ok(Verdict { certificate, pull, is_of_slopes, rounding })
    }

    /// Judges a point of a smooth loss, given its [scale](Self::scale) and perhaps the gradient.
    pub(super) fn judge_smooth(
        &self,
        point: &Point,
        known: (f64, Option<&[f64]>),
        watch: &Watch,
    ) -> Result<Verdict> {
        self.judge(point, known, None, watch)
    }

    /// Judges a point whose slopes are a guess at the dual variables. `room` says how freely each
    /// may move.
    pub(super) fn judge_dual(
        &self,
        point: &Point,
        scale: f64,
        room: &dyn Fn() -> Curvature,
        watch: &Watch,
    ) -> Result<Verdict> {
        self.judge(point, (scale, None), Some(room), watch)
    }

    /// The slopes, moved until their products with the free columns are within `rounding` of zero, and
    /// the largest of their sums, which is what is left of the intercepts' gradient.
    fn balanced<'p>(
        &self,
        point: &'p Point,
        rounding: f64,
        curvature: &dyn Fn() -> Curvature,
        watch: &Watch,
    ) -> (Cow<'p, [f64]>, f64) {
        let (outputs, mut dual) = (self.outputs(), Cow::Borrowed(&point.slopes[..]));
        let free = self
            .varying(self.penalty.blocks().filter(|&block| self.penalty.is_free(block, &point.v)));
        let (norms, means) = (self.norms(&free), self.means(&free));
        let is_within = |products: &[f64], share: f64| {
            let rows = products.chunks(outputs).zip(&norms);
            rows.into_iter().all(|(row, norm)| {
                row.iter().all(|product| product.abs() <= share * rounding * norm)
            })
        };
        let imbalance = self.with_columns(&free, |columns| {
            let (mut known, mut tries) = (None, 3);
            loop {
                let mut products = vec![0.0; free.len() * outputs];
                if tries > 0 {
                    columns.correlate_wide(&dual, outputs, &mut products);
                }
                if free.is_empty() && known.is_none() {
                    products = self.intercept_gradient(point);
                } else {
                    products.extend(self.intercept_slopes(&dual));
                    self.peers.sum(&mut [&mut products]);
                }
                if tries == 0 || is_within(&products, 0.5) || watch.should_stop() {
                    return array::max_norm(&products[free.len() * outputs..]);
                }
                let (total, curvature, preconditioner) = known.get_or_insert_with(|| {
                    let curvature = curvature();
                    (self.peers.total(curvature.total()), curvature, None)
                });
                // A class that the others have long left behind must stay where it is.
                let floor = *total * if curvature.shares.is_some() { 1e-11 } else { 1e-15 };
                let ridge: Vec<f64> = norms.iter().map(|norm| floor * norm * norm).collect();
                let system = System {
                    columns,
                    norms: &norms,
                    ridge: &ridge,
                    means: &means,
                    curvature,
                    peers: self.peers,
                };
                let preconditioner = preconditioner.get_or_insert_with(|| {
                    let pays = |(price, work)| price <= UNAIDED_ITERATIONS * work + (1 << 22);
                    let factors = (!free.is_empty()
                        && system.costs(self.spare_bytes).is_some_and(pays))
                    .then(|| system.factored(watch));
                    factors.flatten().unwrap_or_else(|| system.jacobi())
                });
                let (most, mut is_solved) = ((20 + 2 * products.len()).min(MOST_ITERATIONS), false);
                let step = system.solve(products, preconditioner, watch, |reached| {
                    is_solved = is_within(reached.residual, 0.1) || reached.reduction < 1e-8;
                    is_within(reached.residual, 0.1)
                        || reached.iterations >= most
                        || !(1e-30..1e8).contains(&reached.reduction)
                });
                axpy(-1.0, &system.slopes_change(&step), dual.to_mut());
                tries = if is_solved { tries - 1 } else { 0 };
            }
        });
        (dual, imbalance)
    }
}
