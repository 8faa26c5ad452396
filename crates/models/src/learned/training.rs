//! Adam on the lasso objective of the codes, so that no solved examples are needed.
//!
//! The layers start as FISTA's. A first stage trains their few numbers, which cannot overfit, and a
//! second their matrices too. The weights that do best on held-out signals are kept.

use fenchel_core::{
    Certificate, Control, Error, Result, Solution, Solver, Step, Watch, drive, largest_eigenvalue,
};
use fenchel_io::ListaWeights;
use fenchel_kernels::{Real, array, threads};
use fenchel_solvers::Adam;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::gradient::{PER_LAYER, Tile, layer_of};
use super::network::{Network, Scalar, rows};

const DEFAULT_STEPS: usize = 400;
/// The share of the steps that the first stage takes.
const FIRST_STAGE: f64 = 0.4;
/// A batch is so many tiles of so many signals, on any number of threads.
const TILES: usize = 4;
const TILE: usize = 32;
const MOST_HELD_OUT: usize = 512;
const STEPS_PER_REVIEW: usize = 20;
/// Adam's rates on a layer's numbers, and on a column of B. They rise for the first steps of a
/// stage, and then fall to zero.
const LAYER_RATES: [f64; PER_LAYER] = [0.05, 0.02, 0.025, 0.025, 0.05];
const CORRECTION_RATE: f64 = 0.03;
const WARM_UP: f64 = 10.0;
/// A gradient is cut to this many times the usual norm: one signal that the layers blow up would
/// otherwise fill Adam's memory.
const LONGEST_GRADIENT: f64 = 2.0;

/// Trains the layers of these `weights` afresh.
pub fn train<T: Real>(
    mut weights: ListaWeights,
    signals: &[T],
    control: Control,
) -> Result<(ListaWeights, Solution<f64>)> {
    let steps = control.max_iter.unwrap_or(DEFAULT_STEPS);
    let watch = Control { tol: 0.0, max_iter: Some(steps), ..control }.start()?;
    let size = array::max_norm(signals);
    if !size.is_normal() {
        return Err(Error::invalid("signals", "must have an entry that is not zero"));
    }
    let signals = signals.iter().map(|y| (y.to_f64() / size) as f32).collect();
    let network = Network::new(&weights, 1.0 / size);
    let run = threads::install(control.threads, network.work(TILES * TILE), || {
        drive(&mut Training::new(network, signals, size, steps, control.seed)?, &watch)
    })?;
    let (layers, correction) = run.x.split_at(PER_LAYER * weights.layers.len());
    weights.layers = layers.as_chunks().0.iter().map(layer_of).collect();
    weights.correction = correction.into();
    Ok((weights, run))
}

struct Training {
    network: Network<f32>,
    /// The signals over their largest entry, which is `size`.
    signals: Vec<f32>,
    size: f64,
    /// The rows to train on, and the tiles of the others.
    samples: Vec<usize>,
    held_out: Vec<Tile<f32>>,
    batch: [Tile<f32>; TILES],
    rng: Xoshiro256PlusPlus,
    adam: Adam,
    /// The layers' numbers, then B.
    x: Vec<f64>,
    gradient: Vec<f64>,
    usual_norm: Option<f64>,
    best: (Vec<f64>, f64),
    count: usize,
    steps: usize,
}

impl Training {
    fn new(
        network: Network<f32>,
        signals: Vec<f32>,
        size: f64,
        steps: usize,
        seed: u64,
    ) -> Result<Self> {
        let (features, depth) = (network.features, network.layers.len());
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut order: Vec<usize> = (0..signals.len() / features).collect();
        order.shuffle(&mut rng);
        let held = (order.len() / 10).max(order.len().div_ceil(3).min(100)).min(MOST_HELD_OUT);
        // A single signal serves both ends.
        let samples = order[held.min(order.len() - 1)..].to_vec();
        let held_out = order[..held].chunks(2 * TILE).map(|chosen| {
            let mut tile = Tile::default();
            gather(&mut tile, &signals, features, chosen.iter().copied());
            tile
        });

        let step = -lipschitz(&network)?.ln();
        let fista = |k: f64| [step, 0.0, k / (k + 3.0), 0.0, (1.0 - k / depth as f64).powi(2)];
        let mut x: Vec<f64> = (0..depth).flat_map(|k| fista(k as f64)).collect();
        x.resize(x.len() + network.correction.len(), 0.0);
        let mut training = Self {
            held_out: held_out.collect(),
            adam: Adam::new(0, &|_| [0.0; 2]),
            network,
            signals,
            size,
            samples,
            batch: Default::default(),
            rng,
            gradient: vec![0.0; x.len()],
            usual_norm: None,
            best: (x.clone(), f64::INFINITY),
            x,
            count: 0,
            steps,
        };
        training.load();
        training.review();
        Ok(training)
    }

    /// Starts a stage from the best weights so far.
    fn begin(&mut self, corrects: bool) {
        let Network { features, layers, correction, .. } = &self.network;
        let numbers = PER_LAYER * layers.len();
        // With few signals for its entries, B would learn them by heart.
        let plenty = (self.samples.len() as f64 / correction.len() as f64).min(1.0);
        let rate = CORRECTION_RATE * plenty / (*features as f64).sqrt();
        let length = if corrects { self.x.len() } else { numbers };
        self.adam = Adam::new(length, &|j| {
            [if j < numbers { LAYER_RATES[j % PER_LAYER] } else { rate }, f64::from(f32::EPSILON)]
        });
        self.x.clone_from(&self.best.0);
        self.load();
    }

    /// Puts the weights in the network.
    fn load(&mut self) {
        let (numbers, correction) = self.x.split_at(PER_LAYER * self.network.layers.len());
        let layers = self.network.layers.iter_mut().zip(numbers.as_chunks().0);
        layers.for_each(|(layer, numbers)| *layer = layer_of(numbers));
        self.network.refresh(correction);
    }

    /// Keeps the weights if they do best on the held-out signals.
    fn review(&mut self) {
        let (network, tiles) = (&self.network, &mut self.held_out);
        let count = tiles.iter().map(|tile| tile.signals.len()).sum::<usize>() / network.features;
        let sums = threads::map(tiles, network.work(count), |tile| tile.objective(network));
        let objective = sums.iter().sum::<f64>() / count as f64;
        if objective < self.best.1 {
            self.best.0.clone_from(&self.x);
            self.best.1 = objective;
        }
    }

    /// Finds the gradient on a random batch, and returns the number of its entries.
    fn differentiate(&mut self, corrects: bool) -> usize {
        let Self { network, batch, samples, rng, .. } = self;
        for tile in &mut *batch {
            let chosen = (0..=TILE).map(|_| samples[rng.random_range(0..samples.len())]);
            gather(tile, &self.signals, network.features, chosen);
            exaggerate(&mut tile.signals, network.features);
        }
        let work = network.work(2 * TILES * TILE);
        threads::map(&mut *batch, work, |tile| tile.differentiate(network, corrects));
        let (of_layers, of_correction) =
            self.gradient.split_at_mut(PER_LAYER * network.layers.len());
        let parts = batch.each_ref().map(|tile| tile.of_layers.as_flattened());
        array::assign(of_layers, parts, |parts| parts.iter().sum());
        if corrects {
            let parts = batch.each_ref().map(|tile| &tile.of_correction[..]);
            array::widen(of_correction, parts, |parts| parts.iter().sum());
        }
        of_layers.len() + batch[0].of_correction.len()
    }
}

impl Solver<f64> for Training {
    fn name(&self) -> &'static str {
        "adam"
    }

    fn step(&mut self, _: &Watch) -> Result<Step> {
        let turn = (FIRST_STAGE * self.steps as f64) as usize;
        let corrects = self.count >= turn;
        let stage = if corrects { turn..self.steps } else { 0..turn };
        let done = self.count - stage.start;
        if done == 0 {
            self.begin(corrects);
        }
        let length = self.differentiate(corrects);
        let gradient = &mut self.gradient[..length];
        let norm = array::norm(gradient);
        if norm.is_normal() {
            let usual = self.usual_norm.get_or_insert(norm);
            let kept = norm.min(LONGEST_GRADIENT * *usual);
            *usual += 0.1 * (kept - *usual);
            array::scale(gradient, kept / norm);
            let scale =
                ((done + 1) as f64 / WARM_UP).min(1.0) * (1.0 - done as f64 / stage.len() as f64);
            self.adam.step(&mut self.x[..length], gradient, scale);
            self.load();
        }
        self.count += 1;
        if (stage.end - self.count).is_multiple_of(STEPS_PER_REVIEW) {
            self.review();
        }
        Ok(Step::Continue)
    }

    fn certificate(&self) -> Certificate {
        Certificate::from_residual(self.best.1 * self.size * self.size, f64::NAN)
    }

    fn has_diverged(&self) -> bool {
        false
    }

    fn point(&self) -> Vec<f64> {
        self.best.0.clone()
    }
}

fn gather(
    tile: &mut Tile<f32>,
    signals: &[f32],
    features: usize,
    chosen: impl Iterator<Item = usize>,
) {
    tile.signals.clear();
    chosen.for_each(|i| tile.signals.extend_from_slice(&signals[i * features..][..features]));
}

/// Replaces the last two signals by twice their sum. Steps that suit the samples alone would diverge on
/// the rare signal with more atoms than any of them.
fn exaggerate(signals: &mut Vec<f32>, features: usize) {
    let last = signals.len() - features;
    for j in 0..features {
        signals[last - features + j] = 2.0 * (signals[last - features + j] + signals[last + j]);
    }
    signals.truncate(last);
}

/// ‖A‖², which is at least one unless A is zero.
fn lipschitz(network: &Network<f32>) -> Result<f64> {
    let (dictionary, mut image) = (rows(&network.dictionary, network.atoms), Vec::new());
    let zeros = vec![0.0; network.features];
    let square = largest_eigenvalue(network.atoms, |z: &[f32], out| {
        network.subtract(&zeros, Some(z), &mut image);
        out.fill(0.0);
        f32::add_product(out, -1.0, rows(&image, network.features), dictionary);
        Ok(())
    })?;
    Ok(square.upper.max(1.0))
}
