//! The fits of one call, as its checkpoint holds them.

use std::path::Path;

use fenchel_core::{Communicator, Result, Status};
use fenchel_distributed::{Checkpoint, Identity};

use super::signature::{Signature, factor, mix, row_digests};
use super::{Coefficients, Dataset, Fit, Loss, Objective, Options, Penalty};

/// The numbers after the coefficients: α, objective, gap, residual, iterations, and the tolerance met.
/// An infinite gap, and the tolerance of a fit that is not done, are negative.
const FIGURES: usize = 6;
/// Sums round differently on another number of ranks. A grid of strengths may differ much more, if it
/// starts from the shards' medians or from a dual solution that is not unique.
const PRECISION: f64 = 1e-9;
const GRID_PRECISION: f64 = 0.2;

pub(super) struct Archive<'a> {
    checkpoint: Checkpoint,
    comm: &'a dyn Communicator,
    rows: Vec<u64>,
    /// Whether the problem is identified so exactly that a finished fit need not be proven again.
    is_sure: bool,
}

/// One fit's place in it.
pub(super) struct Entry<'a> {
    checkpoint: &'a Checkpoint,
    name: String,
    is_sure: bool,
}

/// The sum of all agents' `digests`, which therefore is that of the same rows in any order.
fn pool(digests: impl Iterator<Item = u64>, comm: &dyn Communicator) -> Result<u64> {
    let own = digests.map(mix).fold(0, u64::wrapping_add);
    let read = |message: Vec<u8>| u64::from_le_bytes(message.try_into().unwrap_or_default());
    Ok(comm.all_gather(&own.to_le_bytes())?.into_iter().map(read).fold(0, u64::wrapping_add))
}

impl<'a> Archive<'a> {
    /// `data` must have been checked.
    pub fn open(
        path: &Path,
        (objectives, data, options): (&[Objective], &Dataset, &Options),
        comm: &'a dyn Communicator,
    ) -> Result<Self> {
        let Signature { words, probes: mut measures, strengths } =
            Signature::of(objectives, options, data.x.columns())?;
        let roughly = |strength: &f64| {
            1.0 + PRECISION / GRID_PRECISION * strength.max(f64::MIN_POSITIVE).ln()
        };
        measures.extend(
            strengths
                .iter()
                .map(|strength| if strengths.len() > 1 { roughly(strength) } else { *strength }),
        );
        let rows = row_digests(data);
        let counted = || {
            (0..rows.len()).filter(|&row| data.weights_of(row).iter().any(|&weight| weight > 0.0))
        };
        // Class weights are sums, which round differently on another number of ranks.
        let weigh = |row: usize| {
            (0..)
                .zip(data.weights_of(row))
                .map(|(k, weight)| weight * factor(rows[row] ^ k))
                .sum::<f64>()
        };
        let mut weights = [counted().map(weigh).sum::<f64>()];
        comm.all_reduce(&mut weights, fenchel_core::Reduction::Sum)?;
        measures.push(weights[0].min(f64::MAX));
        let description =
            format!("{words}, data {:016x}", pool(counted().map(|row| rows[row]), comm)?);
        let checkpoint = Checkpoint::open(
            path,
            &Identity { description, measures, precision: PRECISION },
            comm,
        )?;
        let Objective { loss, penalty, .. } = objectives[0];
        let is_sure =
            !(matches!(loss, Loss::Catalogue(_)) || matches!(penalty, Penalty::Catalogue(_)));
        Ok(Self { checkpoint, comm, rows, is_sure })
    }

    /// What to call the fits on these rows of this agent, together with those of the others.
    pub fn name_of_fold(&self, train: &[usize]) -> Result<String> {
        Ok(format!("fold {:016x}, ", pool(train.iter().map(|&row| self.rows[row]), self.comm)?))
    }

    pub fn entry(&self, name: String) -> Entry<'_> {
        Entry { checkpoint: &self.checkpoint, name, is_sure: self.is_sure }
    }

    /// Writes what has been kept since the file was last written.
    pub fn close(&self) -> Result<()> {
        self.checkpoint.write()
    }
}

impl Entry<'_> {
    /// The coefficients that were saved of so many `outputs` and, if they are proven to `tol`, their fit.
    pub fn read(
        &self,
        (features, outputs): (usize, usize),
        alpha: f64,
        tol: f64,
    ) -> Option<(Vec<Coefficients>, Option<Fit>)> {
        let numbers = self.checkpoint.point(&self.name, (features + 1) * outputs + FIGURES)?;
        let (rows, &[strength, objective, gap, residual, iterations, met]) =
            numbers.split_last_chunk::<FIGURES>()?;
        let all: Vec<_> = rows
            .chunks(features + 1)
            .map(|row| Coefficients::from_dense(&row[..features], row[features]))
            .collect();
        let is_same = self.is_sure && (strength - alpha).abs() <= 1e-13 * alpha;
        let fit = (is_same && (0.0..=tol).contains(&met)).then(|| {
            let figures = (objective, if gap < 0.0 { f64::INFINITY } else { gap }, residual);
            Fit::new(
                all.clone(),
                alpha,
                figures,
                (Status::Converged, iterations as usize, "checkpoint"),
            )
        });
        Some((all, fit))
    }

    /// Keeps the coefficients of a fit that is under way, if that is due.
    pub fn offer(&self, outputs: impl FnOnce() -> Vec<Coefficients>) -> Result<()> {
        if self.checkpoint.is_due() { self.keep(outputs().iter(), [-1.0; FIGURES]) } else { Ok(()) }
    }

    /// Keeps a fit that has ended, having aimed at `tol`.
    pub fn finish(&self, fit: &Fit, tol: f64) -> Result<()> {
        let met = if fit.status == Status::Converged { tol } else { -1.0 };
        self.keep(
            fit.outputs(),
            [
                fit.alpha,
                fit.objective,
                fit.proven_gap().unwrap_or(-1.0),
                fit.residual,
                fit.iterations as f64,
                met,
            ],
        )
    }

    fn keep<'c>(
        &self,
        outputs: impl Iterator<Item = &'c Coefficients>,
        figures: [f64; FIGURES],
    ) -> Result<()> {
        let rows = outputs.flat_map(|own| own.to_dense().into_iter().chain([own.intercept]));
        self.checkpoint.keep(&self.name, &rows.chain(figures).collect::<Vec<_>>())
    }
}
