//! A linear model whose rows are spread over agents.
//!
//! Every agent runs the same solver. Whatever is indexed by row is its own, and every sum over rows
//! goes through [`Peers`], so all else is the same on every agent, and all take the same branches.
//! No choice may rest on the size or the layout of the own rows: those go by the [`Extent`].

use std::sync::{Mutex, OnceLock, PoisonError};

use fenchel_core::{Communicator, Error, Reduction, Result, SampleLoss};
use fenchel_kernels::vector::{absolute_sum, column_sums};
use fenchel_kernels::{Columns, Interrupted, Matrix, Square, Stop, WeightedRows};
use serde::{Deserialize, Serialize};

/// What all agents know of the whole matrix.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Extent {
    /// Its rows.
    pub rows: usize,
    /// The memory that the largest shard's entries take.
    pub bytes: usize,
    /// Whether any shard is sparse.
    pub is_sparse: bool,
    /// Whether all shards are in single precision.
    pub is_single: bool,
    /// Whether sparse shards are read by rows.
    pub is_csr: bool,
}

impl Extent {
    /// Of a matrix that is all there is.
    pub fn of(matrix: &Matrix) -> Self {
        Self {
            rows: matrix.rows(),
            bytes: matrix.bytes(),
            is_sparse: matrix.is_sparse() && matrix.rows() > 0,
            is_single: matrix.is_single_precision() || matrix.rows() == 0,
            is_csr: matrix.is_csr(),
        }
    }

    /// Of its rows and those of `other`.
    pub fn join(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            bytes: self.bytes.max(other.bytes),
            is_sparse: self.is_sparse || other.is_sparse,
            is_single: self.is_single && other.is_single,
            is_csr: self.is_csr || other.is_csr,
        }
    }
}

/// The way to the agents that hold the other rows.
///
/// Its sums cannot fail. After an error they are left out and the run counts as cancelled, so that
/// it ends soon, and [`Self::outcome`] brings the error back.
pub struct Shards<'a> {
    comm: &'a dyn Communicator,
    extent: Extent,
    cancel: Option<Stop<'a>>,
    failure: OnceLock<Mutex<Option<Error>>>,
    message: Mutex<Vec<f64>>,
}

impl<'a> Shards<'a> {
    /// `cancel` is the caller's own test for cancellation.
    pub fn new(comm: &'a dyn Communicator, extent: Extent, cancel: Option<Stop<'a>>) -> Self {
        Self { comm, extent, cancel, failure: OnceLock::new(), message: Mutex::default() }
    }

    /// The test for cancellation that solvers must be given.
    pub fn is_cancelled(&self) -> bool {
        self.failure.get().is_some() || self.cancel.is_some_and(|cancel| cancel())
    }

    /// The error of the message that failed, if one did. It comes before any that followed from it.
    pub fn outcome(&self) -> Result<()> {
        let failure = self
            .failure
            .get()
            .map(|error| error.lock().unwrap_or_else(PoisonError::into_inner).take());
        failure.map_or(Ok(()), |error| Err(error.unwrap_or(Error::Cancelled)))
    }

    /// Every agent's `numbers`, by rank.
    pub fn gather(&self, numbers: &[f64]) -> Result<Vec<Vec<f64>>> {
        let own: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
        let read = |message: Vec<u8>| {
            message.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect()
        };
        let messages = self.talk(|comm| comm.all_gather(&own)).ok_or(Error::Cancelled)?;
        Ok(messages.into_iter().map(read).collect())
    }

    /// This agent's number.
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }

    /// An agent that has been cancelled may have skipped a message, and so must send no more.
    fn talk<R>(&self, call: impl FnOnce(&dyn Communicator) -> Result<R>) -> Option<R> {
        let result = if self.is_cancelled() { Err(Error::Cancelled) } else { call(self.comm) };
        result.map_err(|error| self.failure.get_or_init(|| Mutex::new(Some(error)))).ok()
    }
}

/// The other agents, if there are any.
#[derive(Clone, Copy, Default)]
pub struct Peers<'a>(pub Option<&'a Shards<'a>>);

/// Sums over all agents' rows, at one point.
#[derive(Clone)]
pub(crate) struct Totals {
    /// As [`SampleLoss`] has them.
    pub sensitivity: f64,
    pub attains_zero: bool,
    /// Of the slopes' sizes, and of each output's slopes.
    pub absolute: f64,
    pub slopes: Vec<f64>,
}

impl Peers<'_> {
    /// Whether there are any.
    pub fn exist(self) -> bool {
        self.0.is_some()
    }

    /// The number of agents, this one included.
    pub(crate) fn agents(self) -> usize {
        self.0.map_or(1, |shards| shards.comm.size())
    }

    /// What a round costs, in dense entries: about a network's latency.
    pub(crate) fn round_work(self) -> usize {
        if self.exist() { 1 << 18 } else { 0 }
    }

    /// The extent of the whole, of which `matrix` has the own rows.
    pub fn extent(self, matrix: &Matrix) -> Extent {
        self.0.map_or_else(|| Extent::of(matrix), |shards| shards.extent)
    }

    /// Replaces several vectors by their sums over the agents, in one round.
    pub fn sum(self, parts: &mut [&mut [f64]]) {
        let Some(shards) = self.0 else { return };
        let mut message = shards.message.lock().unwrap_or_else(PoisonError::into_inner);
        message.clear();
        parts.iter().for_each(|part| message.extend_from_slice(part));
        if !message.is_empty() {
            shards.talk(|comm| comm.all_reduce(&mut message, Reduction::Sum));
        }
        let mut rest = &message[..];
        for part in parts {
            part.copy_from_slice(rest.split_off(..part.len()).unwrap_or_default());
        }
    }

    /// The sum of the agents' `own`.
    pub fn total(self, own: f64) -> f64 {
        let mut total = [own];
        self.sum(&mut [&mut total]);
        total[0]
    }

    /// The means of the agents' estimates of `work`, for all to choose by.
    pub(crate) fn mean<const N: usize>(self, work: [usize; N]) -> [usize; N] {
        if !self.exist() {
            return work;
        }
        let mut sums = work.map(|work| work as f64);
        self.sum(&mut [&mut sums]);
        sums.map(|sum| (sum / self.agents() as f64) as usize)
    }

    /// Sums the `value` of a loss at `z`, what goes with its `slopes`, and any `riders`, in one round.
    pub(crate) fn totals(
        self,
        loss: &dyn SampleLoss,
        (z, slopes): (&[f64], &[f64]),
        value: &mut f64,
        [first, second]: [&mut [f64]; 2],
    ) -> Option<Totals> {
        self.0?;
        let mut numbers = [
            *value,
            loss.sensitivity(z).powi(2),
            f64::from(!loss.attains_zero()),
            absolute_sum(slopes),
        ];
        let mut slopes = column_sums(slopes, loss.outputs());
        self.sum(&mut [&mut numbers, &mut slopes, first, second]);
        *value = numbers[0];
        Some(Totals {
            sensitivity: numbers[1].sqrt(),
            attains_zero: numbers[2] == 0.0,
            absolute: numbers[3],
            slopes,
        })
    }

    /// [`Columns::extend_gram`] over all agents' `rows`. Returns their total weight, and how many have any.
    pub(crate) fn extend_gram(
        self,
        (columns, rows): (Columns, &WeightedRows),
        gram: &mut Square,
        sums: &mut Vec<f64>,
        stop: Stop,
    ) -> Result<(f64, usize), Interrupted> {
        let (known, count) = (gram.size(), columns.count());
        if count > 0 {
            columns.extend_gram(rows, gram, sums, stop)?;
        }
        let mut weights = [rows.total(), rows.with_weight() as f64];
        if self.exist() {
            let mut upper: Vec<f64> =
                (known..count).flat_map(|j| &gram.column(j)[..=j]).copied().collect();
            self.sum(&mut [&mut upper, &mut sums[known..], &mut weights]);
            let places = (known..count).flat_map(|j| (0..=j).map(move |i| (i, j)));
            for ((i, j), entry) in places.zip(upper) {
                gram.column_mut(j)[i] = entry;
                gram.column_mut(i)[j] = entry;
            }
        }
        Ok((weights[0], weights[1] as usize))
    }
}
