//! Stopping, deactivating and activating a run.

use rainband::testing::Feed;
use rainband::{Error, Failure, Next};
use rainband_rig::wait_until;

use crate::support::*;

#[test]
fn a_stop_drains_all_that_was_emitted_and_closes_each_task_once() {
    for tracked in [true, false] {
        let (t, emitted, closes) = (topology(), shared::<Counter>(), shared::<Log<_>>());
        let endless = spout(move |n, out| {
            emitted.bump();
            out.emit_to(rainband::StreamId::DEFAULT, n % 10, tracked.then_some(()));
            Ok(Next::More)
        });
        let relay = bolt(move |hook, out| {
            match hook {
                Hook::Execute(n) => out.emit(n),
                Hook::Close => closes.push(out.task_id().index()),
                _ => {}
            }
            Ok(())
        });
        let numbers = t.spout("in", endless).parallelism(2);
        let relayed = numbers.shuffle().then("relay", relay).parallelism(3);
        let totals = relayed.key_by(|n| n).total("total").collect("out");
        let running = t.start().unwrap();
        wait_until(|| emitted.get() > 20_000);
        let control = running.control();
        std::thread::spawn(move || control.stop());
        assert_eq!(finish(running).unwrap()["in"].counts.failed, 0);
        let counted: u64 = totals.take().iter().map(|(_, count)| count).sum();
        assert_eq!(counted, emitted.get());
        assert_eq!(sorted(closes.take()), [0, 1, 2]);
    }
}

#[test]
fn a_stop_flushes_what_bolts_hold() {
    let (t, feed) = (topology(), Feed::new());
    let sums = t.spout("in", feed.spout()).then("sum", summer(100));
    let sums = sums.collect("out");
    feed.send([1, 2, 3]);
    let mut run = start(t);
    assert!(!run.was_stopped());
    run.stop();
    feed.send([4]);
    assert!(run.finish().unwrap().elapsed.is_zero());
    assert!(run.was_stopped());
    assert_eq!(
        (sums.take(), sorted(feed.acked())),
        (vec![6], vec![1, 2, 3])
    );
}

#[test]
fn a_stop_waits_for_the_timeout_at_most_however_often_a_tuple_is_renewed() {
    let (t, feed, tokens) = (topology(), Feed::of([1]), shared());
    t.spout("in", feed.spout()).then("hold", holder(tokens));
    let mut run = start(t);
    run.stop();
    run.advance(20 * SECOND);
    let held = tokens.take();
    held[0].renew();
    assert_eq!(run.finish().unwrap().elapsed, 30 * SECOND);
    assert_eq!(feed.failed(), [1]);
}

#[test]
fn untracked_inputs_that_still_fail_when_the_drain_ends_are_dead_letters() {
    let t = topology();
    let numbers = t.spout("in", Feed::of([1, 2]).untracked_spout());
    numbers.for_each("store", |_| Err(Failure::retry("down")));
    let mut run = start(t);
    run.stop();
    run.finish().unwrap();
    assert_eq!(
        causes(&run),
        ["still failing when the run stopped: down"; 2]
    );
}

#[test]
fn a_stop_leaves_behind_a_call_that_never_returns() {
    let (t, gate) = (topology(), shared::<Gate>());
    t.timeout(SECOND);
    let numbers = t.spout("in", Feed::of([1]).untracked_spout());
    numbers.map("stuck", move |_| gate.pass());
    let running = t.start().unwrap();
    wait_until(|| gate.arrivals.get() == 1);
    running.stop();
    let error = finish(running).unwrap_err();
    gate.open();
    assert!(matches!(error, Error::Stuck { component, .. } if component == "stuck"));
}

#[test]
fn dropping_the_handle_ends_the_run_and_fails_what_is_pending() {
    let (t, feed, tokens) = (topology(), Feed::new(), shared::<Log<_>>());
    t.spout("in", feed.spout()).then("hold", holder(tokens));
    feed.send([1]);
    let running = t.start().unwrap();
    wait_until(|| tokens.len() == 1);
    let control = running.control();
    drop(running);
    wait_until(|| control.is_finished());
    assert_eq!(feed.failed(), [1]);
}

#[test]
fn a_deactivated_spout_emits_nothing_but_hears_outcomes() {
    let (t, feed, tokens) = (topology(), Feed::new(), shared());
    t.spout("in", feed.spout()).then("hold", holder(tokens));
    feed.send([1, 2]);
    let run = start(t);
    run.deactivate();
    feed.send([3]);
    let [first, second] = tokens.take().try_into().unwrap();
    first.ack();
    second.fail();
    run.advance(60 * SECOND);
    assert_eq!((feed.acked(), feed.failed()), (vec![1], vec![2]));
    assert_eq!(tokens.len(), 0);
    run.activate();
    run.settle();
    assert_eq!(tokens.len(), 1);
}
