use std::collections::BTreeMap;

use fenchel_core::{Communicator, Error, Result};
use fenchel_distributed::{Alone, Team};
use rand::{Rng, SeedableRng};
use rand_xoshiro::SplitMix64;

/// The rows to fit on, and the rows to judge the fit by. A repeated row counts each time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows held out.
    pub test: Vec<usize>,
}

impl Fold {
    /// `count` folds that each hold out a stretch of consecutive rows, the longer ones first.
    pub fn contiguous(rows: usize, count: usize) -> Result<Vec<Self>> {
        check_count(rows, count)?;
        let size = |fold: usize| rows / count + usize::from(fold < rows % count);
        let owners: Vec<usize> =
            (0..count).flat_map(|fold| std::iter::repeat_n(fold, size(fold))).collect();
        Ok(Self::from_owners(&owners, count))
    }

    /// `count` folds that each hold out rows drawn at random.
    pub fn shuffled(rows: usize, count: usize, seed: u64) -> Result<Vec<Self>> {
        Self::stratified(&vec![0.0; rows], count, seed)
    }

    /// `count` folds that each hold out an even share of each label's rows, drawn at random.
    pub fn stratified(labels: &[f64], count: usize, seed: u64) -> Result<Vec<Self>> {
        Self::stratified_across(labels, count, seed, &Alone)
    }

    /// This agent's part of the [`stratified`](Self::stratified) folds of all agents' rows, taken in
    /// the order of the ranks. All call it with their own `labels`, and send only how many they have
    /// of each. The folds do not depend on where the rows are cut.
    pub fn stratified_across(
        labels: &[f64],
        count: usize,
        seed: u64,
        comm: &dyn Communicator,
    ) -> Result<Vec<Self>> {
        // Adding zero makes -0 and 0 one label.
        let key = |label: &f64| (label + 0.0).to_bits();
        let mut own = BTreeMap::<u64, usize>::new();
        labels.iter().for_each(|label| *own.entry(key(label)).or_default() += 1);
        let mut strata = BTreeMap::<u64, Stratum>::new();
        for (rank, sizes) in Team::run(comm, |team| team.gather(&own))?.0.into_iter().enumerate() {
            for (label, size) in sizes {
                let stratum = strata.entry(label).or_default();
                stratum.size += size;
                stratum.next += if rank < comm.rank() { size } else { 0 };
            }
        }
        let (mut random, mut rows) = (SplitMix64::seed_from_u64(seed), 0);
        for stratum in strata.values_mut() {
            (stratum.start, stratum.keys) = (rows, std::array::from_fn(|_| random.next_u64()));
            rows += stratum.size;
        }
        check_count(rows, count)?;
        let owner = |label| strata.entry(key(label)).or_default().deal() % count;
        Ok(Self::from_owners(&labels.iter().map(owner).collect::<Vec<_>>(), count))
    }

    fn from_owners(owners: &[usize], count: usize) -> Vec<Self> {
        let fold = |fold: usize| {
            let (test, train) = (0..owners.len()).partition(|&row| owners[row] == fold);
            Self { train, test }
        };
        (0..count).map(fold).collect()
    }
}

/// The rows of one label, on all agents.
#[derive(Default)]
struct Stratum {
    size: usize,
    /// The rows of the labels that are dealt before it.
    start: usize,
    /// The position among them of this agent's next row.
    next: usize,
    keys: [u64; 6],
}

impl Stratum {
    /// The next row's turn, in a shuffle that is never stored: a Feistel network permutes the numbers
    /// below a power of four, and is repeated until it gives one below `size`.
    fn deal(&mut self) -> usize {
        let half = self.size.next_power_of_two().ilog2().div_ceil(2);
        let mask = (1 << half) - 1;
        let round = |number: usize, key: &u64| {
            let (high, low) = (number >> half, number & mask);
            let noise = SplitMix64::seed_from_u64(key ^ low as u64).next_u64() as usize;
            low << half | (high ^ noise) & mask
        };
        let mut turn = self.next;
        self.next += 1;
        loop {
            turn = self.keys.iter().fold(turn, round);
            if turn < self.size {
                return self.start + turn;
            }
        }
    }
}

fn check_count(rows: usize, count: usize) -> Result<()> {
    if count < 2 || count > rows {
        return Err(Error::invalid(
            "cv",
            format!(
                "needs from 2 folds up to one a sample, but has {count} folds for n_samples={rows}"
            ),
        ));
    }
    Ok(())
}
