use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(90);

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
}

/// A directory to run in.
pub struct Project {
    directory: tempfile::TempDir,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            variables: Vec::new(),
        }
    }

    pub fn of(topology: &str) -> Self {
        let project = Self::new();
        project.write("topology.yaml", topology);
        project
    }

    pub fn of_example(name: &str) -> Self {
        Self::of(
            &fs::read_to_string(checkout().join(format!("examples/topologies/{name}.yaml")))
                .unwrap(),
        )
    }

    pub fn with(mut self, variable: &str, value: impl ToString) -> Self {
        self.variables.push((variable.into(), value.to_string()));
        self
    }

    /// A word that no other test has, for a table or a topic.
    pub fn unique(&self) -> String {
        self.path("").file_name().unwrap().to_str().unwrap()[1..].to_lowercase()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        let file = fs::File::options()
            .append(true)
            .create(true)
            .open(self.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, old: &str, new: &str) {
        let text = self.read("topology.yaml");
        assert!(text.contains(old));
        self.write("topology.yaml", text.replace(old, new));
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rainband"));
        command
            .args(line.split_whitespace())
            .current_dir(&self.directory);
        command
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    pub fn rainband(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.rainband(line).ends_with(0)
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process(self.command(line).stdout(Stdio::null()).spawn().unwrap())
    }

    /// Each row as its values, with `|` between them.
    pub fn sqlite(&self, file: &str, query: &str) -> Vec<String> {
        use rusqlite::types::Value::{Integer, Real, Text};
        let read = || {
            let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_WRITE;
            let db = rusqlite::Connection::open_with_flags(self.path(file), flags)?;
            let mut select = db.prepare(query)?;
            let width = select.column_count();
            let cell = |row: &rusqlite::Row, at| match row.get_unwrap(at) {
                Integer(number) => number.to_string(),
                Real(number) => number.to_string(),
                Text(text) => text,
                _ => "null".into(),
            };
            let rows = select.query_map([], |row| {
                Ok(Vec::from_iter((0..width).map(|at| cell(row, at))).join("|"))
            });
            rows?.collect::<rusqlite::Result<_>>()
        };
        read().unwrap_or_default()
    }

    pub fn causes(&self) -> Vec<String> {
        let letters = self.ok("dead-letters list --json").json();
        letters
            .iter()
            .map(|letter| letter["cause"].as_str().unwrap().into())
            .collect()
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    #[track_caller]
    pub fn ends_with(self, code: i32) -> Self {
        assert!(
            self.code == code,
            "it ended with {}:\n{}{}",
            self.code,
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "{words:?} is not in:\n{}",
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn sorted(&self) -> Vec<&str> {
        let mut lines = Vec::from_iter(self.stdout.lines());
        lines.sort_unstable();
        lines
    }
}

/// Dropping it kills it.
pub struct Process(Child);

impl Process {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn wait(&mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }

    #[track_caller]
    pub fn wait_until(&mut self, mut is_so: impl FnMut() -> bool) {
        let started = Instant::now();
        while !is_so() {
            assert!(started.elapsed() < PATIENCE && self.0.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

pub fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

/// Whether the request was taken.
pub fn post(address: &str, path: &str, body: &str) -> bool {
    request(address, &format!("POST {path}"), body).is_some()
}

/// The answer to such as `GET /`, if it is a success.
pub fn request(address: &str, target: &str, body: &str) -> Option<String> {
    let send = || {
        let (mut stream, mut answer) = (TcpStream::connect(address)?, String::new());
        let head = format!(
            "{target} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}",
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        stream.read_to_string(&mut answer).map(|_| answer)
    };
    send()
        .ok()
        .filter(|answer: &String| answer.starts_with("HTTP/1.1 2"))
}
