//! The target of each row: a number or a class.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::blocks::extend;
use crate::error::{Place, Result};
use crate::number::Notation;
use crate::ranks::Ranks;
use crate::text::to_name;

const MOST_CLASSES: usize = 1000;

/// A class label.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Class {
    /// The label. Numbers are spelled one way, so that `+1` and `1.0` are both `1`.
    pub name: String,
    /// Where it first occurs.
    pub place: Place,
}

/// The targets of a block, or of all the files so far.
#[derive(Default)]
pub(crate) struct Targets {
    /// Numbers, or positions in `classes`. NaN is missing.
    pub values: Vec<f64>,
    pub classes: Vec<Class>,
    /// The labels as written, so that each spelling is examined once.
    spellings: Vec<(Vec<u8>, usize)>,
}

impl Targets {
    /// The class of a label that has been seen before.
    pub fn known_class(&self, label: &[u8]) -> Option<f64> {
        let known = self.spellings.iter().find(|(spelling, _)| spelling == label);
        known.map(|&(_, class)| class as f64)
    }

    /// The class of a label, which may be new.
    pub fn class(
        &mut self,
        label: &[u8],
        notation: Notation,
        place: impl Fn() -> Place,
    ) -> Result<f64> {
        if let Some(class) = self.known_class(label) {
            return Ok(class);
        }
        let name = match notation.parse(label) {
            // Adding zero makes -0 and 0 one class.
            Some(number) => (number + 0.0).to_string(),

            None => to_name(label).map_err(|reason| place().error(reason))?.to_owned(),
        };
        let class = self.intern(Class { name, place: place() })?;
        self.spellings.push((label.to_vec(), class));
        Ok(class as f64)
    }

    fn intern(&mut self, class: Class) -> Result<usize> {
        if let Some(known) = self.classes.iter().position(|known| known.name == class.name) {
            return Ok(known);
        }
        if self.classes.len() == MOST_CLASSES {
            return Err(class.place.error(format!(
                "the target has more than {MOST_CLASSES} different values, too many for classes"
            )));
        }
        self.classes.push(class);
        Ok(self.classes.len() - 1)
    }

    /// Moves the targets of `part` to the end of these.
    pub fn append(&mut self, part: &mut Self, path: &Path) -> Result<()> {
        part.spellings.clear();
        let positions = part.classes.drain(..).map(|class| self.intern(class));
        renumber(&mut part.values, &positions.collect::<Result<Vec<_>>>()?);
        extend(&mut self.values, &mut part.values, path)
    }

    /// Takes in the classes of all ranks, each with its first place in the files.
    pub fn pool_classes(&mut self, ranks: Ranks) -> Result<()> {
        let all = ranks.gather(Ok(std::mem::take(&mut self.classes)))?;
        for (rank, classes) in all.into_iter().enumerate() {
            let positions = classes.into_iter().map(|class| self.intern(class));
            let positions = positions.collect::<Result<Vec<_>>>()?;
            if rank == ranks.rank() && !positions.iter().copied().eq(0..positions.len()) {
                renumber(&mut self.values, &positions);
            }
        }
        Ok(())
    }

    /// Puts the classes in order: by value if all are numbers, else by their text.
    pub fn sort_classes(&mut self) {
        let first_seen: Vec<_> = self.classes.iter().map(|class| class.name.clone()).collect();
        let value = |class: &Class| Notation::PLAIN.parse(class.name.as_bytes());
        self.classes.sort_by(|a, b| a.name.cmp(&b.name));
        if self.classes.iter().all(|class| value(class).is_some()) {
            self.classes
                .sort_by(|a, b| value(a).unwrap_or(0.0).total_cmp(&value(b).unwrap_or(0.0)));
        }
        let position = |name| self.classes.iter().position(|class| class.name == name);
        let positions: Vec<_> = first_seen.into_iter().filter_map(position).collect();
        renumber(&mut self.values, &positions);
    }
}

/// Gives class `i` the number `positions[i]`. With no classes, the values are numbers and stay.
pub(crate) fn renumber(values: &mut [f64], positions: &[usize]) {
    if !positions.is_empty() {
        let known = values.iter_mut().filter(|value| !value.is_nan());
        known.for_each(|value| *value = positions[*value as usize] as f64);
    }
}
