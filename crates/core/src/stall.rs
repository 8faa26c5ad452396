//! Telling a run that has stopped making progress from one that is only slow.

use crate::Certificate;

/// The iterations in which a falling objective keeps a run of [`Pace::Patchy`] alive.
const LONGEST_SEARCH: usize = 1000;

/// How a method's progress is spread over its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Each step solves a model, and gains until rounding stops it.
    Newton,
    /// As `Newton`, but the gap can stay as large as the objective until the patches of the loss
    /// that hold the solution are found.
    Patchy,
    /// Costly steps follow a path that may lead away from the best point for a while.
    Path,
    /// Steps are cheap, and long stretches of them may gain nothing that shows.
    FirstOrder,
}

impl Pace {
    /// The iterations without a gain that end a run whose last gain was at `gained`.
    pub fn patience(self, gained: usize) -> usize {
        match self {
            Self::Newton | Self::Patchy => 6,
            Self::Path => 40,
            Self::FirstOrder => 500 + 2 * gained,
        }
    }

    /// The most iterations that the error may take to halve: beyond it a run only crawls.
    fn longest_halving(self, is_limited: bool) -> usize {
        match self {
            Self::Newton | Self::Patchy | Self::Path => 100,
            Self::FirstOrder if is_limited => usize::MAX,
            Self::FirstOrder => 200_000,
        }
    }
}

/// The lowest objective and errors seen, and when they fell.
pub(crate) struct Record {
    pace: Pace,
    /// Whether a limit will end the run anyway.
    is_limited: bool,
    objective: f64,
    errors: [f64; 3],
    gained: usize,
    /// The errors when each last halved, and the last iteration at which one did.
    milestones: [f64; 3],
    halved: usize,
    /// The objective when it last fell by a part that counts as much.
    level: f64,
}

impl Record {
    pub fn new(pace: Pace, is_limited: bool) -> Self {
        let (objective, errors) = (f64::INFINITY, [f64::INFINITY; 3]);
        Self {
            pace,
            is_limited,
            objective,
            errors,
            gained: 0,
            milestones: errors,
            halved: 0,
            level: objective,
        }
    }

    pub fn has_stalled(&mut self, iteration: usize, now: Certificate) -> bool {
        if now.objective < self.objective - 4.0 * f64::EPSILON * now.objective.abs() {
            self.gained = iteration;
        }
        self.objective = self.objective.min(now.objective);
        let is_searching = self.pace == Pace::Patchy && iteration < LONGEST_SEARCH;
        if is_searching && now.objective + 1e-5 * now.objective.abs() < self.level {
            (self.level, self.halved) = (now.objective, iteration);
        }
        // An infeasible point can have any gap and residual, so those count only with its violation.
        let gap = now.gap / now.objective.abs().max(now.floor).max(f64::MIN_POSITIVE);
        let errors = [gap, now.residual, 0.0].map(|error| error.max(now.infeasibility));
        let is_newton = matches!(self.pace, Pace::Newton | Pace::Patchy);
        let errors = if is_newton { [now.gap, errors[1], errors[2]] } else { errors };
        for (k, error) in errors.into_iter().enumerate() {
            // Small gains add up where there are many steps.
            let is_gain = error < 0.99 * self.errors[k];
            if is_gain || is_newton {
                self.errors[k] = self.errors[k].min(error);
            }
            if is_gain {
                self.gained = iteration;
            }
            if error < 0.5 * self.milestones[k] {
                (self.milestones[k], self.halved) = (error, iteration);
            }
        }
        iteration - self.gained >= self.pace.patience(self.gained)
            || iteration - self.halved >= self.pace.longest_halving(self.is_limited)
    }
}
