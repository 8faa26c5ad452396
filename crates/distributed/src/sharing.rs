//! Problems that are split by features: loss(Σᵢ Aᵢxᵢ) + Σᵢ fᵢ(xᵢ), where agent i alone knows Aᵢ, fᵢ
//! and xᵢ. ADMM solves them with one all-reduce an iteration (Boyd et al., 2011, section 7.3):
//!
//! xᵢ⁺ = argmin fᵢ(x) + ρ‖Aᵢx − Aᵢxᵢ − (z − s − u)/m‖²/2,  s = Σᵢ Aᵢxᵢ⁺,
//! z⁺ = prox_{m·loss/ρ}(s + u),  u⁺ = u + s − z⁺

use std::sync::Arc;

use fenchel_core::{Communicator, Error, Reduction, Result, Step, Term, Watch};
use fenchel_functions::SquaredL2;
use fenchel_kernels::{array, threads};
use fenchel_operators::SharedOperator;
use fenchel_solvers::certificate::{Effort, Primal};
use fenchel_solvers::parts::{Metric, Structure, column_metric, random_signs};

use crate::census::{Census, Diagonal};
use crate::judge::{Anchor, Finding, Kind, Side};
use crate::methods::{Penalty, Resolvent};
use crate::referee::{Contest, Trouble, Venue};
use crate::roll::Roll;
use crate::simulation::simulated;
use crate::terms::{Terms, starting_point};
use crate::{Method, Outcome, Settings, Team};

/// One agent's features.
#[derive(Clone)]
pub struct Block<'a> {
    /// Aᵢ
    pub operator: SharedOperator<'a, f64>,
    /// The terms of fᵢ, if any.
    pub terms: Vec<Term<'a, f64>>,
}

/// Minimizes loss(Σᵢ Aᵢxᵢ) + Σᵢ fᵢ(xᵢ) by `sharing-admm`. Every agent of `comm` calls it with its
/// `block` and the same `loss`. The start and the solution are its own xᵢ; the certificate is for all.
pub fn minimize_sharing(
    block: &Block,
    loss: &[Term<f64>],
    comm: &dyn Communicator,
    settings: &Settings,
) -> Result<Outcome> {
    let job = |team: &Team| solve(block, loss, team, settings);
    let (outcome, traffic) = Team::run_along(comm, settings, job)?;
    Ok(Outcome { traffic, ..outcome })
}

/// [`minimize_sharing`], with a thread for each of the `blocks`. A start holds all xᵢ in a row.
pub fn simulate_sharing(
    blocks: &[Block],
    loss: &[Term<f64>],
    settings: &Settings,
) -> Result<Vec<Outcome>> {
    let length = |blocks: &[Block]| blocks.iter().map(|block| block.operator.shape().1).sum();
    let start = starting_point(settings.start, length(blocks))?;
    simulated(blocks.len(), settings, &|comm, settings| {
        let rank = comm.rank();
        let start = Some(&start[length(&blocks[..rank])..length(&blocks[..=rank])]);
        minimize_sharing(&blocks[rank], loss, comm, &Settings { start, ..settings.clone() })
    })
}

fn solve(block: &Block, loss: &[Term<f64>], team: &Team, settings: &Settings) -> Result<Outcome> {
    let (method, watch) = (Method::SharingAdmm, settings.control.start()?);
    if !matches!(settings.method, Method::Auto | Method::SharingAdmm) {
        return Err(Error::invalid(
            "method",
            "a problem split by features is solved by sharing-admm",
        ));
    } else if settings.checkpoint.is_some() {
        return Err(Error::invalid(
            "checkpoint",
            "sharing-admm keeps none, since no agent holds all of x",
        ));
    }
    settings.options.check(method)?;
    let (rows, columns) = block.operator.shape();
    let roll = Roll::call(team, settings, ("Ax", Some(rows)), None)?;
    let start = starting_point(settings.start, columns)?;
    let image = Term::composed(Arc::new(SquaredL2::new(0.0)?), block.operator.clone());
    let terms = [
        Terms::new("local", &block.terms, columns)?,
        Terms::new("loss", loss, rows)?,
        Terms::new("A", &[image], columns)?,
    ];
    let [f, loss, image] = terms.each_ref().map(|terms| terms.structure(None));
    threads::install(settings.control.threads.or(team.cores()), image.work(), || {
        terms.iter().try_for_each(|terms| terms.check(settings.control.seed))?;
        let mut census = Census::take(team, &f, ("loss", &loss), Diagonal::default())?;
        census.size_at_zero = Primal::new(&loss)?.size_at_zero()?;
        let mut patient = watch;
        patient.control.time_limit = None;
        let sums = [&f, &loss, &image];
        let mut contest = Sharing::new((team, &census, patient), block, sums, settings, &start)?;
        let trouble = &Trouble::default();
        Venue { team, settings, method, roll, watch: &watch, trouble, checkpoint: None }
            .run(&mut contest, "")
    })
}

struct Sharing<'p> {
    team: &'p Team<'p>,
    census: &'p Census,
    watch: Watch<'p>,
    operator: &'p SharedOperator<'p, f64>,
    /// They hold xᵢ and z.
    f: Resolvent<'p>,
    loss: Resolvent<'p>,
    penalty: Penalty,
    /// Aᵢxᵢ, and its sum s over the agents.
    image: Vec<f64>,
    sum: Vec<f64>,
    /// This agent's share of z, but for a term that is the same on all.
    share: Vec<f64>,
    /// That term times m, and u.
    shortfall: Vec<f64>,
    u: Vec<f64>,
    target: Vec<f64>,
    sides: [Side<'p>; 2],
    has_gap: bool,
    /// ‖Aᵢᵀy‖/‖y‖ when nothing cancels.
    gain: f64,
}

impl<'p> Sharing<'p> {
    fn new(
        (team, census, watch): (&'p Team<'p>, &'p Census, Watch<'p>),
        block: &'p Block<'p>,
        [f, loss, image]: [&'p Structure<'p, f64>; 3],
        settings: &Settings,
        x: &[f64],
    ) -> Result<Self> {
        let (operator, is_textbook) = (&block.operator, settings.options.rho.is_some());
        let anchors = Kind::usable(census).map(|kind| Anchor::find(f, kind));
        let anchor = anchors.filter_map(Result::transpose).next().transpose()?;
        let mut own = loss.zeros();
        operator.apply(x, &mut own)?;
        let mut sum = own.clone();
        let has_gap = team.sum_with(&mut sum, [f64::from(anchor.is_none())])? == [0.0];
        let anchor = anchor.filter(|_| has_gap).map(|anchor| anchor.among(anchor.share));

        let metric = column_metric(&image.parts, x.len(), None)?;
        let (signs, mut pulled) = (random_signs(sum.len()), f.zeros());
        operator.apply_adjoint(&signs, &mut pulled)?;
        let guess = 1.0 / loss.scales()?.step(1.0);
        Ok(Self {
            team,
            census,
            watch,
            operator,
            f: Resolvent::new(f, Some(operator), &Metric(None), (x, is_textbook))?,
            loss: Resolvent::new(loss, None, &Metric(None), (&sum, is_textbook))?,
            penalty: Penalty::new(&settings.options, guess),
            share: own.clone(),
            image: own,
            sum,
            shortfall: loss.zeros(),
            u: loss.zeros(),
            target: loss.zeros(),
            gain: metric.dual_norm(&pulled) / array::norm(&signs),
            sides: [
                Side::new((f, f), anchor, has_gap, metric)?,
                Side::new((loss, loss), None, has_gap, Metric(None))?,
            ],
            has_gap,
        })
    }
}

impl Contest for Sharing<'_> {
    fn step(&mut self) -> Result<Step> {
        let Self { f, loss, penalty, image, sum, share, shortfall, u, target, .. } = self;
        let (agents, alpha) = (self.team.size() as f64, penalty.relaxation);
        array::assign(target, [share, shortfall, u], move |[a, d, u]| a + (d - u) / agents);
        f.solve(target, 1.0 / penalty.rho, &self.watch)?;
        self.operator.apply(&f.x, image)?;
        // The relaxed image replaces the share; `target` keeps how far it has moved.
        array::sweep([image, shortfall], [share, target], move |[image, d], [share, moved]| {
            let old = *share + d / agents;
            *share = old + alpha * (image - old);
            *moved = *share - old;
            []
        });
        sum.copy_from_slice(image);
        let [movement] = self.team.sum_with(sum, [array::dot(target, target)])?;

        array::assign(shortfall, [sum, &loss.x], move |[s, z]| z + alpha * (s - z));
        array::assign(target, [shortfall, u], |[s, u]| s + u);
        loss.solve(target, agents / penalty.rho, &self.watch)?;
        array::update(shortfall, [&loss.x], |s, [z]| z - s);
        let factor = penalty.review(array::dot(shortfall, shortfall) / agents, movement);
        array::update(u, [shortfall], move |u, [d]| factor * (u - d));
        Ok(Step::Continue)
    }

    fn judge(&mut self, effort: Effort) -> Result<Option<Finding>> {
        let Self { team, census, sides: [block, loss], .. } = self;
        if !array::norm(&self.sum).is_finite() {
            return Ok(None);
        }
        for (side, resolvent) in [(&mut *block, &mut self.f), (&mut *loss, &mut self.loss)] {
            side.candidate.offered.fill(false);
            side.candidate.set_point(&resolvent.x);
            resolvent.offer(&mut side.candidate)?;
        }
        loss.candidate.set_point(&self.sum);
        let (tol, mut pull) = (self.watch.control.tol, block.structure.zeros());
        let mut shared = loss.survey(tol)?;
        self.operator.apply_adjoint(&loss.residual.errors.slack, &mut pull)?;
        // The loss's multiplier has moved on since xᵢ was found, so fᵢ's subgradients are stale.
        if block.can_reveal() {
            block.candidate.offered.fill(false);
        }
        let own = block.survey_under(&pull, tol)?;
        shared.tally.uncancelled *= self.gain;
        shared.tally.curved *= self.gain;
        let mut whole = shared.plus(team.sum_with(&mut [], own.addends())?);
        if whole.is_lost(census) {
            return Ok(None);
        }
        // Each block's slack is measured against its own terms.
        whole.tally.uncancelled = own.tally.uncancelled.max(shared.tally.uncancelled);
        whole.tally.curved = own.tally.curved.max(shared.tally.curved);
        let slack = block.residual.errors.slack.clone();
        let mut worst = [whole.residual(block, census, effort).0.min(1.0), block.lean(&slack)?];
        team.all_reduce(&mut worst, Reduction::Max)?;
        let ([residual, gauge], mut excess) = (worst, None);
        if self.has_gap {
            let [blocks] = team.sum_with(&mut [], [block.excess(gauge)?])?;
            excess = Some(blocks + loss.excess(gauge)?);
        }
        Ok(Some(Finding {
            x: self.f.x.clone(),
            dual: block.duals().chain(loss.duals()).collect(),
            certificate: whole.certificate((residual, excess), census, effort)?,
            disagreement: 0.0,
            is_endless: false,
        }))
    }
}
