use fenchel_kernels::{Interrupted, MatrixError};

/// Why no solution was returned. Falling short of the tolerance is a [`Status`](crate::Status).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument cannot be used.
    #[error("{argument}: {reason}")]
    Invalid {
        /// The argument's name.
        argument: String,
        /// What is wrong with it, and where.
        reason: String,
    },
    /// The caller's own code failed, with this error.
    #[error(transparent)]
    Callback(Box<dyn std::error::Error + Send + Sync>),
    /// [`Control::cancel`](crate::Control::cancel) returned `true`.
    #[error("cancelled")]
    Cancelled,
}

/// A result with Fenchel's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(argument: &str, reason: impl Into<String>) -> Self {
        Self::Invalid { argument: argument.into(), reason: reason.into() }
    }
}

impl From<MatrixError> for Error {
    fn from(error: MatrixError) -> Self {
        Self::invalid("X", error.to_string())
    }
}

impl From<Interrupted> for Error {
    fn from(_: Interrupted) -> Self {
        Self::Cancelled
    }
}
