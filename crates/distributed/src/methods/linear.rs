//! A linear model typed as a sum of terms. It goes to the solvers that the estimators use on shards.

use fenchel_core::{Communicator, Control, Result, SampleLoss, Status, Step, Watch};
use fenchel_functions::{ElasticNetPenalty, LogisticLoss, SquaredLoss, SumOfLosses};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Design, Matrix, MatrixError, Order, Shard};
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::Structure;
use fenchel_solvers::{
    Arrangement, Extent, Family, Layout, LinearData, LinearSolver, LinearTerms, Method, Norms,
    Peers, Regularizer, Shape, Shards, Start,
};
use serde::{Deserialize, Serialize};

use crate::Team;
use crate::agent::Protocol;

/// Without a penalty, the solvers' own proofs are dear on more columns.
const MOST_FREE_COLUMNS: usize = 1000;
/// The steps between two checks while the solver does not expect to be done.
const LONGEST_WAIT: usize = 8;
/// The steps without a lower objective that end a run.
const PATIENCE: usize = 4;

/// What an agent tells the others of its terms.
#[derive(Deserialize, Serialize)]
struct Summary {
    rows: Option<(Extent, bool)>,
    weight: f64,
    penalty: (f64, f64, bool),
}

/// The whole model, with this agent's rows.
pub struct LinearModel<'p> {
    data: Option<LinearData<'p>>,
    is_squared: bool,
    extent: Extent,
    is_heaviest: bool,
    /// The weight of all rows, and the penalty beside their mean loss.
    total: f64,
    norms: Norms,
    weights: Option<Vec<f64>>,
}

impl<'p> LinearModel<'p> {
    /// If all agents' terms make one, which takes a round.
    pub fn recognize(
        team: &Team,
        local: &'p Structure<f64>,
        shared: &'p Structure<f64>,
    ) -> Result<Option<Self>> {
        let Some(LinearTerms { data: None, mut penalty, weights }) = LinearTerms::of(shared) else {
            return Ok(None);
        };
        let is_plain = |own: &LinearTerms| {
            own.weights.is_none() && (weights.is_none() || own.penalty == Default::default())
        };
        let own = LinearTerms::of(local).filter(is_plain);
        let summary = own.as_ref().map(|LinearTerms { data, penalty, .. }| Summary {
            rows: data.as_ref().map(|data| (Extent::of(&data.matrix), data.is_squared)),
            weight: data.as_ref().map_or(0.0, |data| sum(&data.weights)),
            penalty: (penalty.l1, penalty.l2, penalty.positive),
        });
        let summaries = team.gather(&summary.filter(|own| own.weight.is_finite()))?;
        let (Some(summaries), Some(own)) = (summaries.into_iter().collect::<Option<Vec<_>>>(), own)
        else {
            return Ok(None);
        };
        for &Summary { penalty: (l1, l2, positive), .. } in &summaries {
            penalty = ElasticNetPenalty {
                l1: penalty.l1 + l1,
                l2: penalty.l2 + l2,
                positive: penalty.positive || positive,
            };
        }
        let whole = summaries.iter().filter_map(|own| own.rows.map(Some)).reduce(|all, own| {
            let ((all, is_squared), (own, is_too)) = all.zip(own)?;
            (is_squared == is_too).then(|| (all.join(own), is_squared))
        });
        let total: f64 = summaries.iter().map(|own| own.weight).sum();
        let suits = total.is_normal()
            && (penalty.l1 + penalty.l2 > 0.0 || local.dimension <= MOST_FREE_COLUMNS);
        let heaviest = (0..summaries.len())
            .max_by(|&a, &b| summaries[a].weight.total_cmp(&summaries[b].weight));
        Ok(whole.flatten().filter(|_| suits).map(|(mut extent, is_squared)| {
            let is_ridge = !is_squared && penalty.l1 == 0.0 && !penalty.positive;
            extent.is_csr = extent.is_sparse
                && Family::prefers_rows((extent.rows, local.dimension), Method::Auto, is_ridge);
            let norms = Norms {
                l1: penalty.l1 / total,
                group: 0.0,
                l2: penalty.l2 / total,
                positive: penalty.positive,
            };
            Self {
                data: own.data,
                is_squared,
                extent,
                is_heaviest: heaviest == Some(team.rank()),
                total,
                norms,
                weights,
            }
        }))
    }

    /// Calls `run` with the method at `x`. `None` if the data turn out to be beyond it.
    pub fn solve<R>(
        self,
        team: &Team,
        x: &[f64],
        watch: &Watch,
        run: impl FnOnce(Box<dyn Protocol + '_>) -> Result<R>,
    ) -> Result<Option<R>> {
        // One row without weight stands in for none.
        let zeros = vec![0.0; x.len()];
        let (matrix, targets, shares) = match self.data {
            Some(data) => (
                data.matrix,
                data.targets,
                data.weights.iter().map(|weight| weight / self.total).collect(),
            ),
            None => (Matrix::dense(&zeros, 1, x.len(), Order::RowMajor)?, vec![1.0], vec![0.0]),
        };
        let loss: Box<dyn SampleLoss> = match self.is_squared {
            true => Box::new(SumOfLosses::new(SquaredLoss, targets, shares.clone())?),
            false => Box::new(SumOfLosses::new(LogisticLoss, targets, shares.clone())?),
        };
        let mut slopes = vec![0.0; shares.len()];
        let mut at_zero = [loss.slopes(0, &vec![0.0; shares.len()], &mut slopes)];
        let (shards, stop) =
            (Shards::new(team, self.extent, watch.control.cancel), || watch.is_cancelled());
        let matrix = if self.extent.is_csr && matrix.is_sparse() {
            matrix.by_rows(&stop)?
        } else {
            matrix.by_columns(&stop)?
        };

        let peers = Peers(Some(&shards));
        let shard = Shard {
            is_heaviest: self.is_heaviest,
            is_sparse: self.extent.is_sparse,
            needs_deviations: false,
            sum: &|parts| peers.sum(parts),
        };
        let measured =
            Design::of_shard(matrix.clone(), false, (&shares, &slopes), shard, &mut at_zero);
        shards.outcome()?;
        let (design, gradient) = match measured {
            Ok((design, gradient))
                if design.faint().is_empty() && (1e-200..1e200).contains(&at_zero[0]) =>
            {
                (design, gradient)
            }
            Ok(_) | Err(MatrixError::OutOfRange(_)) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let layout = Layout::new(x.len(), Arrangement::Apart, self.weights.as_deref(), None)?;
        let penalty = Regularizer::new(&layout, Shape::Norms(self.norms), 1)?;
        let allowed = |(&x, &norm): (&f64, &f64)| {
            if norm == 0.0 || (self.norms.positive && x < 0.0) { 0.0 } else { x }
        };
        let x: Vec<f64> = x.iter().zip(design.norms()).map(allowed).collect();
        let start = Start { x: &x, gradient: (x == zeros).then_some(&gradient) };
        let family = Family::new((&design, &matrix), &*loss, &penalty).among(peers);
        let solver = family.solver(Method::Auto, start, 1, watch.control.seed);
        shards.outcome()?;

        let (cancel, mut watch) = (|| shards.is_cancelled(), *watch);
        watch.control = Control { cancel: Some(&cancel), trace: false, ..watch.control };
        run(Box::new(Newton {
            solver: solver?,
            shards: &shards,
            watch,
            steps: 0,
            idle: 0,
            is_ready: false,
        }))
        .map(Some)
    }
}

struct Newton<'s, 'a> {
    solver: Box<dyn LinearSolver<'a> + 'a>,
    shards: &'s Shards<'s>,
    watch: Watch<'s>,
    steps: usize,
    idle: usize,
    is_ready: bool,
}

impl Protocol for Newton<'_, '_> {
    fn step(&mut self) -> Result<Step> {
        // The judge of all methods may need more digits than the solver's own proof.
        if self.is_ready {
            self.watch.control.tol *= 1e-3;
        }
        let (before, step) = (self.solver.certificate(), self.solver.step(&self.watch));
        let (step, after) = (self.shards.outcome().and(step)?, self.solver.certificate());
        let gains =
            after.objective < before.objective * (1.0 - 1e-15) || after.gap < 0.9 * before.gap;
        (self.steps, self.idle) = (self.steps + 1, if gains { 0 } else { self.idle + 1 });
        self.is_ready = after.meets(self.watch.control.tol);
        Ok(if self.idle >= PATIENCE { Step::Finish(Status::Stalled) } else { step })
    }

    fn offer(&mut self, _: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        shared.set_point(&self.solver.point());
        Ok(())
    }

    fn wants_check(&self) -> Option<bool> {
        Some(self.is_ready || self.idle > 0 || self.steps.is_multiple_of(LONGEST_WAIT))
    }
}
