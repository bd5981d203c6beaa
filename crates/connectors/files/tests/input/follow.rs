//! Following logs.

use rainband::Text;
use rainband::files::{Follow, follow};
use rainband_rig::wait_for;

use super::csv::{Sale, sale};
use super::*;

pub fn quickly(paths: impl IntoIterator<Item = PathBuf>) -> Follow<impl Parse<Out = Text>> {
    follow(paths)
        .poll_every(Duration::from_millis(2))
        .quiet_for(Duration::from_millis(20))
}

#[test]
fn any_rotations_and_restarts_give_every_line_once_and_in_order() {
    for seed in 0..60 {
        let (scratch, rng) = (Scratch::new(), &mut Rng::with_seed(seed));
        let (log, packs_at) = (scratch.path("app.log"), rng.u32(1..4));
        let named = scratch.path(["app.log", "app.log*"][rng.usize(..2)]);
        // Every file starts with the same few KiB, or with nothing.
        let banner = "\n".repeat([0, 3000][rng.usize(..2)]);
        let start = || scratch.start(quickly([named.clone()]).parse(number), 2);
        append(&log, format!("{banner}0\n"));
        let mut live = Some(start());
        let (mut written, mut read) = (1, live.as_mut().unwrap().take(1));
        for _ in 0..30 {
            match (rng.u8(..10), &mut live) {
                (0..4, _) => {
                    let count = [1, 3, 700][rng.usize(..3)];
                    let text = text_of(written..written + count);
                    let (start, end) = text.split_at(rng.usize(..text.len()));
                    append(&log, start);
                    append(&log, end);
                    written += count;
                }
                (4..7, _) => {
                    rotate(
                        &log,
                        [Rotation::Rename, Rotation::CopyAndTruncate][rng.usize(..2)],
                        packs_at,
                    );
                    append(&log, &banner);
                }
                (7, Some(_)) => read.extend(live.take().unwrap().stop()),
                (7 | 8, None) => live = Some(start()),
                (_, Some(live)) => {
                    read.extend(live.take((written as usize).saturating_sub(read.len())))
                }
                (_, None) => {}
            }
        }
        let mut live = live.unwrap_or_else(start);
        append(&log, text_of(written..written + 1));
        read.extend(live.take((written as usize + 1).saturating_sub(read.len())));
        read.extend(live.stop());
        let wrong = read
            .iter()
            .zip(0..)
            .find(|&(&number, expected)| number != expected);
        assert_eq!(
            (wrong, read.len()),
            (None, written as usize + 1),
            "seed {seed}"
        );
    }
}

#[test]
fn a_last_line_waits_for_its_ending_until_its_file_is_rotated() {
    let scratch = Scratch::new();
    let log = scratch.file("log", "1\n2");
    let mut live = scratch.start(quickly([log.clone()]).parse(number), 1);
    assert_eq!(live.take(1), [1]);
    append(&log, "3\n4");
    assert_eq!(live.take(1), [23]);
    rotate(&log, Rotation::Rename, 9);
    append(&log, "5\n");
    assert_eq!(live.take(2), [4, 5]);
    append(&scratch.path("log.1"), "\n6\n");
    assert_eq!(live.take(1), [6]);
    assert_eq!(live.stop(), [0; 0]);
}

#[test]
fn a_log_is_followed_through_truncation_and_deletion() {
    let scratch = Scratch::new();
    let log = scratch.path("log");
    let mut live = scratch.start(quickly([log.clone()]).parse(number), 1);
    for (text, expected) in [
        ("1\n2\n", &[1, 2][..]),
        ("3\n", &[3]),
        ("4\n5\n", &[4, 5]),
        ("\0\0\0\x006\n", &[6]),
    ] {
        fs::write(&log, text).unwrap();
        assert_eq!(live.take(expected.len()), expected);
    }
    let mut writer = fs::File::options().append(true).open(&log).unwrap();
    fs::remove_file(&log).unwrap();
    writer.write_all(b"7\n").unwrap();
    for _ in 0..2 {
        fs::write(&log, "8\n").unwrap();
        while live.take(1).last() != Some(&8) {}
        fs::remove_file(&log).unwrap();
    }
    writer.write_all(b"9\n").unwrap();
    assert_eq!(live.take(1), [9]);
    assert_eq!(live.stop(), [0; 0]);
}

#[test]
fn lines_that_were_read_between_the_copy_and_the_truncation_do_not_double_the_copy() {
    for copied in [2, 2000] {
        let scratch = Scratch::new();
        let log = scratch.file("log", text_of(0..copied));
        let mut live = scratch.start(quickly([scratch.path("log*")]).parse(number), 1);
        assert_eq!(live.take(copied as usize).len(), copied as usize);
        fs::copy(&log, scratch.path("log.1")).unwrap();
        append(&log, "5000\n");
        assert_eq!(live.take(1), [5000]);
        fs::write(&log, "5001\n").unwrap();
        assert_eq!(live.take(1), [5001]);
        assert_eq!(live.stop(), [0; 0]);
    }
}

#[test]
fn new_logs_are_found_and_a_renamed_one_is_not_new() {
    let scratch = Scratch::new();
    let log = scratch.file("app.log", "");
    let start = || scratch.start(quickly([scratch.path("*.log")]).parse(placed), 2);
    let mut live = start();
    for (at, rotated) in ["app-2027-01-04.log", "yesterday.log", "app-1.log"]
        .into_iter()
        .enumerate()
    {
        append(&log, format!("{at}\n"));
        assert_eq!(live.take(1), [("app.log".into(), 1, at.to_string())]);
        fs::rename(&log, scratch.path(rotated)).unwrap();
        let other = format!("other{at}.log");
        scratch.file(&other, "same\n");
        assert_eq!(live.take(1), [(other, 1, "same".into())]);
        assert_eq!(live.stop(), []);
        live = start();
    }
    scratch.file("last.log", "end\n");
    assert_eq!(live.take(1), [("last.log".into(), 1, "end".into())]);
    assert_eq!(live.stop(), []);
}

#[test]
fn files_that_were_rotated_before_the_first_run_are_read_only_if_they_match() {
    for (named, expected) in [("log", &[3][..]), ("log*", &[1, 2, 3])] {
        let scratch = Scratch::new();
        set_age(&scratch.file("log.2.gz", gzip("1\n")), 20);
        set_age(&scratch.file("log.1", "2\n"), 10);
        let log = scratch.file("log", "3\n");
        let mut live = scratch.start(quickly([scratch.path(named)]).parse(number), 1);
        assert_eq!(live.take(expected.len()), expected);
        rotate(&log, Rotation::Rename, 2);
        append(&log, "4\n");
        assert_eq!(live.take(1), [4]);
        assert_eq!(live.stop(), [0; 0]);
    }
}

#[test]
fn the_position_does_not_grow_with_rotations() {
    let scratch = Scratch::new();
    let log = scratch.file("log", "");
    let source = || quickly([scratch.path("log*")]).parse(number);
    let mut live = scratch.start(source(), 1);
    for day in 0..40 {
        append(&log, text_of(day..day + 1));
        assert_eq!(live.take(1), [day]);
        set_age(&log, (100 - day).into());
        fs::rename(&log, scratch.path(&format!("log-202701{day:02}"))).unwrap();
    }
    live.stop();
    let mut live = scratch.start(source(), 1);
    append(&log, "40\n");
    assert_eq!(live.take(1), [40]);
    assert_eq!(live.stop(), [0; 0]);
    let files = fs::read_dir(scratch.path("state"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let stored = files
        .filter(|path| path.extension() == Some("txn".as_ref()))
        .map(|path| fs::read(path).unwrap());
    let most = stored
        .map(|bytes| {
            bytes
                .windows(10)
                .filter(|name| name == b"is_drained")
                .count()
        })
        .max();
    assert!((16..30).contains(&most.unwrap()), "{most:?}");
}

#[test]
fn each_file_of_a_csv_log_has_its_own_header_and_a_quoted_field_waits_for_its_end() {
    let scratch = Scratch::new();
    let log = scratch.file("log.csv", "item,unit_price\na,1\n\"b\n");
    let start = || scratch.start(quickly([log.clone()]).csv::<Sale>(), 1);
    let mut live = start();
    assert_eq!(live.take(1), [sale("a", 1.0, None)]);
    assert_eq!(live.stop(), []);
    append(&log, "c\",2\n");
    rotate(&log, Rotation::Rename, 1);
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_be_bytes));
    append(&log, utf16("\u{feff}unit_price;item\n3;d\n"));
    let mut live = start();
    assert_eq!(
        live.take(2),
        [sale("b\nc", 2.0, None), sale("d", 3.0, None)]
    );
    append(&log, utf16("4;é\n"));
    assert_eq!(live.take(1), [sale("é", 4.0, None)]);
    assert_eq!(live.stop(), []);
}

#[cfg(target_os = "linux")]
#[test]
fn many_logs_do_not_need_as_many_descriptors() {
    let scratch = Scratch::new();
    let logs =
        Vec::from_iter((0..300).map(|n| scratch.file(&format!("host{n}.log"), text_of(n..n + 1))));
    let mut live = scratch.start(follow(&logs).parse(number), 2);
    let mut read = live.take(300);
    read.sort_unstable();
    assert!(read.into_iter().eq(0..300));
    let open = fs::read_dir("/proc/self/fd")
        .unwrap()
        .filter_map(|link| fs::read_link(link.ok()?.path()).ok());
    let open = open.filter(|file| logs.contains(file)).count();
    assert!(open < 140, "{open}");
    live.stop();
}

#[test]
fn a_path_that_can_never_be_a_log_is_refused() {
    let scratch = Scratch::new();
    for path in [
        scratch.path("no/log"),
        scratch.path("no/*.log"),
        scratch.path(""),
        "-".into(),
    ] {
        let error = scratch.resume(follow([&path]), 1).unwrap_err().to_string();
        assert!(error.starts_with("`in`: cannot read "), "{error}");
    }
}

#[test]
fn logs_that_have_no_file_left_are_forgotten_and_are_new_if_they_come_back() {
    let scratch = Scratch::new();
    let start = || scratch.start(quickly([scratch.path("*.log")]).parse(number), 2);
    let wait_for_logs = |count| {
        wait_for("the number of stored logs", || {
            let report = rainband::operate::inspect_state(&scratch.path("state"));
            let mut parts = report.into_iter().flat_map(|report| report.parts);
            parts.any(|part| part.part == "positions" && part.keys == Some(count))
        });
    };
    let dated = |day: u32| scratch.path(&format!("2027-01-0{day}.log"));
    let sorted = |mut numbers: Vec<u32>| {
        numbers.sort_unstable();
        numbers
    };
    (1..=4).for_each(|day| append(&dated(day), format!("{day}\n")));
    let mut live = start();
    assert_eq!(sorted(live.take(4)), [1, 2, 3, 4]);
    assert_eq!(live.stop(), [0; 0]);

    (1..=2).for_each(|day| fs::remove_file(dated(day)).unwrap());
    fs::rename(dated(3), dated(3).with_added_extension("1")).unwrap();
    let mut live = start();
    wait_for_logs(2);
    append(&dated(1), "1\n");
    (3..=6).for_each(|day| append(&dated(day), format!("{day}0\n")));
    assert_eq!(sorted(live.take(5)), [1, 30, 40, 50, 60]);
    assert_eq!(live.stop(), [0; 0]);

    append(&dated(1), "10\n");
    let mut live = start();
    assert_eq!(live.take(1), [10]);
    assert_eq!(live.stop(), [0; 0]);

    fs::remove_file(dated(3).with_added_extension("1")).unwrap();
    [1, 3, 4, 5, 6]
        .map(dated)
        .iter()
        .for_each(|log| fs::remove_file(log).unwrap());
    let live = start();
    wait_for_logs(1);
    assert_eq!(live.stop(), [0; 0]);

    // It is no first run, which would pass over a file that is rotated already.
    append(&dated(7).with_added_extension("1"), "70\n");
    append(&dated(7), "71\n");
    let mut live = start();
    assert_eq!(live.take(2), [70, 71]);
    assert_eq!(live.stop(), [0; 0]);
}
