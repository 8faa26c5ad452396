//! A matrix in the form mean + row bias + column bias + UVᵀ, and its penalty.

use fenchel_kernels::vector::dot;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::entries::Lines;
use crate::svd::Svd;
use crate::tall::Tall;

/// The columns before the factors proper.
pub const HEAD: usize = 2;

/// The rows of `sides[0]` are (bias, 1, u) and those of `sides[1]` are (1, bias, v), so that an
/// entry is the mean plus one product. Without biases both heads are zero.
#[derive(Clone)]
pub struct Factors {
    pub mean: f64,
    pub sides: [Tall; 2],
}

/// ½ Σ over the lines of both sides of `alpha`·emphasis·‖u‖² + `biases[side]`·bias².
#[derive(Clone, Copy)]
pub struct Penalty<'a> {
    pub alpha: f64,
    /// For each line, unless it is one for all.
    pub emphasis: Option<&'a [Vec<f64>; 2]>,
    /// `None` if there are no biases.
    pub biases: Option<[f64; 2]>,
}

impl Penalty<'_> {
    /// That of UVᵀ if the factors are balanced, and never less.
    pub const NUCLEAR_NORM: Self = Self { alpha: 1.0, emphasis: None, biases: None };

    #[inline(always)]
    pub fn emphasis_on(&self, side: usize, line: usize) -> f64 {
        self.emphasis.map_or(1.0, |emphasis| emphasis[side][line])
    }

    /// The same, with another weight on the factors.
    pub fn with_alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// ½`errors` + the penalty.
    pub fn objective(&self, errors: f64, factors: &Factors) -> f64 {
        0.5 * errors + self.on_side(0, &factors.sides[0]) + self.on_side(1, &factors.sides[1])
    }

    fn on_side(&self, side: usize, factor: &Tall) -> f64 {
        let squares = factor.column_squares(|line| self.emphasis_on(side, line));
        let biases: f64 = factor.column(side).map(|bias| bias * bias).sum();
        let on_biases = self.biases.map_or(0.0, |weights| weights[side] * biases);
        0.5 * (self.alpha * squares[HEAD..].iter().sum::<f64>() + on_biases)
    }
}

impl Factors {
    /// Of rank zero.
    pub fn new(mean: f64, biases: Option<&[Vec<f64>; 2]>, counts: [usize; 2]) -> Self {
        let head = |side: usize| {
            Tall::from_fn(counts[side], HEAD, |line, k| {
                biases.map_or(0.0, |biases| if k == side { biases[side][line] } else { 1.0 })
            })
        };
        Self { mean, sides: [0, 1].map(head) }
    }

    pub fn rank(&self) -> usize {
        self.sides[0].columns() - HEAD
    }

    /// U or V.
    pub fn body(&self, side: usize) -> Tall {
        self.sides[side].part(HEAD..HEAD + self.rank())
    }

    /// The same mean and biases, with another U and V.
    pub fn with_bodies(&self, bodies: [&Tall; 2]) -> Self {
        let sides = [0, 1].map(|side| self.sides[side].part(0..HEAD).beside(bodies[side]));
        Self { mean: self.mean, sides }
    }

    /// The same with `svd`, split evenly, as UVᵀ.
    pub fn with_svd(&self, svd: &Svd) -> Self {
        let roots: Vec<f64> = svd.values.iter().map(|value| value.sqrt()).collect();
        self.with_bodies([&svd.left.scaled(&roots), &svd.right.scaled(&roots)])
    }

    /// Its leading components.
    pub fn truncated(&self, rank: usize) -> Self {
        let columns = 0..HEAD + rank.min(self.rank());
        Self { mean: self.mean, sides: [0, 1].map(|side| self.sides[side].part(columns.clone())) }
    }

    /// The same matrix with `count` more components: zero in U, and random of this `size` in V.
    pub fn widened(&self, count: usize, size: f64, rng: &mut Xoshiro256PlusPlus) -> Self {
        let [left, right] = &self.sides;
        let random = Tall::random(right.rows(), count, rng).scaled(&vec![size; count]);
        let sides = [left.beside(&Tall::zeros(left.rows(), count)), right.beside(&random)];
        Self { mean: self.mean, sides }
    }

    /// Each entry of `lines`, which are of this side, less its estimate.
    pub fn residuals(&self, side: usize, lines: &Lines) -> Vec<f64> {
        let (own, other) = (&self.sides[side], &self.sides[1 - side]);
        let mut residuals = lines.values.clone();
        lines.map_runs((&mut residuals, &|line| lines.starts[line]), own.stride(), &|run, out| {
            let entries = run.flat_map(|line| lines.span(line).map(move |at| (line, at)));
            for (out, (line, at)) in out.iter_mut().zip(entries) {
                *out -= self.mean + dot(own.row(line), other.row(lines.places[at] as usize));
            }
        });
        residuals
    }
}
