//! Why a file's contents were refused.

use std::io;

use tiff::TiffError;
use zune_jpeg::errors::DecodeErrors;

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it ends too soon, so it is truncated or damaged")]
    Truncated,
    #[error("{0}")]
    Other(String),
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Other(cause)
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        Self::Other(cause.into())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::Truncated,
            _ => error.to_string().into(),
        }
    }
}

impl From<png::DecodingError> for Fault {
    fn from(error: png::DecodingError) -> Self {
        match error {
            png::DecodingError::IoError(error) => error.into(),
            error => error.to_string().into(),
        }
    }
}

impl From<TiffError> for Fault {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::FormatError(error) => error.to_string().into(),
            TiffError::UnsupportedError(error) => error.to_string().into(),
            error => error.to_string().into(),
        }
    }
}

impl From<DecodeErrors> for Fault {
    fn from(error: DecodeErrors) -> Self {
        match error.is_recoverable_eof() {
            true => Self::Truncated,
            false => error.to_string().trim().into(),
        }
    }
}
