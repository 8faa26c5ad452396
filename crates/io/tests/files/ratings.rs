//! Tables of users, items and ratings.

use fenchel_io::{Dialect, RatingColumns, Ratings, Result, read_ratings};

use crate::assert_error;

const BODY: &str = "007,Alien,4.5\n12345678901234567890,Apollo 13,3\n007,Apollo 13,0\n7,Été,1\n";

pub fn rated() -> RatingColumns {
    RatingColumns { needs_rating: true, ..RatingColumns::default() }
}

pub fn read_as(name: &str, contents: impl AsRef<[u8]>, columns: &RatingColumns) -> Result<Ratings> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), contents).unwrap();
    read_ratings(&[folder.path().join(name)], &Dialect::default(), columns)
}

fn read(text: &str, columns: &RatingColumns) -> Result<Ratings> {
    read_as("r.txt", text, columns)
}

#[track_caller]
fn assert_pairs(ratings: &Ratings, case: &str) {
    assert_eq!(ratings.users, ["007", "12345678901234567890", "7"], "{case}");
    assert_eq!(ratings.items, ["Alien", "Apollo 13", "Été"], "{case}");
    assert_eq!(ratings.rows, [0, 1, 0, 2], "{case}");
    assert_eq!(ratings.columns, [0, 1, 1, 2], "{case}");
}

/// `BODY` with each row rewritten.
fn rewritten(row: impl Fn(usize, &str, &str, &str) -> String) -> String {
    let fields = BODY.lines().map(|line| line.split(',').collect::<Vec<_>>());
    fields.enumerate().map(|(at, f)| row(at, f[0], f[1], f[2]) + "\n").collect()
}

#[test]
fn layouts_give_the_same_ratings() {
    let stamped = BODY.replace('\n', ",978300760\n");
    let cases = [
        BODY.to_owned(),
        format!("user,item,rating\n{BODY}"),
        format!("who,what,liking\n{BODY}").replace('\n', "\r\n,,\r\n"),
        format!("Survey of 2020\n\nwho,what,liking\n{BODY}"),
        format!("userId,movieId,rating,timestamp\n{stamped}"),
        format!("User-ID,title,Score,date\n{stamped}"),
        stamped.replace(',', "::"),
        stamped.replace(',', "\t"),
        BODY.replace(',', " ; ").replace('.', ","),
        "stars,product,customer_id\n".to_owned() + &rewritten(|_, u, i, r| format!("{r},{i},{u}")),
        ",a,b,c\n".to_owned() + &rewritten(|at, u, i, r| format!("{at},{u},{i},{r}")),
        "\"a\" \"b\" \"c\"\n".to_owned()
            + &rewritten(|at, u, i, r| format!("\"{at}\" \"{u}\" \"{i}\" {r}")),
    ];
    for case in cases {
        let ratings = read(&case, &rated()).unwrap_or_else(|e| panic!("{case}: {e}"));
        assert_pairs(&ratings, &case);
        assert_eq!(ratings.values, [4.5, 3.0, 0.0, 1.0], "{case}");
        let pairs =
            read(&case, &RatingColumns::default()).unwrap_or_else(|e| panic!("{case}: {e}"));
        assert_pairs(&pairs, &case);
        assert_eq!((pairs.values.len(), pairs.names.len()), (0, 2), "{case}");
    }
}

#[test]
fn columns_are_chosen_and_the_rest_noted() {
    let text = "n,a,b,c\n".to_owned() + &rewritten(|at, u, i, r| format!("{at},{r},{i},{u}"));
    let [user, item, rating] = ["C", "3", "a"].map(|name| Some(name.to_owned()));
    let ratings = read(&text, &RatingColumns { user, item, rating, ..rated() }).unwrap();
    assert_pairs(&ratings, &text);
    assert_eq!(ratings.names, ["c", "b", "a"]);
    assert!(ratings.notes[0].ends_with("passing over the column \"n\""), "{:?}", ratings.notes);

    let text = "n,a,b,c\n".to_owned() + &rewritten(|at, u, i, r| format!("{at},{u},{i},{r}"));
    assert_pairs(
        &read(&text, &RatingColumns { ignore: vec!["n".into()], ..rated() }).unwrap(),
        &text,
    );
    let wide = read("Alien,Brazil,Casablanca,Dune\n1,2,3,4\n5,3,1,2\n", &rated()).unwrap();
    assert!(wide.notes[1].contains("a column for each item"), "{:?}", wide.notes);
}

#[test]
fn a_first_row_of_text_is_not_lost_as_a_header() {
    let ratings = read("ann,x,NA\nbob,x,\nann,y,2\nbob,y,3\ncy,y,1\n", &rated()).unwrap();
    assert!(ratings.values[..2].iter().all(|value| value.is_nan()));
    assert_eq!(ratings.values[2..], [2.0, 3.0, 1.0]);
    assert!(ratings.notes[1].contains("2 of the 5 rows"), "{:?}", ratings.notes);
    let pairs = RatingColumns::default();
    assert_eq!(read("ann,Apollo 13\nann,Rocky 2\n", &pairs).unwrap().rows, [0, 0]);
    assert_error(read("ann,x\nbob,y\n", &pairs), &["--header or --no-header"]);
}

#[test]
fn faults_and_doubts_are_named() {
    let cases: &[(&str, &[&str])] = &[
        ("", &["empty"]),
        ("user,item,rating\n", &["no rows"]),
        ("user,item,rating\na,x,1\nb,y,inf\n", &["line 3, column 3", "\"inf\" is not a finite"]),
        ("user,item,rating\na,x,1\nb,y,good\n", &["line 3, column 3", "\"good\" is not a number"]),
        ("user,item,rating\na,x,1\nb, ,2\n", &["line 3, column 2 (\"item\")", "blank"]),
        ("1::2::3\n1::3::x\n2::2::4\n", &["line 2, column 3", "\"x\""]),
        ("user,item\na,x\n", &["--rating"]),
        ("user,item,rating,score\na,x,1,2\n", &["\"rating\", \"score\"", "--rating"]),
        ("user,Alien,Brazil,Casablanca\na,1,2,3\n", &["--item, --rating", "melt"]),
        (",Alien,Brazil,Casablanca,Dune\n0,1,,3,4\n1,2,2,,1\n", &["blank", "melt"]),
        ("id,Kunde,Ware,Note\n0,a,x,1\n1,a,y,2\n2,b,x,3\n3,b,y,4\n", &["an index", "--user"]),
        ("0,a,x,1\n1,a,y,2\n2,b,x,3\n3,b,y,4\n", &["an index", "--user"]),
    ];
    for (text, parts) in cases {
        assert_error(read(text, &rated()), parts);
    }
}

#[test]
fn ids_keep_their_numbers_across_blocks() {
    let user = |row: usize| format!("{}{}", "user, ".repeat(row % 1009 % 2), row % 1009);
    let item = |row: usize| (row * row % 5003).to_string().repeat(1 + row % 3);
    // An escaped quote sends a row to the general parser once its first id has been noted.
    let remark = |row: usize| if row % 9000 == 17 { "\"a\"\"b\"" } else { "" };
    let line = |row| format!("\"{}\",{},{},{}\n", user(row), item(row), row % 5, remark(row));
    let text: String =
        ["user,item,rating,remark\n".into()].into_iter().chain((0..40_000).map(line)).collect();
    let ratings = read(&text, &rated()).unwrap();
    assert!(ratings.users.iter().cloned().eq((0..1009).map(user)));
    for row in 0..40_000 {
        assert_eq!(ratings.rows[row] as usize, row % 1009);
        assert_eq!(ratings.items[ratings.columns[row] as usize], item(row));
        assert_eq!(ratings.values[row], (row % 5) as f64);
    }
}

#[test]
fn ids_of_every_length_differ_by_any_one_byte() {
    let id = |length: usize, at| (0..length).map(|k| if k == at { 'b' } else { 'a' }).collect();
    let ids: Vec<String> =
        (1..20).flat_map(|length| (0..=length).map(move |at| id(length, at))).collect();
    let rows: String = ids.iter().map(|id| format!("{id},x,1\n")).collect();
    let ratings = read(&format!("user,item,rating\n{rows}{rows}"), &rated()).unwrap();
    assert_eq!(ratings.users, ids);
    assert!(ratings.rows.into_iter().eq((0..ids.len() as u32).chain(0..ids.len() as u32)));
}
