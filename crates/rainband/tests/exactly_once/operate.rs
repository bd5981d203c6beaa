//! Exports and imports of state, replays of dead letters, and rehearsals.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rainband::operate::{StateEntry, dead_letters, inspect_state};
use rainband::testing::{Feed, Rehearsal};
use rainband::{Collected, Failure, List, Map, PerKey, Source, Topology};
use serde_json::json;

use crate::kit::*;
use crate::support::*;

type Shown = (
    Collected<(u32, Vec<u32>)>,
    Collected<(u32, Vec<(u32, u32)>)>,
    Collected<u32>,
);

/// State whose commits are patches, with expiry, and for each task.
fn keeping(directory: &Path, input: Numbers) -> (Topology, Shown) {
    let t = stored_in(directory);
    let numbers = *t.source("numbers", input.batches_of(10));
    let push = |n, list: &mut PerKey<u32, List<u32>>| {
        list.value().push(n);
        Ok(())
    };
    let insert = |n, map: &mut PerKey<u32, Map<u32, u32>>| {
        map.value().insert(n / 50, n);
        Ok(())
    };
    let lists = by_key(numbers).then("lists", keeper(push, |list| list.iter().copied().collect()));
    let maps = by_key(numbers).then(
        "maps",
        keeper(insert, |map| map.iter().map(|(&a, &b)| (a, b)).collect()),
    );
    let shown = (
        lists
            .expire_after(Duration::from_secs(3600))
            .collect("shown lists"),
        maps.collect("shown maps"),
        numbers
            .global()
            .then("sum", task_sum())
            .collect("shown sum"),
    );
    (t, shown)
}

fn finish((t, shown): (Topology, Shown)) -> impl PartialEq + std::fmt::Debug {
    t.start().unwrap().wait().unwrap();
    (
        sorted(shown.0.take()),
        sorted(shown.1.take()),
        sorted(shown.2.take()),
    )
}

#[test]
fn state_that_is_exported_and_imported_goes_on_as_the_original_does() {
    let (old, new) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for end in [200, 210, 220] {
        finish(keeping(old.path(), numbers(0..end)));
    }
    let (original, _) = keeping(old.path(), numbers(0..0));
    let exported = original.export_state(|_| true).unwrap();
    let text =
        Vec::from_iter(exported.map(|entry| serde_json::to_string(&entry.unwrap()).unwrap()));
    assert!(text.iter().any(|line| {
        line.starts_with(r#"{"component":"lists","key":0,"value":[0,8,16,"#)
            && line.contains("changed")
    }));
    let entries = text
        .iter()
        .map(|line| serde_json::from_str::<StateEntry>(line).unwrap());
    keeping(new.path(), numbers(0..0))
        .0
        .import_state((1..).zip(entries))
        .unwrap();
    let lists = inspect_state(new.path()).unwrap().parts.remove(0);
    assert_eq!(
        (&*lists.component, lists.keys),
        ("lists", Some(KEYS.into()))
    );
    assert_eq!(
        finish(keeping(new.path(), numbers(0..300))),
        finish(keeping(old.path(), numbers(0..300)))
    );
}

#[test]
fn an_import_that_does_not_fit_changes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    for (entry, problem) in [
        (
            json!({"component": "lists", "key": "text", "value": [1]}),
            "line 2",
        ),
        (
            json!({"component": "lists", "key": 1, "value": [-1]}),
            "line 2",
        ),
        (
            json!({"component": "sum", "part": "task", "key": null, "value": 1}),
            "needs a `task`",
        ),
        (
            json!({"component": "shown sum", "key": 1, "value": 1}),
            "no component of that name with keyed state",
        ),
    ] {
        let entries = [json!({"component": "lists", "key": 0, "value": [7]}), entry];
        let entries = entries.map(|entry| serde_json::from_value(entry).unwrap());
        let refusal = keeping(directory.path(), numbers(0..0))
            .0
            .import_state((1..).zip(entries));
        assert_says(&refusal.unwrap_err().to_string(), &[problem]);
        assert_eq!(inspect_state(directory.path()).unwrap().transaction, 0);
    }
}

#[test]
fn a_long_import_names_the_line_that_does_not_fit() {
    let directory = tempfile::tempdir().unwrap();
    for wrong in [1, 1024, 1025, 1500] {
        let entry = |line: usize| {
            let value = if line == wrong { -1 } else { 1 };
            let entry = json!({"component": "lists", "key": line % 100, "value": [value]});
            (line, serde_json::from_value(entry).unwrap())
        };
        let topology = keeping(directory.path(), numbers(0..0)).0;
        let refusal = topology.import_state((1..=1500).map(entry)).unwrap_err();
        assert_says(&refusal.to_string(), &[&format!("line {wrong},")]);
    }
}

#[test]
fn letters_reach_the_task_of_their_key_once_also_through_a_rollback() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("letters");
    let build = |is_mended: bool| {
        let t = stored_in(directory.path().join("state"));
        let source =
            numbers(0..100).try_map(move |&n| reject_if(!is_mended && n == 50).map(|()| Some(n)));
        let sums = add_up(
            *t.dead_letters(&file).source("numbers", source),
            move |n| match is_mended {
                true => retry_if(!HAS_FAILED.swap(true, SeqCst)),
                false => reject_if(n % 11 == 3),
            },
        );
        (t, sums)
    };
    build(false).0.start().unwrap().wait().unwrap();
    let (t, sums) = build(true);
    let replayed = t.replay_dead_letters(|_| true).unwrap();
    assert_eq!(
        (
            replayed.letters,
            stats(&replayed.summary.unwrap()).rollbacks
        ),
        (10, 1)
    );
    assert_eq!(sorted(sums.take()), sums_of(0..100));
    assert!(
        dead_letters(&file)
            .unwrap()
            .all(|letter| letter.unwrap().is_replayed)
    );
    assert_eq!(
        build(true).0.replay_dead_letters(|_| true).unwrap().letters,
        0
    );
}

#[test]
fn without_transactions_a_replay_leaves_the_spouts_alone() {
    let directory = tempfile::tempdir().unwrap();
    let build = |is_mended: bool| {
        let t = topology();
        let all = t
            .dead_letters(directory.path().join("letters"))
            .spout("numbers", Feed::of([1, 2]).spout())
            .all();
        let passed = all.process("check", move |&n: &u32, out| {
            reject_if(!is_mended && n == 2).map(|()| out.emit(n))
        });
        let passed = passed.parallelism(3).collect("out");
        (t, passed)
    };
    build(false).0.start().unwrap().wait().unwrap();
    let (t, passed) = build(true);
    assert_eq!(t.replay_dead_letters(|_| true).unwrap().letters, 3);
    assert_eq!(passed.take(), [2, 2, 2]);
}

#[test]
fn a_rehearsal_feeds_a_spouts_readers_and_reports_what_it_cannot_read() {
    let t = topology();
    let numbers = t.spout("numbers", Feed::of([100]).spout());
    numbers
        .process("halve", |&n: &u32, out| {
            (n % 2 == 0)
                .then(|| out.emit(n / 2))
                .ok_or(Failure::reject("odd"))
        })
        .print("out");
    let mut rehearsal = Rehearsal::default();
    rehearsal
        .input
        .insert("numbers".into(), vec![json!(4), json!("four"), json!(5)]);
    let outcome = rehearsal.run(t).unwrap();
    assert_eq!(outcome.output["out"], [2]);
    assert_eq!(
        Vec::from_iter(outcome.dead_letters.iter().map(|letter| &letter.component)),
        ["numbers", "halve"]
    );
}
