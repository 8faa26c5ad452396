//! Ratings: a user, an item and a number on each row.

mod columns;
mod matrix;

use std::path::Path;

use crate::error::{Error, Place, Result};
use crate::request::{Dialect, Format, Missing, Request};
use crate::table::parquet::Parquet;
use crate::table::{Header, Rows, Rules, Sample, has_double_colons};
use crate::text::Text;
pub use columns::find_rating_columns;

pub(crate) const IF_WIDE: &str = "if the table has a column for each item, reshape it to a row \
    for each rating, as pandas's melt and R's pivot_longer do";

/// Which columns to read, each by its name or its position from 1. One that is left out is found
/// by its usual names, or else by its place among the first three.
#[derive(Clone, Debug, Default)]
pub struct RatingColumns {
    /// The column of users.
    pub user: Option<String>,
    /// The column of items.
    pub item: Option<String>,
    /// The column of ratings.
    pub rating: Option<String>,
    /// The columns to leave out.
    pub ignore: Vec<String>,
    /// Whether the ratings are read, or only the pairs, as when predicting.
    pub needs_rating: bool,
    /// Whether a table's row with no rating is an error, rather than NaN.
    pub refuses_gaps: bool,
}

impl RatingColumns {
    fn request(&self, dialect: Dialect) -> Request {
        let missing = if self.refuses_gaps { Missing::Error } else { Missing::Drop };
        Request { dialect, missing, ..Request::default() }
    }

    fn names_columns(&self) -> bool {
        [&self.user, &self.item, &self.rating].iter().any(|name| name.is_some())
            || !self.ignore.is_empty()
    }
}

/// The rows of some files of ratings, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ratings {
    /// The distinct users, in the order in which they first appear.
    pub users: Vec<String>,
    /// The distinct items, likewise.
    pub items: Vec<String>,
    /// Each row's position in `users`.
    pub rows: Vec<u32>,
    /// Each row's position in `items`.
    pub columns: Vec<u32>,
    /// Each row's rating: finite, or NaN where it is missing. Empty if none is needed.
    pub values: Vec<f64>,
    /// The names of the columns that were read: the users', the items' and any ratings'.
    pub names: Vec<String>,
    /// What the reader passed over or assumed, for the user to see.
    pub notes: Vec<String>,
}

/// Reads tables of ratings as one. Ids are any text, kept as typed but for the spaces around them.
///
/// The files may be written in any way that [`read`](crate::read) takes, or with `::` between fields.
/// Or there may be one matrix, sparse or with NaN at its holes, whose rows are the users and whose
/// columns are the items. Their ids count from 1 in a Matrix Market file, and else from 0.
pub fn read_ratings(
    paths: &[impl AsRef<Path>],
    dialect: &Dialect,
    columns: &RatingColumns,
) -> Result<Ratings> {
    read(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>(), dialect, columns)
}

fn read(paths: &[&Path], dialect: &Dialect, wanted: &RatingColumns) -> Result<Ratings> {
    let first = paths.first().ok_or(Error::Usage("there is no file to read".into()))?;

    let (mut ratings, mut rows) = (Ratings::default(), Rows::default());
    for path in paths {
        let refuse = |reason| Err(Error::Usage(format!("{}: {reason}", path.display())));
        match dialect.format_of(path) {
            None | Some(Format::Table) => {
                read_text(path, dialect.clone(), wanted, &mut rows, &mut ratings)?
            }
            Some(Format::Parquet) => {
                let file = Parquet::open(path)?;
                // An index of users or of items is wanted here.
                let header = Header { index: Vec::new(), ..file.header() };
                let roles = columns::assign(&header, wanted, &mut ratings)?;
                file.read(
                    0..file.rows(),
                    &Rules::new(header, roles, &wanted.request(dialect.clone())),
                    &mut rows,
                )?
            }
            Some(Format::Libsvm) => return refuse("ratings are read from a table or a matrix"),
            Some(_) if paths.len() > 1 => {
                return refuse("a matrix cannot be joined to other files");
            }
            Some(_) if wanted.names_columns() => {
                return refuse(
                    "a matrix has a row for each user and a column for each item, and none to name",
                );
            }
            Some(format) => return matrix::read(path, format, dialect, wanted.needs_rating),
        }
    }
    if rows.count == 0 {
        let is_blank = ratings.names.is_empty();
        let reason = if is_blank { "the file is empty" } else { "there are no rows of data" };
        return Err(Place::file(first).error(reason));
    }
    let gaps = rows.targets.values.iter().filter(|rating| rating.is_nan()).count();
    if gaps > 0 {
        let count = rows.count;
        ratings.notes.push(format!("leaving out {gaps} of the {count} rows, for lack of a rating"));
    }
    let [users, items] = [0, 1].map(|at| std::mem::take(&mut rows.labels[at]));
    Ok(Ratings {
        users: users.names,
        items: items.names,
        rows: users.codes,
        columns: items.codes,
        values: rows.targets.values,
        ..ratings
    })
}

/// Adds a table's `rows`, and its names and notes to `ratings`.
fn read_text(
    path: &Path,
    mut dialect: Dialect,
    wanted: &RatingColumns,
    rows: &mut Rows,
    ratings: &mut Ratings,
) -> Result<()> {
    let mut text = Text::open(path, dialect.encoding)?;
    text.skip_lines(dialect.skip_lines)?;
    if has_double_colons(text.sample()?, dialect.delimiter) {
        text.split_at_double_colons();
        dialect.delimiter = Some(b'\t');
    }
    let is_wanted = |name: &str| columns::is_wanted(name, wanted);
    let Some(sample) = Sample::read(&mut text, &dialect, &is_wanted, &[])? else { return Ok(()) };
    columns::check_for_bare_index(&sample, wanted)?;
    let roles = columns::assign(&sample.header, wanted, ratings)?;
    let layout = sample.into_layout(roles, &wanted.request(dialect), &mut text)?;
    rows.read(text, &layout)
}
