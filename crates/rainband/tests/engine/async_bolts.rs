//! Bolts with many calls in flight.

use rainband::testing::Feed;
use rainband::{Async, AsyncBolt, Failure};
use rainband_rig::wait_until;
use tokio::sync::Semaphore;

use crate::support::*;

/// A service that answers the inputs below `slow` only when it is given permits.
struct Service {
    slow: u32,
    permits: Semaphore,
    started: Counter,
    finished: Counter,
}

fn service(slow: u32) -> &'static Service {
    Box::leak(Box::new(Service {
        slow,
        permits: Semaphore::new(0),
        started: Counter::default(),
        finished: Counter::default(),
    }))
}

struct Lookup(&'static Service);

impl AsyncBolt for Lookup {
    type In = u32;
    type Out = u32;

    async fn execute(&self, &n: &u32, out: &mut Vec<u32>) -> Result<(), Failure> {
        self.0.started.bump();
        if n < self.0.slow {
            self.0.permits.acquire().await.unwrap().forget();
        }
        self.0.finished.bump();
        out.push(n);
        Ok(())
    }
}

#[test]
fn results_keep_the_order_of_the_input() {
    let (t, service, feed) = (topology(), service(1), Feed::of(0..50));
    let numbers = t.spout("in", feed.spout());
    let results = numbers.then("lookup", Async::new(Lookup(service)));
    let results = results.collect("out");
    let running = t.start().unwrap();
    wait_until(|| service.finished.get() == 49);
    assert!(feed.acked().is_empty());
    service.permits.add_permits(1);
    finish(running).unwrap();
    assert_eq!(results.take(), sorted(0..50));
    assert_eq!(sorted(feed.acked()), sorted(0..50));
}

#[test]
fn unordered_results_overtake_a_slow_call() {
    let (t, service, feed) = (topology(), service(1), Feed::of(0..500));
    let numbers = t.spout("in", feed.spout());
    let results = numbers.then("lookup", Async::new(Lookup(service)).unordered());
    let results = results.collect("out");
    let running = t.start().unwrap();
    wait_until(|| feed.acked().len() == 499);
    service.permits.add_permits(1);
    finish(running).unwrap();
    assert_eq!(results.take()[499..], [0]);
}

#[test]
fn calls_overlap_up_to_the_limit() {
    let (t, service) = (topology(), service(u32::MAX));
    let numbers = t.spout("in", Feed::of(0..40).untracked_spout());
    let results = numbers.then("lookup", Async::new(Lookup(service)).in_flight(8));
    let results = results.collect("out");
    let running = t.start().unwrap();
    for answered in 0..40 {
        let allowed = 40.min(answered + 8);
        wait_until(|| service.started.get() >= allowed);
        assert_eq!(service.started.get(), allowed);
        service.permits.add_permits(1);
    }
    finish(running).unwrap();
    assert_eq!(results.take(), sorted(0..40));
}

#[test]
fn calls_can_use_tokio_and_their_results_are_anchored() {
    let (t, feed) = (topology(), Feed::of([1, 2]));
    let doubled = t
        .spout("in", feed.spout())
        .map_async("double", |n| async move {
            tokio::time::sleep(MILLISECOND).await;
            Ok(2 * n)
        });
    doubled.for_each("picky", |&n| match n {
        4 => Err(Failure::retry("down")),
        _ => Ok(()),
    });
    start(t).finish().unwrap();
    assert_eq!((feed.acked(), feed.failed()), (vec![1], vec![2]));
}

#[test]
fn failures_and_panics_mean_what_they_do_in_any_bolt() {
    let (t, feed) = (topology(), Feed::of(1..=5));
    let results = t
        .spout("in", feed.spout())
        .map_async("call", |n| async move {
            match n {
                2 => Err(Failure::retry("down")),
                3 => Err(Failure::reject("bad")),
                4 => panic!("oops"),
                _ => Ok(n),
            }
        });
    let results = results.collect("out");
    let mut run = start(t);
    let counts = run.finish().unwrap()["call"].counts;
    assert_eq!(results.take(), [1, 5]);
    assert_eq!(sorted(feed.acked()), [1, 3, 4, 5]);
    assert_eq!(feed.failed(), [2]);
    assert_eq!(causes(&run), ["bad", "panicked: oops"]);
    assert_eq!((counts.acked, counts.failed, counts.panics), (2, 1, 3));
}

#[test]
fn an_untracked_input_is_tried_again_in_its_place() {
    let (t, tries) = (topology(), shared::<Counter>());
    let numbers = t.spout("in", Feed::of(1..=3).untracked_spout());
    let results = numbers.map_async("call", move |n| async move {
        match n {
            2 if tries.bump() < 3 => Err(Failure::retry("down")),
            _ => Ok(n),
        }
    });
    let results = results.collect("out");
    let summary = run(t);
    assert_eq!(results.take(), [1, 2, 3]);
    assert_eq!(summary["call"].counts.retried, 2);
    assert!(summary.is_healthy());
}

#[test]
fn stop_in_a_call_ends_the_run() {
    let (t, feed) = (topology(), Feed::of([1]));
    let numbers = t.spout("in", feed.spout());
    numbers.map_async::<u32, _>("call", |_| async { Err(Failure::stop("wrong key")) });
    let error = error_of(t);
    assert!(
        error.starts_with("`call`") && error.ends_with("wrong key"),
        "{error}"
    );
    assert_eq!(feed.failed(), [1]);
}

#[test]
fn a_call_that_never_returns_does_not_keep_a_stopped_run_alive() {
    let (t, service) = (topology(), service(1));
    t.timeout(50 * MILLISECOND);
    let numbers = t.spout("in", Feed::of([0]).untracked_spout());
    numbers.then("lookup", Async::new(Lookup(service)));
    let running = t.start().unwrap();
    wait_until(|| service.started.get() == 1);
    running.stop();
    wait_until(|| running.is_finished());
    let error = finish(running).unwrap_err().to_string();
    assert!(error.starts_with("`lookup`: it still had work"), "{error}");
}
