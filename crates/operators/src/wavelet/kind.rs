use std::f64::consts::FRAC_1_SQRT_2;
use std::str::FromStr;

use fenchel_core::{Error, Result};

use crate::arguments::named;

/// An orthonormal wavelet. Daubechies' are named by their number of vanishing moments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WaveletKind {
    /// Sums and differences of pairs.
    #[default]
    Haar,
    /// Four taps.
    Db2,
    /// Six taps.
    Db3,
    /// Eight taps.
    Db4,
    /// Twelve taps.
    Db6,
    /// Sixteen taps.
    Db8,
}

/// The most taps that a kind has.
pub const MOST_TAPS: usize = 16;

const NAMES: [(&str, WaveletKind); 7] = {
    use WaveletKind::{Db2, Db3, Db4, Db6, Db8, Haar};
    [
        ("haar", Haar),
        ("db1", Haar),
        ("db2", Db2),
        ("db3", Db3),
        ("db4", Db4),
        ("db6", Db6),
        ("db8", Db8),
    ]
};

impl WaveletKind {
    /// The name that a user types.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, kind)| *kind == self).map_or("haar", |(name, _)| name)
    }

    /// The weights of the averaging filter.
    pub(super) fn taps(self) -> &'static [f64] {
        match self {
            Self::Haar => &[FRAC_1_SQRT_2; 2],
            Self::Db2 => {
                &[0.48296291314453416, 0.8365163037378079, 0.2241438680420134, -0.12940952255126037]
            }
            Self::Db3 => &[
                0.33267055295008263,
                0.8068915093110925,
                0.45987750211849154,
                -0.13501102001025458,
                -0.08544127388202666,
                0.03522629188570953,
            ],
            Self::Db4 => &[
                0.2303778133088965,
                0.7148465705529157,
                0.6308807679298589,
                -0.027983769416859854,
                -0.18703481171909309,
                0.030841381835560764,
                0.0328830116668852,
                -0.010597401785069032,
            ],
            Self::Db6 => &[
                0.11154074335010947,
                0.49462389039845306,
                0.7511339080210954,
                0.31525035170919763,
                -0.22626469396543983,
                -0.12976686756726194,
                0.09750160558732304,
                0.027522865530305727,
                -0.03158203931748603,
                0.0005538422011614961,
                0.004777257510945511,
                -0.0010773010853084796,
            ],
            Self::Db8 => &[
                0.05441584224310401,
                0.31287159091429995,
                0.6756307362972898,
                0.5853546836542067,
                -0.015829105256349306,
                -0.2840155429615469,
                0.0004724845739132828,
                0.12874742662047847,
                -0.017369301001807547,
                -0.044088253930794755,
                0.013981027917398282,
                0.008746094047405777,
                -0.004870352993451574,
                -0.00039174037337694705,
                0.0006754494064505693,
                -0.00011747678412476953,
            ],
        }
    }
}

impl FromStr for WaveletKind {
    type Err = Error;

    /// PyWavelets' names: `haar` or `db1`, `db2`, `db3`, `db4`, `db6`, `db8`.
    fn from_str(name: &str) -> Result<Self> {
        named("wavelet", name, &NAMES)
    }
}
