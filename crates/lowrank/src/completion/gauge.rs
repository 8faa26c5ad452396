//! Many factors and biases give the same matrix. Alternation is slow to find those with the least
//! penalty, since only the penalty moves it their way, so they are computed.

use fenchel_kernels::vector::{axpy, dot};

use super::factors::{Factors, HEAD, Penalty};
use crate::svd::Svd;
use crate::tall::Tall;

/// One side, and the linear map that is to be applied to its columns.
struct Side {
    gram: Tall,
    /// With each line's emphasis.
    weighted: Tall,
    map: Tall,
}

impl Side {
    fn new(factor: &Tall, emphasis: Option<&Vec<f64>>) -> Self {
        let gram = factor.gram();
        let weighted = emphasis
            .map_or_else(|| gram.clone(), |emphasis| factor.cross(&factor.weighted(emphasis)));
        Self { gram, weighted, map: Tall::identity(factor.columns()) }
    }

    /// Applies I + pqᵀ.
    fn shear(&mut self, p: &[f64], q: &[f64]) {
        for matrix in [&mut self.gram, &mut self.weighted, &mut self.map] {
            let stride = matrix.stride();
            matrix.padded_mut().chunks_mut(stride).for_each(|row| axpy(dot(row, p), q, row));
        }
        for gram in [&mut self.gram, &mut self.weighted] {
            let (stride, mut mixed) = (gram.stride(), vec![0.0; gram.stride()]);
            (0..gram.rows()).for_each(|k| axpy(p[k], gram.row(k), &mut mixed));
            gram.padded_mut().chunks_mut(stride).zip(q).for_each(|(row, &q)| axpy(q, &mixed, row));
        }
    }
}

/// Lowers the penalty and leaves the matrix as it is. The components come out orthogonal, the
/// largest first, and those that have vanished are dropped.
pub fn regauge(factors: &mut Factors, penalty: &Penalty) {
    let mut sides = [0, 1].map(|side| {
        Side::new(&factors.sides[side], penalty.emphasis.map(|emphasis| &emphasis[side]))
    });
    if let Some(weights) = penalty.biases {
        // With no penalty, any proportion serves to keep the factors apart from the biases.
        let (alpha, weights) =
            if penalty.alpha > 0.0 { (penalty.alpha, weights) } else { (1.0, [0.0; 2]) };
        (0..2).for_each(|side| shift(&mut sides, side, alpha, weights[1 - side]));
    }
    balance(&mut sides);
    for (side, Side { gram, mut map, .. }) in sides.into_iter().enumerate() {
        let ones = 1 - side;
        if penalty.biases.is_some() {
            let mean_bias = gram[(side, ones)] / gram[(ones, ones)];
            map[(ones, side)] -= mean_bias;
            factors.mean += mean_bias;
        }
        factors.sides[side] = factors.sides[side].times(&map);
    }
}

/// Adds one vector a to every u, and takes aᵀv from the other side's biases, which have the weight
/// `beta`. It is a step of scaled steepest descent on the penalty, to the lowest point.
fn shift(sides: &mut [Side; 2], side: usize, alpha: f64, beta: f64) {
    let (own, other, at) = (&sides[side].weighted, &sides[1 - side].gram, 1 - side);
    let body = HEAD..own.columns();
    let curvature = |k: usize, l: usize| {
        beta * other[(k, l)] + if k == l { alpha * own[(at, at)] } else { 0.0 }
    };
    let slope: Vec<f64> =
        body.clone().map(|k| beta * other[(at, k)] - alpha * own[(at, k)]).collect();
    let step: Vec<f64> = body.clone().zip(&slope).map(|(k, s)| s / curvature(k, k)).collect();
    let bend = |k| body.clone().zip(&step).map(|(l, a)| curvature(k, l) * a).sum::<f64>();
    let length = dot(&slope, &step) / dot(&body.clone().map(bend).collect::<Vec<_>>(), &step);
    if length.is_finite() {
        let [mut a, mut ones] = [(); 2].map(|()| vec![0.0; own.stride()]);
        axpy(length, &step, &mut a[body]);
        ones[at] = 1.0;
        sides[side].shear(&ones, &a);
        ones[at] = -1.0;
        sides[1 - side].shear(&a, &ones);
    }
}

/// ‖U‖² + ‖V‖² is least, and twice the nuclear norm of UVᵀ, when each has the roots of its singular
/// values (Srebro, Rennie and Jaakkola, 2005). Only the maps change: the heads of the Gram matrices still hold.
fn balance(sides: &mut [Side; 2]) {
    let rank = sides[0].gram.columns() - HEAD;
    let [left, right] = [0, 1]
        .map(|side| Tall::from_fn(rank, rank, |k, l| sides[side].weighted[(HEAD + k, HEAD + l)]));
    let svd = Svd::from_grams(&left, &right);
    for (side, vectors) in sides.iter_mut().zip([&svd.left, &svd.right]) {
        side.map = side.map.times(&Tall::from_fn(HEAD + rank, HEAD + svd.values.len(), |k, l| {
            match k.min(l) < HEAD {
                true => f64::from(k == l),
                false => vectors[(k - HEAD, l - HEAD)] * svd.values[l - HEAD].sqrt(),
            }
        }));
    }
}
