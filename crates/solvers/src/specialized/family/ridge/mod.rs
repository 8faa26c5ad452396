//! A smooth loss under a quadratic penalty, by truncated Newton steps (Dembo, Steihaug 1983).
//!
//! Conjugate gradients start with a cheap preconditioner, and the Hessian is factored once they have
//! cost as much as that would. Where it is dear from the outset, [`secants`] come first.

mod secants;

use fenchel_core::{Certificate, Pace, Result, Solver, Status, Step, Watch};
use fenchel_kernels::vector::axpy;
use fenchel_kernels::{Columns, array};
use secants::Secants;

use super::Family;
use super::curvature::Curvature;
use super::point::Point;
use super::preconditioner::Preconditioner;
use super::system::System;
use crate::specialized::linear::{LinearSolver, RowGram};
use crate::specialized::penalty::Regularizer;
use crate::specialized::step_length::Damping;

/// Iterations of one solve that even good factors would take, and the most.
const USUAL_ITERATIONS: usize = 3;
const MOST_ITERATIONS: usize = 500;
/// Those that an exact solve takes at least, without factors.
const FEWEST_EXACT_ITERATIONS: usize = 12;

pub struct TruncatedNewton<'a> {
    family: Family<'a>,
    point: Point,
    /// The positions that can move, and their columns' means and sizes.
    positions: Vec<usize>,
    means: Vec<f64>,
    norms: Vec<f64>,
    /// The loss's gradient by the coefficients there.
    products: Vec<f64>,
    secants: Option<Secants>,
    factors: Option<Preconditioner>,
    row_gram: RowGram,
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
    /// It opens with secants if it has a `budget` of passes for them.
    pub fn new(family: Family<'a>, x: &[f64], budget: Option<usize>) -> Result<Self> {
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
        let mut solver = Self {
            family,
            products: vec![0.0; positions.len() * family.outputs()],
            means: family.means(&positions),
            norms: family.norms(&positions),
            secants: budget
                .map(|budget| Secants::new(budget, (positions.len() + 1) * family.outputs())),
            positions,
            factors: None,
            row_gram: RowGram::default(),
            rent: 0,
            damping: Damping::new(array::max_norm(&point.v) > 0.0),
            caution: 0.0,
            gain: 1.0,
            estimate: 1.0,
            awaited: f64::INFINITY,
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

    fn system<'s>(
        &'s self,
        columns: Columns<'s>,
        ridge: &'s [f64],
        curvature: &'s Curvature,
    ) -> System<'s> {
        System {
            columns,
            norms: &self.norms,
            ridge,
            means: &self.means,
            curvature,
            peers: self.family.peers,
        }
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
        let (mut factors, mut row_gram, mut rent) =
            (self.factors.take(), std::mem::take(&mut self.row_gram), self.rent);
        let step = family.with_columns(&self.positions, |columns| {
            let system = self.system(columns, &damped, &curvature);
            let by_rows =
                system.price_through_rows(&row_gram, family.spare_bytes).filter(|_| is_penalized);
            let costs = by_rows
                .map(|price| (price, system.work()))
                .or_else(|| system.costs(family.spare_bytes));
            let (price, work) = costs.unzip();
            let (work, mut iterations) = (work.unwrap_or(0), 0);
            let is_exact = factors.is_none() && family.loss.is_quadratic();
            let allowance = match factors {
                Some(_) => work / 2,
                None if is_exact => FEWEST_EXACT_ITERATIONS * work,
                None => 2 * work,
            };
            if price.is_some_and(|price| price <= rent + allowance) {
                drop(factors.take());
                rent = 0;
                factors = match by_rows {
                    Some(_) => system.through_rows(&mut row_gram, watch),
                    None => system.factored(watch),
                };
                if let Some(exact) = factors.as_ref().filter(|_| is_exact) {
                    // Should rounding leave an error, the next step iterates.
                    let mut step = descent;
                    exact.apply(columns, &mut step);
                    return step;
                }
            }
            // Fresh factors are as good as they get, and stale ones are worth only so many iterations.
            let affordable = price
                .filter(|_| rent > 0 || factors.is_none())
                .map(|price| price.saturating_sub(rent) / work);
            let most = affordable.map_or(MOST_ITERATIONS, |count| {
                (count + 2 * USUAL_ITERATIONS).min(MOST_ITERATIONS)
            });
            let jacobi = factors.is_none().then(|| system.jacobi());
            let preconditioner =
                factors.as_ref().or(jacobi.as_ref()).expect("there is one or the other");
            let step = system.solve(descent, preconditioner, watch, |reached| {
                iterations = reached.iterations;
                let suffices = is_penalized
                    && reached.reduction < 0.1
                    && self.penalized_gap(reached.residual, ridge) <= 0.3 * target;
                reached.reduction <= trusted || suffices || iterations >= most
            });
            rent += 1 + iterations.saturating_sub(USUAL_ITERATIONS) * work;
            step
        });
        (self.factors, self.row_gram, self.rent) = (factors, row_gram, rent);
        step
    }

    /// The penalty's argument for the coefficients `w`.
    fn argument(&self, w: &[f64]) -> Vec<f64> {
        let (mut scaled, mut v) = (w.to_vec(), vec![0.0; self.point.v.len()]);
        self.family.multiply_by_units(self.positions.iter().copied(), &mut scaled);
        self.family.scatter(&scaled, &self.positions, &mut v);
        v
    }

    /// Takes a step towards the relative gap `aim`, and says whether it was a whole one.
    fn newton_step(&mut self, ridge: &[f64], aim: f64, watch: &Watch) -> Result<bool> {
        let before = self.point.objective();
        let step = self.direction(ridge, aim * before, watch);
        watch.check()?;
        let (mut w, mut intercepts) = (self.coefficients(), self.point.intercepts.clone());
        axpy(1.0, &step[..w.len()], &mut w);
        axpy(1.0, &step[w.len()..], &mut intercepts);
        let (end, products) =
            self.family.trial(&self.point, (self.argument(&w), &w, intercepts), &self.positions)?;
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
        self.gain = ((before - self.point.objective()) / self.point.objective()).max(0.0);
        Ok(length >= 1.0)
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
        if self.secants.is_some() { "lbfgs" } else { "newton" }
    }

    fn step(&mut self, watch: &Watch) -> Result<Step> {
        // Who asks for a tiny gap is after the coefficients, which are off by its root.
        let aim = watch.control.tol * (watch.control.tol / 1e-9).min(1.0).powi(2);
        let ridge = self.ridge();
        let is_whole =
            self.secant_steps(&ridge, aim, watch)? || self.newton_step(&ridge, aim, watch)?;
        let objective = self.point.objective();
        // The proof costs passes of its own, so it waits until it can succeed.
        let estimate = self.penalized_gap(&self.descent(&ridge), &ridge) / objective;
        let is_level =
            self.gain < 1e-14 && estimate >= 0.1 * std::mem::replace(&mut self.estimate, estimate);
        let is_settled = self.family.loss.is_quadratic() || self.gain.powi(2) <= aim;
        let is_promising = (estimate <= aim && is_settled && is_whole && self.gain <= self.awaited)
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
        self.secants.iter_mut().for_each(Secants::restart);
        (self.certificate, self.awaited) = (self.family.unproven(&self.point), f64::INFINITY);
        true
    }
}
