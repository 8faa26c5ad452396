//! One axis of one level: a line becomes its averages, followed by its details.

use fenchel_kernels::stencil::{self, ShortMap};
use fenchel_kernels::{Real, Scratch, threads, vectorized};

use super::kind::{MOST_TAPS, WaveletKind};
use crate::shape::PIECE;

/// Pairs of a contiguous line that are worked on at once.
const CHUNK: usize = 256;
/// Lines with a smaller stride are copied out, since the rows across them are too short for SIMD.
const NARROW: usize = 16;

/// The lines along one axis. If their length is odd, the last entry joins the averages as it is.
#[derive(Clone, Debug)]
pub struct Split<T> {
    length: usize,
    stride: usize,
    /// The weights for the averages and for the details. Those of pair k start at entry
    /// 2k + 1 − taps/2, and wrap around.
    filters: [Vec<T>; 2],
    /// Forward and inverse.
    short: [Option<ShortMap<T>>; 2],
    lines: Scratch<Vec<T>>,
}

impl<T: Real> Split<T> {
    pub fn new(kind: WaveletKind, length: usize, stride: usize) -> Self {
        let averaging = kind.taps().iter().copied();
        let differencing = averaging
            .clone()
            .rev()
            .zip([1.0, -1.0].iter().cycle())
            .map(|(weight, sign)| weight * sign);
        let filters =
            [averaging.map(T::from_f64).collect(), differencing.map(T::from_f64).collect()];
        let split = Self { length, stride, filters, short: [None, None], lines: Scratch::new() };
        let tabulate =
            |inverse| ShortMap::of(length, length, |x, out| split.on_line(inverse, x, 0, out));
        Self { short: [false, true].map(tabulate), ..split }
    }

    pub fn apply(&self, inverse: bool, x: &[T], out: &mut [T]) {
        let (slab, cost) = (self.length * self.stride, 3 + self.taps() / 4);
        match (self.stride, &self.short[usize::from(inverse)]) {
            (1, Some(map)) => return map.apply(Some(x), out),
            (2..NARROW, _) => {
                return threads::for_rows(out, (slab, PIECE / slab), cost, &|first, out| {
                    self.on_copies(inverse, &x[first * slab..], out);
                });
            }
            _ => {}
        }
        // A task takes parts of lines if those are contiguous, and else parts of the rows across.
        let width = if self.stride == 1 { self.length } else { self.stride };
        let most = if width < PIECE { PIECE / width * width } else { PIECE };
        threads::for_rows(out, (1, most), cost, &|first, mut rest| {
            let (mut x, mut row, mut from) =
                (&x[first / slab * slab..], first % slab / width, first % width);
            while let Some(out) =
                rest.split_off_mut(..rest.len().min(width - from)).filter(|out| !out.is_empty())
            {
                match self.stride {
                    1 => self.on_line(inverse, x, from, out),
                    _ => self.combine_rows(inverse, row, &x[from..], out),
                }
                (row, from) = (row + 1, 0);
                if row * width == slab {
                    (x, row) = (&x[slab..], 0);
                }
            }
        });
    }

    fn on_line(&self, inverse: bool, x: &[T], from: usize, out: &mut [T]) {
        (if inverse { Self::synthesize_line } else { Self::analyze_line })(self, x, from, out);
    }

    fn on_copies(&self, inverse: bool, x: &[T], out: &mut [T]) {
        let (length, stride) = (self.length, self.stride);
        self.lines.with_slice(2 * length, |lines| {
            let (line, result) = lines.split_at_mut(length);
            for (x, out) in x.chunks(length * stride).zip(out.chunks_mut(length * stride)) {
                for column in 0..stride {
                    line.iter_mut()
                        .enumerate()
                        .for_each(|(i, entry)| *entry = x[i * stride + column]);
                    self.on_line(inverse, line, 0, result);
                    result
                        .iter()
                        .enumerate()
                        .for_each(|(i, &entry)| out[i * stride + column] = entry);
                }
            }
        });
    }

    fn taps(&self) -> usize {
        self.filters[0].len()
    }

    fn pairs(&self) -> usize {
        self.length / 2
    }

    /// Where the averages (band 0) or the details (band 1) start.
    fn start(&self, band: usize) -> usize {
        band * self.length.div_ceil(2)
    }

    /// The first entry that feeds a pair.
    fn first_entry(&self, pair: usize) -> isize {
        (2 * pair + 1) as isize - (self.taps() / 2) as isize
    }

    /// The first pair that an entry feeds, and the taps by which it feeds that and the next ones.
    fn feeds(&self, entry: usize) -> (isize, impl Iterator<Item = usize> + Clone) {
        let (half, shifted) = (self.taps() / 2, entry + self.taps() / 2 - 1);
        (
            (shifted / 2 + 1) as isize - half as isize,
            (0..half).rev().map(move |k| 2 * k + shifted % 2),
        )
    }

    fn combine_rows(&self, inverse: bool, row: usize, x: &[T], out: &mut [T]) {
        let (pairs, mut taps) = (self.pairs(), [(0, T::default()); MOST_TAPS]);
        let (loose, place) = if inverse { (2 * pairs, pairs) } else { (pairs, 2 * pairs) };
        if self.length % 2 == 1 && row == loose {
            return out.copy_from_slice(&x[place * self.stride..][..out.len()]);
        }
        if inverse {
            let (first, fed) = self.feeds(row);
            for ((pair, tap), taps) in (first..).zip(fed).zip(taps.as_chunks_mut().0) {
                let place = |band| (self.start(band) + wrapped(pair, pairs)) * self.stride;
                *taps = [0, 1].map(|band| (place(band), self.filters[band][tap]));
            }
        } else {
            let band = usize::from(row >= pairs);
            let entries = self.first_entry(row - self.start(band))..;
            for ((entry, &weight), tap) in entries.zip(&self.filters[band]).zip(&mut taps) {
                *tap = (wrapped(entry, 2 * pairs) * self.stride, weight);
            }
        }
        stencil::apply(x, &taps[..self.taps()], out);
    }

    /// Writes the coefficients from `from` on.
    fn analyze_line(&self, x: &[T], from: usize, out: &mut [T]) {
        let (pairs, count) = (self.pairs(), self.taps());
        for band in 0..2 {
            let start = self.start(band);
            let wanted = start.max(from)..(start + pairs).min(from + out.len());
            let Some(out) = out.get_mut(wanted.start - from..wanted.end.saturating_sub(from))
            else {
                continue;
            };
            let (filter, pair) = (&self.filters[band][..], wanted.start - start);
            let border = |k: usize| {
                let entries =
                    (self.first_entry(pair + k)..).map(|entry| x[wrapped(entry, 2 * pairs)]);
                filter.iter().zip(entries).fold(T::default(), |sum, (&weight, x)| sum + weight * x)
            };
            // Pairs that lie this far from both ends do not wrap.
            let margin = count / 4;
            let low = margin.saturating_sub(pair).min(out.len());
            let high = pairs.saturating_sub(margin + pair).clamp(low, out.len());
            (0..low).chain(high..out.len()).for_each(|k| out[k] = border(k));
            if low < high {
                decimate(&x[self.first_entry(pair + low) as usize..], filter, &mut out[low..high]);
            }
        }
        if let Some(loose) =
            pairs.checked_sub(from).filter(|_| self.length % 2 == 1).and_then(|k| out.get_mut(k))
        {
            *loose = x[2 * pairs];
        }
    }

    /// Writes the entries from `from` on.
    fn synthesize_line(&self, u: &[T], from: usize, out: &mut [T]) {
        let (pairs, margin) = (self.pairs(), 2 * (self.taps() / 4));
        let border = |entry: usize| {
            let (first, fed) = self.feeds(entry);
            let terms = (first..).zip(fed).flat_map(|(pair, tap)| {
                [0, 1].map(|band| {
                    self.filters[band][tap] * u[self.start(band) + wrapped(pair, pairs)]
                })
            });
            if entry == 2 * pairs {
                u[pairs]
            } else {
                terms.fold(T::default(), |sum, term| sum + term)
            }
        };
        let low = (margin.max(from.next_multiple_of(2)) - from).min(out.len());
        let high =
            low + ((2 * pairs).saturating_sub(margin + from).clamp(low, out.len()) - low) / 2 * 2;
        (0..low).chain(high..out.len()).for_each(|k| out[k] = border(from + k));
        if low == high {
            return;
        }
        let taps = [0, 1].map(|parity| {
            let ((first, fed), mut taps) =
                (self.feeds(from + low + parity), [(0, T::default()); MOST_TAPS]);
            for ((pair, tap), taps) in (first as usize..).zip(fed).zip(taps.as_chunks_mut().0) {
                *taps = [0, 1].map(|band| (self.start(band) + pair, self.filters[band][tap]));
            }
            taps
        });
        let [mut even, mut odd] = [[T::default(); CHUNK]; 2];
        for (k, out) in out[low..high].as_chunks_mut().0.chunks_mut(CHUNK).enumerate() {
            for (taps, sums) in taps.iter().zip([&mut even, &mut odd]) {
                stencil::apply(&u[k * CHUNK..], &taps[..self.taps()], &mut sums[..out.len()]);
            }
            vectorized!(_ => for ((pair, &even), &odd) in out.iter_mut().zip(&even).zip(&odd) {
                *pair = [even, odd];
            });
        }
    }
}

/// outₖ ← Σⱼ filterⱼ·x₂ₖ₊ⱼ
fn decimate<T: Real>(x: &[T], filter: &[T], out: &mut [T]) {
    const ROOM: usize = CHUNK + MOST_TAPS / 2;
    let (mut parted, mut taps) = ([T::default(); 2 * ROOM], [(0, T::default()); MOST_TAPS]);
    filter.iter().enumerate().for_each(|(j, &weight)| taps[j] = (j % 2 * ROOM + j / 2, weight));
    for (k, out) in out.chunks_mut(CHUNK).enumerate() {
        let pairs = &x[2 * k * CHUNK..].as_chunks().0[..out.len() + filter.len() / 2 - 1];
        let (even, odd) = parted.split_at_mut(ROOM);
        vectorized!(_ => for ((pair, even), odd) in pairs.iter().zip(even).zip(odd) {
            [*even, *odd] = *pair;
        });
        stencil::apply(&parted, &taps[..filter.len()], out);
    }
}

#[inline(always)]
fn wrapped(position: isize, period: usize) -> usize {
    let near = if position < 0 { position + period as isize } else { position } as usize;
    if near < period { near } else { position.rem_euclid(period as isize) as usize }
}
