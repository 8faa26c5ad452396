//! Decodes a file's columns side by side, a batch at a time, and lays them out as rows.

use std::ops::Range;
use std::path::Path;

use fenchel_kernels::memory::prefer_huge_pages;
use rayon::prelude::*;

use super::column::{Cursor, Kind};
use super::{Parquet, guarded};
use crate::blocks::{Part, out_of_memory};
use crate::error::{Error, Place, Result, quote};
use crate::labels::Labels;
use crate::number::{Notation, is_missing};
use crate::table::{Role, Rows, Rules};
use crate::target::Targets;

/// The cells of a batch, which stay in the cache between their decoding and their laying out.
const BATCH: usize = 1 << 18;
const FEWEST_ROWS: usize = 256;

/// A column's share of a batch.
struct Lane {
    column: usize,
    role: Role,
    numbers: Vec<f64>,
    labels: Labels,
    classes: Targets,
}

struct Batch {
    rows: usize,
    lanes: Vec<Lane>,
}

impl Parquet<'_> {
    /// Adds the `wanted` rows of the file to `rows`.
    pub fn read(&self, wanted: Range<usize>, rules: &Rules, rows: &mut Rows) -> Result<()> {
        let columns = self.columns_to_read(rules)?;
        let cells = wanted.len().saturating_mul(rules.counts().features);
        rows.values.try_reserve(cells).map_err(|_| out_of_memory(self.path))?;
        prefer_huge_pages(&rows.values);
        let lane = |&column: &usize| {
            let (numbers, labels, classes) = Default::default();
            Lane { column, role: rules.roles[column], numbers, labels, classes }
        };
        let [mut next, mut last] =
            [(); 2].map(|()| Batch { rows: 0, lanes: columns.iter().map(lane).collect() });
        let step = (BATCH / columns.len().max(1)).max(FEWEST_ROWS);
        let mut end = 0_usize;
        for (group, &length) in self.groups.iter().enumerate() {
            let start = end;
            end = end.saturating_add(length);
            let own = wanted.start.max(start)..wanted.end.min(end);
            if own.is_empty() {
                continue;
            }
            let cursor = |&column: &usize| {
                let mut cursor = self.cursor(group, column)?;
                guarded(self.path, || cursor.skip(own.start - start)).map(|()| cursor)
            };
            let mut cursors = columns.iter().map(cursor).collect::<Result<Vec<_>>>()?;
            for first in own.clone().step_by(step) {
                // One batch is decoded while the last is laid out.
                let (laid_out, decoded) = rayon::join(
                    || last.lay_out(rules, rows, self.path),
                    || {
                        next.decode(
                            &mut cursors,
                            first..own.end.min(first + step),
                            rules,
                            self.path,
                        )
                    },
                );
                laid_out.and(decoded)?;
                std::mem::swap(&mut next, &mut last);
            }
        }
        last.lay_out(rules, rows, self.path)
    }

    fn columns_to_read(&self, rules: &Rules) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for (column, (role, (_, kind))) in rules.roles.iter().zip(&self.columns).enumerate() {
            let fault = match (role, kind) {
                (Role::Ignored | Role::RowName, _) => continue,
                (Role::Blank, _) => "has no name",
                (_, Kind::Time) => "holds dates or times",
                (_, Kind::Nested) => "holds lists or records",
                _ => {
                    columns.push(column);
                    continue;
                }
            };
            let place = rules.header.place(Place::file(self.path), column);
            return Err(place.error(match role {
                Role::Feature(_) | Role::Category(_) | Role::Blank => format!(
                    "the column {fault}; save it as numbers or text, or leave it out with --ignore {}",
                    rules.header.typed(column)
                ),
                _ => format!("the column {fault}; save it as numbers or text"),
            }));
        }
        Ok(columns)
    }
}

impl Batch {
    /// Of several faults, that of the first row is returned.
    fn decode(
        &mut self,
        cursors: &mut [Cursor],
        rows: Range<usize>,
        rules: &Rules,
        path: &Path,
    ) -> Result<()> {
        self.rows = rows.len();
        let lanes = self.lanes.par_iter_mut().zip(cursors).with_max_len(8);
        let faults =
            lanes.filter_map(|(lane, cursor)| lane.decode(cursor, rows.clone(), rules, path).err());
        let row =
            |fault: &Error| if let Error::File { place, .. } = fault { place.row } else { None };
        faults.collect::<Vec<_>>().into_iter().min_by_key(row).map_or(Ok(()), Err)
    }

    fn lay_out(&mut self, rules: &Rules, rows: &mut Rows, path: &Path) -> Result<()> {
        let (counts, count) = (rules.counts(), self.rows);
        let mut part = Rows { count, ..Rows::default() };
        rows.labels.resize_with(counts.labels, Labels::default);
        let (mut features, mut targets) =
            (vec![&[][..]; counts.features], vec![&[][..]; counts.targets]);
        for lane in &mut self.lanes {
            match lane.role {
                Role::Feature(at) => features[at] = &lane.numbers,
                Role::Target(at) => targets[at] = &lane.numbers,
                Role::Id(at) | Role::Category(at) => {
                    rows.labels[at].append(&mut lane.labels, path)?
                }
                Role::Weight => part.weights.clone_from(&lane.numbers),
                Role::Offset => part.offsets.clone_from(&lane.numbers),
                _ => {
                    part.targets = std::mem::take(&mut lane.classes);
                    targets[0] = &lane.numbers;
                }
            }
        }
        interleave(&features, count, &mut rows.values);
        interleave(&targets, count, &mut part.targets.values);
        rows.append(&mut part, path)
    }
}

/// Adds so many `rows` of the `columns` to `values`, row after row.
fn interleave(columns: &[&[f64]], rows: usize, values: &mut Vec<f64>) {
    /// The cells that one thread fills at a time.
    const TILE: usize = 1 << 12;
    let (start, width) = (values.len(), columns.len());
    let height = (TILE / width.max(1)).max(8);
    values.resize(start + rows * width, 0.0);
    values[start..].par_chunks_mut(height * width.max(1)).enumerate().for_each(|(tile, values)| {
        for (at, column) in columns.iter().enumerate() {
            values
                .chunks_exact_mut(width)
                .zip(&column[tile * height..])
                .for_each(|(row, &value)| row[at] = value);
        }
    });
}

impl Lane {
    fn decode(
        &mut self,
        cursor: &mut Cursor,
        batch: Range<usize>,
        rules: &Rules,
        path: &Path,
    ) -> Result<()> {
        let Self { column, role, ref mut numbers, ref mut labels, ref mut classes } = *self;
        let place = |at: usize| rules.header.place(Place::row(path, batch.start + at), column);
        let fault = |at: usize, field: &[u8]| place(at).error(rules.explain(column, field));
        if role.is_number() && cursor.kind.is_native() {
            guarded(path, || cursor.numbers(batch.len(), numbers))?;
            let allows_nan = rules.gap(role, b"").is_some();
            let is_refused = |value: &f64| value.is_infinite() | (value.is_nan() & !allows_nan);
            // Without a branch, so that the usual case runs in vectors.
            if numbers.iter().fold(false, |found, value| found | is_refused(value)) {
                let at = numbers.iter().position(is_refused).unwrap_or(0);
                let field =
                    if numbers[at].is_nan() { String::new() } else { numbers[at].to_string() };
                return Err(fault(at, field.as_bytes()));
            }
        } else {
            numbers.clear();
            let mut take = |at: usize, field: &[u8]| {
                let number = match role {
                    Role::Id(_) | Role::Category(_) => {
                        return rules
                            .label(role, field)
                            .map(|label| labels.note(label))
                            .ok_or_else(|| fault(at, field));
                    }
                    _ if is_missing(field) => rules.gap(role, field),
                    Role::Class => Some(classes.class(field, Notation::PLAIN, || place(at))?),
                    _ => Notation::PLAIN.parse_cell(field),
                };
                number.map(|number| numbers.push(number)).ok_or_else(|| fault(at, field))
            };
            let (mut at, mut outcome) = (0, Ok(()));
            guarded(path, || {
                cursor.texts(batch.len(), &mut |field| {
                    if outcome.is_ok() {
                        (outcome, at) = (take(at, field), at + 1);
                    }
                })
            })?;
            outcome?;
        }
        match (role == Role::Weight)
            .then(|| numbers.iter().position(|&weight| weight < 0.0))
            .flatten()
        {
            Some(at) => Err(place(at)
                .error(format!("the weight {} is negative", quote(numbers[at].to_string())))),
            None => Ok(()),
        }
    }
}
