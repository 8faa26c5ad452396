//! A point with its predictions, and the search from it to the next.

use fenchel_core::{Result, Status, Step};
use fenchel_kernels::memory::zeros;
use fenchel_kernels::vector::{absolute_sum, column_sums, shift_rows};
use fenchel_kernels::{Columns, array};

use super::Family;
use crate::specialized::peers::Totals;
use crate::specialized::step_length::{Drift, Search};

/// The penalty's argument v, the intercepts, the predictions z and the loss's slopes there.
#[derive(Clone)]
pub struct Point {
    pub v: Vec<f64>,
    /// Zeros, if the model has none.
    pub intercepts: Vec<f64>,
    pub z: Vec<f64>,
    pub slopes: Vec<f64>,
    pub loss: f64,
    pub penalty: f64,
    pub drift: Drift,
    /// If there are peers, what the slopes of all rows add up to.
    pub totals: Option<Totals>,
}

impl Point {
    pub fn objective(&self) -> f64 {
        self.loss + self.penalty
    }

    /// The sum of the slopes' sizes.
    pub fn absolute_slopes(&self) -> f64 {
        self.totals.as_ref().map_or_else(|| absolute_sum(&self.slopes), |totals| totals.absolute)
    }
}

/// The end of a step, and the loss's slope along it at its start.
pub struct Trial {
    end: Point,
    slope: f64,
}

impl Trial {
    /// The slope is that of the own rows.
    pub fn new(base: &Point, end: Point) -> Self {
        let slope =
            array::sum([&base.slopes, &base.z, &end.z], |[slope, from, to]| slope * (to - from));
        Self { end, slope }
    }
}

impl Family<'_> {
    /// The nearest point to `x` that the penalty allows.
    pub(super) fn point_at(&self, x: &[f64]) -> Result<Point> {
        let (features, outputs) = (self.penalty.layout.features(), self.outputs());
        let mut v = self.gather(x, features);
        self.multiply_by_units(0..features.len(), &mut v);
        self.penalty.project(&mut v)?;
        let mut intercepts = x[v.len()..].to_vec();
        intercepts.resize(outputs, 0.0);
        self.point_of(v, intercepts)
    }

    /// The point with this argument and these intercepts.
    pub(super) fn point_of(&self, v: Vec<f64>, intercepts: Vec<f64>) -> Result<Point> {
        let outputs = self.outputs();
        let support: Vec<usize> = (0..v.len() / outputs)
            .filter(|at| v[at * outputs..][..outputs].iter().any(|&t| t != 0.0))
            .collect();
        let (mut w, [mut z, mut slopes]) =
            (self.gather(&v, &support), [(); 2].map(|()| zeros(self.rows() * outputs)));
        self.divide_by_units(support.iter().copied(), &mut w);
        self.with_columns(&support, |columns| columns.multiply_wide(&w, outputs, &mut z));
        shift_rows(&mut z, &intercepts);
        let (loss, penalty) = (self.loss.slopes(0, &z, &mut slopes), self.penalty.value(&v)?);
        let mut point =
            Point { v, intercepts, z, slopes, loss, penalty, drift: Drift::FRESH, totals: None };
        self.add_up(&mut point, [&mut [], &mut []]);
        Ok(point)
    }

    /// One pass over the own rows, at the coefficients `w` of `columns`. It writes the predictions, the
    /// slopes and their products with the columns, and returns the loss.
    pub(super) fn pass(
        &self,
        columns: Columns,
        (w, intercepts): (&[f64], &[f64]),
        [z, slopes, products]: [&mut [f64]; 3],
    ) -> f64 {
        let evaluate = |first: usize, z: &mut [f64], slopes: &mut [f64]| {
            shift_rows(z, intercepts);
            self.loss.slopes(first, z, slopes)
        };
        columns.round_trip_wide((w, self.outputs()), z, &evaluate, slopes, products)
    }

    /// The end of a step from `base`, and the loss's gradient by the coefficients `w` there, in one pass
    /// and one round. Those are the coefficients of `v` at `positions`, and no others are nonzero.
    pub(super) fn trial(
        &self,
        base: &Point,
        (v, w, intercepts): (Vec<f64>, &[f64], Vec<f64>),
        positions: &[usize],
    ) -> Result<(Trial, Vec<f64>)> {
        let ([mut z, mut slopes], mut products) =
            ([(); 2].map(|()| zeros(base.z.len())), vec![0.0; w.len()]);
        let loss = self.with_columns(positions, |columns| {
            self.pass(columns, (w, &intercepts), [&mut z, &mut slopes, &mut products])
        });
        let penalty = self.penalty.value(&v)?;
        let mut trial = Trial::new(
            base,
            Point { v, intercepts, z, slopes, loss, penalty, drift: Drift::FRESH, totals: None },
        );
        self.add_up(&mut trial.end, [&mut products, std::slice::from_mut(&mut trial.slope)]);
        Ok((trial, products))
    }

    /// Turns the loss of a point, and any `riders`, from sums over the own rows into sums over all.
    pub(super) fn add_up(&self, point: &mut Point, riders: [&mut [f64]; 2]) {
        point.totals =
            self.peers.totals(self.loss, (&point.z, &point.slopes), &mut point.loss, riders);
    }

    /// Whether the loss of every row reaches zero.
    pub(super) fn attains_zero(&self, point: &Point) -> bool {
        point.totals.as_ref().map_or_else(|| self.loss.attains_zero(), |totals| totals.attains_zero)
    }

    /// The objective at `x`, without a constraint's indicator.
    pub fn objective(&self, x: &[f64]) -> Result<f64> {
        Ok(self.point_at(x)?.objective())
    }

    /// The coefficients and intercepts of a point.
    pub(super) fn x_of(&self, point: &Point) -> Vec<f64> {
        let (features, mut w) = (self.penalty.layout.features(), point.v.clone());
        self.divide_by_units(0..features.len(), &mut w);
        let mut x = vec![0.0; w.len()];
        self.scatter(&w, features, &mut x);
        x.extend(point.intercepts.iter().filter(|_| self.design.has_intercept()));
        x
    }

    /// The gradient by the rows of v at `positions`, given the loss's `slopes`.
    pub(super) fn gradient(&self, slopes: &[f64], positions: &[usize]) -> Vec<f64> {
        let mut gradient = vec![0.0; positions.len() * self.outputs()];
        self.with_columns(positions, |columns| {
            columns.correlate_wide(slopes, self.outputs(), &mut gradient)
        });
        self.peers.sum(&mut [&mut gradient]);
        self.divide_by_units(positions.iter().copied(), &mut gradient);
        gradient
    }

    /// The gradient by all of v.
    pub(super) fn whole_gradient(&self, slopes: &[f64]) -> Vec<f64> {
        let mut products = vec![0.0; self.design.features().len() * self.outputs()];
        self.design.columns().correlate_wide(slopes, self.outputs(), &mut products);
        self.peers.sum(&mut [&mut products]);
        self.by_position(&products)
    }

    /// The gradient by v, from that by the coefficients.
    pub(super) fn by_position(&self, products: &[f64]) -> Vec<f64> {
        let features = self.penalty.layout.features();
        let mut gradient = self.gather(products, features);
        self.divide_by_units(0..features.len(), &mut gradient);
        gradient
    }

    /// The gradient by the intercepts at a point.
    pub(super) fn intercept_gradient(&self, point: &Point) -> Vec<f64> {
        match &point.totals {
            Some(totals) if self.design.has_intercept() => totals.slopes.clone(),
            _ => self.intercept_slopes(&point.slopes),
        }
    }

    /// The own rows' share of the gradient by the intercepts, which is zero if there are none.
    pub(super) fn intercept_slopes(&self, slopes: &[f64]) -> Vec<f64> {
        match self.design.has_intercept() {
            true => column_sums(slopes, self.outputs()),
            false => vec![0.0; self.outputs()],
        }
    }

    /// The size of the terms that add up to an entry of z.
    pub(super) fn magnitude(&self, point: &Point) -> f64 {
        let rows = point.v.chunks(self.outputs()).enumerate();
        let largest = |row: &[f64]| row.iter().fold(0.0, |largest: f64, t| largest.max(t.abs()));
        let terms =
            rows.map(|(position, row)| (position, largest(row))).filter(|&(_, size)| size > 0.0);
        largest(&point.intercepts)
            + terms.map(|(position, size)| size * self.size(position)).sum::<f64>()
    }

    /// The rounding error of the objective.
    pub(super) fn rounding(&self, point: &Point) -> f64 {
        f64::EPSILON
            * (16.0 * point.objective().abs()
                + 2.0 * point.absolute_slopes() * self.magnitude(point))
    }

    /// Moves `point` towards the end of a trial, and returns the share of the way taken. Under a nonconvex
    /// whole function that is all or nothing.
    pub(super) fn advance(
        &self,
        point: &mut Point,
        Trial { mut end, slope }: Trial,
    ) -> Result<f64> {
        let rounding = 4.0 * self.rounding(point);
        let whole = (end.loss - point.loss) + (end.penalty - point.penalty);
        let predicted = slope + (end.penalty - point.penalty);
        let (mut failure, mut between) = (None, None);
        let length = if self.penalty.is_convex() || self.penalty.coupled() == 0 {
            let may_lengthen = self.penalty.coupled() == 0
                && !self.loss.is_quadratic()
                && -predicted > 100.0 * rounding
                && point.drift.bears_long_step();
            Search { whole, predicted, rounding, may_lengthen }.length(|length| {
                let trial: &mut Point = between.get_or_insert_with(|| end.clone());
                let vectors = [
                    (&mut trial.v, &point.v, &end.v),
                    (&mut trial.intercepts, &point.intercepts, &end.intercepts),
                    (&mut trial.z, &point.z, &end.z),
                ];
                for (out, from, to) in vectors {
                    array::assign(out, [from, to], move |[from, to]| from + length * (to - from));
                }
                trial.loss = self.loss.slopes(0, &trial.z, &mut trial.slopes);
                self.add_up(trial, [&mut [], &mut []]);
                trial.penalty = self
                    .penalty
                    .value(&trial.v)
                    .map_err(|error| failure = Some(error))
                    .unwrap_or(f64::NAN);
                (trial.loss - point.loss) + (trial.penalty - point.penalty)
            })
        } else {
            f64::from(whole <= rounding)
        };
        if let Some(between) = between.filter(|_| length != 1.0) {
            end = between;
        }
        if length > 0.0 {
            *point = Point { drift: point.drift.after(length), ..end };
        }
        failure.map_or(Ok(length), Err)
    }

    /// Ends a run in which a loss that never reaches zero falls far below `scale` while the penalty
    /// no longer grows, as for separable classes.
    pub(super) fn outlook(&self, point: &Point, scale: f64) -> Step {
        let is_level =
            self.penalty.coupled() == 0 && (point.penalty == 0.0 || !self.penalty.is_convex());
        let runs_off = is_level && point.loss < 1e-12 * scale && !self.attains_zero(point);
        if runs_off { Step::Finish(Status::Unbounded) } else { Step::Continue }
    }
}
