//! The file of a trained LISTA network.

use serde::{Deserialize, Serialize};

use crate::versioned::Versioned;

/// Layers that approach argmin ½‖Az − y‖² + α‖z‖₁.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListaWeights {
    /// The length of a signal y.
    pub features: usize,
    /// The length of a code z.
    pub atoms: usize,
    /// α
    pub alpha: f64,
    /// The layers, in order.
    pub layers: Vec<ListaLayer>,
    /// A, row by row.
    pub dictionary: Vec<f64>,
    /// B, of the same shape, which layers add to A once its columns have unit norm.
    pub correction: Vec<f64>,
}

/// With d the last move, v = z + momentum·d and
/// z⁺ = soft(v + inertia·d + step·(A + mix·B)ᵀ(y − Av), step·threshold·α).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the formula defines them")]
pub struct ListaLayer {
    pub step: f64,
    pub threshold: f64,
    pub momentum: f64,
    pub inertia: f64,
    pub mix: f64,
}

impl ListaWeights {
    /// The most entries of a dictionary, which its file has room for.
    pub const MOST_ENTRIES: usize = 1 << 25;
    /// The most layers.
    pub const MOST_LAYERS: usize = 1000;
    /// The most entries of all layers' matrices.
    pub const MOST_IN_LAYERS: usize = 1 << 29;

    /// The field that is at fault, if one is, and why.
    pub fn fault(&self) -> Option<(&'static str, String)> {
        let Self { features, atoms, alpha, .. } = *self;
        let (entries, depth) = (features.saturating_mul(atoms), self.layers.len());
        if !(1..=Self::MOST_ENTRIES).contains(&entries) {
            let most = Self::MOST_ENTRIES;
            return Some((
                "dictionary",
                format!("must have from 1 to {most} entries, not {entries}"),
            ));
        }
        let most = Self::MOST_LAYERS.min(Self::MOST_IN_LAYERS / entries);
        if !(1..=most).contains(&depth) {
            return Some(("layers", format!("must be from 1 to {most} for this dictionary")));
        }
        if !(alpha >= 0.0 && alpha.is_finite()) {
            return Some(("alpha", format!("must be finite and at least 0, not {alpha}")));
        }
        for (name, matrix) in [("dictionary", &self.dictionary), ("correction", &self.correction)] {
            if matrix.len() != entries {
                return Some((name, format!("has {} entries, not {entries}", matrix.len())));
            }
            if let Some(at) = matrix.iter().position(|entry| !entry.is_finite()) {
                let (row, column) = (at / atoms, at % atoms);
                return Some((name, format!("row {row}, column {column} is {}", matrix[at])));
            }
        }
        let is_sound = |&ListaLayer { step, threshold, momentum, inertia, mix }: &ListaLayer| {
            (step + threshold + momentum + inertia + mix).is_finite() && step.min(threshold) >= 0.0
        };
        let unsound = self.layers.iter().position(|layer| !is_sound(layer))?;
        Some(("layers", format!("layer {unsound} has a number out of range")))
    }
}

impl Versioned for ListaWeights {
    const FORMAT: &'static str = "fenchel-lista";
    const VERSION: u32 = 1;

    fn check(&self) -> Result<(), String> {
        self.fault().map_or(Ok(()), |(field, reason)| Err(format!("{field}: {reason}")))
    }
}
