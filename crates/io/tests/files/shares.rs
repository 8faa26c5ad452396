//! The ranks' shares, joined in order, are what one process reads, and so are their errors.

use std::io::Write;
use std::path::PathBuf;

use fenchel_core::Communicator;
use fenchel_distributed::{Thread, on_threads};
use fenchel_io::{Data, Encoding, Entries, Features, Missing, Request, TargetKind, read_share};
use fenchel_kernels::Order;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tempfile::TempDir;

use crate::arrays::{doubles, npy};
use crate::parquet::GROUPS;
use crate::{asking, regression};

struct Files {
    paths: Vec<PathBuf>,
    bytes: usize,
    folder: TempDir,
}

impl Files {
    fn new(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let mut all = Self { paths: Vec::new(), bytes: 0, folder: tempfile::tempdir().unwrap() };
        for (name, contents) in files {
            all.paths.push(all.beside(name, contents).into());
            all.bytes += contents.as_ref().len();
        }
        all
    }

    fn beside(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path.to_str().unwrap().to_owned()
    }

    fn shares(&self, request: &Request, ranks: usize) -> Vec<fenchel_io::Result<Data>> {
        on_threads(ranks, |comm| read_share(&self.paths, request, comm)).unwrap()
    }

    /// Compares with one process on each number of `ranks`, and returns its rows or its message.
    #[track_caller]
    fn check(&self, request: &Request, ranks: &[usize]) -> Result<usize, String> {
        let whole = fenchel_io::read(&self.paths, request).map_err(|error| error.to_string());
        let text = || String::from_utf8_lossy(&std::fs::read(&self.paths[0]).unwrap()).into_owned();
        for &ranks in ranks {
            let (mut joined, mut counts) = (Vec::new(), Vec::new());
            for share in self.shares(request, ranks) {
                let share = share.map_err(|error| error.to_string());
                let (own, expected) = (share.as_ref().map(frame), whole.as_ref().map(frame));
                assert_eq!(own, expected, "{ranks} ranks on {:.300?}", text());
                joined.extend(share.iter().flat_map(rows));
                counts.extend(share.map(|share| (share.rows, share.rows_by_rank)));
            }
            let expected: Vec<_> = whole.iter().flat_map(rows).collect();
            assert!(joined == expected, "{ranks} ranks on {:.300?}", text());
            assert!(counts.iter().all(|(_, all)| all.iter().eq(counts.iter().map(|own| &own.0))));
        }
        whole.map(|whole| whole.rows)
    }

    /// With a rank for each byte, the files are cut at every point.
    #[track_caller]
    fn check_every_cut(&self, request: &Request) -> Result<usize, String> {
        self.check(request, &[2, 3, 8, self.bytes + 1])
    }
}

/// All that the ranks must agree on.
fn frame(data: &Data) -> String {
    let columns = match &data.features {
        Features::Dense { names, .. } => format!("{names:?}"),
        Features::Indicators { names, .. } => format!("sparse {names:?}"),
        Features::Sparse { matrix, index_base } => format!("{} from {index_base}", matrix.columns),
        Features::Array { names, columns, array } => {
            format!("{names:?} {columns:?} {}", array.columns)
        }
    };
    let notes: Vec<_> = data.notes.iter().filter(|note| !note.contains(" be cut")).collect();
    let present = (data.weights.is_some(), data.offsets.is_some(), &data.offset_name);
    let columns = (columns, &data.categories, &data.means);
    format!("{columns:?} {:?} {:?} {present:?} {notes:?}", data.target_names, data.classes)
}

/// Each row's features, targets, weight and offset.
fn rows(data: &Data) -> Vec<Vec<f64>> {
    let part =
        |values: &[f64], row| values.chunks(values.len() / data.rows).nth(row).unwrap().to_vec();
    let features = |row: usize| match &data.features {
        Features::Dense { values, .. } => part(values, row),
        Features::Sparse { matrix, .. } | Features::Indicators { matrix, .. } => {
            (matrix.offsets[row]..matrix.offsets[row + 1])
                .flat_map(|at| [matrix.indices[at].into(), matrix.values[at]])
                .collect()
        }
        Features::Array { array, .. } => (0..array.columns)
            .map(|column| match array.order {
                Order::RowMajor => row * array.columns + column,
                Order::ColumnMajor => column * array.rows + row,
            })
            .map(|at| match array.entries() {
                Entries::F32(values) => values[at].into(),
                Entries::F64(values) => values[at],
            })
            .collect(),
    };
    let beside = [Some(&data.target), data.weights.as_ref(), data.offsets.as_ref()];
    let beside = |row| beside.into_iter().flatten().flat_map(move |values| part(values, row));
    (0..data.rows).map(|row| features(row).into_iter().chain(beside(row)).collect()).collect()
}

fn labelled() -> Request {
    Request { ignore: vec!["note".into()], ..asking(TargetKind::Classes, Some("y")) }
}

/// A table whose notes have line ends, quotes and the look of rows. Some rows may be `faulty`.
fn random_table(random: &mut Random, faulty: f64) -> String {
    let notes = [
        "x",
        "\"\"",
        "\"\n\"",
        "\"\"\"\"",
        "\"\n,7,no\n\"",
        "6\"",
        "\"a\"b\"",
        "\"\"\"\n\"\"\n\"",
        "\",\"\"\r\"",
        "a\"\"",
    ];
    let mut text = ["", "\u{feff}", "A title\n\n"].choose(random).unwrap().to_string() + "note,a,y";
    for row in 0..random.random_range(3..8) {
        let (end, note) =
            (["\n", "\n", "\n\n"].choose(random).unwrap(), notes.choose(random).unwrap());
        let value = match row > 1 && random.random_bool(faulty) {
            true => ["?", "1,2", "\"3"].choose(random).unwrap().to_string(),
            false => format!("{row}.5"),
        };
        text += &format!("{end}{note},{value},{}", ["no", "yes", "\"b\""].choose(random).unwrap());
    }
    text += ["", "\n"].choose(random).unwrap();
    text.replace('\n', ["\n", "\r\n", "\r"].choose(random).unwrap())
}

#[test]
fn a_table_may_be_cut_anywhere() {
    let mut random = Random::seed_from_u64(0);
    for _ in 0..25 {
        let text = random_table(&mut random, 0.0);
        let rows = Files::new(&[("t.csv", &text)]).check_every_cut(&labelled());
        assert_eq!(rows, Ok(text.matches(".5").count()), "{text:?}");
    }
}

#[test]
fn the_first_fault_is_named_on_its_own_line() {
    let mut random = Random::seed_from_u64(1);
    let mut is_refused = || {
        let files = Files::new(&[("t.csv", random_table(&mut random, 0.4))]);
        files.check_every_cut(&labelled()).is_err_and(|message| message.contains("line"))
    };
    assert!((0..25).filter(|_| is_refused()).count() > 10);
}

#[test]
fn libsvm_shares_agree_on_what_they_lack() {
    let (numbers, classes) = (asking(TargetKind::Numbers, None), asking(TargetKind::Classes, None));
    for text in [
        "3 1:1 2:2\n# a \"remark\n\n3\n+1 9:4 # more\r\n1.0 2:5\r-1 0:6",
        "\u{feff}3 1:1\n2 qid:4 70:2\n3\n3 2:1\n1\n",
    ] {
        let files = Files::new(&[("t.svm", text)]);
        assert_eq!([&numbers, &classes].map(|asked| files.check_every_cut(asked)), [Ok(5), Ok(5)]);
    }
    let faulty = Files::new(&[("a", "1 1:1\n2 1:1\n"), ("b", "1 1:1\r\n\r\n2 1:x\n3 2:1 2:1\n")]);
    assert!(faulty.check_every_cut(&numbers).unwrap_err().contains("b, line 3, column 3"));
}

#[test]
fn several_tables_keep_their_own_dialects_and_the_first_ones_columns() {
    let files = [
        ("blank.csv", "\n"),
        ("a.csv", "a,b,note,y\n1,2.5,x,no\n3,4,x,no\n"),
        ("bare.csv", "b,a,y"),
        ("b.csv", "Spring\nY;B;A\nyes;1,5;2\nyes;7;8\nmaybe;9;10,25\n"),
        ("c.tsv", "\tb\ta\ty\n0\t5\t6\tno\n"),
    ];
    assert_eq!(Files::new(&files).check_every_cut(&labelled()), Ok(6));
    for (last, fault) in [
        (("d.csv", "a,y\n1,no\n2,no\n"), "there is no column \"b\""),
        (("d.svm", "1 1:1\n2 1:2\n"), "cannot be mixed"),
    ] {
        let files = Files::new(&[files[1], last]);
        assert!(files.check_every_cut(&labelled()).unwrap_err().contains(fault));
    }
    let mut files = Files::new(&files[1..2]);
    files.paths.insert(1, files.folder.path().join("absent.csv"));
    assert!(files.check_every_cut(&labelled()).unwrap_err().contains("absent.csv"));
    let bare = Files::new(&[("a.csv", "a,y\n"), ("b.csv", "a,y")]);
    assert!(bare.check_every_cut(&regression("y")).unwrap_err().contains("no rows"));
}

#[test]
fn skipped_lines_and_single_byte_encodings_do_not_move_the_cuts() {
    let mut request = asking(TargetKind::Classes, Some("1"));
    let marked = Files::new(&[("t.csv", "\u{feff}\"a\nb\",1,2\nc,3,4\nc,5,6\n")]);
    assert_eq!(marked.check_every_cut(&request), Ok(3));
    request.dialect.skip_lines = 1;
    request.dialect.encoding = Encoding::for_label(b"windows-1252");
    let files = Files::new(&[("t.csv", b"\"\xe9\xe9\xe9\n\xe9t\xe9,a\n\xe9,1\nb,2\n\xe0,3\n")]);
    assert_eq!(files.check_every_cut(&request), Ok(3));
    assert!(files.shares(&request, 12).into_iter().all(|share| share.unwrap().rows < 2));
}

#[test]
fn large_shares_are_even() {
    let row = |row: usize| format!("\"{0}\r\n,\"\"{0}\",{0},{1}\r\n", 100_000 + row, row / 20_000);
    let text = "note,a,y\r\n".to_owned() + &(0..60_000).map(row).collect::<String>();
    let files = Files::new(&[("t.csv", &text)]);
    assert_eq!(files.check(&labelled(), &[2, 7]), Ok(60_000));
    for share in files.shares(&labelled(), 5) {
        assert!(share.unwrap().rows.abs_diff(12_000) <= 1);
    }
    let faulty = Files::new(&[("t.csv", text + "x,?,1")]).check(&labelled(), &[3]);
    assert!(faulty.unwrap_err().contains("line 120002, column 2"));
}

#[test]
fn what_cannot_be_cut_goes_whole_to_one_rank() {
    let text = "a,y\n1,2\n3,4\n5,6\n";
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sizes = |files: &Files, ranks| {
        assert!(files.check_every_cut(&regression("y")).is_ok());
        let data = files.shares(&regression("y"), ranks).remove(0).unwrap();
        (data.rows_by_rank, data.notes.concat().matches("holds this file whole").count())
    };
    for file in [("t.csv.gz", packed.finish().unwrap()), ("t.csv", wide)] {
        assert_eq!(sizes(&Files::new(std::slice::from_ref(&file)), 3), (vec![0, 3, 0], 1));
        assert_eq!(sizes(&Files::new(&vec![file; 3]), 3), (vec![3, 3, 3], 0));
    }
}

#[test]
fn arrays_are_shared_by_rows() {
    let entries = || (0..15_u8).map(|at| at * 7 % 5 + at / 6);
    let layouts: [(_, Vec<u8>); 3] = [
        ("<f8", entries().flat_map(|entry| f64::from(entry).to_le_bytes()).collect()),
        (">f4", entries().flat_map(|entry| f32::from(entry).to_be_bytes()).collect()),
        ("|u1", entries().collect()),
    ];
    let request = Request { weights: Some("3".into()), ..asking(TargetKind::Classes, Some("2")) };
    for (dtype, bytes) in &layouts {
        for is_fortran in ["False", "True"] {
            let files = Files::new(&[("x.npy", npy(dtype, is_fortran, "5, 3", bytes))]);
            assert_eq!(files.check(&request, &[2, 3, 8]), Ok(5));
            assert_eq!(files.shares(&request, 2).remove(1).unwrap().rows_by_rank, [3, 2]);
        }
    }
}

#[test]
fn arrays_beside_a_text_follow_its_cuts() {
    let files = Files::new(&[("t.svm", "1:1 2:1 3:1 4:1\n1:2\n1:3\n1:4\n")]);
    let check = |targets: &[f64], weights: &[f64]| {
        let vector = |name, values: &[f64]| {
            files.beside(name, doubles(&format!("{},", values.len()), values))
        };
        let mut request = asking(TargetKind::Classes, Some(&vector("y.npy", targets)));
        request.weights = Some(vector("w.npy", weights));
        files.check_every_cut(&request)
    };
    assert_eq!(check(&[5.0, 5.0, 2.0, 9.0], &[1.0, 2.0, 3.0, 4.0]), Ok(4));
    assert!(check(&[5.0; 3], &[1.0; 4]).unwrap_err().contains("3 rows, but the features have 4"));
    assert!(check(&[5.0; 4], &[1.0, 1.0, -1.0, -1.0]).unwrap_err().contains("w.npy, row 3"));
}

#[test]
fn a_rank_with_another_file_of_the_same_name_is_refused() {
    let texts = ["1 1:1\n2 1:2\n", "1 1:1\n2 1:25\n"].map(|text| ("t.svm", Vec::from(text)));
    let arrays =
        [("2, 2", 4), ("3, 2", 6)].map(|(shape, n)| ("x.npy", doubles(shape, &[1.0; 6][..n])));
    for (files, target) in [(texts, None), (arrays, Some("1"))] {
        let (hosts, request) =
            (files.map(|file| Files::new(&[file])), asking(TargetKind::Numbers, target));
        let read = |comm: &Thread| read_share(&hosts[comm.rank()].paths, &request, comm);
        for share in on_threads(2, read).unwrap() {
            crate::assert_error(share, &["rank 1 does not see the file"]);
        }
    }
}

#[test]
fn levels_gaps_and_means_are_agreed() {
    let text = "a,c,y\n1,red,p\nNA,red,q\n4,,r\n2,blue,\n8,green,p\n3,blue,q\n";
    let files = Files::new(&[("t.csv", text)]);
    let request = |missing| Request { missing, ..asking(TargetKind::Classes, Some("y")) };
    assert_eq!(files.check_every_cut(&request(Missing::Drop)), Ok(3));
    assert_eq!(files.check_every_cut(&request(Missing::Mean)), Ok(5));
    assert!(files.check(&request(Missing::Error), &[2, 5]).unwrap_err().contains("line 3"));

    let table = |levels: usize| {
        let rows = (0..90).map(|row| format!("n{},{row}.5\n", row * levels / 90));
        Files::new(&[("t.csv", ["c,y\n".into()].into_iter().chain(rows).collect::<String>())])
    };
    assert_eq!(table(30).check(&regression("y"), &[2, 7]), Ok(90));
    assert!(table(90).check(&regression("y"), &[2, 7]).unwrap_err().contains("identifier"));
}

#[test]
fn a_sparse_matrix_is_shared_by_rows() {
    let text = "%%MatrixMarket matrix coordinate real general\n3 4 4\n3 1 5\n1 2 6\n3 4 7\n1 1 8\n";
    let files = Files::new(&[("x.mtx", text)]);
    let target = files.beside("y.npy", doubles("3,", &[1.0, 2.0, 3.0]));
    assert_eq!(files.check(&regression(&target), &[2, 3, 5]), Ok(3));
}

#[test]
fn parquet_files_are_shared_by_rows() {
    let files = Files::new(&[("1.parquet", GROUPS), ("2.parquet", GROUPS)]);
    let request = Request { missing: Missing::Mean, ..regression("y") };
    assert_eq!(files.check(&request, &[2, 3, 4, 11]), Ok(10));
    assert!(files.check(&regression("y"), &[2, 11]).unwrap_err().contains("row 2, column 1"));
}
