//! The terms that one agent can judge by itself: its own, or the shared ones.

use fenchel_core::Result;
use fenchel_kernels::array;
use fenchel_solvers::certificate::{Primal, Residual, Tally, Value, term_excess};
use fenchel_solvers::iteration::Candidate;
use fenchel_solvers::parts::{Chain, Metric, Structure};

use super::Anchor;

/// The share of its size by which a point is moved to reveal subgradients.
const NUDGE: f64 = 1e-2;

/// What some terms add to a certificate.
#[derive(Clone, Copy)]
pub struct Survey {
    pub value: Value,
    pub tally: Tally,
    /// What rounding in the products does to the objective.
    pub noise: f64,
    /// Their part of the duality gap, if no dual variable has to change.
    pub excess: f64,
}

impl Survey {
    /// Numbers that add up over terms. Sizes join as the root of the sum of their squares.
    pub fn addends(self) -> [f64; 12] {
        let Value { objective, magnitude, infeasibility, shortfall } = self.value;
        let Tally { error, gain, pairing, uncancelled, curved, bend } = self.tally;
        let [a, b, c, d] = [infeasibility, error, uncancelled, curved].map(|size| size * size);
        [a, b, c, d, objective, magnitude, shortfall, gain, pairing, bend, self.noise, self.excess]
    }

    /// These terms together with those whose [addends](Self::addends) have these `sums`.
    pub fn plus(self, sums: [f64; 12]) -> Self {
        let own = self.addends();
        let [a, b, c, d, objective, magnitude, shortfall, gain, pairing, bend, noise, excess] =
            std::array::from_fn(|k| own[k] + sums[k]);
        let [infeasibility, error, uncancelled, curved] = [a, b, c, d].map(f64::sqrt);
        let value = Value { objective, magnitude, infeasibility, shortfall };
        let tally = Tally { error, gain, pairing, uncancelled, curved, bend };
        Self { value, tally, noise, excess }
    }
}

pub struct Side<'p> {
    pub structure: &'p Structure<'p, f64>,
    pub candidate: Candidate<f64>,
    pub primal: Primal<'p, f64>,
    /// Its slack is ΣLⱼᵀuⱼ over these terms.
    pub residual: Residual<'p, f64>,
    pub anchor: Option<Anchor<'p>>,
    chain: Option<Chain<'p, f64>>,
    /// The anchor's dual variable, once it has taken on the slack.
    trial: Vec<f64>,
}

impl<'p> Side<'p> {
    /// Methods offer dual variables for the terms of `offered`, which begin with these.
    pub fn new(
        (structure, offered): (&'p Structure<'p, f64>, &Structure<f64>),
        anchor: Option<Anchor<'p>>,
        has_gap: bool,
        metric: Metric<f64>,
    ) -> Result<Self> {
        let (_, rough) = structure.split(|part| part.is_smooth());
        Ok(Self {
            structure,
            candidate: Candidate::new(offered, false),
            primal: Primal::new(structure)?,
            residual: Residual::in_metric(structure, has_gap, metric)?,
            anchor,
            chain: Chain::of(&rough, structure.dimension).ok().filter(|_| !rough.is_empty()),
            trial: structure.zeros(),
        })
    }

    /// Whether [`Self::survey_under`] can find subgradients by itself.
    pub fn can_reveal(&self) -> bool {
        self.chain.is_some()
    }

    /// Surveys these terms alone at the candidate.
    pub fn survey(&mut self, tol: f64) -> Result<Survey> {
        let Self { structure, candidate, primal, residual, .. } = self;
        let value = primal.evaluate(candidate)?;
        let tally = residual.tally(primal, candidate)?;
        let noise = primal.noise(candidate, 1e-2 * tol * value.objective.abs())?;
        let displacements = structure
            .parts
            .iter()
            .map(|&part| primal.displacement(part, &candidate.duals[part.index]));
        Ok(Survey { value, tally, noise, excess: tally.gain + displacements.sum::<f64>() })
    }

    /// The same under the `pull` ΣLⱼᵀuⱼ of all other terms, which joins the slack. If the method has
    /// offered no subgradients, a short proximal gradient step reveals them.
    pub fn survey_under(&mut self, pull: &[f64], tol: f64) -> Result<Survey> {
        let is_bare = !self.candidate.offered[..self.structure.parts.len()].contains(&true)
            && array::max_norm(pull).is_finite();
        if let Some(chain) = self.chain.as_mut().filter(|_| is_bare) {
            let (x, mut slope) = (self.candidate.x.clone(), pull.to_vec());
            for &part in self.structure.parts.iter().filter(|part| part.is_smooth()) {
                let dual = self.candidate.offer_gradient(part, &x)?;
                array::add(&mut slope, 1.0, part.pulled_back(dual, &mut self.trial)?);
                self.candidate.offered[part.index] = false;
            }
            let step = Some(NUDGE * array::max_norm(&x) / array::max_norm(&slope));
            let step = step.filter(|step| step.is_normal());
            let step = step.map_or_else(|| self.structure.scales().map(|s| s.step(NUDGE)), Ok)?;
            let point = &mut self.trial;
            Metric(None).advance(point, &x, -step, &slope);
            chain.prox(point, step, &Metric(None))?;
            array::update(&mut slope, [&x, point], move |g, [x, p]| (x - p) / step - g);
            chain.offer(point, &slope, &mut self.candidate)?;
        }
        let survey = self.survey(tol)?;
        array::add(&mut self.residual.errors.slack, 1.0, pull);
        Ok(survey)
    }

    /// Lets the anchor take on its share of a `slack`. Returns the factor by which all dual
    /// variables must then shrink.
    pub fn lean(&mut self, slack: &[f64]) -> Result<f64> {
        let Some(Anchor { part, share, .. }) = self.anchor else {
            return Ok(1.0);
        };
        Metric(None).advance(&mut self.trial, &self.candidate.duals[part.index], -share, slack);
        let gauge = part.function.as_conjugate().map_or(Ok(f64::NAN), |f| f.gauge(&self.trial))?;
        Ok(if gauge.is_nan() { f64::INFINITY } else { gauge.max(1.0) })
    }

    /// These terms' part of the duality gap after that.
    pub fn excess(&mut self, gauge: f64) -> Result<f64> {
        let Self { structure, candidate, primal, residual, anchor, trial, .. } = self;
        let excesses = structure.parts.iter().map(|&part| {
            let dual = match anchor.is_some_and(|anchor| anchor.part.index == part.index) {
                true => (&trial[..], None),
                false => {
                    (&candidate.duals[part.index][..], Some(residual.errors.youngs[part.index]))
                }
            };
            term_excess(primal, part, &candidate.x, dual, gauge)
        });
        excesses.sum()
    }

    /// The dual variables of these terms.
    pub fn duals(&self) -> impl Iterator<Item = Vec<f64>> {
        self.candidate.duals[..self.structure.parts.len()].iter().cloned()
    }
}
