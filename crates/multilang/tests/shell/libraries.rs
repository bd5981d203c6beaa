//! Components on each library, as published.

use std::time::Duration;

use rainband_core::testing::Feed;
use rainband_multilang::stream;
use rainband_record::{Datum, Record};
use rainband_rig::{logged, wait_until};

use crate::{Rig, below, number, sorted};

#[test]
#[ignore = "needs the multilang libraries"]
fn server_storm_py_and_storm_js_split_each_other_s_lines() {
    let [python, node] = [["python", "with_storm.py"], ["node", "with_storm.js"]];
    for (name, spout, bolt) in [("a-python", python, node), ("a-node", node, python)] {
        let mut rig = Rig::new();
        let lines = Vec::from_iter((0..200).map(|n| Datum::from(format!("{n} naïve 🌧 end"))));
        let lines = rig
            .shell(&[spout[0], spout[1], "Lines"])
            .config("lines", lines);
        let lines = lines.output(["line"]).spout(&rig.t, name);
        let split = rig.shell(&[bolt[0], bolt[1], "Split"]).output(["word"]);
        let words = split
            .bolt(&rig.t, "split")
            .input(lines.shuffle())
            .collect("words");
        let summary = rig.run();

        let words = words.take();
        let count = |word| {
            words
                .iter()
                .filter(|r| r.get("word") == Some(&Datum::from(word)))
                .count()
        };
        assert_eq!(
            [
                words.len(),
                count("naïve"),
                count("🌧"),
                count("end"),
                count("7")
            ],
            [800, 200, 200, 200, 1]
        );
        assert_eq!(
            (summary[name].counts.acked, summary[name].counts.failed),
            (200, 0)
        );
        assert_eq!(logged(&format!("`{name}`: sent to ")), vec!["[2]"; 200]);
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_storm_js_spout_that_never_answers_activate_is_named() {
    let mut rig = Rig::new();
    let spout = rig.shell(&["node", "with_storm.js", "Unfinished"]);
    spout
        .timeout(Duration::from_secs(3))
        .spout(&rig.t, "unfinished");
    let error = rig.error();
    assert!(
        error.starts_with("`unfinished`: it did not start"),
        "{error}"
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_streamparse_runs_a_bolt_that_reads_fields_by_name_and_reports_metrics() {
    let mut rig = Rig::new();
    let line = Record::from([("other", Datum::Null), ("line", "a b c".into())]);
    let lines = rig.t.spout("lines", Feed::of([line]).spout());
    let split = rig.shell(&["streamparse_run", "-s json with_pystorm.Split"]);
    let split = split.input_fields(["line", "missing"]).output(["word"]);
    let words = split
        .bolt(&rig.t, "split")
        .input(lines.shuffle())
        .collect("words");
    let summary = rig.run();
    assert_eq!(
        words.take(),
        ["a", "b", "c"].map(|word| Record::from([("word", word.into())]))
    );
    assert_eq!(summary["split"].counters["words"], 3);
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_child_is_told_its_configuration_and_its_place() {
    let mut rig = Rig::new();
    let numbers = rig.t.spout("numbers", Feed::of([number(5)]).spout());
    let describe = (rig
        .pystorm("Describe")
        .output(["conf", "context", "origin", "greeting"]))
    .config("topology.name", "described")
    .env("GREETING", "hello")
    .input_fields_of("numbers", "default", ["n"]);
    let results = describe
        .bolt(&rig.t, "describe")
        .input(numbers.shuffle())
        .collect("results");
    rig.run();

    let result = serde_json::to_value(&results.take()[0]).unwrap();
    assert_eq!(result["conf"]["topology.name"], "described");
    assert_eq!(result["conf"]["topology.message.timeout.secs"], 30);
    assert_eq!(result["greeting"], "hello");
    assert_eq!(
        result["origin"],
        serde_json::json!(["numbers", "default", 2, {"n": 5}])
    );
    let context = &result["context"];
    assert_eq!(
        (&context["taskid"], &context["componentid"]),
        (&1.into(), &"describe".into())
    );
    assert_eq!(
        context["task->component"],
        serde_json::json!({"1": "describe", "2": "numbers", "3": "results"})
    );
    assert_eq!(
        context["source->stream->grouping"]["numbers"]["default"]["type"],
        "SHUFFLE"
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_task_ids_and_direct_emits_name_the_tasks_that_get_the_tuple() {
    let mut rig = Rig::new();
    let numbers = rig
        .t
        .spout("numbers", Feed::of((0..60).map(number)).spout());
    let route = rig
        .pystorm("Route")
        .output(["n", "tasks"])
        .stream("direct", ["n"]);
    let route = route
        .stream("spread", ["n"])
        .bolt(&rig.t, "route")
        .parallelism(2)
        .input(numbers.shuffle());
    let sign = |name| {
        rig.pystorm("Sign")
            .output(["n", "name", "task"])
            .bolt(&rig.t, name)
            .parallelism(2)
    };
    let spread = route.stream(stream("spread"));
    let chosen = sign("chosen")
        .input(route.stream(stream("direct")).direct())
        .collect("z0");
    let signed = [
        sign("everyone").input(spread.all()).collect("z1"),
        sign("keyed")
            .input(spread.fields_with(|record| record.get("n").cloned()))
            .collect("z2"),
        sign("nearest").input(spread.none()).collect("z3"),
        sign("shuffled").input(spread.shuffle()).collect("z4"),
    ];
    let told = route.collect("z5");
    assert_eq!(rig.run()["numbers"].counts.acked, 60);

    let (chosen, told) = (chosen.take(), told.take());
    let signed = Vec::from_iter(signed.iter().flat_map(|signed| signed.take()));
    assert_eq!(sorted(&told, "n"), below(60));
    for record in told {
        let tasks = |all: &[Record]| {
            let same = all.iter().filter(|other| other.get("n") == record.get("n"));
            sorted(&Vec::from_iter(same.cloned()), "task")
        };
        assert_eq!(
            record.get("tasks").unwrap().to_string(),
            serde_json::to_string(&tasks(&signed)).unwrap()
        );
        assert_eq!(
            tasks(&chosen),
            [1 + sorted(std::slice::from_ref(&record), "n")[0] % 2]
        );
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_batching_bolts_hold_more_than_is_sent_ahead_and_anchor_to_all_of_it() {
    for class in ["Sum", "TicklessSum"] {
        let mut rig = Rig::new();
        let sum = rig
            .pystorm(class)
            .output(["key", "sum"])
            .tick_every(Duration::from_millis(100));
        let (feed, sums) = rig.feed("sum", sum, 5000);
        rig.run();
        assert_eq!(
            sorted(&sums.take(), "sum").iter().sum::<i64>(),
            (0..5000).sum::<i64>()
        );
        assert_eq!((feed.acked().len(), feed.failed().len()), (5000, 0));
    }

    let mut rig = Rig::new();
    let feed = Feed::of((0..100).map(number));
    let sum = rig
        .pystorm("Sum")
        .output(["key", "sum"])
        .tick_every(Duration::from_millis(100));
    let sums = sum
        .bolt(&rig.t, "sum")
        .input(rig.t.spout("numbers", feed.spout()).shuffle());
    let refuse = rig.pystorm("FailThenEmit").output(["key", "sum"]);
    refuse.bolt(&rig.t, "refuse").input(sums.shuffle());
    rig.run();
    assert_eq!(sorted(&feed.failed(), "n"), below(100));
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_ticks_come_without_input() {
    let rig = Rig::new();
    let feed = Feed::<Record>::new();
    let ticks = rig
        .pystorm("Ticks")
        .output(["task", "seconds"])
        .tick_every(Duration::from_secs(1));
    let ticks = ticks
        .bolt(&rig.t, "ticks")
        .input(rig.t.spout("nothing", feed.spout()).shuffle());
    let (ticks, mut seen) = (ticks.collect("results"), Vec::new());
    let running = rig.t.start().unwrap();
    wait_until(|| {
        seen.extend(ticks.take());
        seen.len() >= 2
    });
    feed.end();
    running.wait().unwrap();
    assert_eq!(seen[1].to_string(), r#"{"task":-1,"seconds":1}"#);
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_reliable_spout_replays_what_fails() {
    let mut rig = Rig::new();
    let numbers = rig
        .pystorm("Reliable")
        .config("count", 1000)
        .spout(&rig.t, "numbers");
    let results = rig
        .pystorm("FailOnce")
        .bolt(&rig.t, "fail")
        .input(numbers.shuffle())
        .collect("results");
    let counts = rig.run()["numbers"].counts;
    assert_eq!((counts.acked, counts.failed), (1000, 100));
    let mut expected = Vec::from_iter((0..1000).chain((3..1000).step_by(10)));
    expected.sort_unstable();
    assert_eq!(sorted(&results.take(), "n"), expected);
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_spout_hears_activate_and_deactivate() {
    let rig = Rig::new();
    let (results, mut seen) = (
        rig.pystorm("Hooks")
            .spout(&rig.t, "hooks")
            .collect("results"),
        0,
    );
    let running = rig.t.start().unwrap();
    for round in 1..=2 {
        running.activate();
        wait_until(|| {
            seen += results.take().len();
            seen == round
        });
        running.deactivate();
        wait_until(|| logged("`hooks`: deactivated").len() == round);
    }
    running.stop();
    assert_eq!(running.wait().unwrap()["hooks"].counts.emitted, 2);
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_bolt_that_never_acks_fails_its_trees_and_lets_the_run_end() {
    for is_tracked in [true, false] {
        let mut rig = Rig::new();
        rig.t.timeout(Duration::from_secs(3));
        let feed = Feed::of((0..5).map(number));
        let numbers = match is_tracked {
            true => rig.t.spout("numbers", feed.spout()),
            false => rig.t.spout("numbers", feed.untracked_spout()),
        };
        let results = rig
            .pystorm("Hoard")
            .bolt(&rig.t, "hoard")
            .input(numbers.shuffle())
            .collect("results");
        rig.run();
        assert_eq!(sorted(&results.take(), "n"), below(5));
        assert_eq!(feed.failed().len(), if is_tracked { 5 } else { 0 });
    }
}
