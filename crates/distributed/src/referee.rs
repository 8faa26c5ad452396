//! What the driver runs: a method, with checks that all agents make at the same iterations.
//!
//! A check costs rounds, so it comes when the error is expected to meet the tolerance. Nothing that
//! changes the iterates depends on a clock.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use fenchel_core::{
    Certificate, Error, Pace, Progress, Result, Solution, Solver, Status, Step, Traffic, Watch,
    drive_observed,
};
use fenchel_solvers::certificate::{Effort, is_better};

use crate::judge::Finding;
use crate::roll::Roll;
use crate::timetable::Timetable;
use crate::{Checkpoint, Method, Outcome, Settings, Team};

/// Without a limit, a method whose error falls only like a power stalls after so many iterations.
const MOST_SLOW: usize = 10_000;
/// The name of the point in a checkpoint.
pub const POINT: &str = "x";

/// A method, and the judge of its points.
pub trait Contest {
    fn step(&mut self) -> Result<Step>;

    /// `None` if the iterates are no longer numbers.
    fn judge(&mut self, effort: Effort) -> Result<Option<Finding>>;

    /// Starts again from `x` with shorter steps, if they are of its own choosing and that may cure
    /// the `ailment`. Says whether it did.
    fn retreat(&mut self, _x: &[f64], _ailment: Ailment) -> Result<bool> {
        Ok(false)
    }

    /// Whether the method proves each point by itself, so that a check costs nothing.
    fn is_proven(&self) -> bool {
        false
    }

    fn pace(&self) -> Pace {
        Pace::FirstOrder
    }

    /// This agent's own point, when last judged.
    fn own(&self) -> Option<&[f64]> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ailment {
    BlowsUp,
    Idles,
}

/// An error that has to wait for the next collective, since neighbours wait for this agent's messages.
#[derive(Default)]
pub struct Trouble(Mutex<Option<Error>>);

impl Trouble {
    /// Runs `work`, unless something has failed already.
    pub fn attempt(&self, watch: &Watch, work: impl FnOnce() -> Result<()>) {
        let mut error = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if error.is_none() {
            *error = watch.check().and_then(|()| work()).err();
        }
    }

    fn raise(&self) -> Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }
}

/// The circumstances of a run.
pub struct Venue<'r> {
    pub team: &'r Team<'r>,
    pub settings: &'r Settings<'r>,
    /// The one that runs, which is never [`Method::Auto`].
    pub method: Method,
    pub roll: Roll,
    pub watch: &'r Watch<'r>,
    pub trouble: &'r Trouble,
    pub checkpoint: Option<&'r Checkpoint>,
}

struct Referee<'r> {
    venue: &'r Venue<'r>,
    contest: &'r mut dyn Contest,
    timetable: Timetable,
    count: usize,
    latest: Finding,
    best: Finding,
    has_diverged: bool,
    /// Whether the agents have voted to stop.
    must_stop: &'r AtomicBool,
    /// This agent's traffic at each iteration, without what went to onlookers alone.
    history: Vec<Traffic>,
    aside: Traffic,
}

impl Venue<'_> {
    /// Runs a contest, which was chosen for this `reason`, to its end. The outcome's traffic is left to the team.
    pub fn run(&self, contest: &mut dyn Contest, reason: &str) -> Result<Outcome> {
        let before = self.team.spent().rounds;
        let first = contest.judge(Effort::Routine)?.ok_or_else(|| {
            Error::invalid("local", "the objective gives NaN, or overflows, at the starting point")
        })?;
        let cost = self.team.spent().rounds - before;
        let must_stop = AtomicBool::new(false);
        let mut referee = Referee {
            venue: self,
            contest,
            timetable: Timetable::new(self, cost, first.certificate.objective),
            count: 0,
            latest: first.clone(),
            best: first,
            has_diverged: false,
            must_stop: &must_stop,

            history: Vec::new(),
            aside: Traffic::default(),
        };
        referee.poll(true)?;
        referee.record();

        let heed = |_: &Progress| match must_stop.load(Relaxed) {
            true => Ok(ControlFlow::Break(())),
            false => Ok(ControlFlow::Continue(())),
        };
        let mut agreed = *self.watch;
        agreed.control.cancel = None;
        agreed.control.callback = Some(&heed);
        agreed.control.time_limit = self.roll.is_timed.then_some(std::time::Duration::MAX);
        let solution = drive_observed(&mut referee, &agreed, None, self.settings.monitor)?;
        let solution = Solution { reason: reason.into(), ..solution };
        if let Some(checkpoint) = self.checkpoint {
            checkpoint.keep(POINT, &solution.x).and_then(|()| checkpoint.write())?;
        }

        let mut history = referee.history;
        let mut bytes: Vec<f64> = history.iter().map(|spent| spent.bytes_sent as f64).collect();
        if self.roll.is_traced {
            self.team.sum(&mut bytes)?;
        }
        history.iter_mut().zip(bytes).for_each(|(spent, bytes)| spent.bytes_sent = bytes as u64);
        history.truncate(solution.trace.len());
        let own = contest.own().unwrap_or(&solution.x).to_vec();
        Ok(Outcome { solution, own, traffic: Traffic::default(), history })
    }
}

impl Referee<'_> {
    fn check(&mut self, effort: Effort) -> Result<()> {
        self.venue.trouble.raise()?;
        let finding = self.contest.judge(effort)?;
        self.has_diverged = finding.is_none();
        if let Some(finding) = finding {
            if is_better(finding.certificate, self.best.certificate, self.venue.watch.control.tol) {
                self.best.clone_from(&finding);
            }
            self.latest = finding;
        }
        Ok(())
    }

    /// A check that the timetable asks for, and what follows from it.
    fn review(&mut self) -> Result<()> {
        let before = self.venue.team.spent().rounds;
        self.check(Effort::Routine)?;
        let cost = self.venue.team.spent().rounds - before;
        let ailment = self.timetable.note(self.count, cost, self.certificate(), self.has_diverged);
        if let Some(ailment) = ailment
            && self.contest.retreat(&self.best.x, ailment)?
        {
            (self.latest, self.has_diverged) = (self.best.clone(), false);
            self.timetable.begin_again(self.count);
        }
        self.venue.checkpoint.map_or(Ok(()), |checkpoint| checkpoint.keep(POINT, &self.best.x))
    }

    /// Whether this agent's onlookers wish to stop.
    fn ask(&self) -> Result<bool> {
        let Venue { settings, watch, .. } = self.venue;
        let certificate = self.certificate();
        let Certificate { objective, residual, infeasibility, .. } = certificate;
        let (iteration, gap, elapsed) = (self.count, certificate.proven_gap(), watch.elapsed());
        let progress = Progress { iteration, objective, gap, residual, infeasibility, elapsed };
        let wishes = [
            watch.control.callback.map(|callback| callback(&progress)).transpose()?,
            settings.observer.map(|observer| observer(&progress, &self.latest.x)).transpose()?,
        ];
        Ok(wishes.contains(&Some(ControlFlow::Break(()))))
    }

    /// Lets any agent end the run. Under gossip it follows every check, since an error must meet a
    /// collective before the next exchange.
    fn poll(&mut self, has_checked: bool) -> Result<()> {
        let Venue { team, method, roll, watch, trouble, .. } = self.venue;
        let is_asked = roll.has_callback && self.count > 0;
        let is_due = self.timetable.is_poll_due(self.count);
        if !(is_asked || is_due || (has_checked && method.gossips())) {
            return Ok(());
        }
        trouble.raise()?;
        let (wish, used) = team.vote(is_asked && self.ask()?, watch)?;
        self.timetable.note_poll(self.count, used);
        self.must_stop.store(wish.is_break(), Relaxed);
        Ok(())
    }

    fn record(&mut self) {
        if self.venue.roll.is_traced {
            self.history.push(less(self.venue.team.spent(), self.aside));
        }
    }

    /// Whether the method has had its time, although it still gains a little.
    fn only_crawls(&self) -> bool {
        let Venue { settings, method, roll, .. } = self.venue;
        let is_limited = roll.is_timed || settings.control.max_iter.is_some();
        let options = &settings.options;
        let is_slow = options.schedule.is_some()
            || options.batch_size.is_some()
            || matches!(method, Method::Sgd | Method::MirrorDescent);
        let is_biased = matches!(method, Method::Dgd | Method::Fedavg);
        !is_limited && (is_slow || is_biased) && self.count >= MOST_SLOW
    }
}

fn less(traffic: Traffic, part: Traffic) -> Traffic {
    Traffic {
        rounds: traffic.rounds - part.rounds,
        bytes_sent: traffic.bytes_sent - part.bytes_sent,
    }
}

impl Solver<f64> for Referee<'_> {
    fn name(&self) -> &'static str {
        self.venue.method.name()
    }

    fn step(&mut self, _: &Watch) -> Result<Step> {
        let Venue { team, method, roll, watch, .. } = self.venue;
        if !method.gossips() {
            watch.check()?;
        }
        let before = team.spent().rounds;
        let step = self.contest.step()?;
        self.count += 1;
        self.timetable.note_step(team.spent().rounds - before);

        let has_ended = step != Step::Continue && !watch.control.runs_to_limit();
        if has_ended || self.contest.is_proven() || self.timetable.is_check_due(self.count) {
            self.review()?;
            self.poll(true)?;
        } else if roll.has_callback || roll.is_traced {
            let counted = less(team.spent(), self.aside);
            self.check(Effort::Routine)?;
            if self.has_diverged {
                self.review()?;
            }
            self.poll(true)?;
            self.aside = less(team.spent(), counted);
        } else {
            self.poll(false)?;
        }
        self.record();
        Ok(match step {
            _ if self.latest.is_endless => Step::Finish(Status::Unbounded),
            Step::Continue if self.only_crawls() => Step::Finish(Status::Stalled),
            step => step,
        })
    }

    /// Agents that disagree break the constraint that their points be equal.
    fn certificate(&self) -> Certificate {
        let Finding { certificate, disagreement, .. } = self.latest;
        Certificate { infeasibility: certificate.infeasibility.max(disagreement), ..certificate }
    }

    fn conclude(&mut self, status: Status, watch: &Watch) -> Result<Status> {
        if !(self.has_diverged || self.latest.is_endless) {
            self.check(if status == Status::Stalled { Effort::Stalled } else { Effort::Last })?;
        }
        let is_wanted =
            watch.control.runs_to_limit() || self.certificate().meets(watch.control.tol);
        if self.has_diverged || !(is_wanted || self.latest.is_endless) {
            self.latest.clone_from(&self.best);
        }
        Ok(if self.has_diverged { Status::Diverged } else { self.venue.team.explain(status) })
    }

    fn pace(&self) -> Pace {
        self.contest.pace()
    }

    fn has_diverged(&self) -> bool {
        self.has_diverged
    }

    fn point(&self) -> Vec<f64> {
        self.latest.x.clone()
    }

    fn dual(&self) -> Vec<Vec<f64>> {
        self.latest.dual.clone()
    }
}
