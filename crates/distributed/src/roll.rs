//! The first round of a job, in which agents make sure that they were given the same one.

use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};

use fenchel_core::{Communicator, Error, Reduction, Result};

use crate::{Graph, Settings, Team};

/// What all agents know after the roll call.
#[derive(Clone, Copy)]
pub struct Roll {
    /// The length of the vector that they share.
    pub length: usize,
    /// Whether any has a time limit, a callback or a trace.
    pub is_timed: bool,
    pub has_callback: bool,
    pub is_traced: bool,
}

/// A number that differs between values.
pub fn digest(value: impl Debug) -> f64 {
    let mut hasher = DefaultHasher::new();
    format!("{value:?}").hash(&mut hasher);
    (hasher.finish() >> 12) as f64
}

impl Roll {
    /// The vector that they share has a `name`, and a `length` that some agents may not know. `start`
    /// is the start, if that must be the same on all.
    pub fn call(
        team: &Team,
        settings: &Settings,
        (name, length): (&str, Option<usize>),
        start: Option<&[f64]>,
    ) -> Result<Self> {
        let control = &settings.control;
        let items = [
            ("method", digest(settings.method)),
            ("options", digest(&settings.options)),
            ("graph", digest(settings.graph.map(Graph::digest))),
            ("tol", digest(control.tol)),
            ("max_iter", digest(control.max_iter)),
            ("seed", digest(control.seed)),
            ("checkpoint", digest(settings.checkpoint.is_some())),
            ("x0", digest(start)),
        ];
        let wishes = [
            control.time_limit.is_some(),
            control.callback.is_some() || settings.observer.is_some(),
            control.trace,
        ];
        let mut values = wishes.map(f64::from).to_vec();
        values.extend(length.map_or([f64::MIN; 2], |length| [length as f64, -(length as f64)]));
        values.extend(items.iter().flat_map(|&(_, digest)| [digest, -digest]));
        team.all_reduce(&mut values, Reduction::Max)?;

        let (wishes, ranges) = values.split_at(wishes.len());
        let (longest, shortest) = (ranges[0], -ranges[1]);
        if longest < 0.0 {
            let reason = format!("is needed, since no agent's terms fix the length of {name}");
            return Err(Error::invalid("x0", reason));
        } else if longest != shortest {
            let reason =
                format!("{name} has {shortest} entries on one rank, and {longest} on another");
            return Err(Error::invalid("local", reason));
        }
        let mut ranges = items.iter().zip(ranges[2..].chunks(2));
        if let Some(((name, _), _)) = ranges.find(|(_, range)| range[0] != -range[1]) {
            return Err(differs(name));
        }
        team.follow_graph();
        let [is_timed, has_callback, is_traced] = [0, 1, 2].map(|k| wishes[k] > 0.0);
        Ok(Self { length: longest as usize, is_timed, has_callback, is_traced })
    }
}

/// For an `argument` that the agents do not agree on.
pub fn differs(argument: &str) -> Error {
    Error::invalid(argument, "differs between the ranks; each must give the same")
}
