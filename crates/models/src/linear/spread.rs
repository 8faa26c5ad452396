//! How widely the columns vary, over the rows of all agents.

use fenchel_core::{Communicator, Result};
use fenchel_distributed::Team;
use fenchel_kernels::{Design, Matrix};

/// The standard deviation of each column, with every row of every agent counted once.
pub fn deviations(x: &Matrix, comm: &dyn Communicator) -> Result<Vec<f64>> {
    let pooled = Team::run(comm, |team| {
        let (own, mut all) = (x.rows() as f64, [x.rows() as f64]);
        team.sum(&mut all)?;
        let share = own / all[0];
        let (mut means, mut deviations) = (vec![0.0; x.columns()], vec![0.0; x.columns()]);
        if x.rows() > 0 {
            let weights = vec![own.recip(); x.rows()];
            let (design, rests) = Design::new(x.by_columns(&|| false)?, true, &weights, &weights)?;
            means =
                design.centres().iter().zip(rests).map(|(centre, rest)| centre + rest).collect();
            deviations.copy_from_slice(design.deviations());
        }
        let mut centres: Vec<f64> = means.iter().map(|mean| share * mean).collect();
        team.sum(&mut centres)?;
        let part = |j: usize| share * (deviations[j].powi(2) + (means[j] - centres[j]).powi(2));
        let mut variances: Vec<f64> = (0..x.columns()).map(part).collect();
        team.sum(&mut variances)?;
        Ok(variances.into_iter().map(f64::sqrt).collect())
    });
    Ok(pooled?.0)
}
