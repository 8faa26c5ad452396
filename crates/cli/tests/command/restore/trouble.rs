use std::fs;

use super::{STEP, square};
use crate::Folder;

#[test]
fn a_run_cut_short_is_saved_with_its_status() {
    let folder = Folder::new();
    folder.write_reals("noisy.npy", "64, 64", &square().1);
    for (limit, status) in [("--max-iter 1", "max_iter"), ("--time-limit 0", "time_limit")] {
        let line = format!("denoise noisy.npy -o {status}.npy --weight 0.1 --tol 1e-9 {limit}");
        assert_eq!(folder.report(3, &line)["status"], status);
        assert_eq!(folder.image(&format!("{status}.npy")).1.len(), 64 * 64);
    }
}

#[test]
fn guesses_and_losses_are_remarked_on() {
    let folder = Folder::new();
    folder.write_reals("rgb.npy", "1, 1, 3", &[0.5, 2.0, 0.0]);
    let remarks = |options| folder.ends(0, &format!("denoise rgb.npy --weight 0 {options}")).1;
    assert!(remarks("-o out.tif").contains("for colour, pass --channel-axis -1"));
    assert_eq!(remarks("-o out.tif --channel-axis -1"), "");
    assert_eq!(
        remarks("-o out.png --channel-axis -1"),
        "warning: PNG cannot hold float64, so it gets uint16\n\
         warning: 1 value had to be clipped to fit uint16\n"
    );
    folder.write_reals("zeros.npy", "2,", &[0.0; 2]);
    let remarks = |mask| folder.ends(0, &format!("inpaint zeros.npy -o out.npy {mask}")).1;
    assert!(remarks("").contains("none is missing"));
    assert!(remarks("--mask zeros.npy").contains("marks no pixel"));
}

#[test]
fn failures_name_their_cause_and_leave_the_old_output() {
    let folder = Folder::new();
    folder.write_reals("in.npy", "2, 2", &STEP);
    folder.write_reals("line.npy", "4,", &STEP);
    folder.write_reals("zero.npy", "1, 2", &[1.0, -1.0]);
    folder.write_reals("nan.npy", "1, 2", &[1.0, f64::NAN]);
    folder.write_reals("four.npy", "1, 1, 2, 2", &STEP);
    folder.write_picture("red.png", "1, 1, 3", &[9, 0, 0]);
    folder.write("cut.png", &fs::read(folder.0.path().join("red.png")).unwrap()[..45]);
    folder.write("old.png", "old");
    for (status, line, cause) in [
        (1, "denoise cut.png -o old.png", "cut.png: cannot read this PNG file: it ends too soon"),
        (1, "denoise square.csv -o old.png", "square.csv: not a PNG"),
        (1, "denoise absent.png -o nowhere/out.png", "nowhere/out.png: cannot write"),
        (1, "denoise nan.npy -o old.png", "nan.npy: the pixel at [0, 1] is NaN"),
        (1, "denoise four.npy -o old.png", "name it with --channel-axis"),
        (1, "deblur in.npy --psf red.png -o old.png", "red.png: a point spread function must"),
        (1, "deblur in.npy --psf zero.npy -o old.png", "positive sum, not 0"),
        (1, "inpaint in.npy --mask line.npy -o old.png", "the mask is 4, and the image is 2 × 2"),
        (2, "denoise absent.png -o out.gif", "out.gif: the name must end in"),
        (2, "denoise absent.png -o old.png --float", "PNG has no floats"),
        (2, "denoise line.npy -o old.png", "write a .npy file"),
        (2, "inpaint in.npy --mask old.png -o old.png", "old.png is an input"),
        (2, "deblur in.npy --psf gaussian:wide -o old.png", "--psf: "),
        (2, "denoise in.npy -o old.png --channel-axis 2", "--channel-axis: "),
        (2, "denoise in.npy -o old.png --spacing 1,2,3", "--spacing: "),
        (2, "denoise in.npy -o old.png --wavelet db2", "needs --penalty wavelet"),
        (2, "denoise in.npy -o old.png --bounds 1,0", "LOW,HIGH"),
        (2, "denoise red.png -o old.png --bounds 16,235", "uint8 is taken to run from 0 to 1"),
        (1, "deblur in.npy --psf 2 -o old.png", "write gaussian:2"),
        (2, "denoise in.npy -o old.png --weight -1", "at least 0"),
    ] {
        let (result, message) = folder.ends(status, line);
        assert!(result.is_empty() && message.contains(cause), "{line}: {message}");
    }
    assert_eq!(folder.read("old.png"), "old");
}
