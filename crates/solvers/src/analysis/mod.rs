//! What working in parallel can gain and what it costs in step length, and what makes a problem
//! that is not convex benign.

mod extremes;
mod incoherence;
mod stationary;

use std::f64::consts::PI;

use fenchel_core::{Error, Result};

pub use incoherence::{incoherence, incoherence_of_factors};
pub use stationary::{Classification, PointKind, classify_hessian, classify_stationary_point};

/// Refuses a `value` outside its `range`.
#[doc(hidden)]
pub fn require(holds: bool, argument: &str, range: &str, value: f64) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::invalid(argument, format!("must be {range}, not {value}")))
    }
}

/// The speed-up on so many `cores` of work of which the share `serial` runs on one (Amdahl, 1967).
pub fn amdahl(serial: f64, cores: f64) -> Result<f64> {
    require((0.0..=1.0).contains(&serial), "serial", "from 0 to 1", serial)?;
    require(cores >= 1.0, "cores", "at least 1", cores)?;
    Ok(1.0 / (serial + (1.0 - serial) / cores))
}

/// β = 1 + (ω − 1)(τ − 1)/(p − 1), by which steps must shrink when `tau` of `p` blocks move at once
/// and no row touches more than `omega` of them (Richtárik and Takáč, 2016).
pub fn coordinate_damping(p: usize, tau: usize, omega: f64) -> Result<f64> {
    require(p >= 1, "p", "at least 1", p as f64)?;
    require((1..=p).contains(&tau), "tau", "from 1 to p", tau as f64)?;
    require((1.0..=p as f64).contains(&omega), "omega", "from 1 to p", omega)?;
    Ok(1.0 + (omega - 1.0) * (tau - 1) as f64 / (p - 1).max(1) as f64)
}

/// The largest step, times L, at which gradient descent on a quadratic is stable when each gradient
/// is `delay` steps old: 2·sin(π/(4·delay + 2)).
pub fn delay_step_limit(delay: f64) -> Result<f64> {
    require(delay >= 0.0, "delay", "at least 0", delay)?;
    Ok(2.0 * (PI / (4.0 * delay + 2.0)).sin())
}
