//! Lines, pieces and encodings.

use std::sync::{Arc, OnceLock};

use rainband::{Control, Headway};

use super::*;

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
        let mut read = scratch.read(source, 2).unwrap();
        read.records.sort_unstable();
        assert_eq!(read.letters, []);
        assert!(read.records.into_iter().eq(0..100_000));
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
fn a_missing_file_or_a_directory_is_named() {
    let scratch = Scratch::new();
    let good = scratch.file("good", "1\n");
    for bad in [&scratch.0.path().join("missing"), scratch.0.path()] {
        let source = lines([&good, bad]);

        let error = scratch.read(source, 2).unwrap_err().to_string();
        let expected = format!("`in`: cannot read {}: ", bad.display());
        assert!(error.starts_with(&expected), "{error}");
        assert_eq!(error.ends_with("is a directory"), bad.is_dir());
    }
}

#[test]
fn the_headway_ends_at_the_size_of_the_files() {
    let (scratch, t) = (Scratch::new(), Topology::new());
    let text = "a line\n".repeat(100_000);
    let files = [
        scratch.file("plain", &text),
        scratch.file("packed", gzip(&text)),
    ];
    let size = files
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    let control = Arc::new(OnceLock::<Control>::new());
    let own = control.clone();
    let at_the_end = (t
        .source("in", in_pieces(lines(files), 300_001))
        .over_all()
        .total("all"))
    .map("look", move |_| {
        own.wait()
            .headway()
            .map(|Headway { read, total }| (read, total))
    })
    .collect("out");
    let running = t.start().unwrap();
    control.get_or_init(|| running.control());
    running.wait().unwrap();
    assert_eq!(at_the_end.take(), [Some((size, Some(size)))]);
}

#[test]
fn naming_no_file_is_an_error() {
    let error = Scratch::new().error_of(&[]);
    assert_eq!(error, "`in`: no file was named; `-` reads standard input");
}

#[test]
fn a_parser_gets_the_file_and_number_of_a_line_in_any_piece() {
    let scratch = Scratch::new();
    let source = in_pieces(lines([scratch.file("input", text_of(1..300))]), 50);
    let mut read = scratch.read(source.parse(placed), 3).unwrap().records;
    read.sort();
    assert_eq!(
        read,
        Vec::from_iter((1..300).map(|n| ("input".into(), n, n.to_string())))
    );
}
