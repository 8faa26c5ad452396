//! Collectives for agents that talk to their neighbours only: up a spanning tree, and down again.

use std::sync::atomic::{AtomicU64, Ordering};

use fenchel_core::{Communicator, Error, Reduction, Result};
use serde::{Deserialize, Serialize};

use super::fault::{Fault, OUT_OF_STEP, verdict};
use crate::Graph;

/// One agent's place in the tree. It calls nothing but [`Communicator::exchange`].
pub struct Tree<'a> {
    comm: &'a dyn Communicator,
    parent: Option<usize>,
    children: &'a [usize],
    depth: usize,
    bytes_sent: AtomicU64,
}

/// What a subtree has to say. A header tells its length, so any kind can take another's place.
#[derive(Serialize, Deserialize)]
enum Parcel {
    Values(Vec<f64>),
    Messages(Vec<(usize, Vec<u8>)>),
    Faults(Vec<(usize, Fault)>),
}

impl<'a> Tree<'a> {
    /// Refuses a graph that does not suit `comm`.
    pub fn new(comm: &'a dyn Communicator, graph: &'a Graph) -> Result<Self> {
        graph.check_for(comm.size())?;
        let (tree, rank) = (graph.tree()?, comm.rank());
        let (parent, children) = (tree.parents[rank], &tree.children[rank]);
        Ok(Self { comm, parent, children, depth: tree.depth, bytes_sent: AtomicU64::new(0) })
    }

    /// The messages that follow each other in a collective.
    pub fn rounds(&self) -> usize {
        2 * self.depth
    }

    /// What this agent has sent so far.
    pub fn bytes_sent(&self) -> u64 {
        self.bytes_sent.load(Ordering::Relaxed)
    }

    /// What it sends in a reduction of so many values.
    pub fn reduction_bytes(&self, length: usize) -> u64 {
        (size_of::<f64>() * (1 + length) * (self.parent.iter().len() + self.children.len())) as u64
    }

    pub fn all_reduce(&self, values: &mut [f64], reduction: Reduction) -> Result<()> {
        match self.circulate(Parcel::Values(values.to_vec()), reduction)? {
            Parcel::Values(whole) => values.copy_from_slice(&whole),
            other => return Err(self.verdict(other, None)),
        }
        Ok(())
    }

    pub fn all_gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let own = (!own.is_empty()).then(|| (self.comm.rank(), own.to_vec()));
        match self.circulate(Parcel::Messages(Vec::from_iter(own)), Reduction::Sum)? {
            Parcel::Messages(messages) => Ok(self.by_rank(messages)),
            other => Err(self.verdict(other, None)),
        }
    }

    pub fn fail(&self, error: Error) -> Error {
        let own = Parcel::Faults(vec![(self.comm.rank(), Fault::from(&error))]);
        match self.circulate(own, Reduction::Sum) {
            Ok(faults) => self.verdict(faults, Some(error)),
            Err(error) => error,
        }
    }

    fn verdict(&self, parcel: Parcel, own: Option<Error>) -> Error {
        let faults = if let Parcel::Faults(faults) = parcel { faults } else { Vec::new() };
        verdict(&self.by_rank(faults.into_iter().map(|(rank, fault)| (rank, Some(fault)))), own)
    }

    fn by_rank<T: Clone + Default>(&self, items: impl IntoIterator<Item = (usize, T)>) -> Vec<T> {
        let mut all = vec![T::default(); self.comm.size()];
        items.into_iter().for_each(|(rank, item)| all[rank] = item);
        all
    }

    fn circulate(&self, mut parcel: Parcel, reduction: Reduction) -> Result<Parcel> {
        for &child in self.children {
            parcel = self.join(parcel, self.receive(child)?, reduction);
        }
        if let Some(parent) = self.parent {
            self.send(&parcel, &[parent])?;
            parcel = self.receive(parent)?;
        }
        self.send(&parcel, self.children).map(|()| parcel)
    }

    fn join(&self, own: Parcel, theirs: Parcel, reduction: Reduction) -> Parcel {
        let join = if reduction == Reduction::Sum { |a, b| a + b } else { f64::max };
        match (own, theirs) {
            (Parcel::Values(own), Parcel::Values(theirs)) if own.len() == theirs.len() => {
                Parcel::Values(own.into_iter().zip(theirs).map(|(a, b)| join(a, b)).collect())
            }
            (Parcel::Messages(own), Parcel::Messages(theirs)) => {
                Parcel::Messages(own.into_iter().chain(theirs).collect())
            }
            (Parcel::Faults(own), Parcel::Faults(theirs)) => {
                Parcel::Faults(own.into_iter().chain(theirs).collect())
            }
            (faults @ Parcel::Faults(_), _) | (_, faults @ Parcel::Faults(_)) => faults,
            _ => self.out_of_step(),
        }
    }

    fn out_of_step(&self) -> Parcel {
        Parcel::Faults(vec![(self.comm.rank(), Fault::from(&Error::invalid("comm", OUT_OF_STEP)))])
    }

    /// Values travel as they are. The rest is text, in words of eight bytes after a negative header.
    fn send(&self, parcel: &Parcel, to: &[usize]) -> Result<()> {
        let text;
        let (sign, words) = match parcel {
            _ if to.is_empty() => return Ok(()),
            Parcel::Values(values) => (1.0, values),
            _ => {
                let mut bytes = serde_json::to_vec(parcel).unwrap_or_default();
                bytes.resize(bytes.len().next_multiple_of(8), b' ');
                text = bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect();
                (-1.0, &text)
            }
        };
        let bytes = size_of::<f64>() * (1 + words.len()) * to.len();
        self.bytes_sent.fetch_add(bytes as u64, Ordering::Relaxed);
        self.comm.exchange(&[sign * words.len() as f64], to, &[], &mut [])?;
        self.comm.exchange(words, to, &[], &mut [])
    }

    fn receive(&self, from: usize) -> Result<Parcel> {
        let mut header = [0.0];
        self.comm.exchange(&[], &[], &[from], &mut header)?;
        let mut words = vec![0.0; header[0].abs() as usize];
        self.comm.exchange(&[], &[], &[from], &mut words)?;
        if header[0] >= 0.0 {
            return Ok(Parcel::Values(words));
        }
        let bytes: Vec<u8> = words.into_iter().flat_map(f64::to_le_bytes).collect();
        Ok(serde_json::from_slice(&bytes).unwrap_or_else(|_| self.out_of_step()))
    }
}
