//! Decodes a file's columns, a few side by side on each thread, and lays them out as rows.

use std::iter::zip;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fenchel_kernels::Scratch;
use rayon::prelude::*;

use super::Parquet;
use super::column::Cursor;
use super::values::Kind;
use crate::blocks::add_zeros;
use crate::error::{Error, Place, Result, quote};
use crate::labels::Labels;
use crate::number::Notation;
use crate::table::{Role, Rows, Rules};
use crate::target::Targets;

/// The most features that one thread takes together. They fill a cache line of each row.
const WIDEST_STRIP: usize = 8;
/// The rows of a column that are decoded before the next column's: as many as a usual page has.
const BATCH: usize = 1 << 17;
/// The rows that one thread writes at a time.
const TILE: usize = 256;

/// Rows of numbers, whose columns several threads fill.
struct Grid<'a> {
    width: usize,
    tiles: Vec<Mutex<&'a mut [f64]>>,
}

/// The reading of some rows, and where their parts go.
struct Job<'a> {
    file: &'a Parquet<'a>,
    rules: &'a Rules,
    wanted: Range<usize>,
    features: Grid<'a>,
    targets: Grid<'a>,
    weights: Grid<'a>,
    offsets: Grid<'a>,
    labels: Vec<Mutex<&'a mut Labels>>,
    classes: Mutex<&'a mut Targets>,
}

impl Parquet<'_> {
    /// Adds the `wanted` rows of the file to `rows`. Of several faults, that of the first row is
    /// returned.
    pub fn read(&self, wanted: Range<usize>, rules: &Rules, rows: &mut Rows) -> Result<()> {
        let (features, others): (Vec<_>, Vec<_>) = (self.columns_to_read(rules)?.into_iter())
            .partition(|&column| matches!(rules.roles[column], Role::Feature(_)));
        let width = features.len().div_ceil(rayon::current_num_threads()).clamp(1, WIDEST_STRIP);
        let strips: Vec<_> = others.chunks(1).chain(features.chunks(width)).collect();

        let (counts, count) = (rules.counts(), wanted.len());
        let grid = |values, width| Grid::below(values, count, width, self.path);
        let width_of = |role| usize::from(rules.roles.contains(&role));
        let mut targets = std::mem::take(&mut rows.targets.values);
        rows.labels.resize_with(counts.labels, Labels::default);
        let job = Job {
            file: self,
            rules,
            wanted,
            features: grid(&mut rows.values, counts.features)?,
            targets: grid(&mut targets, counts.targets)?,
            weights: grid(&mut rows.weights, width_of(Role::Weight))?,
            offsets: grid(&mut rows.offsets, width_of(Role::Offset))?,
            labels: rows.labels.iter_mut().map(Mutex::new).collect(),
            classes: Mutex::new(&mut rows.targets),
        };
        let room = Scratch::new();
        let fault =
            |strip: &&[usize]| room.with(Default::default, |room| job.run(strip, room)).err();
        let faults: Vec<_> = strips.par_iter().with_max_len(1).filter_map(fault).collect();
        (rows.targets.values, rows.count) = (targets, rows.count + count);
        earliest(faults).map_or(Ok(()), Err)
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

impl Job<'_> {
    /// Reads one column, or several that are features.
    fn run(&self, strip: &[usize], room: &mut [Vec<f64>; WIDEST_STRIP]) -> Result<()> {
        let mut cursors: Vec<_> = strip.iter().map(|&at| Cursor::new(self.file, at)).collect();
        let (role, mut noted) = (self.rules.roles[strip[0]], Labels::default());
        let grid = match role {
            Role::Feature(_) => &self.features,
            Role::Weight => &self.weights,
            Role::Offset => &self.offsets,
            _ => &self.targets,
        };
        let position = |&column: &usize| match self.rules.roles[column] {
            Role::Feature(at) | Role::Target(at) => at,
            _ => 0,
        };
        let positions: Vec<_> = strip.iter().map(position).collect();
        for first in self.wanted.clone().step_by(BATCH) {
            let batch = first..self.wanted.end.min(first + BATCH);
            let faults =
                zip(strip, &mut cursors).zip(&mut *room).filter_map(|((&at, cursor), numbers)| {
                    self.decode(at, cursor, batch.clone(), numbers, &mut noted).err()
                });
            if let Some(fault) = earliest(faults.collect()) {
                return Err(fault);
            }
            match role {
                Role::Id(at) | Role::Category(at) => {
                    lock(&self.labels[at]).append(&mut noted, self.file.path)?
                }
                _ => grid.put(first - self.wanted.start, &positions, room),
            }
        }
        Ok(())
    }

    /// Replaces `numbers` by those of a column, or notes its `labels`.
    fn decode(
        &self,
        column: usize,
        cursor: &mut Cursor,
        batch: Range<usize>,
        numbers: &mut Vec<f64>,
        labels: &mut Labels,
    ) -> Result<()> {
        let (rules, role, first) = (self.rules, self.rules.roles[column], batch.start);
        let place = |at: usize| rules.header.place(Place::row(self.file.path, first + at), column);
        let fault = |at: usize, field: &[u8]| place(at).error(rules.explain(column, field));
        numbers.clear();
        if role.is_number() && cursor.kind.is_native() {
            cursor.numbers(batch, numbers)?;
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
            let mut classes = (role == Role::Class).then(|| lock(&self.classes));
            let mut take = |at: usize, field: &[u8]| {
                let number = match (role, &mut classes) {
                    (Role::Id(_) | Role::Category(_), _) => {
                        let label = rules.label(role, field).ok_or_else(|| fault(at, field));
                        return label.map(|label| labels.note(label));
                    }
                    _ if rules.is_missing(role, field) => rules.gap(role, field),
                    (_, Some(classes)) => {
                        Some(classes.class(field, Notation::PLAIN, || place(at))?)
                    }
                    (_, None) => Notation::PLAIN.parse_cell(field),
                };
                number.map(|number| numbers.push(number)).ok_or_else(|| fault(at, field))
            };
            let (mut at, mut first_fault) = (0, None);
            cursor.texts(batch, &mut |field| {
                if first_fault.is_none()
                    && let Err(fault) = take(at, field)
                {
                    first_fault = Some(fault);
                }
                at += 1;
            })?;
            first_fault.map_or(Ok(()), Err)?;
        }
        let negative = || numbers.iter().position(|&weight| weight < 0.0);
        (role == Role::Weight).then(negative).flatten().map_or(Ok(()), |at| {
            Err(place(at)
                .error(format!("the weight {} is negative", quote(numbers[at].to_string()))))
        })
    }
}

impl<'a> Grid<'a> {
    /// So many further `rows` of `values`.
    fn below(values: &'a mut Vec<f64>, rows: usize, width: usize, path: &Path) -> Result<Self> {
        let start = values.len();
        add_zeros(values, rows.saturating_mul(width), path)?;
        let tiles = values[start..].chunks_mut(TILE * width.max(1)).map(Mutex::new).collect();
        Ok(Self { width, tiles })
    }

    /// Writes the `columns` at these `positions`, from the `first` row of a tile down.
    fn put(&self, first: usize, positions: &[usize], columns: &[Vec<f64>]) {
        for (top, tile) in zip((0..columns[0].len()).step_by(TILE), &self.tiles[first / TILE..]) {
            let mut tile = lock(tile);
            for (&at, column) in zip(positions, columns) {
                let rows = zip(tile.chunks_exact_mut(self.width), &column[top..]);
                rows.for_each(|(row, &value)| row[at] = value);
            }
        }
    }
}

fn earliest(faults: Vec<Error>) -> Option<Error> {
    faults.into_iter().min_by_key(|fault| match fault {
        Error::File { place, .. } => Some((place.row, place.column)),
        _ => None,
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
