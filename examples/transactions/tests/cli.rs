//! The program, as a user runs it.

use std::process::Command;

const PRINTED: &str = "\
transaction 1, attempt 0: update [1, 4, 9, 16, 25]
transaction 1: commit [1, 4, 9, 16, 25]
transaction 2, attempt 0: update [36, 49, 64, 81, 100] fails
transaction 2, attempt 1: update [36, 49, 64, 81, 100]
transaction 2: commit [36, 49, 64, 81, 100]
transaction 3, attempt 0: update [121, 144, 169, 196, 225]
transaction 3: commit [121, 144, 169, 196, 225]
transaction 4, attempt 0: update [256, 289, 324, 361, 400]
transaction 4: commit [256, 289, 324, 361, 400]
transaction 5, attempt 0: update [441, 484, 529, 576, 625]
transaction 5: commit [441, 484, 529, 576, 625]
";

#[test]
fn every_run_replays_batch_2_commits_in_order_and_leaves_no_file() {
    let directory = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let mut command = Command::new(env!("CARGO_BIN_EXE_transactions"));
        let output = command.current_dir(&directory).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stdout), PRINTED);
        assert_eq!(directory.path().read_dir().unwrap().count(), 0);
    }
}
