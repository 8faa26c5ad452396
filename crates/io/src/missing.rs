//! Leaves out a table's rows that lack a value, or fills the gaps. Those are NaN, or blank levels.

use std::path::Path;

use crate::categories::Coded;
use crate::data::{Data, Features};
use crate::error::{Place, Result, quote, quote_all};
use crate::ranks::Ranks;
use crate::request::Missing;
use crate::target::renumber;

/// All ranks call it together. `path` stands for the files in messages.
pub(crate) fn settle(
    data: &mut Data,
    coded: &mut [Coded],
    missing: &Missing,
    path: &Path,
    ranks: Ranks,
) -> Result<()> {
    if *missing == Missing::Error {
        return Ok(());
    }
    let is_dropped = incomplete_rows(data, coded, *missing == Missing::Drop);
    drop_rows(data, coded, &is_dropped, ranks)?;
    let [read, kept] =
        [&data.read_by_rank, &data.rows_by_rank].map(|rows| rows.iter().sum::<usize>());
    let lack =
        if *missing == Missing::Drop { "a value" } else { "a target, a weight or an offset" };
    if kept == 0 {
        return Err(Place::file(path).error(format!("every row lacks {lack}, so none is left")));
    }
    if kept < read {
        data.notes
            .push(format!("leaving out {} of the {read} rows, for lack of {lack}", read - kept));
        drop_empty_classes(data, ranks)?;
    }
    match missing {
        Missing::Mean => {
            let means = means(data, path, ranks)?;
            fill(data, &means, ranks)?;
            data.means = Some(means);
            Ok(())
        }
        Missing::Fill(means) => fill(data, means, ranks),
        _ => Ok(()),
    }
}

/// Each of the vectors with some numbers for every row, the features' first.
fn numbers(data: &mut Data) -> impl Iterator<Item = &mut Vec<f64>> {
    let Features::Dense { values, .. } = &mut data.features else { unreachable!("it is a table") };
    [values, &mut data.target].into_iter().chain(&mut data.weights).chain(&mut data.offsets)
}

fn incomplete_rows(data: &mut Data, coded: &[Coded], features_count: bool) -> Vec<bool> {
    let rows = data.rows;
    let mut is_incomplete = vec![false; rows];
    let vectors = numbers(data).skip(usize::from(!features_count));
    for values in vectors.filter(|values| !values.is_empty()) {
        for (row, flag) in values.chunks(values.len() / rows).zip(&mut is_incomplete) {
            *flag |= row.iter().fold(false, |found, value| found | value.is_nan());
        }
    }
    for category in coded.iter().filter(|_| features_count) {
        let blank = category.levels.iter().position(String::is_empty);
        for (&code, flag) in category.codes.iter().zip(&mut is_incomplete) {
            *flag |= Some(code as usize) == blank;
        }
    }
    is_incomplete
}

fn drop_rows(
    data: &mut Data,
    coded: &mut [Coded],
    is_dropped: &[bool],
    ranks: Ranks,
) -> Result<()> {
    data.dropped = (0..data.rows).filter(|&row| is_dropped[row]).collect();
    if !data.dropped.is_empty() {
        numbers(data).for_each(|values| close_up(values, is_dropped));
        coded.iter_mut().for_each(|category| close_up(&mut category.codes, is_dropped));
    }
    data.rows -= data.dropped.len();
    data.rows_by_rank = ranks.gather(Ok(data.rows))?;
    Ok(())
}

fn close_up<T: Copy>(values: &mut Vec<T>, is_dropped: &[bool]) {
    let (width, mut kept) = (values.len() / is_dropped.len(), 0);
    for row in (0..is_dropped.len()).filter(|&row| !is_dropped[row]) {
        values.copy_within(row * width..(row + 1) * width, kept);
        kept += width;
    }
    values.truncate(kept);
}

fn drop_empty_classes(data: &mut Data, ranks: Ranks) -> Result<()> {
    if data.classes.is_empty() {
        return Ok(());
    }
    let mut counts = vec![0.0; data.classes.len()];
    data.target.iter().for_each(|&class| counts[class as usize] += 1.0);
    let mut positions = Vec::new();
    for (class, count) in std::mem::take(&mut data.classes).into_iter().zip(ranks.sum(counts)?) {
        positions.push(data.classes.len());
        data.classes.extend((count > 0.0).then_some(class));
    }
    renumber(&mut data.target, &positions);
    Ok(())
}

/// Each column's mean over the rows that have a value, by their weights.
fn means(data: &Data, path: &Path, ranks: Ranks) -> Result<Vec<f64>> {
    let Features::Dense { names, values } = &data.features else { unreachable!("it is a table") };
    let mut totals = vec![0.0; 2 * names.len()];
    let (sums, counts) = totals.split_at_mut(names.len());
    for (at, row) in values.chunks(names.len().max(1)).enumerate() {
        let weight = data.weights.as_ref().map_or(1.0, |weights| weights[at]);
        for ((value, sum), count) in row.iter().zip(&mut *sums).zip(&mut *counts) {
            *sum += if value.is_nan() { 0.0 } else { weight * value };
            *count += if value.is_nan() { 0.0 } else { weight };
        }
    }
    let totals = ranks.sum(totals)?;
    let mean = |(column, name): (usize, &String)| {
        let mean = totals[column] / totals[names.len() + column];
        let reason = || {
            format!("the column {} has no mean to fill in; leave it out with --ignore", quote(name))
        };
        if mean.is_finite() { Ok(mean) } else { Err(Place::file(path).error(reason())) }
    };
    names.iter().enumerate().map(mean).collect()
}

fn fill(data: &mut Data, means: &[f64], ranks: Ranks) -> Result<()> {
    let Features::Dense { names, values } = &mut data.features else {
        unreachable!("it is a table")
    };
    let mut gaps = vec![0.0; names.len()];
    for row in values.chunks_mut(names.len().max(1)) {
        for ((value, &mean), gaps) in row.iter_mut().zip(means).zip(&mut gaps) {
            *gaps += f64::from(value.is_nan());
            *value = if value.is_nan() { mean } else { *value };
        }
    }
    let gaps = ranks.sum(gaps)?;
    let filled: Vec<_> =
        names.iter().zip(&gaps).filter(|(_, gaps)| **gaps > 0.0).map(|(name, _)| name).collect();
    if !filled.is_empty() {
        let (count, names) = (gaps.iter().sum::<f64>(), quote_all(&filled));
        data.notes
            .push(format!("filling in the mean for the missing values of {names}: {count} in all"));
    }
    Ok(())
}
