//! CSV dialects and malformed files.

use std::io::Read;

use sigtest_core::report::Table;
use sigtest_core::{Csv, Data, Result};
use sigtest_scenarios::assertions::assert_error_contains;

fn read_csv(csv: Csv, text: impl AsRef<[u8]>) -> Result<Data> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    csv.read(file.path())
}

fn read_canonical_csv() -> Data {
    read_csv(Csv::new(), "a,b\n1.5,2\n3,4\n").unwrap()
}

#[test]
fn equivalent_formatting_parses_to_same_data() {
    for text in [
        "\u{feff}a,b\r\n1.5,2\r\n3,4",
        "\n a , b \n\n1.5, 2\n,\n \n3 ,4\n\n",
        "\"a\",\"b\"\r\"1.5\",2\r3,4e0\r",
        "a,b,\n1.5,2,\n3,4,\n",
    ] {
        assert_eq!(read_csv(Csv::new(), text).unwrap(), read_canonical_csv(), "{text:?}");
    }
}

#[test]
fn dialects_are_detected() {
    for text in [
        "a;b\n1.5;2\n3;4\n",
        "a;b\n1,5;2\n3;4\n",
        "a\tb\n1,5\t2\n3\t4\n",
        "a|b\n1.5|2\n3|4\n",
        "a b\n1.5 2\n3 4\n",
        "    a    b\n  1.5    2\n    3    4\n",
        "# a b\n1.5 2\n3 4\n",
        "a,b\n\"1,5\",2\n3,4\n",
        "Run 7\na\tb\n1,5\t2,0\n3,0\t4,0\n",
        "sep=;\na;b\n1,5;2\n3;4\n",
        "My results\n\na,b\n1.5,2\n3,4\n",
        "My results,\na,b\n1.5,2\n3,4\n",
        "Results, run 7\n\na;b\n1,5;2\n3;4\n",
        "# exported, by hand\n# version 2\na,b\n1.5,2\n3,4\n",
        ",,\n,a,b\n,1.5,2\n,3,4\n",
        "a,b\n1.5,2,\n3,4,\n",
        "a,b\n150%,2\n3,4\n",
    ] {
        assert_eq!(read_csv(Csv::new(), text).expect(text), read_canonical_csv(), "{text:?}");
    }
}

#[test]
fn spaces_and_separators_in_names_do_not_change_the_dialect() -> Result<()> {
    for (text, names) in [
        ("body mass\n1.5\n3\n", &["body mass"][..]),
        ("mass/GeV;x\n1.5\n3\n", &["mass/GeV;x"]),
        ("name;mass, kg\nann;1,5\nbob;3,0\n", &["mass, kg"]),
    ] {
        let data = read_csv(Csv::new().ignore_text_columns(), text)?;
        assert_eq!(data, Data::from_rows([[1.5], [3.0]])?.with_column_names(names)?);
    }
    Ok(())
}

#[test]
fn encodings_and_gzip_are_decoded() -> Result<()> {
    let text = "\u{feff}Größe;Länge\n1,5;2\n3;4\n";
    let expected = read_canonical_csv().with_column_names(["Größe", "Länge"])?;
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big_endian = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let windows_1252: Vec<u8> = text.chars().skip(1).map(|c| c as u8).collect();
    let compress = |bytes: &[u8]| {
        let mut compressed = Vec::new();
        flate2::read::GzEncoder::new(bytes, Default::default())
            .read_to_end(&mut compressed)
            .unwrap();
        compressed
    };
    let two_members = [compress(&utf16[..20]), compress(&utf16[20..])].concat();
    for bytes in [&utf16, &big_endian, &windows_1252, &two_members] {
        assert_eq!(read_csv(Csv::new(), bytes)?, expected);
    }
    assert_error_contains(
        read_csv(Csv::new(), &two_members[..two_members.len() - 1]),
        &["truncated"],
    );
    assert_error_contains(read_csv(Csv::new(), &utf16[2..]), &["set_encoding"]);
    assert_eq!(read_csv(Csv::new().set_encoding("utf-16le"), &utf16[2..])?, expected);
    assert_error_contains(read_csv(Csv::new().set_encoding("utf-9"), text), &["\"utf-9\""]);

    // The first byte that is not ASCII is far from the start.
    let late = [b"id,x\n", &b"a,1\n".repeat(200_000)[..], b"Gr\xf6\xdfe,2\n"].concat();
    assert_eq!(read_csv(Csv::new().row_names(0), late)?.row_names().unwrap()[200_000], "Größe");
    Ok(())
}

#[test]
fn thousands_separators_need_evidence_or_a_setting() -> Result<()> {
    let expected = [1234.5, 1200.0, -2.5, 7.0];
    for text in [
        "a,b\n\"1,234.5\",\"1,200\"\n−2.5,7\n",
        "a;b\n1.234,5;1.200\n-2,5;7\n",
        "a;b\n1\u{a0}234,5;1\u{202f}200\n-2,5;7\n",
        "a;b\n1'234.5;1'200\n-2.5;7\n",
    ] {
        assert_eq!(read_csv(Csv::new(), text)?.values(), expected, "{text:?}");
    }
    let among_fractions = "a\n1.5\n\"1,234\"\n";
    assert_error_contains(read_csv(Csv::new(), among_fractions), &["line 3", "allow_thousands"]);
    assert_eq!(
        read_csv(Csv::new().allow_thousands_separators(), among_fractions)?.values(),
        [1.5, 1234.0]
    );

    let ambiguous = "a;b\n1.234;2\n3;4\n";
    assert_error_contains(
        read_csv(Csv::new(), ambiguous),
        &["line 2", "\"1.234\"", "decimal_point"],
    );
    assert_eq!(read_csv(Csv::new().decimal_point(), ambiguous)?.values()[0], 1.234);
    let thousands = Csv::new().decimal_comma().allow_thousands_separators();
    assert_eq!(read_csv(thousands, ambiguous)?.values()[0], 1234.0);
    assert_error_contains(read_csv(Csv::new(), "a;b\n1,5;2.5\n3;4\n"), &["\"1,5\""]);
    Ok(())
}

#[test]
fn last_row_is_dropped_only_if_labelled_and_a_sum() -> Result<()> {
    for (last_row, row_count) in [("Total,3,9", 2), ("Total,5,9", 3), ("c,3,9", 3)] {
        let text = format!("id,a,b\na,1,2\nb,2,3\n{last_row}\n,,\n");
        assert_eq!(read_csv(Csv::new().row_names("id"), text)?.rows(), row_count);
    }
    Ok(())
}

#[test]
fn rows_and_errors_keep_their_position_across_blocks() -> Result<()> {
    let rows: String = (0..200_000).map(|index| format!("{index},{}.5\r\n", index % 10)).collect();
    let data = read_csv(Csv::new(), format!("a,b\r\n{rows}"))?;
    assert!(data.column("a")? == Vec::from_fn(200_000, |index| index as f64));
    let error = read_csv(Csv::new(), format!("a,b\r\n{rows}1,<NA>\r\n{rows}x"));
    assert_error_contains(error, &["line 200002: row 200000 has no value in column \"b\""]);
    Ok(())
}

#[test]
fn saved_data_is_read_back_exactly() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let data = Data::from_rows([[0.1 + 0.2, -1e-300], [1e100, -7.0]])?
        .with_column_names(["a,\"b\"", "µ"])?
        .with_row_names(["two\nlines", "-1"])?
        .with_weights(vec![0.5, 2.0])?;
    data.save_csv(file.path())?;
    assert_eq!(Csv::new().weights("weight").read(file.path())?, data);
    Ok(())
}

#[test]
fn saved_text_is_never_a_formula() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let names = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =A1", "-2.5"];
    let data = Data::from_row_major(6, 1, vec![-1.0; 6])?.with_row_names(names)?;
    data.create_row_table().add_column("=b", [-1; 6])?.save_csv(file.path())?;
    let expected = ",'=b\n'=1+1,-1\n'+A1,-1\n'-A1,-1\n'@SUM(A1),-1\n' =A1,-1\n-2.5,-1\n";
    assert_eq!(std::fs::read_to_string(file.path())?, expected);
    Table::new(["", "=b"]).with_rows(names.map(|name| [name, "-1"])).save_csv(file.path())?;
    assert_eq!(std::fs::read_to_string(file.path())?, expected);
    assert_error_contains(data.create_row_table().add_column("a", [1]), &["expected 6, got 1"]);
    Ok(())
}

#[test]
fn explicit_settings_override_detection() {
    for (csv, text, message) in [
        (Csv::new().separator(b','), "a;b\n1.5;2\n3;4\n", "separator(b';')"),
        (Csv::new().decimal_point(), "a;b\n1,5;2\n3;4\n", "decimal_comma"),
        (Csv::new().skip_lines(0), "My results\na,b\n1.5,2\n3,4\n", "skip_lines(1)"),
    ] {
        assert_error_contains(read_csv(csv, text), &[message]);
    }
}

#[test]
fn errors_name_the_setting_that_resolves_them() {
    for (text, setting, csv) in [
        ("a,b\nkg,m\n1.5,2\n3,4\n", "skip_units_row", Csv::new().skip_units_row()),
        ("size,size\na,b\n1.5,2\n3,4\n", "skip_lines(1)", Csv::new().skip_lines(1)),
        ("a,kind,b\n1.5,x,2\n3,y,4\n", "Csv::ignore", Csv::new().ignore(["kind"])),
        (
            "a,b\n1.5,2\n9,NA\n3,4\n",
            "line 3: row 1 has no value in column \"b\"",
            Csv::new().drop_incomplete_rows(),
        ),
        (
            "a,c,b\r\n\r\n1.5,,2\r\n3,1,4\r\n",
            "line 3: row 0 has no value in column \"c\"",
            Csv::new().drop_incomplete_columns(),
        ),
    ] {
        assert_error_contains(read_csv(Csv::new(), text), &[setting]);
        assert_eq!(read_csv(csv, text).unwrap(), read_canonical_csv(), "{text:?}");
    }
}

#[test]
fn row_names_are_not_parsed_as_features() -> Result<()> {
    let named = read_canonical_csv().with_row_names([1, 2])?;
    assert_eq!(read_csv(Csv::new(), "\"\",a,b\n1,1.5,2\n2,3,4\n")?, named);
    assert_eq!(read_csv(Csv::new(), "\"a\" \"b\"\n\"1\" 1.5 2\n\"2\" 3 4\n")?, named);
    assert_error_contains(read_csv(Csv::new(), "a,b\n1,1.5,2\n2,3,4\n"), &["unnamed_first_column"]);
    assert_eq!(read_csv(Csv::new().unnamed_first_column(), "a,b\n1,1.5,2\n2,3,4\n")?, named);
    assert_eq!(
        read_csv(Csv::new().row_names("gene").transpose(), "gene,1,2\na,1.5,3\nb,2,4\n")?,
        named
    );
    Ok(())
}

#[test]
fn malformed_or_ambiguous_input_is_an_error() {
    assert_error_contains(read_csv(Csv::new(), "1.5,2\n3,4\n"), &["no_header"]);
    assert_eq!(
        read_csv(Csv::new().no_header(), "1.5,2\n3,4\n").unwrap().values(),
        read_canonical_csv().values()
    );
    assert_error_contains(read_csv(Csv::new(), "a,b\n1,2\n3\n"), &["line 3", "1 fields"]);
    assert_error_contains(read_csv(Csv::new(), "a,b\n1,2\n3,inf\n"), &["line 3", "\"b\""]);
    assert_error_contains(read_csv(Csv::new(), "a,b,\n1,2,\n3,4,5\n"), &["line 3"]);
    assert_error_contains(
        read_csv(Csv::new().decimal_comma().separator(b';'), "a;b\n1.000;2\n"),
        &["1.000"],
    );
    assert_error_contains(
        read_csv(Csv::new().ignore([1]), "a,b\n1,\"x\n2,\"y\"\n"),
        &["line 2", "quote"],
    );
    assert_error_contains(read_csv(Csv::new(), "a,b\n#VALUE!,2\n3,4\n"), &["line 2", "correct it"]);
    assert_error_contains(read_csv(Csv::new(), "1,2,\n3,4,\n"), &["no_header"]);
    assert_error_contains(
        read_csv(Csv::new().ignore(["note"]), "a,note\n1,\"5 inch\n2,b\n"),
        &["line 2", "quote"],
    );
    assert_eq!(
        read_csv(Csv::new().ignore(["note"]), "a,note\n1,\"5\ninch\"\n2,b\n").unwrap().values(),
        [1.0, 2.0]
    );
    for (csv, text) in [
        (Csv::new().ignore([2]), "5.1,3.5,setosa\n4.9,3.0,setosa\n"),
        (Csv::new().row_names(0), "s1,1.2,3\ns2,2.2,4\n"),
        (Csv::new(), "NA,1.5\n1,2\n"),
    ] {
        assert_error_contains(read_csv(csv, text), &["no_header"]);
    }
    assert_error_contains(
        read_csv(Csv::new(), "a\n\"1,234\"\n987\n"),
        &["thousands", "decimal_comma"],
    );
    for (csv, text) in [
        (Csv::new(), "Unnamed: 0,a,b\n0,1.5,2\n1,3,4\n"),
        (Csv::new().no_header().unnamed_first_column(), "\"1\",1.5,2\n\"2\",3,4\n"),
    ] {
        assert_eq!(read_csv(csv, text).unwrap().values(), read_canonical_csv().values());
    }
    assert_eq!(
        read_csv(Csv::new(), "...1,...2\n1.5,2\n3,4\n").unwrap().values(),
        read_canonical_csv().values()
    );
    for text in ["a,tags\n1,x;3\n2,y;4\n", "a,tags\n1,x 3\n2,y 4\n", "a;tags\n1,5;x\n2,5;y\n"] {
        assert_error_contains(read_csv(Csv::new(), text), &["\"tags\" holds text"]);
    }
    assert_error_contains(read_csv(Csv::new(), "a,b\n"), &["no rows"]);
    assert_error_contains(read_csv(Csv::new().weights("W"), "a,w\n1,2\n"), &["\"W\"", "\"w\""]);
    assert_error_contains(Data::from_csv("no-such-file.csv"), &["no-such-file.csv"]);
}

#[test]
fn missing_values_in_first_row_are_not_parsed_as_title() -> Result<()> {
    for text in ["x\nNA\n1\n2\n", ",a,b\nr1,NA,NA\nr2,1,2\nr3,3,4\n", ",a\nr1,\nr2,1\nr3,2\n"] {
        assert_eq!(read_csv(Csv::new().drop_incomplete_rows(), text)?.rows(), 2, "{text:?}");
    }
    assert_eq!(read_csv(Csv::new(), "\"\";a;b\nr1;1,5;2,5\n")?.values(), [1.5, 2.5]);
    Ok(())
}

#[test]
fn text_column_aligns_with_retained_rows() -> Result<()> {
    let (file, csv) = (tempfile::NamedTempFile::new().unwrap(), Csv::new().drop_incomplete_rows());
    std::fs::write(file.path(), "a,label\n1,0\n2,NA\nNA,0\n3,1\n").unwrap();
    assert_error_contains(csv.read_text(file.path(), "label"), &["Csv::ignore"]);
    let ignoring = csv.clone().ignore(["label"]);
    assert_eq!(ignoring.read(file.path())?.column("a")?, [1.0, 2.0, 3.0]);
    assert_eq!(ignoring.read_text(file.path(), "label")?, ["0", "NA", "1"]);
    std::fs::write(file.path(), "label\n1\n2\n").unwrap();
    assert_eq!(csv.read_text(file.path(), "label")?, ["1", "2"]);
    Ok(())
}
