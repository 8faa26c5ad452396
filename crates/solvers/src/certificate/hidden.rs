//! A last test of a smooth problem with no gap. Where variables differ widely in scale, a gradient
//! can look small while the objective still falls along those that it hardly shows.

use fenchel_core::Result;
use fenchel_kernels::{Real, array};

use crate::parts::{Point, Slopes, SmoothSum, Structure, random_signs};

pub struct HiddenDescent<'p, T: Real> {
    objective: SmoothSum<'p, T>,
    point: Point<T>,
    slopes: Slopes<T>,
    signs: Vec<T>,
    vectors: [Vec<T>; 4],
}

impl<'p, T: Real> HiddenDescent<'p, T> {
    pub fn new(structure: &Structure<'p, T>) -> Option<Self> {
        structure.parts.iter().all(|part| part.is_smooth()).then(|| {
            let objective = SmoothSum::new(structure.parts.clone(), structure.dimension);
            let (point, slopes) = (objective.origin(), objective.slopes());
            let (signs, vectors) =
                (random_signs(structure.dimension), [(); 4].map(|()| structure.zeros()));
            Self { objective, point, slopes, signs, vectors }
        })
    }

    /// What a step gains that is scaled, entry by entry, by the gradient's response to a small
    /// relative change in x. That response goes as the root of the Hessian's diagonal.
    pub fn gain(&mut self, x: &[T]) -> Result<f64> {
        let Self { objective, point, slopes, signs, vectors: [gradient, nearby, there, direction] } =
            self;
        let change = T::EPSILON.cbrt();
        objective.gradient(x, point, slopes, gradient)?;
        array::assign(nearby, [x, signs], move |[x, sign]| x * (1.0 + change * sign));
        objective.gradient(nearby, point, slopes, there)?;
        let unit = array::distance(gradient, there);
        array::assign(direction, [gradient, there], move |[g, there]| {
            let response = (g - there) / unit;
            if response != 0.0 { -g / response / response } else { 0.0 }
        });
        // The probe moves each entry by a small share of itself, and so stays in the domain.
        let reach =
            array::largest([direction, x], |[d, x]| if x != 0.0 { (d / x).abs() } else { 0.0 });
        array::assign(nearby, [x, direction], move |[x, d]| x + change * d / reach);
        if !array::max_norm(nearby).is_finite() {
            return Ok(0.0);
        }
        objective.gradient(nearby, point, slopes, there)?;
        let [slope, bend] =
            array::sweep([gradient, there, nearby, x], [], |[g, there, nearby, x], []| {
                [g * (nearby - x), (there - g) * (nearby - x)]
            });
        Ok(if bend > 0.0 { 0.5 * slope * (slope / bend) } else { 0.0 })
    }
}
