//! A run from outside: its tasks' figures, samples of its tuples, and its state by key.

use std::time::Duration;

use rainband::operate::{Flank, ReadError};
use rainband::testing::Feed;
use rainband::{Failure, List, PerKey, StreamId, Time};
use rainband_rig::wait_until;
use serde_json::json;

use crate::support::*;

#[test]
fn a_look_has_each_inputs_share_the_state_the_watermark_and_what_went_wrong() {
    let (t, left, right) = (topology(), Feed::new(), Feed::new());
    let [a, b] = [("a", &left), ("b", &right)].map(|(name, feed)| {
        *t.spout(name, feed.spout())
            .event_time(|&n: &i64| Time(n), Duration::ZERO)
    });
    let checked = a.merge("both", [b]).process("check", |&n, out| {
        assert!(n != 13, "unlucky");
        out.emit(n);
        Ok(())
    });
    let windows = checked
        .fields_with(|n| n % 2)
        .window(rainband::Windows::tumbling(SECOND), |&n| Time(n));
    _ = windows
        .aggregate("windows", rainband::aggregate::count())
        .parallelism(1);
    let run = start(t);
    let mut observer = run.observer();
    observer.look();
    left.send([1, 2, 3]);
    right.send([13, 20]);
    for _ in 0..2 {
        run.advance(SECOND);
        // Tasks survey themselves in real time, and not too often.
        observer.look();
    }
    let task = |seen: &rainband::operate::Observation, name: &str| {
        seen.components
            .iter()
            .find(|it| it.node.name == name)
            .unwrap()
            .tasks[0]
            .clone()
    };
    let seen = observer.look();
    assert_eq!(task(&seen, "both").received, [3, 2]);
    assert_eq!(task(&seen, "windows").watermark, task(&seen, "a").watermark);
    assert!(task(&seen, "a").watermark.unwrap() < task(&seen, "b").watermark.unwrap());
    let check = task(&seen, "check");
    assert_eq!(
        (&*check.errors[0].cause, check.errors[0].times),
        ("panicked: unlucky", 3)
    );
    assert_eq!(check.dead_letters[0].content.as_ref().unwrap().json, "13");
    wait_until(|| task(&observer.look(), "windows").survey.keys == 2);
}

#[test]
fn a_sample_of_keys_is_even_and_bounded() {
    let (t, feed) = (topology(), Feed::new());
    t.spout("numbers", feed.untracked_spout())
        .fields_with(|n: &u32| n.is_multiple_of(4))
        .total("counts")
        .parallelism(1);
    let run = start(t);
    let mut observer = run.observer();
    observer.look();
    feed.send(0..200_000);
    run.settle();
    let (keys, weight) = observer.look().components[1].tasks[0].keys.clone();
    let share = keys.iter().filter(|key| key.json == "true").count() as f64 / keys.len() as f64;
    assert!(
        keys.len() < 256 && (0.03..0.55).contains(&share),
        "{share} of {}",
        keys.len()
    );
    assert!((80_000..500_000).contains(&(keys.len() as u64 * weight)));
}

#[test]
fn a_sample_has_all_of_a_slow_stream_beside_a_fast_one_and_lapses() {
    const RARE: StreamId<String> = StreamId::new("rare");
    let (t, feed) = (topology(), Feed::new());
    t.spout("numbers", feed.spout())
        .process("sort", |&n: &u32, out| {
            if n % 1000 == 0 {
                out.emit_to(RARE, "x".repeat(n as usize));
            }
            out.emit(n);
            Ok(())
        });
    let run = start(t);
    let sample = |flank, after| run.sample("sort", flank, after).unwrap();
    feed.send([1]);
    run.settle();
    assert_eq!(
        [Flank::Emitted, Flank::Received].map(|flank| sample(flank, Some(0)).1),
        [0, 0]
    );
    feed.send(0..6000);
    run.settle();
    let (tuples, last) = sample(Flank::Emitted, Some(0));
    let (rare, usual): (Vec<_>, Vec<_>) = tuples.into_iter().partition(|it| it.stream == "rare");
    assert_eq!(
        Vec::from_iter(rare.iter().map(|it| it.tuple.is_cut)),
        [false, false, false, false, false, true]
    );
    assert_eq!(
        (usual.len(), sample(Flank::Received, Some(0)).0.len()),
        (100, 100)
    );
    run.advance(4 * SECOND);
    feed.send([7]);
    run.settle();
    assert_eq!(sample(Flank::Emitted, Some(last)).1, last);
    assert!(run.sample("other", Flank::Emitted, None).is_none());
}

#[test]
fn without_transactions_a_key_is_read_as_its_task_has_it_through_removal_and_expiry() {
    let (t, feed) = (topology(), Feed::new());
    let keep = |&(_, n): &(char, u32),
                state: &mut PerKey<char, List<u32>>,
                _: &mut rainband::Output<()>| {
        match n {
            0 => drop(state.remove()),
            n => state.value().push(n),
        }
        Ok::<_, Failure>(())
    };
    let pairs = t.spout("pairs", feed.spout());
    pairs
        .key_by(|pair: &(char, u32)| &pair.0)
        .stateful("lists", keep)
        .parallelism(3)
        .expire_after(60 * SECOND);
    let run = start(t);
    let after = |pairs: &[(char, u32)]| {
        feed.send(pairs.iter().copied());
        run.settle();
        json!(["a", "b"].map(|key| run.read_state("lists", &json!(key)).unwrap().value))
    };
    assert_eq!(after(&[('a', 1), ('b', 2), ('a', 3)]), json!([[1, 3], [2]]));
    assert_eq!(after(&[('a', 4), ('b', 0)]), json!([[1, 3, 4], null]));
    run.advance(30 * SECOND);
    assert_eq!(after(&[('b', 5)]), json!([[1, 3, 4], [5]]));
    run.advance(31 * SECOND);
    assert_eq!(after(&[]), json!([null, [5]]));

    // The copy goes when it is not read, and the next read makes another.
    run.advance(700 * SECOND);
    feed.send([('a', 6)]);
    run.settle();
    assert!(!run.has_state_at_hand("lists"));
    assert_eq!(after(&[('a', 7)]), json!([[6, 7], null]));

    let error = |component, key| run.read_state(component, &key).unwrap_err();
    assert!(matches!(
        error("lists", json!([1])),
        ReadError::WrongKey { .. }
    ));
    assert_eq!(
        error("pairs", json!("a")),
        ReadError::NotKeyed("pairs".into())
    );
    assert_eq!(
        error("other", json!("a")),
        ReadError::Unknown("other".into())
    );
}
