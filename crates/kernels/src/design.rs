use std::ops::Range;

use crate::matrix::Moments;
use crate::vector::{pieces, split, sum};
use crate::{Columns, Matrix, MatrixError, threads};

/// Mean squares that leave room for the products a solver forms.
const SQUARE_RANGE: std::ops::RangeInclusive<f64> = 1e-200..=1e200;

/// The design matrix of a linear model: the map (w, b) ↦ (X − 1cᵀ)w + b·1, or w ↦ Xw without an
/// intercept.
///
/// The centres c change the meaning of b and nothing else. They are the columns' weighted means,
/// or zero for sparse columns that are well conditioned as they are.
pub struct Design<'a> {
    matrix: Matrix<'a>,
    intercept: bool,
    all: Vec<usize>,
    centres: Vec<f64>,
    means: Vec<f64>,
    norms: Vec<f64>,
    deviations: Vec<f64>,
    faint: Vec<usize>,
}

/// Replaces several vectors by their sums over all agents, in one round.
pub type SumParts<'s> = &'s dyn Fn(&mut [&mut [f64]]);

/// How one agent's rows stand to the whole matrix.
#[derive(Clone, Copy)]
pub struct Shard<'s> {
    /// Whether this is the one agent with the most weight, whose means the sums are taken about.
    pub is_heaviest: bool,
    /// Whether any agent's rows are sparse.
    pub is_sparse: bool,
    /// Whether the [deviations](Design::deviations) must keep their digits. An intercept implies it.
    pub needs_deviations: bool,
    /// The way to the other agents.
    pub sum: SumParts<'s>,
}

impl<'a> Design<'a> {
    /// Checks and measures the columns under row `weights` that sum to one.
    ///
    /// The same pass over the matrix yields the centred columns' products with `probe`, which are
    /// returned too. The matrix must have rows, and be dense or come from [`Matrix::by_columns`].
    /// It may come from [`Matrix::by_rows`] if [`Columns::new`] allows that for its uses.
    pub fn new(
        matrix: Matrix<'a>,
        intercept: bool,
        weights: &[f64],
        probe: &[f64],
    ) -> Result<(Self, Vec<f64>), MatrixError> {
        let (mut design, moments) = Self::measure(matrix, intercept, weights, probe);
        let products = design.describe(moments, sum(probe), design.matrix.is_sparse())?;
        Ok((design, products))
    }

    /// [`Self::new`] for one agent's rows, whose `weights` sum to one together with the others'. The
    /// centres, the sizes and the products are those of all rows, and `riders` are summed on the way.
    pub fn of_shard(
        matrix: Matrix<'a>,
        intercept: bool,
        (weights, probe): (&[f64], &[f64]),
        shard: Shard,
        riders: &mut [f64],
    ) -> Result<(Self, Vec<f64>), MatrixError> {
        let (share, mut probe_sum) = (sum(weights), [sum(probe)]);
        let own: Vec<f64> =
            weights.iter().map(|weight| weight / share.max(f64::MIN_POSITIVE)).collect();
        let (mut design, moments) = Self::measure(matrix, intercept, &own, probe);
        if moments.iter().any(|sums| !sums.second.is_finite()) {
            design.matrix.check_finite()?;
        }
        let mut pivots = vec![0.0; moments.len()];
        if intercept || shard.needs_deviations {
            pivots
                .iter_mut()
                .zip(&moments)
                .filter(|_| shard.is_heaviest)
                .for_each(|(pivot, sums)| *pivot = sums.pivot + sums.first);
            (shard.sum)(&mut [&mut pivots]);
        }
        let part = |(sums, &pivot): (Moments, &f64)| match sums.about(pivot, probe_sum[0]) {
            sums if share > 0.0 => [share * sums.first, share * sums.second, sums.probe],
            _ => [0.0; 3],
        };
        let mut parts: Vec<[f64; 3]> = moments.into_iter().zip(&pivots).map(part).collect();
        (shard.sum)(&mut [parts.as_flattened_mut(), &mut probe_sum, riders]);

        let whole = parts.into_iter().zip(pivots).map(|([first, second, probe], pivot)| {
            let sums = Moments { pivot, first, second, probe };
            match sums.about(0.0, probe_sum[0]) {
                _ if !shard.is_sparse => sums,
                plain if !plain.wants_centring() => plain,
                _ if pivot == 0.0 => sums.about(first, probe_sum[0]),
                _ => sums,
            }
        });
        let products = design.describe(whole.collect(), probe_sum[0], shard.is_sparse)?;
        if design.matrix.is_csr() && design.centres.iter().any(|&centre| centre != 0.0) {
            design.matrix = design.matrix.by_columns(&|| false).expect("nothing interrupts it");
        }
        Ok((design, products))
    }

    /// A design that is yet to be [described](Self::describe), and the moments of its columns.
    fn measure(
        matrix: Matrix<'a>,
        intercept: bool,
        weights: &[f64],
        probe: &[f64],
    ) -> (Self, Vec<Moments>) {
        let [centres, means, norms, deviations] = [(); 4].map(|()| vec![0.0; matrix.columns()]);
        let (all, faint) = ((0..matrix.columns()).collect(), Vec::new());
        let design = Self { matrix, intercept, all, centres, means, norms, deviations, faint };
        let moments = design.moments(weights, probe);
        if design.matrix.is_csr() && moments.iter().any(Moments::wants_centring) {
            let by_columns = design.matrix.by_columns(&|| false).expect("nothing interrupts it");
            return Self::measure(by_columns, intercept, weights, probe);
        }
        (design, moments)
    }

    /// Sets the centres and sizes, and returns the centred columns' products with the probe.
    fn describe(
        &mut self,
        moments: Vec<Moments>,
        probe_sum: f64,
        is_sparse: bool,
    ) -> Result<Vec<f64>, MatrixError> {
        let (intercept, mut products) = (self.intercept, vec![0.0; moments.len()]);
        for (j, sums) in moments.into_iter().enumerate() {
            if sums.second == 0.0 && sums.first == 0.0 && sums.probe == 0.0 && sums.pivot == 0.0 {
                continue;
            }
            let centred = intercept && (sums.pivot != 0.0 || !is_sparse);
            let centre = if centred { sums.pivot + sums.first } else { 0.0 };
            let variance = (sums.second - sums.first * sums.first).max(0.0);
            let offset = (sums.pivot - centre) + sums.first;
            let square = variance + offset * offset;
            let vanishes = centred && sums.second == 0.0 && sums.first == 0.0 && sums.probe == 0.0;
            if !(sums.second.is_finite() && square <= *SQUARE_RANGE.end()) {
                self.matrix.check_finite()?;
                return Err(MatrixError::OutOfRange(j));
            }
            if square >= *SQUARE_RANGE.start() {
                (self.norms[j], self.deviations[j]) = (square.sqrt(), variance.sqrt());
                self.means[j] = offset;
            } else if !vanishes {
                self.faint.push(j);
            }
            self.centres[j] = centre;
            products[j] = sums.probe + (sums.pivot - centre) * probe_sum;
        }
        Ok(products)
    }

    fn moments(&self, weights: &[f64], probe: &[f64]) -> Vec<Moments> {
        // The heaviest row cannot lie many deviations from the mean, so sums about it cancel little.
        let pivot_row =
            (0..weights.len()).fold(0, |best, i| if weights[i] > weights[best] { i } else { best });
        let columns = self.columns();
        let work = 2 * columns.work();
        let by_rows = self.matrix.storage.as_sparse().filter(|_| self.matrix.is_csr());
        let (bands, groups) = match by_rows {
            Some(_) => (pieces(0..weights.len(), columns.band(1)).collect(), Vec::new()),
            None => columns.tasks(weights.len()),
        };
        let parts = threads::map(bands, work, |rows| {
            let mut part = vec![Moments::default(); columns.count()];
            let (weights, probe) = (&weights[rows.clone()], &probe[rows.clone()]);
            by_rows.inspect(|sparse| sparse.cross_moments(rows.start, weights, probe, &mut part));
            let tasks = groups.iter().zip(split(&mut part, groups.iter().map(Range::len)));
            threads::map(tasks, work, |(group, out)| {
                self.matrix.storage.moments(
                    rows.clone(),
                    group.clone(),
                    pivot_row,
                    weights,
                    probe,
                    out,
                );
            });
            part
        });
        let total = parts.into_iter().reduce(|mut total, part| {
            for (total, part) in total.iter_mut().zip(part) {
                total.first += part.first;
                total.second += part.second;
                total.probe += part.probe;
            }
            total
        });
        total.unwrap_or_default()
    }

    /// The matrix X.
    pub fn matrix(&self) -> &Matrix<'a> {
        &self.matrix
    }

    /// Whether the last variable is an intercept.
    pub fn has_intercept(&self) -> bool {
        self.intercept
    }

    /// All the centred columns, without the intercept's.
    pub fn columns(&self) -> Columns<'_> {
        Columns::new(&self.matrix, &self.all, &self.centres)
    }

    /// 0, 1, … for all the columns.
    pub fn features(&self) -> &[usize] {
        &self.all
    }

    /// What is subtracted from each column.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// The weighted mean that is left in each column, once its centre is subtracted.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The weighted root mean square of each centred column.
    pub fn norms(&self) -> &[f64] {
        &self.norms
    }

    /// The columns that vary, but on a scale below 10⁻¹⁰⁰. Their norms are given as zero, and
    /// solvers leave their coefficients there, which is right only under a penalty.
    pub fn faint(&self) -> &[usize] {
        &self.faint
    }

    /// The weighted standard deviation of each column.
    pub fn deviations(&self) -> &[f64] {
        &self.deviations
    }
}
