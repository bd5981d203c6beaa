//! Later runs on the same state, and replays.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use rainband::{Failure, PerKey};

use super::*;

#[test]
fn a_file_that_grows_by_any_bytes_gives_every_line_once() {
    for seed in 0..40 {
        let (scratch, rng) = (Scratch::new(), &mut Rng::with_seed(seed));
        let (_, text) = random_file(rng);
        let text = text.replace('é', "e").replace(BOM, "");
        let (piece, mut size, mut read) = (random_piece_size(rng, text.len()), 0, Vec::new());
        // As in a log, a line is bad until its start is written, and the rest adds nothing.
        let start = |line: Line<'_>| match line.bytes() {
            [] => Ok(None),
            bytes => bytes.first_chunk::<2>().copied().map(Some).ok_or("cut off"),
        };
        while size < text.len() {
            size = (size + rng.usize(1..=text.len() / 3 + 1)).min(text.len());
            let source = in_pieces(lines([scratch.file("input", &text[..size])]), piece);
            read.extend(
                scratch
                    .resume(source.parse(start), rng.usize(1..4))
                    .unwrap()
                    .records,
            );
        }
        let mut expected = Vec::from_iter(
            text.split(['\r', '\n'])
                .flat_map(|line| line.as_bytes().first_chunk::<2>().copied()),
        );
        expected.sort_unstable();
        read.sort_unstable();
        assert_eq!(read, expected, "seed {seed}, pieces of {piece}: {text:?}");
    }
}

#[test]
fn what_is_added_to_a_last_line_that_was_taken_is_not_lost() {
    let scratch = Scratch::new();
    for (text, expected) in [
        ("a\nthe rain", &["a", "the rain"][..]),
        ("a\nthe rain falls", &[" falls"]),
        ("a\nthe rain falls\nb", &["b"]),
    ] {
        let read = scratch
            .resume(lines([scratch.file("input", text)]), 1)
            .unwrap();
        assert_eq!(
            Vec::from_iter(read.records.iter().map(|line| &**line)),
            expected
        );
    }
}

#[test]
fn a_resumed_run_knows_a_file_under_any_name_and_reads_new_gzip_members() {
    let scratch = Scratch::new();
    let (plain, packed) = (
        scratch.file("plain", "1\n"),
        scratch.file("packed", gzip("2\n")),
    );
    let resume = |paths: &[&Path]| {
        scratch
            .resume(lines(paths).parse(number), 1)
            .unwrap()
            .records
    };
    assert_eq!(resume(&[&plain, &packed, &plain]), [1, 2, 1]);
    assert_eq!(
        resume(&[&packed, &scratch.0.path().join("state/../plain")]),
        [0; 0]
    );
    scratch.file("packed", [gzip("2\n"), gzip("3\n")].concat());
    assert_eq!(resume(&[&packed, &scratch.file("new", "4\n")]), [3, 4]);
}

#[test]
fn a_file_that_was_replaced_is_refused_before_anything_is_read() {
    for replacement in ["", "1\n", "7\n8\n", "0\n1\n2\n3\n"] {
        let scratch = Scratch::new();
        let path = scratch.file("input", "1\n2\n");
        scratch.resume(lines([&path]), 1).unwrap();
        let source = lines([
            scratch.file("new", "3\n"),
            scratch.file("input", replacement),
        ]);
        let error = scratch.resume(source, 1).unwrap_err().to_string();
        assert!(error.contains("input: it has been replaced"), "{error}");
        let source = lines([scratch.file("input", "1\n2\n"), scratch.file("new", "3\n")]);
        assert_eq!(
            scratch.resume(source.parse(number), 1).unwrap().records,
            [3]
        );
    }
}

#[test]
fn another_piece_size_is_refused() {
    let scratch = Scratch::new();
    let source = |piece| in_pieces(lines([scratch.file("input", "1\n2\n3\n")]), piece);
    scratch.resume(source(4), 1).unwrap();
    let error = scratch.resume(source(2), 1).unwrap_err().to_string();
    assert!(error.contains("first read in pieces of 4 bytes"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_replayed_after_a_rollback() {
    let (scratch, t) = (Scratch::new(), Topology::new());
    let path = scratch.0.path().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&path)
            .status()
            .unwrap()
            .success()
    );
    let has_failed = AtomicBool::new(false);
    let numbers = t.source("in", lines([&path]).parse(number)).key_by(|n| n);
    let read = numbers.stateful("fails", move |&n, state: &mut PerKey<u32, ()>, out| {
        state.set(());
        out.emit(n);
        match n == 60_000 && !has_failed.swap(true, Ordering::SeqCst) {
            true => Err(Failure::retry("after a change")),
            false => Ok(()),
        }
    });
    let (read, running) = (read.collect("out"), t.start().unwrap());
    fs::write(
        path,
        String::from_iter((0..100_000).map(|n| format!("{n}\n"))),
    )
    .unwrap();
    assert_eq!(running.wait().unwrap().transactions.unwrap().rollbacks, 1);
    let mut read = read.take();
    read.sort_unstable();
    assert!(read.into_iter().eq(0..100_000));
}

#[test]
fn a_rotated_file_goes_on_under_its_new_name_and_a_copy_is_new_input() {
    let scratch = Scratch::new();
    let write = |name, numbers: Range<u32>| {
        scratch.file(name, String::from_iter(numbers.map(|n| format!("{n}\n"))))
    };
    let resume = |paths: &[PathBuf]| {
        let read = scratch.resume(in_pieces(lines(paths), 1000).parse(number), 2);
        read.map(|read| BTreeSet::from_iter(read.records))
            .map_err(|error| error.to_string())
    };
    assert_eq!(resume(&[write("log", 0..500)]), Ok((0..500).collect()));
    assert!(
        resume(&[write("log", 600..1000)])
            .unwrap_err()
            .contains("name the old file too")
    );
    assert_eq!(
        resume(&[write("log", 600..1000), write("log.1", 0..600)]),
        Ok((500..1000).collect())
    );
    assert_eq!(
        resume(&[write("log", 600..1100)]),
        Ok((1000..1100).collect())
    );
    let all = [
        write("log.2", 0..600),
        write("log.1", 600..1200),
        write("log", 1200..1600),
    ];
    assert_eq!(resume(&all), Ok((1100..1600).collect()));
    assert_eq!(
        resume(&[write("copy", 1200..1600)]),
        Ok((1200..1600).collect())
    );
}

#[test]
fn a_small_file_goes_on_wherever_it_is_moved_and_another_like_it_is_new() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("old")).unwrap();
    let resume = || {
        let source = lines([scratch.path("**/*.txt*")]).parse(number);
        scratch.resume(source, 1).unwrap().records
    };
    let rename = |from, to| fs::rename(scratch.path(from), scratch.path(to)).unwrap();
    scratch.file("a.txt", "1\n");
    scratch.file("b.txt", "2\n");
    assert_eq!(resume(), [1, 2]);

    rename("a.txt", "renamed.txt");
    rename("b.txt", "old/b.txt");
    compress(&scratch.path("old/b.txt"));
    assert_eq!(resume(), [0; 0]);

    fs::remove_file(scratch.path("renamed.txt")).unwrap();
    set_age(&scratch.file("c.txt", "1\n"), 60);
    assert_eq!(resume(), [1]);
}

#[test]
fn what_is_added_during_a_run_is_left_for_the_next() {
    let scratch = Scratch::new();
    let paths = [scratch.file("first", "1\n"), scratch.file("second", "")];
    let second = paths[1].clone();
    let grow = move |line: Line<'_>| number(line).inspect(|_| fs::write(&second, "2\n").unwrap());
    assert_eq!(
        scratch
            .resume(lines(&paths).parse(grow), 1)
            .unwrap()
            .records,
        [1]
    );
    assert_eq!(
        scratch
            .resume(lines(&paths).parse(number), 1)
            .unwrap()
            .records,
        [2]
    );
}

/// The fixture is from a run on the numbers below 500, and then `50` without an ending.
#[test]
fn positions_of_format_version_1_are_resumed() {
    let scratch = Scratch::new();
    scratch.restore("state-v1");
    let text = String::from_iter((0..500).map(|n| format!("{n}\n"))) + "50\n501\n";
    let source = in_pieces(lines([scratch.file("numbers", text)]), 1000);
    assert_eq!(
        scratch.resume(source.parse(number), 1).unwrap().records,
        [501]
    );
}
