//! Orthonormal Fourier and cosine transforms over all axes of a row-major array of any size.
//!
//! They work in the array's own precision, and allocate nothing after their first call. Threads
//! share the lines of an axis, so an array of one axis runs on one thread.

mod columns;
mod filter;
mod plan;
mod rows;

use std::any::Any;
use std::sync::Arc;

pub use filter::Filter;
use plan::{Engine, Plan};
use rustfft::FftNum;

use crate::Real;

/// The basis of a transform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The discrete Fourier transform of a real array.
    Fourier,
    /// The discrete cosine transform of type II.
    Cosine,
}

/// An orthonormal transform U, planned for one shape. Clones share the plan.
#[derive(Clone)]
pub struct Transform<T: Real> {
    engine: Arc<dyn Engine<T>>,
    kind: Kind,
    size: usize,
}

impl<T: Real> Transform<T> {
    /// No axis of `shape` may be empty.
    pub fn new(kind: Kind, shape: &[usize]) -> Self {
        let size = shape.iter().product();
        assert!(size > 0, "an empty array has no transform");
        let engine = erased_plan(kind, shape, size_of::<T>() == size_of::<f32>());
        Self { engine: *engine.downcast().expect("entries are f32 or f64"), kind, size }
    }

    /// The lengths of its output and its input. A Fourier transform gives all real parts, and then
    /// all imaginary parts.
    pub fn shape(&self) -> (usize, usize) {
        (if self.kind == Kind::Fourier { 2 * self.size } else { self.size }, self.size)
    }

    /// The cost of one transform, in dense entries.
    pub fn work(&self) -> usize {
        work(self.size)
    }

    /// out ← Ux
    pub fn forward(&self, x: &[T], out: &mut [T]) {
        assert_eq!((out.len(), x.len()), self.shape());
        self.engine.forward(x, out);
    }

    /// out ← Uᵀu, which undoes [`Self::forward`].
    pub fn adjoint(&self, u: &[T], out: &mut [T]) {
        assert_eq!((u.len(), out.len()), self.shape());
        self.engine.adjoint(u, out);
    }
}

/// The cost of transforming `size` entries, in dense entries.
pub fn work(size: usize) -> usize {
    size * (4 + size.max(1).ilog2() as usize / 2)
}

/// The least length from `length` on that has no prime factor above five, and so transforms fast.
pub fn fast_length(length: usize) -> usize {
    let powers = |base: usize, first: usize| {
        std::iter::successors(Some(first), move |&power| (power < length).then_some(power * base))
    };
    let odd_parts = powers(5, 1).flat_map(|five| powers(3, five));
    // An even length halves the work on real entries.
    let even = odd_parts.map(|odd| odd * length.div_ceil(odd).next_power_of_two().max(2));
    if length <= 1 { 1 } else { even.min().unwrap_or(length) }
}

/// Not generic, so that the transforms are compiled here and in no crate that uses them.
#[inline(never)]
fn erased_plan(kind: Kind, shape: &[usize], is_single: bool) -> Box<dyn Any> {
    if is_single {
        Box::new(Arc::new(Plan::<f32>::new(kind, shape)) as Arc<dyn Engine<f32>>)
    } else {
        Box::new(Arc::new(Plan::<f64>::new(kind, shape)) as Arc<dyn Engine<f64>>)
    }
}

trait Sample: Real + FftNum {
    fn of(value: f64) -> Self {
        <Self as Real>::from_f64(value)
    }
}

impl Sample for f32 {}
impl Sample for f64 {}
