//! MPS and QPS files, in free and in fixed form.
#![no_main]

use fenchel_fuzz::{check_finite, check_sparse, file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(program) = fenchel_io::read_mps(&file("problem.qps", bytes), None) else { return };
    let variables = program.variables.len();
    let rows = program.constraints.len() + variables;
    check_sparse(&program.p, variables);
    check_sparse(&program.a, rows);
    check_finite(&program.q);
    assert_eq!((program.q.len(), program.l.len(), program.u.len()), (variables, rows, rows));
    assert!(!program.l.iter().chain(&program.u).any(|bound| bound.is_nan()));
});
