//! `--groups`: a size, or a list of features for each group.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use fenchel_io::Schema;

use super::training::Training;
use crate::failure::{Failure, Result};

/// The group of each column of the dataset, numbered from 0; none for a column that is no feature.
/// A feature that is in no list has a group to itself.
pub fn by_column(lists: &[String], training: &Training) -> Result<Vec<Option<usize>>> {
    let grouping = Grouping::parse(lists, &training.schema)?;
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
    fn parse(lists: &[String], schema: &Schema) -> Result<Self> {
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
            let members = list.split(',').map(|item| run(item.trim(), schema));
            let members = members.collect::<Result<Vec<_>>>()?;
            let leader = *members[0].start();
            runs.extend(members.into_iter().map(|run| (run, leader)));
        }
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

/// The features that `NAME` or `FIRST:LAST` stands for.
fn run(item: &str, schema: &Schema) -> Result<RangeInclusive<usize>> {
    let find = |name: &str| {
        schema.find(name).ok_or_else(|| misuse(format!("there is no feature {name:?}")))
    };
    let (first, last) = match (find(item), item.split_once(':')) {
        (Err(_), Some((first, last))) => (find(first)?, find(last)?),
        (only, _) => only.map(|feature| (feature, feature))?,
    };
    if first > last {
        return Err(misuse(format!("{item:?} runs backwards")));
    }
    Ok(first..=last)
}

fn misuse(reason: String) -> Failure {
    Failure::Usage(format!("--groups: {reason}"))
}
