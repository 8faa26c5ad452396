//! The ridge that keeps the fills of missing entries in bounds.
//!
//! Without one, a component may grow without end where only holes would show it. This one is that of
//! a Gaussian prior: the variance of the noise, which the loss reveals, over that of a factor's
//! entries. It has no units of its own, and it vanishes as a fit becomes exact.

use super::data::Data;
use crate::tall::Tall;

/// However many entries the factors have, this share of the observed ones is taken to show noise.
const LEAST_FREEDOM: f64 = 0.25;

/// The ridge for each unit of loss, on both factors. Only its geometric mean over the two matters.
pub fn rate_for_both(data: &Data, [w, h]: &[Tall; 2]) -> f64 {
    let rank = h.columns() as f64;
    let unknowns = rank * (w.rows() + h.rows()) as f64;
    noise_per_loss(data, unknowns) * (rank / data.mean_square).sqrt()
}

/// The same on W alone, whose entries have the size that H leaves to them.
pub fn rate_for_weights(data: &Data, [w, h]: &[Tall; 2]) -> f64 {
    let squares: f64 = h.column_squares(|_| 1.0).iter().sum();
    let unknowns = (w.rows() * h.columns()) as f64;
    noise_per_loss(data, unknowns) * squares / h.rows() as f64 / data.mean_square
}

fn noise_per_loss(data: &Data, unknowns: f64) -> f64 {
    2.0 / (data.observed - unknowns).max(LEAST_FREEDOM * data.observed).max(1.0)
}
