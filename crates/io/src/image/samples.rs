//! Values as files store them, and their conversion to and from real numbers.

use std::fmt;

use fenchel_kernels::{Real, memory, threads, vectorized};
use half::f16;

use super::fault::Result;
use super::{MOST_SAMPLES, shape_text};

/// The samples that one thread converts at a time.
const PIECE: usize = 1 << 16;

/// The type of a stored sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are named after Rust's types")]
pub enum Depth {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// What a stored integer stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// A fraction of its type's largest value, as in scikit-image's `img_as_float`.
    Unit,
    /// Itself.
    Counts,
}

/// Evaluates `$body` with `$S` as the Rust type of `$depth`.
macro_rules! with_type {
    ($depth:expr, $S:ident => $body:expr) => {
        with_type!($depth, $S, $body;
            U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 f16, F32 f32, F64 f64)
    };
    ($depth:expr, $S:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $depth {
            $(Depth::$variant => {
                type $S = $type;
                $body
            })*
        }
    };
}

impl Depth {
    /// The type of NumPy's `kind`, which is `u`, `i` or `f`, and this size.
    pub(crate) fn new(kind: char, bytes: usize) -> Option<Self> {
        use Depth::*;
        let all = [U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64];
        all.into_iter().find(|depth| (depth.kind(), depth.bytes()) == (kind, bytes))
    }

    pub(super) fn kind(self) -> char {
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 'u',
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => 'i',
            Self::F16 | Self::F32 | Self::F64 => 'f',
        }
    }

    pub(crate) fn bytes(self) -> usize {
        with_type!(self, S => size_of::<S>())
    }

    /// Whether `f32` holds every value of this type.
    pub fn fits_single(self) -> bool {
        self.bytes() <= 2 || self == Self::F32
    }

    /// The numbers that `stored` holds in this type, unscaled.
    pub(crate) fn convert<T: Real>(self, stored: &[u8], is_big_endian: bool) -> Result<Vec<T>> {
        let mut reals = room_for(stored.len() / self.bytes())?;
        with_type!(self, S => reals.extend(stored.as_chunks().0.iter().map(|&bytes| {
            let value = if is_big_endian { S::from_be_bytes(bytes) } else { S::from_le_bytes(bytes) };
            T::from_f64(value.widen())
        })));
        Ok(reals)
    }

    /// The least and the largest real number that it holds on this `scale`.
    pub fn real_range(self, scale: Scale) -> (f64, f64) {
        let ((least, largest), unit) = (self.range(), self.unit(scale));
        (least / unit, largest / unit)
    }

    /// The least and the largest value.
    fn range(self) -> (f64, f64) {
        let values = (8.0 * self.bytes() as f64).exp2();
        match self.kind() {
            'u' => (0.0, values - 1.0),
            'i' => (-values / 2.0, values / 2.0 - 1.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }

    /// The stored value that stands for 1.
    pub(super) fn unit(self, scale: Scale) -> f64 {
        if scale == Scale::Unit && self.kind() != 'f' { self.range().1 } else { 1.0 }
    }
}

/// NumPy's name for the type.
impl fmt::Display for Depth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind() {
            'u' => "uint",
            'i' => "int",
            _ => "float",
        };
        write!(f, "{kind}{}", 8 * self.bytes())
    }
}

trait Sample {
    fn widen(self) -> f64;
    fn nearest(value: f64) -> Self;
}

macro_rules! samples {
    ($($type:ty),* => $round:path) => {$(
        impl Sample for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                $round(value) as Self
            }
        }
    )*};
}

samples!(u8, u16, u32, u64, i8, i16, i32, i64 => f64::round_ties_even);
samples!(f32, f64 => f64::from);

impl Sample for f16 {
    fn widen(self) -> f64 {
        self.to_f64()
    }

    fn nearest(value: f64) -> Self {
        Self::from_f64(value)
    }
}

/// Stored values of one type.
#[derive(Clone, Debug)]
pub struct Samples {
    pub(super) depth: Depth,
    /// In this machine's byte order.
    pub(super) bytes: Vec<u8>,
}

impl Samples {
    /// Zeros for a decoder to fill. They cost nothing until then, should the header have lied.
    pub(super) fn zeros(depth: Depth, shape: &[usize]) -> Result<Self> {
        let length = count(shape)?.saturating_mul(depth.bytes());
        room_for::<u8>(length)?;
        Ok(Self { depth, bytes: memory::zeros(length) })
    }

    /// The type of 8 or 16 bits that wider integers fit in size, as NumPy's default ones often do.
    /// Otherwise their own.
    pub(super) fn narrowest(&self) -> Depth {
        let fits = |narrow: &Depth| {
            with_type!(self.depth, S => self.bytes.as_chunks().0.iter().all(|bytes| {
                S::from_ne_bytes(*bytes).widen().abs() <= narrow.range().1
            }))
        };
        let is_wide = self.depth.kind() != 'f' && self.depth.bytes() > 2;
        [Depth::U8, Depth::U16].into_iter().filter(|_| is_wide).find(fits).unwrap_or(self.depth)
    }

    /// The values as real numbers.
    pub fn to_reals<T: Real>(&self, scale: Scale) -> Vec<T> {
        let (size, unit) = (self.depth.bytes(), self.depth.unit(scale));
        // A signed type has one value below −1.
        let (factor, least) = (1.0 / unit, if unit > 1.0 { -1.0 } else { f64::NEG_INFINITY });
        let mut reals = memory::zeros(self.bytes.len() / size);
        let pieces = reals.chunks_mut(PIECE).zip(self.bytes.chunks(PIECE * size));
        threads::map(pieces, self.bytes.len(), |(reals, bytes)| {
            with_type!(self.depth, S => for (real, bytes) in reals.iter_mut().zip(bytes.as_chunks().0) {
                let value = S::from_ne_bytes(*bytes).widen() * factor;
                *real = T::from_f64(if value < least { least } else { value });
            })
        });
        reals
    }

    /// The values of type `depth` nearest to `unit` times these, and how many had to be clipped.
    pub(super) fn from_reals<T: Real>(reals: &[T], depth: Depth, unit: f64) -> (Self, usize) {
        let (size, (least, largest)) = (depth.bytes(), depth.range());
        let mut bytes = memory::zeros(reals.len() * size);
        let pieces = reals.chunks(PIECE).zip(bytes.chunks_mut(PIECE * size));
        let clipped = threads::map(pieces, reals.len() * size, |(reals, bytes)| {
            let mut clipped = 0;
            vectorized!(_ => with_type!(depth, S => {
                for (real, bytes) in reals.iter().zip(bytes.as_chunks_mut().0) {
                    let value = real.to_f64() * unit;
                    clipped += usize::from((value < least - 0.5) | (value > largest + 0.5));
                    *bytes = S::nearest(value).to_ne_bytes();
                }
            }));
            clipped
        });
        (Self { depth, bytes }, clipped.into_iter().sum())
    }

    /// Converts between this machine's byte order and big-endian, or else little-endian.
    pub(super) fn swap_for_endian(&mut self, is_big: bool) {
        if is_big != cfg!(target_endian = "big") {
            with_type!(self.depth, S => for bytes in self.bytes.as_chunks_mut().0 {
                *bytes = S::from_le_bytes(*bytes).to_be_bytes();
            });
        }
    }
}

/// The number of samples in the `shape` that a header claims, if that is within the limit.
pub(super) fn count(shape: &[usize]) -> Result<usize> {
    let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
    let shape = shape_text(shape);
    match count {
        0 => Err(format!("its shape is {shape}, so it has no pixels").into()),
        1..=MOST_SAMPLES => Ok(count),
        _ => Err(format!("it claims {shape} samples, and the limit is 2³⁰ in all").into()),
    }
}

/// An empty buffer, or an error where a plain allocation would abort.
pub(super) fn room_for<T>(length: usize) -> Result<Vec<T>> {
    let mut buffer = Vec::new();
    let mebibytes = (length >> 20) * size_of::<T>();
    buffer
        .try_reserve_exact(length)
        .map_err(|_| format!("there is no memory for its {mebibytes} MiB"))?;
    memory::prefer_huge_pages(&buffer);
    Ok(buffer)
}
