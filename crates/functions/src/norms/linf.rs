use fenchel_core::{Domain, Form, Result};
use fenchel_kernels::{Real, array};

use super::{Norm, norm_function, sign};
use crate::L1Ball;
use crate::accuracy::absolute_sum;
use crate::sets::water_level::Survey;

/// ‖x‖∞
#[derive(Clone, Copy, Debug, Default)]
pub struct LInf;

norm_function!(LInf);

impl<T: Real> Norm<T> for LInf {
    fn formula(&self) -> Option<Form<'_, T>> {
        Some(Form::MaxNorm { weight: 1.0, centre: 0.0.into() })
    }

    fn norm(&self, x: &[T]) -> f64 {
        array::max_norm(x)
    }

    fn dual_norm(&self, u: &[T]) -> f64 {
        absolute_sum(u)
    }

    fn align(&self, x: &[T], u: &mut [T]) -> f64 {
        let norm = array::max_norm(x);
        u.fill(T::default());
        if let Some(i) = x.iter().position(|x| x.to_f64().abs() == norm) {
            u[i] = T::from_f64(sign(x[i].to_f64()));
        }
        norm
    }

    fn shrink(&self, v: &mut [T], step: f64) {
        let survey = Survey::of_sizes(v);
        if survey.sum <= step {
            return v.fill(T::default());
        }
        let cap = (survey.top - survey.depth(v, step)).clamp(0.0, f64::INFINITY);
        array::update(v, [], move |v, []| if v.abs() > cap { cap.copysign(v) } else { v });
    }

    fn clip(&self, u: &mut [T]) -> Result<()> {
        L1Ball::default().project(u)
    }
}
