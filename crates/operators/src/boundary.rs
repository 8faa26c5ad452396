use std::str::FromStr;

use fenchel_core::{Error, Result};

use crate::arguments::named;

/// What lies beyond the ends of each axis of an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    /// Its mirror image, c b a | a b c. For differences, this is Neumann's condition.
    #[default]
    Reflect,
    /// Copies of it, a b c | a b c.
    Periodic,
    /// Zeros.
    Zero,
}

impl Boundary {
    /// Periodic borders, or else reflecting ones.
    pub fn wrapping(periodic: bool) -> Self {
        if periodic { Self::Periodic } else { Self::Reflect }
    }

    /// The entry that shows at `position` on an axis of this `length`.
    pub(crate) fn source(self, position: isize, length: usize) -> Option<usize> {
        let inside = usize::try_from(position).ok().filter(|&index| index < length);
        let wrapped = |period: usize| position.rem_euclid(period as isize) as usize;
        inside.or_else(|| match self {
            Self::Reflect => {
                Some(wrapped(2 * length)).map(|index| index.min(2 * length - 1 - index))
            }
            Self::Periodic => Some(wrapped(length)),
            Self::Zero => None,
        })
    }
}

impl FromStr for Boundary {
    type Err = Error;

    /// `reflect` or `neumann`, `periodic`, or `zero`.
    fn from_str(name: &str) -> Result<Self> {
        use Boundary::{Periodic, Reflect, Zero};
        let table =
            [("reflect", Reflect), ("neumann", Reflect), ("periodic", Periodic), ("zero", Zero)];
        named("boundary", name, &table)
    }
}
