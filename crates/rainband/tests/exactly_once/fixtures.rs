//! Files that an earlier build wrote, and that every later one must open.
//!
//! They are never written again. For a new format, raise `VERSION` in a copy of these tests, and
//! run `write_the_fixtures` with `--ignored`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rainband::{Collected, DeadLetter, List, Map, PerKey, Topology, Tuple, Value};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::kit::*;
use crate::state::Alarms;
use crate::support::*;

const VERSION: u32 = 1;
/// The input of the three stored transactions. The last has not reached the sink.
const BATCHES: [std::ops::Range<u32>; 3] = [64..144, 144..152, 152..160];

fn fixture(name: &str, extension: &str) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    fixtures.join(format!("{name}-v{VERSION}{extension}"))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Record {
    number: u32,
    signed: i64,
    half: f64,
    note: Option<String>,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Kind {
    Even,
    Odd(bool, char),
}

/// Their notes make the state too large to be swept at once, so that changes are stored too.
fn record(number: u32) -> Record {
    Record {
        number,
        signed: -i64::from(number) << 40,
        half: f64::from(number) / 2.0,
        note: (!number.is_multiple_of(4)).then(|| format!("é{number:.<500}")),
        kind: match number % 2 {
            0 => Kind::Even,
            _ => Kind::Odd(true, '¿'),
        },
    }
}

struct Shown {
    records: Collected<(u32, Record)>,
    lists: Collected<(u32, Vec<u32>)>,
    maps: Collected<(u32, BTreeMap<String, u32>)>,
    recent: Collected<(u32, u32)>,
    task_sums: Collected<(usize, u32)>,
    alarms: Collected<u32>,
}

fn infallible<V: Value, O: Tuple>(
    update: fn(u32, &mut PerKey<u32, V>),
    show: fn(&V) -> O,
) -> FnBolt<u32, (u32, O), PerKey<u32, V>> {
    let update = move |n, state: &mut _| {
        update(n, state);
        Ok(())
    };
    keeper(update, show)
}

fn build(directory: &Path, input: &'static Input, db: &'static Db) -> (Topology, Shown) {
    let t = stored_in(directory);
    let source = *t.source("numbers", input.source().batches_of(40));
    source.global().sink("db", db);
    // From 144, numbers meet the keys of those from 64: the even ones replace, the odd ones remove.
    let records = infallible(
        |n, state| match n >= 144 && n % 2 == 1 {
            true => drop(state.remove()),
            false => drop(state.set(record(n))),
        },
        Record::clone,
    );
    let lists = infallible(
        |n, list: &mut PerKey<_, List<u32>>| {
            list.value().push(n);
            list.value().drain_front((n >= 152).into()).for_each(drop);
        },
        |list| Vec::from_iter(list.iter().copied()),
    );
    let maps = infallible(
        |n, map: &mut PerKey<_, Map<String, u32>>| {
            map.value().insert(n.to_string(), n);
            map.value().remove(&n.saturating_sub(88).to_string());
        },
        |map| BTreeMap::clone(map),
    );
    let recent = t.bolt("recent", infallible(|n, last| _ = last.set(n), u32::clone));
    let recent = recent.input(source.fields_with(|n| n % 16));
    let task_sums = source.custom(|&n, _, chosen| chosen.push(n as usize % 2));
    let task_sums = task_sums.then("task sums", task_sum());
    let records = source.fields_with(|n| n % 80).then("records", records);
    let shown = Shown {
        records: records.collect("shown records"),
        lists: by_key(source).then("lists", lists).collect("shown lists"),
        maps: by_key(source).then("maps", maps).collect("shown maps"),
        recent: recent.expire_after(200 * SECOND).collect("shown recent"),
        task_sums: task_sums.then("stamp", stamp()).collect("shown sums"),
        alarms: by_key(source).then("alarms", Alarms).collect("rung"),
    };
    (t, shown)
}

/// Rejects the odd numbers, into `file`.
fn reject_into(file: &Path, input: std::ops::Range<u32>) {
    let t = in_memory();
    t.dead_letters(file);
    let source = t.source("numbers", numbers(input));
    let texts = source.map("text", |&n| (n, format!("\"é\"\n{n}")));
    texts.for_each("check", |(n, _)| reject_if(n % 2 == 1));
    finish(t.start().unwrap()).unwrap();
}

#[test]
#[ignore = "it is run once for each format"]
fn write_the_fixtures() {
    let (state, letters) = (fixture("state", ""), fixture("dead-letters", ".jsonl"));
    assert!(!state.exists() && !letters.exists());
    let (input, db) = (Input::new(2), db());
    db.down_if(|call| *call == Call::Commit(3));
    let run = start(build(&state, input, db).0);
    for batch in BATCHES {
        input.send(batch);
        run.advance(20 * SECOND);
    }
    assert_eq!(stats(&run.summary()).last, 3);
    kill(run);
    fs::remove_file(state.join("lock")).unwrap();
    reject_into(&letters, 0..4);
}

#[test]
fn stored_state_is_read_to_the_last_value() {
    let (directory, input, db) = (copy_of(&fixture("state", "")), Input::new(2), db());
    input.send(BATCHES.into_iter().flatten());
    let (t, shown) = build(directory.path(), input, db);
    let mut run = start(t);
    // Between the expiry of the second batch's keys and that of the third's.
    run.advance(230 * SECOND);
    input.end();
    let summary = run.finish().unwrap();
    assert_eq!(stats(&summary).resumed_after, 3);
    assert_eq!(summary["numbers"].counts.emitted, 0);
    assert_eq!(db.commits(), [(3, all(152..160))]);
    let positions = [Notice::Committed(0, 48), Notice::Committed(1, 48)];
    let notices = input.notices.take();
    assert!(positions.iter().all(|p| notices.contains(p)), "{notices:?}");

    let mut records = shown.records.take();
    records.sort_by_key(|(_, record)| record.number);
    let live = (80..160).filter(|n| *n < 144 || n % 2 == 0);
    assert_eq!(records, Vec::from_iter(live.map(|n| (n % 80, record(n)))));
    let of = |key| (72 + key..160).step_by(KEYS as usize);
    let lists = (0..KEYS).map(|key| (key, of(key).collect()));
    assert_eq!(sorted(shown.lists.take()), Vec::from_iter(lists));
    let maps = (0..KEYS).map(|key| (key, of(key).map(|n| (n.to_string(), n)).collect()));
    assert_eq!(sorted(shown.maps.take()), Vec::from_iter(maps));
    let recent = (152..160).map(|n| (n % 16, n));
    assert_eq!(sorted(shown.recent.take()), Vec::from_iter(recent));
    let sums = [0, 1].map(|task| (task, (64 + task as u32..160).step_by(2).sum()));
    assert_eq!(sorted(shown.task_sums.take()), sums);
    assert_eq!(shown.alarms.take(), all(144..160));
}

#[test]
fn fuzz_stored_state() {
    fuzz_state(&fixture("state", ""), |directory| {
        let input = Input::new(2);
        input.send(64..200);
        input.end();
        build(directory, input, db()).0
    });
}

#[test]
fn stored_dead_letters_are_read_and_added_to() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("letters");
    fs::copy(fixture("dead-letters", ".jsonl"), &file).unwrap();
    reject_into(&file, 4..6);
    let lines = fs::read_to_string(file).unwrap();
    assert_eq!(lines.lines().count(), 3);
    for (line, n) in lines.lines().zip([1, 3, 5]) {
        let letter: DeadLetter = serde_json::from_str(line).unwrap();
        assert_eq!((letter.version, letter.task), (VERSION, 0));
        assert_eq!((&*letter.component, &*letter.cause), ("check", "bad"));
        assert_eq!(letter.content, json!([n, format!("\"é\"\n{n}")]));
        assert!(letter.id.is_some() && letter.time.ends_with('Z'));
    }
}
