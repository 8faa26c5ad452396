//! A linear model typed as a sum of terms. It goes to the solvers that the estimators use on shards.

use fenchel_core::{
    Certificate, Communicator, Control, Error, Pace, Result, SampleLoss, Status, Step, Watch,
};
use fenchel_functions::{ElasticNetPenalty, LogisticLoss, SquaredLoss, SumOfLosses};
use fenchel_kernels::vector::sum;
use fenchel_kernels::{Design, MatrixError, Shard, memory};
use fenchel_solvers::certificate::Effort;
use fenchel_solvers::parts::{Metric, Part, Structure};
use fenchel_solvers::{
    Arrangement, Extent, Family, Layout, LinearData, LinearSolver, LinearTerms, Method, Norms,
    Peers, Regularizer, Shape, Shards, Start,
};
use serde::{Deserialize, Serialize};

use crate::judge::{Finding, Side};
use crate::referee::{Contest, Venue};
use crate::roll::digest;
use crate::{Outcome, StandIn, Team};

/// Without a penalty, the solvers' own proofs are dear on more columns.
const MOST_FREE_COLUMNS: usize = 1000;

/// What an agent tells the others of its terms.
#[derive(Deserialize, Serialize)]
struct Summary {
    rows: Option<(Extent, bool)>,
    weight: f64,
    at_zero: f64,
    penalty: (f64, f64, bool),
    /// A digest of the shared terms.
    shared: u64,
}

/// The whole model, with this agent's rows.
pub struct LinearModel<'p> {
    /// The local ones and the shared ones.
    terms: [&'p Structure<'p, f64>; 2],
    data: Option<LinearData<'p>>,
    is_squared: bool,
    extent: Extent,
    is_heaviest: bool,
    /// The weight of all rows, their loss at zero, and the penalty beside their mean loss.
    total: f64,
    at_zero: f64,
    norms: Norms,
    weights: Option<Vec<f64>>,
}

impl<'p> LinearModel<'p> {
    /// If all agents' terms make one, which takes a round.
    pub fn recognize(
        team: &Team,
        local: &'p Structure<'p, f64>,
        shared: &'p Structure<'p, f64>,
    ) -> Result<Option<Self>> {
        let common = LinearTerms::of(shared).filter(|common| common.data.is_none());
        let both = common.zip(LinearTerms::of(local)).filter(|(common, own)| {
            own.weights.is_none() && (common.weights.is_none() || own.penalty == Default::default())
        });
        let at_zero = |part: &Part<f64>| part.function.value(&memory::zeros(part.length));
        let summary = both.as_ref().map(|(common, LinearTerms { data, penalty, .. })| {
            Ok::<_, Error>(Summary {
                rows: data.as_ref().map(|data| (Extent::of(&data.matrix), data.is_squared)),
                weight: data.as_ref().map_or(0.0, |data| sum(&data.weights)),
                at_zero: local.parts.iter().map(at_zero).sum::<Result<_>>()?,
                penalty: (penalty.l1, penalty.l2, penalty.positive),
                shared: digest((common.penalty, &common.weights)) as u64,
            })
        });
        let summary = summary.transpose()?.filter(|own| (own.weight + own.at_zero).is_finite());
        let summaries = team.gather(&summary)?.into_iter().collect::<Option<Vec<_>>>();
        let summaries = summaries.filter(|all| all.iter().all(|own| own.shared == all[0].shared));
        let Some((summaries, (LinearTerms { mut penalty, weights, .. }, own))) =
            summaries.zip(both)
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
                terms: [local, shared],
                at_zero: summaries.iter().map(|own| own.at_zero).sum(),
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

    /// Solves it from `x`. `None` if the data turn out to be beyond these solvers.
    pub fn solve(self, venue: &Venue, x: &[f64]) -> Result<Option<Outcome>> {
        let (team, watch, stand_in) = (venue.team, venue.watch, StandIn::new(x.len(), 1));
        let (matrix, targets, shares) = match self.data {
            Some(data) => (
                data.matrix,
                data.targets,
                data.weights.iter().map(|weight| weight / self.total).collect(),
            ),
            None => (stand_in.matrix()?, stand_in.targets.clone(), StandIn::WEIGHTS.to_vec()),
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
        // A form says nothing of added constants, and the solvers take the loss to have none.
        let is_plain = (self.total * at_zero[0] - self.at_zero).abs() <= 1e-12 * self.at_zero
            && (1e-200..1e200).contains(&at_zero[0]);
        let (design, gradient) = match measured {
            Ok((design, gradient)) if is_plain && design.faint().is_empty() => (design, gradient),
            Ok(_) | Err(MatrixError::OutOfRange(_)) => return Ok(None),
            Err(error) => return Err(Error::invalid("local", error.to_string())),
        };
        let layout = Layout::new(x.len(), Arrangement::Apart, self.weights.as_deref(), None)?;
        let penalty = Regularizer::new(&layout, Shape::Norms(self.norms), 1)?;
        let allowed = |(&x, &norm): (&f64, &f64)| {
            if norm == 0.0 || (self.norms.positive && x < 0.0) { 0.0 } else { x }
        };
        let x: Vec<f64> = x.iter().zip(design.norms()).map(allowed).collect();
        let start = Start { x: &x, gradient: x.iter().all(|&x| x == 0.0).then_some(&gradient) };
        let family = Family::new((&design, &matrix), &*loss, &penalty).among(peers);
        let solver = family.solver(Method::Auto, start, 1, watch.control.seed);
        shards.outcome()?;

        let (cancel, mut watch) = (|| shards.is_cancelled(), *watch);
        watch.control =
            Control { cancel: Some(&cancel), time_limit: None, trace: false, ..watch.control };
        let mut newton = Newton { solver: solver?, shards: &shards, watch, total: self.total };
        let venue = Venue { method: crate::Method::Newton, ..*venue };
        let mut outcome = venue.run(&mut newton, "the problem is a linear model")?;
        outcome.solution.dual = duals(team, self.terms, &outcome.solution.x)?;
        Ok(Some(outcome))
    }
}

/// The dual variables of the local and the shared `terms` at x, which the solvers do not keep.
fn duals(team: &Team, terms: [&Structure<f64>; 2], x: &[f64]) -> Result<Vec<Vec<f64>>> {
    let side = |terms| Side::new((terms, terms), None, true, Metric(None));
    let mut sides = [side(terms[0])?, side(terms[1])?];
    sides.iter_mut().for_each(|side| side.candidate.set_point(x));
    sides[0].survey(1.0)?;
    let [local, shared] = &mut sides;
    team.sum(&mut local.residual.errors.slack)?;
    shared.survey_under(&local.residual.errors.slack, 1.0)?;
    Ok(sides.iter().flat_map(Side::duals).collect())
}

/// A solver of the mean loss, whose certificate is that of all agents' rows.
struct Newton<'s, 'a> {
    solver: Box<dyn LinearSolver<'a> + 'a>,
    shards: &'s Shards<'s>,
    watch: Watch<'s>,
    total: f64,
}

impl Contest for Newton<'_, '_> {
    fn step(&mut self) -> Result<Step> {
        let step = self.solver.step(&self.watch);
        self.shards.outcome().and(step)
    }

    fn judge(&mut self, effort: Effort) -> Result<Option<Finding>> {
        let status = match effort {
            Effort::Routine => Ok(Status::Converged),
            Effort::Last => self.solver.conclude(Status::MaxIter, &self.watch),
            Effort::Stalled => self.solver.conclude(Status::Stalled, &self.watch),
        };
        let is_endless = self.shards.outcome().and(status)? == Status::Unbounded;
        let Certificate { objective, gap, floor, .. } = self.solver.certificate();
        let [objective, gap, floor] = [objective, gap, floor].map(|mean| self.total * mean);
        Ok(objective.is_finite().then(|| Finding {
            x: self.solver.point(),
            dual: Vec::new(),
            certificate: Certificate::from_gap(objective, gap, floor),
            disagreement: 0.0,
            is_endless,
        }))
    }

    fn is_proven(&self) -> bool {
        true
    }

    fn pace(&self) -> Pace {
        self.solver.pace()
    }
}
