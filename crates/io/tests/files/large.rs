//! Files of many blocks, parsed in parallel.

use fenchel_io::{Request, TargetKind};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{asking, assert_error, class_names, dense, read, regression, sparse};

const ROWS: usize = 40_000;

fn random_values(count: usize) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    (0..count)
        .map(|_| rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(-30..30)))
        .collect()
}

#[test]
fn a_table_keeps_its_order_its_bits_and_its_line_numbers() {
    let values = random_values(2 * ROWS);
    let mut text = String::from("a,note,b,y\r\n");
    for (row, pair) in values.chunks(2).enumerate() {
        // Half of the file has quoted line ends, and text that looks like rows, to cut blocks in.
        let note = if row < ROWS / 2 { "\"1,\"\"\n2,x,3,no\n\"" } else { "6\" pipe" };
        let note = if row > 3 * ROWS / 4 { "plain" } else { note };
        let label = if row % 3 == 0 { "yes" } else { "no" };
        text += &format!("{:e},{note},{},{label}\r\n", pair[0], pair[1]);
    }
    let request = Request { ignore: vec!["note".into()], ..asking(TargetKind::Classes, Some("y")) };
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let data = pool.install(|| read("t.csv", &text, &request)).unwrap();
        assert!(dense(&data).1 == values);
        assert_eq!(class_names(&data), ["no", "yes"]);
        assert!(
            data.target.iter().enumerate().all(|(row, &class)| (class == 1.0) == (row % 3 == 0))
        );
    }
    let twice_bad = format!("{text}1,x,first,no\n{}\"", "1,x,second,no\n".repeat(ROWS));
    let place = format!("line {}, column 3", 2 * ROWS + 2);
    assert_error(read("t.csv", twice_bad, &request), &[&place, "first"]);
}

#[test]
fn rows_may_be_longer_than_a_block() {
    let width = 30_000;
    let values = random_values(3 * width);
    let mut text: String = (0..width).map(|column| format!("g{column},")).collect();
    text += "y\n";
    for row in values.chunks(width) {
        text.extend(row.iter().map(|value| format!("{value:e},")));
        text += "1\n";
    }
    assert!(dense(&read("t.csv", text, &regression("y")).unwrap()).1 == values);
}

#[test]
fn a_libsvm_file_keeps_its_order_and_its_bits() {
    let values = random_values(2 * ROWS);
    let line = |(row, pair): (usize, &[f64])| {
        format!("{row} {}:{:e} {}:{}\n", row + 1, pair[0], row + 9, pair[1])
    };
    let text: String = values.chunks(2).enumerate().map(line).collect();
    let data = read("t.svm", text, &asking(TargetKind::Numbers, None)).unwrap();
    assert!(data.target.iter().enumerate().all(|(row, &target)| target == row as f64));
    let (matrix, _) = sparse(data);
    assert!(matrix.values == values);
    assert!(matrix.indices.into_iter().eq((0..ROWS as i32).flat_map(|row| [row, row + 8])));
    assert!(matrix.offsets.into_iter().eq((0..=2 * ROWS).step_by(2)));
}

#[test]
fn lines_past_the_limits_are_refused() {
    let wide = format!("title\n{}y\n", ",".repeat(5_000_000));
    assert_error(read("t.csv", wide, &regression("y")), &["line 2", "limit of 5000000 columns"]);
    let text = [b"a,y\n1,2\n3,4\n".to_vec(), vec![b'7'; 130 << 20]].concat();
    assert_error(read("t.csv", text, &regression("y")), &["line 4", "limit of 64 MiB"]);
}
