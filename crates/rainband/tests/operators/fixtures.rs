//! State that an earlier build's operators wrote, and that every later one must go on from.
//! `exactly_once/fixtures.rs` says how such files are made.

use std::path::{Path, PathBuf};

use rainband::aggregate::*;
use rainband::{Collected, Period, Stream, Topology, Tuple, Windows};

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

/// The first is followed by an end of input, and the others by a kill.
const BATCHES: [std::ops::Range<u32>; 3] = [0..6, 6..14, 14..17];
const REST: std::ops::Range<u32> = 17..40;

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/operators-v1")
}

fn show<T: Tuple>(name: &str, results: Stream<'_, T>) -> Collected<String> {
    let lines = results.map(&format!("{name}-text"), |result| {
        serde_json::to_string(result).unwrap()
    });
    lines.collect(&format!("{name}-results"))
}

fn build(directory: &Path, input: &'static Input) -> (Topology, Vec<Collected<String>>) {
    let t = stored_in(directory);
    let times = timed(&t, input.source(), lag(8));
    let by_parity = || times.fields_with(|n| n % 2);
    let own = |n: &u32| *n;
    let all = (
        (count(), sum(own), mean(own)),
        (min(own), max_by(own), top(2, own)),
        (distinct(own), count_distinct(own), collect()),
    );
    let join = || by_parity().outer_join(times.fields_with(|n| n % 3));
    let last_three = by_parity().buffered_window("buffered", 3, ms(5), OWN_TIME, |view, out| {
        out.emit((view.tuples.to_vec(), view.new.len()))
    });
    // It makes the state too large to be swept at once, so that patches are stored too.
    let ballast = reducer(".".repeat(2000), |_, _: &u32| {});
    times
        .flat_map("weights", |&n, out| {
            (0..20).filter(|_| n == 0).for_each(|key| out.emit(key))
        })
        .key_by(|n| n)
        .persistent_aggregate("ballast", ballast);
    let shown = vec![
        show(
            "sliding",
            *by_parity()
                .window(Windows::sliding(ms(10), ms(4)), OWN_TIME)
                .aggregate("sliding", all),
        ),
        show(
            "sessions",
            *gather(windowed(times, Windows::sessions(ms(3)))),
        ),
        show(
            "days",
            *windowed(times, Windows::calendar(Period::Day, "Asia/Tokyo"))
                .aggregate("days", collect()),
        ),
        show(
            "counted",
            by_parity()
                .count_window(4, 3)
                .aggregate("counted", collect()),
        ),
        show("buffered", *last_three),
        show(
            "paired",
            *join().in_windows("paired", tens(), OWN_TIME, OWN_TIME),
        ),
        show(
            "near",
            *join().within("near", ms(3), ms(3), OWN_TIME, OWN_TIME),
        ),
        show(
            "table",
            *by_parity().join(times.fields_with(|n| n % 3)).to_table(
                "table",
                OWN_TIME,
                OWN_TIME,
                |n| n % 5 == 0,
            ),
        ),
        show("kept", *by_parity().persistent_aggregate("kept", sum(own))),
    ];
    (t, shown)
}

fn write_state(directory: &Path) {
    let [first, others @ ..] = BATCHES;
    complete(build(directory, Input::of(1, first.clone())).0);
    let input = Input::new(1);
    input.send(first);
    let run = start(build(directory, input).0);
    others
        .into_iter()
        .for_each(|batch| deliver(&run, input, batch));
    kill(run);
}

fn go_on(directory: &Path) -> Vec<Vec<String>> {
    let (t, shown) = build(directory, Input::of(1, 0..REST.end));
    assert_eq!(complete(t)["times"].counts.emitted, REST.len() as u64);
    shown.iter().map(|lines| sorted(lines.take())).collect()
}

#[test]
#[ignore = "it is run once for each format"]
fn write_the_fixture() {
    assert!(!fixture().exists());
    write_state(&fixture());
    std::fs::remove_file(fixture().join("lock")).unwrap();
}

#[test]
fn stored_windows_and_joins_go_on_as_this_builds_own_do() {
    let own = tempfile::tempdir().unwrap();
    write_state(own.path());
    let mut resumed = go_on(copy_of(&fixture()).path());
    let mut expected = go_on(own.path());
    // The fixture's build took what the second batch added to the join's first window for late.
    expected[5].retain(|pair| !pair.contains(r#""start":0,"#));
    // It also started buffered windows afresh after the first batch.
    for views in [&mut resumed[4], &mut expected[4]] {
        views.retain(|view| !view.contains("[6,6]") && !view.contains("[7,7]"));
    }
    assert_eq!(resumed, expected);
    assert!(resumed.iter().all(|results| !results.is_empty()));
    assert!(resumed[1][0].contains(&format!("{:?}", all(0..40)).replace(' ', "")));
}

#[test]
fn fuzz_stored_windows_and_joins() {
    fuzz_state(&fixture(), |directory| {
        build(directory, Input::of(1, 0..REST.end)).0
    });
}
