//! The examples that end each command's `--help`.

pub const FIT: &str = "\
Examples:
  fenchel fit patients.csv --target progression -o model.json
  fenchel fit patients.csv --target progression --model elastic-net --one-se --plot path.svg
  fenchel fit train.svm.bz2 --model logistic --alpha 1e-4 --no-standardize --json
  fenchel fit claims.csv --target count --model poisson --offset log_years --ignore id
  fenchel fit X.npy --target y.npy --model group-lasso --groups 10
  mpiexec -n 4 fenchel fit part-*.svm --model logistic --checkpoint fit.checkpoint";

pub const PREDICT: &str = "\
Examples:
  fenchel predict model.json new.csv
  fenchel predict model.json test.svm.gz -o predictions.csv
  fenchel predict claims.json policies.csv --no-offset
  fenchel predict ratings.json pairs.csv";

pub const DENOISE: &str = "\
Examples:
  fenchel denoise noisy.tif -o clean.tif
  fenchel denoise photo.png --penalty wavelet --weight 0.05 -o smooth.png
  fenchel denoise stack.tif --noise poisson --spacing 3,1,1 -o clean.tif";

pub const DEBLUR: &str = "\
Examples:
  fenchel deblur blurred.png --psf gaussian:2 -o sharp.png
  fenchel deblur stars.tif --psf measured.tif --noise poisson --bounds 0,inf -o sharp.tif";

pub const INPAINT: &str = "\
Examples:
  fenchel inpaint scratched.png --mask scratches.png -o mended.png
  fenchel inpaint with_nan.npy -o filled.npy";

pub const QP: &str = "\
Examples:
  fenchel qp problem.qps
  fenchel qp problem.mps.gz --tol 1e-8 -o variables.csv
  fenchel qp problem.qps --time-limit 60 --json";

pub const COMPLETE: &str = "\
Examples:
  fenchel complete ratings.csv --top 10
  fenchel complete ratings.csv --user reader --item book --rating stars -o model.json
  fenchel complete entries.mtx --method nuclear --alpha 0 -o model.json";

pub const COMPLETIONS: &str = "\
Examples:
  fenchel completions bash > ~/.local/share/bash-completion/completions/fenchel
  fenchel completions zsh > ~/.zfunc/_fenchel
  fenchel completions fish > ~/.config/fish/completions/fenchel.fish";
