//! Ways to divide a vector into groups, and the two passes that every group operation is made of.

use std::ops::Range;

use fenchel_core::{Error, Result};
use fenchel_kernels::{Real, vectorized};

use crate::pieces::{for_pieces, sum_over_rows};

const FREE: usize = usize::MAX;

#[derive(Clone, Debug)]
pub(super) enum Groups {
    /// The middle axis of a row-major array of shape (any, size, stride).
    Strided { size: usize, stride: usize },
    /// Group g is `members[starts[g]..starts[g + 1]]`; `owners` has each entry's group, or [`FREE`].
    Listed { starts: Vec<usize>, members: Vec<usize>, owners: Vec<usize> },
}

impl Groups {
    pub fn listed(groups: &[impl AsRef<[usize]>], length: usize) -> Result<Self> {
        let (mut starts, mut members, mut owners) = (vec![0], Vec::new(), Vec::new());
        owners
            .try_reserve_exact(length)
            .map_err(|_| Error::invalid("length", format!("{length} entries are too many")))?;
        owners.resize(length, FREE);
        for (g, group) in groups.iter().enumerate() {
            for &i in group.as_ref() {
                let fault = match owners.get_mut(i).map(|owner| std::mem::replace(owner, g)) {
                    Some(FREE) => continue,
                    Some(other) => format!("index {i} is in group {other}, and again in group {g}"),
                    None => format!("group {g} has index {i}, but there are {length} entries"),
                };
                return Err(Error::invalid("groups", fault));
            }
            members.extend_from_slice(group.as_ref());
            starts.push(members.len());
        }
        Ok(Self::Listed { starts, members, owners })
    }

    /// The number of groups in a vector of `length`.
    pub fn count(&self, length: usize) -> usize {
        match self {
            Self::Strided { size, .. } => length / size,
            Self::Listed { starts, .. } => starts.len() - 1,
        }
    }

    /// The group of entry `i`. An entry in none has a number of its own.
    pub fn label(&self, i: usize) -> usize {
        match self {
            Self::Strided { size, stride } => i / (size * stride) * stride + i % stride,
            Self::Listed { starts, owners, .. } => owners[i].min(starts.len() + i),
        }
    }

    /// Whether every entry is in a group.
    pub fn cover(&self) -> bool {
        !matches!(self, Self::Listed { members, owners, .. } if members.len() < owners.len())
    }

    /// Whether `x` is zero outside the groups.
    pub fn hold<T: Real>(&self, x: &[T]) -> bool {
        let is_held = |(&owner, x): (&usize, &T)| owner != FREE || x.to_f64() == 0.0;
        match self {
            Self::Listed { owners, .. } if !self.cover() => owners.iter().zip(x).all(is_held),
            _ => true,
        }
    }

    /// Writes the squared norm of each group of unit·x.
    pub fn measure<T: Real>(&self, x: &[T], unit: f64, squares: &mut [f64]) {
        let square = move |x: T| (unit * x.to_f64()) * (unit * x.to_f64());
        for_pieces(squares, x.len() / squares.len().max(1), |groups, squares| match *self {
            Self::Strided { size, stride: 1 } => with_known_size(
                size,
                #[inline(always)]
                |size| {
                    let x = x[groups.start * size..].chunks_exact(size);
                    for (total, group) in squares.iter_mut().zip(x) {
                        *total = group.iter().copied().map(square).sum();
                    }
                },
            ),
            Self::Strided { size, stride } => vectorized!(_ => {
                squares.fill(0.0);
                for (block, column, run) in runs(groups, stride) {
                    let squares = &mut squares[run];
                    for row in block * size..(block + 1) * size {
                        for (total, &x) in squares.iter_mut().zip(&x[row * stride + column..]) {
                            *total += square(x);
                        }
                    }
                }
            }),
            Self::Listed { ref starts, ref members, .. } => {
                for (total, g) in squares.iter_mut().zip(groups) {
                    *total = members[starts[g]..starts[g + 1]].iter().map(|&i| square(x[i])).sum();
                }
            }
        });
    }

    /// Multiplies each group by its factor, and the entries outside the groups by `free`.
    pub fn scale<T: Real>(&self, v: &mut [T], factors: &[f64], free: f64) {
        let scale = |v: &mut T, factor: f64| *v = T::from_f64(factor * v.to_f64());
        if let Self::Strided { size, stride: 1 } = *self {
            sum_over_rows(v, 0..factors.len(), 2 * size, &|groups, v| {
                with_known_size(
                    size,
                    #[inline(always)]
                    |size| {
                        for (group, &factor) in v.chunks_exact_mut(size).zip(&factors[groups]) {
                            group.iter_mut().for_each(|v| scale(v, factor));
                        }
                    },
                );
                0.0
            });
            return;
        }
        for_pieces(v, 2, |places, v| match *self {
            Self::Strided { size, stride } => vectorized!(_ => {
                for (row, column, run) in runs(places, stride) {
                    for (v, &factor) in v[run].iter_mut().zip(&factors[row / size * stride + column..]) {
                        scale(v, factor);
                    }
                }
            }),
            Self::Listed { ref owners, .. } => {
                for (v, &owner) in v.iter_mut().zip(&owners[places]) {
                    scale(v, *factors.get(owner).unwrap_or(&free));
                }
            }
        });
    }
}

/// Compiles `body` apart for short groups, whose loops then unroll.
#[inline(always)]
fn with_known_size(size: usize, body: impl FnOnce(usize)) {
    match size {
        2 => body(2),
        3 => body(3),
        4 => body(4),
        _ => body(size),
    }
}

/// Cuts `places` where rows of `width` end: the row, the first column, and the run within `places`.
#[inline(always)]
fn runs(places: Range<usize>, width: usize) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
    (places.start / width..places.end.div_ceil(width)).map(move |row| {
        let (start, end) = (places.start.max(row * width), places.end.min((row + 1) * width));
        (row, start - row * width, start - places.start..end - places.start)
    })
}
