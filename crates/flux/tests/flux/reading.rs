//! What a file is taken to mean, and what is said of its mistakes.

use rainband_flux::is_flux;
use rainband_rig::logged;

use crate::{directory, load};

const PLAIN: &str = "\
name: plain
spouts:
  - id: lines
    className: SPOUT
    constructorArgs: [[python, lines.py], [line, length]]
bolts:
  - id: split
    className: BOLT
    constructorArgs: [[python, split.py]]
streams:
  - from: lines
    to: split
    grouping:
      type: SHUFFLE
";

/// The name, and a line for each component.
fn outline(files: &[(&str, &str)]) -> Vec<String> {
    let outline = load(directory(files).path()).unwrap().outline().unwrap();
    let components = outline.components.iter().map(|node| {
        let inputs = node
            .inputs
            .iter()
            .map(|input| format!(" {}:{}:{}", input.from, input.stream, input.grouping));
        format!("{} x{}{}", node.name, node.tasks, String::from_iter(inputs))
    });
    outline.name.iter().cloned().chain(components).collect()
}

#[test]
fn a_flux_file_is_told_from_a_topology_file() {
    assert!(
        is_flux(PLAIN) && is_flux("\u{feff}includes:\r\n  - file: a") && is_flux("\"bolts\" : []")
    );
    assert!(!is_flux("name: a\nsources:\n  bolts: {}\n# spouts:\n") && !is_flux(""));
}

#[test]
fn each_grouping_is_read() {
    for (written, meant) in [
        ("SHUFFLE", "shuffle"),
        ("LOCAL_OR_SHUFFLE", "shuffle"),
        ("NONE", "shuffle"),
        ("ALL", "all"),
        ("GLOBAL", "global"),
        ("DIRECT", "direct"),
        ("FIELDS\n      args: [length, line]", "fields"),
        ("FIELDS\n      args: []", "global"),
    ] {
        let file = PLAIN.replace("SHUFFLE", written);
        assert_eq!(
            outline(&[("flux.yaml", &file)])[2],
            format!("split x1 lines:default:{meant}")
        );
    }
}

#[test]
fn tasks_come_from_num_tasks_or_the_config_or_else_parallelism() {
    for (bolt, config, tasks) in [
        ("parallelism: 3", "", 3),
        ("parallelism: 3\n    numTasks: 5", "", 5),
        (
            "configMethods: [{name: addComponentConfig, args: [topology.tasks, 4]}]",
            "",
            4,
        ),
        ("config: {topology.tasks: '6'}", "", 6),
        ("parallelism: 9", "topology.max.task.parallelism: 2", 2),
    ] {
        let file = PLAIN.replace(
            "streams:",
            &format!("    {bolt}\nconfig:\n  {config}\nstreams:"),
        );
        assert!(
            outline(&[("flux.yaml", &file)])[2].starts_with(&format!("split x{tasks} ")),
            "{bolt}"
        );
    }
}

#[test]
fn what_is_there_wins_over_an_include_unless_that_overrides() {
    let other = "name: other\nconfig: {topology.max.task.parallelism: 3}\nbolts:
  - {id: split, className: BOLT, constructorArgs: [[a]], parallelism: 4}
  - {id: more, className: BOLT, constructorArgs: [[b]], parallelism: 5}
streams: [{from: lines, to: more, grouping: {type: ALL}}]";
    for (include, expected) in [
        (
            "{file: resources/other.yaml}",
            ["plain", "split x1", "more x2"],
        ),
        (
            "{file: /other.yaml, resource: true, override: true}",
            ["other", "split x3", "more x3"],
        ),
    ] {
        let file =
            format!("{PLAIN}includes: [{include}]\nconfig: {{topology.max.task.parallelism: 2}}");
        let found = outline(&[("flux.yaml", &file), ("resources/other.yaml", other)]);
        assert_eq!(found[0], expected[0]);
        assert_eq!(found[2], format!("{} lines:default:shuffle", expected[1]));
        assert_eq!(found[3], format!("{} lines:default:all", expected[2]));
    }
}

#[test]
fn properties_and_the_environment_are_substituted_and_unknown_names_stay() {
    let name = "${the.name}-${list[1]}-${ENV-CARGO_PKG_NAME}-${nobody.knows}";
    let file = PLAIN
        .replace("plain", name)
        .replace("streams:", "    parallelism: ${n}\nstreams:");
    let properties = "# A comment\nthe.name = caf\\u00e9 \\\n  é\nlist=[\"a\", \"b\"]\r\nn: 7\n";
    let found = outline(&[("flux.yaml", &file), ("flux.properties", properties)]);
    assert_eq!(found[0], "café-é-b-rainband-flux---nobody-knows-");
    assert!(found[2].starts_with("split x7"));
    assert_eq!(logged("`${nobody.knows}` has no value").len(), 1);
}

#[test]
fn a_filter_file_and_what_it_fills_in_have_a_limit_of_size() {
    let file = PLAIN.replace("plain", &"${long}".repeat(5000));
    let properties = format!("long={}", "x".repeat(5000));
    let directory = directory(&[("flux.yaml", &file), ("flux.properties", &properties)]);
    let error = || load(directory.path()).err().unwrap();
    assert!(error().contains("with its values filled in, it is over 16 MiB"));
    let properties = std::fs::File::create(directory.path().join("flux.properties"));
    properties.unwrap().set_len(1 << 30).unwrap();
    assert!(error().contains("flux.properties: it is over 16 MiB"));
}

#[test]
fn settings_with_no_meaning_are_listed_once() {
    let config = "    cpuLoad: 20\nconfig:\n  topology.workers: 3\n  worker.heap.memory.mb: 1\n  \
                  topology.max.spout.pending: 5\n  my.own: 1\nstreams:";
    outline(&[("flux.yaml", &PLAIN.replace("streams:", config))]);
    let expected = "these have no meaning here: cpuLoad, topology.workers, worker.heap.memory.mb";
    assert_eq!(logged(expected), [""]);
}

#[test]
fn every_java_component_is_named_with_its_replacement() {
    let file = PLAIN
        .replace("SPOUT", "org.apache.storm.kafka.spout.KafkaSpout")
        .replace("BOLT", "com.example.Mine");
    let error = load(directory(&[("flux.yaml", &file)]).path())
        .err()
        .unwrap();
    let expected = "flux.yaml:4:16: `lines`: the Java class `org.apache.storm.kafka.spout.KafkaSpout` cannot \
                    run here; a topology file has the `kafka` source for that\n\
                    `split`: the Java class `com.example.Mine` cannot run here\n";
    assert!(error.starts_with(expected), "{error}");
}

#[test]
fn a_mistake_is_named_with_its_line_and_column() {
    let method = |method: &str| format!("    configMethods: [{method}]\nstreams:");
    for (old, new, expected) in [
        (
            "bolts:",
            "bolt:",
            "6:1: there is no key `bolt`; did you mean `bolts`?",
        ),
        (
            "SHUFFLE",
            "SHUFLE",
            "14:13: there is no choice `SHUFLE`; did you mean `SHUFFLE`?",
        ),
        (
            "from: lines",
            "from: line",
            "11:11: there is no component `line`; did you mean `lines`?",
        ),
        ("to: split", "to: lines", "12:9: there is no bolt `lines`"),
        ("SHUFFLE", "FIELDS", "14:13: it needs `args`"),
        (
            "SHUFFLE",
            "FIELDS\n      args: [lime]",
            "15:14: there is no field `lime`; did you mean `line`?",
        ),
        (
            "SHUFFLE",
            "ALL\n      streamId: odd",
            "15:17: in `lines`, there is no stream `odd`",
        ),
        (
            "SHUFFLE",
            "CUSTOM\n      customClass: {className: a.B}",
            "15:32: the Java class `a.B` cannot",
        ),
        (
            "[[python, split.py]]",
            "[python split.py]",
            "9:23: this needs a list of strings",
        ),
        (
            "[[python, split.py]]",
            "[]",
            "7:9: `constructorArgs` must have the command",
        ),
        (
            "[[python, split.py]]",
            "[{ref: x}]\ncomponents: [{id: x, className: a.C}]",
            "9:23: the Java class `a.C`",
        ),
        ("BOLT", "SPOUT", "8:16: `split` is a spout, among the bolts"),
        (
            "bolts:",
            "  - {id: lines, className: SPOUT}\nbolts:",
            "6:10: two components have the id `lines`",
        ),
        (
            "streams:",
            &method("{name: setNamedStreem}"),
            "10:28: there is no method `setNamedStreem`; did",
        ),
        (
            "streams:",
            &method("{name: setNamedStream, args: [a]}"),
            "10:28: `setNamedStream` does not take",
        ),
        (
            "name: plain",
            "config: {topology.message.timeout.secs: soon}",
            "1:10: `topology.message.timeout.secs` must be",
        ),
        (
            "name: plain",
            "config: {topology.multilang.serializer: a.D}",
            "1:10: the Java class `a.D`",
        ),
        (
            "name: plain",
            "topologySource: {className: a.E, methodName: f}",
            "1:29: the Java class `a.E`",
        ),
        (
            "name: plain",
            "workerHooks: [{id: h, className: a.F}]",
            "1:34: the Java class `a.F`",
        ),
        (
            "name: plain",
            "includes: [{file: gone.yaml}]",
            "1:19: there is no file gone.yaml",
        ),
    ] {
        let error = load(directory(&[("flux.yaml", &PLAIN.replace(old, new))]).path())
            .err()
            .unwrap();
        assert!(
            error.starts_with(&format!("flux.yaml:{expected}")),
            "{error}"
        );
    }
}
