//! What agents tell each other before a fit: the shape of their rows, and what they were asked for.

use fenchel_core::{Communicator, Error, Result};
use fenchel_distributed::Team;
use fenchel_solvers::Extent;
use serde::{Deserialize, Serialize};

use super::signature::{Signature, digest};
use super::{Coefficients, Dataset, Objective, Options};

#[derive(Deserialize, Serialize)]
struct Greeting {
    extent: Extent,
    /// The targets in a row, if there are rows.
    targets: Option<usize>,
    is_watched: bool,
    /// What must be the same on all agents, in words, each after the argument that it is of.
    settings: Vec<(String, String)>,
}

/// What the agents have agreed on.
pub(super) struct Agreement {
    pub extent: Extent,
    pub targets: usize,
    /// Whether any has a time limit or a callback, so that they must vote on going on.
    pub votes: bool,
}

impl Agreement {
    /// For a call with so many `folds`.
    pub fn reach(
        team: &Team,
        (objectives, data, options): (&[Objective], &Dataset, &Options),
        folds: usize,
    ) -> Result<Self> {
        let (control, Signature { words, probes, strengths }) =
            (&options.control, Signature::of(objectives, options, data.x.columns())?);
        let numbers_of = |own: &Coefficients| own.to_dense().into_iter().chain([own.intercept]);
        let start = options
            .start
            .iter()
            .flat_map(|start| start.iter())
            .try_for_each(|own| own.check_width("start", data.x.columns()));
        let start =
            start.map(|()| digest(options.start.into_iter().flatten().flat_map(numbers_of)))?;
        let settings = [
            ("X", format!("{} columns", data.x.columns())),
            ("model", words),
            ("model", format!("functions of digest {:x}", digest(probes))),
            (
                "model",
                format!(
                    "the strength {} (digest {:x})",
                    strengths[0],
                    digest(strengths.iter().copied())
                ),
            ),
            ("start", format!("coefficients of digest {start:x}")),
            ("cv", format!("{folds} folds")),
            ("tol", control.tol.to_string()),
            ("max_iter", control.max_iter.map_or("none".into(), |most| most.to_string())),
            ("seed", control.seed.to_string()),
            ("checkpoint", if options.checkpoint.is_some() { "one" } else { "none" }.into()),
        ];
        let greetings = team.gather(&Greeting {
            extent: Extent::of(&data.x),
            targets: data.y.len().checked_div(data.x.rows()),
            is_watched: control.time_limit.is_some() || control.callback.is_some(),
            settings: settings.map(|(argument, words)| (argument.into(), words)).into(),
        })?;
        let differ = |argument: &str, (first, rank): (usize, usize), ours: &str, theirs: &str| {
            Err(Error::invalid(
                argument,
                format!(
                    "must be the same on all ranks, but rank {first} has {ours} and rank {rank} has {theirs}"
                ),
            ))
        };
        let mut widths = greetings
            .iter()
            .enumerate()
            .filter_map(|(rank, own)| Some((rank, own.targets.filter(|&targets| targets > 0)?)));
        let (first, targets) = widths.next().unwrap_or((0, 1));
        if let Some((rank, other)) = widths.find(|&(_, other)| other != targets) {
            return differ(
                "y",
                (first, rank),
                &format!("{targets} targets in a row"),
                &other.to_string(),
            );
        }
        for (rank, greeting) in greetings.iter().enumerate() {
            if let Some((ours, theirs)) = greetings[0]
                .settings
                .iter()
                .zip(&greeting.settings)
                .find(|(ours, theirs)| ours != theirs)
            {
                return differ(&ours.0, (0, rank), &ours.1, &theirs.1);
            }
        }
        let extent =
            greetings[1..].iter().fold(greetings[0].extent, |all, own| all.join(own.extent));
        if extent.rows == 0 {
            return Err(Error::invalid(
                "X",
                format!("has no rows on any of the {} ranks", team.size()),
            ));
        }
        Ok(Self { extent, targets, votes: greetings.iter().any(|own| own.is_watched) })
    }
}
