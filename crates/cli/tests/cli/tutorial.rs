//! Follows the tutorial: saves each block that names a file, and runs each `console` block.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::rig::{Project, Ran, checkout};

#[test]
fn the_tutorial_shows_what_its_commands_print() {
    let page = fs::read_to_string(checkout().join("docs/tutorial.md")).unwrap();
    let project = Project::new();
    let (mut directory, mut commands) = (project.path(""), 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (kind, text) = block.split_once('\n').unwrap();
        if let Some((_, file)) = kind.split_once(' ') {
            fs::write(directory.join(file), text).unwrap();
        } else if kind == "console" {
            for step in format!("\n{}", text.trim_end()).split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                match command.strip_prefix("cd ") {
                    Some(inner) => directory.push(inner),
                    None => compare(&run(command, &directory).stdout, shown),
                }
                commands += 1;
            }
        }
    }
    assert!(commands > 10);
}

fn run(command: &str, directory: &Path) -> Ran {
    let built = PathBuf::from(env!("CARGO_BIN_EXE_rainband")).with_file_name("");
    let path = format!("{}:{}", built.display(), env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).current_dir(directory);
    Ran::of(shell.env("PATH", path).env("RAINBAND_CONSOLE", "off")).ends_with(0)
}

/// Lines may be in any order, and `...` stands for any text.
fn compare(printed: &str, shown: &str) {
    let is_printed = |shown: &str| {
        printed.lines().any(|line| match shown.split_once("...") {
            Some((head, tail)) => line.starts_with(head) && line.ends_with(tail),
            None => line == shown,
        })
    };
    assert!(
        printed.lines().count() == shown.lines().count() && shown.lines().all(is_printed),
        "the page shows:\n{shown}\nthe command prints:\n{printed}"
    );
}
