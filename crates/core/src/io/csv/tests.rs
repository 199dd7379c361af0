//! Inputs that can be read only once.

use std::assert_matches;

use super::*;

const UNCLOSED_QUOTE: &str = "x,note\n1,a\n2,\"b\n3,c\n4,d\n";

#[cfg(unix)]
fn read_fifo(settings: Csv, text: &'static str) -> Result<Data> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("input.csv");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let writer_path = path.clone();
    std::thread::spawn(move || std::fs::write(writer_path, text));
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(settings.read(path)));
    receiver.recv_timeout(std::time::Duration::from_secs(60)).expect("`Csv::read` timed out")
}

#[cfg(unix)]
#[test]
fn fifo_gives_the_same_values_and_errors_as_a_file() {
    assert_eq!(read_fifo(Csv::new(), "a\n1\n2\n").unwrap().values(), [1.0, 2.0]);
    assert_matches!(
        read_fifo(Csv::new().ignore(["note"]), UNCLOSED_QUOTE),
        Err(Error::Csv { line: 3, problem: CsvProblem::OpenQuote, .. })
    );
    assert_matches!(
        read_fifo(Csv::new(), "a,b\r\n\r\n1,x\r\n2,y\r\n"),
        Err(Error::Csv { line: 3, problem: CsvProblem::TextColumn { .. }, .. })
    );
    assert_matches!(
        read_fifo(Csv::new(), "a,b\n1,x\n2,3\n"),
        Err(Error::Csv { line: 2, problem: CsvProblem::NotANumber { .. }, .. })
    );
}

#[cfg(target_os = "linux")]
#[test]
fn unclosed_quote_in_a_pipe_is_an_error() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(UNCLOSED_QUOTE.as_bytes()).unwrap();
    drop(writer);
    assert_matches!(
        Csv::new().ignore(["note"]).read(format!("/dev/fd/{}", reader.as_raw_fd())),
        Err(Error::Csv { line: 3, problem: CsvProblem::OpenQuote, .. })
    );
}

#[test]
fn byte_order_mark_is_removed_across_short_reads() {
    let input = b"\xef".chain(&b"\xbb\xbf"[..]).chain(&b"a\n1\n"[..]);
    assert_eq!(Csv::new().read_from(input).unwrap().column("a").unwrap(), [1.0]);
}

#[test]
fn quotes_and_line_numbers_are_tracked_across_buffer_boundaries() {
    let settings = Csv::new().ignore(["note"]);
    let long_row = format!("2,\"{}\"\r\n", "long\n".repeat(40_000));
    let text = format!("x,note\r\n{}{long_row}", "1,\"a\nb\"\r\n".repeat(30_000));
    assert_eq!(settings.read_from(text.as_bytes()).unwrap().rows(), 30_001);
    assert_matches!(
        settings.read_from(format!("{text}\r\n3,\"c\n4,d\n").as_bytes()),
        Err(Error::Csv { line: 100_004, problem: CsvProblem::OpenQuote, .. })
    );
}

#[test]
fn stream_failure_is_an_error_and_not_the_end_of_the_data() {
    struct FailingReader;
    impl Read for FailingReader {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::Error::other("truncated archive"))
        }
    }
    assert_matches!(Csv::new().read_from(b"a\n1\n".chain(FailingReader)), Err(Error::Io(_)));
    let error = Csv::new().read_from(std::io::empty()).unwrap_err();
    assert!(error.to_string().starts_with("<input>, line 1: there are no rows"), "{error}");
}
