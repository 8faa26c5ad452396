//! The problem of one step, and a method's place in it.

use fenchel_core::{Error, Result};

use crate::bounds::Bounds;
use crate::chain::{Chain, Sweep, flush};
use crate::dense::Dense;
use crate::model::{Layout, Model};
use crate::riccati::Riccati;
use crate::units::{Extent, Units};

/// A model, with all that is computed from it once.
pub struct Factored {
    pub model: Model,
    /// T, of [`crate::riccati`].
    pub factor: Chain,
    pub units: Units,
}

impl Factored {
    pub fn new(model: Model, bounds: &Bounds) -> Result<Self> {
        let factor = Riccati::factor(&model);
        let is_finite = |matrix: &Dense| matrix.is_below(f64::INFINITY);
        let units = Units::new(&model, &factor, bounds);
        if !factor.from_last.iter().all(|stage| is_finite(&stage.carry) && is_finite(&stage.drive))
            || !units.spread.iter().all(|spread| spread.is_finite())
        {
            return Err(Error::invalid("A", "the cost over the horizon overflows"));
        }
        Ok(Self { model, factor, units })
    }
}

pub struct Problem {
    pub layout: Layout,
    pub system: Factored,
    pub bounds: Bounds,
    /// y₋₁: the state, and the input before it.
    pub start: Vec<f64>,
    /// The part of it that counts towards the size of a plan.
    pub least: Vec<f64>,
    pub reference: Vec<f64>,
    /// The efforts that follow the reference where nothing is bounded.
    pub steering: Vec<f64>,
    /// The plan that they give, and its extent.
    pub free: Vec<f64>,
    pub extent: Extent,
    /// For each signal, a violation that is well within the tolerance.
    pub allowance: Vec<f64>,
    pub tol: f64,
}

impl Problem {
    pub fn new(system: Factored, bounds: Bounds) -> Self {
        let layout = system.model.layout;
        Self {
            layout,
            system,
            bounds,
            start: vec![0.0; layout.width],
            least: vec![0.0; layout.width],
            reference: vec![0.0; layout.rows()],
            steering: Sweep::new(layout).effort,
            free: vec![0.0; layout.rows()],
            extent: Extent::new(layout.width),
            allowance: vec![0.0; layout.width],
            tol: 0.0,
        }
    }

    /// Must follow any change to the reference or the system.
    pub fn steer(&mut self, sweep: &mut Sweep) {
        self.free.fill(0.0);
        self.system.model.evaluate(&self.free, &self.reference, &mut sweep.errors, &mut sweep.pull);
        sweep.gather(&self.system.factor, self.layout.rows());
        self.steering.copy_from_slice(&sweep.effort);
    }

    /// Poses the hard problem from `start`.
    pub fn pose(&mut self, tol: f64) {
        self.tol = tol;
        self.bounds.restore();
        flush(&mut self.start);
        self.system.factor.forward(&self.start, &self.steering, &mut self.free);
        // Without bounds on its change, the last input says nothing of this problem's size.
        self.least.copy_from_slice(&self.start);
        self.least[self.layout.carried..].fill(0.0);
        self.system.units.measure(&self.free, &self.least, &self.bounds, tol, &mut self.extent);
        self.set_allowance();
    }

    fn set_allowance(&mut self) {
        for (allowance, scale) in self.allowance.iter_mut().zip(&self.extent.scale) {
            *allowance = 0.5 * self.tol * scale;
        }
    }

    /// The free plan stands in for the answer's size until there is a `plan`. If that is on a finer
    /// scale, poses the hard problem again on it, and says so.
    pub fn refine(&mut self, plan: &Extent) -> bool {
        let scales = &mut self.extent.scale;
        let is_finer = scales.iter().zip(&plan.scale).any(|(own, plan)| *plan < 0.6 * own);
        if is_finer {
            scales.iter_mut().zip(&plan.scale).for_each(|(own, plan)| *own = own.min(*plan));
            self.set_allowance();
            self.bounds.restore();
        }
        is_finer
    }

    /// The pull of the target that penalties must outweigh: how far the free plan lies outside the
    /// bounds, against how far the start does, or the smallest bound if that is more.
    pub fn pull(&self) -> f64 {
        let (Bounds { low, high, .. }, Units { unit, bound, .. }) =
            (&self.bounds, &self.system.units);
        let Layout { states, inputs, signals, .. } = self.layout;
        let outside = |i: usize| (self.start[i] - high[i]).max(low[i] - self.start[i]) / unit[i];
        let smallest =
            (0..states + inputs).map(|i| bound[i] / unit[i]).fold(f64::INFINITY, f64::min);
        let free = (0..signals).map(|i| self.extent.excess[i] / unit[i]);
        free.fold(0.0, f64::max) / (0..states).map(outside).fold(smallest, f64::max)
    }
}

/// Signals that follow the model, and a multiplier for each: positive at an upper bound.
pub struct Point {
    pub y: Vec<f64>,
    pub multipliers: Vec<f64>,
    pub sweep: Sweep,
}

impl Point {
    pub fn new(layout: Layout) -> Self {
        let zeros = vec![0.0; layout.rows()];
        Self { y: zeros.clone(), multipliers: zeros, sweep: Sweep::new(layout) }
    }

    /// Moves to the plan that ignores the bounds.
    pub fn free(&mut self, problem: &Problem) {
        self.y.copy_from_slice(&problem.free);
        self.multipliers.fill(0.0);
    }
}
