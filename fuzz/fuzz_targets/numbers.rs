//! Decimal numbers: every path, with either mark, must give the standard library's bits.
#![no_main]

use fenchel_fuzz::file;
use fenchel_io::{DecimalMark, Dialect, Features, Request};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let spell = |byte: &u8| b"0123456789.-+e0;"[usize::from(byte % 16)] as char;
    let text: String = bytes.iter().map(spell).collect();
    let is_number = |field: &&str| field.len() <= 60 && field.parse().is_ok_and(f64::is_finite);
    // The SIMD path needs this much text before a field.
    let zero = "0".repeat(32);
    let fields: Vec<_> = [&*zero].into_iter().chain(text.split(';').filter(is_number)).collect();
    for (mark, spelled) in [(DecimalMark::Point, "."), (DecimalMark::Comma, ",")] {
        let table = file("numbers.csv", fields.join(";").replace('.', spelled).as_bytes());
        let (delimiter, decimal, header) = (Some(b';'), Some(mark), Some(false));
        let dialect = Dialect { delimiter, decimal, header, ..Dialect::default() };
        // A column of nothing but the likes of "1," would be taken for text.
        let numeric = (1..=fields.len()).map(|column| column.to_string()).collect();
        let request = Request { dialect, numeric, ..Request::default() };
        let data = fenchel_io::read(&[table], &request).unwrap();
        let Features::Dense { values, .. } = data.features else { panic!("{text} is no table") };
        assert_eq!(values.len(), fields.len());
        for (value, field) in values.iter().zip(&fields) {
            assert_eq!(value.to_bits(), field.parse::<f64>().unwrap().to_bits(), "{field}");
        }
    }
});
