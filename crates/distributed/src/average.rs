//! The mean of the agents' values, by gossip (Xiao and Boyd, 2004).

use fenchel_core::{Communicator, Error, Result, Traffic};

use crate::analysis::gossip_rounds;
use crate::methods::{Mixer, check_fixed};
use crate::roll::Roll;
use crate::simulation::simulated;
use crate::{Options, Settings, Team};

/// The rounds between two chances to report a cancellation.
const LONGEST_SILENCE: usize = 10_000;

/// Replaces this agent's `value` by the mean over agents, in rounds of x ← Wx on the graph of the
/// `settings`. Their number is `max_iter`, or else shrinks the distance to the mean by the factor `tol`.
/// The option `chebyshev` accelerates them.
pub fn average(value: &mut [f64], comm: &dyn Communicator, settings: &Settings) -> Result<Traffic> {
    let graph = settings.graph.ok_or_else(|| Error::invalid("graph", "gossip needs one"))?;
    let job = |team: &Team| {
        let (watch, chebyshev) = (settings.control.start()?, settings.options.chebyshev);
        if settings.options != (Options { chebyshev, ..Options::default() }) {
            return Err(Error::invalid("options", "an average takes only chebyshev"));
        } else if let Some(i) = value.iter().position(|entry| !entry.is_finite()) {
            return Err(Error::invalid("value", format!("entry {i} is {:?}", value[i])));
        }
        let chebyshev = chebyshev == Some(true);
        chebyshev.then(|| check_fixed(graph, "chebyshev")).transpose()?;
        Roll::call(team, settings, ("the value", Some(value.len())), None)?;
        let rounds = settings.control.max_iter;
        let rounds =
            rounds.map_or_else(|| gossip_rounds(graph, settings.control.tol, chebyshev), Ok)?;
        for done in (0..rounds).step_by(LONGEST_SILENCE) {
            if done > 0 {
                watch.check().and_then(|()| team.sum(&mut [0.0]))?;
            }
            let count = LONGEST_SILENCE.min(rounds - done);
            Mixer::new(team, graph, (done, count), chebyshev).mix(value)?;
        }
        Ok(())
    };
    Ok(Team::run_along(comm, Some(graph), job)?.1)
}

/// [`average`], with a thread for each of the `values`.
pub fn simulate_average(values: &mut [Vec<f64>], settings: &Settings) -> Result<Traffic> {
    let results = simulated(values.len(), settings, &|comm, settings| {
        let mut value = values[comm.rank()].clone();
        average(&mut value, comm, settings).map(|traffic| (value, traffic))
    })?;
    let traffic = results[0].1;
    values.iter_mut().zip(results).for_each(|(value, (mean, _))| *value = mean);
    Ok(traffic)
}
