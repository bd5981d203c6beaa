//! Input beyond a limit. Those of the connectors and the console are tested in their own crates.

use serde_json::Value;

use crate::rig::Project;

const TOPOLOGY: &str = "
sources: {in: {files: in.jsonl, parse: json}}
steps: {check: {filter: b > 1}}
sinks: {out: {stdout: json}}
";

fn lists(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn a_file_that_is_too_large_or_too_deep_is_refused_in_plain_words() {
    let aliases = format!("&a {}, b: [{}]", "x".repeat(100_000), "*a ,".repeat(700));
    for (text, words) in [
        ("#".repeat(17 << 20), "it is over 16 MiB"),
        (
            format!("bolts: []\nconfig: {{a: {}}}", lists(70)),
            "it is nested over 64 deep",
        ),
        (
            format!("bolts: []\nconfig: {{a: {aliases}}}"),
            "with its aliases written out",
        ),
        (
            TOPOLOGY.replace("b > 1", &"(".repeat(4000)),
            "the expression is nested over 64 deep",
        ),
        (
            TOPOLOGY.replace("b > 1", &"b".repeat(9000)),
            "the expression is longer than 8192 bytes",
        ),
    ] {
        let ran = Project::of(&text).rainband("validate");
        ran.ends_with(2).says(words);
    }
}

#[test]
fn the_letter_of_a_record_of_any_depth_names_its_component_and_can_be_listed() {
    // The last is too deep to be read at all.
    let records = [125, 126, 5000].map(|depth| format!("{{\"a\":{}}}", lists(depth)));
    for guarantee in ["exactly_once", "at_least_once"] {
        let project = Project::of(&format!("guarantee: {guarantee}{TOPOLOGY}"));
        project.write("in.jsonl", records.join("\n") + "\n{\"b\": 2}\n");
        project.ok("run");
        project.ok("dead-letters list");
        let letters = project.read("dead-letters.jsonl");
        let mut letters = Vec::from_iter(letters.lines().map(|line| {
            let letter: Value = serde_json::from_str(line).unwrap();
            let text = letter["content"].as_str().map(String::from);
            (letter["component"].as_str().unwrap().to_owned(), text)
        }));
        letters.sort();
        let expected = [
            ("check".to_owned(), None),
            ("check".to_owned(), Some(records[1].clone())),
            ("in".to_owned(), None),
        ];
        assert_eq!(letters, expected);
    }
}
