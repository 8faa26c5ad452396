//! Large buffers. Touching fresh memory costs a page fault every 4 KiB, which can take longer than
//! the work done on it.

pub use crate::simd::prefetch;

/// The bytes at the start of an array that are worth announcing: the hardware foresees the rest.
const ANNOUNCED_BYTES: usize = 2048;

/// [`prefetch`] for all of `values`, or for the start of a long array.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    let (count, per_line) =
        (values.len().min(ANNOUNCED_BYTES / size_of::<T>()), 64 / size_of::<T>());
    (0..count + per_line - 1).step_by(per_line).for_each(|index| prefetch(values, index));
}

/// Asks Linux to back the capacity of `buffer` with huge pages, if it is large. NumPy does the same.
pub fn prefer_huge_pages<T>(buffer: &Vec<T>) {
    let bytes = buffer.capacity() * size_of::<T>();
    if bytes < 4 << 20 {
        return;
    }
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code)]
    // SAFETY: the advice changes no content and no permission, so it may cover the pages that the
    // buffer shares with its neighbours. Failure leaves ordinary pages.
    unsafe {
        let offset = buffer.as_ptr().addr() % 4096;
        let start = buffer.as_ptr().cast::<u8>().wrapping_sub(offset).cast_mut();
        libc::madvise(start.cast(), bytes + offset, libc::MADV_HUGEPAGE);
    }
}

/// `length` zeros, which cost nothing until they are written.
pub fn zeros<T: Clone + Default>(length: usize) -> Vec<T> {
    let buffer = vec![T::default(); length];
    prefer_huge_pages(&buffer);
    buffer
}

/// Pads `buffer` with zeros to at least `length`.
pub(crate) fn grow(buffer: &mut Vec<f64>, length: usize) {
    if buffer.is_empty() {
        *buffer = zeros(length);
    } else if length > buffer.len() {
        buffer.reserve(length - buffer.len());
        prefer_huge_pages(buffer);
        buffer.resize(length, 0.0);
    }
}
