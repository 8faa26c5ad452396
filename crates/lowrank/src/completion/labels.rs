//! The names of a matrix's rows, or of its columns.

use std::collections::HashMap;
use std::sync::OnceLock;

use fenchel_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// Distinct texts, in the order of the lines that they name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Labels {
    names: Vec<String>,
    integers: bool,
    #[serde(skip)]
    places: OnceLock<HashMap<String, u32>>,
}

impl Labels {
    /// Fails if a name is there twice.
    pub fn new(names: Vec<String>) -> Result<Self> {
        let labels = Self { names, integers: false, places: OnceLock::new() };
        match labels.repeated() {
            Some(name) => Err(Error::invalid("labels", format!("two of them read {name:?}"))),
            None => Ok(labels),
        }
    }

    /// The distinct `ids`, in the order in which they come, and the place of each id among them.
    pub fn of_integers(ids: &[i64]) -> (Self, Vec<u32>) {
        let (mut names, mut seen) = (Vec::new(), HashMap::new());
        let place = |&id: &i64| {
            *seen.entry(id).or_insert_with(|| {
                names.push(id.to_string());
                names.len() as u32 - 1
            })
        };
        let places = ids.iter().map(place).collect();
        (Self { names, integers: true, places: OnceLock::new() }, places)
    }

    /// Whether they were given as integers.
    pub fn are_integers(&self) -> bool {
        self.integers
    }

    /// The texts.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The line of this name.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.places.get_or_init(|| self.names.iter().cloned().zip(0..).collect()).get(name).copied()
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn repeated(&self) -> Option<&String> {
        (0..).zip(&self.names).find(|&(at, name)| self.find(name) != Some(at)).map(|(_, name)| name)
    }
}
