//! Gives each column of a table its role, by matching names.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::header::Header;
use crate::categories::TextColumn;
use crate::error::{Error, Result, quote, quote_all};
use crate::request::{Request, TargetKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The feature at this position in a row of numbers.
    Feature(usize),
    /// A feature that is text, in the column of labels at this position.
    Category(usize),
    /// The target at this position.
    Target(usize),
    Class,
    /// A user or an item, in the column of labels at this position.
    Id(usize),
    /// A number that may be missing.
    Rating,
    Weight,
    Offset,
    Ignored,
    /// The index column that pandas and R write.
    RowName,
    /// A column with no name, which must stay empty.
    Blank,
}

impl Role {
    #[inline]
    pub fn has_levels(self) -> bool {
        matches!(self, Self::Category(_) | Self::Class)
    }

    pub fn is_number(self) -> bool {
        matches!(
            self,
            Self::Feature(_) | Self::Target(_) | Self::Rating | Self::Weight | Self::Offset
        )
    }
}

/// The names of the columns that are read.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub features: Vec<String>,
    pub targets: Vec<String>,
    pub weights: Option<String>,
    pub offset: Option<String>,
    /// Those of the features that are categories, in order.
    pub categories: Vec<TextColumn>,
    /// The positions of those that the user has called numbers.
    pub numeric: Vec<usize>,
    /// The doubts about the others.
    pub notes: Vec<String>,
}

/// A name without its letter case, spaces and underscores.
pub(crate) fn fold(name: &str) -> String {
    let kept = name.chars().filter(|&c| !c.is_whitespace() && c != '_');
    kept.flat_map(char::to_uppercase).collect()
}

/// The role of each column, with every feature as a number. `earlier` is what the first of several files selected.
pub(super) fn assign(
    header: &Header,
    request: &Request,
    earlier: Option<&Selection>,
) -> Result<(Vec<Role>, Selection)> {
    let mut columns = Columns::new(header);
    let targets = match (request.target_kind, &request.targets[..]) {
        (TargetKind::Unused, _) => Vec::new(),
        (TargetKind::Classes, [name, ..]) => vec![columns.claim(name, Role::Class)?],
        (TargetKind::Numbers, names @ [_, ..]) => {
            let claim = |(task, name): (_, &String)| columns.claim(name, Role::Target(task));
            names.iter().enumerate().map(claim).collect::<Result<_>>()?
        }
        (_, []) => {
            let (file, known) = (header.line.path.display(), columns.describe());
            return Err(Error::Usage(format!(
                "pass --target with the column of {file} to predict, or a .npy file; {known}"
            )));
        }
    };
    let weights =
        request.weights.as_ref().map(|name| columns.claim(name, Role::Weight)).transpose()?;
    let offset =
        request.offset.as_ref().map(|name| columns.claim(name, Role::Offset)).transpose()?;
    columns.ignore(&request.ignore, earlier.is_none())?;
    let features = match (&request.features, earlier) {
        (Some(wanted), _) => {
            columns.refuse_shift(wanted, &request.companions)?;
            columns.claim_features(wanted).map(|()| wanted.clone())?
        }
        (None, Some(earlier)) => {
            columns.claim_features(&earlier.features)?;
            if let Some(&extra) = columns.unclaimed().first() {
                let reason = "the first file has no such column; leave it out with --ignore";
                return Err(columns.error(extra, reason));
            }
            Vec::new()
        }
        (None, None) => columns.claim_rest()?,
    };
    let (categories, numeric) = match earlier {
        Some(earlier) => (earlier.categories.clone(), Vec::new()),
        None => columns.stated_kinds(request)?,
    };
    let roles = columns.finish(request.features.is_some());
    Ok((
        roles,
        Selection { features, targets, weights, offset, categories, numeric, notes: Vec::new() },
    ))
}

/// The first column with a name, and a second if there is one.
type Namesakes = (usize, Option<usize>);

fn by_name<Name: std::hash::Hash + Eq>(
    names: impl Iterator<Item = Name>,
) -> HashMap<Name, Namesakes> {
    let mut columns = HashMap::<Name, Namesakes>::with_capacity(names.size_hint().0);
    for (column, name) in names.enumerate() {
        columns.entry(name).and_modify(|seen| seen.1 = Some(column)).or_insert((column, None));
    }
    columns
}

pub(crate) struct Columns<'a> {
    header: &'a Header,
    exact: HashMap<&'a str, Namesakes>,
    folded: OnceCell<HashMap<String, Namesakes>>,
    roles: Vec<Option<Role>>,
}

impl<'a> Columns<'a> {
    pub fn new(header: &'a Header) -> Self {
        let exact = by_name(header.names.iter().map(String::as_str));
        Self { header, exact, folded: OnceCell::new(), roles: vec![None; header.names.len()] }
    }

    /// The roles. The columns that have none are ignored if they are `spare`, and else have no name.
    pub fn finish(self, spare: bool) -> Vec<Role> {
        let role = |(column, role): (usize, &Option<Role>)| match role {
            Some(role) => *role,
            None if spare => Role::Ignored,
            None if self.header.is_index(column) => Role::RowName,
            None => Role::Blank,
        };
        self.roles.iter().enumerate().map(role).collect()
    }

    /// The column of exactly this name or, failing that, of this name but for case and spaces.
    fn find(&self, name: &str) -> Result<Option<usize>> {
        let folded =
            || self.folded.get_or_init(|| by_name(self.header.names.iter().map(|n| fold(n))));
        let is_ignored = |column: usize| self.roles[column] == Some(Role::Ignored);
        match self.exact.get(name).or_else(|| folded().get(&fold(name))) {
            None => Ok(None),
            Some(&(first, None)) => Ok(Some(first)),
            Some(&(first, Some(second))) if is_ignored(second) => Ok(Some(first)),
            Some(&(first, Some(second))) if is_ignored(first) => Ok(Some(second)),
            Some(&(first, Some(second))) => Err(self.namesakes(first, second)),
        }
    }

    /// As `find`, and failing that the column at this position.
    fn find_or_count(&self, name: &str) -> Result<Option<usize>> {
        let position =
            name.parse().ok().filter(|position| (1..=self.roles.len()).contains(position));
        Ok(self.find(name)?.or(position.map(|position: usize| position - 1)))
    }

    pub fn set(&mut self, column: usize, role: Role) -> Result<()> {
        match self.roles[column].replace(role) {
            Some(_) => Err(self.error(column, "this column is asked for twice")),
            None => Ok(()),
        }
    }

    /// Gives a role to the column that the user named, and returns its name in the file.
    pub fn claim(&mut self, name: &str, role: Role) -> Result<String> {
        let column = self.find_or_count(name)?.ok_or_else(|| self.absent(name))?;
        self.set(column, role)?;
        Ok(self.header.names[column].clone())
    }

    /// Leaves out these columns, which only the first of several files must have.
    pub fn ignore(&mut self, names: &[String], is_first: bool) -> Result<()> {
        for name in self.split_lists(names) {
            match self.find_or_count(name)? {
                Some(column) if self.roles[column] == Some(Role::Ignored) => {}
                Some(column) => self.set(column, Role::Ignored)?,
                None if is_first => return Err(self.absent(name)),
                None => {}
            }
        }
        Ok(())
    }

    /// Takes `a,b` for two columns, unless it is the name of one.
    fn split_lists<'n>(&self, names: &'n [String]) -> Vec<&'n str> {
        let split = |name: &'n String| match self.find(name) {
            Ok(None) => name.split(',').map(str::trim).collect(),
            _ => vec![name.as_str()],
        };
        names.iter().flat_map(split).collect()
    }

    /// The features that `request` calls categories, and those that it calls numbers.
    fn stated_kinds(&self, request: &Request) -> Result<(Vec<TextColumn>, Vec<usize>)> {
        let features = |names: &[String]| -> Result<BTreeSet<usize>> {
            if let Some(wanted) = &request.features {
                let names: HashSet<_> = names.iter().collect();
                return Ok((0..wanted.len()).filter(|&at| names.contains(&wanted[at])).collect());
            }
            let feature = |name| {
                let column = self.find_or_count(name)?.ok_or_else(|| self.absent(name))?;
                match self.roles[column] {
                    Some(Role::Feature(feature)) => Ok(feature),
 None if self.header.is_index(column) => Err(self.error(column, "this is pandas's index, which is left out; save the table after reset_index() to fit it")),
 _ => Err(self.error(
                        column,
                        "--category and --numeric are for features, and this is none",
                    )),
                }
            };
            self.split_lists(names).into_iter().map(feature).collect()
        };
        let (categories, numeric) = (features(&request.categories)?, features(&request.numeric)?);
        if !categories.is_disjoint(&numeric) {
            return Err(Error::Usage("--category and --numeric name the same column".into()));
        }
        let stated = categories.into_iter().map(|feature| TextColumn { feature, guess: None });
        Ok((stated.collect(), numeric.into_iter().collect()))
    }

    /// Positions count from 1 and pandas's names from 0, so by name each would get its neighbour.
    fn refuse_shift(&self, wanted: &[String], companions: &[String]) -> Result<()> {
        let are_positions = wanted.iter().all(|name| name.parse().is_ok_and(|at: usize| at > 0));
        match self.exact.get("0") {
            Some(&(zero, _))
                if are_positions
                    && self.exact.contains_key("1")
                    && self.roles[zero].is_none()
                    && !companions.iter().any(|name| name == "0") =>
            {
                Err(self.error(
                    zero,
                    "these columns count from 0, and the model's from 1; save the table with no \
                     header and no index, or pass --ignore 0 if the model's names are the table's",
                ))
            }
            _ => Ok(()),
        }
    }

    fn claim_features(&mut self, wanted: &[String]) -> Result<()> {
        let unclaimed = self.unclaimed();
        let by_position = !self.header.named && unclaimed.len() == wanted.len();
        for (feature, name) in wanted.iter().enumerate() {
            let column = match by_position {
                true => unclaimed[feature],
                false => self.find(name)?.ok_or_else(|| self.lacks(name, wanted.len()))?,
            };
            self.set(column, Role::Feature(feature))?;
        }
        Ok(())
    }

    /// Makes features of the remaining columns, and returns their names.
    fn claim_rest(&mut self) -> Result<Vec<String>> {
        let mut seen = HashMap::new();
        let mut names = Vec::new();
        for column in self.unclaimed() {
            let name = &self.header.names[column];
            if let Some(first) = seen.insert(name, column) {
                return Err(self.namesakes(first, column));
            }
            self.set(column, Role::Feature(names.len()))?;
            names.push(name.clone());
        }
        if names.is_empty() {
            let reason = format!("no column is left to be a feature; {}", self.describe());
            return Err(self.header.line.clone().error(reason));
        }
        Ok(names)
    }

    /// The named columns that have no role yet.
    pub fn unclaimed(&self) -> Vec<usize> {
        let is_free = |&column: &usize| {
            let name = &self.header.names[column];
            self.roles[column].is_none() && !name.is_empty() && !self.header.is_index(column)
        };
        (0..self.roles.len()).filter(is_free).collect()
    }

    pub fn describe(&self) -> String {
        match self.header.named {
            true => format!("the columns are {}", quote_all(&self.header.names)),
            false if self.is_array() => {
                format!("the array's columns are called 1 to {}", self.roles.len())
            }
            false => format!(
                "the file seems to have no header, so its columns are called 1 to {} \
                 (if it has one, pass --header)",
                self.roles.len()
            ),
        }
    }

    fn absent(&self, name: &str) -> Error {
        let reason = format!("there is no column {}; {}", quote(name), self.describe());
        self.header.line.clone().error(reason)
    }

    /// The error for a missing feature, of `count` that are wanted.
    fn lacks(&self, feature: &str, count: usize) -> Error {
        if self.header.named {
            return self.absent(feature);
        }
        let is_free = |role: &&Option<Role>| matches!(role, None | Some(Role::Feature(_)));
        let width = self.roles.iter().filter(is_free).count();
        let found = match self.is_array() {
            true => "the array has",
            false => "the file seems to have no header (if it has one, pass --header), and has",
        };
        let remedy = match width {
            1 if self.is_array() => "a single row needs two axes, as reshape(1, -1) gives it",
            _ => "--ignore leaves a column out",
        };
        self.header.line.clone().error(format!(
            "the model has {count} features, but {found} {width} columns for them; {remedy}"
        ))
    }

    fn is_array(&self) -> bool {
        !self.header.named && self.header.line.line.is_none()
    }

    fn namesakes(&self, first: usize, second: usize) -> Error {
        let (other, this) = (first + 1, second + 1);
        self.error(
            second,
            format!("column {other} has the same name; rename one, or pass --ignore {this}"),
        )
    }

    fn error(&self, column: usize, reason: impl ToString) -> Error {
        self.header.place(self.header.line.clone(), column).error(reason)
    }
}
