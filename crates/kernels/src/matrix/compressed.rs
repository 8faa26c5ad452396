//! The compressed sparse form: its checks and its transposition.

use std::borrow::Cow;
use std::ops::Range;

use super::MatrixError;
use crate::memory::zeros;
use crate::vector::split;
use crate::{Interrupted, Real, Stop, threads, vectorized};

/// Lines transposed between two polls.
const POLL_EVERY: usize = 1024;
/// Indices checked at once: few enough for a narrow count, which vectorizes.
const SURVEYED: usize = 1 << 16;

/// An integer type that sparse indices can be stored in: `i32` or `i64`.
pub trait SparseIndex: Copy + Default + Ord + Send + Sync + std::fmt::Display + 'static {
    /// The largest value.
    const MOST: usize;
    /// The index as a position; a negative one becomes too large for any slice.
    fn position(self) -> usize;
    /// The index for a position of at most [`Self::MOST`].
    fn at(position: usize) -> Self;
    /// A matrix's indices and offsets, with their type hidden.
    #[doc(hidden)]
    fn as_pattern<'a>(indices: &'a [Self], offsets: &'a [Self]) -> Pattern<'a>;
}

/// Indices and offsets of either type.
pub enum Pattern<'a> {
    Narrow(&'a [i32], &'a [i32]),
    Wide(&'a [i64], &'a [i64]),
}

macro_rules! sparse_index {
    ($($integer:ty: $pattern:ident),*) => {$(
        impl SparseIndex for $integer {
            const MOST: usize = <$integer>::MAX as usize;

            #[inline(always)]
            fn position(self) -> usize {
                self as usize
            }

            #[inline(always)]
            fn at(position: usize) -> Self {
                position as Self
            }

            fn as_pattern<'a>(indices: &'a [Self], offsets: &'a [Self]) -> Pattern<'a> {
                Pattern::$pattern(indices, offsets)
            }
        }
    )*};
}

sparse_index!(i32: Narrow, i64: Wide);

/// The least and the greatest of some `indices`, and how many are not above the one before.
#[inline(always)]
fn survey<I: SparseIndex>(indices: &[I]) -> ([I; 2], u32) {
    let (mut least, mut most, mut descents) = (indices[0], indices[0], 0);
    for (&before, &index) in indices.iter().zip(&indices[1..]) {
        least = if index < least { index } else { least };
        most = if index > most { index } else { most };
        descents += u32::from(index <= before);
    }
    ([least, most], descents)
}

/// Sparse lines of one `length`, one after another.
pub(super) struct Compressed<'a, T: Real, I: SparseIndex> {
    pub values: Cow<'a, [T]>,
    pub indices: Cow<'a, [I]>,
    pub offsets: Cow<'a, [I]>,
    pub length: usize,
    /// Whether the indices of every line strictly increase.
    pub increasing: bool,
}

impl<'a, T: Real, I: SparseIndex> Compressed<'a, T, I> {
    pub fn checked(
        values: &'a [T],
        indices: &'a [I],
        offsets: &'a [I],
        lines: usize,
        length: usize,
    ) -> Result<Self, MatrixError> {
        let malformed = |reason: String| Err(MatrixError::Malformed(reason));
        if lines.max(length) > I::MOST {
            return malformed(format!("has a side longer than its indices can count, {}", I::MOST));
        }
        if offsets.len() != lines + 1 {
            return malformed(format!("has {} offsets (indptr), not {}", offsets.len(), lines + 1));
        }
        let (stored, room) = (offsets[lines].position(), values.len().min(indices.len()));
        if offsets[0].position() != 0 || !offsets.is_sorted() || stored > room {
            return malformed(format!(
                "has offsets (indptr) that do not rise from 0 to at most {room}"
            ));
        }
        let (values, indices) = (&values[..stored], &indices[..stored]);

        let mut descents = 0;
        for start in (0..stored).step_by(SURVEYED) {
            let piece = &indices[start..stored.min(start + SURVEYED + 1)];
            let (extremes, count) = vectorized!(_ => survey(piece));
            if let Some(index) = extremes.iter().find(|index| index.position() >= length) {
                return malformed(format!("has the index {index}, outside 0..{length}"));
            }
            descents += count as usize;
        }
        // Indices may fall only where a new line begins.
        let starts =
            offsets.windows(2).filter(|line| line[0] < line[1]).map(|line| line[0].position());
        let allowed =
            starts.filter(|&start| start > 0 && indices[start] <= indices[start - 1]).count();
        let increasing = descents == allowed;
        Ok(Self {
            values: values.into(),
            indices: indices.into(),
            offsets: offsets.into(),
            length,
            increasing,
        })
    }

    pub fn lines(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn line(&self, line: usize) -> (&[I], &[T]) {
        let span = self.offsets[line].position()..self.offsets[line + 1].position();
        (&self.indices[span.clone()], &self.values[span])
    }

    /// The transpose, with increasing indices.
    pub fn transposed(&self, stop: Stop) -> Result<Compressed<'static, T, I>, Interrupted> {
        let stored = self.values.len();
        let mut starts = vec![0; self.length + 1];
        for indices in self.indices.chunks(POLL_EVERY * POLL_EVERY) {
            indices.iter().for_each(|index| starts[index.position() + 1] += 1);
            if stop() {
                return Err(Interrupted);
            }
        }
        for line in 0..self.length {
            starts[line + 1] += starts[line];
        }

        // Each thread reads all entries and writes those of its own share of the new lines.
        let shares =
            if self.increasing { threads::available() } else { threads::available().min(4) };
        let bound = |share: usize| {
            starts[..self.length].partition_point(|&start| start * shares < share * stored)
        };
        let shares: Vec<Range<usize>> =
            (0..shares).map(|share| bound(share)..bound(share + 1)).collect();
        let sizes = || shares.iter().map(|lines| starts[lines.end] - starts[lines.start]);
        let (mut values, mut indices) = (zeros::<T>(stored), zeros::<I>(stored));
        let tasks =
            shares.iter().zip(split(&mut values, sizes())).zip(split(&mut indices, sizes()));
        threads::map(tasks, 8 * stored, |((lines, values), indices)| {
            let mut next: Vec<usize> =
                starts[lines.clone()].iter().map(|start| start - starts[lines.start]).collect();
            for line in 0..self.lines() {
                if line % POLL_EVERY == 0 && stop() {
                    return Err(Interrupted);
                }
                let (targets, entries) =
                    if self.increasing { self.part(line, lines) } else { self.line(line) };
                for (target, &value) in targets.iter().zip(entries) {
                    if let Some(next) = next.get_mut(target.position().wrapping_sub(lines.start)) {
                        (values[*next], indices[*next]) = (value, I::at(line));
                        *next += 1;
                    }
                }
            }
            Ok(())
        })
        .into_iter()
        .collect::<Result<(), _>>()?;

        if !self.increasing {
            merge_repeats(&mut values, &mut indices, &mut starts);
        }
        let offsets = starts.into_iter().map(I::at).collect();
        Ok(Compressed {
            values: values.into(),
            indices: indices.into(),
            offsets,
            length: self.lines(),
            increasing: true,
        })
    }

    /// The entries of a line that lie in `span`, which must be all of it unless indices increase.
    #[inline(always)]
    pub fn part(&self, line: usize, span: &Range<usize>) -> (&[I], &[T]) {
        let (indices, values) = self.line(line);
        let before = |limit: usize| indices.partition_point(|index| index.position() < limit);
        let start = if span.start == 0 { 0 } else { before(span.start) };
        let end = if span.end == self.length { indices.len() } else { before(span.end) };
        (&indices[start..end], &values[start..end])
    }
}

/// Adds up the entries of a line that share an index, which are next to each other.
fn merge_repeats<T: Real, I: SparseIndex>(
    values: &mut Vec<T>,
    indices: &mut Vec<I>,
    starts: &mut [usize],
) {
    let (mut kept, mut read) = (0, 0);
    for end in &mut starts[1..] {
        let first = kept;
        for entry in read..*end {
            if kept > first && indices[kept - 1] == indices[entry] {
                values[kept - 1] = T::from_f64(values[kept - 1].to_f64() + values[entry].to_f64());
            } else {
                (values[kept], indices[kept]) = (values[entry], indices[entry]);
                kept += 1;
            }
        }
        read = std::mem::replace(end, kept);
    }
    values.truncate(kept);
    indices.truncate(kept);
}
