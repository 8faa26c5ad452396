//! What talking costs.

use fenchel_core::Result;
use fenchel_solvers::analysis::require;

use crate::Graph;

/// The row-major mixing matrix W of the graph's first round.
pub fn mixing_matrix(graph: &Graph) -> Vec<f64> {
    graph.mixing_matrix(0)
}

/// 1 − λ, where λ is the [contraction](Graph::contraction) of a round of gossip.
pub fn spectral_gap(graph: &Graph) -> f64 {
    1.0 - graph.contraction()
}

/// The rounds of gossip that are sure to shrink the distance to the average by the factor `tol`,
/// plain or with Chebyshev's acceleration.
pub fn gossip_rounds(graph: &Graph, tol: f64, chebyshev: bool) -> Result<usize> {
    require(tol > 0.0 && tol <= 1.0, "tol", "above 0 and at most 1", tol)?;
    graph.check()?;
    let lambda = graph.contraction();
    let rounds = match chebyshev {
        true => crate::methods::check_fixed(graph, "chebyshev")
            .map(|()| (1.0 / tol).acosh() / (1.0 / lambda).acosh())?,
        false => tol.ln() / lambda.ln(),
    };
    let periods = (rounds / graph.period() as f64).ceil() as usize;
    Ok(graph.period() * periods.max(usize::from(tol < 1.0 && graph.agents() > 1)))
}

/// The seconds that a ring all-reduce of so many `bytes` takes: 2(m − 1) messages of `bytes`/m from
/// each of m `agents`, at a `bandwidth` in bytes a second and a `latency` in seconds.
pub fn allreduce_time(bytes: f64, agents: usize, bandwidth: f64, latency: f64) -> Result<f64> {
    require(bytes >= 0.0 && bytes.is_finite(), "bytes", "finite and at least 0", bytes)?;
    require(agents >= 1, "agents", "at least 1", agents as f64)?;
    require(bandwidth > 0.0, "bandwidth", "positive", bandwidth)?;
    require(latency >= 0.0 && latency.is_finite(), "latency", "finite and at least 0", latency)?;
    Ok(2.0 * (agents - 1) as f64 * (latency + bytes / agents as f64 / bandwidth))
}
