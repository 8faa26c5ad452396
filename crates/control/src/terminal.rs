//! The discrete algebraic Riccati equation, P = Q + AᵀPA − AᵀPB(R + BᵀPB)⁻¹BᵀPA, by doubling.

use fenchel_core::{Error, Result};

use crate::dense::Dense;

/// After this many doublings, a mode that has neither died nor grown is on the unit circle.
const NEUTRAL_AFTER: usize = 22;
/// With many more, rounding alone would seem to steady a mode that the inputs cannot reach.
const MOST_DOUBLINGS: usize = 27;

struct Equation<'a> {
    a: &'a Dense,
    b: &'a Dense,
    q: &'a Dense,
    r: &'a Dense,
}

/// The cost of an endless horizon under the best controller that lets no mode grow.
pub fn solve(a: &Dense, b: &Dense, q: &Dense, r: &Dense) -> Result<Dense> {
    let equation = Equation { a, b, q, r };
    let solution = equation.solve_from(q).or_else(|| equation.solve_from(&equation.costly_start()));
    solution.ok_or_else(|| {
        let reason = "the Riccati equation has no solution: the inputs cannot steady a mode of A \
                      that grows, or one that Q weighs and that lasts for millions of steps. \
                      Give a terminal cost, such as Q";
        Error::invalid("terminal", reason)
    })
}

impl Equation<'_> {
    fn solve_from(&self, start: &Dense) -> Option<Dense> {
        let first = self.limit_from(start)?;
        // A second run corrects the first one's rounding.
        let p = self.limit_from(&first).unwrap_or(first);
        // An entry that should be zero holds the rounding of the start.
        let [left, right] = [p.clone(), self.recede(&p).0].map(|side| side.plus(1.0, start));
        left.is_near(&right, 1e-7).then_some(p)
    }

    /// The cost one stage before `p`, the closed loop, and B(R + BᵀPB)⁻¹Bᵀ.
    fn recede(&self, p: &Dense) -> (Dense, Dense, Dense) {
        let Self { a, b, q, r } = *self;
        let b_transposed = b.transposed();
        let solved = b_transposed.times(p).times(b).plus(1.0, r).inverse().times(&b_transposed);
        let gain = solved.times(&p.times(a));
        let closed = a.clone().plus(-1.0, &b.times(&gain));
        let effort = gain.transposed().times(&r.times(&gain));
        let cost = closed.transposed().times(&p.times(&closed)).plus(1.0, &effort).plus(1.0, q);
        (cost.symmetrized(), closed, b.times(&solved))
    }

    /// The limit of the recursion from `start`, unless it has none or lets a mode grow. Each pass
    /// doubles the horizon.
    fn limit_from(&self, start: &Dense) -> Option<Dense> {
        let (cost, mut a, mut g) = self.recede(start);
        let (mut h, mut p) = (cost.clone().plus(-1.0, start), cost);
        let identity = Dense::from_fn(a.rows, a.rows, |i, j| f64::from(i == j));
        for doubling in 0..MOST_DOUBLINGS {
            let w = g.times(&h).plus(1.0, &identity).inverse();
            let (wa, a_transposed) = (w.times(&a), a.transposed());
            g = a.times(&w.times(&g)).times(&a_transposed).plus(1.0, &g).symmetrized();
            h = a_transposed.times(&h.times(&wa)).plus(1.0, &h).symmetrized();
            a = a.times(&wa);
            let before = std::mem::replace(&mut p, h.clone().plus(1.0, start));
            if !(a.is_below(1e100) && p.is_below(f64::INFINITY)) {
                break;
            }
            let has_settled = doubling >= NEUTRAL_AFTER && p.is_near(&before, 1e-12);
            if has_settled || a.is_below(1e-50) {
                return Some(p);
            }
        }
        None
    }

    /// A start under which growing modes that Q does not weigh have a cost too: to Q it adds, for
    /// each state, what the inputs pay to move it.
    fn costly_start(&self) -> Dense {
        let order = self.a.rows;
        let mut reach = self.b.times(&self.r.inverse()).times(&self.b.transposed());
        let mut most = vec![0.0_f64; order];
        for _ in 0..order.min(50) {
            most.iter_mut().enumerate().for_each(|(i, most)| *most = most.max(reach[(i, i)]));
            reach = self.a.times(&reach).times(&self.a.transposed());
        }
        let price = |i, j| if i == j && most[i] > 0.0 { 1.0 / most[i] } else { 0.0 };
        Dense::from_fn(order, order, price).plus(1.0, self.q)
    }
}
