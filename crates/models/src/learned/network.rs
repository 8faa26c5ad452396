//! The layers, applied to a tile of signals at a time so that its codes stay in cache.
//!
//! Signals and codes are rows. Inside, every atom has unit norm and its own weight in the penalty.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use fenchel_core::{Result, Watch};
use fenchel_io::{ListaLayer, ListaWeights};
use fenchel_kernels::{Real, Scratch, array, threads, vectorized};

/// The signals that are encoded together.
const TILE: usize = 96;

/// `f32` or `f64`
pub trait Scalar: Real {
    /// out ← out + factor·ab, for a row-major `out`.
    fn add_product(out: &mut [Self], factor: f64, a: MatRef<Self>, b: MatRef<Self>);
}

macro_rules! scalar {
    ($($real:ty),*) => {$(
        impl Scalar for $real {
            fn add_product(out: &mut [Self], factor: f64, a: MatRef<Self>, b: MatRef<Self>) {
                let out = MatMut::from_row_major_slice_mut(out, a.nrows(), b.ncols());
                let (out, a, b) = (out.transpose_mut(), a.transpose(), b.transpose());
                matmul(out, Accum::Add, b, a, Self::from_f64(factor), Par::Seq);
            }
        }
    )*};
}
scalar!(f32, f64);

/// Row-major entries as a matrix with so many `columns`.
pub fn rows<T>(entries: &[T], columns: usize) -> MatRef<'_, T> {
    MatRef::from_row_major_slice(entries, entries.len() / columns, columns)
}

pub struct Network<T> {
    pub features: usize,
    pub atoms: usize,
    /// A with unit columns, and its transpose.
    pub dictionary: Vec<T>,
    transposed: Vec<T>,
    /// The inverse of each column's norm, and that times α.
    units: Vec<T>,
    pub penalties: Vec<T>,
    pub layers: Vec<ListaLayer>,
    pub correction: Vec<T>,
    /// Each layer's step·(A + mix·B).
    pub matrices: Vec<Vec<T>>,
}

/// What a pass leaves behind: the last few layers' codes and residuals, or those of all.
#[derive(Default)]
pub struct Tape<T> {
    codes: Vec<Vec<T>>,
    residuals: Vec<Vec<T>>,
    ahead: Vec<T>,
    sums: Vec<T>,
}

impl<T> Tape<T> {
    /// The codes after `k` layers.
    pub fn codes(&self, k: usize) -> &[T] {
        &self.codes[k % self.codes.len()]
    }

    /// y − Av in layer `k`, from 0.
    pub fn residuals(&self, k: usize) -> &[T] {
        &self.residuals[k % self.residuals.len()]
    }
}

impl<T: Scalar> Network<T> {
    /// For signals that have been multiplied by `unit`.
    pub fn new(weights: &ListaWeights, unit: f64) -> Self {
        let ListaWeights { features, atoms, alpha, dictionary, .. } = weights;
        let (mut units, mut transposed) = (Vec::new(), Vec::with_capacity(dictionary.len()));
        for j in 0..*atoms {
            let atom: Vec<f64> = dictionary[j..].iter().step_by(*atoms).copied().collect();
            let size = array::max_norm(&atom);
            let norm = size * array::sum([&atom], move |[a]| (a / size) * (a / size)).sqrt();
            units.push(if norm.is_normal() { 1.0 / norm } else { 0.0 });
            transposed.extend(atom.iter().map(|a| T::from_f64(a * units[j])));
        }
        let entry = |at: usize| transposed[at % atoms * features + at / atoms];
        let mut network = Self {
            features: *features,
            atoms: *atoms,
            dictionary: (0..dictionary.len()).map(entry).collect(),
            transposed,
            penalties: units.iter().map(|own| T::from_f64(alpha * unit * own)).collect(),
            units: array::converted(&units),
            layers: weights.layers.clone(),
            correction: vec![T::default(); dictionary.len()],
            matrices: vec![vec![T::default(); dictionary.len()]; weights.layers.len()],
        };
        network.refresh(&weights.correction);
        network
    }

    /// Forms the layers' matrices.
    pub fn refresh(&mut self, correction: &[f64]) {
        array::convert(&mut self.correction, correction);
        for (matrix, layer) in self.matrices.iter_mut().zip(&self.layers) {
            let [step, mix] = [layer.step, layer.mix].map(T::from_f64);
            array::pass([&self.dictionary, &self.correction], [matrix], move |[a, b], [w]| {
                *w = step * (a + mix * b);
            });
        }
    }

    /// What so many signals cost, in entries of a matrix read.
    pub fn work(&self, count: usize) -> usize {
        count.saturating_mul(self.layers.len() * self.dictionary.len()) / 4
    }

    /// Writes the codes of any number of signals, for the atoms as they were given.
    pub fn encode(&self, signals: &[T], codes: &mut [T], watch: &Watch) -> Result<()> {
        let tapes = Scratch::<Tape<T>>::new();
        threads::for_rows(
            codes,
            (self.atoms, TILE),
            self.work(1) / self.atoms + 1,
            &|first, out| {
                let tile =
                    &signals[first * self.features..][..out.len() / self.atoms * self.features];
                tapes.with(Tape::default, |tape| {
                    if !watch.is_cancelled() {
                        self.forward(tile, tape, false);
                        let found = tape.codes(self.layers.len()).chunks(self.atoms);
                        for (out, code) in out.chunks_mut(self.atoms).zip(found) {
                            array::pass([code, &self.units], [out], |[z, unit], [out]| {
                                *out = z * unit
                            });
                        }
                    }
                });
            },
        );
        watch.check()
    }

    /// Takes a tile through the layers. The `tape` keeps them all if it `records`.
    pub fn forward(&self, signals: &[T], tape: &mut Tape<T>, records: bool) {
        let (features, atoms) = (self.features, self.atoms);
        let depth = if records { self.layers.len() + 1 } else { 2 };
        let Tape { codes, residuals, ahead, sums } = tape;
        codes.resize_with(depth, Vec::new);
        residuals.resize_with(depth - 1, Vec::new);
        codes[0].clear();
        sums.clear();
        for buffer in codes.iter_mut().chain([&mut *ahead, &mut *sums]) {
            buffer.resize(signals.len() / features * atoms, T::default());
        }
        for (k, (layer, matrix)) in self.layers.iter().zip(&self.matrices).enumerate() {
            let residuals = &mut residuals[k % (depth - 1)];
            self.subtract(signals, (k > 0).then_some(ahead), residuals);
            T::add_product(sums, 1.0, rows(residuals, features), rows(matrix, atoms));

            // One loop ends this layer and begins the next.
            let next = self.layers.get(k + 1).unwrap_or(layer);
            let [level, momentum, inertia] =
                [layer.step * layer.threshold, next.momentum, next.inertia].map(T::from_f64);
            let mut new = std::mem::take(&mut codes[(k + 1) % depth]);
            vectorized!(_ => for (i, old) in codes[k % depth].chunks_exact(atoms).enumerate() {
                let [new, ahead, sums] = [&mut new, ahead, sums].map(|all| &mut all[i * atoms..][..atoms]);
                shrink([old, &self.penalties], new, ahead, sums, [level, momentum, inertia]);
            });
            codes[(k + 1) % depth] = new;
        }
    }

    /// residuals ← y − Az, for codes that are zero if there are none.
    pub fn subtract(&self, signals: &[T], codes: Option<&[T]>, residuals: &mut Vec<T>) {
        signals.clone_into(residuals);
        if let Some(codes) = codes {
            let transposed = rows(&self.transposed, self.features);
            T::add_product(residuals, -1.0, rows(codes, self.atoms), transposed);
        }
    }
}

/// Thresholds one signal's `sums`. They become v + inertia·d of the next layer, and `ahead` its v.
#[inline(always)]
fn shrink<T: Real>(
    [old, penalties]: [&[T]; 2],
    new: &mut [T],
    ahead: &mut [T],
    sums: &mut [T],
    [level, momentum, inertia]: [T; 3],
) {
    let each = old.iter().zip(penalties).zip(new.iter_mut().zip(ahead).zip(sums));
    for ((&old, &penalty), ((new, ahead), sum)) in each {
        *new = *sum - sum.within(-level * penalty, level * penalty);
        *ahead = *new + momentum * (*new - old);
        *sum = *ahead + inertia * (*new - old);
    }
}
