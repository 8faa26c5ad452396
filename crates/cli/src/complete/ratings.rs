//! Reads pairs of a user and an item, and predicts their ratings.

use std::io::{self, Write};
use std::path::PathBuf;

use fenchel::lowrank::Model;
use fenchel_io::{Column, RatingColumns, Ratings, read_ratings, write_csv};

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::DialectOptions;
use crate::numbers::counted;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Pairs {
    /// The column of users, in a table of ratings [default: by its name, or the first]
    #[arg(long, value_name = "COLUMN")]
    user: Option<String>,
    /// The column of items [default: by its name, or the second]
    #[arg(long, value_name = "COLUMN")]
    item: Option<String>,
}

impl Pairs {
    pub fn is_given(&self) -> bool {
        self.user.is_some() || self.item.is_some()
    }

    /// Asks for these two columns alone.
    pub fn columns(&self, ignore: &[String]) -> RatingColumns {
        let (user, item, ignore) = (self.user.clone(), self.item.clone(), ignore.to_vec());
        RatingColumns { user, item, ignore, ..RatingColumns::default() }
    }
}

/// Reads the files, and shows what was assumed about them.
pub fn read(
    files: &[PathBuf],
    dialect: &DialectOptions,
    columns: &RatingColumns,
) -> Result<Ratings> {
    let progress = console::progress("reading", None);
    let ratings = read_ratings(files, &dialect.dialect(), columns)?;
    drop(progress);
    ratings.notes.iter().for_each(|note| console::say("note", note));
    Ok(ratings)
}

/// Returns what writes the pairs, each with its predicted rating.
pub fn predict(
    model: &Model,
    mut pairs: Ratings,
) -> Result<impl Fn(&mut dyn Write) -> io::Result<()> + use<>> {
    line_up(model, &mut pairs)?;
    let rows = model.find_all(0, &pairs.users, &pairs.rows);
    let columns = model.find_all(1, &pairs.items, &pairs.columns);
    let unseen = rows
        .iter()
        .zip(&columns)
        .filter(|(row, column)| [*row, *column].contains(&&u32::MAX))
        .count();
    if unseen > 0 {
        let rows = counted(unseen, "row");
        console::say(
            "note",
            format!(
                "the model has not seen the user or the item in {rows}, and predicts there from the mean and the other's bias"
            ),
        );
    }
    let predictions = model.predict_all(&rows, &columns, None)?;
    Ok(move |out: &mut dyn Write| {
        let [users, items] =
            [(&pairs.users, &pairs.rows), (&pairs.items, &pairs.columns)].map(|(ids, places)| {
                Column::Text(places.iter().map(|&at| ids[at as usize].as_str()).collect())
            });
        let names = [&*pairs.names[0], &pairs.names[1], "prediction"].map(String::from);
        let columns = names.into_iter().zip([users, items, Column::Numbers(predictions.clone())]);
        write_csv(&columns.collect::<Vec<_>>(), out)
    })
}

/// Columns that were found by their places may not be those that the model was fitted to.
fn line_up(model: &Model, pairs: &mut Ratings) -> Result<()> {
    let [Some(user), Some(item)] = model.labels().map(|labels| labels?.title.as_ref()) else {
        return Ok(());
    };
    let is = |side: usize, title: &str| pairs.names[side].eq_ignore_ascii_case(title);
    if is(0, item) && is(1, user) {
        std::mem::swap(&mut pairs.users, &mut pairs.items);
        std::mem::swap(&mut pairs.rows, &mut pairs.columns);
        pairs.names.swap(0, 1);
        return Ok(());
    }
    for (side, (ids, title)) in [(&pairs.users, user), (&pairs.items, item)].into_iter().enumerate()
    {
        let (name, option) = (&pairs.names[side], ["user", "item"][side]);
        let is_other = !is(side, title) && name.parse::<usize>().is_err();
        if is_other && ids.len() > 1 && ids.iter().all(|id| model.find(side, id).is_none()) {
            return Err(Failure::Input(format!(
                "the model has seen no id of the column {name:?}; its {option}s came from {title:?}; pass --{option}"
            )));
        }
    }
    Ok(())
}
