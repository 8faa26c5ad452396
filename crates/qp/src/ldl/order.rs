//! The order of elimination: approximate minimum degree, then a postorder of its tree.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::amd;
use fenchel_kernels::Stop;

use super::Triangle;

/// The parent of a root.
pub const NONE: u32 = u32::MAX;
/// A pattern with fewer entries is ordered in a moment.
const QUICK: usize = 1 << 16;

/// Each unknown's place in the order, and each place's parent in the elimination tree.
pub struct Order {
    pub places: Vec<u32>,
    pub parents: Vec<u32>,
}

/// Items sorted into numbered lists.
pub struct Lists<T> {
    offsets: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Room for lists of these lengths. Each is whole once it has been given that many items.
    pub fn with_lengths(lengths: &[u32]) -> Self {
        let (mut offsets, mut total) = (vec![0], 0);
        offsets.extend(lengths.iter().map(|length| {
            total += length;
            total - length
        }));
        Self { offsets, items: vec![T::default(); total as usize] }
    }

    /// So many lists, of the `items` that name them.
    pub fn of(count: usize, items: &[(usize, T)]) -> Self {
        let mut lengths = vec![0; count];
        items.iter().for_each(|&(list, _)| lengths[list] += 1);
        let mut lists = Self::with_lengths(&lengths);
        items.iter().for_each(|&(list, item)| lists.push(list, item));
        lists
    }

    #[inline(always)]
    pub fn push(&mut self, list: usize, item: T) {
        self.items[self.offsets[list + 1] as usize] = item;
        self.offsets[list + 1] += 1;
    }

    #[inline(always)]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.offsets[list] as usize..self.offsets[list + 1] as usize]
    }
}

impl Order {
    /// `None` if it was stopped.
    pub fn new(pattern: &Triangle, stop: Stop) -> Option<Self> {
        let sequence = match pattern.indices.len() < QUICK {
            true => minimum_degree(pattern),
            false => in_background(pattern, stop),
        };
        let mut places = inverse(&sequence?);
        let parents = elimination_tree(pattern, &places);
        let moved = postorder(&parents);
        places.iter_mut().for_each(|place| *place = moved[*place as usize]);
        let parents = inverse(&moved).into_iter().map(|old| parents[old as usize]);
        let parents = parents.map(|old| moved.get(old as usize).copied().unwrap_or(NONE));
        Some(Self { places, parents: parents.collect() })
    }
}

pub fn inverse(permutation: &[u32]) -> Vec<u32> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().zip(0..).for_each(|(&to, from)| inverse[to as usize] = from);
    inverse
}

/// The ordering cannot be interrupted, so a caller who stops leaves it to end by itself.
fn in_background(pattern: &Triangle, stop: Stop) -> Option<Vec<u32>> {
    let ((sender, receiver), copy) = (mpsc::channel(), pattern.clone());
    let job = move || drop(sender.send(minimum_degree(&copy)));
    if std::thread::Builder::new().spawn(job).is_err() {
        return minimum_degree(pattern);
    }
    loop {
        match receiver.recv_timeout(Duration::from_millis(5)) {
            Err(RecvTimeoutError::Timeout) if !stop() => {}
            outcome => return outcome.ok()?,
        }
    }
}

fn minimum_degree(pattern: &Triangle) -> Option<Vec<u32>> {
    let (size, Triangle { offsets, indices }) = (pattern.size(), pattern);
    let mut degrees = vec![0u32; size];
    pattern.visit(|row, column| {
        degrees[row] += 1;
        degrees[column] += 1;
    });
    let mut sequence: Vec<u32> = (0..size as u32).collect();
    let control = amd::Control::default();
    let crowded = (control.dense * (size as f64).sqrt()) as u32;
    let is_dense = indices.len() > size * size / 5;
    if !is_dense {
        let upper = SymbolicSparseColMatRef::new_checked(size, size, offsets, None, indices);
        let mut stack = MemBuffer::try_new(amd::order_scratch::<u32>(size, indices.len())).ok()?;
        let stack = MemStack::new(&mut stack);
        amd::order(&mut sequence, &mut vec![0; size], upper, control, stack).ok()?;
    }
    // The library puts crowded unknowns last, in no useful order.
    let degree = |&unknown: &u32| degrees[unknown as usize];
    let last = sequence.iter().rposition(|unknown| !is_dense && degree(unknown) <= crowded);
    sequence[last.map_or(0, |last| last + 1)..].sort_by_key(degree);
    Some(sequence)
}

/// Liu's algorithm (1986), with path compression.
fn elimination_tree(pattern: &Triangle, places: &[u32]) -> Vec<u32> {
    let mut lengths = vec![0; places.len()];
    pattern.visit(|i, j| lengths[places[i].max(places[j]) as usize] += 1);
    let mut rows = Lists::with_lengths(&lengths);
    pattern.visit(|i, j| rows.push(places[i].max(places[j]) as usize, places[i].min(places[j])));
    let (mut parents, mut ancestors) = (vec![NONE; places.len()], vec![NONE; places.len()]);
    for row in 0..places.len() as u32 {
        for &(mut column) in rows.get(row as usize) {
            while column < row {
                let next = std::mem::replace(&mut ancestors[column as usize], row);
                if next == NONE {
                    parents[column as usize] = row;
                }
                column = next;
            }
        }
    }
    parents
}

/// New places, in which each subtree is a run that ends at its root. Siblings keep their order.
fn postorder(parents: &[u32]) -> Vec<u32> {
    let size = parents.len();
    let parent = |node: usize| (parents[node] as usize).min(size);
    let mut sizes = vec![1; size + 1];
    (0..size).for_each(|node| sizes[parent(node)] += sizes[node]);
    // Where the run of each node's next child, from the last to the first, must end.
    let (mut places, mut ends) = (vec![0; size], vec![size as u32; size + 1]);
    for node in (0..size).rev() {
        places[node] = ends[parent(node)] - 1;
        ends[node] = places[node];
        ends[parent(node)] -= sizes[node];
    }
    places
}
