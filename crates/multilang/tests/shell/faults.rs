//! Children that crash, hang and print, as Storm's users have reported.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use rainband_core::Replay;
use rainband_core::testing::Feed;
use rainband_rig::{logged, wait_until};

use crate::{Rig, below, has_ended, number, sorted};

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_frozen_child_is_replaced_and_its_tuples_are_replayed() {
    let mut rig = Rig::new();
    // Only the child's timeout can end this in time.
    rig.t.timeout(Duration::from_secs(3600));
    let numbers = rig
        .pystorm("Reliable")
        .config("count", 10)
        .spout(&rig.t, "numbers");
    let freeze = rig.pystorm("Freeze").timeout(Duration::from_secs(2));
    let results = freeze
        .bolt(&rig.t, "freeze")
        .input(numbers.shuffle())
        .collect("results");
    let others = rig
        .pystorm("Echo")
        .bolt(&rig.t, "beside")
        .input(numbers.shuffle())
        .collect("others");
    let summary = rig.run();

    assert_eq!(
        (
            summary["numbers"].counts.failed,
            summary["numbers"].counts.acked
        ),
        (10, 10)
    );
    assert_eq!(sorted(&results.take(), "n"), below(10));
    assert_eq!(
        logged("ERROR `freeze`: "),
        ["its process did not answer in 2s; it had 10 tuples"]
    );
    assert!(has_ended(&logged("`freeze`: freezing ")[0]));
    assert_eq!(
        (others.take().len(), logged("ERROR `beside`").len()),
        (20, 0)
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_twenty_children_that_are_slow_to_start_all_live() {
    let mut rig = Rig::new();
    let numbers = rig.t.spout("numbers", Feed::of([number(1)]).spout());
    let slow = rig.pystorm("SlowStart").timeout(Duration::from_secs(10));
    let results = slow
        .bolt(&rig.t, "slow")
        .parallelism(20)
        .input(numbers.all())
        .collect("results");
    assert_eq!(rig.run()["numbers"].counts.acked, 1);
    assert_eq!(results.take().len(), 20);
    assert_eq!(
        logged("INFO `slow`")
            .iter()
            .filter(|line| line.ends_with("initializing"))
            .count(),
        20
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_stray_text_is_logged_and_costs_nothing() {
    let mut rig = Rig::new();
    let (feed, results) = rig.feed("noisy", rig.pystorm("Noisy"), 50);
    rig.run();
    assert_eq!(
        (sorted(&results.take(), "n"), feed.acked().len()),
        (below(50), 50)
    );
    assert_eq!(
        logged("WARN `noisy` printed: "),
        ["hello", "{no newline"].repeat(50)
    );
    let errors = logged("WARN `noisy`: ");
    assert!(errors[0].ends_with("x... (1000000 bytes)"));
    assert_eq!(errors[1..], ["the last of it"]);
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_an_emit_and_an_ack_after_a_fail_cost_only_a_warning() {
    let mut rig = Rig::new();
    let (feed, results) = rig.feed("undecided", rig.pystorm("FailThenEmit"), 20);
    rig.run();
    assert_eq!(
        (sorted(&feed.failed(), "n"), feed.acked().len()),
        (below(20), 0)
    );
    assert_eq!(results.take().len(), 20);
    assert_eq!(
        (
            logged("WARN `undecided`").len(),
            logged("ERROR `undecided`").len()
        ),
        (1, 0)
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_spout_hears_only_fails_of_what_fails_unless_acking_is_off() {
    for (name, outcome, other) in [
        ("tracked", "failed", "acked"),
        ("untracked", "acked", "failed"),
    ] {
        let mut rig = Rig::new();
        let numbers = rig.pystorm("Numbers").config("count", 100);
        let numbers = if name == "tracked" {
            numbers
        } else {
            numbers.without_acks()
        };
        let numbers = numbers.spout(&rig.t, name);
        rig.pystorm("FailThenEmit")
            .bolt(&rig.t, "fail")
            .input(numbers.shuffle());
        rig.run();
        let heard = |outcome| logged(&format!("`{name}`: {outcome} ")).len();
        assert_eq!((heard(outcome), heard(other)), (100, 0));
        let notices = logged(&format!("`{name}` has acking off")).len();
        assert_eq!(notices, usize::from(name == "untracked"));
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_spout_that_crashes_or_hangs_is_replaced_and_hears_nothing_of_the_old_one_s_ids() {
    for (class, cause) in [
        (
            "CrashingSpout",
            "ended with exit status: 1, after ValueError: the spout broke",
        ),
        ("HangingSpout", "did not answer in 2s"),
    ] {
        let mut rig = Rig::new();
        let numbers = rig
            .pystorm(class)
            .config("count", 10)
            .timeout(Duration::from_secs(2));
        let numbers = numbers.spout(&rig.t, class);
        // Holds the old child's tuples until the new one has emitted.
        let sum = rig
            .pystorm("Sum")
            .output(["key", "sum"])
            .tick_every(Duration::from_secs(1));
        let sums = sum
            .bolt(&rig.t, "sum")
            .input(numbers.shuffle())
            .collect("sums");
        assert_eq!(rig.run()[class].counts.acked, 15);
        assert_eq!(sorted(&sums.take(), "sum").iter().sum::<i64>(), 10 + 45);
        assert_eq!(logged(&format!("ERROR `{class}`: its process ")), [cause]);
        let mut acked = logged(&format!("`{class}`: acked "));
        acked = acked.split_off(acked.len() - 10);
        acked.sort();
        assert_eq!(acked, Vec::from_iter((0..10).map(|n| n.to_string())));
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_an_input_that_crashes_its_bolt_three_times_is_a_dead_letter() {
    let mut rig = Rig::new();
    let spout = Feed::of((0..30).map(number)).spout();
    let numbers = rig.t.spout("numbers", move || Replay::new(spout()));
    let poisoned = rig
        .pystorm("Poisoned")
        .config("anchors", true)
        .bolt(&rig.t, "poisoned");
    let results = poisoned.input(numbers.shuffle()).collect("results");
    assert_eq!(rig.run()["poisoned"].counts.rejected, 2);

    let mut results = sorted(&results.take(), "n");
    results.dedup();
    assert_eq!(results, below(30));
    let letters = rig.dead_letters();
    assert!(
        letters.contains("ValueError: seven is bad (3 times)"),
        "{letters}"
    );
    assert!(
        letters.contains("SIGKILL) (3 times)") && letters.contains(r#"{"n":11}"#),
        "{letters}"
    );
    assert!(
        logged("ERROR `poisoned`: ")
            .iter()
            .any(|line| line.contains("Traceback"))
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_child_that_waits_for_room_is_not_taken_for_hung() {
    static IS_BLOCKED: AtomicBool = AtomicBool::new(true);
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    let rig = Rig::new();
    let feed = Feed::of([number(100_000)]);
    let flood = rig
        .pystorm("Flood")
        .timeout(Duration::from_secs(2))
        .bolt(&rig.t, "flood");
    flood
        .input(rig.t.spout("numbers", feed.untracked_spout()).shuffle())
        .map("blocked", |_| {
            SEEN.fetch_add(1, Relaxed);
            wait_until(|| !IS_BLOCKED.load(Relaxed));
        });
    let running = rig.t.start().unwrap();
    wait_until(|| SEEN.load(Relaxed) > 0);
    std::thread::sleep(Duration::from_secs(4));
    assert!(running.summary()["flood"].counts.emitted < 100_000);
    IS_BLOCKED.store(false, Relaxed);
    running.wait().unwrap();
    assert_eq!(
        (SEEN.load(Relaxed), logged("ERROR `flood`").len()),
        (100_000, 0)
    );
}
