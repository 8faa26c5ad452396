//! From the caller's data and units to a [`Family`].

use fenchel_core::{Error, Result, SampleLoss};
use fenchel_functions::SortedL1;
use fenchel_kernels::vector::{dot, shift_rows};
use fenchel_kernels::{Design, Matrix, MatrixError, Shard, memory};
use fenchel_solvers::{Family, Layout, Peers, Regularizer, Start};

use super::dataset::Prepared;
use super::null::{NullModel, Weighing};
use super::{Coefficients, Objective, Options};

/// What all fits of one path share: the centred design, the loss, the penalty's layout and the
/// null model.
pub(super) struct Setting<'a> {
    pub design: Design<'a>,
    original: Matrix<'a>,
    pub peers: Peers<'a>,
    pub loss: Box<dyn SampleLoss + 'a>,
    pub layout: Layout,
    sorted: Option<SortedL1>,
    pub target_shifts: Vec<f64>,
    pub total_weight: f64,
    /// The loss's curvature, as its slopes and its value at the null model suggest.
    pub curvature: f64,
    positive: bool,
    standardize: bool,
    null_point: Vec<f64>,
    null_gradient: Option<Vec<f64>>,
}

impl<'a> Setting<'a> {
    /// For objectives that are [like](super::Penalty::is_like) this one.
    pub fn new(
        objective: &Objective<'a>,
        Prepared { data, original }: &Prepared<'a>,
        options: &Options,
        peers: Peers<'a>,
    ) -> Result<Self> {
        let (rows, features) = (data.x.rows(), data.x.columns());
        let (null, Weighing { shares, total: total_weight, is_heaviest }) =
            NullModel::new(objective.loss, data, options.fit_intercept, peers)?;
        let (outputs, width) = (null.shifts.len(), data.columns_of_y());
        let mut targets = memory::zeros(data.y.len());
        targets.copy_from_slice(data.y);
        shift_rows(&mut targets, &Vec::from_iter(null.shifts[..width].iter().map(|shift| -shift)));
        let mut weights = memory::zeros(data.y.len());
        weights.chunks_mut(width).zip(&shares).for_each(|(row, &share)| row.fill(share));
        let loss = objective.loss.summed((targets, weights), rows, data.offsets)?;
        let mut slopes = memory::zeros(rows * outputs);
        let value = loss.slopes(0, &null.intercepts.repeat(rows), &mut slopes);
        if !value.is_finite() {
            return Err(Error::invalid(
                if data.offsets.is_some() { "offset" } else { "y" },
                "is so large that the loss overflows",
            ));
        }
        let first: Vec<f64> =
            if outputs == 1 { slopes } else { slopes.into_iter().step_by(outputs).collect() };
        let squares = first
            .iter()
            .zip(&shares)
            .filter(|(_, share)| **share > 0.0)
            .map(|(slope, share)| slope * slope / share);
        let mut sums = [squares.sum(), value];
        let (design, gradient) = if peers.exist() {
            let is_sparse = peers.extent(&data.x).is_sparse;
            let shard = Shard {
                is_heaviest,
                is_sparse,
                needs_deviations: options.standardize,
                sum: &|parts| peers.sum(parts),
            };
            Design::of_shard(
                data.x.clone(),
                options.fit_intercept,
                (&shares, &first),
                shard,
                &mut sums,
            )?
        } else {
            Design::new(data.x.clone(), options.fit_intercept, &shares, &first)?
        };

        let unit = |&deviation: &f64| if deviation > 0.0 { deviation } else { 1.0 };
        let units: Option<Vec<f64>> =
            options.standardize.then(|| design.deviations().iter().map(unit).collect());
        let layout = Layout::new(
            features,
            objective.penalty.arrangement(),
            options.penalty_weights,
            units.as_deref(),
        )?;
        let mut null_point = vec![0.0; features * outputs];
        null_point.extend(null.intercepts.iter().filter(|_| options.fit_intercept));
        Ok(Self {
            original: original.clone(),
            peers,
            sorted: objective.penalty.sorted(layout.penalized() * outputs, features * outputs)?,
            curvature: if null.is_exact && objective.loss != super::Loss::Poisson {
                1.0
            } else {
                0.5 * outputs as f64 * sums[0] / sums[1]
            },
            design,
            loss,
            layout,
            target_shifts: null.shifts,
            total_weight,
            positive: options.positive,
            standardize: options.standardize,
            null_point,
            null_gradient: (null.is_exact && outputs == 1).then_some(gradient),
        })
    }

    pub fn outputs(&self) -> usize {
        self.target_shifts.len()
    }

    /// The penalty of an objective.
    pub fn penalty<'s>(&'s self, objective: &Objective<'s>) -> Result<Regularizer<'s>> {
        let alpha = objective.alpha(self.total_weight)?;
        let matters = |&&j: &&usize| self.standardize || alpha * self.layout.weight_of(j) < 1e-50;
        if let Some(&j) = self.design.faint().iter().find(matters) {
            return Err(MatrixError::OutOfRange(j).into());
        }
        let shape = objective.penalty.shape(alpha, self.positive, self.sorted.as_ref())?;
        Regularizer::new(&self.layout, shape, self.outputs())
    }

    /// The model under a penalty.
    pub fn family<'s>(&'s self, penalty: &'s Regularizer<'s>) -> Family<'s> {
        Family::new((&self.design, &self.original), &*self.loss, penalty).among(self.peers)
    }

    /// The null model, as a start.
    pub fn null(&self) -> Start<'_> {
        Start { x: &self.null_point, gradient: self.null_gradient.as_deref() }
    }

    /// A point of the family in the caller's units, good enough to start from again.
    pub fn coefficients(&self, x: &[f64]) -> Vec<Coefficients> {
        let (centres, outputs) = (self.design.centres(), self.outputs());
        let of_output = |k: usize| {
            let own: Vec<f64> = x.iter().skip(k).step_by(outputs).copied().collect();
            let (w, centred) = own.split_at(centres.len());
            Coefficients::from_dense(
                w,
                centred.iter().map(|b| b + self.target_shifts[k] - dot(centres, w)).sum(),
            )
        };
        (0..outputs).map(of_output).collect()
    }

    /// The caller's coefficients as a point of the family.
    pub fn point(&self, start: &[Coefficients]) -> Result<Vec<f64>> {
        let (centres, norms, outputs) =
            (self.design.centres(), self.design.norms(), self.outputs());
        Coefficients::check_count(start, outputs)?;
        let mut x = vec![0.0; self.null_point.len()];
        for (k, coefficients) in start.iter().enumerate() {
            coefficients.check_width("start", centres.len())?;
            let mut intercept = coefficients.intercept - self.target_shifts[k];
            for (j, value) in coefficients.nonzeros() {
                let is_allowed = norms[j] > 0.0
                    && self.layout.weight_of(j).is_finite()
                    && !(self.positive && value < 0.0);
                x[j * outputs + k] = if is_allowed { value } else { 0.0 };
                intercept += centres[j] * value;
            }
            x.get_mut(centres.len() * outputs + k).into_iter().for_each(|own| *own = intercept);
        }
        Ok(x)
    }
}
