//! Why a command gave no result.

use crate::Exit;

pub type Result<T> = std::result::Result<T, Failure>;

/// The arguments that a packed failure is blamed on. The library has none of these names.
const INPUT: &str = "the input";
const USAGE: &str = "the usage";

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    pub fn exit(&self) -> Exit {
        match self {
            Self::Input(_) => Exit::BadInput,
            Self::Usage(_) => Exit::BadUsage,
        }
    }

    /// As an error that can pass between ranks, and converts back to this.
    pub fn pack(self) -> fenchel::Error {
        match self {
            Self::Input(reason) => fenchel::Error::invalid(INPUT, reason),
            Self::Usage(reason) => fenchel::Error::invalid(USAGE, reason),
        }
    }
}

impl From<fenchel_io::Error> for Failure {
    fn from(error: fenchel_io::Error) -> Self {
        match error {
            fenchel_io::Error::Usage(reason) => Self::Usage(reason),
            fenchel_io::Error::Comm(error) => error.into(),
            error => Self::Input(error.to_string()),
        }
    }
}

impl From<fenchel::Error> for Failure {
    /// Puts the command line's words in place of the library's names for its arguments.
    fn from(error: fenchel::Error) -> Self {
        let fenchel::Error::Invalid { argument, reason } = error else {
            return Self::Input(error.to_string());
        };
        let subject = match argument.as_str() {
            INPUT | "comm" | "checkpoint" | "model" => return Self::Input(reason),
            USAGE => return Self::Usage(reason),
            "solver" => return Self::Usage(format!("--method: {reason}")),
            "X" => "the features",
            "y" => "the target",
            "sample_weight" => "the weights",
            "cv" => "cross-validation",
            option => return Self::Usage(format!("--{}: {reason}", option.replace('_', "-"))),
        };
        Self::Input(format!("{subject}: {reason}"))
    }
}

impl From<fenchel::MatrixError> for Failure {
    fn from(error: fenchel::MatrixError) -> Self {
        fenchel::Error::from(error).into()
    }
}
