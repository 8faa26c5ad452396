//! When agents next check their point, and when they next vote on whether to go on.

use fenchel_core::{Certificate, Proof};

use crate::referee::{Ailment, Venue};

/// The least rounds of work for each round of a check.
const THRIFT: usize = 3;
/// However costly checks are, they come this soon, and then whenever the run has doubled.
const FIRST_CHECK: usize = 200;
/// Gossip goes on for at most so many iterations without a chance to report an error.
const LONGEST_SILENCE: usize = 100;
/// Idling above this error is no fault of rounding.
const COARSE: f64 = 1e-5;

pub struct Timetable {
    tol: f64,
    /// The rounds of the last iteration, and of the first check.
    step_rounds: usize,
    check_rounds: usize,
    /// The share of the run so far that may pass between two checks.
    stride: f64,
    keeps_checkpoint: bool,
    gossips: bool,
    is_timed: bool,
    next_check: Option<usize>,
    next_poll: usize,
    /// The last check's iteration and error.
    reading: (usize, f64),
    first_objective: f64,
    /// The least error and objective, and the last iteration at which either fell.
    least: [f64; 2],
    gained: usize,
}

impl Timetable {
    pub fn new(venue: &Venue, check_rounds: usize, first_objective: f64) -> Self {
        let control = &venue.watch.control;
        Self {
            tol: control.tol.max(f64::EPSILON),
            step_rounds: 1,
            check_rounds,
            stride: if control.runs_to_limit() { 1.0 } else { 0.5 },
            keeps_checkpoint: venue.checkpoint.is_some(),
            gossips: venue.method.gossips(),
            is_timed: venue.roll.is_timed,
            next_check: None,
            next_poll: if venue.roll.is_timed { 1 } else { usize::MAX },
            reading: (0, f64::NAN),
            first_objective,
            least: [f64::INFINITY; 2],
            gained: 0,
        }
    }

    /// The fewest iterations that are worth a check.
    fn least_wait(&self, count: usize) -> usize {
        (THRIFT * self.check_rounds).div_ceil(self.step_rounds).clamp(1, FIRST_CHECK + count)
    }

    pub fn is_check_due(&self, count: usize) -> bool {
        count >= self.next_check.unwrap_or_else(|| self.least_wait(0).max(4))
    }

    pub fn is_poll_due(&self, count: usize) -> bool {
        count >= self.next_poll
    }

    pub fn note_step(&mut self, rounds: usize) {
        self.step_rounds = rounds.max(1);
    }

    /// Takes in a vote, by which some agent has `used` this share of its time.
    pub fn note_poll(&mut self, count: usize, used: f64) {
        let silence = LONGEST_SILENCE.max(2 * THRIFT * self.check_rounds);
        let left = (count as f64 * (0.5 * (1.0 - used) / used).min(1.0)) as usize;
        let waits = [self.gossips.then_some(silence), self.is_timed.then_some(left.max(1))];
        self.next_poll = waits.into_iter().flatten().min().map_or(usize::MAX, |wait| count + wait);
    }

    /// Takes in a check of so many `rounds`, and says if the method ails.
    pub fn note(
        &mut self,
        count: usize,
        rounds: usize,
        certificate: Certificate,
        has_diverged: bool,
    ) -> Option<Ailment> {
        let error = match certificate.proof {
            Proof::Gap => self.tol * certificate.gap / certificate.target(self.tol),
            Proof::Residual => certificate.residual,
        };
        let (error, objective) = (error.max(certificate.infeasibility), certificate.objective);
        let (then, earlier) = std::mem::replace(&mut self.reading, (count, error));
        let left = (error / self.tol).ln() / (earlier / error).ln() * (count - then) as f64;
        self.check_rounds = self.check_rounds.min(rounds.max(1));
        let least = self.least_wait(count);
        let most = if self.keeps_checkpoint { 4 * least } else { usize::MAX };
        let most = most.min((self.stride * count as f64) as usize).max(least);
        let wait =
            if left > 0.0 { (left.ceil() as usize).clamp(least.div_ceil(2), most) } else { most };
        self.next_check = Some(count + wait);

        let [least_error, lowest] = self.least;
        if error < 0.99 * least_error || objective < lowest - 1e-14 * objective.abs() {
            self.gained = count;
        }
        self.least = [least_error.min(error), lowest.min(objective)];
        let first = self.first_objective;
        let size = first.abs().max(first - self.least[1]);
        if has_diverged || (size > 0.0 && objective > first + 100.0 * size) {
            return Some(Ailment::BlowsUp);
        }
        let is_idle = count - self.gained >= 3 * least.max(self.gained / 3).max(20);
        (is_idle && self.least[0] > COARSE).then_some(Ailment::Idles)
    }

    /// The method has started again.
    pub fn begin_again(&mut self, count: usize) {
        (self.gained, self.reading) = (count, (count, f64::NAN));
        self.next_check = Some(count + self.least_wait(0));
    }
}
