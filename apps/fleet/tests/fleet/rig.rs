//! A data directory, the command on it, and drives to put through it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use fleet::analysis::{Carry, Leg, Reading, Record, Sheet, Violation};
use fleet::database::Db;
use fleet::home::Home;
use fleet::master::{Company, Id, Master, NOBODY, Store, Vehicle};
use fleet::office::Office;
use fleet::service::Backfill;
pub use fleet::time::{DAY, HOUR, MINUTE, Millis, SECOND};
pub use fleet_protocols::{Fix, Position, Speed};
pub use serde_json::{Value, json};

pub use crate::test_database::{TestDatabase, use_postgres, use_sqlite};

/// Of longitude, on the equator.
pub const KM_IN_A_DEGREE: f64 = 111.195_08;

/// Has the company `c`, with the vehicle `v`.
pub struct Rig {
    home: Home,
    postgres: Option<TestDatabase>,
    _directory: tempfile::TempDir,
}

pub struct Server {
    child: Child,
    /// The line that it has printed.
    pub addresses: Value,
}

pub fn at(time: &str) -> Millis {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

/// On a Monday, in UTC.
pub fn monday(clock: &str) -> Millis {
    at(&format!("2024-03-04T{clock}Z"))
}

pub fn text(time: Millis) -> String {
    fleet::time::to_timestamp(time).to_string()
}

/// Each row as a list of these fields.
pub fn pick(rows: &Value, fields: &str) -> Value {
    let row = |row: &Value| Value::from_iter(fields.split(' ').map(|field| row[field].clone()));
    rows.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{value} is not {expected}"
    );
}

impl Rig {
    pub fn empty() -> Self {
        let (directory, postgres) = (tempfile::tempdir().unwrap(), TestDatabase::if_chosen());
        Self {
            home: Home {
                database: postgres.as_ref().map(|it| it.url.clone()),
                ..Home::embedded(directory.path())
            },
            postgres,
            _directory: directory,
        }
    }

    pub fn new() -> Self {
        let rig = Self::empty();
        rig.run("company set c");
        rig.run("vehicle set v --company c");
        rig
    }

    pub fn data(&self) -> &Path {
        &self.home.data
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn with_raw_log(mut self, url: &str) -> Self {
        self.home.raw_log = Some(url.into());
        self
    }

    pub fn postgres(&self) -> &TestDatabase {
        self.postgres.as_ref().unwrap()
    }

    pub fn database(&self, part: &str) -> Db {
        let schema = match part {
            "master" => Store::SCHEMA,
            "office" => Office::SCHEMA,
            _ => fleet::records::SCHEMA,
        };
        Db::open(&self.home, &schema).unwrap()
    }

    /// Words are parted by spaces; a `~` is a space within one.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fleet"));
        command.args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command.arg("--data").arg(self.data());
        command.envs(self.home.database.iter().map(|url| ("FLEET_DATABASE", url)));
        command.envs(self.home.raw_log.iter().map(|url| ("FLEET_RAW_LOG", url)));
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        assert!(
            status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(cause),
            "{line}: {said}"
        );
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// These fields of what a command says of the company `c`.
    #[track_caller]
    pub fn show(&self, command: &str, fields: &str) -> Value {
        pick(&self.json(&format!("{command} --company c")), fields)
    }

    pub fn serve(&self) -> Server {
        self.serve_on(["127.0.0.1:0"; 3].map(|it| it.parse().unwrap()), "")
    }

    pub fn serve_on(&self, [teltonika, jt808, osmand]: [SocketAddr; 3], options: &str) -> Server {
        let line = format!(
            "serve --teltonika {teltonika} --jt808 {jt808} --osmand {osmand} --console off {options}"
        );
        let mut command = self.command(&line);
        let mut child = command
            .env("RUST_LOG", "warn")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut ready = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut ready)
            .unwrap();
        Server {
            child,
            addresses: serde_json::from_str(&ready).unwrap(),
        }
    }

    /// Makes them if need be.
    pub fn vehicle(&self, company: &str, vehicle: &str) -> Id {
        let store = Store::open(self.home()).unwrap();
        store
            .edit(|it| it.ensure::<Vehicle>(it.ensure::<Company>(NOBODY, company)?, vehicle))
            .unwrap()
    }

    pub fn import(&self, vehicle: &str, fixes: &[Fix]) {
        Backfill::new(fixes.iter().copied())
            .unwrap()
            .send(self.home(), self.vehicle("c", vehicle))
            .unwrap();
    }

    /// Returns when all that a vehicle's device has been answered for, and all changes to the
    /// master data, are in its records. The first may overtake what is in its own transaction.
    pub fn settle(&self, vehicle: &str) {
        self.import(vehicle, &[]);
        self.import(vehicle, &[]);
    }

    /// The analysis alone, under the master data of `v`.
    pub fn fold(&self, fixes: &[Fix]) -> Found {
        let profile = Master::open(self.home())
            .unwrap()
            .read()
            .profile(self.vehicle("c", "v"))
            .unwrap();
        let (mut carry, mut records, mut found) = (Carry::default(), Vec::new(), Found::default());
        for &fix in fixes {
            carry.fold(
                &Reading {
                    fix,
                    is_late: false,
                },
                &profile,
                &mut records,
            );
        }
        for record in records.into_iter().chain(carry.open_records()) {
            match record {
                Record::Violation(it) => found.violations.push(it),
                Record::Leg(it) => found.legs.push(it),
                Record::Sheet(it) => found.sheets.push(*it),
                Record::Hour(it) => found.hours.push((it.start, it.counts.driving_ms)),
                Record::Interval(it) => found.chart.push((it.activity, it.end - it.start)),
            }
        }
        found.violations.sort_by_key(|it| it.start);
        found
    }
}

#[derive(Default, Debug)]
pub struct Found {
    pub violations: Vec<Violation>,
    pub legs: Vec<Leg>,
    pub sheets: Vec<Sheet>,
    pub hours: Vec<(Millis, Millis)>,
    pub chart: Vec<(fleet::analysis::Activity, Millis)>,
}

impl Server {
    pub fn address(&self, protocol: &str) -> SocketAddr {
        self.addresses[protocol].as_str().unwrap().parse().unwrap()
    }

    pub fn connect(&self, protocol: &str) -> Link {
        let stream = TcpStream::connect(self.address(protocol)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(120)))
            .unwrap();
        Link(stream)
    }

    /// Returns the answer's status.
    pub fn request(&self, method: &str, target: &str, content_type: &str, body: &str) -> u16 {
        let (mut link, mut answer) = (self.connect("osmand"), String::new());
        let headers = format!(
            "Host: fleet\r\nConnection: close\r\nContent-Type: {content_type}\r\nContent-Length: {}",
            body.len()
        );
        link.send(format!("{method} {target} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes());
        link.0.read_to_string(&mut answer).unwrap();
        answer[9..12].parse().unwrap()
    }

    #[track_caller]
    pub fn report(&self, device: &str, time: Millis, values: &str) {
        assert_eq!(
            self.request(
                "GET",
                &format!("/?id={device}&timestamp={time}&{values}"),
                "text/plain",
                ""
            ),
            200
        );
    }

    pub fn stop(mut self) {
        let process = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(process, rustix::process::Signal::TERM).unwrap();
        assert!(self.child.wait().unwrap().success());
    }
}

/// This is `kill -9`.
impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub struct Link(pub TcpStream);

impl Link {
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    /// In hex.
    pub fn answer(&mut self, length: usize) -> String {
        let mut answer = vec![0; length];
        self.0.read_exact(&mut answer).unwrap();
        hex::encode(answer)
    }

    pub fn log_in(&mut self, imei: &str) -> String {
        self.send(&[&[0, 15], imei.as_bytes()].concat());
        self.answer(1)
    }
}

/// Codec 8, with a record for each time and longitude, at 60 km/h.
pub fn teltonika_packet(records: &[(Millis, f64)]) -> Vec<u8> {
    let mut data = vec![8, records.len() as u8];
    for &(time, lon) in records {
        data.extend(time.to_be_bytes().into_iter().chain([0]));
        data.extend(
            [lon, 1.0]
                .into_iter()
                .flat_map(|it| ((it * 1e7).round() as i32).to_be_bytes()),
        );
        data.extend([0, 0, 0, 90, 9, 0, 60, 0, 0, 0, 0, 0, 0]);
    }
    data.push(records.len() as u8);
    teltonika_frame(&data)
}

pub fn teltonika_frame(data: &[u8]) -> Vec<u8> {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xa001);
    let crc = data
        .iter()
        .fold(0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift));
    [
        &[0; 4],
        &(data.len() as u32).to_be_bytes(),
        data,
        &crc.to_be_bytes(),
    ]
    .concat()
}

/// Eastward along the equator, from longitude 10.
pub struct Drive {
    pub fixes: Vec<Fix>,
    pub time: Millis,
    pub step: Millis,
    km: f64,
}

impl Drive {
    pub fn from(time: Millis, step: Millis) -> Self {
        Self {
            fixes: Vec::new(),
            time,
            step,
            km: 0.0,
        }
    }

    /// The longitude so far along it.
    pub fn lon(km: f64) -> f64 {
        10.0 + km / KM_IN_A_DEGREE
    }

    pub fn with(&mut self, length: Millis, kmh: f64, adjust: impl Fn(&mut Fix)) -> &mut Self {
        for _ in 0..length / self.step {
            adjust(self.fixes.push_mut(Fix {
                time: self.time,
                position: Position::from_degrees(0.0, Self::lon(self.km)),
                speed: Speed::from_kmh(kmh),
                ignition: Some(true),
                ..Fix::default()
            }));
            (self.time, self.km) = (
                self.time + self.step,
                self.km + kmh * self.step as f64 / HOUR as f64,
            );
        }
        self
    }

    pub fn go(&mut self, length: Millis, kmh: f64) -> &mut Self {
        self.with(length, kmh, |_| {})
    }

    pub fn park(&mut self, length: Millis) -> &mut Self {
        self.with(length, 0.0, |fix| fix.ignition = Some(false))
    }

    pub fn take(&mut self) -> Vec<Fix> {
        std::mem::take(&mut self.fixes)
    }
}
