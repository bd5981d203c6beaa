//! Each step, on real files.

use std::collections::BTreeMap;

use crate::rig::Project;

/// The sources are `a`, and `b` if it has input. Both have JSON, whose time is `t` if `a` has one.
fn project(steps: &str, [a, b]: [&str; 2]) -> Project {
    let time = if a.contains("t: ") {
        ", event_time: {field: t, format: unix_seconds}"
    } else {
        ""
    };
    let source = |name| format!("  {name}: {{files: {name}.jsonl, parse: json{time}}}\n");
    let sources = source("a")
        + &if b.is_empty() {
            String::new()
        } else {
            source("b")
        };
    let project = Project::of(&format!(
        "sources:\n{sources}steps:\n  {steps}\nsinks:\n  out: {{stdout: json}}"
    ));
    project.write("a.jsonl", lines(a).join("\n"));
    project.write("b.jsonl", lines(b).join("\n"));
    project
}

/// Records in YAML, as JSON.
fn lines(records: &str) -> Vec<String> {
    let records =
        rainband_yaml::Document::new("", format!("[{records}]")).parse::<Vec<serde_json::Value>>();
    records.unwrap().iter().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_gives(steps: &str, input: [&str; 2], output: &str, causes: &[&str]) {
    let project = project(steps, input);
    let mut got = Vec::from_iter(project.ok("run").json().into_iter().map(|mut record| {
        record.sort_all_objects();
        record.to_string()
    }));
    let mut expected = Vec::from_iter(lines(output).iter().map(|line| {
        let mut record: serde_json::Value = line.parse().unwrap();
        record.sort_all_objects();
        record.to_string()
    }));
    got.sort();
    expected.sort();
    assert_eq!(got, expected);
    let letters = project.causes();
    assert!(
        letters.len() == causes.len()
            && causes
                .iter()
                .all(|cause| letters.iter().any(|it| it.contains(cause))),
        "{letters:?}"
    );
}

#[test]
fn filter_set_select_and_remove() {
    assert_gives(
        "f: {filter: n > 1}\n  s: {set: {twice: 2 * n, n: twice + 0.5}}\n  r: {remove: x}",
        ["{n: 1}, {n: 2, x: 0}, {n: 2.5}, {m: 3}, {n: a}", ""],
        "{n: 4.5, twice: 4}, {n: 5.5, twice: 5.0}",
        &["no field `n`", "(string, int)"],
    );
    assert_gives(
        "s: {select: [u.id, v]}",
        ["{u: {id: 7, x: 1}, v: 1, w: 2}, {u: null}", ""],
        "{id: 7, v: 1}, {id: null, v: null}",
        &[],
    );
}

#[test]
fn a_step_that_changes_a_record_changes_it_for_no_other_reader() {
    assert_gives(
        "up: {set: {n: n + 1}}\n  down: {from: a, set: {n: n - 1}}\n  both: {from: [a, up, down], filter: n > 0}",
        ["{n: 5, x: 1, y: 2}, {n: 1, x: 3, y: 4}", ""],
        "{n: 4, x: 1, y: 2}, {n: 5, x: 1, y: 2}, {n: 6, x: 1, y: 2}, {n: 1, x: 3, y: 4}, {n: 2, x: 3, y: 4}",
        &[],
    );
}

#[test]
fn split_takes_words_parts_and_items() {
    let input =
        "{id: 1, s: \"a\u{3000}b  c\"}, {id: 2, s: [1, {x: 2}]}, {id: 3, s: null}, {id: 4, s: 5}";
    assert_gives(
        "w: {split: s}",
        [input, ""],
        "{id: 1, s: a}, {id: 1, s: b}, {id: 1, s: c}, {id: 2, s: 1}, {id: 2, s: {x: 2}}",
        &["`s` is a number"],
    );
    assert_gives(
        "w: {split: {field: s, into: tag, by: ','}}",
        ["{s: 'a b, c,'}", ""],
        "{tag: a b}, {tag: c}",
        &[],
    );
    assert_gives(
        "w: {split: s}",
        [r#"{s: "a\vb"}"#, ""],
        "{s: a}, {s: b}",
        &[],
    );
}

#[test]
fn parse_puts_fields_in_the_place_of_text() {
    let pattern =
        r"p: {parse: {field: m, pattern: '^(?<level>\w+)( (?<ms>\d+))?$', types: {ms: int}}}";
    assert_gives(
        pattern,
        ["{id: 1, m: warn 07}, {id: 2, m: ok}, {id: 3, m: '?'}", ""],
        "{id: 1, level: warn, ms: 7}, {id: 2, level: ok, ms: null}",
        &["does not match"],
    );
    assert_gives(
        "p: {parse: {field: m, columns: [a, b]}}",
        [r#"{m: '007,"x,y"'}, {m: z}"#, ""],
        "{a: '007', b: 'x,y'}",
        &["has 1 fields"],
    );
    assert_gives(
        "p: {parse: {field: m}}",
        [
            r#"{id: 1, m: '{"a": [1]}'}, {id: 2, m: '[1]'}, {id: 3, m: ''}"#,
            "",
        ],
        "{id: 1, a: [1]}",
        &["an object", "is blank"],
    );
}

#[test]
fn route_takes_the_first_that_fits_and_loses_nothing() {
    let routes = "r: {route: {big: n > 10, some: n > 0}}\n  big: {from: r.big, set: {big: 'true'}}";
    let input = ["{n: 20}, {n: 5}, {n: 0}", ""];
    assert_gives(
        &format!("{routes}\n  all: {{from: [big, r.some], filter: 'true'}}"),
        input,
        "{n: 20, big: true}, {n: 5}",
        &["fits no route"],
    );
    assert_gives(
        &format!("{routes}\n  all: {{from: [big, r.some, r.other], filter: 'true'}}"),
        input,
        "{n: 20, big: true}, {n: 5}, {n: 0}",
        &[],
    );
}

#[test]
fn distinct_keeps_the_first_of_each_key() {
    assert_gives(
        "d: {distinct: k}",
        ["{k: 1, n: 1}, {k: 1.0, n: 2}, {k: '1', n: 3}, {n: 4}", ""],
        "{k: 1, n: 1}, {k: '1', n: 3}",
        &["no field `k`"],
    );
}

#[test]
fn look_up_adds_a_rows_columns_or_nulls() {
    let table = "{path: db, table: users, key: [site, id], columns: [name], set_up: \"CREATE TABLE users (site, id, name); INSERT INTO users VALUES ('x', 1, 'ann')\"}";
    let input = ["{s: x, u: 1}, {s: x, u: 2}, {s: null, u: 1}, {s: x}", ""];
    assert_gives(
        &format!("l: {{look_up: {{by: [s, u], sqlite: {table}}}}}"),
        input,
        "{s: x, u: 1, name: ann}, {s: x, u: 2, name: null}, {s: null, u: 1, name: null}",
        &["no field `u`"],
    );
    assert_gives(
        &format!(
            "l: {{look_up: {{by: [s, u], into: user, sqlite: {table}}}}}\n  n: {{select: user.name}}"
        ),
        input,
        "{name: ann}, {name: null}, {name: null}",
        &["no field `u`"],
    );
}

#[test]
fn aggregates_pass_over_nulls_and_reject_what_they_cannot_add() {
    let all = "{n: count, some: count(v), sum: sum(v), mean: mean(v), min: min(v), max: max(v), kinds: count_distinct(v), all: collect(v)}";
    assert_gives(
        &format!("g: {{aggregate: {{by: k, fields: {all}}}}}"),
        ["{k: a, v: 10}, {k: a, v: 2.5}, {k: a, v: 10.0}, {k: a}, {k: null, v: null}, {k: a, v: '3'}, {v: 1}", ""],
        "{k: a, n: 4, some: 3, sum: 22.5, mean: 7.5, min: 2.5, max: 10, kinds: 2, all: [10, 2.5, 10.0]},
         {k: null, n: 1, some: 0, sum: null, mean: null, min: null, max: null, kinds: 0, all: []}",
        &["give it a type", "no field `k`"],
    );
    let input = ["{v: 9223372036854775807}, {v: 1}", ""];
    assert_gives(
        "g: {aggregate: {fields: {s: sum(v)}, emit: each}}",
        input,
        "{s: 9223372036854775807}, {s: 9223372036854775808.0}",
        &[],
    );
}

#[test]
fn each_kind_of_window() {
    let input = [
        "{t: 0, k: a}, {t: 59, k: a}, {t: 60, k: a}, {t: 54000, k: a}, {k: a}",
        "",
    ];
    let at = |time: &str, n| format!("{{start: '1970-01-01T{time}:00Z', n: {n}}}");
    for (window, output) in [
        (
            "tumbling: 1m",
            vec![at("00:00", 2), at("00:01", 1), at("15:00", 1)],
        ),
        ("session: 1m", vec![at("00:00", 3), at("15:00", 1)]),
        (
            "sliding: 20h, every: 20h, offset: 1m",
            vec![
                "{start: '1969-12-31T04:01:00Z', n: 2}".into(),
                at("00:01", 2),
            ],
        ),
        (
            "calendar: day, zone: Asia/Tokyo",
            vec![
                "{start: '1969-12-31T15:00:00Z', n: 3}".into(),
                at("15:00", 1),
            ],
        ),
    ] {
        let steps = format!(
            "w: {{aggregate: {{by: k, window: {{{window}}}, fields: {{n: count}}}}}}\n  s: {{select: [start, n]}}"
        );
        assert_gives(&steps, input, &output.join(","), &["no field `t`"]);
    }
    assert_gives(
        "w: {aggregate: {window: {records: 2}, fields: {last: max(t)}}}",
        input,
        "{last: 59}, {last: 54000}",
        &["no field `t`"],
    );
    let twice = "w: {aggregate: {window: {tumbling: 1m}, fields: {n: count}}}
  h: {aggregate: {window: {tumbling: 2m}, fields: {n: max(n)}}}\n  s: {select: [start, n]}";
    assert_gives(
        twice,
        input,
        &[at("00:00", 2), at("15:00", 1)].join(","),
        &["no field `t`"],
    );
}

#[test]
fn each_kind_of_join() {
    let input = [
        "{t: 10, k: 1}, {t: 100, k: 1}, {t: 10, k: null}",
        "{t: 5, id: 1}, {t: 70, id: 1, gone: true}, {t: 10, id: null}, {t: 10, id: 2}",
    ];
    let (first, second) = (
        "{t: 10, k: 1, b: {t: 5, id: 1}}",
        "{t: 100, k: 1, b: {t: 70, id: 1, gone: true}}",
    );
    let lone = "{t: 100, k: 1, b: null}, {t: 10, k: null, b: null}";
    for (how, output) in [
        ("within: 5s", first.into()),
        ("within: 5s, keep: left", format!("{first}, {lone}")),
        (
            "within: 30s, keep: both",
            format!(
                "{first}, {second}, {{t: 10, k: null, b: null}}, {{k: null, b: {{t: 10, id: null}}}}, {{k: 2, b: {{t: 10, id: 2}}}}"
            ),
        ),
        ("window: {tumbling: 1m}", format!("{first}, {second}")),
        ("table: as_of", format!("{first}, {second}")),
        (
            "table: as_of, keep: left, delete_when: has(record.gone)",
            format!("{first}, {lone}"),
        ),
    ] {
        assert_gives(
            &format!(
                "j: {{from: a, join: {{with: b, on: k, with_on: id, {how}}}}}\n  r: {{remove: [start, end]}}"
            ),
            input,
            &output,
            &[],
        );
    }
}

#[test]
fn a_file_too_large_for_one_piece_keeps_its_order_where_that_shows() {
    let project = Project::of(
        "sources: {in: {files: in.jsonl, parse: json}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE t (k PRIMARY KEY, n)', table: t, key: k, columns: n}}}",
    );
    let (padding, mut last) = ("x".repeat(1000), BTreeMap::new());
    project.write(
        "in.jsonl",
        String::from_iter((0..9000).map(|n| {
            last.insert(n % 7, format!("{}|{n}", n % 7));
            format!(
                "{{\"k\": {}, \"n\": {n}, \"padding\": \"{padding}\"}}\n",
                n % 7
            )
        })),
    );
    project.ok("run");
    assert_eq!(
        project.sqlite("db", "SELECT * FROM t ORDER BY k"),
        Vec::from_iter(last.into_values())
    );
}

#[test]
fn a_table_whose_input_ends_is_read_before_anything_meets_it() {
    let rows = |count| Vec::from_iter((0..count).map(|n| format!("{{k: {}}}", n % 3000))).join(",");
    let steps = "j: {from: a, join: {with: b, on: k, table: latest}}\n  n: {aggregate: {fields: {n: count}}}";
    let project = project(steps, [&rows(5000), &rows(3000)]);
    assert_eq!(project.ok("run --state state").stdout, "{\"n\":5000}\n");
    project.append("a.jsonl", "\n{\"k\":1}");
    assert_eq!(project.ok("run --state state").stdout, "{\"n\":5001}\n");
}

#[test]
fn times_are_compared_as_times() {
    let input = "{v: '2027-01-31T10:00:00.5Z'}, {v: '2027-01-31T10:00:00Z'}, {v: '2027-01-31T10:30:00+01:00'}";
    let output = "{a: '2027-01-31T10:30:00+01:00', z: '2027-01-31T10:00:00.5Z'}";
    assert_gives(
        "g: {aggregate: {fields: {a: min(v), z: max(v)}}}",
        [input, ""],
        output,
        &[],
    );
}

/// Counts in windows, into a table with this key, if any.
fn windows_in_table(window: &str, key: &str) -> Project {
    let (unique, key) = match key {
        "" => Default::default(),
        key => (format!(", UNIQUE ({key})"), format!(", key: [{key}]")),
    };
    Project::of(&format!(
        "sources: {{in: {{files: in.jsonl, parse: json, event_time: {{field: t, format: unix_seconds}}}}}}
steps: {{w: {{aggregate: {{window: {{{window}}}, fields: {{n: count}}}}}}}}
sinks:
  out: {{sqlite: {{path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (start, end, n{unique})', table: t{key}}}}}"
    ))
}

fn counts(project: &Project) -> Vec<String> {
    project.sqlite("db", "SELECT n FROM t ORDER BY n")
}

#[test]
fn more_for_an_emitted_window_waits_for_a_choice_if_the_sink_only_adds() {
    for (revise, rows, letters) in [(true, &["1", "2"][..], 0), (false, &["1"], 1)] {
        let project = windows_in_table("tumbling: 1h", "");
        project.append("in.jsonl", "{\"t\":1}\n");
        project.ok("run");
        project.append("in.jsonl", "{\"t\":2}\n");
        project.rainband("run").ends_with(1).says("`revise`");
        project.edit("1h", &format!("1h, revise: {revise}"));
        project.ok("run").says(&format!("dead letters: {letters}"));
        assert_eq!(counts(&project), rows);
    }
}

#[test]
fn a_window_by_arrival_is_whole_after_a_second_run_or_waits_for_a_choice() {
    let run_with_more = |project: &Project| {
        project.append("in.jsonl", "{\"t\":1}\n");
        project.rainband("run")
    };
    let by_clock = windows_in_table("session: 1h, clock: true", "start");
    run_with_more(&by_clock).ends_with(0);
    run_with_more(&by_clock).ends_with(0);
    assert_eq!(counts(&by_clock), ["2"]);

    let by_count = windows_in_table("records: 5", "");
    run_with_more(&by_count).ends_with(0);
    run_with_more(&by_count).ends_with(1).says("`revise`");
    by_count.edit("records: 5", "records: 5, revise: false");
    run_with_more(&by_count).ends_with(0);
    assert_eq!(counts(&by_count), ["1", "2"]);
}

#[test]
fn a_file_of_late_records_does_not_keep_a_window_from_being_revised() {
    let project = windows_in_table("tumbling: 1h", "start");
    project.append("topology.yaml", "\n  late: {from: w.late, files: late}");
    for _ in 0..2 {
        project.append("in.jsonl", "{\"t\":1}\n");
        project.ok("run");
    }
    assert_eq!(counts(&project), ["2"]);
}

#[test]
fn a_revised_session_leaves_no_row_behind() {
    let keyed_by_end = windows_in_table("session: 10s", "start, end");
    keyed_by_end
        .rainband("validate")
        .ends_with(2)
        .says("leave `end` out");

    let project = windows_in_table("session: 10s", "start");
    // The second run makes the first session longer. Then one record would start it earlier, and
    // one would join it to the next.
    for times in [&[100, 125][..], &[108, 95, 117]] {
        for time in times {
            project.append("in.jsonl", &format!("{{\"t\":{time}}}\n"));
        }
        project.ok("run");
    }
    assert_eq!(counts(&project), ["1", "2"]);
    assert_eq!(project.causes().len(), 2);
}

#[test]
fn a_misspelt_field_fails_the_run() {
    let input = ["{k: a, price: 1, user: {email: x}}, {k: a, user: null}", ""];
    for (step, words) in [
        (
            "aggregate: {by: k, fields: {s: sum(pirce)}}",
            "did you mean `price`?",
        ),
        (
            "aggregate: {fields: {s: count_distinct(usr)}}",
            "did you mean `user`?",
        ),
        (
            "aggregate: {fields: {s: sum(amount)}}",
            "they have `k`, `price`, `user`",
        ),
        ("select: [k, user.emial]", "did you mean `email`?"),
        ("remove: Price", "did you mean `price`?"),
    ] {
        let project = project(&format!("s: {{{step}}}"), input);
        for words in [words, "no record has had"] {
            let ran = project.rainband("run --state state").ends_with(1);
            assert_eq!(ran.says(words).stdout, "", "{step}");
        }
    }
    let project = project("s: {filter: 'true'}", input);
    project.edit("stdout: json", "stdout: {format: csv, columns: [k, rice]}");
    project.rainband("run").ends_with(1).says("`price`");
    project.append("topology.yaml", "\noptional_fields: rice");
    assert_eq!(project.ok("run").stdout, "k,rice\na,\na,\n");
}

#[test]
fn a_rare_field_does_not_stop_input_that_goes_on() {
    let project = project(
        "s: {select: refund}\n  f: {filter: refund != null}",
        ["", ""],
    );
    project.edit("files: a", "follow: a");
    project.edit(
        "stdout: json",
        "sqlite: {path: db, set_up: 'CREATE TABLE t (refund)', table: t}",
    );
    project.write("a.jsonl", "{}\n".repeat(10_100) + "{\"refund\":5}\n");
    (project.spawn("run")).wait_until(|| project.sqlite("db", "SELECT * FROM t") == ["5"]);
}

#[test]
fn a_near_name_that_the_file_uses_too_is_no_slip() {
    let removes = "f: {filter: errors > 0}\n  r: {remove: error}";
    assert_gives(removes, ["{errors: 1}", ""], "{errors: 1}", &[]);
}

#[test]
fn a_field_that_an_earlier_run_has_met_may_be_missing() {
    let project = project("s: {aggregate: {fields: {s: sum(v)}}}", ["{v: 1}", ""]);
    project.ok("run --state state");
    project.append("a.jsonl", "\n{}");
    assert_eq!(project.ok("run --state state").stdout, "{\"s\":1}\n");
}

#[test]
fn input_that_does_not_end_is_judged_by_its_first_records() {
    let project = project("s: {select: usr}", ["", ""]);
    project.edit("files: a", "follow: a");
    project.write("a.jsonl", "{\"user\":1}\n".repeat(10_100));
    project
        .rainband("run --for 60s")
        .ends_with(1)
        .says("no record has had");
}

#[test]
fn late_records_can_be_read() {
    let project = Project::of(
        "sources: {in: {files: in.jsonl, parse: json, event_time: {field: t, format: unix_seconds, lag: 0s}}}
steps: {w: {aggregate: {window: {tumbling: 10s}, fields: {n: count}}}}
sinks: {out: {discard: }, late: {from: w.late, stdout: json}}",
    );
    project.write(
        "in.jsonl",
        "{\"t\":1}\n{\"t\":20}\n{\"t\":21}\n{\"t\":22}\n",
    );
    assert_eq!(project.ok("run --state state").stdout, "");
    project.append("in.jsonl", "{\"t\":2}\n");
    assert_eq!(project.ok("run --state state").stdout, "{\"t\":2}\n");
}
