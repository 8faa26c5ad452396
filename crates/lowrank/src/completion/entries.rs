//! The known entries of a matrix, held both by rows and by columns.

use std::ops::Range;

use fenchel_kernels::{memory, threads, vectorized};

use crate::tall::Tall;

/// A task takes lines until it has about so many entries.
const TASK_ENTRIES: usize = 1 << 13;

/// Compressed rows, or compressed columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines {
    /// Where each line begins in `places` and `values`, and where the last ends.
    pub starts: Vec<usize>,
    pub places: Vec<u32>,
    pub values: Vec<f64>,
}

/// `[0]` has the rows, and `[1]` the columns.
pub type Entries = [Lines; 2];

impl Lines {
    /// Sorts entries (line, place, value) into lines, each of which keeps their order.
    pub fn sorted(
        count: usize,
        entries: impl Iterator<Item = (u32, u32, f64)> + Clone + Send,
    ) -> Self {
        let mut starts = vec![0; count + 1];
        entries.clone().for_each(|(line, ..)| starts[line as usize + 1] += 1);
        (0..count).for_each(|line| starts[line + 1] += starts[line]);
        let (first, second) = (entries.clone(), entries);
        let (places, values) = threads::join(
            starts[count],
            || scatter(&starts, first.map(|(line, place, _)| (line, place))),
            || scatter(&starts, second.map(|(line, _, value)| (line, value))),
        );
        Self { starts, places, values }
    }

    /// These rows, and the same entries by their so many columns.
    pub fn with_transpose(self, columns: usize) -> Entries {
        let transpose = Self::sorted(columns, self.iter().map(|(i, j, value)| (j, i, value)));
        [self, transpose]
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn span(&self, line: usize) -> Range<usize> {
        self.starts[line]..self.starts[line + 1]
    }

    /// Each entry as (line, place, value).
    pub fn iter(&self) -> impl Iterator<Item = (u32, u32, f64)> + Clone {
        (0..self.count()).flat_map(move |line| {
            let entries = self.places[self.span(line)].iter().zip(&self.values[self.span(line)]);
            entries.map(move |(&place, &value)| (line as u32, place, value))
        })
    }

    /// The entries for which `keeps(line, place)` holds.
    pub fn filtered(&self, keeps: impl Fn(u32, u32) -> bool) -> Self {
        let (lines, entries) = (self.starts.len(), self.places.len());
        let mut kept = Self {
            starts: Vec::with_capacity(lines),
            places: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
        };
        kept.starts.push(0);
        for line in 0..self.count() {
            for at in self.span(line).filter(|&at| keeps(line as u32, self.places[at])) {
                kept.places.push(self.places[at]);
                kept.values.push(self.values[at]);
            }
            kept.starts.push(kept.places.len());
        }
        kept
    }

    /// Maps runs of lines on the pool, in order. Each gets its part of `out`, where that of line i
    /// begins at `offset(i)`. An entry costs as much as `cost` dense ones.
    pub fn map_runs<R: Send>(
        &self,
        (mut out, offset): (&mut [f64], &dyn Fn(usize) -> usize),
        cost: usize,
        task: &(dyn Fn(Range<usize>, &mut [f64]) -> R + Sync),
    ) -> Vec<R> {
        let (mut runs, mut first) = (Vec::new(), 0);
        let work = |line: usize| self.starts[line] + 4 * line;
        for end in 1..=self.count() {
            if end == self.count() || work(end) - work(first) >= TASK_ENTRIES {
                let own = out.split_off_mut(..offset(end) - offset(first));
                runs.push((first..end, own.expect("there is a part for each line")));
                first = end;
            }
        }
        threads::map(runs, cost * work(self.count()), |(run, own)| task(run, own))
    }

    /// AB, where A has this pattern and these `values`.
    pub fn multiply(&self, values: &[f64], tall: &Tall) -> Tall {
        let (mut out, stride) = (Tall::zeros(self.count(), tall.columns()), tall.stride());
        self.map_runs((out.padded_mut(), &|line| line * stride), stride, &|run, out| {
            vectorized!(_ => for (line, out) in run.zip(out.chunks_mut(stride)) {
                let (places, values) = (&self.places[self.span(line)], &values[self.span(line)]);
                let ((fours, rest), (factors, others)) = (places.as_chunks::<4>(), values.as_chunks::<4>());
                for (four, [s, t, u, v]) in fours.iter().zip(factors) {
                    let row = |e: usize| &tall.row(four[e] as usize)[..out.len()];
                    let (a, b, c, d) = (row(0), row(1), row(2), row(3));
                    for k in 0..out.len() {
                        out[k] += (s * a[k] + t * b[k]) + (u * c[k] + v * d[k]);
                    }
                }
                for (&place, value) in rest.iter().zip(others) {
                    out.iter_mut().zip(tall.row(place as usize)).for_each(|(out, a)| *out += value * a);
                }
            });
        });
        out
    }
}

/// Puts each item in its line, after those that came before.
fn scatter<T: Clone + Default>(starts: &[usize], items: impl Iterator<Item = (u32, T)>) -> Vec<T> {
    let (mut next, mut out) = (starts.to_vec(), memory::zeros(starts[starts.len() - 1]));
    items.for_each(|(line, item)| {
        out[next[line as usize]] = item;
        next[line as usize] += 1;
    });
    out
}
