//! Retry, Reject, Stop and panics.

use rainband::testing::Feed;
use rainband::{Failure, Next, PerTask, Stream, StreamId, Transient};

use crate::support::*;

/// Emits each input, and then meets `fault` on the input 2.
fn faulty(numbers: Stream<'_, u32>, fault: fn() -> Result<(), Failure>) -> Stream<'_, u32> {
    numbers.process("faulty", move |&n, out| {
        out.emit(n);
        if n == 2 { fault() } else { Ok(()) }
    })
}

#[test]
fn retry_fails_a_tracked_input_and_discards_its_emits() {
    const SIDE: StreamId<u32> = StreamId::new("side");
    let (t, feed) = (topology(), Feed::of([1, 2, 3]));
    let stored = t.spout("in", feed.spout()).process("store", |&n, out| {
        out.emit(n);
        out.emit_to(SIDE, n);
        out.emit_unanchored(10 * n);
        match n {
            2 => Err(Failure::retry("down")),
            _ => Ok(()),
        }
    });
    let (main, side) = (stored.collect("main"), stored.stream(SIDE).collect("side"));
    run(t);
    assert_eq!((main.take(), side.take()), (vec![1, 10, 3, 30], vec![1, 3]));
    assert_eq!((sorted(feed.acked()), feed.failed()), (vec![1, 3], vec![2]));
}

#[test]
fn retry_tries_an_untracked_input_in_place_with_back_off() {
    let (t, times) = (topology(), shared::<Log<_>>());
    let numbers = t.spout("in", Feed::of([1, 2]).untracked_spout());
    let stored = numbers.process("store", move |&n, out| {
        times.push(out.uptime().as_millis());
        out.emit(n);
        match times.len() {
            ..5 => Err(Failure::retry("down")),
            _ => Ok(()),
        }
    });
    let stored = stored.collect("out");
    let mut run = start(t);
    assert_eq!(run.summary()["store"].trouble.as_deref(), Some("down"));
    let summary = run.finish().unwrap();
    assert_eq!(times.take(), [0, 10, 30, 70, 150, 150]);
    assert_eq!(stored.take(), [1, 2]);
    assert_eq!(summary["store"].counts.retried, 4);
    assert!(summary.is_healthy());
}

#[test]
fn reject_makes_a_dead_letter_acks_the_input_and_moves_on() {
    let (t, feed) = (topology(), Feed::of([1, 2, 3]));
    let passed = faulty(*t.spout("in", feed.spout()), || Err(Failure::reject("bad")));
    let passed = passed.collect("out");
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(passed.take(), [1, 3]);
    assert_eq!(sorted(feed.acked()), [1, 2, 3]);
    assert_eq!(causes(&run), ["bad"]);
}

#[test]
fn stop_ends_the_run_and_acks_nothing_that_was_left_undone() {
    let (t, feed) = (topology(), Feed::new());
    let numbers = *t.spout("in", feed.spout());
    faulty(numbers, || Err(Failure::stop("no such table")));
    let mut run = start(t);
    for sent in [&[1][..], &[2, 3]] {
        feed.send(sent.iter().copied());
        run.settle();
    }
    let error = run.finish().unwrap_err();
    assert_eq!(error.to_string(), "`faulty`: no such table");
    assert_eq!((feed.acked(), sorted(feed.failed())), (vec![1], vec![2, 3]));
}

#[test]
fn stop_in_a_bolt_ends_a_run_whose_input_is_endless() {
    let t = topology();
    let endless = spout(|n, out| {
        out.emit(n);
        Ok(Next::More)
    });
    faulty(*t.spout("in", endless), || Err(Failure::stop("enough")));
    let error = finish(t.start().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "`faulty`: enough");
}

#[test]
fn an_input_that_panics_three_times_is_rejected() {
    let (t, feed) = (topology(), Feed::of([1, 2, 3, 2]));
    let passed = faulty(*t.spout("in", feed.spout()), || panic!("oops")).collect("out");
    let mut run = start(t);
    assert_eq!(run.finish().unwrap()["faulty"].counts.panics, 6);
    assert_eq!(passed.take(), [1, 3]);
    assert_eq!(sorted(feed.acked()), [1, 2, 2, 3]);
    assert_eq!(causes(&run), ["panicked: oops"; 2]);
}

#[test]
fn a_panic_reopens_the_task_with_its_state_but_without_what_is_transient() {
    let (t, opens) = (topology(), shared::<Counter>());
    type State = (PerTask<u32>, Transient<u32>);
    let counting = bolt_with(move |hook, (kept, transient): &mut State, out| {
        match hook {
            Hook::Open => drop(opens.bump()),
            Hook::Execute(3) if opens.get() < 3 => panic!("oops"),
            Hook::Execute(n) => {
                (**kept, **transient) = (**kept + 1, **transient + 1);
                out.emit([n, **kept, **transient]);
            }
            _ => {}
        }
        Ok(())
    });
    let numbers = t.spout("in", Feed::of(1..=4).spout());
    let counts = numbers.then("count", counting).collect("out");
    run(t);
    assert_eq!(counts.take(), [[1, 1, 1], [2, 2, 2], [3, 3, 1], [4, 4, 2]]);
}

#[test]
fn a_panic_fails_the_inputs_that_the_task_held() {
    let (t, feed, panics) = (topology(), Feed::of([1, 2, 3]), shared::<Counter>());
    t.spout("in", feed.spout()).then("sum", summer(10));
    rainband::testing::inject(&t, "sum", move |call| {
        assert!(call < 3 || panics.bump() > 1, "oops");
        Ok(())
    });
    start(t).finish().unwrap();
    assert_eq!((feed.acked(), sorted(feed.failed())), (vec![3], vec![1, 2]));
}

#[test]
fn a_hook_that_keeps_panicking_ends_the_run() {
    for (failing, name) in [(Hook::Open, "open"), (Hook::Flush, "flush")] {
        let t = topology();
        let broken = bolt(move |hook, _| {
            assert!(hook != failing, "oops");
            Ok(())
        });
        t.spout("in", Feed::of([1]).spout()).then("bolt", broken);
        assert_eq!(error_of(t), format!("`bolt`: in {name}: panicked: oops"));
    }
}

#[test]
fn a_flush_is_tried_until_it_works() {
    let (t, flushes) = (topology(), shared::<Counter>());
    let store = bolt(move |hook, _| match hook {
        Hook::Flush if flushes.bump() < 4 => Err(Failure::retry("down")),
        _ => Ok(()),
    });
    t.spout("in", Feed::of([1]).spout()).then("store", store);
    assert!(start(t).finish().unwrap().is_healthy());
    assert_eq!(flushes.get(), 4);
}

#[test]
fn a_spout_goes_on_after_a_retry_or_a_reject() {
    let t = topology();
    let moody = spout(|call, out| match call {
        0 | 1 => Err(Failure::retry("down")),
        2 => Err(Failure::reject("garbled")),
        _ => {
            out.emit(out.uptime());
            Ok(Next::Done)
        }
    });
    let times = t.spout("in", moody).collect("out");
    let mut run = start(t);
    assert!(!run.summary().is_healthy());
    assert!(run.finish().unwrap().is_healthy());
    assert_eq!(times.take(), [30 * MILLISECOND]);
    assert_eq!(causes(&run), ["garbled"]);
}

#[test]
fn a_spout_that_panics_is_replaced_and_its_emits_survive() {
    let (t, calls) = (topology(), shared::<Counter>());
    let fragile = spout(move |call, out| {
        out.emit_with_id(call, ());
        assert!(calls.bump() != 2, "oops");
        more_if(call < 2)
    });
    let numbers = t.spout("in", fragile).collect("out");
    let counts = run(t)["in"].counts;
    assert_eq!(numbers.take(), [0, 1, 0, 1, 2]);
    assert_eq!((counts.panics, counts.acked), (1, 5));
}

#[test]
fn a_spout_that_keeps_panicking_ends_the_run() {
    let t = topology();
    t.spout("in", spout::<u32, _>(|_, _| panic!("oops")));
    assert_eq!(error_of(t), "`in`: panicked: oops (3 times in a minute)");
}
