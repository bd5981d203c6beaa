//! `state`, and state through kills.

use std::collections::BTreeMap;

use serde_json::json;

use crate::rig::Project;

const COUNTS: &str = "
sources: {in: {files: in.txt}}
steps: {counts: {aggregate: {by: line, fields: {n: count}}}}
sinks: {out: {sqlite: {path: db, set_up: 'CREATE TABLE IF NOT EXISTS t (line PRIMARY KEY, n)', table: t, key: line}}}";

fn counted(text: &str) -> Project {
    let project = Project::of(COUNTS);
    project.write("in.txt", text);
    project.ok("run");
    project
}

fn counts(project: &Project) -> Vec<String> {
    project.sqlite("db", "SELECT * FROM t ORDER BY line")
}

#[test]
fn it_is_inspected_and_exported() {
    let project = counted("a\nb\na\n");
    let part = json!({"component": "counts", "part": "keyed", "keys": 2, "holds": "count by line", "tasks": null});
    let mut report = project.ok("state inspect --json").json().remove(0);
    report["parts"][0]["tasks"].take();
    assert_eq!(report["parts"][0], part);
    assert!(project.ok("state inspect").stdout.contains("count by line"));
    assert_eq!(
        project.ok("state export --component counts").sorted(),
        [
            r#"{"component":"counts","key":"a","value":2}"#,
            r#"{"component":"counts","key":"b","value":1}"#
        ]
    );
    project
        .rainband("state export --component count")
        .ends_with(2)
        .says("did you mean `counts`?");
    project
        .rainband("state inspect --state absent")
        .ends_with(1)
        .says("there is none");
    assert!(!project.path("absent").exists());
}

#[test]
fn an_import_sets_its_keys_and_leaves_the_rest() {
    let project = counted("a\nb\n");
    let line = |key, value| {
        format!(
            "{}\r\n",
            json!({"component": "counts", "key": key, "value": value})
        )
    };
    project.write("bad.jsonl", line("b", json!(7)) + &line("c", json!("42")));
    project
        .rainband("state import --from bad.jsonl")
        .ends_with(1)
        .says("line 2");
    let endless = std::fs::File::create(project.path("endless.jsonl"));
    endless.unwrap().set_len(1 << 30).unwrap();
    project
        .rainband("state import --from endless.jsonl")
        .ends_with(2)
        .says("endless.jsonl:1: the line is over 256 MiB");
    project.write(
        "good.jsonl",
        format!("\u{feff}{}\n{}", line("a", json!(40)), line("c", json!(10))),
    );
    project.ok("state import --from good.jsonl");
    project.append("in.txt", "a\nb\nc\n");
    project.ok("run");
    assert_eq!(counts(&project), ["a|41", "b|2", "c|11"]);
}

#[test]
fn an_export_makes_new_state_that_goes_on_where_the_old_was() {
    let project = counted("a\nb\na\n");
    project.write("all.jsonl", project.ok("state export").stdout);
    project.ok("state import --from all.jsonl --state new --threads 5");
    project.append("in.txt", "b\n");
    project
        .rainband("run --state new --threads 5")
        .ends_with(1)
        .says("--adopt");
    project.ok("run --state new --threads 3 --adopt out");
    assert_eq!(counts(&project), ["a|2", "b|2"]);
}

#[test]
fn a_backup_is_checked_and_restored_and_nothing_is_written_over() {
    let project = counted("a\n");
    project.ok("state backup --to backup");
    project
        .rainband("state backup --to backup")
        .ends_with(1)
        .says("there already");
    project
        .rainband("state restore --from backup")
        .ends_with(1)
        .says("`--replace`");
    project
        .rainband("state restore --from backup --replace --state .")
        .ends_with(1)
        .says("by its own name");
    let aside = project
        .ok("state restore --from backup --replace --json")
        .json()
        .remove(0);
    assert!(
        project
            .path(aside["replaced"].as_str().unwrap())
            .join("manifest")
            .exists()
    );
    project.append("in.txt", "a\n");
    project.ok("run");
    assert_eq!(counts(&project), ["a|2"]);

    let files = project
        .path("backup")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let file = files
        .filter(|path| path.extension().is_some())
        .max()
        .unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(file, bytes).unwrap();
    project
        .rainband("state restore --from backup --state other")
        .ends_with(1)
        .says("checksum");
    assert!(!project.path("other").exists());
}

#[test]
fn a_step_that_now_means_something_else_is_refused_its_state() {
    let project = counted("a\n");
    project.edit("n: count", "n: count_distinct(line)");
    project
        .rainband("run")
        .ends_with(1)
        .says("it had count by line, and now has count_distinct(line) by line");
    project.append("in.txt", "b\nb\n");
    project.ok("run --discard-state counts");
    assert_eq!(counts(&project), ["a|1", "b|1"]);
}

#[test]
fn counts_are_exact_through_kills_and_can_be_read_meanwhile() {
    let project = Project::of(&COUNTS.replace("files", "follow"));
    let (mut random, mut truth) = (fastrand::Rng::with_seed(1), BTreeMap::<_, u32>::new());
    for round in 0..6 {
        let words = Vec::from_iter((0..20_000).map(|_| format!("w{:02}\n", random.u8(..50))));
        words
            .iter()
            .for_each(|word| *truth.entry(word.trim().to_owned()).or_default() += 1);
        project.append("in.txt", &words.concat());
        let (before, mut process) = (counts(&project), project.spawn("run"));
        if round < 5 {
            process.wait_until(|| counts(&project) != before);
            continue;
        }
        let expected = Vec::from_iter(truth.iter().map(|(word, count)| format!("{word}|{count}")));
        process.wait_until(|| counts(&project) == expected);
        assert_eq!(
            project.ok("state inspect --json").json()[0]["is_running"],
            true
        );
        project.ok("state backup --to backup");
        assert_eq!(
            project
                .ok("state export --state backup --component counts")
                .json()
                .len(),
            50
        );
        project.write("none.jsonl", "");
        project
            .rainband("state import --from none.jsonl")
            .ends_with(1)
            .says("in use");
    }
}
