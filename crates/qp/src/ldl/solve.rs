//! Substitution with a factor.

use fenchel_kernels::vector::dot;
use fenchel_kernels::vectorized;

use super::Ldl;
use super::flat::Entry;
use super::symbolic::Node;

impl Ldl {
    /// b ← K⁻¹b
    pub fn solve(&mut self, b: &mut [f64]) {
        let Self { symbolic, lower, permuted: x, gathered, .. } = self;
        x.iter_mut().zip(&symbolic.sequence).for_each(|(x, &unknown)| *x = b[unknown as usize]);
        let (entries, mut done) = (&symbolic.entries[..], 0);
        for tall in symbolic.tall.iter().map(Some).chain([None]) {
            let end = tall.map_or(entries.len(), |&(_, before)| before);
            for &Entry { row, column, at } in &entries[std::mem::replace(&mut done, end)..end] {
                x[row as usize] -= lower[at as usize] * x[column as usize];
            }
            tall.inspect(|(node, _)| {
                forward(node, symbolic.rows_of(node), &lower[node.span()], x, gathered)
            });
        }
        x.iter_mut().zip(&self.inverse_pivots).for_each(|(x, inverse)| *x *= inverse);
        for tall in symbolic.tall.iter().rev().map(Some).chain([None]) {
            let start = tall.map_or(0, |&(_, before)| before);
            for &Entry { row, column, at } in
                entries[start..std::mem::replace(&mut done, start)].iter().rev()
            {
                x[column as usize] -= lower[at as usize] * x[row as usize];
            }
            tall.inspect(|(node, _)| {
                backward(node, symbolic.rows_of(node), &lower[node.span()], x, gathered)
            });
        }
        x.iter().zip(&symbolic.sequence).for_each(|(&x, &unknown)| b[unknown as usize] = x);
    }
}

#[inline(always)]
fn forward(node: &Node, rows: &[u32], values: &[f64], x: &mut [f64], gathered: &mut [f64]) {
    let ((height, width), first) = (node.shape(), node.first as usize);
    if width == 1 {
        for k in 0..width {
            let (solved, column) = (x[first + k], &values[k * height + k + 1..]);
            rows[k + 1..].iter().zip(column).for_each(|(&row, l)| x[row as usize] -= l * solved);
        }
        return;
    }
    let local = &mut gathered[..height];
    local.iter_mut().zip(rows).for_each(|(local, &row)| *local = x[row as usize]);
    vectorized!(_ => forward_dense(values, width, local));
    local.iter().zip(rows).for_each(|(&local, &row)| x[row as usize] = local);
}

/// Four columns share each pass over x.
#[inline(always)]
fn forward_dense(values: &[f64], width: usize, x: &mut [f64]) {
    let height = x.len();
    let column = |k: usize| &values[k * height..][..height];
    for start in (0..width).step_by(4) {
        let is_whole = start + 4 <= width;
        let end = if is_whole { start + 4 } else { height };
        for k in start..end.min(width) {
            let solved = x[k];
            for (x, l) in x[k + 1..end].iter_mut().zip(&column(k)[k + 1..]) {
                *x -= l * solved;
            }
        }
        if is_whole {
            let ([s, t, u, v], rest) = ([0, 1, 2, 3].map(|k| x[start + k]), &mut x[end..]);
            let part = |k: usize| &column(start + k)[end..][..rest.len()];
            let (a, b, c, d) = (part(0), part(1), part(2), part(3));
            for (i, x) in rest.iter_mut().enumerate() {
                *x -= (a[i] * s + b[i] * t) + (c[i] * u + d[i] * v);
            }
        }
    }
}

#[inline(always)]
fn backward(node: &Node, rows: &[u32], values: &[f64], x: &mut [f64], gathered: &mut [f64]) {
    let ((height, width), first) = (node.shape(), node.first as usize);
    if width == 1 {
        for k in (0..width).rev() {
            let entries = rows[k + 1..].iter().zip(&values[k * height + k + 1..]);
            x[first + k] -= entries.map(|(&row, l)| l * x[row as usize]).sum::<f64>();
        }
        return;
    }
    let local = &mut gathered[..height];
    local.iter_mut().zip(rows).for_each(|(local, &row)| *local = x[row as usize]);
    for (k, column) in values.chunks_exact(height).enumerate().rev() {
        local[k] -= dot(&column[k + 1..], &local[k + 1..]);
    }
    x[first..first + width].copy_from_slice(&local[..width]);
}
