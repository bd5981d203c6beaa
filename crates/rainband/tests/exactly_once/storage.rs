//! The state directory: its lock, damage to it, and its size.

use std::fs;
use std::path::{Path, PathBuf};

use rainband::testing::TestRun;
use rainband::{Collected, PerKey, Topology};
use tempfile::TempDir;

use crate::kit::*;
use crate::support::*;

fn summing(directory: &Path, end: u32) -> (Topology, Collected<(u32, u32)>) {
    let t = stored_in(directory);
    let sums = add_up(*t.source("numbers", numbers(0..end)), |_| Ok(()));
    (t, sums)
}

/// A directory with the sums of `0..20`, its manifest, and its last transaction's file.
fn filled() -> (TempDir, PathBuf, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    complete(summing(directory.path(), 20).0);
    let files = fs::read_dir(&directory).unwrap().map(|f| f.unwrap().path());
    let last = files.filter(|file| file.extension() == Some("txn".as_ref()));
    let manifest = directory.path().join("manifest");
    (directory, manifest, last.max().unwrap())
}

fn name(file: &Path) -> &str {
    file.file_name().unwrap().to_str().unwrap()
}

#[track_caller]
fn assert_resumes(directory: &TempDir) {
    let (t, sums) = summing(directory.path(), 30);
    assert!(stats(&complete(t)).resumed_after > 0);
    assert_eq!(sorted(sums.take()), sums_of(0..30));
}

#[test]
fn a_directory_has_one_user_at_a_time() {
    let (directory, ..) = filled();
    let t = stored_in(&directory);
    let input = Input::new(1);
    input.send(0..20);
    add_up(*t.source("numbers", input.source()), |_| Ok(()));
    let first = start(t);
    let error = refusal(summing(directory.path(), 30).0);
    assert_says(&error, &[directory.path().to_str().unwrap(), "in use"]);
    input.send(20..25);
    first.settle();
    assert_eq!(stats(&first.summary()).decided, 1);
    kill(first);
    assert_resumes(&directory);
}

#[test]
fn a_flipped_bit_anywhere_is_named_and_the_repaired_file_resumes() {
    let (directory, manifest, last) = filled();
    // A refused run may rewrite the manifest, so that goes first.
    for file in [manifest, last] {
        let good = fs::read(&file).unwrap();
        let places = (0..good.len()).filter(|at| at % 37 == 0 || good.len() - at < 40);
        for at in places {
            let mut bad = good.clone();
            bad[at] ^= 1;
            fs::write(&file, bad).unwrap();
            let error = refusal(summing(directory.path(), 30).0);
            assert_says(&error, &[name(&file), "is damaged"]);
        }
        fs::write(&file, good).unwrap();
    }
    assert_resumes(&directory);
}

#[test]
fn a_file_that_is_cut_short_missing_or_of_an_unknown_version_is_named() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let newer = |mut bytes: Vec<u8>| {
        let version = bytes.iter().position(u8::is_ascii_digit)?;
        bytes[version] = b'9';
        Some(bytes)
    };
    let damages: [(Damage, &str); 4] = [
        (|bytes| Some(bytes[..bytes.len() - 1].into()), "cut short"),
        (|_| Some(Vec::new()), "is damaged"),
        (|_| None, "is missing"),
        (newer, "has format version 9"),
    ];
    let (directory, manifest, last) = filled();
    for file in [manifest, last] {
        let good = fs::read(&file).unwrap();
        for (damage, what) in damages {
            match damage(good.clone()) {
                Some(bytes) => fs::write(&file, bytes).unwrap(),
                None => fs::remove_file(&file).unwrap(),
            }
            let error = refusal(summing(directory.path(), 30).0);
            assert_says(&error, &[name(&file), what]);
        }
        fs::write(&file, good).unwrap();
    }
    assert_resumes(&directory);
}

#[test]
fn a_file_from_other_state_is_named() {
    let ((directory, _, last), (_other, _, foreign)) = (filled(), filled());
    fs::copy(foreign, &last).unwrap();
    let error = refusal(summing(directory.path(), 30).0);
    assert_says(&error, &[name(&last), "belongs to other state"]);
}

#[test]
fn a_last_write_that_was_torn_or_never_decided_is_cleared_away() {
    for is_torn in [true, false] {
        let (directory, manifest, last) = filled();
        let (id, epoch) = name(&last).split_once('-').unwrap();
        let next = format!("{:012}-{epoch}", id.parse::<u64>().unwrap() + 1);
        let strays = [(&last, &*next), (&manifest, "manifest.next")].map(|(like, name)| {
            let bytes = fs::read(like).unwrap();
            let (stray, len) = (directory.path().join(name), bytes.len());
            fs::write(&stray, &bytes[..if is_torn { len / 2 } else { len }]).unwrap();
            stray
        });
        let notes = directory.path().join("notes.txt");
        fs::write(&notes, "not Rainband's").unwrap();
        assert_resumes(&directory);
        assert!(notes.exists() && !strays.iter().any(|stray| stray.exists()));
    }
}

#[test]
fn a_torn_first_manifest_starts_afresh() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("manifest.next"), "rainband mani").unwrap();
    let (t, sums) = summing(directory.path(), 20);
    complete(t);
    assert_eq!(sorted(sums.take()), sums_of(0..20));
}

/// A link to itself stands for a full disk: both errors are of those that may pass.
#[cfg(unix)]
#[test]
fn a_disk_that_takes_no_writes_pauses_the_commits_and_loses_nothing() {
    let (directory, input, db) = (tempfile::tempdir().unwrap(), Input::new(1), db());
    let mut run = start(copy(stored_in(&directory), input.source(), db));
    let next = directory.path().join("manifest.next");
    std::os::unix::fs::symlink(&next, &next).unwrap();
    for n in 0..10 {
        input.send([n]);
        run.advance(10 * SECOND);
    }
    assert_says(&stats(&run.summary()).trouble.unwrap(), &["`manifest`"]);
    assert_eq!((db.rows(), input.notices.take()), (vec![], vec![]));
    fs::remove_file(next).unwrap();
    input.end();
    run.finish().unwrap();
    assert_eq!(db.rows(), all(0..10));
}

const VALUE_BYTES: u64 = 1000;

/// Each number gives one of `keys` a new value, or removes it if `removes` says so.
fn rewriting(directory: &Path, keys: u32, removes: fn(u32) -> bool) -> (TestRun, &'static Input) {
    let (t, input) = (stored_in(directory), Input::new(1));
    let rewrite = move |n, text: &mut PerKey<u32, String>| {
        match removes(n) {
            true => text.remove(),
            false => text.set(format!("{n:>0$}", VALUE_BYTES as usize)),
        };
        Ok(())
    };
    let source = t.source("numbers", input.source());
    let keyed = source.fields_with(move |n| n % keys);
    keyed.then("texts", keeper(rewrite, |_| ()));
    (start(t), input)
}

fn size(directory: &TempDir) -> u64 {
    let files = fs::read_dir(directory).unwrap();
    files.map(|f| f.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn disk_use_stays_within_a_small_multiple_of_the_live_state() {
    let directory = tempfile::tempdir().unwrap();
    let (run, input) = rewriting(directory.path(), 200, |n| n >= 3000 && n % 200 >= 40);
    for round in 0..200 {
        input.send(round * 25..(round + 1) * 25);
        run.settle();
        let live = if round < 160 { 200 } else { 40 } * VALUE_BYTES;
        assert!(size(&directory) < 6 * live, "{round}: {}", size(&directory));
    }
    kill(run);
}

#[test]
fn a_commit_costs_what_changed_and_not_what_is_there() {
    let directory = tempfile::tempdir().unwrap();
    let (run, input) = rewriting(directory.path(), 2000, |_| false);
    let stored_for = |numbers| {
        let before = stats(&run.summary()).stored_bytes;
        input.send(numbers);
        run.settle();
        stats(&run.summary()).stored_bytes - before
    };
    assert!(stored_for(0..2000) > 2000 * VALUE_BYTES);
    // The sweep makes up for the first writing.
    stored_for(0..1);
    assert!((1..20).all(|n| stored_for(n..n + 1) < 25 * VALUE_BYTES));
    kill(run);
}
