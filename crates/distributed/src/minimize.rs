//! The entries for Σ localᵢ(x) + shared(x), where agent i alone knows localᵢ.

use std::sync::Arc;

use fenchel_core::{Communicator, Error, Power, Result, Step, Term};
use fenchel_functions::Calculus;
use fenchel_kernels::{array, threads};
use fenchel_solvers::certificate::{Effort, ratio};

use crate::agent::{Agent, Protocol};
use crate::census::{Census, Diagonal};
use crate::judge::{Finding, Judge};
use crate::methods::{self, LinearModel, Pooled};
use crate::referee::{Ailment, Contest, POINT, Trouble, Venue};
use crate::roll::Roll;
use crate::simulation::simulated;
use crate::terms::{Terms, length_of, starting_point};
use crate::{Checkpoint, Identity, Method, Outcome, Settings, Team};

/// What a retreat leaves of the steps, and the least that retreats from each ailment may leave.
const RETREAT: f64 = 0.3;
const LEAST_IF_BLOWN_UP: f64 = 1e-8;
const LEAST_IF_IDLE: f64 = 1e-2;
/// Near x = 0, agents agree relative to this share of the largest points that they have held.
const LEAST_SHARE: f64 = 1e-3;

/// Minimizes the sum of all agents' `local` terms and of the `shared` ones, which count once. Every
/// agent of `comm` calls it, and may have no terms. All return the same point, or the same error.
///
/// ```
/// use fenchel_core::Communicator;
/// use fenchel_distributed::{Settings, minimize, on_threads};
/// use fenchel_functions::{Calculus, L1, SquaredL2};
///
/// let outcomes = on_threads(3, |comm| {
///     let local = SquaredL2::new(vec![comm.rank() as f64 + 1.0])?.term();
///     minimize(&[local], &[L1::new().term()], comm, &Settings::default())
/// })?;
/// let solution = &outcomes[0].as_ref().unwrap().solution;
/// assert!(solution.success() && (solution.x[0] - 5.0 / 3.0).abs() < 1e-3);
/// # Ok::<(), fenchel_core::Error>(())
/// ```
pub fn minimize<'a>(
    local: &[Term<'a, f64>],
    shared: &[Term<'a, f64>],
    comm: &dyn Communicator,
    settings: &Settings,
) -> Result<Outcome> {
    let job = |team: &Team| solve(local, shared, team, settings);
    let (outcome, traffic) = Team::run_along(comm, settings, job)?;
    Ok(Outcome { traffic, ..outcome })
}

/// [`minimize`], with a thread for each of the `locals`. The outcomes are by rank. Agent 0 has the
/// trace and the onlookers.
pub fn simulate<'a>(
    locals: &[Vec<Term<'a, f64>>],
    shared: &[Term<'a, f64>],
    settings: &Settings,
) -> Result<Vec<Outcome>> {
    simulated(locals.len(), settings, &|comm, settings| {
        minimize(&locals[comm.rank()], shared, comm, settings)
    })
}

fn solve<'a>(
    local: &[Term<'a, f64>],
    shared: &[Term<'a, f64>],
    team: &Team,
    settings: &Settings,
) -> Result<Outcome> {
    let (given, watch) = (settings.start, settings.control.start()?);
    settings.options.check(settings.method)?;
    if settings.method == Method::SharingAdmm {
        let reason = "sharing-admm splits the features, and has its own entry: minimize_sharing";
        return Err(Error::invalid("method", reason));
    }
    let length =
        length_of(local).or(length_of(shared)).or(given.map(<[f64]>::len)).or(settings.length);
    let roll =
        Roll::call(team, settings, ("x", length), given.filter(|_| !settings.method.gossips()))?;
    let mut start = starting_point(given, roll.length)?;

    let share = 1.0 / team.size() as f64;
    let part = |term: &Term<'a, f64>| {
        Ok(Term { function: term.function.clone().scaled(share)?, ..term.clone() })
    };
    let own: Vec<_> =
        local.iter().cloned().map(Ok).chain(shared.iter().map(part)).collect::<Result<_>>()?;
    let sums = [("local", local), ("shared", shared), ("local", &own)];
    let [a, b, c] = sums.map(|(argument, terms)| Terms::new(argument, terms, roll.length));
    let terms = [a?, b?, c?];
    let [local, common, own] = terms.each_ref().map(|terms| terms.structure(given));

    threads::install(settings.control.threads.or(team.cores()), own.work(), || {
        let checkpoint = settings
            .checkpoint
            .map(|path| Checkpoint::open(path, &identity(team, &terms[0], &terms[1])?, team));
        let checkpoint = checkpoint.transpose()?;
        let saved = checkpoint.as_ref().and_then(|checkpoint| checkpoint.point(POINT, roll.length));
        start = saved.unwrap_or(std::mem::take(&mut start));

        let (trouble, checkpoint) = (&Trouble::default(), checkpoint.as_ref());
        let method = settings.method;
        let venue = Venue { team, settings, method, roll, watch: &watch, trouble, checkpoint };
        // Its solvers check and measure the data in a pass of their own.
        if matches!(method, Method::Auto | Method::Newton)
            && settings.options.compression.is_none()
            && let Some(model) = LinearModel::recognize(team, &local, &common)?
            && let Some(outcome) = model.solve(&venue, &start)?
        {
            return Ok(outcome);
        }

        terms[..2].iter().try_for_each(|terms| terms.check(settings.control.seed))?;
        let diagonal = Diagonal::of([(&local, 1.0), (&common, share)], Power::Second)?;
        let census = Census::take(team, &local, ("shared", &common), diagonal)?;
        let mut patient = watch;
        patient.control.time_limit = None;
        let pooled = Arc::new(Pooled::new(team, &local, &census, patient));
        let mut whole: Vec<Term<f64>> = shared.to_vec();
        whole.push(Term::new(pooled.clone()));
        let whole = Terms::new("shared", &whole, roll.length)?;
        let (method, reason) = methods::choose(settings, &census, &common);
        let agent = Agent {
            team,
            graph: settings.graph,
            method,
            is_automatic: settings.method == Method::Auto,
            options: &settings.options,
            local: &local,
            shared: &common,
            own: &own,
            whole: &whole.structure(given),
            pooled: &pooled,
            census: &census,
            watch: patient,
            trouble,
        };
        Venue { method, ..venue }.run(&mut Consensus::new(&agent, &start)?, reason)
    })
}

/// That of the whole problem, however its terms are spread.
fn identity(team: &Team, local: &Terms, shared: &Terms) -> Result<Identity> {
    let mut identity = Identity::of(&local.problem)?;
    team.sum(&mut identity.measures)?;
    array::add(&mut identity.measures, 1.0, &Identity::of(&shared.problem)?.measures);
    Ok(identity)
}

/// A method in which all agents seek one x, and its judge.
struct Consensus<'p> {
    agent: &'p Agent<'p>,
    protocol: Box<dyn Protocol + 'p>,
    judge: Judge<'p>,
    /// The factor on steps that the method has chosen itself.
    boldness: f64,
    /// Under gossip: this agent's point at the last check, and the largest size so far.
    own: Vec<f64>,
    largest: f64,
}

impl<'p> Consensus<'p> {
    fn new(agent: &'p Agent<'p>, start: &[f64]) -> Result<Self> {
        let (protocol, judge) = (methods::start(agent, start, 1.0)?, Judge::new(agent)?);
        Ok(Self { agent, protocol, judge, boldness: 1.0, own: start.to_vec(), largest: 0.0 })
    }

    /// Replaces the candidate's point by the mean over agents. Returns this one's distance from it,
    /// relative to its size.
    fn average(&mut self) -> Result<f64> {
        let (team, x) = (self.agent.team, &mut self.judge.shared.candidate.x);
        self.own.clone_from(x);
        let [square] = team.sum_with(x, [array::dot(&self.own, &self.own)])?;
        array::scale(x, 1.0 / self.agent.count());
        self.largest = self.largest.max((square / self.agent.count()).sqrt().min(f64::MAX));
        let size = array::norm(x).max(LEAST_SHARE * self.largest);
        Ok(ratio(array::distance(&self.own, x), size))
    }
}

impl Contest for Consensus<'_> {
    fn step(&mut self) -> Result<Step> {
        self.protocol.step()
    }

    fn judge(&mut self, effort: Effort) -> Result<Option<Finding>> {
        let [local, shared] = [&mut self.judge.local, &mut self.judge.shared].map(|side| {
            side.candidate.offered.fill(false);
            side.candidate.is_textbook = self.agent.watch.control.runs_to_limit();
            &mut side.candidate
        });
        self.protocol.offer(local, shared)?;
        let distance = if self.agent.method.gossips() { self.average()? } else { 0.0 };
        self.judge.certify(distance, effort)
    }

    fn retreat(&mut self, x: &[f64], ailment: Ailment) -> Result<bool> {
        let is_biased = matches!(self.agent.method, Method::Dgd | Method::Fedavg | Method::Sgd)
            || self.agent.options.batch_size.is_some();
        let least = match ailment {
            Ailment::BlowsUp => LEAST_IF_BLOWN_UP,
            Ailment::Idles if is_biased => 1.0,
            Ailment::Idles => LEAST_IF_IDLE,
        };
        let retreats = methods::guesses_steps(self.agent) && RETREAT * self.boldness >= least;
        if retreats {
            (self.boldness, self.largest) = (RETREAT * self.boldness, 0.0);
            self.protocol = methods::start(self.agent, x, self.boldness)?;
        }
        Ok(retreats)
    }

    fn own(&self) -> Option<&[f64]> {
        match self.agent.method.gossips() {
            true => Some(&self.own),
            false => self.protocol.iterate().filter(|_| self.agent.watch.control.runs_to_limit()),
        }
    }
}
