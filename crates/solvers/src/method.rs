use std::str::FromStr;

use fenchel_core::Error;
use serde::de::value::{self, StrDeserializer};
use serde::{Deserialize, Serialize};

/// The method table: every name that a user can type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Chosen from the problem's structure and shape.
    #[default]
    Auto,
    /// Coordinate descent on a working set, finished by Newton steps on the support.
    Cd,
    /// Proximal Newton steps on all columns, for tall data.
    Newton,
}

impl Method {
    /// The names that [`FromStr`] accepts.
    pub const NAMES: &[&str] = &["auto", "cd", "newton"];
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::deserialize(StrDeserializer::<value::Error>::new(name)).map_err(|_| {
            Error::invalid(
                "method",
                format!("must be one of {}, not {name:?}", Self::NAMES.join(", ")),
            )
        })
    }
}
