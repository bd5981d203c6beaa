//! A topology with a console on a free port, and a client that sends exactly what it is told to.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use rainband::console::model::{Finding, Health, Status};
use rainband::console::{Serving, Settings};
use rainband::testing::Feed;
use rainband::{
    Commit, Failure, Head, Lag, Next, Records, Running, Sink, Source, Topology, Transaction,
};
use serde_json::Value;

pub struct Rig {
    pub run: Running,
    pub address: String,
    _serving: Serving,
    _directory: tempfile::TempDir,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Rig {
    pub fn of(build: impl FnOnce(&Topology)) -> Self {
        Self::with(Settings::default().address(0), build)
    }

    pub fn with(settings: Settings, build: impl FnOnce(&Topology)) -> Self {
        let (t, directory) = (Topology::new(), tempfile::tempdir().unwrap());
        t.name("test")
            .threads(2)
            .state_in_memory()
            .dead_letters(directory.path().join("letters"));
        build(&t);
        let (console, run) = (settings.open().unwrap(), t.start().unwrap());
        let serving = console.serve(&run);
        Self {
            address: serving.url().unwrap().split_once("//").unwrap().1.into(),
            run,
            _serving: serving,
            _directory: directory,
        }
    }

    /// Sends a request, and leaves its answer unread.
    pub fn send(&self, line: &str, headers: &[&str], body: &[u8]) -> TcpStream {
        let host = format!("Host: {}", self.address);
        let host = (!headers.iter().any(|header| header.starts_with("Host"))).then_some(&*host);
        let headers = String::from_iter(
            headers
                .iter()
                .copied()
                .chain(host)
                .map(|header| format!("{header}\r\n")),
        );
        let head = format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream
    }

    pub fn ask(&self, line: &str, headers: &[&str]) -> Answer {
        Answer::on(self.send(line, headers, b""))
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Answer {
        Answer::on(self.send(&format!("POST {path}"), &[], body.as_ref()))
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {path}"), &[])
    }

    pub fn status(&self) -> Status {
        serde_json::from_str(&self.get("/api/status").body).unwrap()
    }

    #[track_caller]
    pub fn wait_for(&self, is_so: impl Fn(&Status) -> bool) -> Status {
        let started = Instant::now();
        loop {
            let status = self.status();
            if is_so(&status) {
                return status;
            }
            assert!(
                started.elapsed() < Duration::from_secs(90),
                "{:#?}",
                status.findings
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits until a finding of this kind names the component, with all of these words.
    #[track_caller]
    pub fn finds(&self, health: Health, component: &str, words: &[&str]) -> Status {
        let fits = |it: &Finding| {
            (it.health, it.component.as_deref()) == (health, Some(component))
                && words.iter().all(|words| it.message.contains(words))
        };
        self.wait_for(|status| status.findings.iter().any(fits))
    }
}

impl Answer {
    pub fn on(mut stream: TcpStream) -> Self {
        let mut all = String::new();
        stream.read_to_string(&mut all).unwrap();
        let (head, body) = all.split_once("\r\n\r\n").unwrap();
        Self {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }

    /// Its status, and its kind of error.
    #[track_caller]
    pub fn refusal(&self) -> String {
        format!("{} {}", self.status, self.json()["error"].as_str().unwrap())
    }
}

pub fn idle(t: &Topology) {
    t.spout("numbers", Feed::<u32>::new().spout());
}

/// A number every millisecond, up to a limit.
pub struct Numbers(Instant, u64);

pub fn numbers(limit: u64) -> Numbers {
    Numbers(Instant::now(), limit)
}

impl Source for Numbers {
    type Out = u64;
    type Partition = ();
    type Position = u64;
    type Reader = u64;

    fn partitions(&self) -> Result<Vec<()>, Failure> {
        Ok(vec![()])
    }

    fn open(&self, (): &(), from: Option<u64>) -> Result<u64, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut u64, records: &mut Records<u64>) -> Result<Next, Failure> {
        while self.lag(next) != Some(Lag::Records(0)) && !records.is_full() {
            records.push(*next);
            *next += 1;
        }
        Ok(if records.is_full() {
            Next::More
        } else {
            Next::After(Duration::from_millis(20))
        })
    }

    fn position(&self, next: &u64) -> u64 {
        *next
    }

    fn lag(&self, next: &u64) -> Option<Lag> {
        Some(Lag::Records(
            self.1.min(self.0.elapsed().as_millis() as u64) - next,
        ))
    }
}

/// A sink that keeps nothing, and calls a function with the name of each of its steps.
pub struct Store<F>(pub F);

impl<F: Fn(&str) -> Result<(), Failure> + Send + Sync + 'static> Sink for Store<F> {
    type In = u64;
    type Batch = ();
    type Prepared = ();

    fn begin(&self, _: Transaction, _: usize) -> Result<(), Failure> {
        self.0("begin")
    }

    fn update(&self, (): &mut (), _: &[u64]) -> Result<(), Failure> {
        Ok(())
    }

    fn prepare(&self, (): ()) -> Result<(), Failure> {
        Ok(())
    }

    fn commit(&self, (): (), _: &Commit<'_>) -> Result<(), Failure> {
        self.0("commit")
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.0("heads").map(|()| Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}
