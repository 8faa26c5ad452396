//! Steps and chances from the data.
//!
//! Columns are scaled to the same curvature. Rows are drawn in proportion to their smoothness in that
//! metric (Needell, Srebro and Ward, 2016), so the step follows the mean smoothness, not the largest,
//! and a weight acts as a count.

use fenchel_core::{Result, largest_eigenvalue_within};
use fenchel_kernels::{array, memory, vector};

use crate::passes::{Draws, Rng, Sampler, Setup, inverted, poll};

/// A row with weight counts as at least this share of the mean, lest its stored slope go stale.
const LEAST_SHARE: f64 = 0.25;
/// The products that estimate the smoothness of the whole sum.
const LANCZOS_STEPS: usize = 6;

/// Self-tuned batches are a multiple of this size, and leave a pass at least so many steps.
const SMALLEST_BATCH: usize = 4;
const FEWEST_STEPS: usize = 64;

pub struct Tuning {
    /// The factor on the step of each column.
    pub factors: Vec<f64>,
    /// What each row is drawn in proportion to. It bounds the row's smoothness, unless the step is
    /// fixed: all rows with weight are then alike.
    pub sizes: Vec<f64>,
    /// The number of rows with weight.
    pub active: usize,
}

impl Tuning {
    pub fn new(setup: &Setup) -> Result<Self> {
        let (sum, curvatures) = (setup.sum, &setup.curvatures.rows);
        let active = curvatures.iter().filter(|&&curvature| curvature > 0.0).count();
        if setup.options.step.is_some() || active == 0 {
            let sizes = curvatures.iter().map(|&c| f64::from(c > 0.0 || active == 0)).collect();
            return Ok(Self { factors: vec![1.0; sum.columns()], sizes, active: active.max(1) });
        }
        let mut diagonal = setup.diagonal()?;
        let tied = || setup.penalty.tied();
        let mean = tied().map(|(j, tie)| diagonal[j] * tie).sum::<f64>() / tied().count() as f64;
        tied().for_each(|(j, tie)| diagonal[j] = if mean > 0.0 { mean / tie } else { 1.0 / tie });
        for (j, entry) in diagonal.iter_mut().enumerate() {
            *entry += setup.penalty.net.l2.at(j * sum.outputs);
        }
        let (factors, mut sizes) = (inverted(diagonal), memory::zeros(sum.rows()));
        sum.for_lines((&mut sizes, 1), setup.watch, &|i, line, size| {
            if curvatures[i] > 0.0 {
                sum.read_row(i, line);
                line.square();
                line.add_product(&factors, size);
                size[0] *= curvatures[i];
            }
        })?;
        // Where the ridge outweighs the loss, any step up to its inverse is long enough.
        let least = LEAST_SHARE * vector::sum(&sizes).max(1e-3) / active as f64;
        array::update(
            &mut sizes,
            [curvatures],
            |size, [c]| if c > 0.0 { size.max(least) } else { 0.0 },
        );
        Ok(Self { factors, sizes, active })
    }

    /// The chance that a drawn row touches each column.
    pub fn chances(&self, setup: &Setup) -> Result<Vec<f64>> {
        let mut chances =
            setup.sum.sum_rows(&self.sizes, setup.watch, &|row| row.values.fill(1.0))?;
        array::scale(&mut chances, 1.0 / vector::sum(&self.sizes));
        Ok(chances)
    }

    /// The size of a batch, and the smoothness of the whole sum if its step must heed that.
    ///
    /// Dense rows cost less in batches. And while a batch is smaller than the rows' mean smoothness
    /// over that of their sum, its step grows nearly in proportion (Gazagnadou, Gower and Salmon, 2019).
    pub fn batch(&self, setup: &Setup, rng: Rng) -> Result<(usize, f64)> {
        let (options, sum) = (setup.options, setup.sum);
        let most = (self.active / FEWEST_STEPS).min(sum.columns());
        Ok(match options.batch_size.map(|batch| batch.min(self.active)) {
            batch if options.step.is_some() || batch == Some(1) => (batch.unwrap_or(1), 0.0),
            Some(batch) => (batch, self.whole_smoothness(setup, 4 * batch, rng)?),
            None if sum.is_sparse() || most < SMALLEST_BATCH => (1, 0.0),
            None => {
                let whole = self.whole_smoothness(setup, 8 * most, rng)?;
                let batch = ((0.5 * vector::sum(&self.sizes) / whole) as usize).min(most);
                if batch < SMALLEST_BATCH {
                    (1, 0.0)
                } else {
                    (batch - batch % SMALLEST_BATCH, whole)
                }
            }
        })
    }

    /// The smoothness of the whole sum in the metric, from a `sample` of its rows. That errs upwards.
    fn whole_smoothness(&self, setup: &Setup, sample: usize, rng: Rng) -> Result<f64> {
        let sample = sample.min(self.active);
        let (sum, sampler) = (setup.sum, Sampler::new(0, &self.sizes, sample));
        let (mut draws, mut line) = (Draws::new(rng, &sampler), sum.line());
        let draws: Vec<_> = (0..sample).map(|_| draws.next(&sampler)).collect();
        let roots: Vec<f64> = self.factors.iter().map(|factor| factor.sqrt()).collect();
        let mut scaled = memory::zeros(roots.len());
        let top = largest_eigenvalue_within(roots.len(), LANCZOS_STEPS, |v: &[f64], out| {
            array::assign(&mut scaled, [v, &roots], |[v, root]| v * root);
            out.fill(0.0);
            for draws in draws.chunks(sum.lines_per_poll()) {
                poll(setup.watch)?;
                for draw in draws {
                    let mut z = [0.0];
                    sum.read_row(draw.index, &mut line);
                    line.add_product(&scaled, &mut z);
                    line.add_outer(&[draw.weight * setup.curvatures.rows[draw.index] * z[0]], out);
                }
            }
            array::update(out, [&roots], |out, [root]| out * root);
            Ok(())
        })?;
        Ok(top.lower)
    }
}
