//! The file of rejected records, and the stop when nearly all are.

use std::fs;
use std::path::Path;

use rainband::testing::Feed;
use rainband::{DeadLetter, Error, Failure, Local, Next, Topology};
use rainband_rig::wait_until;
use serde_json::json;

use crate::support::*;

fn read(file: &Path) -> Vec<DeadLetter> {
    let text = fs::read_to_string(file).unwrap();
    let letters = text.lines().map(|line| serde_json::from_str(line).unwrap());
    letters.collect()
}

/// A topology whose bolt rejects `percent` of each hundred numbers.
fn rejecting(feed: &Feed<u32>, percent: u32) -> Topology {
    let t = topology();
    let numbers = t.spout("in", feed.spout());
    numbers.for_each("parse", move |&n| match n % 100 < percent {
        true => Err(Failure::reject(format!("{n} is bad"))),
        false => Ok(()),
    });
    t
}

#[test]
fn a_letter_has_the_time_component_task_cause_and_content() {
    let (t, feed) = (topology(), Feed::new());
    let records = t.spout("in", feed.spout());
    let picky = bolt_with::<_, (), ()>(|hook, (), _| match hook {
        Hook::Execute(_) => Err(Failure::reject("too wet")),
        _ => Ok(()),
    });
    let second_task = records.custom(|_, _, chosen| chosen.push(1));
    second_task.then("parse", picky);
    let run = start(t);
    run.advance(90 * SECOND);
    feed.send([("rain".to_string(), 7, Local(()))]);
    run.settle();
    let expected = json!([{
        "version": 1,
        "time": "1970-01-01T00:01:30.000Z",
        "component": "parse",
        "task": 1,
        "cause": "too wet",
        "content": ["rain", 7, "()"],
    }]);
    assert_eq!(json!(run.dead_letters()), expected);
}

#[test]
fn a_letter_is_in_the_file_before_its_tuple_is_acked() {
    let directory = tempfile::tempdir().unwrap();
    let (file, feed) = (directory.path().join("new/letters.jsonl"), Feed::new());
    let t = rejecting(&feed, 1);
    t.dead_letters(&file);
    let running = t.start().unwrap();
    feed.send([0]);
    wait_until(|| feed.acked() == [0]);
    assert_eq!(read(&file)[0].cause, "0 is bad");
    feed.end();
    assert_eq!(finish(running).unwrap().dead_letter_file, Some(file));
}

#[test]
fn runs_add_to_the_file_and_a_clean_one_makes_none() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("letters.jsonl");
    let run_with = |percent| {
        let t = rejecting(&Feed::of(0..5000), percent);
        t.dead_letters(&file);
        finish(t.start().unwrap()).unwrap()
    };
    assert_eq!(run_with(0).dead_letter_file, None);
    assert!(!file.exists());
    assert_eq!(run_with(30).dead_letters(), 1500);
    assert_eq!(run_with(1).dead_letters(), 50);
    assert_eq!(read(&file).len(), 1550);
}

#[test]
fn a_letter_that_cannot_be_written_fails_its_tuple_and_the_run() {
    let (directory, feed) = (tempfile::tempdir().unwrap(), Feed::of([0]));
    let t = rejecting(&feed, 1);
    t.dead_letters(directory.path());
    let error = finish(t.start().unwrap()).unwrap_err();
    assert!(matches!(error, Error::DeadLetters { .. }), "{error}");
    assert_eq!((feed.acked(), feed.failed()), (vec![], vec![0]));
}

#[test]
fn a_held_input_can_be_rejected_later() {
    let (t, feed) = (topology(), Feed::of([7]));
    let late = bolt_with::<_, (), _>(|hook, held: &mut Held, out| {
        match hook {
            Hook::Execute(n) => held.push((n, out.hold())),
            _ => held.drain(..).for_each(|(n, t)| out.reject(t, &n, "late")),
        }
        Ok(())
    });
    t.spout("in", feed.spout()).then("late", late);
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!((feed.acked(), causes(&run)), (vec![7], vec!["late".into()]));
}

#[test]
fn a_run_that_rejects_nearly_everything_fails_at_its_end() {
    assert_eq!(
        error_of(rejecting(&Feed::of(0..100), 95)),
        "`parse` rejected 95 of 100 records, which points to a wrong set-up; the latest: 94 is bad"
    );
}

#[test]
fn an_endless_run_that_rejects_everything_is_stopped() {
    let (t, directory) = (topology(), tempfile::tempdir().unwrap());
    t.dead_letters(directory.path().join("letters.jsonl"));
    let garbage = spout::<u32, _>(|n, out| {
        out.reject(&n, "garbled", None);
        Ok(Next::More)
    });
    t.spout("in", garbage);
    let error = finish(t.start().unwrap()).unwrap_err();
    assert!(matches!(error, Error::MostlyRejected { .. }), "{error}");
}

#[test]
fn a_few_rejections_or_a_share_within_the_limit_are_no_error() {
    for (records, percent, limit) in [(9, 100, 0.9), (100, 90, 0.9), (2000, 100, 1.0)] {
        let t = rejecting(&Feed::of(0..records), percent);
        t.reject_limit(limit);
        let summary = start(t).finish().unwrap();
        assert_eq!(summary.dead_letters(), u64::from(records * percent / 100));
    }
}

#[test]
fn a_share_a_little_below_the_limit_is_no_error_at_any_moment() {
    let t = topology();
    let numbers = t.spout("in", Feed::of(0..5000).untracked_spout());
    numbers.for_each("parse", |&n| match n % 8 {
        0 => Ok(()),
        _ => Err(Failure::reject("bad")),
    });
    let mostly_garbage = spout(|n, out| {
        match n % 8 {
            0 => out.emit(n),
            _ => out.reject(&n, "bad", None),
        }
        more_if(n + 1 < 5000)
    });
    t.spout("garbage", mostly_garbage);
    assert_eq!(start(t).finish().unwrap().dead_letters(), 8750);
}
