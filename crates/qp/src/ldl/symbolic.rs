//! Everything about a factor that depends on the pattern alone.

use std::ops::Range;

use fenchel_kernels::Stop;

use super::Triangle;
use super::flat::{self, Entry, Product};
use super::order::{Lists, NONE, Order, inverse};

const WIDEST: u32 = 96;
/// A node of at least this height may hold one zero in so many entries.
const PADDED_FROM: usize = 16;
const ENTRIES_PER_ZERO: usize = 6;
/// A factorization with fewer multiplications is not cut into tasks.
const SHARED_FROM: usize = 1 << 21;

/// Consecutive columns, stored as one column-major block whose first rows are those columns.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub first: u32,
    pub width: u32,
    pub height: u32,
    /// Where its row indices and its values start.
    pub rows: u32,
    pub values: u32,
}

impl Node {
    #[inline(always)]
    pub fn shape(&self) -> (usize, usize) {
        (self.height as usize, self.width as usize)
    }

    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.values as usize..self.values as usize + self.height as usize * self.width as usize
    }

    fn products(&self) -> usize {
        let (height, width) = self.shape();
        (height - width..height).map(|below| below * (below + 3) / 2 + 1).sum()
    }
}

/// The `count` rows of an earlier `node`, from `start` on, that are columns of a later one.
#[derive(Clone, Copy, Default)]
pub(super) struct Update {
    pub node: u32,
    pub start: u32,
    pub count: u32,
}

/// The order, the nodes, and which of them update which.
pub struct Symbolic {
    pub pattern: Triangle,
    /// The entries of the factor.
    pub fill: usize,
    /// The multiplications in a factorization.
    pub products: usize,
    /// The unknown at each place.
    pub(super) sequence: Vec<u32>,
    pub(super) nodes: Vec<Node>,
    pub(super) rows: Vec<u32>,
    pub(super) updates: Lists<Update>,
    /// The updates by short columns, and where those of each node end.
    pub(super) listed: Vec<Product>,
    pub(super) listed_ends: Vec<u32>,
    /// The listed entries; and each other node, with the number of entries before it.
    pub(super) entries: Vec<Entry>,
    pub(super) tall: Vec<(Node, usize)>,
    /// Where each entry of the pattern, and each place's pivot, lies in the factor.
    pub(super) targets: Vec<u32>,
    pub(super) pivots: Vec<u32>,
    /// Runs of nodes that depend on nothing outside them.
    pub(super) tasks: Vec<Range<usize>>,
}

impl Symbolic {
    /// `None` if the factor would take more than so many `bytes`, or if it was stopped.
    pub fn new(pattern: Triangle, bytes: usize, stop: Stop) -> Option<Self> {
        let most = (bytes / size_of::<f64>()).min(u32::MAX as usize);
        if pattern.indices.len() + pattern.size() > most {
            return None;
        }
        let Order { places, parents } = Order::new(&pattern, stop)?;
        let mut lengths = vec![0; places.len()];
        pattern.visit(|i, j| lengths[places[i].min(places[j]) as usize] += 1);
        let (mut columns, mut entry) = (Lists::with_lengths(&lengths), 0);
        pattern.visit(|i, j| {
            columns.push(places[i].min(places[j]) as usize, (places[i].max(places[j]), entry));
            entry += 1;
        });
        let (nodes, rows) = find_nodes(&columns, &parents, most, stop)?;
        let mut symbolic = Self {
            fill: nodes.last().map_or(0, |node| node.span().end),
            products: nodes.iter().map(Node::products).sum(),
            sequence: inverse(&places),
            updates: Lists::with_lengths(&[]),
            targets: vec![0; pattern.indices.len()],
            pivots: Vec::with_capacity(places.len()),
            tasks: Vec::new(),
            listed: Vec::new(),
            listed_ends: vec![0],
            entries: Vec::new(),
            tall: Vec::new(),
            pattern,
            nodes,
            rows,
        };
        let short = symbolic.link_nodes();
        symbolic.place_entries(&columns, &short);
        Some(symbolic)
    }

    pub fn size(&self) -> usize {
        self.sequence.len()
    }

    #[inline(always)]
    pub(super) fn rows_of(&self, node: &Node) -> &[u32] {
        &self.rows[node.rows as usize..][..node.height as usize]
    }

    /// Finds where the matrix's entries go in the factor, and the products of the `short` columns.
    fn place_entries(&mut self, columns: &Lists<(u32, u32)>, short: &Lists<Update>) {
        let mut positions = vec![0; self.size()];
        for (index, node) in self.nodes.iter().enumerate() {
            let rows = &self.rows[node.rows as usize..][..node.height as usize];
            rows.iter().zip(0..).for_each(|(&row, k)| positions[row as usize] = k);
            for k in 0..node.width {
                let top = node.values + k * node.height;
                self.pivots.push(top + k);
                for &(row, entry) in columns.get((node.first + k) as usize) {
                    self.targets[entry as usize] = top + positions[row as usize];
                }
            }
            for update in short.get(index) {
                let Node { rows, values, height, .. } = self.nodes[update.node as usize];
                let position = |k: u32| positions[self.rows[(rows + k) as usize] as usize];
                for j in update.start..update.start + update.count {
                    let top = node.values + position(j) * node.height;
                    for i in j..height {
                        let factors = [values, values + j, values + i];
                        self.listed.push(Product { factors, target: top + position(i) });
                    }
                }
            }
            self.listed_ends.push(self.listed.len() as u32);
            match node.has_listed_entries(positions.len()) {
                true => flat::list_entries(node, rows, &mut self.entries),
                false => self.tall.push((*node, self.entries.len())),
            }
        }
    }

    /// Sets the updates and the tasks. Returns the updates that are to be listed instead.
    fn link_nodes(&mut self) -> Lists<Update> {
        let owners = self.nodes.iter().enumerate();
        let owners: Vec<usize> =
            owners.flat_map(|(k, node)| std::iter::repeat_n(k, node.width as usize)).collect();
        let mut links = [Vec::new(), Vec::new()];
        for (node, index) in self.nodes.iter().zip(0..) {
            let links = &mut links[usize::from(node.has_listed_updates(self.size()))];
            let (mut start, below) = (node.width, &self.rows_of(node)[node.width as usize..]);
            for run in below.chunk_by(|&a, &b| owners[a as usize] == owners[b as usize]) {
                let (target, count) = (owners[run[0] as usize], run.len() as u32);
                links.push((target, Update { node: index, start, count }));
                start += count;
            }
        }
        let [updates, short] = links.map(|links| Lists::of(self.nodes.len(), &links));
        self.updates = updates;
        if self.products >= SHARED_FROM {
            let parent = |node: &Node| self.rows_of(node).get(node.width as usize).copied();
            let parents = self.nodes.iter().map(|node| Some(owners[parent(node)? as usize]));
            self.tasks = self.light_subtrees(&parents.collect::<Vec<_>>());
        }
        short
    }

    /// Runs of whole subtrees, each a small part of the work.
    fn light_subtrees(&self, parents: &[Option<usize>]) -> Vec<Range<usize>> {
        let mut work: Vec<usize> = self.nodes.iter().map(Node::products).collect();
        for (node, parent) in parents.iter().enumerate() {
            parent.inspect(|&parent| work[parent] += work[node]);
        }
        let is_light = |node: usize| work[node] <= self.products / 8;
        let (mut tasks, mut start, mut load) = (Vec::new(), 0, 0);
        for (node, parent) in parents.iter().enumerate() {
            if !is_light(node) {
                tasks.extend((start < node).then_some(start..node));
                (start, load) = (node + 1, 0);
            } else if !parent.is_some_and(is_light) {
                load += work[node];
                if load >= self.products / 32 {
                    tasks.push(start..node + 1);
                    (start, load) = (node + 1, 0);
                }
            }
        }
        tasks
    }
}

/// The node that is being gathered.
#[derive(Default)]
struct Open {
    first: u32,
    width: usize,
    /// Its rows, some of which have since become its columns; and the number of the others.
    rows: Vec<u32>,
    below: usize,
    zeros: usize,
}

impl Open {
    /// Takes in the next column if that pads it with few zeros. The column is the parent of the last
    /// one or else its sibling, and has `shared` rows that the node has too and `fresh` others.
    fn absorb(&mut self, is_parent: bool, shared: usize, fresh: usize) -> bool {
        let unshared = if is_parent { 0 } else { self.width + self.below - shared };
        let zeros = self.zeros + self.width * fresh + unshared;
        let (width, below) = (self.width + 1, self.below + fresh - usize::from(is_parent));
        let entries = width * (width + 1) / 2 + width * below;
        let allowed = if width + below < PADDED_FROM { 0 } else { entries / ENTRIES_PER_ZERO };
        let is_short = width + below <= flat::UPDATED as usize;
        let fits = !is_short && width <= WIDEST as usize && zeros <= allowed;
        if fits {
            (self.width, self.below, self.zeros) = (width, below, zeros);
        }
        fits
    }
}

/// The nodes and their rows. A column has the matrix's rows and those of its children.
fn find_nodes(
    columns: &Lists<(u32, u32)>,
    parents: &[u32],
    most: usize,
    stop: Stop,
) -> Option<(Vec<Node>, Vec<u32>)> {
    let size = parents.len();
    let (mut nodes, mut rows, mut fill) = (Vec::<Node>::new(), Vec::new(), 0);
    // The latest column and node to hold each row, and a linked list of each column's child nodes.
    let [mut in_column, mut in_node, mut last_child] = [(); 3].map(|()| vec![NONE; size]);
    let (mut open, mut own, mut elder) = (Open::default(), Vec::new(), Vec::new());
    for j in 0..size as u32 {
        let at = j as usize;
        own.clear();
        let mut add = |row: u32| {
            if row > j && std::mem::replace(&mut in_column[row as usize], j) != j {
                own.push(row);
            }
        };
        columns.get(at).iter().for_each(|&(row, _)| add(row));
        let mut child = last_child[at];
        while let Some(node) = nodes.get(child as usize) {
            rows[node.rows as usize..][..node.height as usize].iter().for_each(|&row| add(row));
            child = elder[child as usize];
        }
        let is_parent = j > 0 && parents[at - 1] == j;
        let is_sibling = j > 0 && parents[at - 1] == parents[at];
        let shared = own.iter().filter(|&&row| in_node[row as usize] == open.first).count();
        if !((is_parent || is_sibling) && open.absorb(is_parent, shared, own.len() - shared)) {
            if j > 0 {
                let slot = last_child.get_mut(parents[at - 1] as usize);
                elder.push(slot.map_or(NONE, |slot| std::mem::replace(slot, nodes.len() as u32)));
                nodes.push(close(&mut open, &mut rows, &mut fill));
            }
            if fill > most || (open.below > 256 && stop()) {
                return None;
            }
            open.rows.retain(|&row| is_parent && row > j);
            open.rows.iter().for_each(|&row| in_node[row as usize] = j);
            let below = own.len() + if is_parent { open.rows.len() - shared } else { 0 };
            open = Open { first: j, width: 1, rows: open.rows, below, zeros: 0 };
        }
        let is_fresh =
            |&&row: &&u32| std::mem::replace(&mut in_node[row as usize], open.first) != open.first;
        open.rows.extend(own.iter().filter(is_fresh));
    }
    nodes.push(close(&mut open, &mut rows, &mut fill));
    (fill <= most).then_some((nodes, rows))
}

fn close(open: &mut Open, rows: &mut Vec<u32>, fill: &mut usize) -> Node {
    let (first, width) = (open.first, open.width as u32);
    let height = width + open.below as u32;
    let node = Node { first, width, height, rows: rows.len() as u32, values: *fill as u32 };
    open.rows.retain(|&row| row >= first + width);
    open.rows.sort_unstable();
    rows.extend(first..first + width);
    rows.extend_from_slice(&open.rows);
    *fill += open.width * height as usize;
    node
}
