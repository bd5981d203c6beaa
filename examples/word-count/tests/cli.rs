//! The program, as a user runs it.

use std::fs;
use std::process::{Command, Output};

fn word_count(arguments: &[&str]) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(
        directory.path().join("a"),
        "the rain\r\n\r\n in  the\tplain",
    )
    .unwrap();
    fs::write(directory.path().join("b"), "the rain\n").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_word-count"));
    command.current_dir(&directory).args(arguments);
    command.output().unwrap()
}

#[test]
fn each_word_is_printed_once_with_its_count_over_all_files() {
    let output = word_count(&["a", "b"]);
    assert!(output.status.success(), "{output:?}");
    let mut lines = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines());
    lines.sort_unstable();
    let counts = [("in", 1), ("plain", 1), ("rain", 2), ("the", 3)];
    assert_eq!(lines, counts.map(|count| format!("{count:?}")));
}

#[test]
fn a_missing_file_is_an_error_and_nothing_is_counted() {
    let output = word_count(&["a", "missing"]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("cannot read missing"), "{error}");
}

#[test]
fn with_state_a_second_run_adds_to_the_first() {
    let state = tempfile::tempdir().unwrap();
    let state = state.path().to_str().unwrap();
    word_count(&["--state", state, "b"]);
    let output = word_count(&["b", &format!("--state={state}")]);
    assert!(
        str::from_utf8(&output.stderr)
            .unwrap()
            .contains("resuming after transaction")
    );
    assert!(
        str::from_utf8(&output.stdout)
            .unwrap()
            .contains(r#"("the", 2)"#)
    );
}
