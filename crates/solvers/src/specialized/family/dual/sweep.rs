//! The dual variables θ, and a sweep over them.
//!
//! With the centres c, the inverse curvatures D of the penalty and t = Σθ, the coefficients are
//! w = u + t·Dc for u = −DXᵀθ. Keeping u, t and cᵀu lets a step touch only its row's entries.

use fenchel_core::{Result, RowRamp, Watch};
use fenchel_kernels::vector::{dot, sum};
use fenchel_kernels::{ColumnCopy, Columns, Matrix, Order};
use rand::seq::SliceRandom;

use crate::specialized::family::Family;
use crate::specialized::linear::Rng;

/// How many rows early one is asked for, and the rows between two polls of the watch.
const AHEAD: usize = 2;
const POLL_ROWS: usize = 4096;

/// The matrix's rows, as the columns of its transpose.
pub enum Rows<'a> {
    View(Matrix<'a>, Vec<usize>, Vec<f64>),
    Copy(ColumnCopy),
}

impl<'a> Rows<'a> {
    pub fn new(family: &Family<'a>, watch: &Watch) -> Result<Self> {
        let transposed = (if family.design.matrix().is_csr() {
            family.design.matrix()
        } else {
            family.original
        })
        .transpose()
        .by_columns(&|| watch.is_cancelled())?;
        let is_readable = transposed.order() == Order::ColumnMajor;
        let (view, mut copy) = (
            Self::View(transposed, (0..family.rows()).collect(), vec![0.0; family.rows()]),
            ColumnCopy::default(),
        );
        if is_readable {
            return Ok(view);
        }
        view.with(|rows| copy.append(rows));
        Ok(Self::Copy(copy))
    }

    pub fn with<R>(&self, action: impl FnOnce(Columns) -> R) -> R {
        match self {
            Self::View(matrix, all, centres) => action(Columns::new(matrix, all, centres)),
            Self::Copy(copy) => copy.with_columns(action),
        }
    }
}

#[derive(Clone, Copy)]
struct Sample {
    row: usize,
    ramp: RowRamp,
    dual: f64,
    /// xᵀDc − cᵀDc, less the weight of the augmented term: the prediction's share of t.
    coupling: f64,
    /// The inverse of the dual's curvature in this variable.
    step: f64,
}

impl Sample {
    /// The dual's slope in this variable, at the prediction `z`.
    #[inline]
    fn pull(&self, z: f64) -> f64 {
        z - self.ramp.centre - self.ramp.compliance * self.dual
    }

    /// Its share of the gap.
    #[inline]
    fn slack(&self, pull: f64) -> f64 {
        let change = self.ramp.slopes.clamp(self.dual + pull / self.ramp.compliance) - self.dual;
        if pull == 0.0 { 0.0 } else { change * (pull - 0.5 * self.ramp.compliance * change) }
    }
}

pub struct State {
    /// Those that sweeps visit come first.
    samples: Vec<Sample>,
    active: usize,
    /// A sample that is pressed against its bound harder than this is left there.
    margin: f64,
    inverses: Vec<f64>,
    /// Whether D is a multiple of the identity, and which.
    uniform: Option<f64>,
    u: Vec<f64>,
    total: f64,
    centred: f64,
    /// cᵀDc plus the weight ρ of the augmented term, and ρ.
    offset: f64,
    weight: f64,
    multiplier: f64,
}

impl State {
    pub fn new(family: &Family, rows: Columns, warm: Option<(Vec<f64>, f64)>) -> Self {
        let (layout, centres, l2) =
            (family.penalty.layout, family.design.centres(), family.penalty.ridge().unwrap_or(1.0));
        let inverse = |j: usize| (l2 * layout.weight_of(j) * layout.unit_of(j).powi(2)).recip();
        let inverses: Vec<f64> = (0..centres.len()).map(inverse).collect();
        let pulled: Vec<f64> = inverses.iter().zip(centres).map(|(d, c)| d * c).collect();
        let (mut squares, mut products, own) =
            (vec![[0.0; 2]; rows.count()], vec![0.0; rows.count()], dot(&pulled, centres));
        rows.weighted_sums(&inverses, &mut squares);
        if own > 0.0 {
            rows.correlate(&pulled, &mut products);
        }
        // The weighted mean of the rows' squared norms.
        let typical = dot(
            &inverses,
            &family.design.norms().iter().map(|norm| norm * norm).collect::<Vec<_>>(),
        );
        let weight = if family.design.has_intercept() {
            (0.1 * typical).max(f64::MIN_POSITIVE)
        } else {
            0.0
        };

        let (dual, multiplier) = warm.unwrap_or_else(|| (vec![0.0; rows.count()], 0.0));
        let sample = |row: usize| {
            let ramp =
                family.loss.ramp_at(row).filter(|ramp| ramp.slopes.low < ramp.slopes.high)?;
            let square = (squares[row][1] - 2.0 * products[row] + own).max(1e-14 * own);
            let step = (square + weight + ramp.compliance).max(f64::MIN_POSITIVE).recip();
            Some(Sample {
                row,
                ramp,
                dual: dual[row],
                coupling: products[row] - own - weight,
                step,
            })
        };
        let samples: Vec<Sample> = (0..rows.count()).filter_map(sample).collect();
        let mut u = vec![0.0; centres.len()];
        rows.multiply(&dual, &mut u);
        u.iter_mut().zip(&inverses).for_each(|(u, d)| *u *= -d);
        Self {
            active: samples.len(),
            samples,
            margin: f64::INFINITY,
            uniform: inverses.iter().all(|&d| d == inverses[0]).then(|| inverses[0]),
            inverses,
            total: sum(&dual),
            centred: dot(centres, &u),
            u,
            offset: own + weight,
            weight,
            multiplier,
        }
    }

    /// The number of rows in a sweep.
    pub fn active(&self) -> usize {
        self.active
    }

    /// One step on each active variable, in a fresh order. Returns an estimate of the gap.
    pub fn sweep(
        &mut self,
        (rows, matrix): (Columns, &Matrix),
        rng: &mut Rng,
        watch: &Watch,
    ) -> f64 {
        self.samples[..self.active].shuffle(rng);
        let (mut slack, mut margin, mut kept) = (0.0, 0.0_f64, 0);
        for place in 0..self.active {
            if place % POLL_ROWS == POLL_ROWS - 1 && watch.should_stop() {
                return f64::INFINITY;
            }
            let ahead = |count: usize| self.samples[(place + count).min(self.active - 1)].row;
            matrix.announce_rows(ahead(AHEAD), ahead(2 * AHEAD));
            let sample = &mut self.samples[place];
            let z = rows.dot(sample.row, &self.u) + self.total * sample.coupling - self.centred
                + self.multiplier;
            let pull = sample.pull(z);
            let dual = sample.ramp.slopes.clamp(sample.dual + sample.step * pull);
            let change = dual - sample.dual;
            if change != 0.0 {
                (slack, margin) = (slack + sample.slack(pull), margin.max(pull.abs()));
                let factors = self.uniform.is_none().then_some(&self.inverses[..]);
                rows.add_column(
                    sample.row,
                    -change * self.uniform.unwrap_or(1.0),
                    factors,
                    &mut self.u,
                );
                (sample.dual, self.total) = (dual, self.total + change);
                self.centred -= change * (sample.coupling + self.offset);
            }
            if change != 0.0 || pull.abs() <= self.margin {
                self.samples.swap(place, kept);
                kept += 1;
            }
        }
        (self.active, self.margin) = (kept, margin);
        self.multiplier -= self.weight * self.total;
        slack + self.weight * self.total * self.total
    }

    /// Takes back the rows that the predictions `z` no longer hold firmly at their bounds.
    pub fn wake(&mut self, z: &[f64]) {
        for place in self.active..self.samples.len() {
            let (sample, pull) =
                (self.samples[place], self.samples[place].pull(z[self.samples[place].row]));
            if sample.slack(pull) > 0.0 || pull.abs() <= self.margin {
                self.samples.swap(place, self.active);
                self.active += 1;
            }
        }
    }

    /// The coefficients and the intercept.
    pub fn point(&self, family: &Family) -> Vec<f64> {
        let w = self
            .u
            .iter()
            .zip(&self.inverses)
            .zip(family.design.centres())
            .map(|((u, d), c)| u + self.total * d * c);
        w.chain(family.design.has_intercept().then_some(self.multiplier)).collect()
    }

    pub fn write_dual(&self, dual: &mut [f64]) {
        dual.fill(0.0);
        self.samples.iter().for_each(|sample| dual[sample.row] = sample.dual);
    }

    /// How far each of `rows` dual variables is from its nearer bound.
    pub fn room(&self, rows: usize) -> Vec<f64> {
        let mut room = vec![0.0; rows];
        self.samples
            .iter()
            .for_each(|sample| room[sample.row] = -sample.ramp.slopes.excess(sample.dual));
        room
    }

    /// The dual variables of all `rows`, and the intercept.
    pub fn into_warm(self, rows: usize) -> (Vec<f64>, f64) {
        let mut dual = vec![0.0; rows];
        self.write_dual(&mut dual);
        (dual, self.multiplier)
    }
}
