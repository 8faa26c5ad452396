//! Model files: what is read can be written, and is then read the same.
#![no_main]

use fenchel_fuzz::file;
use fenchel_io::LinearModel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = LinearModel::read(&file("model.json", bytes)) else { return };
    let mut written = Vec::new();
    model.write(&mut written).unwrap();
    assert_eq!(LinearModel::read(&file("model.json", &written)).unwrap(), model);
});
