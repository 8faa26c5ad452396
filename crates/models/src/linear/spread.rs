//! How widely the columns vary, over the rows of all agents.

use fenchel_core::{Communicator, Result};
use fenchel_distributed::{StandIn, Team};
use fenchel_kernels::{Design, Matrix, Shard};
use fenchel_solvers::{Extent, Peers, Shards};

/// The standard deviation of each column, with every row of every agent counted once.
pub fn deviations(x: &Matrix, comm: &dyn Communicator) -> Result<Vec<f64>> {
    let stand_in = StandIn::new(x.columns(), 0);
    let measure = |team: &Team| {
        let extents = team.gather(&Extent::of(x))?;
        let whole = extents[1..].iter().fold(extents[0], |whole, own| whole.join(*own));
        let is_heaviest =
            (0..extents.len()).max_by_key(|&rank| extents[rank].rows) == Some(team.rank());
        let (own, weights) = match x.rows() {
            0 => (stand_in.matrix()?, StandIn::WEIGHTS.to_vec()),
            rows => (x.by_columns(&|| false)?, vec![(whole.rows as f64).recip(); rows]),
        };
        let shards = Shards::new(team, whole, None);
        let sum = |parts: &mut [&mut [f64]]| Peers(Some(&shards)).sum(parts);
        let shard =
            Shard { is_heaviest, is_sparse: whole.is_sparse, needs_deviations: true, sum: &sum };
        let design = Design::of_shard(own, true, (&weights, &weights), shard, &mut []);
        shards.outcome()?;
        Ok(design?.0.deviations().to_vec())
    };
    Ok(Team::run(comm, measure)?.0)
}
