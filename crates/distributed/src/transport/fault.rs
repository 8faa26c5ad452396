//! One agent's error, as the others hear of it.

use fenchel_core::Error;
use serde::{Deserialize, Serialize};

/// The [`Error::Callback`] that stands for another agent's.
#[derive(Debug)]
pub struct Failure {
    /// What that one says.
    pub cause: String,
    /// The agent, unless all have failed alike.
    pub rank: Option<usize>,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&located(&self.cause, self.rank))
    }
}

impl std::error::Error for Failure {}

fn located(text: &str, rank: Option<usize>) -> String {
    rank.map_or(text.into(), |rank| format!("{text} (on rank {rank})"))
}

/// What can be said of an [`Error`] in a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Invalid {
        argument: String,
        reason: String,
    },
    Failed(String),
    Cancelled,
    /// The agent's program has ended.
    Left,
}

impl From<&Error> for Fault {
    fn from(error: &Error) -> Self {
        match error {
            Error::Invalid { argument, reason } => {
                Self::Invalid { argument: argument.clone(), reason: reason.clone() }
            }
            Error::Callback(cause) => Self::Failed(cause.to_string()),
            Error::Cancelled => Self::Cancelled,
        }
    }
}

/// The error that all agents report: that of the first one with a fault, which it names unless all
/// have the same. An agent whose own code failed keeps that failure, `own`, which says more.
pub fn verdict(faults: &[Option<Fault>], own: Option<Error>) -> Error {
    if let Some(Error::Callback(cause)) = own
        && !cause.is::<Failure>()
    {
        return Error::Callback(cause);
    }
    let first = faults.iter().enumerate().find_map(|(rank, fault)| Some((rank, fault.clone()?)));
    let (rank, fault) = first.unwrap_or((0, Fault::Left));
    let only = faults.iter().any(|other| other.as_ref() != Some(&fault)).then_some(rank);
    match fault {
        Fault::Invalid { argument, reason } => {
            Error::Invalid { argument, reason: located(&reason, only) }
        }
        Fault::Failed(cause) => Error::Callback(Box::new(Failure { cause, rank: only })),
        Fault::Cancelled => Error::Cancelled,
        Fault::Left => Error::Callback(format!("rank {rank} has left the job").into()),
    }
}

/// For agents whose messages do not fit together.
pub const OUT_OF_STEP: &str =
    "the ranks are out of step; each must make the same calls, with the same settings";
