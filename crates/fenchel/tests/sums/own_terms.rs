//! A caller's own function and operator.

use fenchel::functions::{Calculus, L1, SquaredL2, Summed, conformance};
use fenchel::{
    Error, FiniteSum, Function, Method, Operator, Problem, Properties, Result, Settings, Smooth,
    minimize, minimize_with,
};

/// Σ cosh(xᵢ − 3), whose gradient has no Lipschitz constant.
struct Cosh;

impl Function<f64> for Cosh {
    fn dimension(&self) -> Option<usize> {
        Some(2)
    }

    fn value(&self, x: &[f64]) -> Result<f64> {
        Ok(x.iter().map(|x| (x - 3.0).cosh()).sum())
    }

    fn properties(&self) -> Properties {
        Properties { convex: true, ..Properties::default() }
    }

    fn as_smooth(&self) -> Option<&dyn Smooth<f64>> {
        Some(self)
    }
}

impl Smooth<f64> for Cosh {
    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = (x - 3.0).sinh());
        self.value(x)
    }

    fn lipschitz(&self) -> Option<f64> {
        None
    }
}

/// x₁ − x₂. Its adjoint is right if the sign is −1, and fails if that is NaN.
struct Difference(f64);

impl Operator<f64> for Difference {
    fn shape(&self) -> (usize, usize) {
        (1, 2)
    }

    fn apply(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        out[0] = x[0] - x[1];
        Ok(())
    }

    fn apply_adjoint(&self, u: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice(&[u[0], self.0 * u[0]]);
        if self.0.is_nan() { Err(Error::Callback(Box::new(std::fmt::Error))) } else { Ok(()) }
    }
}

fn fused(sign: f64) -> Result<Problem<'static, f64>> {
    Problem::new([SquaredL2::new(vec![3.0, 0.0])?.term(), L1::new().after(Difference(sign))])
}

#[test]
fn an_own_operator_gets_a_gap_and_dual_variables() -> Result<()> {
    let solution = minimize(&fused(-1.0)?)?;
    assert!(solution.success() && solution.gap.is_some_and(|gap| gap <= 2e-6));
    assert!((solution.objective - 2.0).abs() <= 2e-6 && (solution.dual[1][0] - 1.0).abs() < 1e-3);
    Ok(())
}

#[test]
fn an_own_function_needs_no_step() -> Result<()> {
    conformance::check_gradient(&Cosh, &[1.0, 2.0], 0).map(|error| assert!(error < 1e-6))?;
    let on_x = Problem::new([Cosh.term(), L1::new().term()])?;
    let apart = L1::new().shifted(10.0)?.after(Difference(-1.0));
    let pull = 1f64.asinh();
    for (problem, expected) in
        [(on_x, [3.0 - pull; 2]), (Problem::new([Cosh.term(), apart])?, [3.0 + pull, 3.0 - pull])]
    {
        let solution = minimize(&problem)?;
        assert!(solution.success(), "{}", solution.message());
        assert!(fenchel::array::distance(&solution.x, &expected) < 1e-5, "{:?}", solution.x);
    }
    Ok(())
}

#[test]
fn a_wrong_adjoint_is_refused_and_an_error_comes_back() -> Result<()> {
    let refusal = minimize(&fused(1.0)?).unwrap_err().to_string();
    assert!(refusal.contains("term 1") && refusal.contains("adjoint"), "{refusal}");
    let failure = minimize(&fused(f64::NAN)?);
    assert!(matches!(failure, Err(Error::Callback(cause)) if cause.is::<std::fmt::Error>()));
    Ok(())
}

/// Σ ½cᵢ(x − i)², with curvatures cᵢ = 1 + i.
struct Parabolas {
    knows_curvatures: bool,
}

impl FiniteSum for Parabolas {
    fn count(&self) -> usize {
        10
    }

    fn gradient_of(&self, i: usize, x: &[f64], gradient: &mut [f64]) -> Result<()> {
        gradient[0] = (1 + i) as f64 * (x[0] - i as f64);
        Ok(())
    }

    fn lipschitz_of(&self, i: usize) -> Option<f64> {
        self.knows_curvatures.then_some((1 + i) as f64)
    }
}

#[test]
fn a_finite_sum_is_solved_term_by_term() {
    for knows_curvatures in [false, true] {
        let sum = Summed::new(Parabolas { knows_curvatures }, 1).term();
        let problem = Problem::<f64>::new([sum, L1::weighted(55.0).unwrap().term()]).unwrap();
        for method in [Method::Saga, Method::Svrg, Method::Fista] {
            let solution =
                minimize_with(&problem, &Settings { method, ..Settings::default() }).unwrap();
            // The weighted mean is 330/55, and the l1 norm takes 55/55 from it.
            assert!(solution.success() && (solution.x[0] - 5.0).abs() < 1e-4, "{solution:?}");
        }
    }
}
