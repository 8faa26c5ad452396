use fenchel_core::{Error, Form, Result};
use fenchel_kernels::{Real, array};

use super::{ConvexSet, Set, set_function};
use crate::accuracy::{MOST_ROUNDS, euclidean, slack};
use crate::parameter::finite;

/// The set aᵀx ≤ b.
#[derive(Clone, Debug)]
pub struct HalfSpace<T: Real> {
    normal: Vec<T>,
    offset: f64,
    /// 1/‖a‖
    unit: f64,
}

set_function!(convex HalfSpace<T>);

impl<T: Real> HalfSpace<T> {
    /// Both must be finite, and `a` not zero.
    pub fn new(a: impl Into<Vec<T>>, b: f64) -> Result<Self> {
        let normal = a.into();
        finite("a", &normal)?;
        finite("b", b)?;
        let unit = 1.0 / euclidean(&normal);
        if !unit.is_finite() {
            return Err(Error::invalid("a", "is zero, which leaves the set empty or everything"));
        }
        Ok(Self { normal, offset: b, unit })
    }

    /// The coordinate of `x` along the unit normal, and the sum of its terms in size.
    fn along(&self, x: &[T]) -> [f64; 2] {
        let unit = self.unit;
        array::sweep([&self.normal, x], [], move |[a, x], []| [unit * a * x, (unit * a * x).abs()])
    }

    /// How far `x` lies outside, unless that is rounding.
    fn excess(&self, x: &[T]) -> Option<f64> {
        let [along, size] = self.along(x);
        let excess = along - self.unit * self.offset;
        (excess > slack::<T>() * size || !size.is_finite()).then_some(excess)
    }
}

impl<T: Real> Set<T> for HalfSpace<T> {
    fn length(&self) -> Option<usize> {
        Some(self.normal.len())
    }

    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::HalfSpace { normal: (&self.normal).into(), offset: self.offset })
    }

    fn contains(&self, x: &[T]) -> Result<bool> {
        Ok(self.excess(x).is_none())
    }

    fn enter(&self, x: &mut [T]) -> Result<()> {
        // From far away, rounding leaves the point outside, so it goes again from there.
        for _ in 0..MOST_ROUNDS {
            let Some(excess) = self.excess(x) else { break };
            let unit = self.unit;
            array::update(x, [&self.normal], move |x, [a]| x - excess * (unit * a));
            if !excess.is_finite() {
                break;
            }
        }
        Ok(())
    }
}

/// The barrier cone is the ray along a.
impl<T: Real> ConvexSet<T> for HalfSpace<T> {
    fn support(&self, u: &[T]) -> f64 {
        self.along(u)[0] * (self.unit * self.offset)
    }

    fn barrier_contains(&self, u: &[T]) -> Result<bool> {
        let (along, unit) = (self.along(u)[0].max(0.0), self.unit);
        let miss = array::largest([u, &self.normal], move |[u, a]| (u - along * (unit * a)).abs());
        Ok(miss <= slack::<T>() * along)
    }

    fn enter_barrier(&self, u: &mut [T]) -> Result<()> {
        let (along, unit) = (self.along(u)[0].clamp(0.0, f64::INFINITY), self.unit);
        array::assign(u, [&self.normal], move |[a]| along * (unit * a));
        Ok(())
    }
}
