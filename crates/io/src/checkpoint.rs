//! Checkpoint files.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::versioned::{self, Versioned};

/// What the reader of versioned files takes, with room for the rest.
const MOST_BYTES: usize = 2000 << 20;

/// The contents of a checkpoint: which problem it belongs to, and points by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Points {
    /// The problem, in words.
    pub description: String,
    /// Numbers that tell it from others.
    pub measures: Vec<f64>,
    points: BTreeMap<String, Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Point {
    length: usize,
    /// In Base64, a bit for each entry, lowest first, that says whether it is not zero.
    support: String,
    /// In Base64, those entries as little-endian doubles.
    values: String,
}

impl Point {
    /// Each entry that is not zero, after its place; `None` if the parts do not fit together.
    fn nonzeros(&self) -> Option<Vec<(usize, f64)>> {
        let [support, values] =
            [&self.support, &self.values].map(|text| BASE64_STANDARD.decode(text));
        let (support, values) = (support.ok()?, values.ok()?);
        let (values, rest) = values.as_chunks::<8>();
        let places = (0..8 * support.len()).filter(|at| support[at / 8] >> (at % 8) & 1 == 1);
        let nonzeros: Vec<_> =
            places.clone().zip(values.iter().map(|&bytes| f64::from_le_bytes(bytes))).collect();
        let is_whole = support.len() == self.length.div_ceil(8)
            && rest.is_empty()
            && places.count() == values.len();
        (is_whole && nonzeros.iter().all(|&(at, value)| at < self.length && value.is_finite()))
            .then_some(nonzeros)
    }
}

impl Points {
    /// No points yet.
    pub fn new(description: &str, measures: &[f64]) -> Self {
        Self { description: description.into(), measures: measures.into(), points: BTreeMap::new() }
    }

    /// Reads a checkpoint file.
    pub fn load(path: &Path) -> Result<Self> {
        versioned::read(path)
    }

    /// Writes a checkpoint file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        versioned::write(self, out)
    }

    /// The point of this name, if it has this length.
    pub fn get(&self, name: &str, length: usize) -> Option<Vec<f64>> {
        let nonzeros = self.points.get(name).filter(|point| point.length == length)?.nonzeros()?;
        let mut x = vec![0.0; length];
        nonzeros.into_iter().for_each(|(at, value)| x[at] = value);
        Some(x)
    }

    /// Adds or replaces a point.
    pub fn insert(&mut self, name: &str, x: &[f64]) {
        let bits =
            |eight: &[f64]| eight.iter().rev().fold(0, |bits, &t| bits << 1 | u8::from(t != 0.0));
        let support: Vec<u8> = x.chunks(8).map(bits).collect();
        let values: Vec<u8> =
            x.iter().filter(|&&t| t != 0.0).flat_map(|t| t.to_le_bytes()).collect();
        let [support, values] = [support, values].map(|bytes| BASE64_STANDARD.encode(bytes));
        self.points.insert(name.into(), Point { length: x.len(), support, values });
    }
}

impl Versioned for Points {
    const FORMAT: &'static str = "fenchel-checkpoint";
    const VERSION: u32 = 1;

    fn check(&self) -> std::result::Result<(), String> {
        if self.points.values().map(|point| point.support.len() + point.values.len()).sum::<usize>()
            > MOST_BYTES
        {
            return Err(format!("its points are past the limit of {} MiB", MOST_BYTES >> 20));
        }
        if !self.measures.iter().all(|measure| measure.is_finite()) {
            return Err("a measure of the problem is not finite".into());
        }
        match self.points.iter().find(|(_, point)| point.nonzeros().is_none()) {
            Some((name, _)) => Err(format!("the point {name:?} is incomplete")),
            None => Ok(()),
        }
    }
}
