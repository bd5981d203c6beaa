//! Shell components in topology files, and Flux files.

use rainband_services::storm;

use crate::new::TOTALS;
use crate::rig::{Project, Ran, checkout};

/// With the pystorm components that the multilang crate is tested with.
fn with_pystorm(topology: &str) -> Project {
    storm::require();
    let project = Project::of(topology);
    let components = "crates/multilang/tests/shell/components/with_pystorm.py";
    project.write("c.py", std::fs::read(checkout().join(components)).unwrap());
    let variables = storm::environment().into_iter();
    variables.fold(project, |project, (name, value)| {
        project.with(name, value.display())
    })
}

#[test]
#[ignore = "needs Python"]
fn server_a_python_project_runs_and_tests_as_it_is_and_on_pystorm() {
    let project = with_pystorm("");
    project.ok("new shop --python");
    let inside =
        |line| Ran::of(project.command(line).current_dir(project.path("shop"))).ends_with(0);
    let original = project.read("shop/price.py");
    for library in ["multilang", "pystorm"] {
        project.write(
            "shop/price.py",
            original.replace("from multilang", &format!("from {library}")),
        );
        assert_eq!(inside("run").sorted(), TOTALS);
        assert!(inside("test").stdout.ends_with("2 passed, 0 failed\n"));
    }
    project.write(
        "shop/price.py",
        original.replace("order.quantity > 0", "1 / order.quantity"),
    );
    assert_eq!(inside("run").says("`priced`: Traceback").sorted(), TOTALS);
    assert!(
        inside("dead-letters list")
            .stdout
            .contains("ZeroDivisionError")
    );
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_shell_source_and_steps_have_streams_keys_and_ticks() {
    let project = with_pystorm(
        "sources:
  numbers: {shell: {command: [python, c.py, Reliable], fields: n, config: {count: 100}}}
steps:
  parity: {set: {odd: n % 2}}
  sums:
    shell: {command: [python, c.py, Sum], input: n, by: odd, parallelism: 2, tick: 50ms, fields: [odd, sum]}
  totals: {aggregate: {by: odd, fields: {sum: sum(sum)}, emit: end}}
sinks: {out: {stdout: json}}",
    );
    assert_eq!(
        project.ok("run").sorted(),
        [r#"{"odd":0,"sum":2450}"#, r#"{"odd":1,"sum":2500}"#]
    );

    project.write("in.txt", "a b\nc\n");
    project.write(
        "topology.yaml",
        "sources: {in: {files: in.txt}}
steps: {split: {shell: {command: [python, split.py], env: {TO: words}, streams: {words: word}, stateless: true}}}
sinks: {out: {from: split.words, stdout: csv}}",
    );
    let split = "import os, pystorm\nclass Split(pystorm.Bolt):\n  def process(self, tup):\n    \
                 for word in tup.values.line.split(): self.emit([word], stream=os.environ['TO'])\nSplit().run()";
    project.write("split.py", split);
    assert_eq!(project.ok("run").stdout, "word\na\nb\nc\n");
}

#[test]
fn a_wrong_shell_entry_is_refused_with_its_place() {
    for (source, step, expected) in [
        (
            "files: a",
            "command: [x], fields: n",
            "2:9: `s`: what a shell bolt remembers cannot be rolled back",
        ),
        (
            "files: a",
            "command: python3 x.py",
            "2:30: write the program and its arguments as a list",
        ),
        (
            "files: a",
            "command: [x], input: lime",
            "2:42: there is no field `lime`; did you mean `line`?",
        ),
        (
            "files: a, parse: json",
            "command: [x]",
            "2:9: its records may have any fields, so it needs `input`",
        ),
        (
            "shell: {command: x}",
            "command: [x]",
            "1:11: it needs `fields`",
        ),
        (
            "shell: {command: x, fields: a, streams: {b: c}}",
            "command: x",
            "1:57: nothing reads `in.b`",
        ),
    ] {
        let file = format!(
            "sources: {{in: {{{source}}}}}\nsteps: {{s: {{shell: {{{step}}}}}}}\nsinks: {{out: {{stdout: json}}}}"
        );
        Project::of(&file)
            .rainband("validate")
            .ends_with(2)
            .says(expected);
    }
}

#[test]
#[ignore = "needs the multilang libraries"]
fn server_a_flux_file_is_checked_drawn_and_run_from_anywhere() {
    let project = with_pystorm("").with("COUNT", 3);
    project.write("job/resources/c.py", project.read("c.py"));
    std::fs::remove_file(project.path("c.py")).unwrap();
    project.write("job/dev.properties", "tasks=2");
    project.write(
        "job/flux.yaml",
        "config:
  count: ${ENV-COUNT}
  topology.workers: 4
spouts:
  - id: numbers
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python, c.py, Numbers], [n]]
bolts:
  - id: log
    className: org.apache.storm.flux.wrappers.bolts.LogInfoBolt
    parallelism: ${tasks}
streams: [{from: numbers, to: log, grouping: {type: ALL}}]",
    );
    project
        .rainband("validate job/flux.yaml")
        .ends_with(2)
        .says("job/flux.yaml:11:18")
        .says("--filter");
    let ok = |command| {
        project.ok(&format!(
            "{command} job/flux.yaml --filter job/dev.properties --env-filter"
        ))
    };
    ok("validate").says("these have no meaning here: topology.workers");
    assert!(ok("graph").stdout.contains("all"));
    let summary = ok("run --json").says(r#"`log`: {"n":2}"#).json().remove(0);
    assert_eq!(summary["summary"]["components"][1]["counts"]["executed"], 6);
}
