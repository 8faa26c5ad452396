//! Products with a row-major matrix that has no zeros, in which four rows share each pass over
//! the vector. Each returns the number of rows that it did, a multiple of four.

use fenchel_kernels::vectorized;

/// out ← Mx
pub fn multiply(values: &[f64], x: &[f64], out: &mut [f64]) -> usize {
    let (groups, (lanes, rest)) = (out.as_chunks_mut::<4>().0, x.as_chunks::<4>());
    vectorized!(_ => for (out, group) in groups.iter_mut().zip(values.chunks_exact(4 * x.len())) {
        let (mut sums, rows) = ([[0.0; 4]; 4], four_rows(group));
        let [a, b, c, d] = rows;
        let [a, b, c, d] = [fours(a), fours(b), fours(c), fours(d)];
        for ((((x, a), b), c), d) in lanes.iter().zip(a).zip(b).zip(c).zip(d) {
            for (sums, row) in sums.iter_mut().zip([a, b, c, d]) {
                for lane in 0..4 { sums[lane] += row[lane] * x[lane]; }
            }
        }
        // Otherwise the compiler makes vectors across the rows, and spends its time on shuffles.
        let sums = std::hint::black_box(sums);
        for ((out, sums), row) in out.iter_mut().zip(sums).zip(rows) {
            *out = (sums[0] + sums[2]) + (sums[1] + sums[3]);
            row[4 * lanes.len()..].iter().zip(rest).for_each(|(a, x)| *out += a * x);
        }
    });
    4 * groups.len()
}

/// out ← out + Mᵀy
pub fn add_transposed(values: &[f64], y: &[f64], out: &mut [f64]) -> usize {
    let groups = y.as_chunks::<4>().0;
    vectorized!(_ => for (&[s, t, u, v], group) in groups.iter().zip(values.chunks_exact(4 * out.len())) {
        let [a, b, c, d] = four_rows(group);
        for ((((out, a), b), c), d) in out.iter_mut().zip(a).zip(b).zip(c).zip(d) {
            *out += (a * s + b * t) + (c * u + d * v);
        }
    });
    4 * groups.len()
}

#[inline(always)]
fn four_rows(group: &[f64]) -> [&[f64]; 4] {
    let width = group.len() / 4;
    [&group[..width], &group[width..2 * width], &group[2 * width..3 * width], &group[3 * width..]]
}

#[inline(always)]
fn fours(row: &[f64]) -> &[[f64; 4]] {
    row.as_chunks().0
}
