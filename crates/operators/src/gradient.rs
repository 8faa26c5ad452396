use std::f64::consts::PI;
use std::ops::Range;

use fenchel_core::{Basis, Entries, Error, Operator, OperatorForm, Result, Spectrum};
use fenchel_kernels::{Reading, Real, array, threads, vectorized};

use crate::products::{magnitudes, products};
use crate::{Boundary, shape};

/// Entries that stay in the nearest cache while each axis takes its turn.
const PIECE: usize = 2048;
/// Axes whose differences are taken in one sweep.
const FUSED: usize = 3;

/// Forward differences along each axis, stacked on a new first axis.
#[derive(Clone, Debug)]
pub struct Gradient {
    shape: Vec<usize>,
    size: usize,
    periodic: bool,
    spacing: Vec<f64>,
    axes: Vec<Axis>,
}

impl Gradient {
    /// The last difference of a line is zero with [`Boundary::Reflect`], which is Neumann's
    /// condition, and wraps around with [`Boundary::Periodic`].
    pub fn new(shape: &[usize], boundary: Boundary) -> Result<Self> {
        let (size, periodic) = (shape::size("shape", shape)?, boundary == Boundary::Periodic);
        if boundary == Boundary::Zero {
            return Err(Error::invalid("boundary", "must be neumann or periodic, not \"zero\""));
        }
        let axis = |(&length, stride): (&usize, usize)| Axis {
            stride,
            last: (length - 1) * stride,
            wraps: periodic && length > 1,
        };
        let axes = shape.iter().zip(shape::strides(shape)).map(axis).collect();
        Ok(Self { shape: shape.into(), size, periodic, spacing: vec![1.0; shape.len()], axes })
    }

    /// Divides the differences of each axis by the distance between its samples.
    pub fn with_spacing(self, spacing: &[f64]) -> Result<Self> {
        let is_usable = |step: &f64| (1e-12..=1e12).contains(step);
        if spacing.len() != self.shape.len() || !spacing.iter().all(is_usable) {
            let count = self.shape.len();
            let reason = format!("must be {count} numbers from 1e-12 to 1e12, not {spacing:?}");
            return Err(Error::invalid("spacing", reason));
        }
        Ok(Self { spacing: spacing.into(), ..self })
    }

    /// Scales the differences of an `axis` by its spacing.
    fn stretch<T: Real>(&self, axis: usize, reading: Reading, values: &mut [T]) {
        if self.spacing[axis] != 1.0 {
            array::scale(values, reading.of(self.spacing[axis].recip()));
        }
    }

    /// The shape of its output.
    pub fn output_shape(&self) -> Vec<usize> {
        [&[self.shape.len()], &self.shape[..]].concat()
    }

    /// What one axis adds to the eigenvalue of a frequency.
    fn eigenvalue(&self, axis: usize, frequency: usize) -> f64 {
        let length = self.shape[axis] as f64;
        let frequency = frequency as f64;
        let turns = if self.periodic { frequency.min(length - frequency) } else { frequency / 2.0 };
        (2.0 * (PI * turns / length).sin() / self.spacing[axis]).powi(2)
    }

    fn product<T: Real>(
        &self,
        adjoint: bool,
        reading: Reading,
        x: &[T],
        out: &mut [T],
    ) -> Result<()> {
        let sign = T::from_f64(reading.of(-1.0));
        if adjoint {
            threads::for_rows(out, (1, PIECE), 2 + self.axes.len(), &|first, out| {
                let mut term = [T::default(); PIECE];
                self.axes[0].adjoint(sign, &x[..self.size], first, out);
                self.stretch(0, reading, out);
                for (a, (axis, u)) in self.axes.iter().zip(x.chunks(self.size)).enumerate().skip(1)
                {
                    axis.adjoint(sign, u, first, &mut term[..out.len()]);
                    self.stretch(a, reading, &mut term[..out.len()]);
                    vectorized!(_ => for (out, &term) in out.iter_mut().zip(&term) {
                        *out = *out + term;
                    });
                }
            });
            return Ok(());
        }
        for (axes, out) in self.axes.chunks(FUSED).zip(out.chunks_mut(FUSED * self.size)) {
            let mut planes = out.chunks_mut(self.size);
            differences(
                axes,
                sign,
                x,
                0,
                std::array::from_fn(|_| planes.next().unwrap_or_default()),
            );
        }
        out.chunks_mut(self.size)
            .enumerate()
            .for_each(|(a, plane)| self.stretch(a, reading, plane));
        Ok(())
    }
}

fn differences<T: Real>(
    axes: &[Axis],
    sign: T,
    x: &[T],
    first: usize,
    mut planes: [&mut [T]; FUSED],
) {
    let count = planes[0].len();
    if count <= PIECE {
        return axes
            .iter()
            .zip(planes)
            .for_each(|(axis, out)| axis.differences(sign, x, first, out));
    }
    let half = (count / 2).next_multiple_of(64);
    let heads = planes.each_mut().map(|plane| plane.split_off_mut(..half).unwrap_or_default());
    threads::join(
        count * (1 + 2 * axes.len()),
        || differences(axes, sign, x, first, heads),
        || differences(axes, sign, x, first + half, planes),
    );
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    stride: usize,
    /// The distance from the first entry of a line to its last.
    last: usize,
    wraps: bool,
}

impl Axis {
    /// Calls `visit` on the entries in `range` that lie `offset` into their lines.
    #[inline(always)]
    fn at_offset(self, offset: usize, range: Range<usize>, mut visit: impl FnMut(usize)) {
        let slab = self.last + self.stride;
        let mut start = range.start / slab * slab + offset;
        while start < range.end {
            if self.stride > 1 {
                (start.max(range.start)..range.end.min(start + self.stride)).for_each(&mut visit);
            } else if start >= range.start {
                visit(start);
            }
            start += slab;
        }
    }

    /// The differences at the entries from `first` on. They are sums if `sign` is positive.
    fn differences<T: Real>(self, sign: T, x: &[T], first: usize, out: &mut [T]) {
        let (Self { stride, last, wraps }, range) = (self, first..first + out.len());
        // Straight across the ends of the lines, which are put right below.
        let ahead = x.get(first + stride..).unwrap_or_default();
        vectorized!(_ => for ((out, &here), &next) in out.iter_mut().zip(&x[first..]).zip(ahead) {
            *out = next + sign * here;
        });
        self.at_offset(last, range, |i| {
            out[i - first] = if wraps { x[i - last] + sign * x[i] } else { T::default() };
        });
    }

    fn adjoint<T: Real>(self, sign: T, u: &[T], first: usize, out: &mut [T]) {
        let (Self { stride, last, wraps }, range) = (self, first..first + out.len());
        if last == 0 {
            return out.fill(T::default());
        }
        let start = first.max(stride);
        let pairs = u[start..].iter().zip(&u[start - stride..]);
        let inner = out.get_mut(start - first..).unwrap_or_default();
        vectorized!(_ => for (out, (&here, &before)) in inner.iter_mut().zip(pairs) {
            *out = before + sign * here;
        });
        self.at_offset(0, range.clone(), |i| {
            out[i - first] = if wraps { u[i + last] + sign * u[i] } else { sign * u[i] };
        });
        if !wraps {
            self.at_offset(last, range, |i| out[i - first] = u[i - stride]);
        }
    }
}

impl<T: Real> Operator<T> for Gradient {
    products!(and magnitudes);

    fn name(&self) -> String {
        "Gradient".into()
    }

    fn shape(&self) -> (usize, usize) {
        (self.axes.len() * self.size, self.size)
    }

    fn is_trusted(&self) -> bool {
        true
    }

    fn work(&self) -> usize {
        (1 + self.axes.len()) * self.size
    }

    fn norm_bound(&self) -> Option<f64> {
        let highest = |length: usize| if self.periodic { length / 2 } else { length - 1 };
        let axes = self.shape.iter().enumerate();
        Some(axes.map(|(axis, &length)| self.eigenvalue(axis, highest(length))).sum::<f64>().sqrt())
    }

    fn spectrum(&self) -> Option<Spectrum> {
        let basis = if self.periodic { Basis::Fourier } else { Basis::Cosine }(self.shape.clone());
        let eigenvalues = shape::sums_over_axes(&self.shape, |axis, k| self.eigenvalue(axis, k));
        Some(Spectrum { basis, eigenvalues: eigenvalues.into() })
    }

    fn is_diagonalized(&self) -> bool {
        self.periodic && self.axes.len() == 1
    }

    fn entries(&self) -> Option<Entries<'_>> {
        let mut entries = Vec::with_capacity(2 * self.axes.len() * self.size);
        for (plane, &Axis { stride, last, wraps }) in self.axes.iter().enumerate() {
            for start in (0..self.size).step_by(last + stride) {
                for i in start..start + last + if wraps { stride } else { 0 } {
                    let next = if i < start + last { i + stride } else { i - last };
                    let row = plane * self.size + i;
                    let gain = self.spacing[plane].recip();
                    entries.extend([(row, i, -gain), (row, next, gain)]);
                }
            }
        }
        Some(Entries::Triplets(entries))
    }

    fn form(&self) -> Option<OperatorForm> {
        let (shape, spacing) = (self.shape.clone(), self.spacing.clone());
        Some(OperatorForm::Differences { shape, periodic: self.periodic, spacing })
    }
}

magnitudes!(Gradient);
