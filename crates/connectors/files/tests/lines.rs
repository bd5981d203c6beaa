//! The source of lines, in a running topology.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use flate2::{Compression, write::GzEncoder};
use rainband::files::{Line, Lines, Parse, lines};
use rainband::{DeadLetter, Error, Failure, PerKey, Topology};
use serde_json::json;
use tempfile::TempDir;

const BOM: &str = "\u{feff}";
const LONGEST_LINE: usize = 16 << 20;

struct Scratch(TempDir);

/// What came of reading.
#[derive(Debug)]
struct Read<T> {
    records: Vec<T>,
    letters: Vec<DeadLetter>,
}

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    fn read<P: Parse>(&self, source: Lines<P>, tasks: usize) -> Result<Read<P::Out>, Error> {
        self.read_with(Topology::new(), source, tasks)
    }

    /// Reads on from where the last such call ended.
    fn resume<P: Parse>(&self, source: Lines<P>, tasks: usize) -> Result<Read<P::Out>, Error> {
        let t = Topology::new();
        t.state(self.0.path().join("state"));
        self.read_with(t, source, tasks)
    }

    fn read_with<P: Parse>(
        &self,
        t: Topology,
        source: Lines<P>,
        tasks: usize,
    ) -> Result<Read<P::Out>, Error> {
        let letters = self.file("letters.jsonl", "");
        t.threads(2).dead_letters(&letters).reject_limit(1.0);
        let records = t.source("in", source).parallelism(tasks).collect("out");
        let deadline = Instant::now() + Duration::from_secs(60);
        let watchdog = |_: &_| assert!(Instant::now() < deadline, "the run hangs");
        t.start()?.wait_with(watchdog)?;
        let letters = fs::read_to_string(letters).unwrap();
        let letters = letters.lines().map(|l| serde_json::from_str(l).unwrap());
        Ok(Read {
            records: records.take(),
            letters: letters.collect(),
        })
    }

    /// The lines of a file with this content, in order.
    fn lines_of(&self, bytes: impl AsRef<[u8]>) -> Vec<String> {
        let source = in_pieces(lines([self.file("input", bytes)]), 64);
        let read = self.read(source, 1).unwrap();
        assert_eq!(read.letters, []);
        read.records.into_iter().map(String::from).collect()
    }

    fn error_of(&self, paths: &[&Path]) -> String {
        self.read(lines(paths), 2).unwrap_err().to_string()
    }
}

fn in_pieces<P>(source: Lines<P>, bytes: u64) -> Lines<P> {
    source.piece_bytes(bytes.try_into().unwrap())
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn number(line: Line<'_>) -> Result<Option<u32>, std::num::ParseIntError> {
    let text = line.text();
    (!text.is_empty()).then(|| text.parse()).transpose()
}

/// Random lines, and a file of them with endings of one kind or of all three.
fn random_file(rng: &mut Rng) -> (Vec<String>, String) {
    let endings: [&[&str]; 4] = [&["\n"], &["\r\n"], &["\r"], &["\n", "\r\n", "\r"]];
    let endings = endings[rng.usize(..4)];
    let count = rng.usize(..30);
    let (mut lines, mut text) = (Vec::new(), String::new());
    for at in 0..count {
        let line = match rng.u8(..20) {
            0..6 => String::new(),
            6 => format!("{at}{}", "long".repeat(rng.usize(..300))),
            _ => format!("{at}{}", "é".repeat(rng.usize(..5))),
        };
        let ending = match endings[rng.usize(..endings.len())] {
            _ if at + 1 == count && !line.is_empty() && rng.bool() => "",
            // This LF would join the CR before it.
            "\n" if line.is_empty() && text.ends_with('\r') => "\r\n",
            ending => ending,
        };
        text += &format!("{line}{ending}");
        lines.push(line);
    }
    (lines, [["", BOM][rng.usize(..2)], &text].concat())
}

fn random_piece_size(rng: &mut Rng, file_size: usize) -> u64 {
    let largest = [3, 20, file_size + 2][rng.usize(..3)];
    rng.usize(1..=largest) as u64
}

#[test]
fn any_piece_size_and_number_of_tasks_gives_every_line_once() {
    let scratch = Scratch::new();
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let (mut expected, text) = random_file(rng);
        let (piece, tasks) = (random_piece_size(rng, text.len()), rng.usize(1..=5));
        let source = in_pieces(lines([scratch.file("input", &text)]), piece);
        let records = scratch.read(source, tasks).unwrap().records;
        let mut read = Vec::from_iter(records.into_iter().map(String::from));
        if tasks > 1 {
            read.sort();
            expected.sort();
        }
        assert_eq!(read, expected, "seed {seed}, pieces of {piece}: {text:?}");
    }
}

#[test]
fn any_piece_size_and_number_of_tasks_gives_dead_letters_their_line_numbers() {
    let scratch = Scratch::new();
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let (all, text) = random_file(rng);
        let (piece, tasks) = (random_piece_size(rng, text.len()), rng.usize(1..=5));
        let source = in_pieces(lines([scratch.file("input", &text)]), piece);
        let read = scratch.read(source.parse(number), tasks).unwrap();
        let mut rejected = Vec::from_iter(read.letters.iter().map(|letter| {
            let (line, text) = (&letter.content["line"], &letter.content["text"]);
            (line.as_u64().unwrap(), text.as_str().unwrap().to_string())
        }));
        rejected.sort();
        let is_bad = |(_, line): &(u64, String)| line.contains(|c: char| !c.is_ascii_digit());
        let expected = Vec::from_iter((1..).zip(all).filter(is_bad));
        assert_eq!(rejected, expected, "seed {seed}, pieces of {piece}");
    }
}

#[test]
fn lines_that_straddle_the_read_buffer_stay_whole() {
    let scratch = Scratch::new();
    let text = String::from_iter((0..100_000).map(|n| format!("{n}\r\n")));
    for (piece, bytes) in [(300_001, text.clone().into()), (1, gzip(&text))] {
        let source = in_pieces(lines([scratch.file("input", &bytes)]), piece);
        let source = source.parse(|line| line.text().parse::<u32>().map(Some));
        let progress = source.progress();
        let mut read = scratch.read(source, 2).unwrap();
        read.records.sort_unstable();
        assert_eq!(read.letters, []);
        assert!(read.records.into_iter().eq(0..100_000));
        let size = bytes.len() as u64;
        assert_eq!((progress.read(), progress.total()), (size, Some(size)));
    }
}

#[test]
fn a_dead_letter_names_its_own_file_and_line() {
    let scratch = Scratch::new();
    let plain = scratch.file("a.txt", "1\n2\n3\n");
    let packed = scratch.file("b.gz", gzip("4\n\nfive\n6\n"));
    let source = lines([&plain, &packed]).parse(number);
    let Read { records, letters } = scratch.read(source, 1).unwrap();
    assert_eq!(records, [1, 2, 3, 4, 6]);
    let [letter] = letters.try_into().unwrap();
    let content = json!({"file": packed, "line": 3, "text": "five"});
    assert_eq!(letter.content, content);
    let cause = format!("{}:3: invalid digit found in string", packed.display());
    assert_eq!(letter.cause, cause);
}

#[test]
fn a_panic_in_the_parser_costs_only_its_line() {
    let scratch = Scratch::new();
    let source = lines([scratch.file("input", "1\ntwo\n3\n")]);
    let source = source.parse(|line| Ok::<_, &str>(number(line).expect("a number")));
    let read = scratch.read(source, 1).unwrap();
    assert_eq!(read.records, [1, 3]);
    assert!(read.letters[0].cause.contains(":2: panicked: a number"));
}

#[test]
fn an_empty_file_has_no_lines() {
    let scratch = Scratch::new();
    for bytes in [vec![], BOM.into(), gzip(""), gzip(BOM), vec![0xff, 0xfe]] {
        assert_eq!(scratch.lines_of(&bytes), [""; 0], "{bytes:?}");
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_in_the_text_but_can_be_had_raw() {
    let (scratch, latin1) = (Scratch::new(), b"caf\xe9\nok\n");
    assert_eq!(scratch.lines_of(latin1), ["caf\u{fffd}", "ok"]);
    for bytes in [latin1.to_vec(), gzip(latin1)] {
        let source = lines([scratch.file("input", bytes)]);
        let source = source.parse(|line| Ok::<_, &str>(Some(line.bytes().to_vec())));
        assert_eq!(scratch.read(source, 1).unwrap().records[0], b"caf\xe9");
    }
}

#[test]
fn files_that_were_joined_lose_each_byte_order_mark() {
    let joined = format!("{BOM}a\n{BOM}b\n");
    assert_eq!(Scratch::new().lines_of(joined), ["a", "b"]);
}

#[test]
fn gzip_is_read_through_all_of_its_members() {
    let members = [gzip("one\ntw"), gzip(""), gzip("o\r"), gzip("\nthree")];
    let read = Scratch::new().lines_of(members.concat());
    assert_eq!(read, ["one", "two", "three"]);
}

#[test]
fn gzip_that_is_cut_off_or_damaged_is_an_error() {
    let scratch = Scratch::new();
    let whole = gzip(String::from_iter((0..1000).map(|n| format!("{n}\n"))));
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 0x55;
    let cuts = [2, 10, whole.len() / 2, whole.len() - 1].map(|at| &whole[..at]);
    for bytes in cuts.into_iter().chain([&damaged[..]]) {
        let path = scratch.file("log.gz", bytes);
        let error = scratch.error_of(&[&path]);
        let expected = format!("`in`: cannot read {}: ", path.display());
        assert!(error.starts_with(&expected), "{error}");
    }
}

#[test]
fn utf16_is_decoded_in_either_byte_order_and_inside_gzip() {
    let scratch = Scratch::new();
    // U+0A0D has the bytes of CR and LF.
    let expected = ["Zürich", "", "🌧\u{a0d}"].repeat(20);
    let text = BOM.to_string() + &expected.join("\r\n");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = Vec::from_iter(text.encode_utf16().flat_map(order));
        assert_eq!(scratch.lines_of(&bytes), expected);
        assert_eq!(scratch.lines_of(gzip(bytes)), expected);
    }
}

#[test]
fn a_line_of_more_than_16_mib_is_rejected_with_an_excerpt() {
    let scratch = Scratch::new();
    let lengths = [1, LONGEST_LINE + 1, LONGEST_LINE, 2, LONGEST_LINE + 500_000];
    let path = scratch.file("input", lengths.map(|n| "x".repeat(n)).join("\n"));
    let source = lines([path]).parse(|line| Ok::<_, &str>(Some(line.bytes().len())));
    let read = scratch.read(source, 1).unwrap();
    assert_eq!(read.records, [1, LONGEST_LINE, 2]);
    assert_eq!(read.letters.len(), 2);
    for (letter, line) in read.letters.iter().zip([2, 5]) {
        let cause = format!(":{line}: the line is longer than 16 MiB");
        assert!(letter.cause.ends_with(&cause), "{}", letter.cause);
        assert_eq!(letter.content["text"], "x".repeat(200));
    }
}

#[test]
fn a_missing_file_or_a_directory_is_named_before_anything_is_read() {
    let scratch = Scratch::new();
    let good = scratch.file("good", "1\n");
    for bad in [&scratch.0.path().join("missing"), scratch.0.path()] {
        let source = lines([&good, bad]);
        let progress = source.progress();
        let error = scratch.read(source, 2).unwrap_err().to_string();
        let expected = format!("`in`: cannot read {}: ", bad.display());
        assert!(error.starts_with(&expected), "{error}");
        assert_eq!(error.ends_with("is a directory"), bad.is_dir());
        assert_eq!(progress.read(), 0);
    }
}

#[test]
fn naming_no_file_is_an_error() {
    let error = Scratch::new().error_of(&[]);
    assert_eq!(error, "`in`: no file was named; `-` reads standard input");
}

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
