//! `--groups`: a size, or a list of features for each group.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use fenchel_io::{Category, Schema};

use super::training::Training;
use crate::failure::{Failure, Result};

/// The group of each column of the dataset, numbered from 0; none for a column that is no feature.
/// A feature that is in no list has a group to itself, which the levels of a category share.
pub fn by_column(lists: &[String], training: &Training) -> Result<Vec<Option<usize>>> {
    let grouping = Grouping::parse(lists, training)?;
    let mut numbers = HashMap::new();
    let mut number = |feature| {
        let next = numbers.len();
        *numbers.entry(grouping.leader(feature)).or_insert(next)
    };
    Ok((0..training.columns()).map(|column| training.feature(column).map(&mut number)).collect())
}

enum Grouping {
    Size(usize),
    /// Disjoint runs of features in increasing order, each with a member of its group.
    Runs(Vec<(RangeInclusive<usize>, usize)>),
}

impl Grouping {
    fn parse(lists: &[String], training: &Training) -> Result<Self> {
        let schema = &training.schema;
        if let [only] = lists
            && let Ok(size) = only.parse::<usize>()
        {
            let count = schema.count();
            return match count.checked_rem(size) {
                // A LIBSVM file need not mention its last features.
                Some(rest) if rest == 0 || matches!(schema, Schema::Indexed { .. }) => {
                    Ok(Self::Size(size))
                }
                _ => Err(misuse(format!("{count} features do not make groups of {size}"))),
            };
        }
        let mut runs = Vec::new();
        for list in lists {
            let members = list.split(',').map(|item| run(item.trim(), training));
            let members = members.collect::<Result<Vec<_>>>()?;
            let leader = *members[0].start();
            runs.extend(members.into_iter().map(|run| (run, leader)));
        }
        let mut unlisted = Vec::new();
        for features in training.categories.iter().map(Category::features) {
            if runs
                .iter()
                .all(|(run, _)| *run.end() < features.start || *run.start() >= features.end)
            {
                unlisted.push((features.start..=features.end - 1, features.start));
            }
        }
        runs.extend(unlisted);
        runs.sort_by_key(|(run, _)| *run.start());
        match runs.windows(2).find(|pair| pair[0].0.end() >= pair[1].0.start()) {
            Some(pair) => {
                Err(misuse(format!("{:?} is listed twice", schema.name(*pair[1].0.start()))))
            }
            None => Ok(Self::Runs(runs)),
        }
    }

    /// The one feature that stands for the whole group of `feature`.
    fn leader(&self, feature: usize) -> usize {
        match self {
            Self::Size(size) => feature - feature % size,
            Self::Runs(runs) => {
                match runs.get(runs.partition_point(|(run, _)| *run.end() < feature)) {
                    Some((run, leader)) if run.contains(&feature) => *leader,
                    _ => feature,
                }
            }
        }
    }
}

/// The features that `NAME` or `FIRST:LAST` stands for. A category's name stands for all its levels.
fn run(item: &str, training: &Training) -> Result<RangeInclusive<usize>> {
    let Training { schema, categories, .. } = training;
    let find = |name: &str| {
        let names = categories.iter().map(|category| category.column.clone()).collect();
        let levels = || Schema::Named { names }.find(name).map(|at| categories[at].features());
        let found = schema.find(name).map(|feature| feature..feature + 1).or_else(levels);
        found.ok_or_else(|| misuse(format!("there is no feature {name:?}")))
    };
    let (first, last) = match (find(item), item.split_once(':')) {
        (Err(_), Some((first, last))) => (find(first)?.start, find(last)?.end - 1),
        (only, _) => only.map(|features| (features.start, features.end - 1))?,
    };
    if first > last {
        return Err(misuse(format!("{item:?} runs backwards")));
    }
    Ok(first..=last)
}

fn misuse(reason: String) -> Failure {
    Failure::Usage(format!("--groups: {reason}"))
}
