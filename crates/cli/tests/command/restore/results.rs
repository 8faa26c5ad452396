use fenchel_io::image::Depth;
use serde_json::json;

use super::{STEP, square};
use crate::{Folder, assert_close, number};

#[test]
fn a_step_shrinks_by_the_weight() {
    let folder = Folder::new();
    folder.write_reals("step.npy", "4,", &STEP);
    let report = folder.report(0, "denoise step.npy -o out.npy --weight 0.2 --tol 1e-12");
    assert_close(&folder.image("out.npy").1, &[0.1, 0.1, 0.9, 0.9]);
    assert_close(&[number(&report["objective"]), number(&report["gap"])], &[0.18, 0.0]);
    assert_eq!((&report["status"], &report["weight"]), (&json!("converged"), &json!(0.2)));
    assert_eq!((&report["shape"], &report["dtype"]), (&json!([4]), &json!("float64")));
}

#[test]
fn each_option_reaches_the_model() {
    let folder = Folder::new();
    folder.write_reals("step.npy", "4,", &STEP);
    let denoised = |options| folder.restored(&format!("denoise step.npy --weight 0.2 {options}"));
    assert_close(&denoised("--boundary periodic"), &[0.2, 0.2, 0.8, 0.8]);
    assert_close(&denoised("--spacing 2"), &[0.05, 0.05, 0.95, 0.95]);
    assert_close(&denoised("--bounds -inf,0.5"), &[0.1, 0.1, 0.5, 0.5]);
    assert_close(&denoised("--noise impulse"), &STEP);
    for (one, other) in [
        ("--penalty hyperbolic --delta 0.1", "--penalty hyperbolic --delta 1"),
        ("--penalty wavelet --levels 1", "--penalty wavelet --levels 2"),
        ("--penalty wavelet --levels 1", "--penalty wavelet --levels 1 --wavelet db2"),
    ] {
        let (one, other) = (denoised(one), denoised(other));
        assert!(fenchel::array::distance(&one, &other) > 0.01, "{one:?} is like {other:?}");
    }
    let report = folder.report(0, "denoise step.npy -o out.npy --weight 0.2 --method admm");
    assert_eq!(report["method"], "admm");
}

#[test]
fn a_picture_keeps_its_depth_and_its_channels_shrink_together() {
    let folder = Folder::new();
    folder.write_picture("step.png", "1, 2, 3", &[0, 0, 7, 150, 200, 7]);
    let line = format!("denoise step.png --weight {} --tol 1e-6", 50.0 / 255.0);
    let text = folder.run(&format!("{line} -o out.png"));
    assert!(text.starts_with("out.png: 1 × 2, 3 channels of uint8\n"), "{text}");
    let expected = [30.0, 40.0, 7.0, 120.0, 160.0, 7.0];
    assert_eq!(folder.image("out.png"), (Depth::U8, expected.into()));

    folder.run(&format!("{line} -o out.tif --float"));
    let (depth, floats) = folder.image("out.tif");
    assert_eq!(depth, Depth::F32);
    assert!(fenchel::array::distance(&floats, &expected.map(|value| value / 255.0)) < 1e-3);
}

#[test]
fn integers_are_counts_under_poisson_noise() {
    let folder = Folder::new();
    folder.write_npy("counts.npy", "<u4", "2,", &[10, 0, 0, 0, 90, 0, 0, 0]);
    // Each side of a step is its count over 1 ∓ weight.
    let line = "denoise counts.npy --noise poisson --weight 0.25";
    assert_close(&folder.restored(&format!("{line} --float")), &[10.0 / 0.75, 72.0]);
    assert_eq!(folder.restored(line), [13.0, 72.0]);
}

#[test]
fn with_no_weight_the_noise_is_measured_and_removed() {
    let (folder, (clean, noisy)) = (Folder::new(), square());
    folder.write_reals("noisy.npy", "64, 64", &noisy);
    let report = folder.report(0, "denoise noisy.npy -o out.tif");
    assert!((number(&report["noise_level"]) - 0.05).abs() < 0.005, "{report}");
    let error = |values: &[f64]| fenchel::array::distance(values, &clean);
    assert!(error(&folder.image("out.tif").1) < error(&noisy) / 3.0);
    folder.run("denoise noisy.npy -o serial.tif --threads 1");
    assert_eq!(folder.image("serial.tif"), folder.image("out.tif"));
}

#[test]
fn a_blur_from_a_file_or_a_formula_is_undone() {
    let folder = Folder::new();
    folder.write_reals("blurred.npy", "1, 5", &[0.0, 0.1, 0.7, 0.2, 0.0]);
    folder.write_picture("psf.png", "1, 3, 3", &[10, 10, 10, 70, 70, 70, 20, 20, 20]);
    let sharp = folder.restored("deblur blurred.npy --psf psf.png --weight 1e-7");
    assert_close(&sharp, &[0.0, 0.0, 1.0, 0.0, 0.0]);

    let bell: Vec<_> = (-4..=4).map(|at| f64::exp(-2.0 * f64::from(at * at))).collect();
    let total: f64 = bell.iter().sum();
    folder.write_reals("bell.npy", "9,", &bell.iter().map(|v| v / total).collect::<Vec<_>>());
    let sharp = folder.restored("deblur bell.npy --psf gaussian:0.5 --weight 1e-7");
    assert_close(&sharp[3..6], &[0.0, 1.0, 0.0]);
}

#[test]
fn masked_and_nan_pixels_are_filled() {
    let folder = Folder::new();
    folder.write_reals("holed.npy", "2, 3", &[0.5, 9.0, 0.5, 0.5, 0.5, f64::NAN]);
    let mut red_dot = [0; 18];
    red_dot[3] = 1;
    folder.write_picture("mask.png", "2, 3, 3", &red_dot);
    assert_close(&folder.restored("inpaint holed.npy --mask mask.png --weight 0.1"), &[0.5; 6]);
    folder.write_reals("gap.npy", "3,", &[0.5, f64::NAN, 0.5]);
    assert_close(&folder.restored("inpaint gap.npy --weight 0.1"), &[0.5; 3]);
}
