use fenchel_core::{Certificate, Proof, Result};

use super::Family;

/// The best point and the best bound so far, for a method that does not always descend.
pub struct Best {
    pub x: Vec<f64>,
    pub certificate: Certificate,
    lower: f64,
}

impl Best {
    /// At `x`, which has this certificate.
    pub fn new(x: Vec<f64>, certificate: Certificate) -> Self {
        Self { x, certificate, lower: certificate.objective - certificate.gap }
    }

    /// Takes in the certificate of the point `x`.
    pub fn offer(&mut self, certificate: Certificate, x: impl FnOnce() -> Vec<f64>) {
        let Certificate { objective, gap, floor, .. } = certificate;
        if certificate.proof == Proof::Residual {
            // A residual speaks for its own point alone.
            (self.x, self.certificate) = (x(), certificate);
            return;
        }
        let least = if objective <= self.certificate.objective {
            self.x = x();
            objective
        } else {
            self.certificate.objective
        };
        self.lower = self.lower.max(objective - gap);
        self.certificate = Certificate::from_gap(
            least,
            (least - self.lower).max(0.0) + 4.0 * f64::EPSILON * least.abs(),
            floor,
        );
    }
}

impl Family<'_> {
    /// The record of a run from `x`.
    pub(super) fn best_at(&self, x: &[f64]) -> Result<Best> {
        let point = self.point_at(x)?;
        Ok(Best::new(self.x_of(&point), self.unproven(&point)))
    }
}
