//! The sums of scalar functions.

use fenchel_core::{Function, Result};
use fenchel_functions::*;
use fenchel_kernels::threads;

use crate::examples::*;

#[test]
fn every_function_conforms() -> Result<()> {
    assert_conform(&all::<f64>()?, 4);
    assert_conform(&all::<f32>()?, 4);
    Ok(())
}

#[test]
fn functions_of_any_length_conform_on_one_entry_and_on_many() -> Result<()> {
    for f in all::<f64>()?.into_iter().filter(|f| f.dimension().is_none()) {
        conformance::check_function(&f, 1, 0)?;
        conformance::check_function(&f, 100, 0)?;
    }
    Ok(())
}

#[test]
fn the_sums_behind_linear_models_conform() -> Result<()> {
    let (net, positive) =
        (ElasticNetPenalty { l1: 0.5, l2: 0.2, positive: false }, vec![0.5; LENGTH]);
    let squares = SumOfLosses::new(SquaredLoss, offsets(), positive)?.shared();
    assert_eq!(squares.properties().strong_convexity, 0.5);
    let logistic = SumOfLosses::new(LogisticLoss, vec![1.0; LENGTH], weights())?.shared();
    let penalties = SumOfPenalties::new(net, LENGTH - 1, None, None)?.shared();
    assert_conform::<f64>(&[squares, logistic, penalties], 2);
    Ok(())
}

#[test]
fn values_follow_their_formulas() -> Result<()> {
    let (x, e) = ([0.5, 2.0], std::f64::consts::E);
    let cases: [(&dyn Function<f64>, f64); 17] = [
        (&L1::weighted(vec![2.0, 3.0])?, 7.0),
        (&SquaredL2::weighted(1.0, vec![8.0, 3.0])?, 2.5),
        (&Linear::new(vec![2.0, -3.0])?, -5.0),
        (&Huber::new(1.0)?, 0.125 + 1.5),
        (&Logistic::new(vec![1.0, -1.0])?, ((1.0 + e.powf(-0.5)) * (1.0 + e * e)).ln()),
        (&Hinge::new(vec![1.0, -1.0])?, 3.5),
        (&SquaredHinge::new(vec![1.0, -1.0])?, 9.25),
        (&Quantile::new(0.9)?.shifted(1.0)?, 0.05 + 0.9),
        (&Poisson::new(vec![0.0, 3.0])?, 2.5 - 8f64.ln()),
        (&LogBarrier::new().precomposed(2.0)?, -4f64.ln()),
        (&Entropy::new(), 1.5 * 2f64.ln()),
        (&Hyperbolic::new(vec![1.2, 1.5])?, 1.3 + 2.5),
        (&Cauchy::new(0.5)?, 34f64.ln()),
        (&Welsch::new(2.0)?, 2.0 - e.powf(-1.0 / 32.0) - e.powf(-0.5)),
        (&L0::new().shifted(2.0)?, 1.0),
        (&Mcp::new(0.5, 3.0)?, 0.25 - 0.25 / 6.0 + 0.375),
        (&Scad::new(1.0, 3.0)?, 0.5 + (12.0 - 4.0 - 1.0) / 4.0),
    ];
    for (f, expected) in cases {
        assert_close(&[f.value(&x)?], &[expected], 1e-14);
    }
    Ok(())
}

#[test]
fn proxes_have_their_closed_forms() -> Result<()> {
    let v = [3.0, -0.4, 1.2, -2.5, 0.05];
    assert_close(&prox(&L1::new(), &v, 1.0), &[2.0, 0.0, 0.2, -1.5, 0.0], 1e-15);
    let roots = v.map(|v: f64| (v + (v * v + 4.0 * 0.7).sqrt()) / 2.0);
    assert_close(&prox(&LogBarrier::new(), &v, 0.7), &roots, 1e-14);
    assert_eq!(prox(&Huber::new(1.0)?, &[1.5], 1.0), [0.75]);
    assert_eq!(prox(&L0::new(), &[1.2, 1.5], 1.0), [0.0, 1.5]);
    Ok(())
}

#[test]
fn a_box_is_exact_at_any_size() -> Result<()> {
    for radius in [1e-8, 1e8] {
        let bounds = Bounds::new(-radius, radius)?;
        let v = [0.3 * radius, -3.0 * radius, 1e20];
        assert_eq!(prox(&bounds, &v, 1.0), [v[0], -radius, radius]);
        assert_eq!(bounds.value(&prox(&bounds, &[1e20_f32], 1.0))?, 0.0);
        assert_eq!(bounds.value(&[radius * (1.0 + 1e-12)])?, f64::INFINITY);
    }
    assert_eq!(prox(&Bounds::new(-1e9, 0.0)?.shifted(1e8)?, &[0.1], 1.0), [0.1]);
    Ok(())
}

#[test]
fn zero_is_in_the_domain_unless_a_logarithm_counts() -> Result<()> {
    let poisson = Poisson::new(vec![0.0, 1.0])?;
    assert_eq!(poisson.value(&[0.0, 1.0])?, 1.0);
    assert_eq!(gradient(&poisson, &[0.0, 1.0]), [1.0, 0.0]);
    assert_eq!(poisson.as_conjugate().unwrap().young_gap(&[0.0, 1.0], &[1.0, 0.0])?, 0.0);
    assert_eq!(Entropy::new().value(&[0.0, 1.0])?, 0.0);
    assert_eq!([poisson.value(&[1.0, 0.0])?, poisson.value(&[-1e-300, 1.0])?], [f64::INFINITY; 2]);
    Ok(())
}

#[test]
fn capabilities_are_those_that_exist() -> Result<()> {
    let named = |test: fn(&SharedFunction<f64>) -> bool| -> Result<String> {
        Ok(all()?.into_iter().filter(test).map(|f| f.name()).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(named(|f| f.as_subgradient().is_some())?, "L1 L1 Hinge Quantile");
    assert_eq!(
        named(|f| f.as_domain().is_some())?,
        "Box Box NonNegative Poisson LogBarrier Entropy"
    );
    assert_eq!(named(|f| f.as_conjugate().is_none())?, "Cauchy Welsch L0 Mcp Scad");
    assert_eq!(named(|f| !f.properties().bounded_below)?, "Linear LogBarrier");
    assert_eq!(
        named(|f| f.properties().coercive)?,
        "L1 SquaredL2 Box Huber Quantile Poisson Entropy Hyperbolic"
    );
    assert_eq!(
        named(|f| f.as_smooth().is_some_and(|f| f.hessian().is_some()))?,
        "SquaredL2 SquaredL2 Linear"
    );
    assert_eq!(
        named(|f| f.as_smooth().is_some_and(|f| f.as_half_quadratic().is_some()))?,
        "SquaredL2 SquaredL2 Huber Logistic Hyperbolic Cauchy Welsch"
    );
    Ok(())
}

#[test]
fn a_bad_entry_shows_in_the_result() -> Result<()> {
    for f in all::<f64>()? {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let x = [bad, 0.5, 0.3, 0.5, 0.5, 1.5];
            assert!(!f.value(&x)?.is_finite(), "{} at {bad}", f.name());
            let found = prox(&f, &x, 1.0)[0];
            assert!(found.is_nan() || !bad.is_nan(), "{} at {bad}", f.name());
            if let Some(dual) = f.as_conjugate() {
                assert!(!dual.young_gap(&x, &[0.0; LENGTH])?.is_finite(), "{} at {bad}", f.name());
                assert!(!dual.conjugate(&x)?.is_finite(), "{} at {bad}", f.name());
            }
        }
    }
    Ok(())
}

#[test]
fn long_arrays_line_up_with_their_parameters_on_any_number_of_threads() -> Result<()> {
    let wave = |rate: f64| (0..70_001).map(move |i| (rate * f64::from(i)).sin());
    let weights: Vec<f32> = wave(0.7).map(|w| w.abs() as f32).collect();
    let (shift, v): (Vec<f64>, Vec<f32>) =
        (wave(1.3).collect(), wave(0.1).map(|v| 3.0 * v as f32).collect());
    let f = L1::weighted(&weights)?.shifted(&shift)?;
    let on = |count| {
        threads::install(Some(count), usize::MAX, || (f.value(&v).unwrap(), prox(&f, &v, 0.5)))
    };
    let (value, found) = on(1);
    assert!((value, found.clone()) == on(3));

    let mut total = 0.0;
    for i in 0..v.len() {
        let (t, weight) = (f64::from(v[i]) - shift[i], f64::from(weights[i]));
        total += weight * t.abs();
        let expected = shift[i] + (t.abs() - 0.5 * weight).max(0.0).copysign(t);
        assert!((f64::from(found[i]) - expected).abs() < 3e-7);
    }
    assert_close(&[value], &[total], 1e-12);
    Ok(())
}
