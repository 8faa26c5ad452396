//! What tells one call from another: for agents to compare, and for checkpoints to record.

use fenchel_core::Result;

use super::{Catalogue, Dataset, Loss, Objective, Options, Penalty, Strength};

/// The finalizer of SplitMix64. Checkpoints depend on it, so it must never change.
pub(super) fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// A number from one to two that looks random.
pub(super) fn factor(bits: u64) -> f64 {
    1.0 + (mix(bits) >> 11) as f64 / (1_u64 << 53) as f64
}

/// Of numbers in this order.
pub(super) fn digest(numbers: impl IntoIterator<Item = f64>) -> u64 {
    numbers.into_iter().fold(0, |digest, number| mix(digest ^ (number + 0.0).to_bits()))
}

/// One number that changes with any of `numbers`, and little with their rounding.
pub(super) fn blend(numbers: impl IntoIterator<Item = f64>) -> f64 {
    (0..)
        .zip(numbers)
        .map(|(k, number)| factor(k) * if number.is_finite() { number } else { -1.0 })
        .sum()
}

/// A digest of each row's entries, targets and offset, whatever the layout of the matrix.
pub(super) fn row_digests(data: &Dataset) -> Vec<u64> {
    let offset = |row: usize| data.offsets.map_or(0.0, |offsets| offsets[row]);
    let of_targets = |(row, y): (usize, &[f64])| digest(y.iter().copied().chain([offset(row)]));
    let mut digests: Vec<u64> =
        data.y.chunks(data.columns_of_y()).enumerate().map(of_targets).collect();
    let columns: Vec<u64> = (0..data.x.columns() as u64).map(mix).collect();
    data.x.visit_entries(|row, column, value| {
        let entry = if value == 0.0 { 0 } else { mix(columns[column] ^ value.to_bits()) };
        digests[row] = digests[row].wrapping_add(entry);
    });
    digests
}

/// The models of a call.
pub(super) struct Signature {
    /// All but the strengths, and the numbers below.
    pub words: String,
    /// What a function of the catalogue makes of some points.
    pub probes: Vec<f64>,
    pub strengths: Vec<f64>,
}

impl Signature {
    pub fn of(objectives: &[Objective], options: &Options, columns: usize) -> Result<Self> {
        let Options { fit_intercept, standardize, positive, .. } = *options;
        let Objective { loss, penalty, strength } = objectives[0];
        let (mut numbers, mut probes) = (Vec::new(), Vec::new());
        match loss {
            Loss::Multinomial { classes } | Loss::CrammerSinger { classes } => {
                numbers.push(classes as f64)
            }
            Loss::Huber { delta: parameter } | Loss::Quantile { quantile: parameter } => {
                numbers.push(parameter)
            }
            // One that has data for each row differs between agents.
            Loss::Catalogue(function) if function.0.dimension().is_none() => {
                probes = probe(function, 1)?
            }
            _ => {}
        }
        match penalty {
            Penalty::Groups { groups, .. } => {
                numbers.extend(groups.iter().map(|group| group.map_or(-1.0, |group| group as f64)))
            }
            Penalty::SortedL1 { weights } => numbers.extend(weights),
            Penalty::Catalogue(function) => probes.extend(probe(function, columns)?),
            _ => {}
        }
        numbers.extend(options.penalty_weights.into_iter().flatten());
        numbers.extend(objectives.iter().map(|objective| parameter_of(objective.penalty).1));
        let words = format!(
            "{} loss, {} penalty, {} strength, {columns} columns, intercept {fit_intercept}, standardize {standardize}, positive {positive}, parameters {:016x}",
            loss.name(),
            parameter_of(penalty).0,
            named(strength).0,
            digest(numbers),
        );
        let strengths =
            objectives.iter().map(|objective| named(objective.strength).1.min(f64::MAX)).collect();
        Ok(Self { words, probes, strengths })
    }
}

fn named(strength: Strength) -> (&'static str, f64) {
    match strength {
        Strength::PerSample(alpha) => ("per-sample", alpha),
        Strength::Summed(alpha) => ("summed", alpha),
        Strength::Inverse(c) => ("inverse", c),
        Strength::InverseSummed(c) => ("inverse-summed", c),
    }
}

fn parameter_of(penalty: Penalty) -> (&'static str, f64) {
    match penalty {
        Penalty::ElasticNet { l1_ratio } => ("elastic-net", l1_ratio),
        Penalty::Groups { l1_ratio, .. } => ("groups", l1_ratio),
        Penalty::MultiTask { l1_ratio } => ("multi-task", l1_ratio),
        Penalty::Mcp { gamma } => ("mcp", gamma),
        Penalty::Scad { gamma } => ("scad", gamma),
        Penalty::SortedL1 { .. } => ("sorted-l1", 0.0),
        Penalty::Catalogue(_) => ("catalogue", 0.0),
    }
}

/// Of a function at fixed points of many sizes, of its own length or else of this one.
fn probe(Catalogue(function): Catalogue, length: usize) -> Result<Vec<f64>> {
    let length = function.dimension().unwrap_or(length);
    if function.check_length(length).is_err() {
        return Ok(Vec::new());
    }
    let response = |size: f64| {
        let mut x: Vec<f64> = (0..length as u64).map(|k| size * (factor(k) - 1.4)).collect();
        function.as_domain().map(|domain| domain.project(&mut x)).transpose()?;
        let value = if size.abs() < 1e3 { function.value(&x)? } else { 0.0 };
        Ok([blend(x), blend([value])])
    };
    let sizes = [1e-4, 1e-2, 1.0, 1e2, 1e5, 1e9].into_iter().flat_map(|size| [size, -size]);
    Ok(sizes.map(response).collect::<Result<Vec<_>>>()?.concat())
}
