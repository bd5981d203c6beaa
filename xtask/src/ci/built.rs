//! The test programs, which run without Cargo, as a linter may have its lock for minutes.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;
use xshell::{Shell, cmd};

#[derive(Clone, Deserialize)]
struct Program {
    executable: PathBuf,
    manifest_path: PathBuf,
    target: Target,
    profile: Profile,
}

#[derive(Clone, Deserialize)]
struct Target {
    name: String,
}

#[derive(Clone, Deserialize)]
struct Profile {
    test: bool,
}

pub struct Built(Vec<Program>);

impl Built {
    pub fn tests(shell: &Shell) -> Result<Self> {
        let build = cmd!(
            shell,
            "cargo test --workspace --no-run --quiet --message-format json-render-diagnostics"
        );
        let messages = build.read()?;
        // Cargo's other messages have no executable.
        let mut programs = Vec::from_iter(
            (messages.lines())
                .filter_map(|line| serde_json::from_str::<Program>(line).ok())
                .filter(|it| it.profile.test),
        );
        programs.sort_by(|a, b| a.manifest_path.cmp(&b.manifest_path));
        Ok(Self(programs))
    }

    /// Those of these names, and the others.
    pub fn part(&self, names: &[&str]) -> (Self, Self) {
        let is_named = |it: &Program| names.contains(&&*it.target.name);
        let (named, others) = self.0.iter().cloned().partition(is_named);
        (Self(named), Self(others))
    }

    /// Runs the ignored tests that `filters` choose, one at a time. Shows the output only of
    /// programs that fail, in the error, where no other's is mixed with it.
    pub fn run(&self, shell: &Shell, filters: &[&str]) -> Result<()> {
        let (mut failures, mut has_run) = (String::new(), false);
        for program in &self.0 {
            let (executable, started) = (&program.executable, Instant::now());
            let _inside = shell.push_dir(program.manifest_path.with_file_name(""));
            let tests = cmd!(
                shell,
                "{executable} --ignored --test-threads=1 {filters...}"
            );
            let output = tests.quiet().ignore_status().output()?;
            let said = [output.stdout, output.stderr].concat();
            let said = String::from_utf8_lossy(&said);
            if !output.status.success() {
                failures += &said;
            }
            if !said.contains("\nrunning 0 tests\n") {
                has_run = true;
                let (name, took) = (&program.target.name, started.elapsed());
                eprintln!("{name} {filters:?}: {}, in {took:.0?}", output.status);
            }
        }
        ensure!(failures.is_empty(), "{filters:?} failed:\n{failures}");
        ensure!(has_run, "no test matches {filters:?}");
        Ok(())
    }
}
