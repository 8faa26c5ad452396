//! Methods on a network that carries nothing but messages between neighbours.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use fenchel_core::{Communicator, Control, Error, Function, Reduction, Result, Smooth, Term};
use fenchel_distributed::{
    Graph, Method, Outcome, Settings, Thread, analysis, average, minimize, on_threads,
};
use fenchel_functions::{Calculus, L1, SquaredL2};

const AGENTS: usize = 6;

/// Counts what it carries.
struct Strict<'a> {
    comm: &'a Thread,
    graph: &'a Graph,
    bytes: &'a AtomicU64,
}

impl Communicator for Strict<'_> {
    fn rank(&self) -> usize {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.size()
    }

    fn all_reduce(&self, _: &mut [f64], _: Reduction) -> Result<()> {
        panic!("an all-reduce")
    }

    fn all_gather(&self, _: &[u8]) -> Result<Vec<Vec<u8>>> {
        panic!("an all-gather")
    }

    fn fail(&self, _: Error) -> Error {
        panic!("an alarm to all")
    }

    fn exchange(&self, own: &[f64], to: &[usize], from: &[usize], out: &mut [f64]) -> Result<()> {
        let neighbours = self.graph.neighbours(self.rank(), 0);
        assert!(to.iter().chain(from).all(|other| neighbours.contains(other)));
        self.bytes.fetch_add((size_of_val(own) * to.len()) as u64, Relaxed);
        self.comm.exchange(own, to, from, out)
    }
}

/// What each agent returns on a ring, and the bytes that crossed it.
fn on_ring<R: Send>(job: impl Fn(&Strict, Settings) -> R + Sync) -> (Vec<R>, u64) {
    let (graph, bytes) = (&Graph::ring(AGENTS).unwrap(), &AtomicU64::new(0));
    let settings = Settings { graph: Some(graph), neighbours_only: true, ..Settings::default() };
    let results = on_threads(AGENTS, |comm| job(&Strict { comm, graph, bytes }, settings.clone()));
    (results.unwrap(), bytes.load(Relaxed))
}

/// (i + 1)‖x − (i, 0.1)‖²/2. With 7‖x‖₁, their sum is least at (3, 0).
fn local(rank: usize) -> Term<'static, f64> {
    SquaredL2::weighted(vec![rank as f64, 0.1], rank as f64 + 1.0).unwrap().term()
}

fn solve(comm: &Strict, local: Term<f64>, settings: &Settings) -> Result<Outcome> {
    minimize(&[local], &[L1::new().scaled(7.0)?.term()], comm, settings)
}

fn messages(results: Vec<Result<Outcome>>) -> Vec<String> {
    results.into_iter().map(|result| result.unwrap_err().to_string()).collect()
}

#[test]
fn methods_tune_and_stop_by_their_neighbours_and_count_every_byte() {
    use Method::*;
    for method in [Dgd, GradientTracking, Extra, AsyncPrimalDual, Auto, ConsensusAdmm, Scaffold] {
        let control = Control { tol: 1e-9, trace: method == Extra, ..Control::default() };
        let (outcomes, bytes) = on_ring(|comm, settings| {
            solve(comm, local(comm.rank()), &Settings { method, control, ..settings }).unwrap()
        });
        for Outcome { solution, own, traffic, .. } in &outcomes {
            assert_eq!(traffic.bytes_sent, bytes, "{method}");
            assert_eq!(solution.x, outcomes[0].solution.x, "{method}");
            assert_eq!(solution.success(), method != Dgd, "{method}");
            let error = (own[0] - 3.0).hypot(own[1]);
            assert!(method == Dgd || error < 1e-3, "{method}: {own:?}");
        }
    }
}

#[test]
fn gossip_spends_most_of_its_rounds_on_gossip() {
    let control = Control { tol: 0.0, max_iter: Some(3000), ..Control::default() };
    let (outcomes, _) = on_ring(|comm, settings| {
        let settings = Settings { method: Method::GradientTracking, control, ..settings };
        solve(comm, local(comm.rank()), &settings).unwrap()
    });
    assert!((3000..3450).contains(&outcomes[0].traffic.rounds), "{:?}", outcomes[0].traffic);
}

/// ½‖x − 1‖², until its calls run out.
struct Fragile(AtomicUsize);

impl Function<f64> for Fragile {
    fn dimension(&self) -> Option<usize> {
        Some(2)
    }

    fn value(&self, x: &[f64]) -> Result<f64> {
        self.gradient(x, &mut [0.0; 2])
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<f64>> {
        Some(self)
    }
}

impl Smooth<f64> for Fragile {
    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let left = self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        left.map_err(|_| Error::invalid("local", "is worn out"))?;
        gradient.iter_mut().zip(x).for_each(|(gradient, x)| *gradient = x - 1.0);
        Ok(0.5 * gradient.iter().map(|g| g * g).sum::<f64>())
    }

    fn lipschitz(&self) -> Option<f64> {
        Some(1.0)
    }
}

#[test]
fn an_error_at_any_moment_of_gossip_reaches_all() {
    let control = Control { tol: 0.0, max_iter: Some(usize::MAX), ..Control::default() };
    for method in [Method::Extra, Method::AsyncPrimalDual] {
        for calls in (0..90).step_by(3).chain([700]) {
            let (results, _) = on_ring(|comm, settings| {
                let own = if comm.rank() == 4 { Fragile(calls.into()).term() } else { local(1) };
                solve(comm, own, &Settings { method, control, ..settings })
            });
            assert_eq!(messages(results), ["local: is worn out (on rank 4)"; AGENTS]);
        }
    }
}

#[test]
fn agents_that_disagree_learn_on_what() {
    let (results, _) = on_ring(|comm, settings| {
        let method = if comm.rank() == 2 { Method::Dgd } else { Method::Extra };
        solve(comm, local(0), &Settings { method, ..settings })
    });
    assert!(messages(results).iter().all(|text| text.starts_with("method: differs")));
    let (results, _) = on_ring(|comm, settings| {
        solve(comm, SquaredL2::new(vec![1.0; 2 + comm.rank() / 5])?.term(), &settings)
    });
    assert!(messages(results).iter().all(|text| text.contains("2 entries on one rank, and 3")));
}

#[test]
fn agents_with_different_graphs_are_told_so() {
    let [ring, complete, short] =
        [Graph::ring(AGENTS), Graph::complete(AGENTS), Graph::ring(2)].map(Result::unwrap);
    let cases = [
        (Some(&complete), "graph: differs"),
        (None, "graph: "),
        (Some(&short), "graph: has 2 agents"),
    ];
    for (other, message) in cases {
        let errors = on_threads(AGENTS, |comm| {
            let graph = if comm.rank() == 2 { other } else { Some(&ring) };
            let settings = Settings { graph, ..Settings::default() };
            let solved = minimize(&[local(comm.rank())], &[], comm, &settings);
            [solved.unwrap_err(), average(&mut [1.0], comm, &settings).unwrap_err()]
        });
        for error in errors.unwrap().iter().flatten() {
            assert!(error.to_string().starts_with(message), "{error}");
        }
    }
}

#[test]
fn an_average_takes_the_rounds_that_the_analysis_predicts() {
    let (results, bytes) = on_ring(|comm, settings| {
        let mut value = [comm.rank() as f64];
        let traffic = average(&mut value, comm, &settings).unwrap();
        (value[0], traffic)
    });
    let ring = Graph::ring(AGENTS).unwrap();
    assert!((analysis::spectral_gap(&ring) - 1.0 / 3.0).abs() < 1e-12);
    // The roll call and the final count each go up and down a tree of depth 3.
    let rounds = analysis::gossip_rounds(&ring, 1e-6, false).unwrap() + 12;
    for (value, traffic) in results {
        assert!((value - 2.5).abs() < 5e-6);
        assert_eq!((traffic.rounds, traffic.bytes_sent), (rounds, bytes));
    }
}
