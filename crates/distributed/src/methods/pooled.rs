//! The gradient methods of one machine, on a function whose value and gradient are all-reduced. Every
//! agent runs the same method on the same numbers, so their iterates are those on pooled data.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fenchel_core::{Error, Function, Power, Properties, Result, Smooth, Step, Subgradient, Watch};
use fenchel_kernels::array;
use fenchel_solvers::iteration::{Candidate, Iteration};
use fenchel_solvers::parts::{Metric, SmoothSum, Structure};
use fenchel_solvers::{MethodOptions, MetricRule, table};

use super::explain;
use super::landscape::{Slopes, has_slope};
use crate::agent::{Agent, Protocol};
use crate::census::{Census, Diagonal};
use crate::judge::Kind;
use crate::{Method, Team};

/// The entries of past steps that are cheap to keep.
const LONG_MEMORY: usize = 40_000;

/// The sum of all agents' local terms. Each new point costs a round.
pub struct Pooled<'p> {
    team: &'p Team<'p>,
    census: &'p Census,
    watch: Watch<'p>,
    local: Slopes<'p>,
    state: Mutex<State>,
}

struct State {
    x: Vec<f64>,
    /// The gradient at x, and then the value.
    sums: Vec<f64>,
    curvature: Option<f64>,
}

impl<'p> Pooled<'p> {
    pub fn new(
        team: &'p Team<'p>,
        local: &Structure<'p, f64>,
        census: &'p Census,
        watch: Watch<'p>,
    ) -> Self {
        let length = local.dimension;
        let state =
            State { x: vec![f64::NAN; length], sums: vec![0.0; length + 1], curvature: None };
        Self {
            team,
            census,
            watch,
            local: Slopes::new(local.parts.clone()),
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at(&self, point: &[f64]) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        let State { x, sums, .. } = &mut *state;
        if x != point {
            self.watch.check()?;
            sums[point.len()] = self.local.evaluate(point, &mut sums[..point.len()])?;
            self.team.sum(sums)?;
            x.copy_from_slice(point);
        }
        Ok(state)
    }

    /// The terms' bound on the curvature along a `direction`, if they all have one.
    pub fn curvature_along(&self, direction: &[f64]) -> Result<Option<f64>> {
        let sum = SmoothSum::new(self.local.parts.clone(), direction.len());
        let mut point = sum.origin();
        point.x.copy_from_slice(direction);
        sum.map(&mut point)?;
        let mut bend = [sum.curvature_along(&point, &mut sum.slopes())?];
        self.team.sum(&mut bend)?;
        Ok(Some(bend[0]).filter(|bend| bend.is_finite()))
    }
}

impl Function<f64> for Pooled<'_> {
    fn name(&self) -> String {
        "the sum of the local terms".into()
    }

    fn dimension(&self) -> Option<usize> {
        Some(self.state().x.len())
    }

    fn value(&self, x: &[f64]) -> Result<f64> {
        Ok(self.at(x)?.sums[x.len()])
    }

    fn properties(&self) -> Properties {
        let Census { is_convex: convex, is_opaque: opaque, anchors, .. } = *self.census;
        let strong_convexity = if convex { anchors[Kind::Curved as usize] } else { 0.0 };
        Properties { convex, opaque, strong_convexity, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<f64>> {
        self.census.is_smooth.then_some(self)
    }

    fn as_subgradient(&self) -> Option<&dyn Subgradient<f64>> {
        (!self.census.is_smooth).then_some(self)
    }
}

impl Smooth<f64> for Pooled<'_> {
    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.subgradient(x, gradient)
    }

    /// Only the curvature along the first step: all that a method which backtracks asks it for.
    fn lipschitz(&self) -> Option<f64> {
        self.state().curvature
    }
}

impl Subgradient<f64> for Pooled<'_> {
    fn subgradient(&self, x: &[f64], subgradient: &mut [f64]) -> Result<f64> {
        let state = self.at(x)?;
        subgradient.copy_from_slice(&state.sums[..x.len()]);
        Ok(state.sums[x.len()])
    }
}

/// Refuses local terms that the pooled function cannot stand for.
pub fn check_slopes(agent: &Agent) -> Result<()> {
    let takes_kinks = agent.method == Method::MirrorDescent;
    let fits = |part| if takes_kinks { has_slope(part) } else { part.is_smooth() };
    let unfit =
        |why| agent.unfit(&format!("local {why}; a penalty or a constraint belongs in shared"));
    agent
        .local
        .require(&agent.local.parts, fits, "is not smooth")
        .map_err(|refusal| explain(refusal, unfit))
}

/// The past steps that a quasi-Newton method keeps where each gradient costs a round.
pub fn long_memory(length: usize) -> usize {
    (LONG_MEMORY / length).clamp(10, 40)
}

/// The rule that gives this `metric`.
pub fn rule_of(metric: &Metric<f64>) -> MetricRule {
    metric.inverse().0.map_or(MetricRule::None, MetricRule::Given)
}

/// A method of one machine, on a `structure`.
pub fn begin<'p>(
    agent: &Agent,
    (method, options): (fenchel_solvers::Method, &MethodOptions),
    structure: &'p Structure<'p, f64>,
    x: &[f64],
) -> Result<Box<dyn Iteration<f64> + 'p>> {
    table::start(method, structure, options, x, agent.watch.control.seed)
        .map_err(|refusal| explain(refusal, |why| agent.unfit(&why)))
}

pub struct AllReduced<'p> {
    agent: &'p Agent<'p>,
    iteration: Box<dyn Iteration<f64> + 'p>,
}

impl<'p> AllReduced<'p> {
    pub fn new(agent: &'p Agent<'p>, x: &[f64]) -> Result<Self> {
        check_slopes(agent)?;
        let (method, mut options) = (agent.method, agent.options.general());
        let is_searching = matches!(method, Method::Lbfgs | Method::NonlinearCg);
        let is_tuned = options.step.is_none() && method != Method::MirrorDescent;
        let evens = is_tuned && method != Method::VFista && agent.census.is_separable;
        let metric = match options.metric.take() {
            None if evens => agent.census.metric.clone(),
            None | Some(MetricRule::None | MetricRule::Switch(false)) => Metric(None),
            Some(MetricRule::Given(diagonal)) => Metric(Some(diagonal)).inverse(),
            Some(MetricRule::Jacobi) => pooled_metric(agent, Power::Second)?,
            Some(_) => pooled_metric(agent, Power::First)?,
        };
        options.metric = Some(rule_of(&metric));
        options.memory = options.memory.or(agent.is_automatic.then(|| long_memory(x.len())));
        if is_tuned && !is_searching && metric.factors().is_none_or(|f| f.len() == x.len()) {
            let (smooth, _) = agent.whole.split(|part| part.is_smooth());
            let [mut gradient, mut direction] = [(); 2].map(|()| agent.whole.zeros());
            Slopes::new(smooth).evaluate(x, &mut gradient)?;
            metric.multiply(&mut direction, 1.0, &gradient);
            let bend = agent.pooled.curvature_along(&direction)?;
            agent.pooled.state().curvature =
                bend.map(|bend| bend / array::dot(&direction, &direction));
        }
        let iteration = begin(agent, (method.name().parse()?, &options), agent.whole, x)?;
        Ok(Self { agent, iteration })
    }
}

/// The metric that the pooled data would give.
fn pooled_metric(agent: &Agent, power: Power) -> Result<Metric<f64>> {
    let mut diagonal =
        Diagonal::of([(agent.local, 1.0), (agent.shared, 1.0 / agent.count())], power)?;
    if agent.team.sum_with(&mut diagonal.entries, [f64::from(diagonal.is_hidden)])? != [0.0] {
        let reason = "metric needs operators with known entries; give its diagonal";
        return Err(Error::invalid("options", reason));
    }
    let most = array::max_norm(&diagonal.entries).max(f64::MIN_POSITIVE);
    array::update(&mut diagonal.entries, [], move |entry, []| {
        1.0 / if entry > 0.0 { entry } else { most }
    });
    Ok(Metric(Some(diagonal.entries)))
}

impl Protocol for AllReduced<'_> {
    fn step(&mut self) -> Result<Step> {
        // A method that saw this agent's cancellation would leave the others' path.
        let mut blind = self.agent.watch;
        blind.control.cancel = None;
        self.iteration.step(&blind)
    }

    fn offer(&mut self, local: &mut Candidate<f64>, shared: &mut Candidate<f64>) -> Result<()> {
        self.iteration.offer(shared)?;
        self.agent.pooled.local.offer(&shared.x, local)
    }
}
