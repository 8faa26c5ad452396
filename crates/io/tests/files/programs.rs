//! MPS and QPS files.

use std::io::Write;

use fenchel_io::{QuadraticProgram, Result, Sparse, read_mps};

use crate::assert_error;

const INF: f64 = f64::INFINITY;

const FREE: &str = "\
* Every kind of row, range and bound.
NAME small
ROWS
 N cost
 L below
 G above
 E up
 E down
 N ignored
COLUMNS
 x cost 1 below 2
 x above 3 ignored 9
 y cost -1.5D0 up 4
 z down 5
 w up 6
RHS
 rhs cost -7 below 10
 rhs above 20 up 30
 rhs down 40
RANGES
 rng below -1 above -2
 rng up 3 down -4
BOUNDS
 UP bnd x 4
 MI bnd y
 FX bnd z 2
 UP bnd w -1
QUADOBJ
 x x 2
 y x 0.5
 y y 1
ENDATA
";

const FIXED: &str = "\
NAME          A PLAN
ROWS
 N  COST
 L  ROW 1
COLUMNS
    COL 1     COST               1.0   ROW 1              2.0
    COL 2     ROW 1              3.0
RHS
              ROW 1              4.0
BOUNDS
 FR           COL 2
ENDATA
";

fn read_as(name: &str, contents: impl AsRef<[u8]>) -> Result<QuadraticProgram> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    read_mps(&folder.path().join(name), None)
}

fn read(text: &str) -> Result<QuadraticProgram> {
    read_as("problem.qps", text)
}

fn entries(matrix: &Sparse) -> Vec<(usize, i32, f64)> {
    let row = |i: usize| (matrix.offsets[i]..matrix.offsets[i + 1]).map(move |k| (i, k));
    (0..matrix.rows())
        .flat_map(row)
        .map(|(i, k)| (i, matrix.indices[k], matrix.values[k]))
        .collect()
}

#[test]
fn every_section_means_what_the_format_says() {
    let program = read(FREE).unwrap();
    assert_eq!(program.constraints, ["below", "above", "up", "down"]);
    assert_eq!((program.q, program.constant), (vec![1.0, -1.5, 0.0, 0.0], 7.0));
    assert_eq!(entries(&program.p), [(0, 0, 2.0), (0, 1, 0.5), (1, 1, 1.0)]);
    let rows = [(0, 0, 2.0), (1, 0, 3.0), (2, 1, 4.0), (2, 3, 6.0), (3, 2, 5.0), (4, 0, 1.0)];
    assert_eq!(entries(&program.a)[..6], rows);
    assert_eq!(program.l, [9.0, 20.0, 30.0, 36.0, 0.0, -INF, 2.0, -INF]);
    assert_eq!(program.u, [10.0, 22.0, 33.0, 40.0, 4.0, INF, 2.0, -1.0]);
    assert!(program.notes[0].starts_with("line 27: a variable with only a negative upper"));
}

#[test]
fn names_in_fixed_form_may_hold_spaces() {
    let program = read(FIXED).unwrap();
    assert_eq!(program.variables, ["COL 1", "COL 2"]);
    assert_eq!(entries(&program.a)[..2], [(0, 0, 2.0), (0, 1, 3.0)]);
    assert_eq!((program.l, program.u), (vec![-INF, 0.0, -INF], vec![4.0, INF, INF]));
    assert_error(read(&FIXED.replace("4.0", "4,0")), &["line 9", "\"4,0\" is not a number"]);
}

#[test]
fn other_spellings_give_the_same_program() {
    let expected = read(FREE).unwrap();
    for text in [
        FREE.replace('\n', "  \r\n"),
        FREE.replace('\n', "\r").replace(' ', "\t"),
        FREE.replace("\n ", "\n"),
        format!("\u{feff}{}", FREE.trim_end()),
        FREE.replace(" rhs", "").replace(" bnd", "").replace("ROWS", "rows"),
        FREE.replace("z down 5", "z down 5 $ a comment"),
        FREE.replace("QUADOBJ", "QSECTION cost"),
        FREE.replace("QUADOBJ", "QMATRIX\n x y 0.5"),
    ] {
        assert_eq!(read(&text).unwrap(), expected, "{text}");
    }
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(FREE.as_bytes()).unwrap();
    assert_eq!(read_as("problem.qps.gz", packed.finish().unwrap()).unwrap(), expected);
}

#[test]
fn a_maximum_is_the_minimum_of_the_negative() {
    let concave = FREE.replace("x x 2", "x x -2").replace("y y 1", "y y -1");
    for head in [
        "NAME small\nOBJSENSE\n    MAX",
        "NAME small\nOBJSENSE MAXIMIZE",
        "NAME small\n*SENSE:Maximize",
        "NAME\n OBJSENSE MAX",
    ] {
        let program = read(&concave.replace("NAME small", head)).unwrap();
        assert!(program.maximizes);
        assert_eq!((program.q[0], program.p.values[0], program.constant), (-1.0, 2.0, -7.0));
    }
    let other = read(&FREE.replace("ROWS", "OBJNAME ignored\nROWS")).unwrap();
    assert_eq!(other.q, [9.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_variable_may_be_only_in_the_quadratic_part() {
    let text = "ROWS\n N obj\nCOLUMNS\n x obj 1\nBOUNDS\n LO b y 1\nQUADOBJ\n y y 2\nENDATA\n";
    let program = read(text).unwrap();
    assert_eq!(program.variables, ["x", "y"]);
    assert_eq!(
        (program.q, program.l, program.p.values),
        (vec![1.0, 0.0], vec![0.0, 1.0], vec![2.0])
    );
    assert!(program.notes[0].contains("line 6"));
}

#[test]
fn a_fault_names_its_line() {
    for (old, new, line, cause) in [
        (" G above", " X above", 6, "N, E, L or G"),
        (" G above", " G below", 6, "already a row"),
        ("z down 5", "z dawn 5", 14, "no row \"dawn\""),
        ("z down 5", "z down", 14, "expected a column"),
        ("z down 5", "z down nan", 14, "missing"),
        ("z down 5", "z down 1e999", 14, "not finite"),
        ("z down 5", "z down 5\n x below 5", 15, "already given on line 11"),
        (" z down", " m 'MARKER' 'INTORG'\n z down", 15, "\"z\" is an integer variable"),
        ("rhs down", "other down", 19, "second vector"),
        ("RANGES", "RANGS", 20, "not a known section"),
        ("MI bnd y", "BV bnd y", 25, "integer"),
        ("MI bnd y", "LO bnd x 5", 25, "no value of \"x\" lies between 5 and 4"),
        ("MI bnd y", "LO bnd y 1e30", 25, "\"y\" meets its lower bound of 1e30"),
        ("x cost 1 ", "x cost 1e200 ", 11, "beyond ±1e100"),
        ("y y 1", "y y -1", 31, "\"y\" squared is negative"),
        ("NAME small", "NAME\n OBJSENCE MAX", 3, "expected a section"),
        ("MI bnd y", "MI bnd v", 25, "no column \"v\""),
        ("y y 1", "y v 1", 31, "no column \"v\""),
        ("QUADOBJ", "QCMATRIX up", 28, "linear constraints"),
        ("QUADOBJ", "QSECTION up", 28, "\"up\" is quadratic"),
        ("QUADOBJ", "QMATRIX", 30, "no mirror image"),
        ("y y 1", "x y 0.5", 31, "only QMATRIX"),
        ("ENDATA\n", "", 31, "cut short"),
    ] {
        assert_error(read(&FREE.replace(old, new)), &[&format!("line {line}:"), cause]);
    }
    assert_error(read(""), &["holds no problem"]);
}

#[test]
fn no_damage_makes_it_panic() {
    for text in [FREE, FIXED] {
        for at in (0..text.len() - "ENDATA\n".len()).step_by(3) {
            assert!(read(&text[..at]).is_err());
            let _ = read(&format!("{}{}", &text[..at], &text[at + 1..]));
        }
    }
}
