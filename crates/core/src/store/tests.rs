//! Format versions, checksums and file replacement.

use std::assert_matches;

use serde_json::Value;

use super::*;
use crate::{Interval, Valley};

const VALUE: &str = r#"{"name":"é \" \\","list":[1.0,1e-7,9007199254740993,null,true,false]}"#;
/// The checksums of `VALUE`, computed independently with zlib.
const FORMAT_1_CHECKSUM: u32 = 884_683_917;
const FORMAT_2_CHECKSUM: u32 = 533_422_499;

fn load_envelope(format: u32, checksum: u32, value: &str) -> Result<Value> {
    from_json(&format!(
        "\u{feff}{{\n  \"format\": {format}, \"checksum\": {checksum}, \"value\": {value}\n}}\n"
    ))
}

#[test]
fn every_format_loads_when_indented_and_rejects_changed_values() {
    let expected: Value = serde_json::from_str(VALUE).unwrap();
    for (format, checksum) in [(1, FORMAT_1_CHECKSUM), (2, FORMAT_2_CHECKSUM)] {
        for value in [VALUE, &VALUE.replace(',', ",\r\n\t").replace(':', ": ")] {
            assert_eq!(load_envelope(format, checksum, value).unwrap(), expected);
        }
        for (old, new) in
            [("é ", "é"), ("1.0", "1.1"), ("993", "992"), ("true", "false"), ("1e-7", "1e999")]
        {
            let result = load_envelope(format, checksum, &VALUE.replace(old, new));
            assert_matches!(result, Err(Error::Damaged { .. }));
        }
    }
}

#[test]
fn format_2_checksum_ignores_key_order_and_notation() {
    let rewritten = r#"{"list":[1,1e-07,9007199254740993,null,true,false],"name":"\u00e9 \" \\"}"#;
    assert_matches!(load_envelope(2, FORMAT_2_CHECKSUM, rewritten), Ok(_));
}

#[test]
fn unknown_format_versions_are_rejected() {
    assert_matches!(load_envelope(0, 0, "1"), Err(Error::Damaged { .. }));
    assert_matches!(
        load_envelope(FORMAT + 1, 0, "1"),
        Err(Error::FormatVersion { supported: FORMAT, .. })
    );
}

#[test]
fn another_type_is_rejected_even_if_it_has_the_required_fields() -> Result<()> {
    let text = to_json(&serde_json::json!({"dip": 0.1, "p_value": 0.5, "statistic": 1.0}))?;
    assert_matches!(from_json::<Valley>(&text), Err(Error::Json(_)));
    assert_matches!(from_json::<Interval>(&text), Err(Error::Json(_)));
    Ok(())
}

/// Runs itself in a child process whose file size limit is smaller than the value that it saves.
#[cfg(unix)]
#[test]
fn failed_save_leaves_the_earlier_file_intact() -> Result<()> {
    const PATH_VARIABLE: &str = "SIGTEST_FAILED_SAVE_PATH";
    if let Some(path) = std::env::var_os(PATH_VARIABLE) {
        assert_matches!(
            save(&vec![0.5; 10_000], path),
            Err(Error::File { source, .. }) if source.kind() == std::io::ErrorKind::FileTooLarge
        );
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let path = directory.path().join("model.json");
    save(&[1.0], &path)?;
    let output = std::process::Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 4; exec "$0" failed_save_leaves"#])
        .arg(std::env::current_exe()?)
        .env(PATH_VARIABLE, &path)
        .output()?;
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
    assert_eq!(load::<Vec<f64>>(&path)?, [1.0]);
    assert_eq!(directory.path().read_dir()?.count(), 1, "a temporary file remains");
    Ok(())
}

#[cfg(unix)]
#[test]
fn save_keeps_permissions_and_symbolic_links() -> Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir()?;
    let [path, link_path, reference_path] =
        ["model", "link", "reference"].map(|name| directory.path().join(name));
    save(&1, &path)?;
    assert_eq!(
        path.metadata()?.permissions(),
        std::fs::File::create(reference_path)?.metadata()?.permissions()
    );

    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640))?;
    symlink(&path, &link_path)?;
    save(&2, &link_path)?;
    assert!(link_path.is_symlink());
    assert_eq!(load::<u32>(&path)?, 2);
    assert_eq!(path.metadata()?.permissions().mode() & 0o777, 0o640);
    Ok(())
}
