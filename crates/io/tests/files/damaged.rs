//! Whatever is done to a file, the result is an error or a well-formed data set.

use fenchel_io::{Features, Request, TargetKind};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{asking, read};

/// Reads `clean` after random edits, and returns how many of the results were accepted.
fn accepted(name: &str, clean: &str, request: &Request) -> usize {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut accepted = 0;
    for _ in 0..2000 {
        let mut bytes = clean.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..bytes.len() - 2);
            let count = rng.random_range(0..3);
            let inserted = b"\"\",,;\t \r\n.-e:#09y\xef\xff".sample(&mut rng, count).copied();
            bytes.splice(at..at + rng.random_range(0..3), inserted);
        }
        let Ok(data) = read(name, &bytes, request) else { continue };
        let (values, is_whole) = match &data.features {
            Features::Dense { names, values } => (values, values.len() == data.rows * names.len()),
            Features::Sparse { matrix, .. } | Features::Indicators { matrix, .. } => {
                let fits = |&index: &i32| (0..matrix.columns as i32).contains(&index);
                (&matrix.values, matrix.indices.iter().all(fits))
            }
            Features::Array { .. } => panic!("{name} is no array"),
        };
        let is_finite = values.iter().chain(&data.target).all(|value| value.is_finite());
        assert!(
            is_whole && is_finite && data.target.len() == data.rows,
            "{}",
            bytes.escape_ascii()
        );
        accepted += 1;
    }
    accepted
}

#[test]
fn random_edits_never_give_a_malformed_result() {
    let table =
        format!(",a,b,y\n{}", "0,-1.25,0.1234567890123456e-03,no\n1,\"3\",44,yes\n".repeat(3));
    let libsvm = "1 qid:2 1:-1.25 7:0.1234567890123456e-03 9:1 # note\n-1 3:44 0:1\n".repeat(2);
    for count in [
        accepted("table", &table, &asking(TargetKind::Classes, Some("y"))),
        accepted(
            "table",
            &table.replace(',', ";").replace('.', ","),
            &asking(TargetKind::Classes, Some("4")),
        ),
        accepted("libsvm", &libsvm, &asking(TargetKind::Numbers, None)),
    ] {
        assert!((100..1900).contains(&count), "{count} of 2000 files were accepted");
    }
}
