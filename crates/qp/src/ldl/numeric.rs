//! The factorization: each node takes the updates of those before it, and then factors itself.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::prelude::*;
use faer::{Accum, Par};
use fenchel_kernels::{Interrupted, Stop, memory, threads, vectorized};

use super::Ldl;
use super::flat::Product;
use super::symbolic::{Node, Symbolic};

/// With fewer multiplications than this, plain loops beat a call to a matrix product.
const SMALL_PRODUCT: usize = 384;
/// Columns that are factored without matrix products.
const NARROW: usize = 8;
/// The fewest rows of a product that are worth two threads.
const TASK_ROWS: usize = 192;
/// Entries that are factored between two polls.
const POLL_AFTER: usize = 1 << 15;

/// One thread's work space.
#[derive(Default)]
pub struct Space {
    /// Each row's position in the current node.
    positions: Vec<u32>,
    /// Rows of L times D, and their product with others.
    scaled: Vec<f64>,
    product: Vec<f64>,
}

impl Ldl {
    /// Factors the matrix with these `values` on the pattern and this `diagonal`. In exact
    /// arithmetic each pivot lies beyond its entry in `floors`, seen from zero. Returns the number
    /// that rounding has pushed to the wrong side, and that were replaced.
    pub fn factor(
        &mut self,
        values: &[f64],
        diagonal: &[f64],
        floors: &[f64],
        stop: Stop,
    ) -> Result<usize, Interrupted> {
        let Self { symbolic, lower, permuted, spaces, .. } = self;
        match lower.is_empty() {
            true => *lower = memory::zeros(symbolic.fill),
            false => lower.fill(0.0),
        }
        symbolic.targets.iter().zip(values).for_each(|(&at, &value)| lower[at as usize] = value);
        for ((&at, &unknown), floor) in
            symbolic.pivots.iter().zip(&symbolic.sequence).zip(&mut *permuted)
        {
            (lower[at as usize], *floor) = (diagonal[unknown as usize], floors[unknown as usize]);
        }
        let job = Job { symbolic, floors: permuted, stop };
        let run = |nodes: Range<usize>, lower: &mut [f64], base: usize| {
            spaces.with(Space::default, |space| job.factor_nodes(nodes, lower, base, space))
        };

        let (mut rest, mut taken) = (&mut lower[..], 0);
        let tasks = symbolic.tasks.iter().map(|nodes| {
            let start = symbolic.nodes[nodes.start].span().start;
            let end = symbolic.nodes[nodes.end - 1].span().end;
            let own = rest.split_off_mut(..end - taken).expect("the tasks are in order");
            (nodes.clone(), &mut own[start - std::mem::replace(&mut taken, end)..], start)
        });
        let counts = threads::map(tasks, symbolic.products, |(n, own, base)| run(n, own, base));
        let mut replaced = counts.into_iter().sum::<Result<usize, _>>()?;
        let (mut start, end) = (0, symbolic.nodes.len());
        for task in symbolic.tasks.iter().chain([&(end..end)]) {
            replaced += run(start..task.start, lower, 0)?;
            start = task.end;
        }
        for (inverse, &at) in self.inverse_pivots.iter_mut().zip(&symbolic.pivots) {
            *inverse = 1.0 / lower[at as usize];
        }
        Ok(replaced)
    }
}

struct Job<'a> {
    symbolic: &'a Symbolic,
    floors: &'a [f64],
    stop: Stop<'a>,
}

impl Job<'_> {
    /// `lower` starts at entry `base` of the factor.
    fn factor_nodes(
        &self,
        nodes: Range<usize>,
        lower: &mut [f64],
        base: usize,
        space: &mut Space,
    ) -> Result<usize, Interrupted> {
        let (symbolic, mut replaced, mut unpolled) = (self.symbolic, 0, 0);
        space.positions.resize(symbolic.size(), 0);
        for index in nodes {
            let node = &symbolic.nodes[index];
            let listed =
                symbolic.listed_ends[index] as usize..symbolic.listed_ends[index + 1] as usize;
            for &Product { factors: [d, a, b], target } in &symbolic.listed[listed] {
                let at = |entry: u32| entry as usize - base;
                lower[at(target)] -= lower[at(a)] * lower[at(d)] * lower[at(b)];
            }
            let (known, panel) =
                lower[..node.span().end - base].split_at_mut(node.span().start - base);
            let updates = symbolic.updates.get(index);
            if !updates.is_empty() {
                let rows = symbolic.rows_of(node).iter().zip(0..);
                rows.for_each(|(&row, position)| space.positions[row as usize] = position);
            }
            for update in updates {
                let source = &symbolic.nodes[update.node as usize];
                let values = &known[source.span().start - base..source.span().end - base];
                let (start, count) = (update.start as usize, update.count as usize);
                let rows = &symbolic.rows_of(source)[start..];
                if source.width == 1 {
                    let column = (values[0], &values[start..], rows);
                    subtract_column(column, count, node, panel, &space.positions);
                    continue;
                }
                subtract_block(values, source, (rows, count), node, panel, space);
                unpolled += values.len();
                if unpolled >= POLL_AFTER {
                    unpolled = 0;
                    if (self.stop)() {
                        return Err(Interrupted);
                    }
                }
            }
            let floors = &self.floors[node.first as usize..][..node.width as usize];
            replaced += match floors {
                &[floor] => usize::from(divide_by_pivot(panel, floor)),
                _ => factor_panel(panel, node.height as usize, 0, floors, &mut space.scaled),
            };
        }
        Ok(replaced)
    }
}

/// panel ← panel − d·l·lᵀ, on the columns that are the first `count` of the `rows` of l.
#[inline(always)]
fn subtract_column(
    (pivot, entries, rows): (f64, &[f64], &[u32]),
    count: usize,
    node: &Node,
    panel: &mut [f64],
    positions: &[u32],
) {
    for k in 0..count {
        let column = &mut panel[(rows[k] - node.first) as usize * node.height as usize..];
        let factor = entries[k] * pivot;
        for (&row, entry) in rows[k..].iter().zip(&entries[k..]) {
            column[positions[row as usize] as usize] -= factor * entry;
        }
    }
}

/// The same for the last `rows` of a wider `source`.
fn subtract_block(
    values: &[f64],
    source: &Node,
    (rows, count): (&[u32], usize),
    node: &Node,
    panel: &mut [f64],
    Space { positions, scaled, product }: &mut Space,
) {
    let ((stride, width), (height, _), length) = (source.shape(), node.shape(), rows.len());
    let start = stride - length;
    if product.len() < length * count {
        product.resize(length * count, 0.0);
    }
    let product = &mut product[..length * count];
    if length * count * width < SMALL_PRODUCT {
        product.fill(0.0);
        for (j, column) in values.chunks_exact(stride).enumerate() {
            let (pivot, column) = (column[j], &column[start..]);
            for (k, sums) in product.chunks_exact_mut(length).enumerate() {
                let factor = column[k] * pivot;
                sums[k..].iter_mut().zip(&column[k..]).for_each(|(sum, l)| *sum -= factor * l);
            }
        }
    } else {
        let left = MatRef::from_column_major_slice(values, stride, width).subrows(start, length);
        let right = scale_rows(values, stride, 0, start..start + count, scaled);
        if length == height {
            let out = MatMut::from_column_major_slice_mut(panel, height, count);
            return subtract_product(out, Accum::Add, left, right);
        }
        let out = MatMut::from_column_major_slice_mut(product, length, count);
        subtract_product(out, Accum::Replace, left, right);
    }
    for (k, sums) in product.chunks_exact(length).enumerate() {
        let column = &mut panel[(rows[k] - node.first) as usize * height..];
        for (&row, sum) in rows[k..].iter().zip(&sums[k..]) {
            column[positions[row as usize] as usize] += sum;
        }
    }
}

/// (LD)ᵀ for some `rows` of factored columns, of which the first has its pivot in row `top`.
fn scale_rows<'a>(
    columns: &[f64],
    height: usize,
    top: usize,
    rows: Range<usize>,
    scaled: &'a mut Vec<f64>,
) -> MatRef<'a, f64> {
    scaled.clear();
    for (k, column) in columns.chunks_exact(height).enumerate() {
        let pivot = column[top + k];
        scaled.extend(column[rows.clone()].iter().map(|entry| entry * pivot));
    }
    MatRef::from_column_major_slice(scaled, rows.len(), columns.len() / height).transpose()
}

fn subtract_product(out: MatMut<f64>, accum: Accum, left: MatRef<f64>, right: MatRef<f64>) {
    let work = out.nrows() * out.ncols() * left.ncols() / 8;
    if out.nrows() <= TASK_ROWS || work < threads::JOIN_FROM {
        return matmul(out, accum, left, right, -1.0, Par::Seq);
    }
    let middle = out.nrows() / 2 / 12 * 12;
    let ((top, bottom), (upper, under)) = (out.split_at_row_mut(middle), left.split_at_row(middle));
    threads::join(
        work,
        || subtract_product(top, accum, upper, right),
        || subtract_product(bottom, accum, under, right),
    );
}

/// Factors dense columns, of which the first has its pivot in row `top`, by halving them.
fn factor_panel(
    panel: &mut [f64],
    height: usize,
    top: usize,
    floors: &[f64],
    scaled: &mut Vec<f64>,
) -> usize {
    let width = floors.len();
    if width <= NARROW {
        return vectorized!(_ => factor_narrow(panel, height, top, floors));
    }
    let half = width.div_ceil(2 * NARROW) * NARROW;
    let ((head, tail), middle) = (panel.split_at_mut(half * height), top + half);
    let replaced = factor_panel(head, height, top, &floors[..half], scaled);
    let left = MatRef::from_column_major_slice(head, height, half).split_at_row(middle).1;
    let out = MatMut::from_column_major_slice_mut(tail, height, width - half);
    let right = scale_rows(head, height, top, middle..top + width, scaled);
    subtract_product(out.split_at_row_mut(middle).1, Accum::Add, left, right);
    replaced + factor_panel(tail, height, middle, &floors[half..], scaled)
}

#[inline(always)]
fn factor_narrow(panel: &mut [f64], height: usize, top: usize, floors: &[f64]) -> usize {
    let mut replaced = 0;
    for (k, &floor) in floors.iter().enumerate() {
        let (known, rest) = panel.split_at_mut(k * height);
        let column = &mut rest[top + k..height];
        for j in 0..k {
            let earlier = &known[j * height..][..height];
            let factor = earlier[top + k] * earlier[top + j];
            for (entry, l) in column.iter_mut().zip(&earlier[top + k..]) {
                *entry -= factor * l;
            }
        }
        replaced += usize::from(divide_by_pivot(column, floor));
    }
    replaced
}

/// Says whether the pivot, which comes first, had to be replaced. Its size is then the rounding's.
#[inline(always)]
fn divide_by_pivot(column: &mut [f64], floor: f64) -> bool {
    let is_sound = column[0] * floor.signum() > 0.01 * floor.abs();
    if !is_sound {
        column[0] = (100.0 * column[0].abs().max(floor.abs())).copysign(floor);
    }
    let inverse = 1.0 / column[0];
    for entry in &mut column[1..] {
        *entry *= inverse;
    }
    !is_sound
}
