//! Each kind of trouble is put in words, with the component that is at fault.
//!
//! A stall takes five seconds to be one, so each test starts all of its topologies first.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use rainband::console::model::Health::{Failing, Healthy, Slow, Stalled};
use rainband::{Failure, Guarantee, Token, Topology};

use crate::rig::{Numbers, Rig, Store, numbers};

fn endless() -> Numbers {
    numbers(u64::MAX)
}

fn with_store(call: impl Fn(&str) -> Result<(), Failure> + Send + Sync + 'static) -> Rig {
    Rig::of(|t| {
        _ = t
            .source("numbers", endless())
            .map("pass", |&n| n)
            .sink("store", Store(call))
    })
}

fn with_bolt(guarantee: Guarantee, call: fn(&u64) -> Result<(), Failure>) -> Rig {
    Rig::of(|t: &Topology| {
        let numbers = t
            .guarantee(guarantee)
            .source("numbers", endless())
            .map("pass", |&n| n);
        let checked = numbers
            .shuffle()
            .then("shuffled", Pass)
            .process("check", move |n, out| call(n).map(|()| out.emit(*n)));
        checked.sink("store", Store(|_: &str| Ok(())));
    })
}

struct Pass;

impl rainband::Bolt for Pass {
    type In = u64;
    type Out = u64;
    type State = ();

    fn execute(&self, &n: &u64, task: &mut rainband::Task<Self>) -> Result<(), Failure> {
        task.emit(n);
        Ok(())
    }
}

#[test]
fn a_stall_in_a_sink_is_explained_at_each_of_its_steps_until_it_is_over() {
    static IS_DOWN: AtomicBool = AtomicBool::new(true);
    let refusing = |at: &'static str| {
        with_store(move |step| match step == at && IS_DOWN.load(SeqCst) {
            true => Err(Failure::retry("connection refused")),
            false => Ok(()),
        })
    };
    let hanging = with_store(|step| {
        while step == "commit" && IS_DOWN.load(SeqCst) {
            sleep(Duration::from_millis(50));
        }
        Ok(())
    });
    let refused = " s for sink `store`: connection refused";
    let rigs = [
        (refusing("commit"), ["transaction 1 has waited ", refused]),
        (refusing("begin"), ["transaction 1 has waited ", refused]),
        (refusing("heads"), ["the start has waited ", refused]),
        (
            hanging,
            [
                "transaction 1 has waited ",
                " s for sink `store`: it does not answer",
            ],
        ),
    ];
    for (rig, words) in &rigs {
        let status = rig.finds(Stalled, "store", words);
        assert_eq!(
            (status.health, status.bottleneck.as_deref()),
            (Stalled, Some("store"))
        );
        assert_eq!(
            Vec::from_iter(status.components.iter().map(|it| it.health)),
            [Healthy, Healthy, Stalled]
        );
        assert_eq!(
            (rig.get("/livez").status, rig.get("/readyz").status),
            (200, 503)
        );
    }
    assert_eq!(
        rigs[0].0.get("/api/errors").json()[0]["message"],
        "connection refused"
    );
    assert!(
        rigs[0].0.status().components[0]
            .lag
            .as_ref()
            .unwrap()
            .amount
            > 1000
    );
    IS_DOWN.store(false, SeqCst);
    for (rig, _) in &rigs {
        rig.wait_for(|status| status.health == Healthy);
        assert_eq!(rig.get("/readyz").status, 200);
    }
}

#[test]
fn a_stall_in_a_bolt_is_its_own_and_not_of_those_that_wait_for_it() {
    let down = |_: &u64| Err(Failure::retry("no route to host"));
    let hung = |_: &u64| {
        sleep(Duration::from_secs(3600));
        Ok(())
    };
    let rigs = [
        (
            with_bolt(Guarantee::ExactlyOnce, down),
            "s for bolt `check`: no route to host",
        ),
        (
            with_bolt(Guarantee::ExactlyOnce, hung),
            "s for bolt `check`: one call has not returned",
        ),
        (
            with_bolt(Guarantee::AtLeastOnce, down),
            "s: no route to host",
        ),
        (
            with_bolt(Guarantee::AtMostOnce, hung),
            "s: one call has not returned",
        ),
    ];
    for (rig, words) in rigs {
        let status = rig.finds(Stalled, "check", &["`check`", words]);
        assert_eq!(
            status
                .findings
                .iter()
                .filter(|it| it.health == Stalled)
                .count(),
            1,
            "{:?}",
            status.findings
        );
    }
}

#[test]
fn the_bottleneck_is_the_slow_one_with_its_hot_key() {
    let rig = Rig::of(|t| {
        let keyed = t
            .source("numbers", endless())
            .map("pass", |&n| n)
            .fields_with(|n| if n % 10 == 0 { *n } else { 7 });
        let slow = keyed.stateful("slow", |&n, _: &mut rainband::PerKey<u64, ()>, out| {
            sleep(Duration::from_millis(3));
            out.emit(n);
            Ok(())
        });
        slow.sink("store", Store(|_: &str| Ok(())));
    });
    let status = rig.finds(
        Slow,
        "slow",
        &["bolt `slow` is the bottleneck", "its key 7 alone is "],
    );
    assert_eq!(status.bottleneck.as_deref(), Some("slow"));
    assert!(status.components[2].skew.unwrap() > 1.5);
    assert_eq!(
        rig.get("/api/components/slow").json()["hot_keys"][0]["key"],
        "7"
    );
}

#[test]
fn rejections_fails_and_lost_acks_name_their_bolt() {
    let rejects = with_bolt(Guarantee::ExactlyOnce, |n| {
        if n % 4 == 0 {
            Err(Failure::reject("<b>bad</b>"))
        } else {
            Ok(())
        }
    });
    let fails = with_bolt(Guarantee::AtLeastOnce, |_| {
        if fastrand::bool() {
            Err(Failure::retry("flaky"))
        } else {
            Ok(())
        }
    });
    let forgets = Rig::of(|t| {
        t.guarantee(Guarantee::AtLeastOnce)
            .timeout(Duration::from_millis(300));
        let kept = std::sync::Mutex::new(Vec::<Token>::new());
        t.source("numbers", endless())
            .process::<()>("keep", move |_, out| {
                kept.lock().unwrap().push(out.hold());
                Ok(())
            });
    });
    rejects.finds(
        Failing,
        "check",
        &["bolt `check` rejects ", "% of its input: <b>bad</b>"],
    );
    let letter = &rejects.get("/api/dead-letters?component=check").json()[0];
    assert!(
        letter["cause"] == "<b>bad</b>"
            && letter["content"].as_str().unwrap().parse::<u64>().unwrap() % 4 == 0
    );
    assert_eq!(rejects.get("/api/dead-letters?component=pass").body, "[]");
    let status = fails.finds(
        Failing,
        "check",
        &["bolt `check` fails ", "% of its input: flaky"],
    );
    assert_eq!(status.components[0].health, Healthy);
    forgets.finds(
        Failing,
        "keep",
        &["bolt `keep` has neither acked nor failed "],
    );
}

#[test]
fn work_that_never_ends_is_a_stall_and_one_failure_on_an_idle_run_is_not() {
    struct Deaf;

    impl rainband::AsyncBolt for Deaf {
        type In = u64;
        type Out = u64;

        async fn execute(&self, _: &u64, _: &mut Vec<u64>) -> Result<(), Failure> {
            std::future::pending().await
        }
    }

    let deaf = |guarantee, limit| {
        Rig::of(|t| {
            let numbers = t
                .guarantee(guarantee)
                .source("numbers", numbers(limit))
                .map("pass", |&n| n);
            numbers
                .then("call", rainband::Async::new(Deaf))
                .sink("store", Store(|_: &str| Ok(())));
        })
    };
    let stalled = [
        deaf(Guarantee::ExactlyOnce, 3),
        deaf(Guarantee::ExactlyOnce, u64::MAX),
        deaf(Guarantee::AtMostOnce, u64::MAX),
    ];
    let idle = Rig::of(|t| {
        t.spout("once", rainband::testing::Feed::<u64>::new().spout());
        let fails = t.spout("numbers", rainband::testing::Feed::of([1u64]).spout());
        fails.for_each("check", |_| Err(Failure::retry("just once")));
    });
    for rig in stalled {
        let status = rig.finds(
            Stalled,
            "call",
            &["the work that it has under way does not end"],
        );
        assert_eq!(status.findings.len(), 1, "{:?}", status.findings);
    }
    let status = idle.wait_for(|status| status.uptime > 8.0 && status.findings.is_empty());
    assert_eq!(status.components[2].figures.totals.failed, 1);
}
