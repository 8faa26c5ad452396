//! A classifier's labels: their checks, their weights, and the form that each loss takes them in.

use fenchel::distributed::Team;
use fenchel_io::Class;

use crate::console;
use crate::failure::{Failure, Result};

const MOST_SHOWN: usize = 6;

/// Points at a class that looks like a typing error. One of a single row cannot be `held_out`.
pub fn check(classes: &[Class], labels: &[f64], held_out: bool, team: &Team) -> Result<()> {
    let counts = totals(classes.len(), labels, None, team)?;
    let listed = classes.iter().zip(&counts).map(|(c, count)| format!("{:?} ({count})", c.name));
    let listed = listed.take(MOST_SHOWN).collect::<Vec<_>>().join(", ");
    let more = if classes.len() > MOST_SHOWN { ", ..." } else { "" };
    let point = |class: &Class, fault: &str| {
        let (Class { place, name }, count) = (class, classes.len());
        format!("{place}: the class {name:?} {fault}; the target has {count}: {listed}{more}")
    };
    if let [only] = classes {
        return Err(Failure::Input(point(only, "is alone, and a classifier needs 2 classes")));
    }
    let mut rarest_first: Vec<_> = classes.iter().zip(counts).collect();
    rarest_first.sort_by(|a, b| a.1.total_cmp(&b.1));
    if let Some(&(class, 1.0)) = rarest_first.first() {
        if held_out {
            let fault = "has only this row, too few to cross-validate: correct it, or pass --alpha";
            return Err(Failure::Input(point(class, fault)));
        } else if classes.len() > 2 {
            console::say("warning", point(class, "has only this row; is it mistyped?"));
            return Ok(());
        }
    }
    let folded: Vec<_> = rarest_first.iter().map(|(class, _)| class.name.to_lowercase()).collect();
    if let Some(twin) = (0..folded.len()).find(|&at| folded[at + 1..].contains(&folded[at])) {
        let fault = "starts here, and differs from another only in letter case";
        console::say("warning", point(rarest_first[twin].0, fault));
    }
    Ok(())
}

/// Weights with the same total, of which every class has an equal share.
pub fn balanced(
    classes: usize,
    labels: &[f64],
    weights: Option<&[f64]>,
    team: &Team,
) -> Result<Vec<f64>> {
    let totals = totals(classes, labels, weights, team)?;
    let share = totals.iter().sum::<f64>() / classes as f64;
    let weight = |(row, &label): (usize, &f64)| match weights.map_or(1.0, |weights| weights[row]) {
        0.0 => 0.0,
        weight => weight / totals[label as usize] * share,
    };
    Ok(labels.iter().enumerate().map(weight).collect())
}

/// For each row, +1 or −1 for each of `positives`, by whether that is its class.
pub fn signs(labels: &[f64], positives: std::ops::Range<usize>) -> Vec<f64> {
    let sign = |label: f64, class: usize| if label as usize == class { 1.0 } else { -1.0 };
    labels.iter().flat_map(|&label| positives.clone().map(move |k| sign(label, k))).collect()
}

/// The weight of each class, on all ranks together.
fn totals(
    classes: usize,
    labels: &[f64],
    weights: Option<&[f64]>,
    team: &Team,
) -> Result<Vec<f64>> {
    let mut totals = vec![0.0; classes];
    for (row, &label) in labels.iter().enumerate() {
        totals[label as usize] += weights.map_or(1.0, |weights| weights[row]);
    }
    team.sum(&mut totals)?;
    Ok(totals)
}
