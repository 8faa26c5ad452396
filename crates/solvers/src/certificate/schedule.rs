//! When to certify next. A certificate costs a few iterations, so it is due when the error is
//! expected to meet the tolerance, and often enough to notice if that comes early.

use fenchel_core::{Certificate, Pace, Proof};
use fenchel_kernels::Real;

/// A method whose steps are costly gives way after this many.
const MOST_COSTLY_STEPS: usize = 150;
/// The most iterations between certificates where a method's own residual is followed.
const LONGEST_WAIT: usize = 200;

/// A certificate's error in units of the tolerance, with the method's own residual then.
#[derive(Clone, Copy)]
struct Reading {
    iteration: usize,
    error: f64,
    hint: Option<f64>,
}

pub struct Schedule {
    /// The next certificate is due by this iteration, or from the second once the method's own
    /// residual is below the third.
    due: usize,
    earliest: usize,
    awaited: f64,
    /// A reading between a quarter and a half of the run, a later one, and the latest.
    marks: [Reading; 3],
    /// The least error and objective, and the last iteration at which either fell.
    least: f64,
    objective: f64,
    gained: usize,
    inquired: usize,
}

impl Schedule {
    pub const START: Self = Self {
        due: 4,
        earliest: 0,
        awaited: 0.0,
        marks: [Reading { iteration: 0, error: f64::INFINITY, hint: None }; 3],
        least: f64::INFINITY,
        objective: f64::INFINITY,
        gained: 0,
        inquired: 0,
    };

    pub fn is_due(&self, iteration: usize, hint: Option<f64>) -> bool {
        iteration >= self.due
            || (iteration >= self.earliest && hint.is_some_and(|hint| hint < self.awaited))
    }

    /// The next certificate is due at `iteration` at the latest.
    pub fn bring_forward(&mut self, iteration: usize) {
        self.due = self.due.min(iteration);
    }

    /// For a run that will not stop on its error: the certificates serve only to notice divergence.
    pub fn put_off(&mut self, iteration: usize) {
        self.due = 2 * iteration;
    }

    /// Whether the method has stopped gaining. It says so before the driver would end the run.
    pub fn is_idle(&self, iteration: usize, pace: Pace) -> bool {
        let crawls = pace != Pace::FirstOrder && iteration >= MOST_COSTLY_STEPS;
        crawls || 3 * (iteration - self.gained) >= 2 * pace.patience(self.gained)
    }

    /// Whether to look for signs that there is no solution: each time the run has doubled.
    pub fn is_inquiry_due(&mut self, iteration: usize, pace: Pace) -> bool {
        let first = if pace == Pace::FirstOrder { 32 } else { 4 };
        let is_due = iteration >= first.max(2 * self.inquired);
        self.inquired = if is_due { iteration } else { self.inquired };
        is_due
    }

    /// Takes in a certificate. Returns the iterations left at the present rate.
    pub fn note(
        &mut self,
        iteration: usize,
        certificate: Certificate,
        hint: Option<f64>,
        tol: f64,
    ) -> f64 {
        let tol = tol.max(f64::EPSILON);
        let error = match certificate.proof {
            Proof::Gap => certificate.gap / certificate.target(tol),
            Proof::Residual => certificate.residual / tol,
        };
        let error = error.max(certificate.infeasibility / tol);
        let is_lower = certificate.objective < self.objective - 1e-14 * certificate.objective.abs();
        if is_lower || error < 0.99 * self.least {
            self.gained = iteration;
        }
        (self.least, self.objective) =
            (self.least.min(error), self.objective.min(certificate.objective));

        let before = std::mem::replace(&mut self.marks[2], Reading { iteration, error, hint });
        if iteration >= 2 * self.marks[1].iteration {
            self.marks[0] = std::mem::replace(
                &mut self.marks[1],
                Reading { iteration, error: self.least, hint },
            );
        }
        let earlier = self.marks[0];
        let left = self.least.ln() / (earlier.error / self.least).ln()
            * (iteration - earlier.iteration) as f64;
        let left = if left > 0.0 { left } else { f64::INFINITY };
        let wait = 3.0 + 3.0 * (iteration as f64).sqrt();
        self.earliest = iteration + (0.1 * wait) as usize + 1;
        self.due = iteration + left.clamp(0.25 * wait, wait) as usize;
        if let Some(hint) = hint {
            // A gap goes as the residual or as its square, and the last two readings tell which.
            let power = (before.error / error).ln() / (before.hint.unwrap_or(f64::NAN) / hint).ln();
            self.awaited = hint / error.powf(1.0 / power.within(1.0, 2.0));
            let longest = (2 * iteration).min(LONGEST_WAIT) as f64;
            self.due = iteration + (1.5 * left).min(longest).max(wait) as usize;
        }
        left
    }
}
