//! When to certify next. A certificate costs a few iterations, so it is due when the error is
//! expected to meet the tolerance, and often enough to notice if that comes early.

use fenchel_core::{Certificate, Pace, Proof};

/// A method whose steps are costly gives way after this many.
const MOST_COSTLY_STEPS: usize = 150;

pub struct Schedule {
    /// The iteration of the next certificate.
    pub due: usize,
    /// An iteration between a quarter and a half of the run, and a later one, with their errors.
    marks: [(usize, f64); 2],
    least: f64,
    /// The least objective, and the last iteration at which it or the error fell.
    objective: f64,
    gained: usize,
    inquired: usize,
}

impl Schedule {
    pub const START: Self = Self {
        due: 4,
        marks: [(0, f64::INFINITY); 2],
        least: f64::INFINITY,
        objective: f64::INFINITY,
        gained: 0,
        inquired: 0,
    };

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
    pub fn note(&mut self, iteration: usize, certificate: Certificate, tol: f64) -> f64 {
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
        if iteration >= 2 * self.marks[1].0 {
            self.marks = [self.marks[1], (iteration, self.least)];
        }
        let (then, earlier) = self.marks[0];
        let left = self.least.ln() / (earlier / self.least).ln() * (iteration - then) as f64;
        let left = if left > 0.0 { left } else { f64::INFINITY };
        let longest = 3.0 + 3.0 * (iteration as f64).sqrt();
        self.due = iteration + left.clamp(0.25 * longest, longest) as usize;
        left
    }
}
