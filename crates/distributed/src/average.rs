//! The mean of the agents' values, by gossip (Xiao and Boyd, 2004).

use fenchel_core::{Communicator, Error, Result, Traffic};

use crate::analysis::gossip_rounds;
use crate::methods::{Holder, Mixer, check_fixed};
use crate::roll::Roll;
use crate::{Graph, Options, Settings, Team};

/// The rounds between two chances to report a cancellation.
const LONGEST_SILENCE: usize = 10_000;

/// Replaces this agent's `value` by the mean over agents, in rounds of x ← Wx on the graph of the
/// `settings`. Their number is `max_iter`, or else shrinks the distance to the mean by the factor `tol`.
/// The option `chebyshev` accelerates them.
pub fn average(value: &mut [f64], comm: &dyn Communicator, settings: &Settings) -> Result<Traffic> {
    let job = |team: &Team| {
        let (watch, gossip) = (settings.control.start()?, Schedule::of(settings)?);
        check_finite("value", value)?;
        Roll::call(team, settings, ("the value", Some(value.len())), None)?;
        gossip.run(Holder::One(team), value, &|| watch.check().and_then(|()| team.sum(&mut [0.0])))
    };
    Ok(Team::run_along(comm, settings, job)?.1)
}

/// [`average`] for the `values` of all agents. They need not meet first, so only gossip is counted.
pub fn simulate_average(values: &mut [Vec<f64>], settings: &Settings) -> Result<Traffic> {
    let (watch, gossip) = (settings.control.start()?, Schedule::of(settings)?);
    gossip.graph.check_for(values.len())?;
    let length = values[0].len();
    for (rank, value) in values.iter().enumerate() {
        check_finite(&format!("values[{rank}]"), value)?;
        if value.len() != length {
            let reason = format!("entry {rank} has {} numbers, not {length}", value.len());
            return Err(Error::invalid("values", reason));
        }
    }
    let mut all = values.concat();
    gossip.run(Holder::All(&watch), &mut all, &|| Ok(()))?;
    let means = all.chunks(length.max(1));
    values.iter_mut().zip(means).for_each(|(value, mean)| value.copy_from_slice(mean));
    let bytes_sent = gossip.graph.messages(gossip.rounds) * (length * size_of::<f64>()) as u64;
    Ok(Traffic { rounds: gossip.rounds, bytes_sent })
}

fn check_finite(name: &str, value: &[f64]) -> Result<()> {
    match value.iter().position(|entry| !entry.is_finite()) {
        Some(i) => Err(Error::invalid(name, format!("entry {i} is {:?}", value[i]))),
        None => Ok(()),
    }
}

struct Schedule<'s> {
    graph: &'s Graph,
    rounds: usize,
    chebyshev: bool,
}

impl<'s> Schedule<'s> {
    fn of(settings: &Settings<'s>) -> Result<Self> {
        let Settings { graph, control, options, .. } = settings;
        let graph = graph.ok_or_else(|| Error::invalid("graph", "gossip needs one"))?;
        if *options != (Options { chebyshev: options.chebyshev, ..Options::default() }) {
            return Err(Error::invalid("options", "an average takes only chebyshev"));
        }
        let chebyshev = options.chebyshev == Some(true);
        chebyshev.then(|| check_fixed(graph, "chebyshev")).transpose()?;
        let rounds =
            control.max_iter.map_or_else(|| gossip_rounds(graph, control.tol, chebyshev), Ok)?;
        Ok(Self { graph, rounds, chebyshev })
    }

    fn run(
        &self,
        holder: Holder,
        values: &mut [f64],
        pause: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        for done in (0..self.rounds).step_by(LONGEST_SILENCE) {
            if done > 0 {
                pause()?;
            }
            let count = LONGEST_SILENCE.min(self.rounds - done);
            Mixer::new(holder, self.graph, (done, count), self.chebyshev).mix(values)?;
        }
        Ok(())
    }
}
