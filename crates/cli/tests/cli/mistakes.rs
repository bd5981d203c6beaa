//! A mistake gets its line and column before anything runs.

use crate::rig::Project;

const SOURCE: &str = "sources:\n  log: {files: a.log, parse: access_log}\n";
const SINK: &str = "sinks:\n  out: {files: out}\n";

/// `‸` marks the place that the message must name.
#[track_caller]
fn assert_refused(marked: &str, message: &str) {
    let before = marked.split_once('‸').unwrap().0;
    let (line, column) = (
        before.split('\n').count(),
        before.rsplit('\n').next().unwrap().chars().count() + 1,
    );
    let project = Project::of(&marked.replace('‸', ""));
    project
        .rainband("run")
        .ends_with(2)
        .says(&format!("error: topology.yaml:{line}:{column}: "))
        .says(message);
    assert_eq!(project.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn in_a_step() {
    for (step, message) in [
        ("a: {‸fitler: x}", "no key `fitler`; did you mean `filter`?"),
        (
            "é: {filter: ‸stauts == 1}",
            "no field `stauts`; did you mean `status`?",
        ),
        ("a: {filter: ‸status = 1}", "the operators are `==`"),
        (
            "a: {filter: ‸path.startswith('a')}",
            "no function `startswith`",
        ),
        (
            "a:\n    filter: ‸!has(record.a) && true",
            "starts with `!` in quotes",
        ),
        ("a:\n    filter: ‸! true", "starts with `!` in quotes"),
        ("a: {filter: ‸'${UNSET_NAME}'}", "UNSET_NAME is not set"),
        (
            "‸a: {filter: 'true', select: path}",
            "both `filter` and `select`",
        ),
        ("‸a: {from: log}", "needs one of `parse`, `filter`"),
        ("a: {from: ‸lgo, select: path}", "did you mean `log`?"),
        (
            "a: {from: ‸b, select: path}\n  b: {select: path}",
            "`b` is not above this",
        ),
        (
            "‸a: {select: path}\n  b: {from: log, select: path}",
            "nothing reads `a`",
        ),
        ("a: {set: {‸user.name: '1'}}", "cannot reach into an object"),
        (
            "a: {aggregate: {fields: {n: ‸count(distinct path)}}}",
            "`count_distinct(FIELD)`",
        ),
        (
            "a: {aggregate: {fields: {n: ‸sum(bytes - 1)}}}",
            "no expression",
        ),
        (
            "a: {aggregate: {by: path, fields: {n: count}}}\n  ‸b: {aggregate: {fields: {n: count}}}",
            "would count twice",
        ),
        (
            "a: {parse: {field: path, pattern: '(?<n>.*)'}}\n  b: {filter: ‸'n in [1, 2]'}",
            "give it a type",
        ),
        (
            "a: {parse: {field: path, columns: n}}\n  b: {join: {with: log, on: ‸n, with_on: status, table: latest}}",
            "add `types: {n: text}` to its `parse`",
        ),
        ("‸log: {select: path}", "on line 2 too"),
        (
            "a: {select: path}\n  b: {split: ‸agent}",
            "no field `agent`, but only `path`",
        ),
        (
            "a: {route: {‸bad: status > 399}}\n  b: {from: a.other, select: path}",
            "nothing reads `a.bad`",
        ),
        (
            "a: {parse: {field: path, pattern: ‸'(.*)'}}",
            "no named group",
        ),
        ("a: {parse: ‸{field: path, format: csv}}", "needs `columns`"),
        (
            "a: {aggregate: {by: [path, ‸stats], fields: {n: count}}}",
            "did you mean `status`?",
        ),
        (
            "a: {aggregate: {fields: {n: ‸summ(bytes)}}}",
            "did you mean `sum`?",
        ),
        (
            "a: {aggregate: {by: path, fields: {‸path: count}}}",
            "two fields named `path`",
        ),
        (
            "a: {aggregate: {window: ‸{tumbling: 1h}, fields: {n: count}}}",
            "`log` has no `event_time`",
        ),
        (
            "a: {aggregate: {window: {tumbling: ‸1M}, fields: {n: count}}}",
            "no length of time",
        ),
        (
            "a: {aggregate: {window: ‸{sliding: 1h, clock: true}, fields: {n: count}}}",
            "needs `every`",
        ),
        (
            "‸a: {aggregate: {window: {calendar: day, zone: Mars, clock: true}, fields: {n: count}}}",
            "Mars",
        ),
    ] {
        assert_refused(&format!("{SOURCE}steps:\n  {step}\n{SINK}"), message);
    }
}

#[test]
fn in_a_source_a_sink_or_a_setting() {
    for (source, message) in [
        ("{http: {‸adress: a}}", "did you mean `address`?"),
        (
            "{files: a, ‸parse: acess_log}",
            "did you mean `access_log`?",
        ),
        (
            "{files: a, parse: {format: json, delimiter: ‸';'}}",
            "only with `format: csv`",
        ),
        (
            "{files: a, event_time: {field: line, format: ‸'%b %e %T'}}",
            "needs a year",
        ),
        ("{files: a, event_time: ‸time}", "no field `time`"),
        ("{files: a, parallelism: ‸many}", "not a whole number"),
        ("\n    files: ‸*.log", "need quotes?"),
    ] {
        assert_refused(&format!("sources:\n  in: {source}\n{SINK}"), message);
    }
    for (sink, message) in [
        (
            "out: {sqlite: {path: db, table: t, key: ‸tim}}",
            "did you mean `time`?",
        ),
        (
            "out: {sqlite: {path: db, table: t, delete_when: ‸'true'}}",
            "needs a `key`",
        ),
        ("‸out: {stdout: lines}", "name it in `columns`"),
        (
            "out: {sqlite: {path: db, table: t, columns: ‸user.name}}",
            "a dot does not lead",
        ),
        ("out: ‸stdout", "expected keys here"),
    ] {
        assert_refused(&format!("{SOURCE}sinks:\n  {sink}\n"), message);
    }
    for (setting, message) in [
        ("reject_limit: ‸2", "from 0 to 1"),
        ("name: ‸../up", "starts with a letter"),
        ("‸step: {}", "`steps`"),
    ] {
        assert_refused(&format!("{SOURCE}{SINK}{setting}\n"), message);
    }
}

#[test]
fn a_file_as_windows_saves_it_is_the_same_file() {
    let text =
        "# é\r\nsources:\r\n  in: {files: in.txt}\r\nsinks:\r\n  out:\r\n    stdout: lines\r\n";
    let wide = "\u{feff}"
        .encode_utf16()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes);
    for bytes in [format!("\u{feff}{text}").into_bytes(), wide.collect()] {
        let project = Project::new();
        project.write("topology.yaml", bytes);
        project.write("in.txt", "a\n");
        assert_eq!(project.ok("run").stdout, "a\n");
    }
}

#[test]
fn a_variable_is_a_value_and_never_yaml_and_no_message_shows_a_secret() {
    let project = Project::of(
        "{sources: {in: {files: '${FILE}', parallelism: '${TASKS:-1}'}}, sinks: {out: {stdout: lines}}}",
    );
    project.write("a: [b] #c", "a\n");
    assert_eq!(project.with("FILE", "a: [b] #c").ok("run").stdout, "a\n");
    let project = Project::of(
        "{sources: {in: {files: '-'}}, sinks: {out: {postgres: {url: 'mysql://me:${WORD}@db', table: t}}}}",
    );
    assert!(
        !project
            .with("WORD", "hunter2")
            .rainband("run")
            .ends_with(1)
            .stderr
            .contains("hunter2")
    );
}

#[test]
fn a_file_that_would_grow_without_end_is_refused() {
    let levels = (1..40).map(|n| format!("  - &a{n} [*a{}, *a{}]\n", n - 1, n - 1));
    let project = Project::of("{sources: {in: {files: a}}, sinks: {out: {stdout: json}}}");
    project.write(
        "topology.test.yaml",
        format!(
            "a:\n output: {{}}\n input:\n  in:\n  - &a0 x\n{}",
            String::from_iter(levels)
        ),
    );
    project.rainband("test").ends_with(2);
    project.write(
        "topology.yaml",
        "sources: ".to_owned() + &"[".repeat(100_000),
    );
    project.rainband("validate").ends_with(2);
}
