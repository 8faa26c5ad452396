//! Fenchel's files: delimited tables, LIBSVM data, sparse matrices and NumPy arrays in; models and
//! predictions out.
//!
//! [`read`] parses on the current rayon pool or maps an [`Array`] in place. Its errors name the
//! file, the line, the column and the value, and the command-line option that settles a doubt.
//! [`read_share`] deals the same rows out among the ranks of a job.
//! [`Output`] replaces a file in one step, so a failure never leaves half of one. [`image`] reads
//! and writes pictures, stacks and arrays.

mod blocks;
mod categories;
mod checkpoint;
mod compression;
mod data;
mod decimal;
mod error;
mod frame;
pub mod image;
mod labels;
mod libsvm;
mod lista;
mod mapping;
mod matrices;
mod missing;
mod model;
mod mps;
mod npy;
mod number;
mod output;
mod owned;
mod ranks;
mod ratings;
mod request;
mod search;
mod sparse;
mod spreadsheet;
mod table;
mod target;
mod text;
mod texts;
pub mod versioned;

pub use categories::Category;
pub use checkpoint::Points;
pub use data::{Data, Features, read, read_share};
pub use encoding_rs::Encoding;
pub use error::{Error, Place, Result};
pub use frame::find_columns;
pub use lista::{ListaLayer, ListaWeights};
pub use model::{LinearModel, Nonzeros, Predictor, Schema};
pub use mps::{QuadraticProgram, read_mps};
pub use npy::{Array, Entries, is_npy};
pub use number::{DecimalMark, is_missing};
pub use output::{Output, Staged};
pub use owned::OwnedMatrix;
pub use ratings::{RatingColumns, Ratings, find_rating_columns, read_ratings};
pub use request::{Dialect, Format, Missing, Request, TargetKind};
pub use sparse::Sparse;
pub use spreadsheet::{Column, append_csv, printable, write_csv};
pub use target::Class;
