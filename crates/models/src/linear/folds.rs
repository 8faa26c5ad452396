use fenchel_core::{Error, Result};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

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
        check_count(labels.len(), count)?;
        let mut order: Vec<usize> = (0..labels.len()).collect();
        order.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        order.sort_by(|&a, &b| labels[a].total_cmp(&labels[b]));
        let mut owners = vec![0; labels.len()];
        order.iter().enumerate().for_each(|(dealt, &row)| owners[row] = dealt % count);
        Ok(Self::from_owners(&owners, count))
    }

    fn from_owners(owners: &[usize], count: usize) -> Vec<Self> {
        let fold = |fold: usize| {
            let (test, train) = (0..owners.len()).partition(|&row| owners[row] == fold);
            Self { train, test }
        };
        (0..count).map(fold).collect()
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
