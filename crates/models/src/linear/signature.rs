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

/// The models of a call, in words and in numbers.
pub(super) fn of_models(
    objectives: &[Objective],
    options: &Options,
    columns: usize,
) -> Result<(String, Vec<f64>)> {
    let Options { fit_intercept, standardize, positive, .. } = *options;
    let Objective { loss, penalty, strength } = objectives[0];
    let (loss_numbers, penalty_numbers) = (numbers_of(loss)?, structure_of(penalty, columns)?);
    let mut numbers = vec![
        loss_numbers,
        penalty_numbers,
        blend(options.penalty_weights.into_iter().flatten().copied()),
    ];
    for Objective { penalty, strength, .. } in objectives {
        numbers.extend(
            [named(*strength).1, parameter_of(*penalty).1].map(|number| number.min(f64::MAX)),
        );
    }
    let words = format!(
        "{} loss, {} penalty, {} strength, {columns} columns, intercept {fit_intercept}, standardize {standardize}, positive {positive}",
        loss.name(),
        parameter_of(penalty).0,
        named(strength).0,
    );
    Ok((words, numbers))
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

fn numbers_of(loss: Loss) -> Result<f64> {
    Ok(match loss {
        Loss::Multinomial { classes } | Loss::CrammerSinger { classes } => classes as f64,
        Loss::Huber { delta: parameter } | Loss::Quantile { quantile: parameter } => parameter,
        Loss::Catalogue(function) => probe(function, 1)?,
        _ => 0.0,
    })
}

fn structure_of(penalty: Penalty, columns: usize) -> Result<f64> {
    Ok(match penalty {
        Penalty::Groups { groups, .. } => {
            blend(groups.iter().map(|group| group.map_or(-1.0, |group| group as f64)))
        }
        Penalty::SortedL1 { weights } => blend(weights.iter().copied()),
        Penalty::Catalogue(function) => probe(function, columns)?,
        _ => 0.0,
    })
}

/// Of a function's values at some fixed points, of its own length or else of this one.
fn probe(Catalogue(function): Catalogue, length: usize) -> Result<f64> {
    let length = function.dimension().unwrap_or(length);
    if function.check_length(length).is_err() {
        return Ok(0.0);
    }
    let value = |size: f64| {
        let mut x: Vec<f64> = (0..length as u64).map(|k| size * (factor(k) - 1.4)).collect();
        function.as_domain().map(|domain| domain.project(&mut x)).transpose()?;
        Ok(blend(x.iter().copied().chain([function.value(&x)?])))
    };
    [0.1, -0.1, 10.0, -10.0].into_iter().map(value).collect::<Result<Vec<_>>>().map(blend)
}
