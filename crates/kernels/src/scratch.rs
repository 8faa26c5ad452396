use std::sync::{Mutex, PoisonError};

/// Work space that a shared object reuses from call to call, so that iterations allocate nothing.
#[derive(Debug, Default)]
pub struct Scratch<W>(Mutex<Vec<W>>);

impl<W> Scratch<W> {
    /// No work space yet.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Calls `action` with idle work space, as it was left, or with what `create` makes. Calls may
    /// nest and overlap.
    pub fn with<R>(&self, create: impl FnOnce() -> W, action: impl FnOnce(&mut W) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = idle().pop();
        let mut space = reused.unwrap_or_else(create);
        let result = action(&mut space);
        idle().push(space);
        result
    }
}

impl<T: Clone + Default> Scratch<Vec<T>> {
    /// Calls `action` with `length` entries of unspecified value.
    pub fn with_slice<R>(&self, length: usize, action: impl FnOnce(&mut [T]) -> R) -> R {
        self.with(Vec::new, |buffer| {
            if buffer.len() < length {
                *buffer = crate::memory::zeros(length);
            }
            action(&mut buffer[..length])
        })
    }
}

impl Scratch<Vec<f64>> {
    /// The same for a length that is mostly small: a few entries lie on the stack, and take no lock.
    #[inline(always)]
    pub fn with_short<R>(&self, length: usize, action: impl FnOnce(&mut [f64]) -> R) -> R {
        match [0.0; 16].get_mut(..length) {
            Some(short) => action(short),
            None => self.with_slice(length, action),
        }
    }
}

impl<W> Clone for Scratch<W> {
    fn clone(&self) -> Self {
        Self::new()
    }
}
