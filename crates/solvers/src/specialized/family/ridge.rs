//! A smooth loss under a quadratic penalty, by truncated Newton steps (Dembo, Steihaug 1983).
//!
//! Conjugate gradients start with a diagonal preconditioner. Each output's Hessian is factored once
//! they have cost as much as that would.

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::array;
use fenchel_kernels::vector::axpy;

use super::Family;
use super::curvature::Curvature;
use super::point::{Point, Trial};
use super::preconditioner::Preconditioner;
use super::system::System;
use crate::specialized::linear::LinearSolver;
use crate::specialized::penalty::Regularizer;
use crate::specialized::step_length::Damping;

/// Iterations of one solve that even good factors would take, and the most.
const USUAL_ITERATIONS: usize = 3;
const MOST_ITERATIONS: usize = 500;

pub struct TruncatedNewton<'a> {
    family: Family<'a>,
    point: Point,
    /// The positions that can move, and their columns' sizes.
    positions: Vec<usize>,
    norms: Vec<f64>,
    /// The loss's gradient by the coefficients there.
    products: Vec<f64>,
    factors: Option<Preconditioner>,
    /// Work that fresh factors would have saved.
    rent: usize,
    damping: Damping,
    /// The share of the mean curvature that is added in every direction, after steps that overshot.
    caution: f64,
    /// What the last step gained, and an earlier estimate of the gap, beside the objective.
    gain: f64,
    estimate: f64,
    /// The gain from which a proof that failed is tried again.
    awaited: f64,
    scale: f64,
    certificate: Certificate,
}

impl<'a> TruncatedNewton<'a> {
    pub fn new(family: Family<'a>, x: &[f64]) -> Result<Self> {
        let (point, mut positions) = (family.point_at(x)?, family.varying(family.penalty.blocks()));
        // Rows are read faster whole than around a few columns that do not vary.
        let all = family.penalty.layout.features().len();
        if family.extent().is_csr
            && family.penalty.blocks().count() == all
            && 2 * positions.len() > all
            && family.design.faint().is_empty()
        {
            positions = (0..all).collect();
        }
        let norms = family.norms(&positions);
        let mut solver = Self {
            family,
            products: vec![0.0; positions.len() * family.outputs()],
            norms,
            positions,
            factors: None,
            rent: 0,
            damping: Damping::new(array::max_norm(&point.v) > 0.0),
            caution: 0.0,
            gain: 1.0,
            estimate: 1.0,
            awaited: 1.0,
            scale: family.scale(),
            certificate: family.unproven(&point),
            point,
        };
        solver.refresh_products();
        Ok(solver)
    }

    fn refresh_products(&mut self) {
        let Self { family, point, positions, products, .. } = self;
        family.with_columns(positions, |columns| {
            columns.correlate_wide(&point.slopes, family.outputs(), products)
        });
        family.peers.sum(&mut [products]);
    }

    /// The penalty's curvature in each coefficient.
    fn ridge(&self) -> Vec<f64> {
        let (family, l2) = (self.family, self.family.penalty.ridge().unwrap_or(0.0));
        let weight = |position: usize| family.penalty.layout.weight_of(family.feature(position));
        self.positions
            .iter()
            .map(|&position| l2 * weight(position) * family.unit(position).powi(2))
            .collect()
    }

    fn coefficients(&self) -> Vec<f64> {
        let mut w = self.family.gather(&self.point.v, &self.positions);
        self.family.divide_by_units(self.positions.iter().copied(), &mut w);
        w
    }

    /// Minus the objective's gradient by the coefficients and the intercepts.
    fn descent(&self, ridge: &[f64]) -> Vec<f64> {
        let (outputs, mut descent) = (self.family.outputs(), self.coefficients());
        for ((w, products), ridge) in
            descent.chunks_mut(outputs).zip(self.products.chunks(outputs)).zip(ridge)
        {
            w.iter_mut().zip(products).for_each(|(w, product)| *w = -(product + ridge * *w));
        }
        descent.extend(self.family.intercept_gradient(&self.point).iter().map(|slope| -slope));
        descent
    }

    /// The penalized columns' share of the gap, where the gradient is `descent`.
    fn penalized_gap(&self, descent: &[f64], ridge: &[f64]) -> f64 {
        let rows =
            descent.chunks(self.family.outputs()).zip(ridge).filter(|(_, ridge)| **ridge > 0.0);
        rows.map(|(row, ridge)| 0.5 * row.iter().map(|slope| slope * (slope / ridge)).sum::<f64>())
            .sum()
    }

    /// The Newton step, solved no better than the model describes the loss or than the gap `target` needs.
    fn direction(&mut self, ridge: &[f64], target: f64, watch: &Watch) -> Vec<f64> {
        let (family, descent) = (self.family, self.descent(ridge));
        let curvature =
            Curvature::of_model(family.loss, (&self.point.z, &self.point.slopes), self.damping.0);
        let trusted = if family.loss.is_quadratic() {
            1e-12
        } else {
            (0.3 * self.gain.sqrt()).clamp(1e-8, 0.05)
        };
        let is_penalized = family.has_gap() && ridge.iter().all(|&ridge| ridge > 0.0);
        let added = if self.caution > 0.0 {
            self.caution * family.peers.total(curvature.total())
        } else {
            0.0
        };
        let damped: Vec<f64> = ridge
            .iter()
            .chain([&0.0])
            .zip(&self.norms)
            .map(|(ridge, norm)| ridge + added * norm * norm)
            .collect();
        let (step, iterations, work) = family.with_columns(&self.positions.clone(), |columns| {
            let system = System {
                columns,
                norms: &self.norms,
                ridge: &damped,
                curvature: &curvature,
                peers: family.peers,
            };
            let ((price, work), mut iterations) = (system.costs(family.spare_bytes).unzip(), 0);
            let work = work.unwrap_or(0);
            let allowance = if self.factors.is_none() { 2 * work } else { work / 2 };
            if price.is_some_and(|price| price <= self.rent + allowance) {
                (self.factors, self.rent) = (system.factored(watch), 0);
            }
            // Fresh factors are as good as they get, and stale ones are worth only so many iterations.
            let affordable = price
                .filter(|_| self.rent > 0 || self.factors.is_none())
                .map(|price| price.saturating_sub(self.rent) / work);
            let most = affordable.map_or(MOST_ITERATIONS, |count| {
                (count + 2 * USUAL_ITERATIONS).min(MOST_ITERATIONS)
            });
            let diagonal = self.factors.is_none().then(|| system.diagonal());
            let preconditioner =
                self.factors.as_ref().or(diagonal.as_ref()).expect("there is one or the other");
            let step = system.solve(descent, preconditioner, watch, |reached| {
                iterations = reached.iterations;
                let suffices = is_penalized
                    && reached.reduction < 0.1
                    && self.penalized_gap(reached.residual, ridge) <= 0.3 * target;
                reached.reduction <= trusted || suffices || iterations >= most
            });
            (step, iterations, work)
        });
        self.rent += 1 + iterations.saturating_sub(USUAL_ITERATIONS) * work;
        step
    }

    /// The point after the whole `step`, and the products there.
    fn trial(&self, step: &[f64]) -> Result<(Trial, Vec<f64>)> {
        let family = self.family;
        let (mut w, mut v, mut intercepts) =
            (self.coefficients(), vec![0.0; self.point.v.len()], self.point.intercepts.clone());
        axpy(1.0, &step[..w.len()], &mut w);
        axpy(1.0, &step[w.len()..], &mut intercepts);
        let mut scaled = w.clone();
        family.multiply_by_units(self.positions.iter().copied(), &mut scaled);
        family.scatter(&scaled, &self.positions, &mut v);
        family.trial(&self.point, (v, &w, intercepts), &self.positions)
    }

    fn certify(&mut self, watch: &Watch) -> Result<()> {
        let (family, mut gradient) = (self.family, vec![0.0; self.point.v.len()]);
        family.scatter(&self.products, &self.positions, &mut gradient);
        family.divide_by_units(0..gradient.len() / family.outputs(), &mut gradient);
        self.certificate =
            family.judge_smooth(&self.point, (self.scale, Some(&gradient)), watch)?.certificate;
        Ok(())
    }
}

impl Solver<f64> for TruncatedNewton<'_> {
    fn name(&self) -> &'static str {
        "newton"
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        // Who asks for a tiny gap is after the coefficients, which are off by its root.
        let aim = watch.control.tol * (watch.control.tol / 1e-9).min(1.0).powi(2);
        let (ridge, before) = (self.ridge(), self.point.objective());
        let step = self.direction(&ridge, aim * before, watch);
        watch.check()?;
        let (end, products) = self.trial(&step)?;
        let length = self.family.advance(&mut self.point, end)?;
        self.damping.follow(length);
        if length < 0.2 {
            (self.caution, self.factors) = ((self.caution.max(1e-5) / length).min(1.0), None);
        } else if length >= 1.0 {
            self.caution *= 0.1;
        }
        if length == 1.0 {
            self.products = products;
        } else if length > 0.0 {
            self.refresh_products();
        }
        let objective = self.point.objective();
        self.gain = ((before - objective) / objective).max(0.0);
        // The proof costs passes of its own, so it waits until it can succeed.
        let estimate = self.penalized_gap(&self.descent(&ridge), &ridge) / objective;
        let is_level =
            self.gain < 1e-14 && estimate >= 0.1 * std::mem::replace(&mut self.estimate, estimate);
        let is_promising =
            (estimate.max(self.gain.powi(2)) <= aim && length >= 1.0 && self.gain <= self.awaited)
                || is_level
                || objective < 1e-20 * self.scale;
        if is_promising || watch.control.trace || !self.family.has_gap() {
            self.certify(watch)?;
            self.awaited = 1e-3 * self.gain;
        } else {
            self.certificate = Certificate {
                residual: estimate.max(self.gain).min(1.0),
                ..self.family.unproven(&self.point)
            };
        }
        Ok(self.family.outlook(&self.point, self.scale))
    }

    fn certificate(&self) -> Certificate {
        self.certificate
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        self.certify(watch).map(|()| status)
    }

    fn pace(&self) -> Pace {
        self.family.loss.bend().pace()
    }

    fn point(&self) -> Vec<f64> {
        self.family.x_of(&self.point)
    }
}

impl<'a> LinearSolver<'a> for TruncatedNewton<'a> {
    fn retarget(&mut self, penalty: &'a Regularizer<'a>) -> bool {
        let (Some(_), Ok(value)) = (penalty.ridge(), penalty.value(&self.point.v)) else {
            return false;
        };
        (self.family.penalty, self.point.penalty, self.gain) = (penalty, value, 1e-3);
        (self.certificate, self.awaited) = (self.family.unproven(&self.point), 1.0);
        true
    }
}
