//! The curvature of each row's loss, from which all steps come.
//!
//! A loss that knows no bound is probed around the present point after each pass. A pass that made
//! things much worse is then taken back, and repeated with shorter steps.

use fenchel_core::{Result, RowLoss, Watch};
use fenchel_kernels::{Scratch, array, memory, threads, vector};

use super::sum::{RowSum, poll};

/// A pass may raise the [spread](Curvatures::spread) by this factor.
const MOST_RISE: f64 = 8.0;
/// Steps shrink by this factor after a pass that is taken back, and regain half after a sound one.
const RETREAT: f64 = 4.0;
/// After so many retreats in a row, the rise is not the steps' fault.
const MOST_RETREATS: usize = 24;
/// The shortest probe, relative to the point, and the inverse of the longest.
const PROBE: f64 = 1e-6;

pub struct Curvatures {
    /// That of each row, which is zero for a row without weight.
    pub rows: Vec<f64>,
    /// Σ ‖∇fᵢ‖²/cᵢ: about twice what the loss could fall by, if each row had its own way.
    pub spread: f64,
}

/// The curvature of one row on the way from z to its own minimum, and its share of the spread.
fn probe(loss: &dyn RowLoss, row: usize, z: &[f64], space: &mut [f64]) -> [f64; 2] {
    let (slopes, rest) = space.split_at_mut(z.len());
    let (moved, there) = rest.split_at_mut(z.len());
    let bound = loss.curvature_bound_at(row);
    if bound == Some(0.0) {
        return [0.0; 2];
    }
    loss.slopes_at(row, z, slopes);
    let norm = |v: &[f64]| v.iter().map(|v| v * v).sum::<f64>().sqrt();
    let (slope, size) =
        (norm(slopes), Some(norm(z)).filter(|size| size.is_normal()).unwrap_or(1.0));
    if let Some(bound) = bound {
        return [bound, slope * slope / bound];
    }
    // The change in the slopes over this distance downhill, or in any direction from a minimum.
    let mut change = |distance: f64| {
        for ((moved, z), u) in moved.iter_mut().zip(z).zip(&*slopes) {
            *moved = z - distance * if slope > 0.0 { u / slope } else { 1.0 };
        }
        loss.slopes_at(row, moved, there);
        there.iter_mut().zip(&*slopes).for_each(|(there, here)| *there -= here);
        norm(there)
    };
    if !(slope + norm(z)).is_finite() {
        return [f64::NAN; 2];
    }
    let least = (PROBE * slope / size.max(1.0)).max(f64::MIN_POSITIVE);
    let mut curvature = (change(PROBE * size) / (PROBE * size)).max(least);
    // Half a step changes the slope of a parabola by half.
    for _ in 0..64 {
        if change(0.5 * slope / curvature) <= 0.6 * slope {
            break;
        }
        curvature *= 2.0;
    }
    [curvature, if curvature > least { slope * slope / curvature } else { 0.0 }]
}

/// Work space for surveys.
struct Survey {
    /// AW, unless it can be had one row at a time.
    image: Vec<f64>,
    findings: Vec<[f64; 2]>,
    space: Scratch<Vec<f64>>,
}

impl Survey {
    fn new(sum: &RowSum) -> Self {
        let image = memory::zeros(if sum.has_rows() { 0 } else { sum.rows() * sum.outputs });
        Self { image, findings: vec![[0.0; 2]; sum.rows()], space: Scratch::new() }
    }

    /// Probes every row at `x`, and returns the spread.
    fn run(&mut self, sum: &RowSum, x: &[f64], watch: &Watch) -> Result<f64> {
        if !sum.has_rows() {
            sum.multiply(x, &mut self.image, watch)?;
        }
        let (outputs, is_zero) = (sum.outputs, array::max_norm(x) == 0.0);
        let sizes = (1, if sum.has_rows() { sum.lines_per_poll() } else { 256 });
        threads::for_rows(&mut self.findings, sizes, 64 * outputs, &|first, findings| {
            if watch.should_stop() {
                return;
            }
            self.space.with_slice(4 * outputs, |space| {
                sum.with_line(|line| {
                    let (z, space) = space.split_at_mut(outputs);
                    for (i, finding) in (first..).zip(findings) {
                        z.fill(0.0);
                        if !sum.has_rows() {
                            z.copy_from_slice(&self.image[i * outputs..][..outputs]);
                        } else if !is_zero {
                            sum.read_row(i, line);
                            line.add_product(x, z);
                        }
                        *finding = probe(&*sum.loss, i, z, space);
                    }
                })
            });
        });
        poll(watch)?;
        Ok(self.findings.iter().map(|[_, share]| share).sum())
    }

    fn curvatures(&self) -> impl Iterator<Item = f64> {
        self.findings.iter().map(|&[curvature, _]| curvature)
    }
}

impl Curvatures {
    /// Only whether each row has weight, which is all that a fixed step needs.
    pub fn nominal(sum: &RowSum) -> Self {
        let has_weight = |i| f64::from(sum.loss.curvature_bound_at(i) != Some(0.0));
        Self { rows: (0..sum.rows()).map(has_weight).collect(), spread: 1.0 }
    }

    /// Those at `x`, with a safeguard if they hold only near there.
    pub fn at(sum: &RowSum, x: &[f64], watch: &Watch) -> Result<(Self, Option<Safeguard>)> {
        let mut survey = Survey::new(sum);
        let spread = survey.run(sum, x, watch)?;
        let mut curvatures = Self { rows: survey.curvatures().collect(), spread };
        if !sum.is_smooth {
            curvatures.pool(&survey);
        }
        let is_bounded = (0..sum.rows()).all(|i| sum.loss.curvature_bound_at(i).is_some());
        let safeguard = (sum.is_smooth && !is_bounded).then(|| Safeguard {
            survey,
            sound: x.to_vec(),
            caution: 1.0,
            retreats: 0,
            has_rested: false,
        });
        Ok((curvatures, safeguard))
    }

    /// Near a kink a row's curvature is unbounded. So each gets its slope over the mean distance
    /// to a kink.
    fn pool(&mut self, survey: &Survey) {
        let slope = |[curvature, share]: [f64; 2]| (curvature * share).sqrt();
        let total: f64 = survey.findings.iter().copied().map(slope).sum();
        let distance = Some(self.spread / total).filter(|mean| mean.is_normal()).unwrap_or(1.0);
        let least = if total > 0.0 { 0.25 * total / self.rows.len() as f64 } else { 1.0 };
        for (row, &finding) in self.rows.iter_mut().zip(&survey.findings) {
            *row = if *row == 0.0 { 0.0 } else { slope(finding).max(least) / distance };
        }
    }
}

/// Watches over steps that rest on local curvatures.
pub struct Safeguard {
    survey: Survey,
    /// The last point that passed.
    sound: Vec<f64>,
    /// The factor on the curvatures that were found.
    caution: f64,
    retreats: usize,
    /// Whether the last pass left the point where it was.
    has_rested: bool,
}

impl Safeguard {
    /// Judges the pass that led to `x`, and takes it back if need be. Says whether the `assumed`
    /// curvatures have changed.
    pub fn review(
        &mut self,
        sum: &RowSum,
        x: &mut [f64],
        assumed: &mut Curvatures,
        watch: &Watch,
    ) -> Result<bool> {
        // A pass that only took a snapshot has nothing to show.
        if *x == self.sound && !self.has_rested {
            self.has_rested = true;
            return Ok(false);
        }
        self.has_rested = false;
        let is_finite = array::max_norm(x).is_finite();
        let spread = if is_finite { self.survey.run(sum, x, watch) } else { Ok(f64::NAN) };
        let spread = spread.inspect_err(|_| x.copy_from_slice(&self.sound))?;
        let is_sound = spread <= MOST_RISE * assumed.spread;
        if !is_sound && self.retreats < MOST_RETREATS {
            x.copy_from_slice(&self.sound);
            array::scale(&mut assumed.rows, RETREAT);
            (self.caution, self.retreats) = (RETREAT * self.caution, self.retreats + 1);
            return Ok(true);
        }
        if !spread.is_finite() {
            return Ok(false);
        }
        self.sound.copy_from_slice(x);
        (assumed.spread, self.retreats) = (spread, 0);
        self.caution = (0.5 * self.caution).max(1.0);

        let found = || self.survey.curvatures().map(|curvature| self.caution * curvature);
        let total = vector::sum(&assumed.rows);
        let excess: f64 =
            found().zip(&assumed.rows).map(|(new, old)| (new - 2.0 * old).max(0.0)).sum();
        let is_stale = excess > 0.05 * total || found().sum::<f64>() < 0.4 * total;
        if is_stale {
            assumed.rows.iter_mut().zip(found()).for_each(|(old, new)| *old = new);
        }
        Ok(is_stale)
    }
}
