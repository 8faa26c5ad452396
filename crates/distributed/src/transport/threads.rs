//! Agents as threads of one process.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use fenchel_core::{Communicator, Error, Reduction, Result};

use super::fault::{Fault, OUT_OF_STEP, verdict};
use super::share_of_cores;

/// Each agent blocks a thread of the system.
const MOST_AGENTS: usize = 10_000;
/// How long an agent waits for a message before it asks whether one can still come.
const PATIENCE: Duration = Duration::from_millis(50);

/// Runs `job` on so many agents at once, and returns what each returns, by rank.
pub fn on_threads<R: Send>(agents: usize, job: impl Fn(&Thread) -> R + Sync) -> Result<Vec<R>> {
    let (ends, job) = (Thread::connect(agents)?, &job);
    std::thread::scope(|scope| {
        let start =
            |end: Thread| std::thread::Builder::new().spawn_scoped(scope, move || job(&end));
        let running: Vec<_> = ends.into_iter().map(start).collect();
        let finish = |agent: std::io::Result<std::thread::ScopedJoinHandle<R>>| match agent {
            Ok(agent) => Ok(agent.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            Err(error) => Err(Error::invalid("agents", format!("cannot start a thread: {error}"))),
        };
        running.into_iter().map(finish).collect()
    })
}

/// One agent's end of a network of threads. Sums are taken in the order of the ranks.
pub struct Thread {
    rank: usize,
    network: Arc<Network>,
    inbox: Mutex<Inbox>,
}

struct Network {
    senders: Vec<Sender<Letter>>,
    cores: usize,
    is_alarmed: AtomicBool,
    inquest: Mutex<Inquest>,
    closed: Condvar,
}

/// After a fault, every agent that is still there reports here.
struct Inquest {
    /// The inquests that have ended. Letters from before the last are stale.
    count: usize,
    has_left: Vec<bool>,
    missing: Vec<bool>,
    faults: Vec<Option<Fault>>,
    findings: Vec<Option<Fault>>,
}

struct Letter {
    from: usize,
    inquests: usize,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Values(Arc<[f64]>),
    Terms(Arc<[f64]>, Reduction),
    Message(Vec<u8>),
    Messages(Arc<[Vec<u8>]>),
}

struct Inbox {
    receiver: Receiver<Letter>,
    inquests: usize,
    early: HashMap<usize, VecDeque<Body>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Thread {
    /// The ends of a network of so many agents, by rank. Each belongs on a thread of its own.
    pub fn connect(agents: usize) -> Result<Vec<Self>> {
        if !(1..=MOST_AGENTS).contains(&agents) {
            let reason = format!("must number from 1 to {MOST_AGENTS}, not {agents}");
            return Err(Error::invalid("agents", reason));
        }
        let (senders, receivers): (_, Vec<_>) = (0..agents).map(|_| mpsc::channel()).unzip();
        let inquest = Inquest {
            count: 0,
            has_left: vec![false; agents],
            missing: vec![true; agents],
            faults: vec![None; agents],
            findings: Vec::new(),
        };
        let network = Arc::new(Network {
            senders,
            cores: share_of_cores(agents),
            is_alarmed: AtomicBool::new(false),
            inquest: Mutex::new(inquest),
            closed: Condvar::new(),
        });
        let end = |(rank, receiver)| Self {
            rank,
            network: Arc::clone(&network),
            inbox: Mutex::new(Inbox { receiver, inquests: 0, early: HashMap::new() }),
        };
        Ok(receivers.into_iter().enumerate().map(end).collect())
    }

    fn send(&self, to: impl IntoIterator<Item = usize>, body: &Body) {
        let inquests = lock(&self.inbox).inquests;
        for to in to {
            // Whoever waits for an agent that has left will notice.
            let _ = self.network.senders[to].send(Letter {
                from: self.rank,
                inquests,
                body: body.clone(),
            });
        }
    }

    fn receive(&self, from: usize) -> Result<Body> {
        let mut inbox = lock(&self.inbox);
        let mut is_hopeless = false;
        loop {
            if let Some(body) = inbox.early.get_mut(&from).and_then(VecDeque::pop_front) {
                return Ok(body);
            }
            match inbox.receiver.recv_timeout(if is_hopeless { Duration::ZERO } else { PATIENCE }) {
                Ok(letter) if letter.inquests < inbox.inquests => {}
                Ok(letter) if letter.from == from => return Ok(letter.body),
                Ok(letter) => inbox.early.entry(letter.from).or_default().push_back(letter.body),
                Err(_) if is_hopeless => break,
                Err(_) => {
                    is_hopeless = self.network.is_alarmed.load(Ordering::Acquire)
                        || lock(&self.network.inquest).has_left[from];
                }
            }
        }
        drop(inbox);
        Err(self.report(None))
    }

    /// Raises the alarm, and waits until all agents have heard it.
    fn report(&self, own: Option<Error>) -> Error {
        let mut inquest = lock(&self.network.inquest);
        self.network.is_alarmed.store(true, Ordering::Release);
        inquest.faults[self.rank] = own.as_ref().map(Fault::from);
        let count = inquest.count;
        self.check_in(&mut inquest);
        let inquest = self.network.closed.wait_while(inquest, |inquest| inquest.count == count);
        let error = verdict(&inquest.unwrap_or_else(PoisonError::into_inner).findings, own);
        let mut inbox = lock(&self.inbox);
        (inbox.inquests, inbox.early) = (count + 1, HashMap::new());
        error
    }

    /// The last agent to do so closes the inquest.
    fn check_in(&self, inquest: &mut Inquest) {
        inquest.missing[self.rank] = false;
        if inquest.missing.contains(&true) {
            return;
        }
        inquest.findings = std::mem::replace(&mut inquest.faults, vec![None; self.size()]);
        if inquest.findings.iter().all(Option::is_none) {
            inquest.findings =
                inquest.has_left.iter().map(|left| left.then_some(Fault::Left)).collect();
        }
        inquest.missing = inquest.has_left.iter().map(|left| !left).collect();
        inquest.count += 1;
        self.network.is_alarmed.store(false, Ordering::Release);
        self.network.closed.notify_all();
    }

    /// Sends `own` to rank 0, which answers all agents with what `join` makes of their parts.
    fn collect(&self, own: Body, join: impl FnOnce(Vec<Body>) -> Option<Body>) -> Result<Body> {
        if self.rank > 0 {
            self.send([0], &own);
            return self.receive(0);
        }
        let others = (1..self.size()).map(|from| self.receive(from));
        let parts = std::iter::once(Ok(own)).chain(others).collect::<Result<_>>()?;
        let whole = join(parts).ok_or_else(|| self.out_of_step())?;
        self.send(1..self.size(), &whole);
        Ok(whole)
    }

    fn out_of_step(&self) -> Error {
        self.report(Some(Error::invalid("comm", OUT_OF_STEP)))
    }

    fn unpack(&self, body: Body, values: &mut [f64]) -> Result<()> {
        match body {
            Body::Values(theirs) if theirs.len() == values.len() => values.copy_from_slice(&theirs),
            _ => return Err(self.out_of_step()),
        }
        Ok(())
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        let mut inquest = lock(&self.network.inquest);
        inquest.has_left[self.rank] = true;
        self.check_in(&mut inquest);
    }
}

impl Communicator for Thread {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.network.senders.len()
    }

    fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        let join = if reduction == Reduction::Sum { |a, b| a + b } else { f64::max };
        let whole = self.collect(Body::Terms((*values).into(), reduction), |parts| {
            for part in &parts[1..] {
                match part {
                    Body::Terms(terms, how) if terms.len() == values.len() && *how == reduction => {
                        values.iter_mut().zip(&**terms).for_each(|(a, b)| *a = join(*a, *b));
                    }
                    _ => return None,
                }
            }
            Some(Body::Values((*values).into()))
        })?;
        self.unpack(whole, values)
    }

    fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let message = |part| if let Body::Message(message) = part { Some(message) } else { None };
        let join = |parts: Vec<Body>| parts.into_iter().map(message).collect::<Option<_>>();
        match self.collect(Body::Message(own.to_vec()), |parts| join(parts).map(Body::Messages))? {
            Body::Messages(messages) => Ok(messages.to_vec()),
            _ => Err(self.out_of_step()),
        }
    }

    fn exchange(
        &self,
        own: &[f64],
        to: &[usize],
        from: &[usize],
        theirs: &mut [f64],
    ) -> Result<()> {
        self.send(to.iter().copied(), &Body::Values(own.into()));
        let length = theirs.len().checked_div(from.len()).unwrap_or(0);
        from.iter().enumerate().try_for_each(|(k, &from)| {
            self.unpack(self.receive(from)?, &mut theirs[k * length..][..length])
        })
    }

    fn fail(&self, error: Error) -> Error {
        self.report(Some(error))
    }

    fn cores(&self) -> Option<usize> {
        Some(self.network.cores)
    }
}
