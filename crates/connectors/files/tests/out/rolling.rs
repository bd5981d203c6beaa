//! When files appear, and what happens when the directory is not as it should be.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rainband::files::write;
use rainband::{Failure, Guarantee, Running, Topology};
use rainband_rig::wait_for;

use crate::{Given, Scratch, visible};

fn lines(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}

fn draft_holds(scratch: &Scratch, text: &str) {
    let hidden = scratch.path("out/.rainband/part");
    wait_for("it is committed", || {
        let ledger = fs::read_to_string(hidden.join("0.head")).unwrap_or_default();
        ledger.contains(&format!("\"length\":{},", text.len()))
    });
    assert_eq!(fs::read_to_string(hidden.join("0.1.draft")).unwrap(), text);
}

fn stop(running: Running) {
    running.stop();
    running.wait().unwrap();
}

/// Leaves `0` and `1` committed in a hidden file, as a crash would.
fn fail_after_two(scratch: &Scratch) {
    let (t, input) = (Topology::new(), Given::of(0..2).endless());
    t.threads(1).state(scratch.path("state"));
    let numbers = t.source("in", input.clone());
    numbers.sink("part", write(scratch.out()));
    numbers.for_each("fail", |&n: &u32| match n {
        2 => Err(Failure::stop("a test")),
        _ => Ok(()),
    });
    let running = t.start().unwrap();
    draft_holds(scratch, "0\n1\n");
    input.add([2]);
    running.wait().unwrap_err();
    assert!(scratch.texts().is_empty());
}

/// A run that has written `0` to a draft, and waits for more.
fn start_a_draft() -> (Scratch, Given<u32>, rainband_core::Running) {
    let (scratch, input) = (Scratch::new(), Given::of([0]).endless());
    let running = scratch
        .topology(input.clone(), write(scratch.out()))
        .start()
        .unwrap();
    draft_holds(&scratch, "0\n");
    (scratch, input, running)
}

#[test]
fn a_file_spans_transactions_and_is_hidden_until_the_run_ends() {
    let (scratch, input, running) = start_a_draft();
    input.add([1]);
    draft_holds(&scratch, "0\n1\n");
    assert!(scratch.texts().is_empty());
    stop(running);
    assert_eq!(scratch.texts(), ["0\n1\n"]);
}

#[test]
fn a_file_rolls_by_age_with_no_more_input() {
    let (scratch, input) = (Scratch::new(), Given::of([0]).endless());
    let sink = write(scratch.out()).roll_after(Duration::from_millis(20));
    let running = scratch.topology(input.clone(), sink).start().unwrap();
    wait_for("the first appears", || scratch.texts() == ["0\n"]);
    fs::remove_file(scratch.path("out/part-0000-0000000001.txt")).unwrap();
    input.add([1]);
    wait_for("the second appears", || scratch.texts() == ["1\n"]);
    stop(running);
    assert_eq!(
        Vec::from_iter(visible(&scratch.out()).into_keys()),
        ["part-0000-0000000002.txt"]
    );
}

#[test]
fn files_roll_by_size_within_a_transaction_and_sort_in_order() {
    let scratch = Scratch::new();
    scratch
        .run(0..3000, write(scratch.out()).roll_at(1000))
        .unwrap();
    let texts = scratch.texts();
    assert_eq!(texts.concat(), lines(0..3000));
    assert!(texts.iter().all(|text| text.len() <= 1000));
    // The last file of each of the three transactions may be short.
    assert!(texts.iter().filter(|text| text.len() < 930).count() <= 3);
}

#[test]
fn a_record_over_the_size_gets_a_file_of_its_own() {
    let scratch = Scratch::new();
    scratch
        .run([1, 1234567, 2, 3], write(scratch.out()).roll_at(4))
        .unwrap();
    assert_eq!(scratch.texts(), ["1\n", "1234567\n", "2\n3\n"]);
}

#[test]
fn the_next_run_publishes_what_was_committed_and_no_more() {
    let scratch = Scratch::new();
    fail_after_two(&scratch);
    fs::write(
        scratch.path("out/.rainband/part/0.1.draft"),
        "0\n1\nhalf a comm",
    )
    .unwrap();
    scratch
        .run(0..4, write(scratch.out()).json_lines())
        .unwrap();
    let expected = [
        ("part-0000-0000000001.txt", "0\n1\n"),
        ("part-0000-0000000002.jsonl", "2\n3\n"),
    ];
    assert_eq!(
        visible(&scratch.out()),
        expected
            .map(|(name, text)| (name.into(), text.into()))
            .into()
    );
}

#[test]
fn a_hidden_file_that_has_lost_bytes_is_not_published() {
    let scratch = Scratch::new();
    fail_after_two(&scratch);
    fs::write(scratch.path("out/.rainband/part/0.1.draft"), "0\n").unwrap();
    let error = scratch
        .run(0..2u32, write(scratch.out()))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("0.1.draft has 2 bytes, and 4 were committed"),
        "{error}"
    );
    assert!(scratch.texts().is_empty());
}

#[test]
fn files_from_before_are_never_overwritten() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.out()).unwrap();
    fs::write(scratch.path("out/part-0000-0000000001.txt"), "old\n").unwrap();
    scratch.run([7], write(scratch.out())).unwrap();
    assert_eq!(scratch.texts(), ["old\n", "7\n"]);

    fs::write(scratch.path("out/part-0000-0000000003.txt"), "foreign\n").unwrap();
    let error = scratch
        .run([7, 8], write(scratch.out()))
        .unwrap_err()
        .to_string();
    assert!(error.contains("0000000003.txt is in the way"), "{error}");
}

#[test]
fn two_sinks_share_a_directory() {
    let (scratch, t) = (Scratch::new(), Topology::new());
    t.threads(1).state(scratch.path("state"));
    let numbers = t.source("in", Given::of([1]));
    numbers.sink("a", write(scratch.out()));
    numbers.sink("../b", write(scratch.out()));
    t.run().unwrap();
    let names = Vec::from_iter(visible(&scratch.out()).into_keys());
    assert_eq!(
        names,
        ["%2E%2E%2Fb-0000-0000000001.txt", "a-0000-0000000001.txt"]
    );
}

#[test]
fn it_works_without_transactions() {
    let (scratch, t) = (Scratch::new(), Topology::new());
    t.threads(1).guarantee(Guarantee::AtLeastOnce);
    t.source("in", Given::of(0..3000))
        .sink("part", write(scratch.out()));
    t.run().unwrap();
    assert_eq!(scratch.texts(), [lines(0..3000)]);
}

#[test]
fn a_wrong_directory_fails_at_start() {
    let scratch = Scratch::new();
    fs::write(scratch.path("file"), "").unwrap();
    for (path, cause) in [
        ("file", "Not a directory"),
        ("no/out", "its parent directory does not exist"),
    ] {
        let topology = scratch.topology(Given::of([1]), write(scratch.path(path)));
        let error = topology.start().err().unwrap().to_string();
        assert!(error.contains(&format!("{path}: {cause}")), "{error}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_tried_again_and_doubles_nothing() {
    let (scratch, input, running) = start_a_draft();
    let next_ledger = scratch.path("out/.rainband/part/0.next");
    std::os::unix::fs::symlink("/dev/full", &next_ledger).unwrap();
    input.add([1]);
    wait_for("it shows the trouble", || {
        let trouble = running.summary().transactions.unwrap().trouble;
        trouble.is_some_and(|trouble| trouble.contains("No space left"))
    });
    fs::remove_file(next_ledger).unwrap();
    stop(running);
    assert_eq!(scratch.texts(), ["0\n1\n"]);
}

#[test]
fn a_ledger_of_version_1_is_read_and_a_later_one_is_refused() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/out/fixtures/ledger-v1.json");
    let ledger = fs::read_to_string(fixture).unwrap();
    let adopt = |ledger: &str| {
        let (scratch, t) = (Scratch::new(), Topology::new());
        let hidden = scratch.path("out/.rainband/part");
        fs::create_dir_all(&hidden).unwrap();
        // Of a writer that this run does not have.
        fs::write(hidden.join("5.head"), ledger).unwrap();
        fs::write(hidden.join("5.2.draft"), "full\n").unwrap();
        fs::write(hidden.join("5.3.draft"), "last\nmore").unwrap();
        t.threads(1).state(scratch.path("state"));
        t.source("in", Given::of([1]))
            .sink("part", write(scratch.out()))
            .adopt();
        t.run().map(|_| scratch.texts())
    };
    assert_eq!(adopt(&ledger).unwrap(), ["1\n", "full\n", "last\n"]);
    let error = adopt(&ledger.replace("\"version\":1", "\"version\":2"))
        .unwrap_err()
        .to_string();
    assert!(
        error.ends_with("5.head has version 2, and this build reads 1"),
        "{error}"
    );
}

#[test]
fn large_transactions_are_staged_and_share_a_file_unless_they_half_fill_one() {
    let record = |number: u32| format!("{number:02999}");
    // Each of the three transactions has 3 MB.
    for (limit, files) in [(20_000_000, vec![9]), (5_000_000, vec![3, 3, 3])] {
        let scratch = Scratch::new();
        let hidden = scratch.path("out/.rainband/part");
        fs::create_dir_all(&hidden).unwrap();
        fs::write(hidden.join("1-0-0-7-0.staged"), "left from a crash\n").unwrap();
        let t = scratch.topology(
            Given::of((0..3000).map(record)),
            write(scratch.out()).roll_at(limit),
        );
        let stored = t.run().unwrap().transactions.unwrap().stored_bytes;
        assert!(stored < 1_000_000, "{stored} bytes were stored");
        let texts = scratch.texts();
        assert!(texts.concat() == String::from_iter((0..3000).map(|number| record(number) + "\n")));
        assert_eq!(
            Vec::from_iter(texts.iter().map(|text| text.len() / 1_000_000)),
            files
        );
        assert_eq!(
            Vec::from_iter(visible(&hidden).into_keys()),
            ["0.head", "0.lock"]
        );
    }
}
