use std::process::Command;

use crate::rig::{Project, Ran, checkout};

pub const TOTALS: [&str; 2] = [
    r#"{"product":"coffee","orders":2,"revenue":28.25}"#,
    r#"{"product":"tea","orders":2,"revenue":13.5}"#,
];

#[test]
fn a_yaml_project_runs_and_tests_as_it_is() {
    let project = Project::new();
    project.ok("new work/shop --yaml");
    let inside =
        |line| Ran::of(project.command(line).current_dir(project.path("work/shop"))).ends_with(0);
    assert_eq!(inside("run").sorted(), TOTALS);
    assert!(inside("test").stdout.ends_with("2 passed, 0 failed\n"));
    assert_eq!(inside("validate --json").json()[0]["name"], "shop");
    assert_eq!(
        project.read("work/shop/topology.schema.json"),
        inside("schema").stdout
    );
}

#[test]
fn nothing_is_written_over_and_a_name_must_be_plain() {
    let project = Project::new();
    project.write("shop/README.md", "mine");
    project
        .rainband("new shop --yaml")
        .ends_with(2)
        .says("there already");
    assert_eq!(project.read("shop/README.md"), "mine");
    for line in [
        "new a\"b --yaml",
        "new 7up --rust",
        "new rainband --rust",
        "new other",
        "new other --rust --yaml",
    ] {
        project.rainband(line).ends_with(2);
    }
    assert_eq!(project.path("").read_dir().unwrap().count(), 1);
}

#[test]
#[ignore = "builds the library anew"]
fn building_a_rust_project_gives_a_program_with_the_same_commands() {
    let project = Project::new();
    project.ok("new my-shop --rust");
    // The versions that are at hand.
    std::fs::copy(
        checkout().join("Cargo.lock"),
        project.path("my-shop/Cargo.lock"),
    )
    .unwrap();
    let cargo = |line: &str| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["--offline", "--quiet"])
            .args(line.split(' '))
            .current_dir(project.path("my-shop"));
        // With these it finds many of its dependencies built already.
        cargo.env(
            "CARGO_TARGET_DIR",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/.."),
        );
        Ran::of(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false"))
    };
    let run = |line: &str| cargo(format!("run -- {line}").trim()).ends_with(0);
    cargo("clippy --all-targets -- -D warnings").ends_with(0);
    cargo("test").ends_with(0);
    assert_eq!(run("").sorted(), TOTALS);
    project.write(
        "my-shop/more.csv",
        "product,quantity,price\ntea,1,2\ntea,x,2\n",
    );
    assert_eq!(
        run("more.csv --state kept").sorted(),
        [r#"{"product":"tea","orders":1,"revenue":2.0}"#]
    );
    assert_eq!(
        run("state export --state kept --component totals").stdout,
        "{\"component\":\"totals\",\"key\":\"tea\",\"value\":[1,2.0]}\n"
    );
    assert!(run("dead-letters list").stdout.contains("more.csv:3"));
    assert!(run("graph").stdout.starts_with("flowchart LR"));
    assert!(run("completions bash").stdout.contains("my-shop"));
    cargo("run -- --stat kept").ends_with(2).says("--state");
}
