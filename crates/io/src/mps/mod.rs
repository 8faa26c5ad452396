//! Linear and quadratic programs in the MPS and QPS formats, in fixed or free form.

mod fields;
mod model;
mod sections;

use std::path::Path;

use encoding_rs::Encoding;

use crate::error::{Place, Result};
use crate::sparse::Sparse;
use crate::text::Text;
use fields::Form;

const LONGEST_FILE: u64 = 4 << 30;
const ONLY_MPS: &str = "save the problem in the MPS or QPS format, since no other is read";

/// Minimize ½xᵀPx + qᵀx + constant with l ≤ Ax ≤ u.
#[derive(Clone, Debug, PartialEq)]
pub struct QuadraticProgram {
    /// The name on the NAME line.
    pub name: String,
    /// The names of the variables.
    pub variables: Vec<String>,
    /// The names of the first rows of A. A row for the bounds of each variable follows them.
    pub constraints: Vec<String>,
    /// Whether the file maximizes. P, q and the constant are then the negatives of its own.
    pub maximizes: bool,
    /// The upper triangle of P.
    pub p: Sparse,
    /// The linear costs.
    pub q: Vec<f64>,
    /// Added to the objective.
    pub constant: f64,
    /// The constraints, and then the identity.
    pub a: Sparse,
    /// The lower bounds.
    pub l: Vec<f64>,
    /// The upper bounds.
    pub u: Vec<f64>,
    /// What was read by a convention that not all programs share.
    pub notes: Vec<String>,
}

/// What is wrong, and on which line.
struct Fault {
    line: usize,
    reason: String,
}

/// Reads a file, which may be compressed, or standard input for `-`.
///
/// Fields are taken to lie between blanks. Only if that fails are they taken from the columns of the
/// fixed form, in which names may hold spaces.
pub fn read_mps(path: &Path, encoding: Option<&'static Encoding>) -> Result<QuadraticProgram> {
    let mut text = Text::open_or_advise(path, encoding, |_| ONLY_MPS)?;
    while !text.ended {
        if text.pending.len() as u64 >= LONGEST_FILE {
            return Err(Place::file(path).error("the text is longer than the limit of 4 GiB"));
        }
        text.read_more()?;
    }
    let outcome = sections::read(&text.pending, Form::Free).or_else(|free| {
        let fixed = sections::read(&text.pending, Form::Fixed);
        fixed.map_err(|fixed| if fixed.line > free.line { fixed } else { free })
    });
    outcome.map_err(|fault| Place::line(path, fault.line).error(fault.reason))
}
