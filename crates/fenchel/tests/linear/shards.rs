//! Rows that are spread over agents.

use std::sync::atomic::{AtomicUsize, Ordering};

use fenchel::distributed::on_threads;
use fenchel::linear::{Dataset, Estimator, Fit, Loss, Options};
use fenchel::{Communicator, Control, Error, Matrix, Order, Result, Status};

use crate::synthetic::Synthetic;

const ENDS: [usize; 5] = [0, 1, 1, 90, 300];

fn fit_rows(
    problem: &Synthetic,
    l1_ratio: f64,
    (start, end): (usize, usize),
    options: &Options,
) -> Result<Fit> {
    let values: Vec<f64> =
        problem.columns.iter().flat_map(|column| &column[start..end]).copied().collect();
    let x = Matrix::dense(&values, end - start, problem.columns.len(), Order::ColumnMajor)?;
    problem.objective(0.01, l1_ratio).fit_with(&Dataset::new(x, &problem.y[start..end]), options)
}

fn fit_share(
    problem: &Synthetic,
    l1_ratio: f64,
    comm: &dyn Communicator,
    control: Control,
) -> Result<Fit> {
    let options = Options { comm: Some(comm), control, ..Options::default() };
    fit_rows(problem, l1_ratio, (ENDS[comm.rank()], ENDS[comm.rank() + 1]), &options)
}

#[test]
fn the_gap_on_shards_bounds_the_excess_over_the_pooled_optimum() -> Result<()> {
    for (seed, columns) in (0..).zip([8, 40, 600]) {
        for (loss, l1_ratio) in [(Loss::Squared, 1.0), (Loss::Logistic, 0.5), (Loss::Logistic, 0.0)]
        {
            let problem = Synthetic::new(loss, 300, columns, 0.5, 1.0, seed);
            let exact = Options {
                control: Control { tol: 1e-12, ..Control::default() },
                ..Options::default()
            };
            let best = fit_rows(&problem, l1_ratio, (0, 300), &exact)?.objective;
            let fits =
                on_threads(4, |comm| fit_share(&problem, l1_ratio, comm, Control::default()))?;
            let fits = fits.into_iter().collect::<Result<Vec<_>>>()?;
            let fit = &fits[0];
            assert!(fits.iter().all(|other| other == fit));
            assert_eq!(fit.status, Status::Converged);
            assert!(
                (-1e-11 * best..=fit.gap).contains(&(fit.objective - best)),
                "{columns} {loss:?}"
            );
            assert!(fit.traffic.rounds > 0 && fit.traffic.bytes_sent > 0);
        }
    }
    Ok(())
}

#[test]
fn an_agent_that_is_cancelled_at_any_moment_cancels_all() -> Result<()> {
    let problem = Synthetic::new(Loss::Logistic, 300, 400, 0.5, 1.0, 0);
    for patience in [0, 5, 20, 60] {
        let polls = AtomicUsize::new(0);
        let cancel = || polls.fetch_add(1, Ordering::Relaxed) >= patience;
        let fits = on_threads(4, |comm| {
            let cancel = (comm.rank() == 2).then_some(&cancel as _);
            fit_share(&problem, 1.0, comm, Control { cancel, ..Control::default() })
        })?;
        assert!(fits.iter().all(|fit| matches!(fit, Err(Error::Cancelled))), "{patience}");
    }
    Ok(())
}

#[test]
fn an_agent_that_leaves_is_named_by_the_others() -> Result<()> {
    let problem = Synthetic::new(Loss::Squared, 300, 5, 0.5, 1.0, 0);
    let fit = |comm: &dyn Communicator| fit_share(&problem, 1.0, comm, Control::default());
    let errors =
        on_threads(4, |comm| (comm.rank() != 3).then(|| fit(comm).unwrap_err().to_string()))?;
    assert_eq!(Vec::from_iter(errors.into_iter().flatten()), ["rank 3 has left the job"; 3]);
    Ok(())
}
