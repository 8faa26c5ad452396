//! Columns that are copies of one another up to scale, as rare words of one document are.
//!
//! Under an l1 penalty one of them can do the work of all. Letting the others in would only make
//! the support singular, and larger than the rank.

use fenchel_kernels::vector::{axpy, sum};
use rand::{RngExt, SeedableRng};

use super::Rng;
use super::iterate::Iterate;

/// Removes from `candidates` each that is under the same pressure as a member or another candidate,
/// and has the same product with a random vector. Both lists give the pressure, then the column.
pub fn drop_twins(
    iterate: &Iterate,
    members: impl Iterator<Item = (f64, usize)>,
    candidates: &mut Vec<(f64, usize)>,
) {
    let mut all: Vec<(f64, usize, bool)> =
        members.map(|(pressure, j)| (pressure, j, false)).collect();
    all.extend(candidates.iter().map(|&(pressure, j)| (pressure, j, true)));
    all.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (design, rounding, mut probe) = (iterate.model.design, iterate.gradient_rounding(), None);
    candidates.clear();
    for tied in
        all.chunk_by(|a, b| b.0 - a.0 <= rounding).filter(|tied| tied.iter().any(|entry| entry.2))
    {
        if let [(pressure, j, _)] = *tied {
            candidates.push((pressure, j));
            continue;
        }
        let probe = probe.get_or_insert_with(|| random_probe(iterate));
        let signature = |j: usize| (design.columns().dot(j, probe) / design.norms()[j]).abs();
        let mut signed: Vec<_> = tied.iter().map(|&entry| (signature(entry.1), entry)).collect();
        signed.sort_by(|a, b| a.0.total_cmp(&b.0));
        for twins in signed.chunk_by(|a, b| b.0 - a.0 <= 1e-11 * b.0) {
            let (_, (pressure, j, _)) = twins[0];
            candidates.extend(twins.iter().all(|(_, entry)| entry.2).then_some((pressure, j)));
        }
    }
}

/// Blind, as the model is, to rows without weight and to what the intercept absorbs.
fn random_probe(iterate: &Iterate) -> Vec<f64> {
    let (mut curvatures, mut rng) = (Vec::new(), Rng::seed_from_u64(0));
    iterate.curvatures(&mut curvatures);
    let mut probe: Vec<f64> = curvatures.iter().map(|d| d * rng.random_range(-1.0..1.0)).collect();
    if iterate.model.design.has_intercept() {
        axpy(-sum(&probe) / sum(&curvatures), &curvatures, &mut probe);
    }
    probe
}
