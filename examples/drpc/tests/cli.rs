//! The programs, as a user runs and calls them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

struct Program {
    child: Child,
    url: String,
}

impl Program {
    fn start(path: &str, directory: &Path, files: &[&str]) -> Self {
        let mut command = Command::new(path);
        command
            .args(files)
            .args(["--console", "0"])
            .current_dir(directory);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let url = log.find_map(|line| Some(line.unwrap().split_once("console at ")?.1.to_owned()));
        Self {
            child,
            url: url.unwrap(),
        }
    }

    fn post(&self, route: &str, body: &str) -> String {
        let mut answer = ureq::post(format!("{}/{route}", self.url))
            .send(body)
            .unwrap();
        answer.body_mut().read_to_string().unwrap()
    }

    fn comes_to(&self, route: &str, argument: &str, result: &str) {
        let started = Instant::now();
        while self.post(route, argument) != result {
            assert!(
                started.elapsed() < Duration::from_secs(60),
                "{}",
                self.post(route, argument)
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn stop(mut self) {
        self.post("api/stop", "");
        assert!(self.child.wait().unwrap().success());
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn words_are_queried_while_they_are_counted_and_at_once_after_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let mut text = fs::File::create(directory.path().join("text")).unwrap();
    let start = || Program::start(env!("CARGO_BIN_EXE_words"), directory.path(), &["text"]);
    let words = start();
    assert_eq!(words.post("drpc/words", "rain"), "[[0]]");
    for round in 1..=3 {
        writeln!(text, "rain and wind and rain").unwrap();
        words.comes_to(
            "drpc/words",
            "rain wind snow",
            &format!("[[{}]]", 3 * round),
        );
    }
    words.stop();
    assert_eq!(start().post("drpc/words", "and"), "[[6]]");
}

#[test]
fn reach_counts_each_follower_once_and_is_answered_after_the_input_has_ended() {
    let directory = tempfile::tempdir().unwrap();
    let files =
        ["follows", "shares"].map(|name| format!("{}/{name}.csv", env!("CARGO_MANIFEST_DIR")));
    let reach = Program::start(
        env!("CARGO_BIN_EXE_reach"),
        directory.path(),
        &[&files[0], &files[1]],
    );
    reach.comes_to("drpc/reach", "example.org/rain", "[[5]]");
    reach.comes_to("drpc/reach", "example.org/wind", "[[2]]");
    assert_eq!(reach.post("drpc/reach", "example.org/snow"), "[[0]]");
    reach.stop();
}
