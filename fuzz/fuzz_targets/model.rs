//! Model files: what is read can be used and written, and is then read the same.
#![no_main]

use fenchel_fuzz::file;
use fenchel_io::LinearModel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = LinearModel::read(&file("model.json", bytes)) else { return };
    let levels = vec![vec!["Ely".to_owned(), "new".to_owned()]; model.categories.len()];
    let _ = (model.columns(), model.with_levels(&levels));
    let mut written = Vec::new();
    model.write(&mut written).unwrap();
    assert_eq!(LinearModel::read(&file("model.json", &written)).unwrap(), model);
});
