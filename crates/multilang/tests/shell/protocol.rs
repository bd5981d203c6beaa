//! The protocol and its abuse, with children that need only `sh`.

use std::time::Duration;

use rainband_core::Failure;
use rainband_multilang::Shell;
use rainband_rig::{logged, wait_until};

use crate::{Rig, below, has_ended, sorted};

/// A bolt that runs `script` for each input, whose id and values are `$id` and `$values`.
pub fn bolt(script: &str) -> Shell {
    let program = format!(
        r#"say() {{ printf '%s\nend\n' "$1"; }}
        ack() {{ say "{{\"command\": \"ack\", \"id\": \"$id\"}}"; }}
        read -r _; read -r _; say "{{\"pid\": $$}}"
        while read -r message && read -r _; do
            id=${{message#*'"id":"'}}; id=${{id%%'"'*}}
            values=${{message#*'"tuple":'}}; values=${{values%?}}
            case $message in
                '['*) ;;
                *__heartbeat*) say '{{"command": "sync"}}' ;;
                *) {script} ;;
            esac
        done"#
    );
    Shell::new(["sh", "-c", &program]).output(["n"])
}

#[test]
fn a_message_may_span_lines_and_name_one_anchor_and_come_among_unknown_commands() {
    let mut rig = Rig::new();
    let echo = r#"say '{"command": "dance"}'; say "{\"command\": \"emit\",
        \"anchors\": \"$id\",
        \"tuple\": $values}"; say '{"command": "log", "msg": "hi", "level": 3}'; ack"#;
    let (feed, results) = rig.feed("spanning", bolt(echo), 300);
    rig.run();
    assert_eq!(
        (sorted(&results.take(), "n"), feed.acked().len()),
        (below(300), 300)
    );
    assert_eq!(logged("WARN `spanning`: ").len(), 300);
}

#[test]
fn an_emit_that_does_not_fit_what_is_declared_ends_the_run() {
    for (emit, problem) in [
        (
            r#""tuple": [1, 2]"#,
            r#"it emits 2 values on the stream `default`, whose fields are ["n"]"#,
        ),
        (
            r#""tuple": [1], "stream": "other""#,
            "the stream `other`, whose fields are not declared",
        ),
        (
            r#""tuple": [1], "task": 99"#,
            "it emits to task 99, and there is none",
        ),
    ] {
        let mut rig = Rig::new();
        rig.feed(
            "wrong",
            bolt(&format!(r#"say '{{"command": "emit", {emit}}}'"#)),
            1,
        );
        let error = rig.error();
        assert!(
            error.starts_with("`wrong`: ") && error.ends_with(problem),
            "{error}"
        );
    }
}

#[test]
fn a_broken_or_endless_message_fails_its_tuple() {
    for (name, script, cause) in [
        (
            "broken",
            r#"say '{"command": "emit", "tuple": [NaN]}'; ack"#,
            "[NaN]",
        ),
        ("endless", "cat /dev/zero", "over 64 MiB"),
    ] {
        let mut rig = Rig::new();
        let (feed, _) = rig.feed(name, bolt(script), 1);
        rig.run();
        assert_eq!((feed.failed().len(), feed.acked().len()), (1, 0));
        let errors = logged(&format!(
            "ERROR `{name}`: its process sent a message that cannot be read"
        ));
        assert!(errors[0].contains(cause), "{errors:?}");
    }
}

#[test]
fn a_child_that_does_not_start_ends_the_run_with_the_reason() {
    let sh = |script| Shell::new(["sh", "-c", script]);
    for (shell, reason) in [
        (
            Shell::new(["no-such-program"]),
            "cannot run `no-such-program`: No such file",
        ),
        (
            sh("true").directory("/no/such/place"),
            "cannot run `sh` in /no/such/place",
        ),
        (
            sh("echo 'no module named x' >&2; exit 4"),
            "exit status: 4\n  no module named x",
        ),
        (
            sh("sleep 600").timeout(Duration::from_millis(200)),
            "its process sent no pid in 200ms",
        ),
        (
            sh(r#"printf '{"pid": 1}\nend\n'; exit 5"#),
            "it did not start: its process ended",
        ),
        (Shell::new([""; 0]), "its command is empty"),
        (sh("true").output(["a", "a"]), "two fields named `a`"),
    ] {
        let mut rig = Rig::new();
        rig.feed("child", shell.clone(), 1);
        let of_bolt = rig.error();
        shell.spout(&rig.t, "child");
        for error in [of_bolt, rig.error()] {
            assert!(
                error.starts_with("`child`: ") && error.contains(reason),
                "{error}"
            );
        }
    }
}

#[test]
fn a_tuple_that_fails_after_its_spout_has_exited_fails_the_run() {
    let program = r#"say() { printf '%s\nend\n' "$1"; }
        read -r _; read -r _; say "{\"pid\": $$}"
        while read -r message && read -r _; do
            case $message in
                *'"next"'*)
                    [ "$emitted" ] && exit 0
                    emitted=yes
                    say '{"command": "emit", "id": 1, "tuple": [1], "need_task_ids": false}' ;;
            esac
            say '{"command": "sync"}'
        done"#;
    let mut rig = Rig::new();
    let spout = Shell::new(["sh", "-c", &format!("echo $$ >pid; {program}")]);
    let spout = spout.directory(rig.scratch.path()).output(["n"]);
    let pid = rig.scratch.path().join("pid");
    spout.spout(&rig.t, "hasty").for_each("store", move |_| {
        let pid = std::fs::read_to_string(&pid).unwrap();
        wait_until(|| has_ended(&pid));
        Err(Failure::retry("down"))
    });
    let error = rig.error();
    assert!(error.contains("1 of its tuples failed after"), "{error}");
}
