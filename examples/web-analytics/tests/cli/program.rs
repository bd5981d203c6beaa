use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, ExitStatus, Stdio};

use rainband_rig::wait_until;
use serde_json::Value;
use tempfile::TempDir;

/// The program in a directory of its own, which also gets its `stdout` and `stderr`. Its standard
/// input stays open until the test closes it.
pub struct Program {
    pub child: Child,
    pub directory: TempDir,
}

impl Program {
    pub fn start(files: &[(&str, &[u8])], arguments: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            fs::write(directory.path().join(name), bytes).unwrap();
        }
        let output = |name| File::create(directory.path().join(name)).unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_web-analytics"))
            .args(arguments)
            .current_dir(&directory)
            .env_remove("RUST_LOG")
            .stdin(Stdio::piped())
            .stdout(output("stdout"))
            .stderr(output("stderr"))
            .spawn()
            .unwrap();
        Self { child, directory }
    }

    pub fn on(log: impl AsRef<[u8]>, options: &[&str]) -> Self {
        let files = [("access.log", log.as_ref())];
        Self::start(&files, &[options, &["access.log"]].concat())
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin.write_all(bytes.as_ref()).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.directory.path().join(name)).unwrap_or_default()
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    #[track_caller]
    pub fn output(&mut self) -> String {
        assert!(self.wait().success(), "{}", self.read("stderr"));
        self.read("stdout")
    }

    #[track_caller]
    pub fn json(&mut self) -> Value {
        serde_json::from_str(&self.output()).unwrap()
    }

    #[track_caller]
    pub fn error(&mut self) -> String {
        assert!(!self.wait().success());
        assert_eq!(self.read("stdout"), "");
        self.read("stderr")
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
