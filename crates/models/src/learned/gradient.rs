//! The lasso objective at the network's codes, and its gradient by a pass back through the layers.

use fenchel_io::ListaLayer;
use fenchel_kernels::{Real, array, vectorized};

use super::network::{Network, Scalar, Tape, rows};

/// A layer's trained numbers: the logarithms of its step and threshold, then its other three.
pub const PER_LAYER: usize = 5;

pub fn layer_of(&[step, threshold, momentum, inertia, mix]: &[f64; PER_LAYER]) -> ListaLayer {
    ListaLayer { step: step.exp(), threshold: threshold.exp(), momentum, inertia, mix }
}

/// A tile of signals, and the room to work on it.
#[derive(Default)]
pub struct Tile<T> {
    pub signals: Vec<T>,
    /// The gradient of the tile's objective in each layer's numbers, and in B.
    pub of_layers: Vec<[f64; PER_LAYER]>,
    pub of_correction: Vec<T>,
    tape: Tape<T>,
    residuals: Vec<T>,
    /// The gradient in a layer's codes, what the layer after adds to that in the codes before,
    /// and the gradient in its sums.
    flows: [Vec<T>; 3],
    of_matrix: Vec<T>,
    /// Sums over the signals, for each atom.
    totals: [Vec<T>; 3],
}

impl<T: Scalar> Tile<T> {
    /// Σ ½‖Az − y‖² + α‖z‖₁
    pub fn objective(&mut self, network: &Network<T>) -> f64 {
        network.forward(&self.signals, &mut self.tape, false);
        let codes = self.tape.codes(network.layers.len());
        network.subtract(&self.signals, Some(codes), &mut self.residuals);
        let penalty = |z| array::sum([z, &network.penalties], |[z, weight]| weight * z.abs());
        0.5 * array::dot(&self.residuals, &self.residuals)
            + codes.chunks(network.atoms).map(penalty).sum::<f64>()
    }

    /// Finds the gradient. That in B and in the mixes is left at zero unless it `corrects`.
    pub fn differentiate(&mut self, network: &Network<T>, corrects: bool) {
        let Self { signals, of_layers, of_correction, tape, residuals, of_matrix, totals, .. } =
            self;
        let (features, atoms, depth) = (network.features, network.atoms, network.layers.len());
        let dictionary = rows(&network.dictionary, atoms);
        network.forward(signals, tape, true);
        let codes = tape.codes(depth);
        self.flows.iter_mut().for_each(|flow| reset(flow, codes.len()));
        let [flow, carried, of_sums] = &mut self.flows;
        for (flow, codes) in flow.chunks_mut(atoms).zip(codes.chunks(atoms)) {
            array::pass([codes, &network.penalties], [flow], |[z, weight], [g]| {
                *g = signed(weight, z)
            });
        }
        network.subtract(signals, Some(codes), residuals);
        T::add_product(flow, -1.0, rows(residuals, features), dictionary);
        of_layers.resize(depth, [0.0; PER_LAYER]);
        reset(of_correction, if corrects { network.correction.len() } else { 0 });

        for (k, (layer, matrix)) in network.layers.iter().zip(&network.matrices).enumerate().rev() {
            totals.iter_mut().for_each(|total| reset(total, atoms));
            let [of_levels, of_momentum, of_inertia] = totals;
            vectorized!(_ => for (i, codes) in tape.codes(k + 1).chunks_exact(atoms).enumerate() {
                through_threshold(codes, &mut flow[i * atoms..], &mut of_sums[i * atoms..], of_levels);
            });
            let threshold =
                layer.step * layer.threshold * array::dot(of_levels, &network.penalties);

            let (seen, pulled) = (tape.residuals(k), &mut *residuals);
            reset(pulled, seen.len());
            T::add_product(pulled, 1.0, rows(of_sums, atoms), rows(matrix, atoms).transpose());
            let step = threshold + array::dot(pulled, seen);
            let mut mix = 0.0;
            if corrects {
                reset(of_matrix, matrix.len());
                T::add_product(
                    of_matrix,
                    layer.step,
                    rows(seen, features).transpose(),
                    rows(of_sums, atoms),
                );
                mix = array::dot(of_matrix, &network.correction);
                let share = T::from_f64(layer.mix);
                array::pass([of_matrix], [of_correction], move |[w], [b]| *b = *b + share * w);
            }
            if k > 0 {
                T::add_product(flow, -1.0, rows(pulled, features), dictionary);
                let factors = [layer.momentum, layer.inertia].map(T::from_f64);
                vectorized!(_ => for first in (0..flow.len()).step_by(atoms) {
                    let given = [tape.codes(k), tape.codes(k - 1), of_sums].map(|all| &all[first..]);
                    through_momentum(given, &mut flow[first..], &mut carried[first..], of_momentum, of_inertia, factors);
                });
            }
            let total = |sums: &[T]| array::sum([sums], |[sum]| sum);
            of_layers[k] = [step, threshold, total(of_momentum), total(of_inertia), mix];
        }
    }
}

fn reset<T: Real>(buffer: &mut Vec<T>, length: usize) {
    buffer.clear();
    buffer.resize(length, T::default());
}

/// value·sign(z)
#[inline(always)]
fn signed<T: Real>(value: T, z: T) -> T {
    let zero = T::default();
    (if z > zero { value } else { zero }) - if z < zero { value } else { zero }
}

/// Only codes that are not zero pass their gradient on, to the sums and to the thresholds.
#[inline(always)]
fn through_threshold<T: Real>(codes: &[T], flow: &mut [T], of_sums: &mut [T], of_levels: &mut [T]) {
    for (&z, ((flow, of_sum), of_level)) in
        codes.iter().zip(flow.iter_mut().zip(of_sums).zip(of_levels))
    {
        let passed = if z == T::default() { z } else { *flow };
        (*flow, *of_sum, *of_level) = (passed, passed, *of_level - signed(passed, z));
    }
}

/// Turns `flow` from the gradient in v into that in the codes that the layer was given.
#[inline(always)]
fn through_momentum<T: Real>(
    mut given: [&[T]; 3],
    flow: &mut [T],
    carried: &mut [T],
    of_momentum: &mut [T],
    of_inertia: &mut [T],
    [momentum, inertia]: [T; 2],
) {
    let count = of_momentum.len();
    array::shorten(&mut given, &mut [], count);
    let ([codes, before, of_sums], flow) = (given, &mut flow[..count]);
    let (carried, of_inertia) = (&mut carried[..count], &mut of_inertia[..count]);
    for j in 0..count {
        let (moved, of_move) = (codes[j] - before[j], momentum * flow[j] + inertia * of_sums[j]);
        of_momentum[j] = of_momentum[j] + flow[j] * moved;
        of_inertia[j] = of_inertia[j] + of_sums[j] * moved;
        (flow[j], carried[j]) = (flow[j] + of_move + carried[j], -of_move);
    }
}

#[cfg(test)]
mod tests {
    use fenchel_io::ListaWeights;
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn gradients_agree_with_finite_differences() {
        for (features, atoms, depth) in [(5, 9, 4), (7, 3, 1), (4, 6, 2)] {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(depth as u64);
            let mut draw = |n| (0..n).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f64>>();
            let (dictionary, signals) = (draw(features * atoms), draw(6 * features));
            let mut x = draw(PER_LAYER * depth + features * atoms);
            x[..PER_LAYER * depth].iter_mut().step_by(PER_LAYER).for_each(|step| *step -= 1.5);
            let network = |x: &[f64]| {
                let (layers, correction) = x.split_at(PER_LAYER * depth);
                let layers = layers.as_chunks().0.iter().map(layer_of).collect();
                let (dictionary, correction) = (dictionary.clone(), correction.into());
                let weights =
                    ListaWeights { features, atoms, alpha: 0.3, layers, dictionary, correction };
                Network::<f64>::new(&weights, 1.0)
            };
            let mut tile = Tile { signals, ..Tile::default() };
            tile.differentiate(&network(&x), true);
            let gradient = [tile.of_layers.as_flattened(), &tile.of_correction].concat();
            assert!(gradient.iter().filter(|g| g.abs() > 1e-3).count() > gradient.len() / 2);
            for (j, exact) in gradient.iter().enumerate() {
                let [above, below] = [1e-6, -1e-6].map(|step| {
                    let mut moved = x.clone();
                    moved[j] += step;
                    tile.objective(&network(&moved))
                });
                let error = ((above - below) / 2e-6 - exact).abs();
                assert!(error < 1e-7 * array::max_norm(&gradient), "entry {j} is off by {error}");
            }
        }
    }
}
