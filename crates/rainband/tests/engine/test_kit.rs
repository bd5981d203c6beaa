//! The kit with which users test their own bolts and topologies.

use std::time::UNIX_EPOCH;

use rainband::Failure;
use rainband::testing::Verdict::{Acked, Failed, Pending};
use rainband::testing::{BoltTest, Feed, inject};

use crate::support::*;

#[test]
fn a_bolt_test_gives_the_verdict_emits_and_dead_letters_of_each_input() {
    let mut test = BoltTest::new(bolt(|hook, out| match hook {
        Hook::Execute(0) => Err(Failure::reject("zero")),
        Hook::Execute(1) => Err(Failure::retry("down")),
        Hook::Execute(n) => {
            out.emit(12 / n);
            Ok(())
        }
        _ => Ok(()),
    }));
    assert_eq!(
        [0, 1, 2, 3].map(|n| test.send(n)),
        [Acked, Failed, Acked, Acked]
    );
    assert_eq!(test.emitted(), [6, 4]);
    assert!(test.emitted().is_empty());
    assert_eq!(causes(&test), ["zero"]);
}

#[test]
fn a_bolt_test_follows_held_inputs_to_their_timeout_or_flush() {
    let mut test = BoltTest::new(summer(3));
    assert_eq!(test.send(1), Pending);
    test.advance(30 * SECOND);
    assert_eq!(test.send(2), Pending);
    assert_eq!(test.verdicts(), [Failed, Pending]);
    test.finish().unwrap();
    assert_eq!(test.verdicts(), [Failed, Acked]);
    assert_eq!(test.emitted(), [3]);
}

#[test]
fn a_bolt_test_takes_any_number_of_failing_inputs() {
    let mut test = BoltTest::new(bolt(|hook, _| match hook {
        Hook::Execute(_) => Err(Failure::retry("down")),
        _ => Ok(()),
    }));
    assert!((0..300).all(|n| test.send(n) == Failed));
}

#[test]
fn the_clock_starts_at_the_epoch_and_moves_only_when_told() {
    let mut test = BoltTest::with(|input| input.flat_map("now", |(), out| out.emit(out.now())));
    test.send(());
    test.advance(86_400 * SECOND);
    test.send(());
    assert_eq!(test.emitted(), [UNIX_EPOCH, UNIX_EPOCH + 86_400 * SECOND]);
}

#[test]
fn an_injected_fault_takes_the_place_of_the_call() {
    let (t, feed) = (topology(), Feed::of(1..=4));
    let numbers = t.spout("in", feed.spout());
    let passed = numbers.map("relay", |&n: &u32| n).collect("out");
    inject(&t, "relay", |call| match call {
        1 => Err(Failure::retry("down")),
        2 => Err(Failure::reject("bad")),
        3 => panic!("oops"),
        _ => Ok(()),
    });
    let mut run = start(t);
    assert_eq!(run.finish().unwrap()["relay"].counts.panics, 1);
    assert_eq!((passed.take(), feed.failed()), (vec![3, 4], vec![1]));
    assert_eq!(causes(&run), ["bad"]);
}

#[test]
#[should_panic = "the topology has no bolt named `in`"]
fn a_fault_can_be_injected_only_into_a_bolt() {
    let t = topology();
    t.spout("in", Feed::of([1]).spout());
    inject(&t, "in", |_| Ok(()));
}

#[test]
#[should_panic = "the topology does not end"]
fn finishing_a_run_whose_input_is_open_says_so() {
    let t = topology();
    t.spout("in", Feed::<u32>::new().spout());
    let _ = start(t).finish();
}
