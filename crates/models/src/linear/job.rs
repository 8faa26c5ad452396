//! The frame of every call: its clock, its threads, the other agents and the checkpoint.

use fenchel_core::{Communicator, Control, Error, Result, Solution, Solver, Traffic, Watch, drive};
use fenchel_distributed::{Alone, StandIn, Team};
use fenchel_kernels::{Matrix, threads};
use fenchel_solvers::{Extent, LinearModel, Peers, Shards};

use super::archive::{Archive, Entry};
use super::dataset::Prepared;
use super::shard::Agreement;
use super::signature::blend;
use super::{Dataset, Fit, Objective, Options};

/// What the fits of one call share.
#[derive(Clone)]
pub(super) struct Job<'j> {
    /// Among peers it has no time limit, since only [`Self::drive`] may act on one.
    pub watch: Watch<'j>,
    pub peers: Peers<'j>,
    /// Whether other fits run beside this one.
    pub is_shared: bool,
    pub archive: Option<&'j Archive<'j>>,
    /// Where in the call these fits are, and the number of the first of them.
    pub place: (String, usize),
    /// With the watch as the caller set it, and whether the agents vote.
    team: Option<(&'j Team<'j>, Watch<'j>, bool)>,
}

/// Runs all of a call, checks included, so that every agent ends it alike.
pub(super) fn together<R>(
    options: &Options,
    call: impl FnOnce(Option<&Team>) -> Result<R>,
) -> Result<(R, Traffic)> {
    match options.comm.filter(|comm| comm.size() > 1) {
        Some(comm) => Team::run(comm, |team| call(Some(team))),
        None => Ok((call(None)?, Traffic::default())),
    }
}

/// [`together`] for a call that makes fits, each of which reports the traffic of all.
pub(super) fn all_together(
    options: &Options,
    call: impl FnOnce(Option<&Team>) -> Result<Vec<Fit>>,
) -> Result<Vec<Fit>> {
    let (fits, traffic) = together(options, call)?;
    Ok(fits.into_iter().map(|fit| Fit { traffic, ..fit }).collect())
}

impl Job<'_> {
    /// Checks the data, and calls `body` on the threads, for a call with so many `folds`.
    pub fn run<R: Send>(
        team: Option<&Team>,
        (objectives, data, options): (&[Objective], &Dataset, &Options),
        folds: usize,
        body: impl FnOnce(&Prepared, &Job) -> Result<R> + Send,
    ) -> Result<R> {
        let (watch, (rows, columns)) =
            (options.control.start()?, (data.x.rows(), data.x.columns()));
        let agreement = team
            .map(|team| Agreement::reach(team, (objectives, data, options), folds))
            .transpose()?;
        let mut extent =
            agreement.as_ref().map_or_else(|| Extent::of(&data.x), |agreement| agreement.extent);
        extent.is_csr = Dataset::is_better_by_rows(objectives, options, (extent, columns));

        let stand_in = agreement
            .as_ref()
            .filter(|_| rows == 0 && data.y.is_empty())
            .map(|agreement| StandIn::new(columns, agreement.targets));
        let data = match &stand_in {
            Some(row) => Dataset {
                weights: Some(StandIn::WEIGHTS),
                ..Dataset::new(row.matrix()?, &row.targets)
            },
            None => data.clone(),
        };

        let shards = team.map(|team| Shards::new(team, extent, options.control.cancel));
        let cancel = || shards.as_ref().is_some_and(Shards::is_cancelled);
        let (mut timed, mut untimed) = (watch, watch);
        if shards.is_some() {
            timed.control.cancel = Some(&cancel);
            untimed.control = Control { time_limit: None, ..timed.control };
        }
        let work = objectives[0].work(&data).saturating_mul(objectives.len() * (16 * folds).max(1));
        let threads = options.control.threads.or_else(|| options.comm?.cores());
        let result = threads::install(threads, work, || {
            let prepared = data.prepared(objectives, extent.is_csr, shards.is_none(), &untimed)?;
            let comm = team.map_or(&Alone as &dyn Communicator, |team| team);
            let archive = options
                .checkpoint
                .map(|path| Archive::open(path, (objectives, &prepared.data, options), comm))
                .transpose()?;
            let job = Job {
                watch: untimed,
                peers: Peers(shards.as_ref()),
                is_shared: false,
                archive: archive.as_ref(),
                place: (String::new(), 0),
                team: team
                    .zip(agreement.as_ref())
                    .map(|(team, agreement)| (team, timed, agreement.votes)),
            };
            // What was reached is saved even if the call is cancelled.
            let (result, closed) = (body(&prepared, &job), archive.as_ref().map(Archive::close));
            result.and_then(|result| closed.transpose().map(|_| result))
        });
        shards.as_ref().map_or(Ok(()), Shards::outcome).and(result)
    }

    /// The same job, for the fits of `name` that run beside others, from this number on.
    pub fn within(&self, name: &str, first: usize) -> Self {
        Self {
            is_shared: true,
            place: (format!("{}{name}", self.place.0), self.place.1 + first),
            ..self.clone()
        }
    }

    /// The same job, with another tolerance or limit.
    pub fn with_control(mut self, change: impl Fn(&mut Control)) -> Self {
        change(&mut self.watch.control);
        self.team.iter_mut().for_each(|(_, watch, _)| change(&mut watch.control));
        self
    }

    /// Maps tasks that fit models on `matrix`, side by side where that may be. Peers hear of one at a
    /// time, and of none after an error.
    pub fn map<I: Sync, R: Send>(
        &self,
        tasks: &[I],
        matrix: &Matrix,
        task: impl Fn(&I) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if self.is_shared || self.peers.exist() {
            return tasks.iter().map(task).collect();
        }
        threads::map_in_lanes(tasks, LinearModel::lanes(matrix), task).into_iter().collect()
    }

    /// Where the checkpoint has the fit of this `number`.
    pub fn entry(&self, number: usize) -> Option<Entry<'_>> {
        Some(self.archive?.entry(format!("{}fit {}", self.place.0, self.place.1 + number)))
    }

    /// Refuses a fit that came out differently on another agent, and so may have been proven of neither.
    pub fn confirm(&self, fit: &Fit) -> Result<()> {
        let Peers(Some(shards)) = self.peers else { return Ok(()) };
        let sizes = fit.outputs().flat_map(|output| output.values.iter().map(|value| value.abs()));
        let blends = shards.gather(&[blend(sizes)])?.concat();
        match blends.iter().position(|other| (other - blends[0]).abs() > 1e-9 * blends[0]) {
            None => Ok(()),
            Some(rank) => Err(Error::invalid(
                "comm",
                format!(
                    "ranks 0 and {rank} computed different fits; run all on one kind of processor, with one version of Fenchel"
                ),
            )),
        }
    }

    pub fn drive(&self, solver: &mut dyn Solver<f64>) -> Result<Solution<f64>> {
        match &self.team {
            Some((team, watch, votes)) => team.drive(solver, watch, *votes),
            None => drive(solver, &self.watch),
        }
    }
}
