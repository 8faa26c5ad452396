//! Some entries, and how a model of a given rank and weight is fitted to them.

use fenchel_core::{Result, Solution, Watch, drive};
use fenchel_kernels::array;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::Method;
use super::als::Als;
use super::biases::Biases;
use super::entries::Entries;
use super::factors::{Factors, Penalty};
use super::nuclear::Nuclear;

/// What is chosen on held-out entries, unless the caller gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Setting {
    pub rank: usize,
    pub alpha: f64,
    /// A line's factors are penalized by this power of its number of entries.
    pub power: f64,
    /// The share of what the biases leave that is noise, if that has been measured.
    pub noise: Option<f64>,
}

pub struct Sample<'a> {
    entries: &'a Entries,
    method: Method,
    biases: Option<Biases>,
    /// The typical size of what the biases leave.
    pub deviation: f64,
}

impl<'a> Sample<'a> {
    pub fn new(entries: &'a Entries, method: Method, has_biases: bool) -> Self {
        let biases = has_biases.then(|| Biases::fit(entries));
        let size = || root_mean_square(&entries[0].values);
        let deviation = biases.as_ref().map_or_else(size, |biases| biases.deviation);
        Self { entries, method, biases, deviation }
    }

    /// The model of rank zero.
    pub fn baseline(&self) -> Factors {
        let mean = self.biases.as_ref().map_or(0.0, |biases| biases.mean);
        let biases = self.biases.as_ref().map(|biases| &biases.of_lines);
        Factors::new(mean, biases, [0, 1].map(|side| self.entries[side].count()))
    }

    /// About the spectral norm of unit noise on the entries: a weight that lets none of it in.
    pub fn noise_edge(&self) -> f64 {
        let per_line = |side: usize| {
            self.entries[side].values.len() as f64 / self.entries[side].count() as f64
        };
        per_line(0).sqrt() + per_line(1).sqrt()
    }

    /// Whether there are clearly more entries than a model of this rank has numbers.
    pub fn determines(&self, rank: usize) -> bool {
        let lines = self.entries[0].count() + self.entries[1].count();
        let numbers = (rank + usize::from(self.biases.is_some())) * lines;
        self.entries[0].values.len() > numbers + numbers / 8
    }

    /// Whether a fit of this `objective`, with no penalty, matches the entries.
    pub fn is_matched(&self, objective: f64) -> bool {
        objective <= 1e-14 * self.entries[0].values.len() as f64 * self.deviation.powi(2)
    }

    /// Biases need less weight as the factors explain more of what they leave. Failing a measure of
    /// that, a small α says that there is little noise.
    pub fn bias_weights(&self, alpha: f64, noise: Option<f64>) -> Option<[f64; 2]> {
        let guess = (alpha > 0.0).then(|| 0.3 * alpha / self.deviation);
        let share = noise.or(guess).map_or(0.0, |share| share.clamp(f64::EPSILON, 1.0));
        self.biases.as_ref().map(|biases| biases.weights.map(|weight| share * weight))
    }

    /// Each line's count to this power, over the typical count of the line of an entry.
    fn emphasis(&self, power: f64) -> [Vec<f64>; 2] {
        let counts = self.entries.each_ref().map(|lines| {
            (0..lines.count()).map(|line| lines.span(line).len().max(1) as f64).collect::<Vec<_>>()
        });
        let total = 2.0 * self.entries[0].values.len() as f64;
        let typical = (counts.iter().flatten().map(|n| n * n.ln()).sum::<f64>() / total).exp();
        counts.map(|counts| counts.iter().map(|count| (count / typical).powf(power)).collect())
    }

    /// Only a fit that `is_final` seeks a proof.
    pub fn fit(
        &self,
        Setting { rank, alpha, power, noise }: Setting,
        start: &Factors,
        is_final: bool,
        watch: &Watch,
    ) -> Result<(Factors, Solution<f64>)> {
        let emphasis = (power != 0.0).then(|| self.emphasis(power));
        let penalty =
            Penalty { alpha, emphasis: emphasis.as_ref(), biases: self.bias_weights(alpha, noise) };
        let start = start.truncated(rank);
        if self.method == Method::Nuclear {
            let mut nuclear = Nuclear::new(self.entries, (penalty, rank), start, is_final, watch)?;
            return drive(&mut nuclear, watch).map(|solution| (nuclear.factors, solution));
        }
        let mut als =
            Als::new(self.entries, penalty, self.grown(start, rank, penalty, watch)?, watch);
        let mut watch = *watch;
        if !is_final {
            // A trial is judged by its errors, and a penalty that dwarfs them must not hide them.
            watch.control.tol *= als.share_of_errors().sqrt();
        }
        drive(&mut als, &watch).map(|solution| (als.factors, solution))
    }

    /// Adds random components up to `rank`. Under a light penalty they would lock onto the entries
    /// that they first meet, so they start under a heavy one, which is lifted by degrees.
    fn grown(
        &self,
        start: Factors,
        rank: usize,
        penalty: Penalty,
        watch: &Watch,
    ) -> Result<Factors> {
        let count = rank - start.rank();
        if count == 0 {
            return Ok(start);
        }
        let mut error = root_mean_square(&start.residuals(0, &self.entries[0]));
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(watch.control.seed);
        // With a few to spare there are hardly any false minima, which a light penalty would keep.
        let spare = if penalty.alpha < 0.02 * error * self.noise_edge() { 2 + rank / 4 } else { 0 };
        let mut factors =
            start.widened(count + spare, (error / (count as f64).sqrt()).sqrt(), &mut rng);
        // Of the weight that would keep out errors of the present size.
        let mut share = 0.5;
        while share > 0.01 && error > 1e-4 * self.deviation && !watch.should_stop() {
            let (alpha, before) = (share * error * self.noise_edge(), error);
            if alpha <= penalty.alpha {
                break;
            }
            let heavier = Penalty { alpha, biases: self.bias_weights(alpha, None), ..penalty };
            (factors, error) = Als::sweep(self.entries, heavier, factors, watch);
            // The weight falls with the error. The lighter it is, the longer a lull it waits out.
            let is_lifting_itself = share < 0.35 && error < (1.0 - share * share) * before;
            share *= if is_lifting_itself { 1.0 } else { 0.6 };
        }
        watch.check().map(|()| factors.truncated(rank))
    }
}

fn root_mean_square(values: &[f64]) -> f64 {
    array::norm(values) / (values.len() as f64).sqrt()
}
