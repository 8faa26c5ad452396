//! The pass over all columns, made cheap by the matrix's sketch.
//!
//! The sketch estimates how the gradient has changed since the last exact pass, with a bound. A
//! column that stays content at zero throughout its bound adds nothing to the gap, so only the few
//! others are read from the data.

use fenchel_kernels::vector::{axpy, dot};
use fenchel_kernels::{Columns, Order};

use super::iterate::Iterate;

pub struct Screening {
    /// The slopes and the gradient of the last exact pass.
    slopes: Vec<f64>,
    gradient: Vec<f64>,
    /// The error of the gradient's estimated entries, in steps of the sketch.
    doubt: Option<f64>,
    is_exact: Vec<bool>,
}

impl Screening {
    /// The iterate's gradient must be exact.
    pub fn new(iterate: &Iterate) -> Self {
        let mut screening =
            Self { slopes: Vec::new(), gradient: Vec::new(), doubt: None, is_exact: Vec::new() };
        screening.remember(iterate);
        screening
    }

    fn remember(&mut self, iterate: &Iterate) {
        self.doubt = None;
        if iterate.model.design.matrix().sketch().is_some() {
            self.slopes.clone_from(&iterate.slopes);
            self.gradient.clone_from(&iterate.gradient);
        }
    }

    fn exact_pass(&mut self, iterate: &mut Iterate) {
        iterate.model.design.columns().correlate(&iterate.slopes, &mut iterate.gradient);
        iterate.find_violations();
        self.remember(iterate);
    }

    /// Brings the gradient and the violations up to date. The gradient is exact at least on the
    /// violations and on `features`, which are `columns` and cover the support.
    pub fn refresh(&mut self, iterate: &mut Iterate, features: &[usize], columns: Columns) {
        let design = iterate.model.design;
        let is_cheap =
            columns.matrix().order() == Order::ColumnMajor && 3 * features.len() < iterate.w.len();
        let Some(sketch) = design.matrix().sketch().filter(|_| is_cheap) else {
            return self.exact_pass(iterate);
        };
        // Along a path the slopes mostly shrink, which the known gradient accounts for exactly.
        let shrink =
            (dot(&iterate.slopes, &self.slopes) / dot(&self.slopes, &self.slopes)).clamp(0.0, 1.0);
        let mut change = iterate.slopes.clone();
        axpy(-shrink, &self.slopes, &mut change);
        iterate
            .gradient
            .iter_mut()
            .zip(&self.gradient)
            .for_each(|(now, before)| *now = shrink * before);
        self.doubt = Some(sketch.correlate(&change, design.centres(), &mut iterate.gradient));
        self.is_exact.clear();
        self.is_exact.resize(iterate.w.len(), false);
        self.read(iterate, features, columns);
        self.resolve(iterate);
    }

    fn read(&mut self, iterate: &mut Iterate, features: &[usize], columns: Columns) {
        iterate.refresh_gradient(features, columns);
        features.iter().for_each(|&j| self.is_exact[j] = true);
    }

    /// Makes the gradient exact wherever it might violate the iterate's current penalty.
    pub fn resolve(&mut self, iterate: &mut Iterate) {
        let design = iterate.model.design;
        let (Some(doubt), Some(sketch)) = (self.doubt, design.matrix().sketch()) else {
            return;
        };
        let mut doubtful = Vec::new();
        iterate.model.penalty.violations(&iterate.gradient, sketch.steps(), doubt, &mut doubtful);
        doubtful.retain(|&j| !self.is_exact[j]);
        // Past this share an exact pass, which also tightens the bounds to come, is the better buy.
        let share = if design.matrix().order() == Order::RowMajor { 64 } else { 24 };
        if share * doubtful.len() > iterate.w.len() {
            return self.exact_pass(iterate);
        }
        design.columns().with_subset(&doubtful, |columns| self.read(iterate, &doubtful, columns));
        iterate.find_violations();
    }
}
