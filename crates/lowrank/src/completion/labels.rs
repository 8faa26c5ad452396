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
    /// The name of the column that they came from, if it had one.
    pub title: Option<String>,
    #[serde(skip)]
    places: OnceLock<HashMap<String, u32>>,
}

impl Labels {
    /// Fails if a name is there twice.
    pub fn new(names: Vec<String>) -> Result<Self> {
        let labels = Self { names, integers: false, title: None, places: OnceLock::new() };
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
        (Self { names, integers: true, title: None, places: OnceLock::new() }, places)
    }

    /// Whether they were given as integers.
    pub fn are_integers(&self) -> bool {
        self.integers
    }

    /// The texts.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The line of this name. A whole number is also found with ".0" added or taken away.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_exactly(name).or_else(|| {
            let whole = name.strip_suffix(".0").unwrap_or(name);
            whole.parse::<i128>().ok()?;
            self.find_exactly(whole).or_else(|| self.find_exactly(&format!("{whole}.0")))
        })
    }

    fn find_exactly(&self, name: &str) -> Option<u32> {
        self.places.get_or_init(|| self.names.iter().cloned().zip(0..).collect()).get(name).copied()
    }

    pub(super) fn len(&self) -> usize {
        self.names.len()
    }

    pub(super) fn repeated(&self) -> Option<&String> {
        (0..)
            .zip(&self.names)
            .find(|&(at, name)| self.find_exactly(name) != Some(at))
            .map(|(_, name)| name)
    }
}
