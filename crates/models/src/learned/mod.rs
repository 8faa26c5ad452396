//! Sparse coding by a fixed number of ISTA layers, whose matrices and thresholds are trained on
//! sample signals (Gregor and LeCun, 2010).

mod gradient;
mod network;
mod training;

use std::path::Path;
use std::sync::OnceLock;

use fenchel_core::{Control, Error, Result, Solution};
use fenchel_io::versioned;
pub use fenchel_io::{ListaLayer, ListaWeights};
use fenchel_kernels::{Real, threads};

use self::network::{Network, Scalar};

/// A trained network that maps a signal y near to argmin ½‖Az − y‖² + α‖z‖₁.
///
/// It proves nothing of its codes, and suits only signals like those that it was trained on.
pub struct Lista {
    weights: ListaWeights,
    /// The layers' matrices in each precision, formed on first use.
    single: OnceLock<Network<f32>>,
    double: OnceLock<Network<f64>>,
}

/// What to train.
#[derive(Clone, Copy, Debug)]
pub struct Blueprint<'a> {
    /// A, row by row. Its columns are the atoms.
    pub dictionary: &'a [f64],
    /// The number of columns.
    pub atoms: usize,
    /// α
    pub alpha: f64,
    /// The number of layers, each of which costs what an iteration of ISTA does.
    pub layers: usize,
}

impl Lista {
    /// Trains on the rows of `signals`, for [`Control::max_iter`] steps of Adam, by default 400.
    ///
    /// Also returns the run, whose objective is the mean over signals that were held out.
    pub fn fit<T: Real>(
        blueprint: Blueprint,
        signals: &[T],
        control: Control,
    ) -> Result<(Self, Solution<f64>)> {
        let Blueprint { dictionary, atoms, alpha, layers } = blueprint;
        let untrained = Self::new(ListaWeights {
            features: dictionary.len() / atoms.max(1),
            atoms,
            alpha,
            layers: vec![ListaLayer::default(); layers.min(ListaWeights::MOST_LAYERS + 1)],
            dictionary: dictionary.into(),
            correction: vec![0.0; dictionary.len()],
        })?;
        untrained.check(signals)?;
        let (weights, run) = training::train(untrained.weights, signals, control)?;
        Ok((Self::new(weights)?, run))
    }

    /// The network with these weights.
    pub fn new(weights: ListaWeights) -> Result<Self> {
        match weights.fault() {
            Some((field, reason)) => Err(Error::invalid(field, reason)),
            None => Ok(Self { weights, single: OnceLock::new(), double: OnceLock::new() }),
        }
    }

    /// What was learned.
    pub fn weights(&self) -> &ListaWeights {
        &self.weights
    }

    /// Writes a row of `codes` for each row of `signals`.
    pub fn transform(&self, signals: &[f64], codes: &mut [f64], control: Control) -> Result<()> {
        self.apply(&self.double, signals, codes, control)
    }

    /// [`Self::transform`] in single precision, which is twice as fast.
    pub fn transform_single(
        &self,
        signals: &[f32],
        codes: &mut [f32],
        control: Control,
    ) -> Result<()> {
        self.apply(&self.single, signals, codes, control)
    }

    /// Writes its file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> fenchel_io::Result<()> {
        versioned::save(&self.weights, path.as_ref())
    }

    /// Reads what [`Self::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> fenchel_io::Result<Self> {
        Ok(Self::new(versioned::read(path.as_ref())?)?)
    }

    fn apply<T: Scalar>(
        &self,
        network: &OnceLock<Network<T>>,
        signals: &[T],
        codes: &mut [T],
        control: Control,
    ) -> Result<()> {
        let (watch, length) = (control.start()?, self.check(signals)? * self.weights.atoms);
        if codes.len() != length {
            return Err(Error::invalid("codes", format!("must have {length} entries")));
        }
        let network = network.get_or_init(|| Network::new(&self.weights, 1.0));
        let work = network.work(length / self.weights.atoms);
        threads::install(control.threads, work, || network.encode(signals, codes, &watch))
    }

    /// The number of signals, which must be whole and finite.
    fn check<T: Real>(&self, signals: &[T]) -> Result<usize> {
        let features = self.weights.features;
        if !signals.len().is_multiple_of(features) {
            return Err(Error::invalid("signals", format!("must be rows of {features} entries")));
        }
        let Some(at) = signals.iter().position(|entry| !entry.to_f64().is_finite()) else {
            return Ok(signals.len() / features);
        };
        let reason =
            format!("row {}, column {} is {:?}", at / features, at % features, signals[at]);
        Err(Error::invalid("signals", reason))
    }
}
