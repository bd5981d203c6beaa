//! A new build on an old build's state.

use std::fmt::Debug;

use rainband::{BoltHandle, List, PerKey, PerTask, Topology, Tuple, Value};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::kit::*;
use crate::support::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Old {
    sum: u32,
}

/// A directory in which `kept` has `Old { sum: 7 }` for the key 7.
fn old_state() -> TempDir {
    let (directory, t) = (tempfile::tempdir().unwrap(), topology());
    t.state(directory.path());
    let add = |n, old: &mut PerKey<u32, Old>| {
        old.value().sum += n;
        Ok(())
    };
    by_key(*t.source("numbers", numbers(7..8))).then("kept", keeper(add, |_| ()));
    complete(t);
    directory
}

type Kept<'t, V> = BoltHandle<'t, FnBolt<u32, (u32, V), PerKey<u32, V>>>;

/// The values of `kept` in a build in which they are `V`s, or the error.
fn read_as<V: Value + Tuple>(
    directory: &TempDir,
    set_up: impl Fn(Kept<'_, V>),
) -> Result<Vec<V>, String> {
    let t = stored_in(directory);
    let source = t.source("numbers", numbers(7..8));
    let kept = t.bolt("kept", keeper(|_, _| Ok(()), V::clone));
    let values = kept.map("value", |(_, v)| v.clone()).collect("values");
    set_up(kept.input(by_key(*source)));
    let result = rainband::testing::TestRun::start(t).and_then(|mut run| run.finish());
    result.map(|_| values.take()).map_err(|e| e.to_string())
}

#[track_caller]
fn assert_refused<V: Value + Tuple + Debug>(why: &str) {
    let directory = old_state();
    let error = read_as::<V>(&directory, |_| {}).unwrap_err();
    assert_says(&error, &["`kept`", why]);
    assert_eq!(read_as(&directory, |_| {}), Ok(vec![Old { sum: 7 }]));
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wider {
    note: Option<String>,
    sum: u64,
    #[serde(default)]
    count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct WithoutDefault {
    sum: u32,
    count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Renamed {
    #[serde(default)]
    total: u32,
}

#[test]
fn a_field_with_a_default_can_be_added_and_a_number_widened() {
    let wider = Wider {
        note: None,
        sum: 7,
        count: 0,
    };
    assert_eq!(read_as(&old_state(), |_| {}), Ok(vec![wider]));
}

#[test]
fn any_other_change_is_refused_and_the_old_build_can_go_on() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Narrower {
        sum: u8,
    }
    assert_refused::<Renamed>("the field `sum` is gone");
    assert_refused::<Narrower>("what was u32 is now u8");
    assert_refused::<(u32,)>("`migrate`");
    assert_refused::<WithoutDefault>("the new field `count` has no default");
}

#[test]
fn a_migration_runs_once_and_can_stay_in_the_code() {
    let directory = old_state();
    for _ in 0..2 {
        let read = read_as(&directory, |kept| {
            kept.migrate(|text: String| Renamed {
                total: text.len() as u32,
            })
            .migrate(|old: Old| Renamed { total: old.sum * 2 });
        });
        assert_eq!(read, Ok(vec![Renamed { total: 14 }]));
    }
}

#[test]
fn a_migration_fills_in_a_field_that_has_no_default() {
    let read = read_as(&old_state(), |kept| {
        kept.migrate(|Old { sum }| WithoutDefault { sum, count: 1 });
    });
    assert_eq!(read, Ok(vec![WithoutDefault { sum: 7, count: 1 }]));
}

#[test]
fn a_migration_that_panics_leaves_the_state_as_it_was() {
    let directory = old_state();
    let read = read_as::<u32>(&directory, |kept| {
        kept.migrate(|_: Old| -> u32 { panic!("boom") });
    });
    assert_says(&read.unwrap_err(), &["`kept`", "boom"]);
    assert_eq!(read_as(&directory, |_| {}), Ok(vec![Old { sum: 7 }]));
}

#[test]
fn state_that_cannot_be_read_is_discarded_on_request_and_other_state_is_not() {
    fn read<V: Value + Tuple>() -> Result<Vec<V>, String> {
        read_as(&old_state(), |kept| {
            kept.topology().discard_state("kept");
        })
    }
    assert_eq!(read::<Renamed>(), Ok(vec![]));
    assert_eq!(read::<WithoutDefault>(), Ok(vec![]));
    assert_eq!(read(), Ok(vec![Old { sum: 7 }]));
}

#[test]
fn a_list_and_a_tasks_value_are_migrated_too() {
    let directory = tempfile::tempdir().unwrap();
    let t = stored_in(&directory);
    let source = t.source("numbers", numbers(0..40).batches_of(9));
    let push = |n, list: &mut PerKey<u32, List<u32>>| {
        list.value().push(n);
        Ok(())
    };
    by_key(*source).then("sums", keeper(push, |_| ()));
    t.bolt("task", task_sum()).input(source.global());
    complete(t);

    let t = stored_in(&directory);
    let source = t.source("numbers", numbers(0..40));
    let sums = t.bolt("sums", keeper(|_, _| Ok(()), u32::clone));
    let sums = sums.migrate(|list: List<u32>| list.iter().sum::<u32>());
    let sums = sums.input(by_key(*source)).collect("shown sums");
    let show = bolt_with(|hook: Hook, text: &mut PerTask<String>, out| {
        (hook == Hook::Close).then(|| out.emit(text.to_string()));
        Ok(())
    });
    let text = t.bolt("task", show).migrate(|sum: u32| sum.to_string());
    let text = text.input(source.global()).collect("text");
    complete(t);
    assert_eq!(sorted(sums.take()), sums_of(0..40));
    assert_eq!(text.take(), ["780"]);
}

#[test]
fn a_change_of_the_keys_type_is_refused() {
    let directory = old_state();
    let t = stored_in(&directory);
    t.source("numbers", numbers(7..8))
        .fields_with(u32::to_string)
        .stateful("kept", |_, _: &mut PerKey<String, Old>, out| {
            out.emit(());
            Ok(())
        });
    assert_says(&refusal(t), &["`kept`", "u32", "String"]);
}

#[test]
fn a_component_that_is_added_starts_empty_beside_the_old_ones() {
    let directory = tempfile::tempdir().unwrap();
    let t = stored_in(&directory);
    add_up(*t.source("numbers", numbers(0..10)), |_| Ok(()));
    complete(t);

    let t = stored_in(&directory);
    let other = t.source("other", numbers(100..101));
    let source = t.source("numbers", numbers(0..13));
    let added = t.bolt("added", task_sum()).input(source.global());
    let added = added.input(other.global()).collect("shown");
    let sums = add_up(source.map("between", |&n| n), |_| Ok(()));
    complete(t);
    assert_eq!(added.take(), [133]);
    assert_eq!(sorted(sums.take()), sums_of(0..13));
}

#[test]
fn a_component_goes_only_with_discard_state_and_then_for_good() {
    let directory = old_state();
    let without = || -> Topology {
        let t = stored_in(&directory);
        t.source("numbers", numbers(7..8)).collect("out");
        t
    };
    assert_says(&refusal(without()), &["`kept`", "discard_state(\"kept\")"]);
    let t = without();
    t.discard_state("kept");
    complete(t);
    complete(without());
    assert_eq!(read_as::<Old>(&directory, |_| {}), Ok(vec![]));
}

#[test]
fn a_type_that_would_not_come_back_is_refused_before_it_is_stored() {
    let read = read_as::<Option<Option<u8>>>(&tempfile::tempdir().unwrap(), |_| {});
    assert_says(&read.unwrap_err(), &["`kept`", "could not be read back"]);
}

#[test]
fn keys_that_would_now_go_to_other_tasks_are_refused() {
    #[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct Before {
        low: u32,
        high: u32,
    }
    #[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
    struct After {
        high: u32,
        low: u32,
    }
    fn count<K: rainband::Key>(directory: &TempDir, key: fn(&u32) -> K) -> Topology {
        let t = stored_in(directory);
        t.source("numbers", numbers(0..50))
            .fields_with(key)
            .count("counts")
            .parallelism(2);
        t
    }
    let directory = tempfile::tempdir().unwrap();
    complete(count(&directory, |&low| Before { low, high: 99 }));
    let error = refusal(count(&directory, |&low| After { low, high: 99 }));
    assert_says(&error, &["`counts`", "old order"]);
}
