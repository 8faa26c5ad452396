//! Finds the columns of users, items and ratings.

use std::path::Path;

use super::{IF_WIDE, RatingColumns, Ratings};
use crate::error::{Place, Result, quote_all};
use crate::table::{Columns, Header, Role, Sample, fold};

/// A table with more columns than this, and none of the usual names, may well have one for each item.
const MOST_UNNAMED: usize = 6;
/// So many rows that count up are no chance.
const SHORTEST_INDEX: usize = 4;

/// One of the three things that a row holds.
struct Part {
    role: Role,
    option: &'static str,
    /// Its usual names, as [`stem`] gives them.
    names: &'static str,
}

const PARTS: [Part; 3] = [
    Part {
        role: Role::Id(0),
        option: "user",
        names: "USER USERNAME CUSTOMER CUST CLIENT MEMBER REVIEWER RATER VIEWER PERSON STUDENT U ROW",
    },
    Part {
        role: Role::Id(1),
        option: "item",
        names: "ITEM MOVIE FILM PRODUCT BOOK ISBN ASIN SKU SONG TRACK ARTIST ANIME GAME JOKE \
                BUSINESS COLUMN COL",
    },
    Part {
        role: Role::Rating,
        option: "rating",
        names: "RATING RATINGS BOOKRATING SCORE VALUE STARS OVERALL GRADE",
    },
];
const TIMES: &str = "TIMESTAMP TIME DATE DATETIME TS UNIXTIME CREATEDAT";

/// `userId`, `User-ID` and RecBole's `user_id:token` are all `USER`.
fn stem(name: &str) -> String {
    let mut stem = fold(name.split(':').next().unwrap_or_default());
    stem.retain(char::is_alphanumeric);
    stem.strip_suffix("ID").unwrap_or(&stem).to_owned()
}

fn is_among(name: &str, names: &str) -> bool {
    let stem = stem(name);
    names.split(' ').any(|usual| usual == stem)
}

impl Part {
    /// Whether a name that is not a usual one still points to it, as `user_idx` does.
    fn is_suggested(&self, name: &str, header: &Header) -> bool {
        let stem = stem(name);
        let is_rating = PARTS[2].names.split(' ').any(|rating| stem.ends_with(rating));
        // Beside `j`, an `i` is the row.
        let is_letter = stem == "I" && header.names.iter().any(|other| is_among(other, "U"));
        match self.role {
            Role::Id(0) => stem.starts_with("USER") && !is_rating,
            Role::Id(_) => stem.starts_with("ITEM") && !is_rating || is_letter,
            _ => false,
        }
    }
}

fn given(wanted: &RatingColumns) -> [Option<&String>; 3] {
    [&wanted.user, &wanted.item, &wanted.rating].map(Option::as_ref)
}

/// Whether a folded word marks the header. A single letter might as well be an id.
pub(super) fn is_wanted(word: &str, wanted: &RatingColumns) -> bool {
    given(wanted).into_iter().flatten().any(|name| fold(name) == word)
        || (word.len() > 1 && PARTS.iter().any(|part| is_among(word, part.names)))
}

/// Unless it has a usual name, only its counting tells an index from a first column of users.
pub(super) fn check_for_bare_index(sample: &Sample, wanted: &RatingColumns) -> Result<()> {
    let (header, body) = (&sample.header, sample.body());
    let counts_from = |first: usize| {
        let mut rows = body.iter().zip(first..);
        rows.all(|(row, number)| row.fields().next() == Some(number.to_string().as_bytes()))
    };
    let is_guessed = |choice: Choice| {
        let (user, name) = (&PARTS[0], &header.names[0]);
        choice.roles[0] == user.role
            && !is_among(name, user.names)
            && !user.is_suggested(name, header)
    };
    let is_in_doubt = wanted.user.is_none()
        && header.names.len() > 3
        && (!header.named || Choice::make(header, wanted, false).is_ok_and(is_guessed));
    if is_in_doubt && body.len() >= SHORTEST_INDEX && (counts_from(0) || counts_from(1)) {
        return Err(header.place(header.line.clone(), 0).error(
            "this column counts the rows, so it may be an index or the users; \
             pass --user, --item and --rating, with names or positions",
        ));
    }
    Ok(())
}

/// The positions of the user, the item and the rating among these `names`, by the rule for files,
/// unless it would have to pass over some columns by their places alone.
pub fn find_rating_columns(names: Vec<String>) -> Option<[usize; 3]> {
    let wanted = RatingColumns { needs_rating: true, ..RatingColumns::default() };
    let header = Header::of_names(names, Place::file(Path::new("")));
    let choice = Choice::make(&header, &wanted, true).ok().filter(|choice| !choice.may_be_wide)?;
    choice.read().try_into().ok()
}

/// The role of each column. Their names, if these are the first, and any notes go to `ratings`.
pub(super) fn assign(
    header: &Header,
    wanted: &RatingColumns,
    ratings: &mut Ratings,
) -> Result<Vec<Role>> {
    let choice = Choice::make(header, wanted, ratings.names.is_empty())?;
    let (read, line) = (names_of(header, &choice.read()), &header.line);
    ratings.notes.extend(header.notes(&choice.roles));
    if header.named && choice.is_by_position {
        let parts = ["the user and the item", "the user, the item and the rating"][read.len() - 2];
        ratings.notes.push(format!("{line}: {} are taken as {parts}", quote_all(&read)));
    }
    if !choice.spare.is_empty() {
        let names = quote_all(&names_of(header, &choice.spare));
        let columns = if choice.spare.len() > 1 { "columns" } else { "column" };
        let is_in_doubt = choice.may_be_wide && header.named && wanted.needs_rating;
        let hint = if is_in_doubt { format!("; {IF_WIDE}") } else { String::new() };
        ratings.notes.push(format!("{line}: passing over the {columns} {names}{hint}"));
    }
    if ratings.names.is_empty() {
        ratings.names = read;
    }
    Ok(choice.roles)
}

fn names_of(header: &Header, columns: &[usize]) -> Vec<String> {
    columns.iter().map(|&column| header.names[column].clone()).collect()
}

struct Choice {
    roles: Vec<Role>,
    /// The columns that are passed over, though nobody said so.
    spare: Vec<usize>,
    /// Whether a part was found by its place, and whether other columns could have been it.
    is_by_position: bool,
    may_be_wide: bool,
}

impl Choice {
    /// The columns of the parts, in their order.
    fn read(&self) -> Vec<usize> {
        let column = |part: &Part| self.roles.iter().position(|&role| role == part.role);
        PARTS.iter().filter_map(column).collect()
    }

    fn make(header: &Header, wanted: &RatingColumns, is_first: bool) -> Result<Self> {
        let mut columns = Columns::new(header);
        columns.ignore(&wanted.ignore, is_first)?;
        let mut open = Vec::new();
        for (part, name) in PARTS.iter().zip(given(wanted)) {
            match name {
                Some(name) if wanted.needs_rating || part.role != Role::Rating => {
                    columns.claim(name, part.role).map(drop)?
                }
                _ => open.push(part),
            }
        }

        let (mut unnamed, mut has_usual_name) = (Vec::new(), false);
        for part in open {
            let named = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
                columns
                    .unclaimed()
                    .into_iter()
                    .filter(|&column| test(&header.names[column]))
                    .collect()
            };
            let mut usual = named(&|name| is_among(name, part.names));
            if usual.is_empty() {
                usual = named(&|name| part.is_suggested(name, header));
            }
            match usual[..] {
                _ if part.role == Role::Rating && !wanted.needs_rating => {
                    usual.iter().try_for_each(|&column| columns.set(column, Role::Ignored))?
                }
                [] => unnamed.push(part),
                [column] => columns.set(column, part.role)?,
                _ => {
                    let (names, option) = (quote_all(&names_of(header, &usual)), part.option);
                    let reason = format!("each of {names} may be the {option}; pass --{option}");
                    return Err(header.line.clone().error(reason));
                }
            }
            has_usual_name |= !usual.is_empty();
        }

        // A time is no user and no rating, but in the item's place it may be the item.
        let item = unnamed.iter().position(|part| part.role == Role::Id(1));
        let rest = columns.unclaimed().into_iter().enumerate();
        let rest = rest.filter(|&(place, column)| {
            Some(place) == item || !is_among(&header.names[column], TIMES)
        });
        let rest: Vec<usize> = rest.map(|(_, column)| column).collect();
        let goes_by_position = !has_usual_name && rest.len() <= MOST_UNNAMED;
        // When predicting, a last column may be the ratings under any name.
        let most = unnamed.len() + usize::from(!wanted.needs_rating && unnamed.len() > 1);
        let is_by_position = !unnamed.is_empty();
        let may_be_wide = is_by_position && rest.len() > most;
        if rest.len() < unnamed.len() || (may_be_wide && !goes_by_position) {
            let hint = if may_be_wide { format!("; {IF_WIDE}") } else { String::new() };
            let options: Vec<_> = unnamed.iter().map(|part| format!("--{}", part.option)).collect();
            return Err(header.line.clone().error(format!(
                "each row needs {}; say which is which with {}{hint}; {}",
                if wanted.needs_rating {
                    "a user, an item and a rating"
                } else {
                    "a user and an item"
                },
                options.join(", "),
                columns.describe()
            )));
        }
        unnamed.iter().zip(rest).try_for_each(|(part, column)| columns.set(column, part.role))?;

        let spare = columns.unclaimed();
        spare.iter().try_for_each(|&column| columns.set(column, Role::Ignored))?;
        Ok(Self { roles: columns.finish(false), spare, is_by_position, may_be_wide })
    }
}
